--- dev:profile: device time by kernel and transfer.
local builder = require "lunacl.runtime.builder"
local check = require "lunacl.support.check"
local core = require "lunacl.core"

---@class lunacl.ProfileRow
---@field name string
---@field kind "kernel"|"transfer"
---@field calls integer
---@field bytes integer that a transfer moved
---@field seconds number

---@class lunacl.Profile
---@field [integer] lunacl.ProfileRow
---@field refused lunacl.Refusal[]? the variants of lunacl's kernels that slower ones stand in for

---@param rows lunacl.Profile
---@param elapsed number
---@return string
local function as_table(rows, elapsed)
  local total, width = 0, #"name"
  for _, row in ipairs(rows) do
    total, width = total + row.seconds, math.max(width, #row.name)
  end
  local layout = "%-" .. width .. "s  %-8s %7s %11s %6s  %s"
  local lines = { layout:format("name", "kind", "calls", "ms", "share", "moved") }
  for i, row in ipairs(rows) do
    local share = ("%.0f%%"):format(total > 0 and 100 * row.seconds / total or 0)
    local moved = row.bytes > 0 and core.show_size(row.bytes) or ""
    lines[i + 1] =
      layout:format(row.name, row.kind, row.calls, ("%.3f"):format(row.seconds * 1e3), share, moved):gsub(" +$", "")
  end
  lines[#lines + 1] = ("%.3f ms on the device, of %.3f ms in all"):format(total * 1e3, elapsed * 1e3)
  for _, refusal in ipairs(rows.refused or {}) do
    lines[#lines + 1] = ("refused %s: %s"):format(refusal.name, refusal.reason)
  end
  return table.concat(lines, "\n")
end

---@param device lunacl.Device
---@param work function
---@param options {quiet: boolean?}?
---@return lunacl.Profile
return function(device, work, options)
  check.self(device, "Device")
  check.type(work, "work", "function")
  local quiet = check.optional(check.options(options, { "quiet" }).quiet, "quiet", "boolean")
  core.start_profile(device)
  local _ <close> = setmetatable({}, {
    __close = function()
      core.stop_profile(device)
    end,
  })
  local start = core.now()
  work()
  device:finish()
  local elapsed, rows = core.now() - start, core.stop_profile(device)
  table.sort(rows, function(a, b)
    return a.seconds > b.seconds
  end)
  local refused = builder.refusals(device)
  setmetatable(rows, { __index = { refused = refused[1] and refused } }) -- so that `pairs` meets only rows
  if not quiet then
    print(as_table(rows, elapsed))
  end
  return rows
end
