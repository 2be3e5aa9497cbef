---@meta

--- A row-major array in a device's memory. `#x` counts its elements, and `x[i]` is x:get(i).
--- The operators work on each element, and broadcast as in NumPy.
---@class lunacl.Buffer
---@field dtype lunacl.Dtype
---@field shape integer[] a new list each time
---@field bytes integer
---@field device lunacl.Device
---@field freed boolean
---@field base lunacl.Buffer? the buffer that a view is of
---@field offset integer the elements of the base before a view's first
---@field [integer] any
---@operator len: integer
---@operator unm: lunacl.Buffer
---@operator add(lunacl.Buffer|number): lunacl.Buffer
---@operator sub(lunacl.Buffer|number): lunacl.Buffer
---@operator mul(lunacl.Buffer|number): lunacl.Buffer
---@operator div(lunacl.Buffer|number): lunacl.Buffer
---@operator idiv(lunacl.Buffer|number): lunacl.Buffer
---@operator mod(lunacl.Buffer|number): lunacl.Buffer
---@operator pow(lunacl.Buffer|number): lunacl.Buffer
local Buffer = {}

---@class lunacl.DisplayOptions
---@field title string?
---@field low number? the value that is darkest
---@field high number? the value that is lightest
---@field heat_map boolean? for one plane; true by default unless it is uint8 or uint16
---@field width integer? in pixels in a notebook, and in characters in a terminal

--- Queues a copy of a binary string or a table into the buffer. With `first`, the data may be shorter.
---@param data string|table
---@param options {first: integer?}?
---@return lunacl.Buffer
function Buffer:write(data, options) end

--- Sets every element.
---@param value number
---@return lunacl.Buffer
function Buffer:fill(value) end

--- Sets the elements from a number, a table, or a buffer that broadcasts to this shape.
---@param value number|table|lunacl.Buffer
---@return lunacl.Buffer
function Buffer:assign(value) end

--- The elements as a binary string. It waits for queued work.
---@param options {first: integer?, count: integer?, timeout: number?}?
---@return string
function Buffer:read(options) end

--- Queues a read. The event's result() is the string.
---@param options {first: integer?, count: integer?}?
---@return lunacl.Event
function Buffer:start_read(options) end

--- The elements as a nested table.
---@param options {timeout: number?}?
---@return any[]
function Buffer:totable(options) end

--- Frees the memory now. The collector and <close> do so too, and twice is harmless.
function Buffer:free() end

--- The dtype, shape and device, without the values.
---@return string
function Buffer:describe() end

--- Shows a picture or a heat map: inline under xeus-lua, else as coloured blocks.
--- The options are title, low, high, heat_map and width.
---@param options lunacl.DisplayOptions?
function Buffer:display(options) end

--- An element, or with fewer indices a view. Indices count from 1.
---@param ... integer|integer[]
---@return any
function Buffer:get(...) end

--- Assigns to what the indices name. The value comes last.
---@param ... any
---@return lunacl.Buffer
function Buffer:set(...) end

--- A view of part of the first axis, with both ends included.
---@param first integer
---@param last integer? the end by default
---@return lunacl.Buffer
function Buffer:slice(first, last) end

--- A view with another shape. One extent may be -1, for whatever is left.
---@param ... integer|integer[]
---@return lunacl.Buffer
function Buffer:reshape(...) end

--- A view of the elements from `first` on, in row-major order.
---@param first integer
---@param shape integer|integer[]
---@return lunacl.Buffer
function Buffer:view(first, shape) end

--- Whether two buffers share memory.
---@param other lunacl.Buffer
---@return boolean
function Buffer:overlaps(other) end

--- A copy in new memory.
---@return lunacl.Buffer
function Buffer:copy() end

--- A copy with its axes in another order: by default reversed.
---@param ... integer|integer[]
---@return lunacl.Buffer
function Buffer:transpose(...) end

--- A copy in another dtype. Floats are cut towards zero and saturate; integers wrap.
---@param dtype lunacl.Dtype
---@return lunacl.Buffer
function Buffer:astype(dtype) end

--- A copy on a device.
---@param device lunacl.Device|string|integer
---@return lunacl.Buffer
function Buffer:to(device) end

--- The sum: a number, or along an axis a buffer.
---@param axis integer?
---@return any
function Buffer:sum(axis) end

--- The product: a number, or along an axis a buffer.
---@param axis integer?
---@return any
function Buffer:product(axis) end

--- The mean: a number, or along an axis a buffer.
---@param axis integer?
---@return any
function Buffer:mean(axis) end

--- The least value: a number, or along an axis a buffer.
---@param axis integer?
---@return any
function Buffer:min(axis) end

--- The greatest value: a number, or along an axis a buffer.
---@param axis integer?
---@return any
function Buffer:max(axis) end

--- Where the first least value is, from 1: a number, or along an axis a buffer.
---@param axis integer?
---@return any
function Buffer:argmin(axis) end

--- Where the first greatest value is, from 1: a number, or along an axis a buffer.
---@param axis integer?
---@return any
function Buffer:argmax(axis) end

--- The sum of the products of two buffers of one shape.
---@param other lunacl.Buffer
---@return number
function Buffer:dot(other) end

--- The lesser of each pair of elements.
---@param y lunacl.Buffer|number
---@return lunacl.Buffer
function Buffer:minimum(y) end

--- The greater of each pair of elements.
---@param y lunacl.Buffer|number
---@return lunacl.Buffer
function Buffer:maximum(y) end

--- Each element, kept within bounds.
---@param low lunacl.Buffer|number
---@param high lunacl.Buffer|number
---@return lunacl.Buffer
function Buffer:clip(low, high) end

--- The absolute value of each element.
---@return lunacl.Buffer
function Buffer:abs() end

--- The square root of each element.
---@return lunacl.Buffer
function Buffer:sqrt() end

--- The exponential of each element.
---@return lunacl.Buffer
function Buffer:exp() end

--- The natural logarithm of each element.
---@return lunacl.Buffer
function Buffer:log() end

--- The logarithm to base 2 of each element.
---@return lunacl.Buffer
function Buffer:log2() end

--- The logarithm to base 10 of each element.
---@return lunacl.Buffer
function Buffer:log10() end

--- The sine of each element.
---@return lunacl.Buffer
function Buffer:sin() end

--- The cosine of each element.
---@return lunacl.Buffer
function Buffer:cos() end

--- The tangent of each element.
---@return lunacl.Buffer
function Buffer:tan() end

--- The arc sine of each element.
---@return lunacl.Buffer
function Buffer:asin() end

--- The arc cosine of each element.
---@return lunacl.Buffer
function Buffer:acos() end

--- The arc tangent of each element.
---@return lunacl.Buffer
function Buffer:atan() end

--- The hyperbolic sine of each element.
---@return lunacl.Buffer
function Buffer:sinh() end

--- The hyperbolic cosine of each element.
---@return lunacl.Buffer
function Buffer:cosh() end

--- The hyperbolic tangent of each element.
---@return lunacl.Buffer
function Buffer:tanh() end

--- Each element, rounded down.
---@return lunacl.Buffer
function Buffer:floor() end

--- Each element, rounded up.
---@return lunacl.Buffer
function Buffer:ceil() end

--- Each element, rounded to the nearest whole number, and a half to the even one.
---@return lunacl.Buffer
function Buffer:round() end
