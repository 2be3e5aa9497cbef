--- Keeping the plan of a call for the next one with the same layouts and options, and checking `out`.
local core = require "lunacl.core"
local elementwise = require "lunacl.array.elementwise"
local memo = require "lunacl.support.memo"
local records = require "lunacl.linalg.records"

local calls = {}

--- The options whose layouts are in the key.
local BUFFERS = { out = true, bias = true, residual = true }

--- So many sets of options are kept for the same buffers.
local MOST_ALIKE = 8

local NO_OPTIONS = {}

--- Whether a value is what `snapshot` made `kept` of.
---@param kept any
---@param value any
---@return boolean
local function is_same(kept, value)
  if type(value) ~= "table" or type(kept) ~= "table" or getmetatable(value) then
    return rawequal(kept, value)
  end
  local count = 0
  for key, entry in next, value do
    local own = kept.entries[key]
    if own ~= entry and not (BUFFERS[key] and own == BUFFERS and entry ~= false or is_same(own, entry)) then
      return false
    end
    count = count + 1
  end
  return count == kept.count
end

---@param value any that has passed its checks
---@return any
local function snapshot(value)
  if type(value) ~= "table" then
    return value
  end
  local kept = { entries = {}, count = 0 }
  for key, entry in next, value do
    kept.entries[key], kept.count = BUFFERS[key] and BUFFERS or snapshot(entry), kept.count + 1
  end
  return kept
end

--- A function that gives what `make` does, and calls that only for arguments of a new kind.
--- `make` checks them all.
---@generic T
---@param make fun(a: any, b: any, options: any, shape: any): T
---@return fun(a: any, b: any, options: any, shape: any): T
function calls.planner(make)
  local plans, remember = memo.bounded()
  return function(a, b, given, shape)
    local options = given == nil and NO_OPTIONS or given
    local key = type(options) == "table"
      and not getmetatable(options)
      and core.key(a, b, options.out or false, options.bias or false, options.residual or false)
    local alike = plans[key]
    if alike and alike.edition == records.edition then
      for i = 1, #alike do
        if is_same(alike[i].options, options) and (shape == alike[i].shape or is_same(alike[i].shape, shape)) then
          return alike[i].plan
        end
      end
    else
      alike = nil
    end
    local plan = make(a, b, given, shape)
    if key then
      alike = alike and #alike < MOST_ALIKE and alike or remember(key, { edition = records.edition })
      alike[#alike + 1] = { options = snapshot(options), shape = snapshot(shape), plan = plan }
    end
    return plan
  end
end

--- Raises unless `out` can take the result.
---@param out any
---@param device lunacl.Device
---@param dtype lunacl.Dtype
---@param shape integer[]
---@return lunacl.Buffer
function calls.check_out(out, device, dtype, shape)
  elementwise.check_out(out, device, dtype, shape)
  if not out.is_contiguous then
    elementwise.check_writable(out)
  end
  return out
end

return calls
