--- conv.resize: planning resample.cl along the rows, and then down the columns.
local alpha = require "lunacl.conv.alpha"
local boxes = require "lunacl.plan.boxes"
local check = require "lunacl.support.check"
local dtypes = require "lunacl.support.dtypes"
local gathering = require "lunacl.conv.gathering"
local interpolation = require "lunacl.conv.interpolation"
local invalid = require("lunacl.support.errors").invalid
local layout = require "lunacl.support.layout"
local new_trial = require "lunacl.plan.trial"
local operands = require "lunacl.conv.operands"
local operation = require "lunacl.plan.operation"
local sample = require "lunacl.array.trials.sample"
local shapes = require "lunacl.support.shapes"
local terms = require "lunacl.array.terms"
local tuning = require "lunacl.runtime.tuning"
local variants = require "lunacl.array.variants"
local view = require "lunacl.plan.view"
local walk = require "lunacl.array.walk"
local with = require("lunacl.plan.nodes").with
local work_size = require "lunacl.runtime.work_size"

local resize = {}

local OPTIONS = { "method", "antialias", "alpha", "dtype" }

--- Lua works out the weights of each place of an axis.
local LONGEST_SIDE = 1 << 24

--- A result with more neighbours is summed in parts, so that no work-item outlasts a display's watchdog.
local LONGEST_SUM = 1 << 13

--- From uint8 to uint8, weights have Pillow's fixed point, and so results have its bits.
local FRACTION = 22

--- The dtypes of one pass.
---@class lunacl.Resampling
---@field input lunacl.Dtype
---@field real lunacl.Dtype
---@field output lunacl.Dtype
---@field fraction integer bits of a weight after the point, where `real` is an integer

--- The tables of some places, with their neighbours counted from the first that they reach.
---@param tables lunacl.ResizeTables
---@param run lunacl.Run
---@return {spans: string, weights: string}
local function part_of(tables, run)
  local row, skipped, packed = #tables.weights // tables.outputs, interpolation.reach(tables, run), {}
  for i = 1, run.count do
    local start, length = string.unpack("i8i8", tables.spans, 16 * (run.first + i - 1) + 1)
    packed[i] = string.pack("i8i8", start - skipped, length)
  end
  local weights = tables.weights:sub(row * run.first + 1, row * (run.first + run.count))
  return { spans = table.concat(packed), weights = weights }
end

--- The places before those of out, and before those of x. In a tile the first is `scale` times a number that comes
--- with each call, so that one plan serves tiles whose weights differ.
---@alias lunacl.ResizeSkips {[1]: integer, [2]: integer, number: lunacl.Number?, scale: integer?}

---@param plan lunacl.Plan
---@param build lunacl.Build
---@param out lunacl.View
---@param x lunacl.View
---@param axis integer
---@param tables lunacl.ResizeTables
---@param real lunacl.Dtype
---@param skips lunacl.ResizeSkips
local function add_launch(plan, build, out, x, axis, tables, real, skips)
  local count, row = out.shape[axis], tables.taps * dtypes.of[real].size
  local spans, weights = plan:workspace("int64", 2 * count), plan:workspace(real, count * tables.taps)
  local function rows_of(text, size)
    return #text == size * count and text or text:sub(size * skips[1] + 1, size * (skips[1] + count))
  end
  if skips.number then
    local parts = setmetatable({}, { __mode = "v" }) -- each row or column of tiles has one
    plan:host("write", function(own_spans, own_weights, first)
      local part = parts[first] or part_of(tables, { first = first * skips.scale, count = count })
      parts[first] = part
      own_spans:write(part.spans)
      own_weights:write(part.weights)
    end, spans, weights, skips.number)
  else
    plan:host("write", nil, spans, rows_of(tables.spans, 16))
    plan:host("write", nil, weights, rows_of(tables.weights, row))
  end
  local job = { taps = tables.taps, step = x.strides[axis], skipped = skips[2] }
  gathering.add(
    plan,
    build,
    { job = job, axes = gathering.lines(out, axis, x), loads = tables.taps },
    out,
    spans,
    weights,
    x
  )
end

--- Whole weights down the columns of a view, from one neighbour to four.
---@param build lunacl.Build
---@param formula lunacl.Formula
---@param kind lunacl.Resampling
---@return boolean?
local function is_right(build, formula, kind)
  local trial <close> = new_trial(build)
  local values, bound = sample.operands(trial, formula, function()
    return sample.layout({ 2, 9, 41 }, 1, 2)
  end, function(family, dice)
    return dice(family == "b" and 2 or 9)
  end)
  ---@cast values number[]
  local function interpolator(place)
    return place, { table.unpack({ 1, 3, 0, 2 }, 1, place % 4 + 1) }
  end
  local expected = {}
  for at = 0, 2 * 6 * 41 - 1 do
    local first, weights = interpolator(at // 41 % 6)
    for i, weight in ipairs(weights) do
      expected[at + 1] = (expected[at + 1] or 0) + weight * values[(at // 246 * 9 + first + i - 1) * 41 + at % 41 + 1]
    end
  end
  local out, holds = sample.result(trial, kind.output, layout.contiguous { 2, 6, 41 })
  local tables = interpolation.tables(interpolator, 6, kind.real, kind.fraction)
  add_launch(trial.plan, build, out, bound.views[1], 2, tables, kind.real, { 0, 0 })
  return holds(expected)
end

--- The pass along one axis.
---@param plan lunacl.Plan
---@param pass lunacl.ResizePass
---@param number lunacl.Number? in a tile, the first of its places along that axis
---@return lunacl.Stage
local function stage_of(plan, pass, number)
  local kind, axis, tables = pass.kind, pass.axis, pass.tables
  local real, stage = dtypes.of[kind.real], { dtype = kind.output }
  function stage.needs(box)
    local run = number and { first = number.value * pass.scale, count = box[axis].count } or box[axis]
    local first, count = interpolation.reach(tables, run)
    return boxes.with(box, axis, number and 0 or first, count)
  end
  function stage.bytes(box)
    return box[axis].count * (16 + tables.taps * real.size)
  end
  function stage.add(out, x, box, input_box)
    local axes, along = gathering.lines(out, axis, x), { { extent = x.shape[axis], 0, x.strides[axis], 1 } }
    local variant = { name = "in " .. kind.real, files = { "conv/resample" }, add = add_launch }
    variant.indexing = walk.indexing({ axes, along }, math.max(walk.count(axes), input_box[axis].first + x.shape[axis]))
    variant.group = work_size.group(plan.info, tuning.of(plan.info).arrays.group)
    variant.defines = { REAL = real.compute, FRACTION = kind.fraction }
    variant.defines.ROUNDS = real.family == "f" and dtypes.of[kind.output].family ~= "f"
    variants.add(plan, {
      family = "resizing",
      name = ("resize of %s to %s"):format(kind.input, kind.output),
      stored = kind.output,
      formula = terms.formula {
        name = "resize",
        root = terms.convert(terms.operand(kind.input), kind.real),
        operands = { x },
      },
      variants = { variant },
      is_right = function(build, formula)
        return is_right(build, formula, kind)
      end,
    }, out, x, axis, tables, kind.real, { box[axis].first, input_box[axis].first, number = number, scale = pass.scale })
  end
  return stage
end

---@param x lunacl.Buffer
---@param size any
---@return integer[]
local function check_shape(x, size)
  local shape = { table.unpack(x.shape) }
  local sides = type(size) == "table" and check.integers(size, "size", 1, LONGEST_SIDE) or {}
  if #sides ~= 2 then
    invalid("size must be {height, width}, got %s", type(size) == "table" and "a list of " .. #size or check.show(size))
  elseif #shape < 2 or shapes.count(shape, #shape - 1) == 0 then
    invalid("x is %s, but must end in a height and a width of at least 1", shapes.show(shape, x.dtype))
  end
  return shapes.check(table.move(sides, 1, 2, #shape - 1, shape), "the result's shape")
end

--- The axes that a node resizes, in order, each with its interpolator.
---@param node lunacl.Node
---@return {axis: integer, interpolator: lunacl.Interpolator}[]
local function resized_axes(node)
  local from, to, list = (node.operands[1] --[[@as lunacl.View]]).shape, node.outputs[1].shape, {}
  for i, entry in ipairs(node.described or {}) do
    list[i] = { axis = entry.axis, interpolator = interpolation.described(from[entry.axis], entry) }
  end
  for _, axis in ipairs(node.described and {} or { #to, #to - 1 }) do
    local size, outputs = from[axis], to[axis]
    if size ~= outputs or axis < #to and #list == 0 then
      local method = size == outputs and "nearest" or node.method
      list[#list + 1] = { axis = axis, interpolator = interpolation.of(size, outputs, method, node.antialias) }
    end
  end
  return list
end

---@class lunacl.ResizePass
---@field kind lunacl.Resampling
---@field axis integer
---@field tables lunacl.ResizeTables
---@field scale integer its places for each of the result's, which are several where it gives the parts of sums

---@param node lunacl.Node
---@return lunacl.ResizePass[]
local function passes_of(node)
  local axes, kind, passes = resized_axes(node), node.kind, {}
  local dtype = kind.input
  local function add(axis, tables, output, fraction)
    local own = { input = dtype, real = kind.real, output = output, fraction = fraction }
    local scale = tables.outputs // node.outputs[1].shape[axis]
    passes[#passes + 1], dtype = { kind = own, axis = axis, tables = tables, scale = scale }, output
  end
  for i, entry in ipairs(axes) do
    local outputs = node.outputs[1].shape[entry.axis]
    local tables = interpolation.tables(entry.interpolator, outputs, kind.real, kind.fraction)
    if tables.taps > LONGEST_SUM then
      local first
      first, tables = interpolation.split(tables, LONGEST_SUM, kind.real)
      add(entry.axis, first, kind.real, 0)
    elseif tables.taps == 0 then -- no place has a neighbour, but a table cannot be empty
      tables.taps, tables.weights = 1, ("\0"):rep(outputs * dtypes.of[kind.real].size)
    end
    tables.is_split = tables.is_split or node.described ~= nil -- its places may run backwards, or lie outside x
    add(entry.axis, tables, (i == #axes or kind.fraction > 0) and kind.output or kind.real, kind.fraction)
  end
  return passes
end

local RESIZE = { writes_any_view = true }

function RESIZE.follows(node, axis)
  for _, entry in ipairs(node.described or {}) do
    if entry.axis == axis then
      return nil
    end
  end
  return node.described and { axis } or gathering.follows(node, axis)
end

function RESIZE.reach(node, axis)
  node.shared.passes = node.shared.passes or passes_of(node)
  for _, pass in ipairs(node.shared.passes) do
    if pass.axis == axis then
      local function run(first, count)
        return interpolation.reach(pass.tables, { first = first * pass.scale, count = count * pass.scale })
      end
      return { axis, run = run, is_placed = true }
    end
  end
  return not (node.has_alpha and axis == #node.outputs[1].shape - 2) and { axis } or nil
end

function RESIZE.part(_, phases)
  return { firsts = phases }
end

function RESIZE.plan(plan, node)
  local x, out, stages = node.operands[1] --[[@as lunacl.View]], node.outputs[1], {}
  if view.count(out) == 0 then
    return
  end
  node.shared.passes = node.shared.passes or passes_of(node)
  for i, pass in ipairs(node.shared.passes) do
    stages[i] = stage_of(plan, pass, node.firsts and node.firsts[pass.axis])
  end
  plan.share = node.firsts and math.huge or plan.share -- a tile is not cut again
  if node.has_alpha then
    alpha.surround(plan, stages, x.shape, node.kind.input)
  elseif node.kind.input ~= x.dtype then
    x, out = view.bits(x), view.bits(out)
  end
  boxes.chain(plan, stages, x, out)
end

---@param info lunacl.DeviceInfo
---@param input lunacl.Dtype
---@param output lunacl.Dtype
---@param method lunacl.ResizeMethod
---@return lunacl.Resampling
local function kind_of(info, input, output, method)
  local kind = { input = input, output = output, fraction = 0 }
  if method:find "^nearest" and output == input then
    kind.input, kind.real, kind.output = dtypes.bits(output), dtypes.bits(output), dtypes.bits(output)
  elseif output == "bool" then
    invalid 'only the methods "nearest" and "nearest-exact" keep bools; ask for a dtype of floats'
  elseif input == "uint8" and output == "uint8" then
    kind.real, kind.fraction = "int32", FRACTION
  else
    kind.real = operands.arithmetic(info, input, output)
  end
  return kind
end

--- The tables take about so many bytes of the host's for each place of an axis, before and after.
local TABLE_BYTES = 32

local apply = operation.define(function(call, given, size, options)
  options = check.options(options, OPTIONS)
  local shape, x = check_shape(check.buffer(given, "x"), size), call:view(given)
  local method = options.method == nil and "bicubic" or check.choice(options.method, "method", interpolation.METHODS)
  local node = { name = "resize", operands = { x }, method = method, shared = {} }
  node.antialias = check.optional(options.antialias, "antialias", "boolean") ~= false
  local output = options.dtype == nil and x.dtype or dtypes.check(options.dtype, "dtype")
  if check.optional(options.alpha, "alpha", "boolean") then
    alpha.check(given, 2, "x")
    node.has_alpha = not method:find "^nearest" and not shapes.equal(shape, x.shape)
  end
  node.kind, node.outputs = kind_of(call.info, x.dtype, output, method), { call:new(output, shape) }
  if node.has_alpha and node.kind.fraction == 0 then
    node.kind.input, node.kind.output = node.kind.real, node.kind.real
  end
  node.host_bytes = TABLE_BYTES * (shape[#shape] + shape[#shape - 1] + x.shape[#shape] + x.shape[#shape - 1])
  return call:add(RESIZE, node)
end)

---@param x any
---@param size any
---@param options any
---@return lunacl.Buffer
function resize.run(x, size, options)
  return (apply(x, size, options))
end

local apply_along = operation.define(function(call, given, axes)
  local x = call:view(check.buffer(given, "x"))
  local node = { name = "resize", operands = { x }, described = {}, shared = {}, host_bytes = 0 }
  local shape, is_resized, picks = { table.unpack(x.shape) }, {}, true
  for i, entry in ipairs(axes) do
    local axis = check.integer(entry.axis, "an axis to resize", 1, #shape)
    if is_resized[axis] or shape[axis] == 0 then
      invalid("x is %s: its axis %d is empty, or is resized twice", shapes.show(x.shape, x.dtype), axis)
    end
    shape[axis], is_resized[axis] = check.integer(entry.outputs, "a resized extent", 0, LONGEST_SIDE), true
    node.described[i], picks = with(entry, {}), picks and entry.picks
    node.host_bytes = node.host_bytes + TABLE_BYTES * (shape[axis] + x.shape[axis])
  end
  if not axes[1] then
    invalid "there must be an axis to resize"
  end
  node.kind = kind_of(call.info, x.dtype, x.dtype, picks and "nearest" or "bilinear")
  node.outputs = { call:new(x.dtype, shape) }
  return call:add(RESIZE, node)
end)

--- Resizes any axes, with a pass for each entry, which is also what `interpolation.described` takes. If all entries
--- have `picks`, each place has at most one neighbour, whose bits are moved.
---@param x lunacl.Buffer
---@param axes {axis: integer, outputs: integer, picks: boolean?}[]
---@return lunacl.Buffer
function resize.along(x, axes)
  return (apply_along(x, axes))
end

return resize
