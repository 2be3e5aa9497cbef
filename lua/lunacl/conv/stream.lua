--- Convolution of an array on the host, a tile at a time, in whatever device memory there is.
---
--- While one tile is computed, the next goes up and the one before comes down. Every tile takes
--- the kernel that the whole array would, so the result is the same to the bit.
local dtypes = require "lunacl.support.dtypes"
local errors = require "lunacl.support.errors"
local host_array = require "lunacl.conv.host_array"
local launch = require "lunacl.conv.launch"
local new_scope = require "lunacl.runtime.scope"
local tiles = require "lunacl.conv.tiles"

local stream = {}

--- Larger tiles are no faster, and would only hold more of the host's memory.
local AMPLE_BYTES = 48 << 20

---@class lunacl.StreamJob
---@field device lunacl.Device
---@field problem lunacl.ConvProblem
---@field choice lunacl.ConvChoice
---@field weights lunacl.ConvWeights
---@field reader lunacl.HostReader
---@field writer lunacl.HostWriter

---@param tile lunacl.Tile
---@param channels integer of an image
---@return lunacl.Run
local function planes_of(tile, channels)
  return { first = tile.images.first * channels, count = tile.images.count * channels }
end

---@param job lunacl.StreamJob
---@param tile lunacl.Tile
---@return string
local function gather(job, tile)
  local p, pieces = job.problem, {}
  local size = dtypes.of[p.input].size
  tiles.each_stretch(
    planes_of(tile, p.groups * p.in_channels),
    tile.rows,
    tile.columns,
    p.height,
    p.width,
    function(first, count)
      pieces[#pieces + 1] = job.reader.read(first * size, count * size)
    end
  )
  return #pieces == 1 and pieces[1] or table.concat(pieces)
end

---@param job lunacl.StreamJob
---@param tile lunacl.Tile
---@param bytes string
local function scatter(job, tile, bytes)
  local p, taken = job.problem, 0
  local size, planes = dtypes.of[p.output].size, planes_of(tile, p.groups * p.out_channels)
  tiles.each_stretch(planes, { tile.out_rows }, { tile.out_columns }, p.out_height, p.out_width, function(first, count)
    job.writer.write(first * size, count * size == #bytes and bytes or bytes:sub(taken + 1, taken + count * size))
    taken = taken + count * size
  end)
end

---@param job lunacl.StreamJob
---@param size lunacl.TileSize
local function pass(job, size)
  local p = job.problem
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
      -- With an event of its own, a launch holds up no transfer but those of its buffers.
      launch.with(job.choice, tile.problem)(x, job.weights, outputs[number % 2], true):free()
    end
    local arrived <close> = reading
    if computing then
      local own = computing.problem
      reading = outputs[(number - 1) % 2]:start_read {
        count = own.images * own.groups * own.out_channels * own.out_height * own.out_width,
      }
    end
    if returning then
      scatter(job, returning, arrived:result())
    end
    computing, returning = tile, computing
  end
end

---@param device lunacl.Device
---@param p lunacl.ConvProblem
---@return integer
local function first_budget(device, p)
  local wanted = math.max(AMPLE_BYTES, tiles.size(p, 1, 1, math.min(p.out_width, 64)).bytes)
  if device:memory().limit - device:memory().used < wanted then
    device:collect()
    device:collect() -- for buffers that a finalizer dropped
  end
  return math.min(wanted, device:memory().limit - device:memory().used)
end

--- Fills `out`, and returns it.
---@param device lunacl.Device
---@param p lunacl.ConvProblem
---@param x lunacl.HostArray
---@param weights lunacl.ConvWeights
---@param out lunacl.HostArray
---@return lunacl.HostArray
function stream.run(device, p, x, weights, out)
  local reader <close> = host_array.reader(x)
  local writer <close> = host_array.writer(out)
  local job = {
    device = device,
    problem = p,
    choice = launch.choose(device, p),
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
    tiles.size(p, 1, 1, 1).bytes,
    memory.used,
    memory.limit,
    failure and errors.message(failure) or device:memory_report()
  )
end

return stream
