--- Files whose every failure is an `io` error that names the path, and that are replaced atomically.
local errors = require "lunacl.errors"
local system = require "lunacl.system"

local files = {}

---@class lunacl.File
---@field path string as the user gave it
---@field handle file*
---@field size integer when it was opened
---@field temporary string? where a replacement is written until it is committed
---@field target string? what it then replaces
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
---@param actual string
---@param way "read"|"update"|"create"
---@param permissions integer?
---@return lunacl.File
local function open(path, actual, way, permissions)
  if path == "" or path:find("\0", 1, true) then
    errors.invalid "path must not be empty, nor contain a NUL byte"
  end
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
  file.handle:setvbuf "no"
  return file
end

--- A file that takes the place of `path` at commit(), with the permissions that it had. Until
--- then, and if it is closed without one, `path` stays as it was.
---@param path string
---@param permissions integer? of a new file
---@param alone boolean? true if the caller keeps other writers out, so that what a killed one left can go
---@return lunacl.File
function files.replace(path, permissions, alone)
  local kind, existing, real = system.status(path)
  if kind and kind ~= "file" then
    errors.raise("io", "cannot write %s: it is not a regular file", path)
  end
  local target = kind and real --[[@as string]] or path
  local unique = alone and 0 or string.unpack("i8", must(path, "write", system.random(8)))
  local temporary = ("%s.lunacl-%016x.tmp"):format(target:match "^.*/" or "", unique)
  if alone then
    os.remove(temporary)
  end
  local file = open(path, temporary, "create", permissions)
  file.temporary, file.target = temporary, target
  if kind then
    system.set_permissions(file.handle, existing --[[@as integer]])
  end
  return file
end

---@param path string
---@return string
function files.read_all(path)
  local file <close> = files.open(path)
  return file:read(file.size)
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
  local bytes, message = "", nil
  if count > 0 then
    bytes, message = self.handle:read(count)
  end
  if message or #(bytes or "") < count then
    errors.raise("io", "cannot read %s: %s", self.path, message or "the file is truncated")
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

function File:commit()
  self:sync()
  must(self.path, "write", self.handle:close())
  must(self.path, "replace", os.rename(self.temporary, self.target))
  self.temporary = nil
  system.sync_folder(self.target:match "^.*/" or ".")
end

function File:close()
  if io.type(self.handle) == "file" then
    self.handle:close()
  end
  if self.temporary then
    os.remove(self.temporary)
    self.temporary = nil
  end
end

File.__close = File.close

return files
