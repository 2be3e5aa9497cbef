--- The label files of a data directory.
local LABEL_BYTES = require("lunacl.post.dataset").LABEL_BYTES
local errors = require "lunacl.support.errors"
local files = require "lunacl.support.files"
local metadata = require "lunacl.post.metadata"
local paths = require "lunacl.support.paths"
local system = require "lunacl.system"

local directory = {}

---@class lunacl.StoredFile
---@field number integer
---@field path string
---@field bytes integer
---@field labels integer whole ones

--- The largest n that is tried on a label that does not match.
local LARGEST_GUESS = 1 << 16

---@param folder string
---@param number integer
---@return string
function directory.path(folder, number)
  return ("%s/postdata_%d.bin"):format(folder, number)
end

--- Makes the folder and those above it.
---@param folder string
function directory.make(folder)
  for _, path in ipairs(paths.lineage(folder)) do
    local made, message = system.make_folder(path, tonumber("700", 8))
    if not made and system.status(path) ~= "folder" then
      errors.raise("io", "cannot make the folder %s: %s", path, message)
    end
  end
end

--- The label files that are there, in order.
---@param folder string
---@return lunacl.StoredFile[]
function directory.list(folder)
  local stored = {}
  for _, name in ipairs(files.must(folder, "list", system.list(folder))) do
    local number = math.tointeger(tonumber(name:match "^postdata_(%d+)%.bin$"))
    local path = folder .. "/" .. name
    if number and path == directory.path(folder, number) then
      local kind, cause, _, bytes = system.status(path)
      files.must(path, "read", kind, cause --[[@as string]])
      stored[#stored + 1] = { number = number, path = path, bytes = bytes, labels = bytes // LABEL_BYTES }
    end
  end
  table.sort(stored, function(a, b)
    return a.number < b.number
  end)
  return stored
end

--- Opens a label file, making it if need be, and holds it against other runs until it is closed.
---@param path string
---@return lunacl.File
function directory.lock(path)
  local file = files.update(path, tonumber("600", 8))
  local locked, message = system.lock(file.handle)
  if not locked or system.identity(file.handle) ~= system.identity(path) then
    file:close()
    errors.raise("io", "cannot lock %s: %s", path, message or "another run is writing it")
  end
  file.size = file.handle:seek "end"
  return file
end

--- Whether the file is another data directory's too, through a hard or a symbolic link. A symbolic link
--- to anywhere else is just a place on another disk.
---@param file lunacl.File
---@return boolean
local function is_shared(file)
  local home = paths.folder((select(3, system.status(file.path))))
  return select(2, system.identity(file.handle)) > 1
    or system.read_link(file.path) ~= nil and system.status(metadata.path(home)) ~= nil
end

--- Locks a label file that is to be changed. One that is shared is first replaced by a copy of its own.
---@param path string
---@param kept integer? bytes that the copy needs; all by default
---@return lunacl.File
function directory.lock_own(path, kept)
  local file = directory.lock(path)
  if not is_shared(file) then
    return file
  end
  local shared <close> = file
  local copy = files.supersede(path)
  local copied, err = pcall(function()
    copy.size = math.min(kept or shared.size, shared.size)
    copy.handle:unbuffer()
    copy:copy(shared, 0, copy.size)
    copy:rename(shared)
  end)
  if not copied then
    copy:close()
    error(err, 0)
  end
  return copy
end

---@param stored lunacl.StoredFile
---@param place integer from 0
---@return string
local function label_at(stored, place)
  local file <close> = files.open(stored.path)
  return file:seek(place * LABEL_BYTES):read(LABEL_BYTES)
end

--- The n with which a file's first label was made, which nothing records.
---@param set lunacl.Dataset
---@param stored lunacl.StoredFile
---@return integer?
function directory.guess_n(set, stored)
  local label, n = label_at(stored, 0), 2
  while n <= LARGEST_GUESS and set:label(set:span(stored.number), n):sub(1, LABEL_BYTES) ~= label do
    n = n * 2
  end
  return n <= LARGEST_GUESS and n or nil
end

--- Raises unless one stored label is the data set's.
---@param set lunacl.Dataset
---@param stored lunacl.StoredFile
---@param place integer from 0
function directory.check_label(set, stored, place)
  if label_at(stored, place) == set:label(set:span(stored.number) + place):sub(1, LABEL_BYTES) then
    return
  end
  local n = directory.guess_n(set, stored)
  if n and n ~= set.n then
    errors.invalid("n is %d, but %s was written with n = %d", set.n, stored.path, n)
  end
  errors.raise(
    "io",
    "%s: the label at offset %d is wrong for n = %d and these ids; if they are right, the file is damaged: remove it",
    stored.path,
    place * LABEL_BYTES,
    set.n
  )
end

--- Shortens or removes a file.
---@param stored lunacl.StoredFile
---@param labels integer to keep
function directory.cut(stored, labels)
  local file <close> = labels == 0 and directory.lock(stored.path)
    or directory.lock_own(stored.path, labels * LABEL_BYTES)
  if labels == 0 then
    files.must(stored.path, "remove", system.remove(stored.path))
  else
    files.must(stored.path, "shorten", system.truncate(file.handle, labels * LABEL_BYTES))
  end
end

return directory
