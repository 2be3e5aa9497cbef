--- Elements, rows, slices and other shapes of a buffer. All but single elements are views.
local check = require "lunacl.check"
local invalid = require("lunacl.errors").invalid
local shapes = require "lunacl.shapes"

local indexing = {}

--- The view that the indices name, and whether that is one element.
---@param self lunacl.Buffer
---@param indices table a packed list, or one that holds a list
---@return lunacl.Buffer
---@return boolean
local function locate(self, indices)
  check.self(self, "Buffer")
  local shape, first, count = check.buffer(self, "self").shape, 1, indices.n
  if count == 1 and type(indices[1]) == "table" then
    indices, count = indices[1], check.length(indices[1], "indices")
  end
  if count < 1 or count > #shape then
    invalid("%s takes 1 to %d indices, got %d", shapes.show(shape, self.dtype), #shape, count)
  end
  for axis = 1, count do
    local name = ("index %d of %s"):format(axis, shapes.show(shape, self.dtype))
    first = first + (check.integer(indices[axis], name, 1, shape[axis]) - 1) * shapes.count(shape, axis + 1)
  end
  return self:view(first, count == #shape and 1 or table.move(shape, count + 1, #shape, 1, {})), count == #shape
end

---@param self lunacl.Buffer
---@param ... integer|integer[]
---@return number|lunacl.Buffer
function indexing.get(self, ...)
  local view, is_element = locate(self, table.pack(...))
  return is_element and view:totable()[1] or view
end

---@param self lunacl.Buffer
---@param ... any the indices, and then the value
---@return lunacl.Buffer
function indexing.set(self, ...)
  local indices = table.pack(...)
  indices.n = indices.n - 1
  locate(self, indices):assign(indices[indices.n + 1])
  return self
end

---@param self lunacl.Buffer
---@param first integer
---@param last integer?
---@return lunacl.Buffer
function indexing.slice(self, first, last)
  check.self(self, "Buffer")
  local shape = self.shape
  first = check.integer(first, "first", 1, shape[1])
  shape[1] = (last == nil and shape[1] or check.integer(last, "last", first, shape[1])) - first + 1
  return self:view((first - 1) * shapes.count(shape, 2) + 1, shape)
end

---@param self lunacl.Buffer
---@param ... integer|integer[]
---@return lunacl.Buffer
function indexing.reshape(self, ...)
  check.self(self, "Buffer")
  local shape, open = check.integer_arguments("shape", nil, nil, ...), nil
  local asked = shapes.show(shape)
  for axis, extent in ipairs(shape) do
    if extent == -1 and not open then
      open, shape[axis] = axis, 1
    end
  end
  local count = shapes.count(shapes.check(shape, "shape"))
  if open and #self % count == 0 then
    shape[open] = #self // count
  elseif count ~= #self then
    invalid("shape %s does not fit the %d elements of %s", asked, #self, shapes.show(self.shape, self.dtype))
  end
  return self:view(1, shape)
end

return indexing
