--- Launching take.cl.
local ceil_div = require("lunacl.support.shapes").ceil_div
local check = require "lunacl.support.check"
local core = require "lunacl.core"
local devices = require "lunacl.runtime.devices"
local dtypes = require "lunacl.support.dtypes"
local effort = require "lunacl.array.effort"
local errors = require "lunacl.support.errors"
local forms = require "lunacl.array.forms"
local known = require "lunacl.runtime.known"
local layout = require "lunacl.array.layout"
local memo = require "lunacl.support.memo"
local new_scope = require "lunacl.runtime.scope"
local pieces = require "lunacl.runtime.pieces"
local sample = require "lunacl.array.trials.sample"
local shapes = require "lunacl.support.shapes"
local tuning = require "lunacl.runtime.tuning"
local walk = require "lunacl.array.walk"
local work_size = require "lunacl.runtime.work_size"

local take = {}

--- The result's shape, in which that of the indices stands for the axes that they count along.
---@param x lunacl.Layout
---@param indices lunacl.Layout
---@param axis integer? nil for all
---@return integer[] shape
---@return lunacl.Axes walk
---@return lunacl.Axes picked
local function axes_of(x, indices, axis)
  local shape, of_x, of_indices = {}, {}, {}
  local function add(array, first, last)
    for own = first, last do
      shape[#shape + 1] = array.shape[own]
      of_x[#shape], of_indices[#shape] = array == x and x.strides[own] or 0, array == x and 0 or array.strides[own]
    end
  end
  add(x, 1, (axis or 1) - 1)
  add({ shape = indices.shape, strides = indices.strides }, 1, #indices.shape)
  add(x, (axis or #x.shape) + 1, #x.shape)
  local arrays =
    { layout.contiguous(shape), { shape = shape, strides = of_indices }, { shape = shape, strides = of_x } }
  local nowhere = layout.contiguous { 1 }
  return shape,
    walk.joined(walk.axes(shape, arrays)),
    walk.joined(walk.axes(x.shape, { nowhere, nowhere, x }, axis and 1 << axis))
end

--- Picks along the middle axis of a view from both ends, and then with an index of 0.
---@param built lunacl.Built
---@param form lunacl.Form
---@param bits lunacl.Dtype
---@param dtype lunacl.Dtype of the indices
---@return boolean
local function is_right(built, form, bits, dtype)
  local scope <close> = new_scope(built[1].device, false)
  local dice, expected, is_signed = known.dice(), {}, dtypes.of[dtype].family == "i"
  local x, elements = sample.view(scope, bits, sample.layout({ 2, 9, 5 }, 1, 2), function()
    return dice(256)
  end)
  local indices, picks = sample.view(scope, dtype, sample.layout({ 40 }, 1, 2), function()
    return (dice(9) + 1) * (is_signed and 1 - 2 * dice(2) or 1)
  end)
  for i = 0, 399 do
    expected[i + 1] = elements[i // 200 * 45 + (layout.place(picks[i // 5 % 40 + 1], 9) - 1) * 5 + i % 5 + 1]
  end
  local out, holds = sample.result(scope, bits, layout.contiguous { 2, 40, 5 })
  local launch = form.launcher(built, select(2, axes_of(x, indices, 2)))
  return launch(out, indices, x, scope:scratch("uint32", 1))
    and holds(expected)
    and not launch(out, scope:scratch(dtype, 80), x, scope:scratch("uint32", 1))
end

--- What to ask the builder for.
---@param info lunacl.DeviceInfo
---@param dtype lunacl.Dtype of x
---@param index_dtype lunacl.Dtype
---@param indexing lunacl.Indexing
---@return lunacl.Order
function take.order(info, dtype, index_dtype, indexing)
  local tuned, bits = tuning.of(info).arrays, dtypes.bits(dtype)
  local form = { name = "by " .. index_dtype, files = { "take" }, kernels = { "array_take" }, indexing = indexing }
  form.defines = { T = dtypes.of[bits].storage, PLACE = dtypes.of[index_dtype].storage }
  form.group = work_size.group(info, tuned.group)
  function form.launcher(built, axes, picked)
    local job = walk.pack(indexing, { tuned.span }, axes, picked)
    local count, work = walk.count(axes), effort.moving(index_dtype, axes[1][2]) + effort.moving(bits)
    local launch = pieces.launcher(built[1], ceil_div(count, built.group * tuned.span), built.group, count * work)
    return function(out, indices, x, fault)
      launch(job, out, indices, x, fault)
      return fault:totable()[1] == 0
    end
  end
  local order = { family = "take", name = "take of " .. bits, stored = bits, forms = { form } }
  function order.is_right(built)
    return is_right(built, form, bits, index_dtype)
  end
  return order
end

--- Raises for the first index that names no element.
---@param indices lunacl.Buffer
---@param count integer
---@param x lunacl.Buffer
local function refuse_indices(indices, count, x)
  for i, index in ipairs(indices:reshape(-1):totable()) do
    if not layout.place(index, count) or index < 0 and indices.dtype == "uint64" then
      layout.refuse_place(index, count, ("element %d of indices"):format(i), shapes.show(x.shape, x.dtype))
    end
  end
end

--- The function gives the result, and false unless it has seen that every index names an element.
---@param x lunacl.Buffer
---@param indices lunacl.Buffer
---@param axis integer? nil for all
---@param count integer of the elements to pick among
---@return fun(x: lunacl.Buffer, indices: lunacl.Buffer): lunacl.Buffer, boolean
local function plan_of(x, indices, axis, count)
  local device, shape, axes, picked = x.device, axes_of(x, indices, axis)
  local make, info, launch = core.maker(device, x.dtype, shape), devices.info_of(device), nil
  if shapes.count(shape) > 0 and count > 0 then
    local indexing = walk.indexing({ axes, picked }, math.max(shapes.count(shape), count))
    launch = forms.launcher(device, info, take.order(info, x.dtype, indices.dtype, indexing), axes, picked)
  end
  return function(source, places)
    local out = make()
    local fault <close> = launch and device:buffer("uint32", 1)
    return out, launch ~= nil and launch(out, places, source, fault)
  end
end

local plans, remember = memo.bounded()

---@param self lunacl.Buffer
---@param indices lunacl.Buffer|table
---@param axis integer?
---@return lunacl.Buffer
function take.take(self, indices, axis)
  check.self(self, "Buffer")
  local device = check.buffer(self, "self").device
  axis = axis ~= nil and layout.axis(axis, self.shape) or nil
  local listed <close> = type(indices) == "table"
      and errors.renaming("data", "indices", device.array, device, indices, "int64")
    or nil
  indices = check.buffer_on(listed or indices, "indices", device)
  if not dtypes.of[indices.dtype].family:find "[iu]" then
    errors.invalid("indices must be integers, got %s; x[mask] takes a mask", shapes.show(indices.shape, indices.dtype))
  end
  local count, key = axis and self.shape[axis] or #self, string.char(axis or 0) .. core.key(self, indices)
  local out, are_valid = (plans[key] or remember(key, plan_of(self, indices, axis, count)))(self, indices)
  if not are_valid then
    refuse_indices(indices, count, self)
  end
  return out
end

return take
