--- Copies of a buffer in another order, dtype or device, or into another buffer.
local check = require "lunacl.support.check"
local core = require "lunacl.core"
local devices = require "lunacl.runtime.devices"
local dtypes = require "lunacl.support.dtypes"
local elementwise = require "lunacl.array.elementwise"
local graph = require "lunacl.array.graph"
local invalid = require("lunacl.support.errors").invalid
local layout = require "lunacl.array.layout"
local operations = require "lunacl.array.operations"
local shapes = require "lunacl.support.shapes"

local copies = { methods = {} }

local methods, fill_contiguous = copies.methods, core.Buffer.fill

--- Makes an operand's elements unsigned integers, so that one kernel moves all dtypes of a size.
---@param node lunacl.Node
---@return lunacl.Node
local function as_bits(node)
  node.dtype = dtypes.bits(node.dtype)
  return node
end

--- move(out, source) fills a buffer from one of its dtype that stretches to it, and does not clash with it.
copies.move = elementwise.into {
  name = "copy",
  variables = { "x" },
  trace = function(_, x)
    return as_bits(x)
  end,
}

--- choose(out, mask, a, b) is the same with two sources.
copies.choose = elementwise.into {
  name = "choose",
  variables = { "mask", "a", "b" },
  trace = function(context, mask, a, b)
    return graph.apply(context.info, operations.where, mask, as_bits(a), as_bits(b))
  end,
}

local convert = elementwise.into {
  name = "astype",
  variables = { "x" },
  trace = function(context, x)
    return graph.convert(x, context.out)
  end,
}

--- Cuts some of a view's elements, in row-major order, into views, and pairs each with its part of `packed`.
---@param view lunacl.Buffer
---@param skipped integer
---@param packed lunacl.Buffer
---@param visit fun(box: lunacl.Buffer, part: lunacl.Buffer)
local function each_box(view, skipped, packed, visit)
  local shape, strides, done = view.shape, view.strides, 0
  local sizes = layout.strides_of(shape)
  while done < #packed do
    local at, axis, offset = skipped + done, 1, view.offset
    while at % sizes[axis] ~= 0 or sizes[axis] > #packed - done do
      axis = axis + 1
    end
    for outer = 1, axis do
      offset = offset + at // sizes[outer] % shape[outer] * strides[outer]
    end
    local box = { table.unpack(shape, axis) }
    box[1] = math.min((#packed - done) // sizes[axis], shape[axis] - at // sizes[axis] % shape[axis])
    visit(core.restride(view, offset, box, { table.unpack(strides, axis) }), packed:view(done + 1, box))
    done = done + box[1] * sizes[axis]
  end
end

--- What the core needs to read, write and launch views; see src/binding/strided.h.
copies.movers = {}

---@param view lunacl.Buffer
---@param skipped integer
---@param packed lunacl.Buffer
function copies.movers.gather(view, skipped, packed)
  if #packed == #view and shapes.equal(packed.shape, view.shape) then
    copies.move(packed, view)
    return
  end
  each_box(view, skipped, packed, function(box, part)
    copies.move(part, box)
  end)
end

---@param view lunacl.Buffer
---@param skipped integer
---@param packed lunacl.Buffer
function copies.movers.scatter(view, skipped, packed)
  each_box(view, skipped, packed, copies.move)
end

local PIECE_BYTES = 16 << 20

--- Hands a buffer's bytes to `visit`, a piece at a time.
---@param buffer lunacl.Buffer
---@param visit fun(bytes: string, first: integer)
function copies.each_piece(buffer, visit)
  local step = PIECE_BYTES // dtypes.of[buffer.dtype].size
  for first = 1, #buffer, step do
    visit(buffer:read { first = first, count = math.min(step, #buffer - first + 1) }, first)
  end
end

--- Fills `out` from a source of any dtype that stretches to it, and does not clash with it. A device
--- without float64 has the host convert that.
---@param out lunacl.Buffer
---@param source lunacl.Buffer
---@return lunacl.Buffer out
function copies.into(out, source)
  if source.dtype == out.dtype then
    return copies.move(out, source)
  elseif devices.info_of(out.device).float64 or (source.dtype ~= "float64" and out.dtype ~= "float64") then
    return convert(out, source)
  elseif #source ~= #out then
    local converted <close> = source:astype(out.dtype)
    return copies.move(out, converted)
  end
  copies.each_piece(source, function(bytes, first)
    out:write(core.convert(bytes, source.dtype, out.dtype), { first = first })
  end)
  return out
end

--- One element of a buffer's dtype, beside it.
---@param model lunacl.Buffer
---@param value any
---@return lunacl.Buffer
function copies.element_like(model, value)
  return fill_contiguous(model.device:empty(model.dtype, 1), value)
end

---@param self lunacl.Buffer
---@param value number|boolean
---@return lunacl.Buffer
function methods.fill(self, value)
  if core.class(self) ~= "Buffer" or self.is_contiguous then
    return fill_contiguous(self, value)
  end
  local element <close> = copies.element_like(check.buffer(self, "self"), value)
  return copies.move(self, element)
end

---@param self lunacl.Buffer
---@param dtype lunacl.Dtype
---@return lunacl.Buffer
function methods.astype(self, dtype)
  check.self(self, "Buffer")
  if dtypes.check(dtype, "dtype") == check.buffer(self, "self").dtype then
    return self:copy()
  end
  return copies.into(self.device:empty(dtype, self.shape), self)
end

--- Torch's transpose swaps the two axes that it is given. Read as an order, those are too few, or move nothing.
---@param shape integer[]
---@param axes integer[]
local function check_transposes(shape, axes)
  local places, order, stays = {}, {}, #axes == #shape
  for axis = 1, #shape do
    places[axis], order[axis] = layout.place(axes[axis], #shape), axis
    stays = stays and places[axis] == axis
  end
  local a, b, given = places[1], places[2], table.concat(axes, ", ")
  if a and b and a ~= b and (stays or #axes == 2 and #shape > 2) then
    order[a], order[b] = b, a
    invalid(
      "transpose takes the new order of all axes of %s, and (%s) %s; x:transpose(%s) swaps axes %d and %d%s",
      shapes.show(shape),
      given,
      stays and "moves nothing" or "names only two",
      table.concat(order, ", "),
      a,
      b,
      stays and ", and x:copy() keeps the order" or ""
    )
  end
end

---@param self lunacl.Buffer
---@param ... integer|integer[]
---@return lunacl.Buffer
function methods.transpose(self, ...)
  check.self(self, "Buffer")
  check_transposes(check.buffer(self, "self").shape, check.integer_arguments("axes", nil, nil, ...))
  local permuted = self:permute(...)
  return copies.move(self.device:empty(self.dtype, permuted.shape), permuted)
end

---@param self lunacl.Buffer
---@param device lunacl.Device|string|integer
---@return lunacl.Buffer
function methods.to(self, device)
  check.self(self, "Buffer")
  if device == nil or dtypes.of[device] then
    invalid("device is %s; the call is buffer:to(device), and astype converts", device and "a dtype" or "missing")
  end
  local target = devices.find(device)
  if target == check.buffer(self, "self").device then
    return self:copy()
  end
  local copy = target:empty(self.dtype, self.shape)
  copies.each_piece(self, function(bytes, first)
    copy:write(bytes, { first = first })
  end)
  return copy
end

--- Raises unless a buffer can fill a shape.
---@param value lunacl.Buffer
---@param shape integer[]
function copies.check_stretches(value, shape)
  if not layout.stretches(value.shape, shape) then
    invalid("value is %s, which does not broadcast to %s", shapes.show(value.shape), shapes.show(shape))
  end
end

--- The shape that a nested table's first rows suggest.
---@param rows table
---@return integer[]
local function shape_of(rows)
  local shape = {}
  while type(rows) == "table" and #shape <= shapes.MOST_DIMENSIONS do
    shape[#shape + 1], rows = rawlen(rows), rawget(rows, 1)
  end
  return shape
end

---@param self lunacl.Buffer
---@param value number|boolean|table|lunacl.Buffer
---@return lunacl.Buffer
function methods.assign(self, value)
  check.self(self, "Buffer")
  if type(value) == "number" or type(value) == "boolean" then
    return self:fill(value)
  elseif type(value) == "table" then
    local shape = shape_of(value)
    if shapes.count(shape) == #self or not layout.stretches(shape, self.shape) then
      return self:write(value)
    end
    local rows <close> = self.device:array(value, self.dtype)
    return copies.move(self, rows)
  end
  copies.check_stretches(check.buffer_on(value, "value", check.buffer(self, "self").device), self.shape)
  local copy <close> = core.clashes(self, value) and value:copy() or nil
  return copies.into(self, copy or value)
end

return copies
