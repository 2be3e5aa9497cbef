--- Bringing a data directory to where writing can go on: every check comes before the first change.
local LABEL_BYTES = require("lunacl.post.dataset").LABEL_BYTES
local directory = require "lunacl.post.directory"
local errors = require "lunacl.support.errors"
local metadata = require "lunacl.post.metadata"
local nonce = require "lunacl.post.nonce"

---@class lunacl.PostRun
---@field folder string
---@field set lunacl.Dataset
---@field from integer file
---@field to integer file
---@field grow boolean?
---@field truncate boolean?
---@field meter lunacl.Meter

---@param stored lunacl.StoredFile[]
---@return lunacl.StoredFile?
local function first_with_labels(stored)
  for _, entry in ipairs(stored) do
    if entry.labels > 0 then
      return entry
    end
  end
  return nil
end

--- The record to go on with.
---@param run lunacl.PostRun
---@param record lunacl.PostMetadata?
---@param has_labels boolean
---@return lunacl.PostMetadata
local function adopt(run, record, has_labels)
  local set, path = run.set, metadata.path(run.folder)
  if not record or not has_labels and not record.nonce and metadata.difference(record, set) then
    return metadata.fresh(set)
  end
  ---@cast record lunacl.PostMetadata
  local difference = metadata.difference(record, set, "num_units")
  if difference then
    errors.invalid("%s belongs to another data set: its %s", path, difference)
  elseif set.num_units > record.num_units and not run.grow then
    errors.invalid(
      "num_units is %d, but %s has %d; give `grow` to extend the data",
      set.num_units,
      path,
      record.num_units
    )
  elseif set.num_units < record.num_units and not run.truncate then
    errors.invalid(
      "num_units is %d, but %s has %d; give `truncate` to delete the labels beyond",
      set.num_units,
      path,
      record.num_units
    )
  end
  record.num_units = set.num_units
  return record
end

--- Returns the files to shorten or remove.
---@param run lunacl.PostRun
---@param stored lunacl.StoredFile[]
---@return lunacl.StoredFile[]
local function check_files(run, stored)
  local surplus, sample = {}, first_with_labels(stored)
  if sample and sample.number < run.set.files then
    directory.check_label(run.set, sample, 0)
  end
  for _, entry in ipairs(stored) do
    local _, count = run.set:span(entry.number)
    local own = entry.number >= run.from and entry.number <= run.to
    if entry.bytes > count * LABEL_BYTES and run.truncate then
      surplus[#surplus + 1] = entry
    elseif own and entry.bytes > count * LABEL_BYTES then
      errors.invalid(
        "%s has %d bytes, where %d belong; give `truncate` to shorten it",
        entry.path,
        entry.bytes,
        count * LABEL_BYTES
      )
    elseif own and entry.labels > 0 and entry.labels < count then
      directory.check_label(run.set, entry, entry.labels - 1)
    end
  end
  return surplus
end

--- With no metadata, only the labels tell whose they are. Raises unless both ends of every file are the
--- run's, since nothing may be cut on its word alone.
---@param run lunacl.PostRun
---@param stored lunacl.StoredFile[]
---@param absence string
local function check_orphans(run, stored, absence)
  local sound, err = pcall(function()
    for _, entry in ipairs(stored) do
      local _, count = run.set:span(entry.number)
      if entry.labels > count then
        errors.raise("io", "%s has %d bytes, where %d belong", entry.path, entry.bytes, count * LABEL_BYTES)
      elseif entry.labels > 0 then
        directory.check_label(run.set, entry, 0)
        directory.check_label(run.set, entry, entry.labels - 1)
      end
    end
  end)
  if not sound and (errors.kind(err) == "io" or errors.kind(err) == "invalid") then
    local path, cause = metadata.path(run.folder), errors.message(err)
    errors.raise("io", "%s %s, and these parameters do not fit the labels in its folder: %s", path, absence, cause)
  elseif not sound then
    error(err, 0)
  end
end

--- Returns the metadata, which is on disk by then, and the files.
---@param run lunacl.PostRun
---@return lunacl.PostMetadata
---@return lunacl.StoredFile[]
return function(run)
  directory.make(run.folder)
  local stored = directory.list(run.folder)
  local has_labels = first_with_labels(stored) ~= nil
  local recorded, absence = metadata.read(run.folder)
  if absence then
    check_orphans(run, stored, absence)
  end
  local before = adopt(run, recorded, has_labels)
  local surplus = check_files(run, stored)

  -- Labels are written after the nonce that they hold, so a valid one on record needs no scan.
  nonce.record(run.set, before)
  local lacks_nonce = has_labels and not before.nonce and not before.last_position
  local found = lacks_nonce and nonce.scan(run.set, stored, run.meter) or nil
  local record = metadata.update(run.folder, function(current)
    return nonce.record(run.set, adopt(run, current, has_labels), found)
  end)
  for _, entry in ipairs(surplus) do
    directory.cut(entry, (select(2, run.set:span(entry.number))))
  end
  return record, directory.list(run.folder)
end
