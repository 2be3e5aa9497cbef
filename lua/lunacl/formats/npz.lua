--- .npz files: a zip archive with a .npy file for each array, through the C module lunacl.zip.
local check = require "lunacl.support.check"
local collections = require "lunacl.formats.collections"
local dtypes = require "lunacl.support.dtypes"
local elements = require "lunacl.formats.elements"
local errors = require "lunacl.support.errors"
local npy_header = require "lunacl.formats.npy_header"
local optional = require "lunacl.formats.optional"

local npz = {}

--- How many times larger each method of compression can make its bytes: stored, and deflated.
local MOST_GROWTH = { [0] = 1, [8] = 1032 }

local LONGEST_NAME = 0xFFFF - #".npy"

--- libzip writes no archive without members.
local EMPTY_ARCHIVE = "PK\5\6" .. ("\0"):rep(18)

---@class lunacl.Member: lunacl.Place
---@field index integer
---@field size integer once it is inflated

--- All that the archive's directory can show to be wrong is found before any member is inflated.
---@param archive any
---@param size integer of the file
---@return lunacl.Member[]
local function members_of(archive, size)
  local members, seen = {}, {}
  for index = 1, archive:count() do
    local file_name, inflated, packed, method, is_encrypted = archive:describe(index)
    local name = file_name:match "^(.*)%.npy$"
    local fault = collections.fault_of(file_name, true)
      or not name and "is not a .npy file"
      or seen[name] and "is there twice"
      or is_encrypted and "is encrypted"
      or not MOST_GROWTH[method] and ("is neither stored nor deflated, but has the method %d"):format(method)
      or (packed < 0 or packed > size) and "passes the end of the file, which may be truncated"
      or (inflated < 0 or inflated > packed * MOST_GROWTH[method])
        and ("claims more bytes than its %d can hold"):format(packed)
    if fault then
      error(("the member %s %s"):format(check.show(file_name), fault), 0)
    end
    local found, first = pcall(archive.locate, archive, index)
    first = found and first or size + 1
    members[index], seen[name] = { name = name, index = index, size = inflated, first = first }, true
    members[index].stop = first + packed
  end
  local fault = collections.sort(members, size)
  return fault and error(fault, 0) or members
end

---@param archive any
---@param member lunacl.Member
---@param path string of the archive
---@param device lunacl.Device
---@param dtype lunacl.Dtype?
---@return lunacl.Buffer
local function load_member(archive, member, path, device, dtype)
  local source = { path = ("%s in %s"):format(check.show(member.name), path), size = member.size }
  local failure = "cannot load " .. source.path
  function source.read(_, count)
    local bytes = optional.call(failure, archive.read, archive, count)
    return #bytes == count and bytes or errors.raise("io", "%s: it is truncated", failure)
  end
  optional.call(failure, archive.start, archive, member.index)
  local header = npy_header.read(source)
  local size = header.offset + elements.bytes(header)
  local buffer = size == member.size and elements.load(source, header, device, dtype)
  local is_whole, more = pcall(archive.read, archive, 1)
  if not buffer or not is_whole or more ~= "" then
    local _ <close> = buffer
    local fault = is_whole and ("it inflates past the %d bytes that its header gives"):format(size) or more
    errors.raise("io", "%s: %s", failure, fault)
  end
  return buffer --[[@as lunacl.Buffer]]
end

---@param file lunacl.File
---@param device lunacl.Device
---@param options lunacl.LoadOptions
---@return table<string, lunacl.Buffer>
function npz.load(file, device, options)
  local failure, bytes = "cannot load " .. file.path, 0.0
  local archive <close> = optional.call(failure, optional.load(failure, "lunacl.zip").open, file.handle)
  if file.size == 0 then -- libzip takes that for an archive with no members
    errors.raise("io", "%s: it is empty", failure)
  end
  local members = optional.call(failure, members_of, archive, file.size)
  for _, member in ipairs(members) do
    bytes = bytes + member.size
  end
  elements.check_limit(file.path, bytes, options)
  return collections.load(members, function(member)
    return load_member(archive, member, file.path, device, options.dtype)
  end)
end

---@param file lunacl.File
---@param arrays any
---@param options lunacl.SaveOptions
function npz.save(file, arrays, options)
  local failure, names = "cannot save " .. file.path, collections.names(arrays, true)
  local write, file_names, headers, sizes = optional.load(failure, "lunacl.zip").write, {}, {}, {}
  for i, name in ipairs(names) do
    if #name > LONGEST_NAME then
      errors.invalid("the name %s in arrays has %d bytes, and the limit is %d", check.show(name), #name, LONGEST_NAME)
    end
    file_names[i], headers[i] = name .. ".npy", npy_header.encode(arrays[name].dtype, arrays[name].shape)
    sizes[i] = #headers[i] + arrays[name].bytes
  end
  local function piece_of(i, position)
    local x = arrays[names[i]]
    local size = dtypes.of[x.dtype].size
    local done = (position - #headers[i]) // size
    return position == 0 and headers[i]
      or x:read { first = done + 1, count = math.min(elements.PIECE_BYTES // size, #x - done) }
  end
  if names[1] then
    optional.call(failure, write, file.handle, file_names, sizes, options.compress, piece_of)
  else
    file:write(EMPTY_ARCHIVE)
  end
end

return npz
