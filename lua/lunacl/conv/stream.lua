--- Convolution of an array on the host, a tile at a time, in whatever device memory there is.
---
--- While one tile is computed, the next goes up and the one before comes down. Every tile takes
--- the order of sums that the whole array would, so the result is the same to the bit.
local choose = require "lunacl.linalg.choose"
local dtypes = require "lunacl.support.dtypes"
local errors = require "lunacl.support.errors"
local host_array = require "lunacl.conv.host_array"
local launch = require "lunacl.linalg.launch"
local new_scope = require "lunacl.runtime.scope"
local simplify = require "lunacl.linalg.simplify"
local tiles = require "lunacl.conv.tiles"

local stream = {}

--- Larger tiles are no faster, and would only hold more of the host's memory.
local AMPLE_BYTES = 48 << 20

--- The buffers of a convolution other than its input and output.
---@class lunacl.StreamWeights
---@field w lunacl.Buffer
---@field bias lunacl.Buffer?
---@field extra lunacl.Buffer? a separable filter's column
---@field inspect fun(x: lunacl.Buffer)? is shown each tile's input

---@class lunacl.StreamJob
---@field device lunacl.Device
---@field problem lunacl.Problem
---@field variant lunacl.Variant of the whole problem
---@field launchers table<string, lunacl.Launcher> of the tiles, by their shapes
---@field weights lunacl.StreamWeights
---@field reader lunacl.HostReader
---@field writer lunacl.HostWriter

--- Visits the stretches of a tile's input or output.
---@param p lunacl.Problem
---@param tile lunacl.Tile
---@param is_input boolean
---@param visit fun(first: integer, count: integer)
local function each_stretch(p, tile, is_input, visit)
  local box, extents = { table.unpack(is_input and tile.inputs or tile.outputs) }, {}
  for a, axis in ipairs(p.axes) do
    extents[a] = is_input and axis.size or axis.outputs
  end
  local channels = p.groups.count * (is_input and p.inputs or p.channels).count
  box[#box + 1] = { { first = tile.images.first * channels, count = tile.images.count * channels } }
  tiles.each_stretch(box, extents, visit)
end

---@param job lunacl.StreamJob
---@param tile lunacl.Tile
---@return string
local function gather(job, tile)
  local size, pieces = dtypes.of[job.problem.input].size, {}
  each_stretch(job.problem, tile, true, function(first, count)
    pieces[#pieces + 1] = job.reader.read(first * size, count * size)
  end)
  return #pieces == 1 and pieces[1] or table.concat(pieces)
end

---@param job lunacl.StreamJob
---@param tile lunacl.Tile
---@param bytes string
local function scatter(job, tile, bytes)
  local size, taken = dtypes.of[job.problem.output].size, 0
  each_stretch(job.problem, tile, false, function(first, count)
    job.writer.write(first * size, count * size == #bytes and bytes or bytes:sub(taken + 1, taken + count * size))
    taken = taken + count * size
  end)
end

---@param job lunacl.StreamJob
---@param tile lunacl.Tile
---@return lunacl.Launcher
local function launcher_of(job, tile)
  local key = tostring(tile.images.count)
  for _, axis in ipairs(tile.problem.axes) do
    key = ("%s %d %d %d"):format(key, axis.size, axis.outputs, axis.pad)
  end
  if not job.launchers[key] then
    local p = simplify(tile.problem, job.problem)
    local variant = job.variant.remake(p)
    local choice = variant and launch.build(job.device, p, variant) or choose.first(job.device, p, false)
    job.launchers[key] = choose.frugal(job.device, p, choice, { is_apart = true })
  end
  return job.launchers[key]
end

---@param job lunacl.StreamJob
---@param size lunacl.TileSize
local function pass(job, size)
  local p, weights = job.problem, job.weights
  local scope <close> = new_scope(job.device, false)
  local count, inputs, outputs = tiles.count(p, size), {}, {}
  for side = 1, math.min(count, 2) do
    inputs[side % 2], outputs[side % 2] = scope:empty(p.input, size.input), scope:empty(p.output, size.output)
  end
  local computing, returning, reading
  for number = 1, count + 2 do
    local tile = number <= count and tiles.at(p, size, number) or nil
    if tile then
      local x = inputs[number % 2]:write(gather(job, tile), { first = 1 })
      if weights.inspect then
        weights.inspect(x:view(1, tile.input))
      end
      launcher_of(job, tile)(x, weights.w, outputs[number % 2], weights.bias, weights.extra)
    end
    local arrived <close> = reading
    if computing then
      reading = outputs[(number - 1) % 2]:start_read { count = computing.output }
    end
    if returning then
      scatter(job, returning, arrived:result())
    end
    computing, returning = tile, computing
  end
end

---@param device lunacl.Device
---@param p lunacl.Problem
---@return integer
local function first_budget(device, p)
  local wanted = math.max(AMPLE_BYTES, tiles.size(p, 1, { math.min(p.axes[1].outputs, 64) }).bytes)
  if device:memory().limit - device:memory().used < wanted then
    device:collect()
    device:collect() -- for buffers that a finalizer dropped
  end
  return math.min(wanted, device:memory().limit - device:memory().used)
end

--- Fills `out`, and returns it.
---@param device lunacl.Device
---@param p lunacl.Problem
---@param x lunacl.HostArray
---@param weights lunacl.StreamWeights
---@param out lunacl.HostArray
---@return lunacl.HostArray
function stream.run(device, p, x, weights, out)
  local reader <close> = host_array.reader(x)
  local writer <close> = host_array.writer(out)
  if p.images.count == 0 then
    writer.finish()
    return out
  end
  local job = {
    device = device,
    problem = p,
    variant = choose.first(device, simplify(p), true).variant,
    launchers = {},
    weights = weights,
    reader = reader,
    writer = writer,
  }
  local size, failure = tiles.choose(p, first_budget(device, p)), nil
  while size do
    local fitted, err = errors.if_memory_allows(pass, job, size)
    if fitted then
      writer.finish()
      return out
    end
    writer.restart()
    size, failure = tiles.choose(p, size.bytes // 2), err
  end
  local memory = device:memory()
  return errors.raise(
    "out_of_memory",
    "not even a tile of one pixel fits: %d bytes asked for, %d bytes in use, %d bytes allowed\n%s",
    tiles.size(p, 1, {}).bytes,
    memory.used,
    memory.limit,
    failure and errors.message(failure) or device:memory_report()
  )
end

return stream
