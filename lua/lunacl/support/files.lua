--- Files whose every failure is an `io` error that names the path, and that are replaced atomically.
local errors = require "lunacl.support.errors"
local paths = require "lunacl.support.paths"
local system = require "lunacl.system"

local files = {}

---@class lunacl.File
---@field path string as the user gave it
---@field handle lunacl.Stream
---@field size integer when it was opened
---@field temporary string? where a replacement is written until it is committed
---@field target string? what it then replaces
---@field is_like_target boolean? in its owner and permissions
---@field original lunacl.File? that target, if it must be overwritten and cannot be replaced
local File = {}
File.__index = File

---@generic T
---@param path string
---@param action string
---@param result T?
---@param message string?
---@return T
local function must(path, action, result, message)
  if result == nil then
    errors.raise("io", "cannot %s %s: %s", action, path, message)
  end
  return result
end

files.must = must

---@param path string
local function check_path(path)
  if path == "" or path:find("\0", 1, true) then
    errors.invalid "path must not be empty, nor contain a NUL byte"
  end
end

---@param path string
---@param actual string
---@param way "read"|"write"|"update"|"create"
---@param permissions integer?
---@return lunacl.File
local function open(path, actual, way, permissions)
  check_path(path)
  local handle = must(path, way == "read" and "read" or "write", system.open(actual, way, permissions))
  local file = setmetatable({ path = path, handle = handle, size = handle:seek "end" }, File)
  return file:seek(0)
end

---@param path string
---@return lunacl.File
function files.open(path)
  return open(path, path, "read")
end

--- Opens a file for reading and unbuffered writing, and makes it if it is missing.
---@param path string
---@param permissions integer
---@return lunacl.File
function files.update(path, permissions)
  local file = open(path, path, "update", permissions)
  file.handle:unbuffer()
  return file
end

--- A new file, which commit() renames to `path`, whatever is there: a link is not followed, and other
--- names of the old file keep its contents. It has that file's permissions and owner where it can.
---@param path string
---@param permissions integer? of a new file
---@param alone boolean? true if the caller keeps other writers out, so that what a killed one left can go
---@param shown string? the path that errors name
---@return lunacl.File
function files.supersede(path, permissions, alone, shown)
  local unique = alone and paths.name(path)
    or ("%016x"):format(string.unpack("i8", must(path, "write", system.random(8))))
  local temporary = ("%s.lunacl-%s.tmp"):format(paths.folder(path), unique)
  if alone then
    system.remove(temporary)
  end
  local old <close> = system.open(path, "read") or system.open(path, "write")
  local file = open(shown or path, temporary, "create", old and tonumber("600", 8) or permissions)
  file.temporary, file.target = temporary, path
  file.is_like_target = not old or system.imitate(file.handle, old)
  return file
end

local MOST_LINKS = 40

--- The file that a write to `path` would reach, even if it is not there yet.
---@param path string
---@return string
local function end_of_links(path)
  local target = path
  for _ = 1, MOST_LINKS do
    local link = system.read_link(target)
    if not link then
      return target
    end
    target = paths.root(link) ~= "" and link or paths.folder(target) .. link
  end
  return errors.raise("io", "cannot write %s: its symbolic links make a loop", path)
end

--- A file whose contents go to `path` at commit(). Until then, and if it is closed without one, `path`
--- stays as it was. Links, the owner and the permissions fare as with an ordinary write. So where a
--- rename would lose one of them, the commit copies the contents into the old file.
---@param path string
---@return lunacl.File
function files.replace(path)
  check_path(path)
  local target = end_of_links(path)
  local kind, permissions = system.status(target)
  if not kind then
    return files.supersede(target, nil, false, path)
  elseif kind ~= "file" or permissions & tonumber("222", 8) == 0 then
    errors.raise("io", "cannot write %s: it is %s", path, kind == "file" and "read-only" or "not a regular file")
  end
  local original = open(path, target, "write")
  local made, file = pcall(files.supersede, target, nil, false, path)
  if not made then -- the folder is closed to new files
    file = setmetatable({ path = path, handle = must(path, "write", system.temporary()), size = 0 }, File)
  elseif file.is_like_target and select(2, system.identity(original.handle)) == 1 then
    original:close()
    return file
  end
  file.original = original
  return file
end

---@param path string
---@return string
function files.read_all(path)
  local file <close> = files.open(path)
  return file:read(file.size)
end

local LONGEST_STREAM = 1 << 26

--- The same, but it may be a pipe or a terminal too.
---@param path string
---@return string
function files.read_stream(path)
  if system.status(path) == "file" then
    return files.read_all(path)
  end
  local stream <close> = must(path, "read", system.open(path, "drain"))
  local contents = must(path, "read", stream:read(LONGEST_STREAM + 1))
  if #contents > LONGEST_STREAM then
    errors.raise("io", "cannot read %s: it goes on past 64 MiB", path)
  end
  return contents
end

---@param position integer
---@return lunacl.File
function File:seek(position)
  must(self.path, "seek in", self.handle:seek("set", position))
  return self
end

--- Exactly that many bytes.
---@param count integer
---@return string
function File:read(count)
  local bytes = must(self.path, "read", self.handle:read(count))
  if #bytes < count then
    errors.raise("io", "cannot read %s: the file is truncated", self.path)
  end
  return bytes
end

---@param bytes string
---@return lunacl.File
function File:write(bytes)
  must(self.path, "write", self.handle:write(bytes))
  return self
end

function File:sync()
  must(self.path, "write", system.sync(self.handle))
end

local COPY_BYTES = 8 << 20

--- Copies the bytes of another file from `position` up to `stop` to the same place in this one.
---@param source lunacl.File
---@param position integer
---@param stop integer
function File:copy(source, position, stop)
  while position < stop do
    local wanted = math.min(COPY_BYTES, stop - position)
    local copied = system.copy(self.handle, source.handle, position, wanted)
    if copied == 0 then
      self:seek(position):write(source:seek(position):read(wanted))
    end
    position = position + (copied > 0 and copied or wanted)
  end
end

--- Gives a file from files.supersede its name, and leaves it open.
---@param old lunacl.File? the file of that name, which is closed if the system replaces none that is open
function File:rename(old)
  self:sync()
  if not (old and system.rename(self.temporary, self.target)) then
    if old then
      old:close()
    end
    must(self.path, "replace", system.rename(self.temporary, self.target))
  end
  self.temporary = nil
  system.sync_folder(paths.folder(self.target) .. ".")
end

function File:commit()
  local original = self.original
  if original then
    local size = must(self.path, "write", self.handle:seek "end")
    must(self.path, "write", system.reserve(original.handle, size))
    original:copy(self, 0, size)
    must(self.path, "write", system.truncate(original.handle, size))
    original:sync()
  else
    self:rename()
  end
  self:close()
end

function File:close()
  local _ <close> = self.original
  self.handle:close()
  if self.temporary then
    system.remove(self.temporary)
    self.temporary = nil
  end
end

File.__close = File.close

return files
