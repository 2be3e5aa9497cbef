--- The variant of transpose_registers.cl. It serves copies of halves, which tiles move one by one, and copies whose
--- operand has a few short axes innermost, as in a pixel shuffle. Pure: no device is needed.
local ceil_div = require("lunacl.support.shapes").ceil_div
local dtypes = require "lunacl.support.dtypes"
local tuning = require "lunacl.runtime.tuning"
local walk = require "lunacl.array.walk"
local work_size = require "lunacl.runtime.work_size"

--- Of a vector.
local BYTES, LEAST_LANES = 16, 4

--- A warp stores so many neighbouring vectors and loads eight, or else the reverse.
local TOGETHER = 4

--- Takes the first places of an axis off it.
---@param axis lunacl.Axis which this changes
---@param count integer that divides its extent
---@return lunacl.Axis # of those
local function take(axis, count)
  local inner = { extent = count, axis[1], axis[2] }
  axis.extent, axis[1], axis[2] = axis.extent // count, axis[1] * count, axis[2] * count
  return inner
end

--- The walk over blocks of up to that size, and the Job's other fields.
---@param axes lunacl.Axes in the result's order
---@param lanes integer
---@param most integer elements of a loaded vector
---@return lunacl.Axes
---@return table job whose `spans` counts the axes of a loaded vector
local function blocks_of(axes, lanes, most)
  local own = walk.joined(axes)
  local job, list = { step = take(own[1], lanes)[2], targets = { 0 }, spans = 0 }, {}
  for _, axis in ipairs(walk.sorted(own, 2)) do
    local wide = #job.targets
    local count = axis ~= own[1] and axis[2] == wide and math.min(axis.extent & -axis.extent, most // wide) or 1
    for i = wide + 1, wide * count do
      job.targets[i] = job.targets[i - wide] + axis[1]
    end
    take(axis, count)
    job.spans = job.spans + (count > 1 and 1 or 0)
    if count > 1 and axis.extent > 1 then
      local is_even = own[1].extent % TOGETHER == 0
      list[1] = take(is_even and own[1] or axis, is_even and TOGETHER or math.min(axis.extent & -axis.extent, TOGETHER))
      list[2] = is_even and take(axis, axis.extent) or nil
      break
    end
  end
  for _, axis in ipairs(own) do
    list[#list + 1] = axis.extent > 1 and axis or nil
  end
  return list[1] and list or { own[1] }, job
end

---@param info lunacl.DeviceInfo
---@param indexing lunacl.Indexing
---@param arrays lunacl.View[] the result and the operand
---@param axes lunacl.Axes in the result's order
---@return table? variant
---@return function? job
return function(info, indexing, arrays, axes)
  local tuned, size, down = tuning.of(info).arrays, dtypes.of[arrays[1].dtype].size, axes[1]
  local lanes = math.min(down.extent & -down.extent, BYTES // size)
  if down[1] ~= 1 or down[2] == 1 or lanes < LEAST_LANES or walk.count(axes) < tuned.least_transposed then
    return nil
  end
  local blocks, job = blocks_of(axes, lanes, math.min(BYTES // size, 8))
  local wide, stored, loaded = #job.targets, arrays[1].offset, arrays[2].offset | job.step
  for _, target in ipairs(job.targets) do
    stored = stored | target
  end
  for _, axis in ipairs(blocks) do
    stored, loaded = stored | axis[1], loaded | axis[2]
  end
  local pays = job.spans > 1 or size == 2 and not tuned.in_runs
  if not pays or wide < LEAST_LANES or stored % lanes ~= 0 or loaded % wide ~= 0 or #blocks > indexing.RANK then
    return nil
  end
  local variant = { name = "in registers", files = { "transpose_registers" }, indexing = indexing }
  variant.group = work_size.group(info, tuned.in_runs and 256 or tuned.group)
  variant.defines = { LANES = lanes, WIDE = wide, WIDE_WORDS = "uint" .. (wide * size > 4 and wide * size // 4 or "") }
  return variant,
    function(group, own_axes)
      local own, fields = blocks_of(own_axes, lanes, wide)
      fields.walk = walk.fields(own)
      return ceil_div(fields.walk.count, group), fields
    end
end
