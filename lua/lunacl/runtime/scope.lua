--- Buffers that are freed together when a block ends, and wiped first if they held secrets. So is the staging memory
--- that those have passed through.
local core = require "lunacl.core"
local errors = require "lunacl.support.errors"

---@class lunacl.Scope
---@field device lunacl.Device
---@field secret boolean
---@field buffers lunacl.Buffer[]
---@field guards table[]
---@field bytes integer allocated so far
local Scope = {}
Scope.__index = Scope

--- A dropped coroutine never closes its scopes. A guard is younger than its buffer, so it is finalized first.
local Guard = {
  __gc = function(guard)
    if not guard.buffer.freed then
      pcall(guard.buffer.fill, guard.buffer, 0)
    end
  end,
}

---@param buffer lunacl.Buffer
---@return lunacl.Buffer
function Scope:add(buffer)
  if self.secret then
    self.guards[#self.guards + 1] = setmetatable({ buffer = buffer }, Guard)
    core.mark_secret(buffer)
  end
  self.buffers[#self.buffers + 1] = buffer
  self.bytes = self.bytes + buffer.bytes
  return buffer
end

---@param dtype lunacl.Dtype
---@param shape integer|integer[]
---@return lunacl.Buffer
function Scope:empty(dtype, shape)
  return self:add(self.device:empty(dtype, shape))
end

--- A buffer for a known-answer test, which neither the limit nor a profile counts.
---@param dtype lunacl.Dtype
---@param contents integer|number[] the elements, or how many zeroes
---@return lunacl.Buffer
function Scope:scratch(dtype, contents)
  if type(contents) == "table" then
    return self:add(core.scratch(self.device, dtype, #contents)):write(contents)
  end
  return self:add(core.scratch(self.device, dtype, contents))
end

--- A wipe that fails is an error, unless another is already on its way out. Ctrl-C always is.
---@param pending any
function Scope:__close(pending)
  local failure
  for _, buffer in ipairs(self.buffers) do
    if self.secret then
      local wiped, err = pcall(buffer.fill, buffer, 0)
      failure = failure or not wiped and err
    end
    buffer:free()
  end
  if failure and (pending == nil or errors.is_interrupt(failure)) then
    error(failure, 0)
  end
end

---@param device lunacl.Device
---@param secret boolean
---@return lunacl.Scope
return function(device, secret)
  return setmetatable({ device = device, secret = secret, buffers = {}, guards = {}, bytes = 0 }, Scope)
end
