--- sort, argsort and topk.
local check = require "lunacl.support.check"
local core = require "lunacl.core"
local devices = require "lunacl.runtime.devices"
local forms = require "lunacl.array.forms"
local invalid = require("lunacl.support.errors").invalid
local layout = require "lunacl.array.layout"
local memo = require "lunacl.support.memo"
local order_of = require "lunacl.array.sort_forms"
local shapes = require "lunacl.support.shapes"

local sorting = {}

local plans, remember = memo.bounded()

---@param x lunacl.Buffer
---@param request lunacl.Sorting
---@param has_places boolean
---@return lunacl.Buffer values
---@return lunacl.Buffer places
local function run(x, request, has_places)
  local device, shape = x.device, x.shape
  local flags = (request.descends and 1 or 0) | (request.gives_values and 2 or 0) | (has_places and 4 or 0)
  local key = string.pack("BBj", flags, request.axis, request.keep) .. core.key(x)
  shape[request.axis] = request.keep
  local launch = plans[key]
  if not launch and shapes.count(shape) > 0 then
    local info = devices.info_of(device)
    local order = order_of(info, x, x.dtype, request, has_places)
    launch = remember(key, forms.launcher(device, info, order, x, request, forms.maker(device)))
  end
  local values = request.gives_values and device:empty(x.dtype, shape) or nil
  local places = has_places and device:empty("int64", shape) or nil
  if launch then
    launch(x, values or places, places or values)
  end
  ---@cast values lunacl.Buffer
  ---@cast places lunacl.Buffer
  return values, places
end

---@param self lunacl.Buffer
---@param axis any an axis, or options
---@param gives_values boolean
---@return lunacl.Sorting
local function whole_rows(self, axis, gives_values)
  check.self(self, "Buffer")
  local shape = check.buffer(self, "self").shape
  local options = type(axis) == "table" and check.options(axis, { "axis", "descending" }) or { axis = axis }
  axis = options.axis == nil and #shape or layout.axis(options.axis, shape)
  local descends = check.optional(options.descending, "descending", "boolean") == true
  return { axis = axis, keep = shape[axis], descends = descends, gives_values = gives_values }
end

---@param self lunacl.Buffer
---@param axis integer|lunacl.SortOptions|nil
---@return lunacl.Buffer
function sorting.sort(self, axis)
  return (run(self, whole_rows(self, axis, true), false))
end

---@param self lunacl.Buffer
---@param axis integer|lunacl.SortOptions|nil
---@return lunacl.Buffer
function sorting.argsort(self, axis)
  return select(2, run(self, whole_rows(self, axis, false), true))
end

---@param self lunacl.Buffer
---@param k integer
---@param options lunacl.TopOptions?
---@return lunacl.Buffer values
---@return lunacl.Buffer places
function sorting.topk(self, k, options)
  options = check.options(options, { "axis", "largest" })
  local descending = check.optional(options.largest, "largest", "boolean") ~= false
  local request = whole_rows(self, { axis = options.axis, descending = descending }, true)
  k = check.integer(k, "k", 0)
  if k > request.keep then
    invalid("k is %d, but axis %d of %s has only %d elements", k, request.axis, shapes.show(self.shape), request.keep)
  end
  request.keep = k
  return run(self, request, true)
end

return sorting
