--- Boxes on their way between the host and the device, through a ring of pinned arrays.
---
--- Nothing waits until its place in the ring is needed again. So while the device works on one tile, the host packs
--- the next and unpacks the one before, and the host's memory does not grow with the tiles.
local boxes = require "lunacl.plan.boxes"
local core = require "lunacl.core"
local dtypes = require "lunacl.support.dtypes"
local walk = require "lunacl.array.walk"

--- The ring has at least so many places, of at most so many bytes.
local LEAST_PLACES, LARGEST_PLACE = 4, 8 << 20

---@class lunacl.Courier
---@field device lunacl.Device
---@field size integer bytes of a place
---@field count integer of them
---@field turn integer that have been taken
---@field places {pinned: lunacl.PinnedArray, unpack: function?}[] with what a download there is waiting for
local Courier = {}
Courier.__index = Courier

--- What has not been unpacked is lost.
function Courier:__close()
  for _, place in ipairs(self.places) do
    place.pinned:free()
  end
end

---@param place table
local function settle(place)
  if place.unpack then
    place.unpack()
    place.unpack = nil
  end
end

--- Waits for the downloads, and unpacks them.
function Courier:flush()
  for turn = self.turn, self.turn + #self.places - 1 do
    settle(self.places[turn % #self.places + 1])
  end
end

--- Visits the pieces of a box in order, each with the next place in the ring.
---@param frame lunacl.Frame
---@param box lunacl.Box
---@param buffer lunacl.Buffer the box's bytes on the device
---@param visit fun(part: lunacl.Buffer, pinned: lunacl.PinnedArray, offset: integer, axes: lunacl.Axes): function?
function Courier:each_piece(frame, box, buffer, visit)
  local size, shape, strides, start, done = dtypes.of[frame.dtype].size, boxes.shape(box), {}, 0, 0
  for digit, run in ipairs(box) do
    strides[digit], start = frame.strides[digit] * size, start + run.first * frame.strides[digit] * size
  end
  local function add(offset, axes)
    local bytes, outer = walk.count(axes), axes[#axes]
    if bytes <= self.size then
      local number = self.turn % self.count + 1
      self.places[number] = self.places[number] or { pinned = self.device:host("uint8", self.size) }
      local place = self.places[number]
      settle(place)
      place.unpack = visit(buffer:view(done + 1, bytes), core.first_bytes(place.pinned, bytes), offset, axes)
      self.turn, done = self.turn + 1, done + bytes
      return
    end
    local step = self.size // (bytes // outer.extent)
    for first = 0, outer.extent - 1, math.max(step, 1) do
      local own = { table.unpack(axes, 1, #axes - 1) }
      own[#axes] = step > 0 and { extent = math.min(step, outer.extent - first), outer[1] } or nil
      add(offset + first * outer[1], own)
    end
  end
  local own = walk.axes(shape, { { shape = shape, strides = strides, offset = 0 } })
  add(start, walk.joined { { extent = size, 1 }, table.unpack(boxes.count(box) > 1 and own or {}) })
end

---@param store lunacl.Store
---@param frame lunacl.Frame
---@param box lunacl.Box
---@param buffer lunacl.Buffer
function Courier:upload(store, frame, box, buffer)
  self:each_piece(frame, box, buffer, function(part, pinned, offset, axes)
    store:gather(pinned, offset, axes)
    part:write(pinned)
  end)
end

---@param store lunacl.Store
---@param frame lunacl.Frame
---@param box lunacl.Box
---@param buffer lunacl.Buffer
function Courier:download(store, frame, box, buffer)
  self:each_piece(frame, box, buffer, function(part, pinned, offset, axes)
    part:start_read({ into = pinned }):free()
    return function()
      store:scatter(pinned, offset, axes)
    end
  end)
end

---@param device lunacl.Device
---@param bytes number that it may pin
---@return lunacl.Courier
return function(device, bytes)
  local size = 1 << math.floor(math.log(math.min(math.max(bytes / LEAST_PLACES, 64), LARGEST_PLACE), 2))
  local count = math.max(math.floor(bytes / size), 1)
  return setmetatable({ device = device, size = size, count = count, turn = 0, places = {} }, Courier)
end
