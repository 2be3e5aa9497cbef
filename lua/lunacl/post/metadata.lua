--- postdata_metadata.json: read leniently, and written as Spacemesh's Go initialiser writes it.
local dataset = require "lunacl.post.dataset"
local errors = require "lunacl.support.errors"
local files = require "lunacl.support.files"
local json = require "dkjson"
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

---@param record lunacl.PostMetadata
---@return string
function metadata.encode(record)
  local lines = {}
  for _, field in ipairs(FIELDS) do
    local value, quote = record[field.key], field.type.quoted and '"' or ""
    lines[#lines + 1] = value and ('\t"%s": %s%s%s'):format(field.name, quote, field.type.write(value), quote)
  end
  return "{\n" .. table.concat(lines, ",\n") .. "\n}"
end

---@param saved string
---@param path string for errors
---@return lunacl.PostMetadata
function metadata.decode(saved, path)
  saved = text.plain(saved)
  -- Numbers go through as strings, since dkjson would make a float of one past 2^63.
  for _, field in ipairs(FIELDS) do
    saved = field.type == NUMBER and saved:gsub('("' .. field.name .. '"%s*:%s*)(%d+)%f[%s,}]', '%1"%2"') or saved
  end
  local parsed, object, position, problem = pcall(json.decode, saved)
  if not parsed or problem or type(object) ~= "table" or saved:find("%S", position) then
    errors.raise("io", "%s is not a JSON object%s", path, problem and ": " .. problem or "")
  end
  local record = {}
  for _, field in ipairs(FIELDS) do
    local value = object[field.name]
    record[field.key] = field.type.read(value)
    if record[field.key] == nil and not (field.optional and (value == nil or value == "")) then
      errors.raise("io", "%s: %s %s", path, field.name, value == nil and "is missing" or "must be " .. field.type.form)
    end
  end
  local sound, err = pcall(dataset.new, record, 2)
  if not sound then
    errors.raise("io", "%s: %s", path, errors.message(err))
  end
  return record
end

--- Whether this is what a crash or a full disk leaves: nothing, zeroes, or an object with no end.
---@param saved string
---@return boolean
local function is_wreck(saved)
  return text.plain(saved):find "^[%s\0]*$" ~= nil or text.plain(saved):find "^%s*{[^}]*$" ~= nil
end

--- With `lenient`, a wrecked file counts as none.
---@param folder string
---@param lenient boolean?
---@return lunacl.PostMetadata? record
---@return string? absence why there is none, to follow the path
function metadata.read(folder, lenient)
  local path = metadata.path(folder)
  if not system.status(path) then
    return nil, "is missing"
  end
  local file <close> = files.open(path)
  if file.size > LARGEST_FILE then
    errors.raise("io", "%s has %d bytes, far more than metadata does", path, file.size)
  end
  local saved = file:read(file.size)
  if lenient and is_wreck(saved) then
    return nil, "is empty or cut short"
  end
  return metadata.decode(saved, path)
end

---@param folder string
---@return lunacl.PostMetadata
function metadata.require(folder)
  return metadata.read(folder) or errors.raise("io", "%s is missing", metadata.path(folder))
end

--- Replaces the metadata with what `change` makes of it, if that differs. Runs that share the
--- folder take turns.
---@param folder string
---@param change fun(record: lunacl.PostMetadata?): lunacl.PostMetadata
---@return lunacl.PostMetadata
function metadata.update(folder, change)
  local lock = system.lock_folder(folder)
  while lock == false do
    system.sleep(0.005)
    lock = system.lock_folder(folder)
  end
  local turn <close> = lock
  local record = metadata.read(folder, true)
  local before = record and metadata.encode(record)
  record = change(record)
  local after = metadata.encode(record)
  if after ~= before then
    local file <close> = files.supersede(metadata.path(folder), tonumber("600", 8), turn ~= nil)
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
