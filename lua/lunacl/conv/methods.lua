--- The ways to do a filter, from the quickest by estimate, and running the first that the memory allows.
local blocks = require "lunacl.conv.blocks"
local choose = require "lunacl.linalg.choose"
local dtypes = require "lunacl.support.dtypes"
local errors = require "lunacl.support.errors"
local fft = require "lunacl.conv.fft"
local info_of = require("lunacl.runtime.devices").info_of
local passes = require "lunacl.conv.passes"
local simplify = require "lunacl.linalg.simplify"
local tuning = require "lunacl.runtime.tuning"

local methods = {}

--- `taps` is the filter, or a separable one's factors from the innermost. It tries to keep its workspace within
--- `budget` bytes, and raises `out_of_memory` if that cannot be had.
---@alias lunacl.FilterLauncher fun(x: lunacl.Buffer, taps: lunacl.Buffer[], y: lunacl.Buffer, budget: integer)

--- It was chosen for a whole problem, and gives the same bits for any part of that.
---@class lunacl.Method
---@field time number estimated
---@field least fun(p: lunacl.Problem): integer bytes of workspace
---@field launcher fun(p: lunacl.Problem, options: lunacl.LaunchOptions?): lunacl.FilterLauncher? nil if it is refused
---@field grid integer[]? along each axis, what a part must start at a multiple of

--- One launch of a kernel that slides the filter.
---@param device lunacl.Device
---@param whole lunacl.Problem
---@return lunacl.Method
local function direct(device, whole)
  local method, launcher_of = { time = choose.candidates(device, simplify(whole))[1].time }, nil
  function method.least()
    return 0
  end
  function method.launcher(p, options)
    local launcher
    if p == whole then
      launcher = choose.launcher(device, p)
    else
      launcher_of = launcher_of or choose.for_parts(device, whole)
      launcher = launcher_of(p, options)
    end
    return function(x, taps, y)
      launcher(x, taps[1], y, nil, taps[2])
    end
  end
  return method
end

--- A transform is off by several units in the last place of the largest results. That must not change a rounded one.
---@param p lunacl.FilterProblem
---@return boolean
local function is_fine_for_fft(p)
  local output = dtypes.of[p.output]
  if p.is_whole then
    return p.fft_rounds_well == true
  end
  return output.family == "f" or 8 * output.size + 8 <= dtypes.of[p.real].digits
end

--- With no more taps than this, a transform cannot win, and planning one would take longer than the filter.
local FEW_TAPS = 64

---@param device lunacl.Device
---@param p lunacl.Problem
---@param wanted "direct"|"fft"|nil
---@return lunacl.Method[]
function methods.list(device, p, wanted)
  local list, taps = { not (p.separable and p.axes[3]) and direct(device, p) or nil }, 1
  for _, axis in ipairs(p.axes) do
    taps = taps * axis.taps
  end
  local suits_fft = taps > FEW_TAPS and is_fine_for_fft(p --[[@as lunacl.FilterProblem]])
  if p.separable then
    local in_passes = passes.method(device, p, function(part)
      return methods.list(device, part, "direct")[1]
    end)
    if not list[1] or in_passes.time < list[1].time then
      table.insert(list, 1, in_passes)
    end
  elseif dtypes.of[p.real].family == "f" and (wanted == "fft" or not wanted and suits_fft) then
    local last = list[1] --[[@as lunacl.Method]]
    for _, b in ipairs(blocks.candidates(info_of(device), p)) do
      if wanted or b.time < last.time then
        table.insert(list, #list, fft.method(device, p, b, last))
      end
    end
  end
  return list
end

--- Runs the first of the methods whose workspace fits, in smaller pieces if that helps.
---@param device lunacl.Device
---@param list lunacl.Method[]
---@param p lunacl.Problem
---@param options lunacl.LaunchOptions?
---@return fun(x: lunacl.Buffer, taps: lunacl.Buffer[], y: lunacl.Buffer)
function methods.launcher(device, list, p, options)
  local launchers, leasts, ample = {}, {}, tuning.of(info_of(device)).products.workspace_bytes
  return function(x, taps, y)
    local room, failure = math.maxinteger, nil
    for i, method in ipairs(list) do
      leasts[i] = leasts[i] or method.least(p)
      while leasts[i] <= room and launchers[i] ~= false do
        launchers[i] = launchers[i] or method.launcher(p, options) or false
        if launchers[i] then
          local budget = math.max(leasts[i], math.min(room, ample))
          local fitted, shortage = errors.if_memory_allows(launchers[i], x, taps, y, budget)
          if fitted then
            return
          end
          failure = shortage
          local free = math.max(0, device:memory().limit - device:memory().used)
          room = budget > leasts[i] and math.max(leasts[i], math.min(budget // 2, free)) or math.min(budget - 1, free)
        end
      end
    end
    error(failure, 0)
  end
end

return methods
