--- What a problem's layout allows a kernel: vectors, masks, 32-bit indices. Pure: no device is needed.
local problem = require "lunacl.linalg.problem"

local access = {}

--- A count and a step.
---@alias lunacl.Walk integer[]

--- The loops over one array, from the innermost of its pixels (or of w's depth) outwards. Those of a
--- count of 1 are left out.
---@param p lunacl.Problem
---@param array "x"|"w"|"y"|"r"
---@return lunacl.Walk[] walks
---@return integer inner how many of them run over the pixels, or the depth
local function walks_of(p, array)
  local walks = {}
  local function add(count, step)
    walks[#walks + 1] = count > 1 and { count, step } or nil
  end
  for _, axis in ipairs(p.axes) do
    add(axis[array == "x" and "size" or array == "w" and "taps" or "outputs"], axis[array])
  end
  local first, second = array == "w" and p.inputs or p.images, array == "x" and p.inputs or p.channels
  add(first.count, first[array])
  local inner = #walks
  for _, loop in ipairs { second, p.groups, p.batches } do
    add(loop.count, loop[array])
  end
  return walks, inner
end

--- How many pixels, or depths of w, follow one another in an array, and whether they fall into aligned
--- vectors of `lanes`.
---@param p lunacl.Problem
---@param array "x"|"w"|"y"|"r"
---@param lanes integer
---@return integer run
---@return boolean aligned
function access.run(p, array, lanes)
  local walks, inner = walks_of(p, array)
  local run, in_run, aligned = 1, not p.phased, (p.offsets[array] + (array == "w" and p.w_start or 0)) % lanes == 0
  for i, walk in ipairs(walks) do
    in_run = in_run and i <= inner and walk[2] == run
    run, aligned = in_run and run * walk[1] or run, aligned and (in_run or walk[2] % lanes == 0)
  end
  return run, aligned and run % lanes == 0
end

--- Whether the steps of one of an array's loops follow one another there, in aligned vectors of `lanes`.
---@param p lunacl.Problem
---@param array "x"|"w"|"y"|"r"
---@param loop lunacl.Loop
---@param lanes integer
---@return boolean
function access.is_dense(p, array, loop, lanes)
  local unaligned, first = 0, p.offsets[array] + (array == "w" and p.w_start or 0)
  for _, walk in ipairs((walks_of(p, array))) do
    unaligned = unaligned + (walk[2] % lanes ~= 0 and 1 or 0)
  end
  return loop[array] == 1 and unaligned == 1 and (loop.count | first) % lanes == 0
end

--- The same for the input channels of each pixel in x.
---@param p lunacl.Problem
---@param lanes integer
---@return boolean
function access.has_dense_inputs(p, lanes)
  return access.is_dense(p, "x", p.inputs, lanes)
end

--- Whether results can be stored as vectors of four channels.
---@param p lunacl.Problem
---@return boolean
function access.has_channels_in_fours(p)
  return access.is_dense(p, "y", p.channels, 4)
    and (not (p.has_residual or p.is_numbered) or access.is_dense(p, "r", p.channels, 4))
end

--- The shortest step of an array along its pixels, or along w's depth.
---@param p lunacl.Problem
---@param array "x"|"w"|"y"|"r"
---@return integer
function access.shortest_step(p, array)
  local walks, inner = walks_of(p, array)
  local shortest = inner == 0 and 0 or math.maxinteger
  for i = 1, inner do
    shortest = math.min(shortest, math.abs(walks[i][2]))
  end
  return shortest
end

--- The lowest and the highest offset of an array's elements.
---@param p lunacl.Problem
---@param array "x"|"w"|"y"|"r"
---@return integer
---@return integer
function access.range(p, array)
  local low = array == "w" and p.w_start or 0
  local high = low
  for _, walk in ipairs((walks_of(p, array))) do
    local reach = (walk[1] - 1) * walk[2]
    low, high = low + math.min(reach, 0), high + math.max(reach, 0)
  end
  return low, high
end

--- A text that two problems have in common if each weight plays the same part in both.
---@param p lunacl.Problem
---@return string
function access.weights_key(p)
  local words = { p.w_start .. (p.precision or "float32") }
  for _, loop in ipairs { p.batches, p.groups, p.inputs, p.channels } do
    words[#words + 1] = loop.count .. "/" .. loop.w
  end
  for _, axis in ipairs(p.axes) do
    local numbers = { axis.taps, axis.w, axis.stride, axis.dilation, p.phased and axis.pad or nil }
    words[#words + 1] = (axis.taps > 1 or p.phased) and table.concat(numbers, "/") or nil
  end
  return table.concat(words, " ")
end

--- Whether every output has one tap of each input channel, inside x.
---@param p lunacl.Problem
---@return boolean
function access.is_pointwise(p)
  for _, axis in ipairs(p.axes) do
    if p.phased or axis.taps > 1 or axis.pad ~= 0 or axis.stride > 1 or axis.outputs ~= axis.size then
      return false
    end
  end
  return true
end

--- Whether results can be stored as vectors of four pixels.
---@param p lunacl.Problem
---@return boolean
function access.is_in_fours(p)
  return select(2, access.run(p, "y", 4))
    and (not (p.has_residual or p.is_numbered) or select(2, access.run(p, "r", 4)))
end

--- Whether a step along the innermost axis is other than 1 in x, y or the residual.
---@param p lunacl.Problem
---@return boolean
function access.is_strided(p)
  local axis = p.axes[1]
  return p.phased or axis.size > 1 and axis.x ~= 1 or axis.outputs > 1 and (axis.y ~= 1 or axis.r ~= 1)
end

--- Tiles reach so far past the end of the innermost axis, and of the others.
local ROW_OVERHANG, OVERHANG = 4096, 128

--- Whether an index could pass 2^31, counting those of tiles that reach past the edges.
---@param p lunacl.Problem
---@return boolean
function access.needs_long_indices(p)
  local extents, most, beyond = problem.extents(p), 0, 0
  for a, axis in ipairs(p.axes) do
    local overhang = a == 1 and ROW_OVERHANG or OVERHANG
    local outside = overhang * 1.0 * axis.stride + axis.taps * 1.0 * axis.dilation + math.abs(axis.pad)
    outside = outside + math.max(0, (p.phased and 0 or axis.outputs * 1.0 * axis.stride) - axis.size)
    beyond = beyond + outside * math.abs(axis.x)
    most = math.max(most, 2 * axis.size + outside, p.phased and axis.stride ^ 2 or 0)
  end
  for _, array in ipairs { "x", "w", "y", "r" } do
    local low, high = access.range(p, array)
    most = math.max(most, high - low + (array == "x" and beyond or ROW_OVERHANG))
  end
  return math.max(most, extents.outputs + (1 << 26), extents.depth + (1 << 20)) >= 2 ^ 31
end

return access
