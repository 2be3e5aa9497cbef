--- postdata_metadata.json: read leniently, and written as Spacemesh's Go initialiser writes it.
local dataset = require "lunacl.post.dataset"
local errors = require "lunacl.support.errors"
local files = require "lunacl.support.files"
local json_members = require "lunacl.post.json_members"
local system = require "lunacl.system"
local text = require "lunacl.support.text"

local metadata = {}

---@param folder string
---@return string
function metadata.path(folder)
  return folder .. "/postdata_metadata.json"
end

---@class lunacl.PostMetadata: lunacl.PostParameters
---@field nonce integer? read as unsigned
---@field nonce_value string? 16 binary bytes
---@field last_position integer?
---@field unknown lunacl.JsonMember[]? the fields that other programs wrote

local LARGEST_FILE = 1 << 20

---@param length integer
---@param decode fun(encoded: string): string?
---@return fun(value: any): string?
local function bytes_from(length, decode)
  return function(value)
    local bytes = type(value) == "string" and decode(value)
    return bytes and #bytes == length and bytes or nil
  end
end

local ID = { form = "32 bytes in base64", read = bytes_from(32, text.from_base64), write = text.base64, quoted = true }
local LABEL = { form = "16 bytes in hex", read = bytes_from(16, text.from_hex), write = text.hex, quoted = true }
local NUMBER = {
  form = "an unsigned 64-bit integer",
  read = function(value)
    return type(value) == "string" and text.from_unsigned(value) or nil
  end,
  write = text.unsigned,
}

--- In the order of the file.
local FIELDS = {
  { name = "NodeId", key = "node_id", type = ID },
  { name = "CommitmentAtxId", key = "commitment_atx_id", type = ID },
  { name = "LabelsPerUnit", key = "labels_per_unit", type = NUMBER },
  { name = "NumUnits", key = "num_units", type = NUMBER },
  { name = "MaxFileSize", key = "max_file_size", type = NUMBER },
  { name = "Nonce", key = "nonce", type = NUMBER, optional = true },
  { name = "NonceValue", key = "nonce_value", type = LABEL, optional = true },
  { name = "LastPosition", key = "last_position", type = NUMBER, optional = true },
}

--- Go matches names in any case.
local FIELD_NAMED = {}
for _, field in ipairs(FIELDS) do
  FIELD_NAMED[field.name:lower()] = field
end

---@param record lunacl.PostMetadata
---@return string
function metadata.encode(record)
  local lines = {}
  for _, field in ipairs(FIELDS) do
    local value, quote = record[field.key], field.type.quoted and '"' or ""
    lines[#lines + 1] = value and ('"%s": %s%s%s'):format(field.name, quote, field.type.write(value), quote)
  end
  for _, member in ipairs(record.unknown or {}) do
    lines[#lines + 1] = member.whole
  end
  return "{\n\t" .. table.concat(lines, ",\n\t") .. "\n}"
end

---@param members lunacl.JsonMember[]
---@return lunacl.JsonMember[]
local function unknown_of(members)
  local unknown = {}
  for _, member in ipairs(members) do
    unknown[#unknown + 1] = not FIELD_NAMED[member.name:lower()] and member or nil
  end
  return unknown
end

--- Gives a record those of these unknown fields whose names it lacks.
---@param record lunacl.PostMetadata
---@param unknown lunacl.JsonMember[]?
function metadata.inherit(record, unknown)
  local own, all = {}, {}
  for i, member in ipairs(record.unknown or {}) do
    own[member.name], all[i] = true, member
  end
  for _, member in ipairs(unknown or {}) do
    all[#all + 1] = not own[member.name] and member or nil
  end
  record.unknown = all
end

---@param path string
---@param cause string
---@return any
local function damaged(path, cause)
  return errors.raise("io", "%s is damaged: %s", path, cause)
end

---@param saved string
---@param path string for errors
---@return lunacl.PostMetadata
function metadata.decode(saved, path)
  local members, fault = json_members(text.plain(saved, path))
  if fault then
    damaged(path, "it is not a JSON object: " .. fault)
  end
  local values, record = {}, {}
  for _, member in ipairs(members) do
    -- dkjson makes a float of a number past 2^63, so numbers are read from their text.
    values[member.name:lower()] = type(member.value) == "number" and member.text or member.value
  end
  for _, field in ipairs(FIELDS) do
    local value = values[field.name:lower()]
    record[field.key] = field.type.read(value)
    if record[field.key] == nil and not (field.optional and (value == nil or value == "")) then
      damaged(path, field.name .. (value == nil and " is missing" or " must be " .. field.type.form))
    end
  end
  metadata.inherit(record, unknown_of(members))
  local sound, err = errors.try(dataset.new, record, 2)
  return sound and record or damaged(path, errors.message(err))
end

--- What a crash or a full disk leaves is a wreck: nothing, zeroes, or an object with no end. It counts as no record.
---@param folder string
---@return lunacl.PostMetadata? record
---@return string? absence why there is none, to follow the path
---@return lunacl.JsonMember[]? remains the unknown fields of a wreck that are whole
function metadata.read(folder)
  local path = metadata.path(folder)
  if not system.status(path) then
    return nil, "is missing"
  end
  local file <close> = files.open(path)
  if file.size > LARGEST_FILE then
    errors.raise("io", "%s has %d bytes, far more than metadata does", path, file.size)
  end
  local saved = file:read(file.size)
  local members, _, is_cut = json_members(text.plain(saved, path):match "^.*[^\0]" or "")
  if is_cut then
    return nil, "is damaged: it is empty or cut short", unknown_of(members)
  end
  return metadata.decode(saved, path)
end

--- The same, but a wreck is an error.
---@param folder string
---@return lunacl.PostMetadata?
function metadata.read_whole(folder)
  local record, absence, remains = metadata.read(folder)
  if remains then
    errors.raise("io", "%s %s; init rebuilds it, given the data's parameters", metadata.path(folder), absence)
  end
  return record
end

---@param folder string
---@return lunacl.PostMetadata
function metadata.require(folder)
  return metadata.read_whole(folder) or errors.raise("io", "%s is missing", metadata.path(folder))
end

--- Replaces the metadata with what `change` makes of it, if that differs. Its unknown fields stay, whatever `change`
--- returns. Runs that share the folder take turns.
---@param folder string
---@param change fun(record: lunacl.PostMetadata?): lunacl.PostMetadata
---@return lunacl.PostMetadata
function metadata.update(folder, change)
  local lock = system.lock_folder(folder)
  while lock == false do
    system.sleep(0.005)
    lock = system.lock_folder(folder)
  end
  local _ <close> = lock
  local old, _, remains = metadata.read(folder)
  local before = old and metadata.encode(old)
  local record = change(old)
  metadata.inherit(record, old and old.unknown or remains)
  local after = metadata.encode(record)
  if #after > LARGEST_FILE then
    errors.raise("io", "cannot write %s: it would have %d bytes, past 1 MiB", metadata.path(folder), #after)
  elseif after ~= before then
    local file <close> = files.supersede(metadata.path(folder), tonumber("600", 8))
    file:write(after):commit()
  end
  return record
end

--- How two sets of parameters differ, but for `ignored`; or nil.
---@param recorded lunacl.PostParameters
---@param wanted lunacl.PostParameters
---@param ignored string?
---@return string?
function metadata.difference(recorded, wanted, ignored)
  for _, key in ipairs(dataset.PARAMETERS) do
    if recorded[key] ~= wanted[key] and key ~= ignored then
      local show = type(wanted[key]) == "string" and text.hex or text.unsigned
      return ("%s is %s, not %s"):format(key, show(recorded[key]), show(wanted[key]))
    end
  end
  return nil
end

--- The parameters alone.
---@param set lunacl.PostParameters
---@return lunacl.PostMetadata
function metadata.fresh(set)
  local record = {}
  for _, key in ipairs(dataset.PARAMETERS) do
    record[key] = set[key]
  end
  return record
end

return metadata
