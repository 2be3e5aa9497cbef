--- .npz files: a zip archive with a .npy file for each array, through the C module lunacl.zip.
local collections = require "lunacl.formats.collections"
local elements = require "lunacl.formats.elements"
local errors = require "lunacl.support.errors"
local npy_header = require "lunacl.formats.npy_header"
local optional = require "lunacl.formats.optional"

local npz = {}

local quote = collections.quote

--- How many times larger each method of compression can make its bytes: stored, and deflated.
local MOST_GROWTH = { [0] = 1, [8] = 1032 }

local LONGEST_NAME = 0xFFFF - #".npy"

--- libzip writes no archive without members.
local EMPTY_ARCHIVE = "PK\5\6" .. ("\0"):rep(18)

---@class lunacl.ZipMember: lunacl.Member
---@field index integer
---@field size integer once it is inflated

--- Calls a function that reads the archive. Returns its two results, or nil and the message of an `io` error.
---@param work function
---@param ... any
---@return any
---@return string?
local function attempt(work, ...)
  local ok, result, fault = pcall(work, ...)
  if ok then
    return result, fault
  end
  return nil, errors.kind(result) == "io" and errors.message(result) or error(result, 0)
end

--- As in NumPy, a member need not end in .npy, and one that does not has the first right to its name.
---@param archive any
---@return string[]
local function names_of(archive)
  local names, is_bare = {}, {}
  for index = 1, archive:count() do
    names[index] = archive:describe(index)
    is_bare[names[index]] = not names[index]:find "%.npy$"
  end
  for index, name in ipairs(names) do
    local stem = name:match "^(.*)%.npy$"
    names[index] = not is_bare[stem] and stem or name
  end
  return names
end

--- All that the archive's directory can show to be wrong is found before any member is inflated.
---@param archive any
---@param size integer of the file
---@return lunacl.ZipMember[]
local function members_of(archive, size)
  local members, readable, seen = {}, {}, {}
  for index, name in ipairs(names_of(archive)) do
    local file_name, inflated, packed, method, is_encrypted = archive:describe(index)
    local member = { name = name, index = index, size = inflated }
    member.problem = is_encrypted and "it is encrypted"
      or not MOST_GROWTH[method] and ("it is neither stored nor deflated, but has the method %d"):format(method)
      or (packed < 0 or packed > size) and "it passes the end of the file, which may be truncated"
      or (inflated < 0 or inflated > packed * MOST_GROWTH[method])
        and ("it claims more bytes than its %d can hold"):format(packed)
      or nil
    local is_folder = inflated == 0 and file_name:find "/$"
    if seen[name] then
      errors.raise("io", "the member %s is there twice", quote(name))
    elseif not is_folder then
      members[#members + 1], seen[name] = member, true
    end
    if not is_folder and not member.problem then
      member.first = attempt(archive.locate, archive, index) or size + 1
      readable[#readable + 1], member.stop = member, member.first + packed
    end
  end
  local fault = collections.sort(readable, size)
  return fault and errors.raise("io", "%s", fault) or members
end

--- Starts to read a member. Like the archive's errors, those of `read` name no file.
---@param archive any
---@param member lunacl.ZipMember
---@return lunacl.Source
local function source_of(archive, member)
  archive:start(member.index)
  return {
    path = member.name,
    size = member.size,
    read = function(_, count)
      local bytes = archive:read(count)
      return #bytes == count and bytes or errors.raise("io", "it is truncated")
    end,
  }
end

---@param archive any
---@param member lunacl.ZipMember
---@return lunacl.NpyHeader|lunacl.ForeignArray|nil
---@return string? fault
local function header_of(archive, member)
  local header, fault, foreign = npy_header.inspect(source_of(archive, member))
  return header or foreign, fault
end

---@param archive any
---@param member lunacl.ZipMember
---@param device lunacl.Device
---@param dtype lunacl.Dtype?
---@return lunacl.Buffer
local function load_member(archive, member, device, dtype)
  local source = source_of(archive, member)
  local header = npy_header.read(source)
  local size = header.offset + elements.bytes(header)
  local buffer = size == member.size and elements.load(source, header, device, dtype)
  local is_whole, more = pcall(archive.read, archive, 1)
  if not buffer or not is_whole or more ~= "" then
    local _ <close> = buffer
    if not is_whole then
      error(more, 0)
    end
    errors.raise("io", "it inflates past the %d bytes that its header gives", size)
  end
  return buffer --[[@as lunacl.Buffer]]
end

---@param file lunacl.File
---@return lunacl.Member[]
---@return any archive to be closed
function npz.open(file)
  local failure = "cannot load " .. file.path
  local open = optional.load(failure, "lunacl.zip").open
  if file.size == 0 then -- libzip takes that for an archive with no members
    errors.raise("io", "%s: it is empty", failure)
  end
  local archive = optional.call(failure, open, file.handle)
  local members = optional.call(failure, members_of, archive, file.size)
  for _, member in ipairs(members) do
    if not member.problem then
      local header, problem = attempt(header_of, archive, member)
      member.dtype, member.shape, member.problem = header and header.dtype, header and header.shape, problem
    end
    function member.load(device, dtype)
      local own_failure = ("cannot load %s in %s"):format(quote(member.name), file.path)
      return optional.call(own_failure, load_member, archive, member, device, dtype)
    end
  end
  return members, archive
end

---@param file lunacl.File
---@param arrays table<string, lunacl.Savable>
---@param options lunacl.SaveOptions
function npz.save(file, arrays, options)
  local failure, names = "cannot save " .. file.path, collections.names(arrays)
  local write, file_names, headers, sizes = optional.load(failure, "lunacl.zip").write, {}, {}, {}
  for i, name in ipairs(names) do
    if #name > LONGEST_NAME then
      errors.invalid("the name %s in arrays has %d bytes, and the limit is %d", quote(name), #name, LONGEST_NAME)
    elseif name:find "[\0-\8\11\12\14-\31]" then -- libzip takes those for another encoding
      errors.invalid("the name %s in arrays has a control character, which a .npz file cannot hold", quote(name))
    end
    file_names[i], headers[i] = name .. ".npy", npy_header.encode(arrays[name].dtype, arrays[name].shape)
    sizes[i] = #headers[i] + elements.bytes(arrays[name])
  end
  local function piece_of(i, position)
    return position == 0 and headers[i] or collections.piece(arrays[names[i]], position - #headers[i])
  end
  if names[1] then
    optional.call(failure, write, file.handle, file_names, sizes, options.compress, piece_of)
  else
    file:write(EMPTY_ARCHIVE)
  end
end

return npz
