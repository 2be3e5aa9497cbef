---@meta

--- Pixels that a kernel reads through a sampler, or writes.
---@class lunacl.Image
---@field type lunacl.ImageType
---@field dtype lunacl.Dtype
---@field shape integer[] without the channels
---@field channels integer
---@field order string
---@field normalized boolean
---@field bytes integer
---@field device lunacl.Device
---@field freed boolean
local Image = {}

--- Queues a copy to a new buffer. That is arranged as the image's source was, or else has the channels first if there
--- are several.
---@return lunacl.Buffer
function Image:to_buffer() end

--- Queues a copy of a buffer that is arranged as to_buffer's are.
---@param source lunacl.Buffer
---@return lunacl.Image
function Image:write(source) end

--- Frees the image now.
function Image:free() end

--- How a kernel reads an image.
---@class lunacl.Sampler
---@field device lunacl.Device
---@field freed boolean
local Sampler = {}

--- Frees the sampler now.
function Sampler:free() end
