--- The hidden file in which a replacement is written, beside the file that it will replace.
---
--- A writer locks its file, so one that is not locked is what a killed writer left. The names follow from the target's,
--- so the next writer finds such files without reading a folder that may be vast.
local paths = require "lunacl.support.paths"
local system = require "lunacl.system"

local temporaries = {}

---@class lunacl.Temporary
---@field handle lunacl.Stream
---@field target string? what it will replace
---@field temporary string? its path until then
---@field identity string? which tells it from a later file with that path

--- So many may write one target at once under names that can be found again. Any more take random ones.
local SLOTS = 16

--- FNV-1a, since the name itself may be as long as a name can be.
---@param name string
---@return integer
local function hash_of(name)
  local hash = 0xCBF29CE484222325
  for i = 1, #name do
    hash = (hash ~ name:byte(i)) * 0x100000001B3
  end
  return hash
end

---@param target string
---@param number integer
---@return string
local function path_of(target, number)
  return ("%s.lunacl-%016x.tmp"):format(paths.folder(target), number)
end

---@param path string
local function remove_if_abandoned(path)
  local handle <close> = system.open(path, "write") or system.open(path, "read") -- NFS locks only the first
  if handle and system.lock(handle) and system.identity(handle) == system.identity(path) then
    system.remove(path)
  end
end

---@param file lunacl.Temporary
---@return boolean
function temporaries.is_in_place(file)
  return file.identity ~= nil and system.identity(file.temporary) == file.identity
end

--- Closes the file, and removes it unless it was renamed. Ctrl-C may have stopped `create` at any point.
---@param file lunacl.Temporary
function temporaries.discard(file)
  if temporaries.is_in_place(file) then
    system.remove(file.temporary)
  end
  if file.handle then
    file.handle:close()
  end
  if file.temporary then
    remove_if_abandoned(file.temporary)
  end
  file.identity, file.temporary = nil, nil
end

--- Until it is locked, another writer may take it for abandoned. On a file system with no locks, none does.
---@param file lunacl.Temporary
---@param path string
---@param permissions integer?
---@return boolean
---@return string? message
local function claim(file, path, permissions)
  file.temporary = path
  local handle, message = system.open(path, "create", permissions)
  file.handle = handle --[[@as lunacl.Stream]]
  file.identity = handle and system.lock(handle) ~= false and system.identity(handle) or nil
  if temporaries.is_in_place(file) then
    return true
  end
  temporaries.discard(file)
  return false, message or "another program removed its temporary file"
end

--- Removes what killed writers of `file.target` left, and fills in the other fields.
---@param file lunacl.Temporary
---@param permissions integer?
---@return boolean
---@return string? message
function temporaries.create(file, permissions)
  local target = file.target --[[@as string]]
  local first = hash_of(paths.name(target)) * SLOTS
  for slot = 0, SLOTS - 1 do
    remove_if_abandoned(path_of(target, first + slot))
  end
  for slot = 0, SLOTS - 1 do
    if claim(file, path_of(target, first + slot), permissions) then
      return true
    end
  end
  local random, message = system.random(8)
  if not random then
    return false, message
  end
  return claim(file, path_of(target, (string.unpack("i8", random))), permissions)
end

return temporaries
