---@meta

--- Built OpenCL C or SPIR-V.
---@class lunacl.Program
---@field log string the compiler's warnings and remarks; its first use builds a source again
local Program = {}

--- One of the program's kernels.
---@param name string? needed if there are several
---@return lunacl.Kernel
function Program:kernel(name) end

--- The names of its kernels, sorted.
---@return string[]
function Program:kernel_names() end

--- Frees the program now. Its kernels go on working.
function Program:free() end

--- One extent, or up to three with an optional `group` and `offset` of as many. An extent of 0 launches nothing.
---@alias lunacl.WorkSize integer|table

--- Calling it queues a launch: the work size, and then the arguments of its signature.
---@class lunacl.Kernel
---@field name string
---@field device lunacl.Device
---@field max_group_size integer
---@field local_memory integer bytes that it declares
---@overload fun(size: lunacl.WorkSize, ...: any)
local Kernel = {}

--- Queues a launch, as calling the kernel does, and returns its event.
---@param size lunacl.WorkSize
---@param ... any
---@return lunacl.Event
function Kernel:start(size, ...) end

--- Frees the kernel now.
function Kernel:free() end

--- Queued work that can be polled, awaited and timed.
---@class lunacl.Event
local Event = {}

--- Whether the work has ended. It never blocks.
---@return boolean
function Event:done() end

--- Sleeps until the work has ended.
---@param timeout number? in seconds
---@return lunacl.Event
function Event:wait(timeout) end

---@class lunacl.AwaitOptions
---@field sleep fun(seconds: number)? the host application's way to let other work run, called in place of yielding
---@field timeout number? in seconds

--- Yields the event from a coroutine until the work has ended. Outside one it waits.
---@param options lunacl.AwaitOptions|number|nil a number is the timeout
---@return lunacl.Event
function Event:await(options) end

--- Waits, and returns the string that buffer:start_read asked for, or the pinned array that it read into.
---@param timeout number? in seconds
---@return any
function Event:result(timeout) end

--- Waits, and returns the seconds that the device spent on the work.
---@param timeout number? in seconds
---@return number
function Event:time(timeout) end

--- Frees the event now. The work goes on.
function Event:free() end
