--- Convolution of an array on the host, a tile at a time, in whatever device memory there is.
---
--- While one tile is computed, the next goes up and the one before comes down. Every tile takes
--- the order of sums that the whole array would, so the result is the same to the bit.
local dtypes = require "lunacl.support.dtypes"
local errors = require "lunacl.support.errors"
local host_array = require "lunacl.conv.host_array"
local new_scope = require "lunacl.runtime.scope"
local tiles = require "lunacl.conv.tiles"

local stream = {}

--- Larger tiles are no faster, and would only hold more of the host's memory.
local AMPLE_BYTES = 48 << 20

--- One way to compute the tiles.
---@class lunacl.StreamWay
---@field launcher fun(tile: lunacl.Problem, options: lunacl.LaunchOptions): fun(x: any, y: any)? nil if it is refused
---@field workspace (fun(tile: lunacl.Problem): integer)? the least bytes that a tile needs beside its buffers
---@field grid integer[]? along each axis, what a tile must start at a multiple of

---@class lunacl.StreamJob
---@field device lunacl.Device
---@field problem lunacl.Problem
---@field way lunacl.StreamWay
---@field launchers table<string, function> of the tiles, by their shapes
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
---@return function?
local function launcher_of(job, tile)
  local key = tostring(tile.images.count)
  for _, axis in ipairs(tile.problem.axes) do
    key = ("%s %d %d %d"):format(key, axis.size, axis.outputs, axis.pad)
  end
  job.launchers[key] = job.launchers[key] or job.way.launcher(tile.problem, { is_apart = true })
  return job.launchers[key]
end

---@param job lunacl.StreamJob
---@param size lunacl.TileSize
---@return boolean done false if the way's kernel is refused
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
      local launcher = launcher_of(job, tile)
      if not launcher then
        return false
      end
      launcher(inputs[number % 2]:write(gather(job, tile), { first = 1 }):view(1, tile.input), outputs[number % 2])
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
  return true
end

--- The bytes for the tiles. A way with a workspace is left its least, or a fifth of what is free if that is more.
---@param device lunacl.Device
---@param p lunacl.Problem
---@param way lunacl.StreamWay
---@return integer
local function first_budget(device, p, way)
  local narrow = tiles.size(p, 1, way.grid or { math.min(p.axes[1].outputs, 64) })
  local wanted = math.max(AMPLE_BYTES, narrow.bytes)
  local least = way.workspace and way.workspace(tiles.at(p, narrow, 1).problem) or 0
  if device:memory().limit - device:memory().used < 2 * wanted + least then
    device:collect()
    device:collect() -- for buffers that a finalizer dropped
  end
  local free = device:memory().limit - device:memory().used
  return math.min(wanted, free - (least > 0 and math.max(least, free // 5) or 0))
end

--- Fills `out` in the first of the ways that fits, and returns it.
---@param device lunacl.Device
---@param p lunacl.Problem
---@param x lunacl.HostArray
---@param ways lunacl.StreamWay[]
---@param out lunacl.HostArray
---@return lunacl.HostArray
function stream.run(device, p, x, ways, out)
  local reader <close> = host_array.reader(x)
  local writer <close> = host_array.writer(out)
  local failure
  for _, way in ipairs(ways) do
    local job = { device = device, problem = p, way = way, launchers = {}, reader = reader, writer = writer }
    local size = tiles.choose(p, first_budget(device, p, way), way.grid)
    while size do
      local fitted, outcome = errors.if_memory_allows(pass, job, size)
      if fitted and outcome then
        writer.finish()
        return out
      end
      writer.restart()
      size, failure = not fitted and tiles.choose(p, size.bytes // 2, way.grid) or nil, outcome or failure
    end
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
