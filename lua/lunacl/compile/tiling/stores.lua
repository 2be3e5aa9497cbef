--- The elements of an array on the host, in memory or in a file, of which tiles read and write boxes.
local core = require "lunacl.core"
local elements = require "lunacl.formats.elements"
local files = require "lunacl.support.files"
local host_array = require "lunacl.formats.host_array"

local stores = {}

local PRIVATE = tonumber("600", 8)

--- Closing it before `finish` leaves no file.
---@class lunacl.Store
---@field bytes integer
---@field start integer the bytes before its first element
---@field memory string|userdata|nil made when it is first written to, unless there is a file
---@field file lunacl.File?
---@field array lunacl.HostArray? that it is to become
---@field is_filled boolean? whether tiles have given it all its elements
local Store = {}
Store.__index = Store

function Store:__close()
  local _ <close> = self.file
  self.memory = nil
end

--- Visits each run of a box: see src/binding/boxes.c.
---@param offset integer
---@param axes lunacl.Axes
---@param visit fun(offset: integer, bytes: integer)
---@param rank integer?
local function each_run(offset, axes, visit, rank)
  rank = rank or #axes
  if rank == 1 then
    return visit(offset, axes[1].extent)
  end
  for place = 0, axes[rank].extent - 1 do
    each_run(offset + place * axes[rank][1], axes, visit, rank - 1)
  end
end

--- Packs a box into a pinned array of bytes.
---@param pinned lunacl.PinnedArray
---@param offset integer
---@param axes lunacl.Axes
function Store:gather(pinned, offset, axes)
  if not self.file then
    return core.gather(pinned, self.memory, self.start + offset, axes)
  end
  local runs = {}
  each_run(self.start + offset, axes, function(position, bytes)
    runs[#runs + 1] = self.file:seek(position):read(bytes)
  end)
  pinned:write(table.concat(runs))
end

--- The other way.
---@param pinned lunacl.PinnedArray
---@param offset integer
---@param axes lunacl.Axes
function Store:scatter(pinned, offset, axes)
  if not self.file then
    self.memory = self.memory or core.new_bytes(self.bytes)
    return core.scatter(pinned, self.memory --[[@as userdata]], offset, axes)
  end
  local packed, done = pinned:read(), 0
  each_run(self.start + offset, axes, function(position, bytes)
    self.file:seek(position):write(packed:sub(done + 1, done + bytes))
    done = done + bytes
  end)
end

--- Takes all its elements from a buffer.
---@param buffer lunacl.Buffer
function Store:fill(buffer)
  if not self.file then
    self.memory = buffer:read()
    return
  end
  elements.save(self.file:seek(self.start), buffer)
end

---@return lunacl.HostArray
function Store:finish()
  local array, memory = self.array --[[@as lunacl.HostArray]], self.memory
  if self.file then
    self.file:commit()
  else
    array.data = type(memory) == "string" and memory or core.bytes_text(memory --[[@as userdata]])
  end
  return array
end

---@param array lunacl.HostArray that has its elements
---@return lunacl.Store
function stores.of_input(array)
  local file = array.file and files.open(array.file)
  return setmetatable({ bytes = elements.bytes(array), start = array.offset, memory = array.data, file = file }, Store)
end

---@param array lunacl.HostArray that has none yet
---@return lunacl.Store
function stores.of_result(array)
  local file = array.file and host_array.create(array)
  return setmetatable({ bytes = elements.bytes(array), start = array.offset, file = file, array = array }, Store)
end

--- One for what a pass leaves to later ones.
---@param bytes integer
---@param folder string? for a hidden file, with its last separator; nil for memory
---@return lunacl.Store
function stores.temporary(bytes, folder)
  local file = folder and files.supersede(folder .. "lunacl-tiles", PRIVATE)
  return setmetatable({ bytes = bytes, start = 0, file = file }, Store)
end

return stores
