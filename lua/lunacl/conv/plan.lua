--- Choosing a convolution kernel and its tiles from the shape and the device's limits.
--- Pure: no device is needed.
local ceil_div = require("lunacl.support.shapes").ceil_div
local cpu = require "lunacl.conv.cpu"
local gemm = require "lunacl.conv.gemm"
local window = require "lunacl.conv.window"
local work_size = require "lunacl.runtime.work_size"

local plan = {}

--- One build of one kernel. It serves every batch and image size of the problem it was made for.
---@class lunacl.ConvVariant
---@field name string says all that `defines` does
---@field file string in kernels/, and the kernel's name
---@field defines table<string, integer|string|boolean>
---@field trial lunacl.ConvTrial what its known-answer test must be like
---@field group integer work-items a group
---@field groups fun(problem: lunacl.ConvProblem): integer work-groups to launch
---@field cycles number estimated for the problem

--- The plain kernel strides over the outputs with at most this many work-groups.
local MOST_PLAIN_GROUPS = 1 << 20

---@param info lunacl.DeviceInfo
---@return lunacl.ConvVariant
function plan.plain(info)
  local group = work_size.group(info, 64)
  return {
    name = "plain",
    file = "conv_plain",
    defines = {},
    trial = {},
    group = group,
    groups = function(p)
      return math.min(
        ceil_div(p.images * p.groups * p.out_channels * p.out_height * p.out_width, group),
        MOST_PLAIN_GROUPS
      )
    end,
    cycles = math.huge,
  }
end

--- Every variant that can do the problem on the device, from the quickest by estimate. The last
--- is the plain kernel, which can do any.
---@param info lunacl.DeviceInfo
---@param problem lunacl.ConvProblem
---@return lunacl.ConvVariant[]
function plan.candidates(info, problem)
  local list = {}
  for _, family in ipairs(info.type == "cpu" and { cpu } or { gemm, window }) do
    family.add_candidates(list, info, problem)
  end
  table.sort(list, function(a, b)
    return a.cycles < b.cycles or (a.cycles == b.cycles and a.name < b.name)
  end)
  list[#list + 1] = plan.plain(info)
  return list
end

--- Whether an index could pass 2^31, counting those of tiles that reach past the edges.
---@param p lunacl.ConvProblem
---@return boolean
function plan.needs_long_indices(p)
  local overhang = 4096.0
  local rows = (p.out_height + 128.0) * p.stride_y + p.filter_height * p.dilation_y + math.abs(p.top)
  local columns = (p.out_width + overhang) * p.stride_x + p.filter_width * p.dilation_x + math.abs(p.left)
  local input = (p.images * 1.0 * p.groups * p.in_channels * p.height + rows) * p.width + columns
  local output = (p.images * 1.0 * p.groups * p.out_channels + 256) * p.out_height * p.out_width + overhang
  local weights = (p.groups * p.out_channels + 1.0) * (p.in_channels * p.filter_height * p.filter_width + 64)
  for side = 0, p.strides and 4 or -1, 4 do
    local extents =
      { p.images, p.groups * math.max(p.in_channels, p.out_channels + 256), rows + p.height, columns + p.width }
    local reach = 0.0
    for axis, extent in ipairs(extents) do
      reach = reach + extent * 1.0 * math.abs(p.strides[side + axis])
    end
    input = math.max(input, reach)
  end
  return math.max(input, output, weights, 2 * p.height, 2 * p.width) >= 2 ^ 31
end

return plan
