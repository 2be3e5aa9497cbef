--- buffer:matmul
local access = require "lunacl.linalg.access"
local calls = require "lunacl.linalg.calls"
local check = require "lunacl.support.check"
local choose = require "lunacl.linalg.choose"
local core = require "lunacl.core"
local dtypes = require "lunacl.support.dtypes"
local errors = require "lunacl.support.errors"
local info_of = require("lunacl.runtime.devices").info_of
local layout = require "lunacl.array.layout"
local problem = require "lunacl.linalg.problem"
local promotion = require "lunacl.array.promotion"
local shapes = require "lunacl.support.shapes"
local simplify = require "lunacl.linalg.simplify"

local OPTIONS = { "precision", "out" }

--- The shape of the result, with a vector's missing axis as 1, and as the caller gets it.
---@param a lunacl.Buffer
---@param b lunacl.Buffer
---@return integer[] full
---@return integer[] shape empty for two vectors
local function shapes_of(a, b)
  local left, right = a.shape, b.shape
  local function refuse(format, ...)
    errors.invalid("cannot multiply %s by %s: %s", shapes.show(left), shapes.show(right), format:format(...))
  end
  if left[#left] ~= right[math.max(#right - 1, 1)] then
    refuse("the first has rows of %d, and the second columns of %d", left[#left], right[math.max(#right - 1, 1)])
  end
  local fits, batch =
    errors.try(layout.broadcast, { table.unpack(left, 1, #left - 2) }, { table.unpack(right, 1, #right - 2) })
  if not fits then
    refuse("their leading %s", errors.message(batch))
  end
  local full, shape = { table.unpack(batch) }, batch
  table.move({ left[#left - 1] or 1, #right > 1 and right[#right] or 1 }, 1, 2, #batch + 1, full)
  shape[#shape + 1] = left[#left - 1]
  shape[#shape + 1] = #right > 1 and right[#right] or nil
  return full, shape
end

--- The loops of the result's axes, with steps in x = b, w = a and y.
---@param a lunacl.Buffer
---@param b lunacl.Buffer
---@param y_strides integer[]
---@param full integer[]
---@return lunacl.Loop[] batches the innermost first
---@return lunacl.Loop rows
---@return lunacl.Loop columns
---@return lunacl.Loop depth
local function loops_of(a, b, y_strides, full)
  local left, right, rank = a.strides, b.strides, #full
  local in_a = layout.stretched(a --[[@as lunacl.Layout]], full)
  local in_b = layout.stretched(b --[[@as lunacl.Layout]], full)
  local batches = {}
  for axis = rank - 2, 1, -1 do
    local loop, inner = problem.loop(full[axis], in_b[axis], in_a[axis], y_strides[axis]), batches[#batches]
    local count = inner and inner.count
    if inner and loop.x == inner.x * count and loop.w == inner.w * count and loop.y == inner.y * count then
      inner.count = count * loop.count
    elseif loop.count > 1 then
      batches[#batches + 1] = loop
    end
  end
  return batches,
    problem.loop(full[rank - 1], 0, left[#left - 1], #left > 1 and y_strides[rank - 1] or 0),
    problem.loop(full[rank], #right > 1 and right[#right] or 0, 0, #right > 1 and y_strides[#y_strides] or 0),
    problem.loop(a.shape[#left], right[math.max(#right - 1, 1)], left[#left])
end

--- The product with b as x and its columns as the pixels, or else with a and its rows.
---@param a lunacl.Buffer
---@param b lunacl.Buffer
---@param y lunacl.Layout
---@param full integer[]
---@param swaps boolean
---@return lunacl.Problem
---@return lunacl.Loop[] rest the batches that do not fit a problem
local function problem_of(a, b, y, full, swaps)
  local batches, channels, pixels, depth = loops_of(a, b, y.strides, full)
  if swaps then
    for _, loop in ipairs { channels, pixels, depth, table.unpack(batches) } do
      loop.x, loop.w = loop.w, loop.x
    end
    channels, pixels, a, b = pixels, channels, b, a
  end
  local p, rest = problem.new("matmul", a.dtype), {}
  p.channels, p.inputs, p.axes[1] = channels, depth, problem.pointwise_axis(pixels)
  p.offsets = { x = b.offset, w = a.offset, y = y.offset, r = 0 }
  for _, loop in ipairs(batches) do
    if loop.w == 0 and #p.axes < 3 then
      p.axes[#p.axes + 1] = problem.pointwise_axis(loop)
    elseif loop.x == 0 and channels.count == 1 then
      p.channels, channels = loop, loop
    elseif loop.x == 0 and loop.w == channels.w * channels.count and loop.y == channels.y * channels.count then
      channels.count = channels.count * loop.count
    elseif p.batches.count == 1 then
      p[p.groups.count == 1 and "groups" or "batches"] = loop
    else
      rest[#rest + 1] = loop
    end
  end
  return p, rest
end

--- Repeats a launch along a loop.
---@param launcher lunacl.Launcher
---@param loop lunacl.Loop
---@return lunacl.Launcher
local function repeated(launcher, loop)
  return function(x, w, y)
    for i = 0, loop.count - 1 do
      local function moved(array, step)
        return core.restride(array, array.offset + i * step, { 1 }, { 1 })
      end
      launcher(moved(x, loop.x), moved(w, loop.w), moved(y, loop.y))
    end
  end
end

--- Storing results whose pixels lie far apart takes about so much longer, if the depth is short.
local SCATTERED_STORES = 256

---@param a lunacl.Buffer
---@param b lunacl.Buffer
---@param y lunacl.Layout
---@param full integer[]
---@param precision lunacl.Precision?
---@return fun(a: lunacl.Buffer, b: lunacl.Buffer, y: lunacl.Buffer)
local function launcher_of(a, b, y, full, precision)
  local best
  for _, swaps in ipairs { false, true } do
    local p, rest = problem_of(a, b, y, full, swaps)
    p.precision = precision
    for _, loop in ipairs(rest) do -- its alignment is that of every launch
      for array, offset in pairs(p.offsets) do
        p.offsets[array] = offset | loop[array]
      end
    end
    local time = choose.candidates(a.device, simplify(p))[1].time
    time = time * (access.shortest_step(p, "y") > 1 and 1.2 + SCATTERED_STORES / p.inputs.count or 1)
    best = best and best.time <= time and best or { time = time, problem = p, rest = rest, swaps = swaps }
  end
  local launcher = choose.launcher(a.device, best.problem)
  for _, loop in ipairs(best.rest) do
    launcher = repeated(launcher, loop)
  end
  return best.swaps and launcher or function(left, right, out)
    launcher(right, left, out)
  end
end

local matmul

--- The product in another dtype than the operands have. NumPy's of booleans says whether any pair is true.
---@param dtype lunacl.Dtype of the result
---@param precision lunacl.Precision?
---@return fun(a: lunacl.Buffer, b: lunacl.Buffer, y: lunacl.Buffer)
local function converting(dtype, precision)
  local own = dtype == "bool" and "float32" or dtype
  return function(a, b, y)
    local left <close> = a.dtype ~= own and a:astype(own) or nil
    local right <close> = b.dtype ~= own and b:astype(own) or nil
    local sums <close> = own ~= dtype and y.device:empty(own, y.shape) or nil
    matmul(left or a, right or b, { precision = precision, out = sums or y })
    if sums then
      local any <close> = sums:ne(0)
      y:assign(any)
    end
  end
end

local plan_of = calls.planner(function(a, b, options)
  check.self(a, "Buffer")
  check.buffer_on(b, "other", check.buffer(a, "the buffer").device)
  options = check.options(options, OPTIONS)
  local precision = problem.check_precision(options.precision)
  local full, shape = shapes_of(a, b)
  local dtype, is_number = promotion.of_pair(a.dtype, b.dtype), #shape == 0
  dtypes.check_supported(info_of(a.device), dtype)
  shape = shapes.check(is_number and { 1 } or shape, "the result's shape")
  local y = options.out ~= nil and calls.check_out(options.out, a.device, dtype, shape) or layout.contiguous(shape)
  local plan = { make = core.maker(a.device, dtype, shape), is_number = is_number }
  if #a == 0 or #b == 0 then
    function plan.run(_, _, out)
      out:fill(dtype ~= "bool" and 0)
    end
  elseif a.dtype ~= b.dtype or dtype == "bool" then
    plan.run = converting(dtype, precision)
  else
    plan.run = launcher_of(a, b, y --[[@as lunacl.Layout]], full, precision)
  end
  return plan
end)

---@param self lunacl.Buffer
---@param other lunacl.Buffer
---@param options lunacl.MatmulOptions?
---@return lunacl.Buffer|number
function matmul(self, other, options)
  local plan, out = plan_of(self, other, options), options and options.out
  if out and not out:overlaps(self) and not out:overlaps(other) then
    plan.run(self, other, out)
    return out
  elseif out then
    local apart <close> = plan.make()
    return out:assign(matmul(self, other, { precision = options and options.precision, out = apart }))
  end
  local result = plan.make()
  plan.run(self, other, result)
  local _ <close> = plan.is_number and result or nil
  return plan.is_number and result:get(1) or result
end

return matmul
