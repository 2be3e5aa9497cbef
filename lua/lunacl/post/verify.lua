--- Checking a data directory against the host's own labels.
local LABEL_BYTES = require("lunacl.post.dataset").LABEL_BYTES
local directory = require "lunacl.post.directory"
local errors = require "lunacl.support.errors"
local files = require "lunacl.support.files"
local metadata = require "lunacl.post.metadata"
local nonce = require "lunacl.post.nonce"
local system = require "lunacl.system"

---@param count integer
---@param fraction number
---@return integer
local function samples_of(count, fraction)
  return math.max(1, math.min(count, math.floor(count * 1.0 * fraction / 100)))
end

--- One random label from each of as many equal stretches: distinct, in order, and in no memory.
---@param run lunacl.PostRun
---@param number integer
---@param fraction number
local function sample_file(run, number, fraction)
  local file <close> = files.open(directory.path(run.folder, number))
  local first, count = run.set:span(number)
  local samples, start = samples_of(count, fraction), 0
  for sample = 1, samples do
    local stretch = count // samples + (sample <= count % samples and 1 or 0)
    local place = start + string.unpack("i8", files.must(file.path, "sample", system.random(8))) % stretch
    if file:seek(place * LABEL_BYTES):read(LABEL_BYTES) ~= run.set:label(first + place):sub(1, LABEL_BYTES) then
      local n = directory.guess_n(run.set, { number = number, path = file.path, bytes = file.size, labels = count })
      local hint = n and n ~= run.set.n and ("; the file was written with n = %d, not %d"):format(n, run.set.n) or ""
      errors.raise("io", "%s: the label at offset %d is wrong%s", file.path, place * LABEL_BYTES, hint)
    end
    start = start + stretch
    run.meter:add(1)
  end
end

--- Raises an `io` error for the first fault.
---@param run lunacl.PostRun
---@param record lunacl.PostMetadata
---@param fraction number in percent
return function(run, record, fraction)
  local total = 0
  for number = run.from, run.to do
    local file <close> = files.open(directory.path(run.folder, number))
    local _, count = run.set:span(number)
    if file.size ~= count * LABEL_BYTES then
      errors.raise("io", "%s has %d bytes, where %d belong", file.path, file.size, count * LABEL_BYTES)
    end
    total = total + samples_of(count, fraction)
  end
  run.meter:start("verify", total, 0)
  for number = run.from, run.to do
    sample_file(run, number, fraction)
  end
  local is_whole = run.from == 0 and run.to == run.set.files - 1
  local fault = nonce.fault(run.set, record) or is_whole and not record.nonce and "there is no nonce; run init again"
  if fault then
    errors.raise("io", "%s: %s", metadata.path(run.folder), fault)
  end
end
