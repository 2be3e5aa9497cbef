--- Files whose every failure is an `io` error that names the path, and that are replaced atomically.
local errors = require "lunacl.support.errors"
local paths = require "lunacl.support.paths"
local system = require "lunacl.system"
local temporaries = require "lunacl.support.temporaries"

local files = {}

---@class lunacl.File: lunacl.Temporary
---@field path string as the user gave it
---@field size integer when it was opened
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
---@param way "read"|"update"
---@param permissions integer?
---@return lunacl.File
local function open(path, way, permissions)
  check_path(path)
  local handle = must(path, way == "read" and "read" or "write", system.open(path, way, permissions))
  local file = setmetatable({ path = path, handle = handle, size = handle:seek "end" }, File)
  return file:seek(0)
end

---@param path string
---@return lunacl.File
function files.open(path)
  return open(path, "read")
end

--- Opens a file for reading and unbuffered writing, and makes it if it is missing.
---@param path string
---@param permissions integer
---@return lunacl.File
function files.update(path, permissions)
  local file = open(path, "update", permissions)
  file.handle:unbuffer()
  return file
end

---@param path string that errors name
---@param target string
---@param permissions integer? of a new file
---@return lunacl.File
local function successor(path, target, permissions)
  local old <close> = system.open(target, "read")
    or system.status(target) == "file" and must(path, "write", system.open(target, "write"))
  local file = setmetatable({ path = path, target = target, size = 0 }, File)
  local _ <close> = setmetatable({}, { -- an error from here on, even Ctrl-C, closes the file
    __close = function(_, err)
      local _ <close> = err and file
    end,
  })
  local made, message = temporaries.create(file, old and tonumber("600", 8) or permissions)
  if not made then
    errors.raise("io", "cannot write %s: %s%s", path, old and "its folder takes no file to replace it: " or "", message)
  elseif old and not system.imitate(file.handle, old) then
    local advice = "a file that replaced it could not be given its owner, group or access list; remove it first"
    errors.raise("io", "cannot write %s: %s", path, advice)
  end
  return file
end

--- A new, locked file, which commit() renames to `path`, whatever is there: a link is not followed, and other names
--- of the old file keep its contents. Whoever could use the old file can use the new one, and nobody else.
---@param path string
---@param permissions integer? of a new file
---@return lunacl.File
function files.supersede(path, permissions)
  return successor(path, path, permissions)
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

--- The same, but like an ordinary write it follows symbolic links, and needs permission to write the old file.
--- Until commit(), and if it is closed without one, `path` stays as it was.
---@param path string
---@return lunacl.File
function files.replace(path)
  check_path(path)
  local target = end_of_links(path)
  local kind, permissions = system.status(target)
  if kind and (kind ~= "file" or permissions & tonumber("222", 8) == 0) then
    errors.raise("io", "cannot write %s: it is %s", path, kind == "file" and "read-only" or "not a regular file")
  elseif kind then
    must(path, "write", system.open(target, "write")):close()
  end
  return successor(path, target)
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
  if not temporaries.is_in_place(self) then
    errors.raise("io", "cannot write %s: another program removed its temporary file", self.path)
  end
  if not system.rename(self.temporary, self.target) then
    if old then
      old:close()
    end
    collectgarbage() -- a handle that Ctrl-C left open may be in the way too
    must(self.path, "replace", system.rename(self.temporary, self.target))
  end
  self.identity, self.temporary = nil, nil
  system.sync_folder(paths.folder(self.target) .. ".")
end

function File:commit()
  self:rename()
  self:close()
end

File.close = temporaries.discard
File.__close = File.close
File.__gc = File.close

return files
