--- Putting the parts that several machines made together. The parts stay as they are.
local LABEL_BYTES = require("lunacl.post.dataset").LABEL_BYTES
local dataset = require "lunacl.post.dataset"
local directory = require "lunacl.post.directory"
local errors = require "lunacl.support.errors"
local files = require "lunacl.support.files"
local metadata = require "lunacl.post.metadata"
local nonce = require "lunacl.post.nonce"
local system = require "lunacl.system"

--- Copies the end that the file lacks, which an interrupted merge can take up again. A link would be
--- quicker, but then any tool's change to one folder would reach the other.
---@param source lunacl.StoredFile
---@param path string
local function bring(source, path)
  local from <close> = files.open(source.path)
  local to <close> = directory.lock_own(path)
  to:copy(from, to.size - to.size % LABEL_BYTES, from.size)
  to:sync()
end

--- The longest copy of each file, with every file of every folder checked.
---@param folders string[]
---@param parameters lunacl.PostParameters
---@param n integer?
---@return lunacl.Dataset
---@return table<integer, lunacl.StoredFile>
local function survey(folders, parameters, n)
  local set, longest = dataset.new(parameters, n or 8192), {}
  for _, folder in ipairs(folders) do
    for _, entry in ipairs(system.status(folder) and directory.list(folder) or {}) do
      local _, count = set:span(entry.number)
      if entry.bytes > count * LABEL_BYTES then
        errors.raise("io", "%s has %d bytes, where %d belong", entry.path, entry.bytes, count * LABEL_BYTES)
      elseif entry.labels > 0 then
        n = n or directory.guess_n(set, entry) or set.n
        set.n = n
        directory.check_label(set, entry, entry.labels - 1)
        local rival = longest[entry.number]
        longest[entry.number] = rival and rival.labels >= entry.labels and rival or entry
      end
    end
  end
  return set, longest
end

---@param folder string
---@param parts string[] with none, the nonce is found by reading the folder's own labels
---@param n integer? found from a stored label if it is nil
---@param meter lunacl.Meter
---@return lunacl.Dataset
return function(folder, parts, n, meter)
  local records = {}
  for i, part in ipairs(parts) do
    records[i] = metadata.require(part)
  end
  records[#parts + 1] = #parts == 0 and metadata.require(folder) or metadata.read(folder)
  for i, record in ipairs(records) do
    local difference = metadata.difference(record, records[1])
    if difference then
      errors.invalid("%s belongs to another data set than %s: its %s", parts[i] or folder, parts[1], difference)
    end
  end

  local set, longest = survey({ folder, table.unpack(parts) }, records[1], n)
  local best, origin = #parts == 0 and nonce.scan(set, directory.list(folder), meter) or nil, nil
  for i, record in ipairs(records) do
    local fault = parts[i] and nonce.fault(set, record)
    if fault then
      errors.raise("io", "%s: %s; run init there again", metadata.path(parts[i]), fault)
    end
    local better = nonce.better(best, nonce.at(set, record.nonce))
    best, origin = better, better ~= best and record or origin
  end

  directory.make(folder)
  metadata.update(folder, function(record)
    record = nonce.record(set, record or metadata.fresh(set), best)
    record.last_position = record.last_position or origin and origin.last_position
    for _, other in ipairs(records) do
      metadata.inherit(record, other.unknown)
    end
    return record
  end)
  for number, source in pairs(longest) do
    if source.path ~= directory.path(folder, number) then
      bring(source, directory.path(folder, number))
    end
  end
  system.sync_folder(folder)
  return set
end
