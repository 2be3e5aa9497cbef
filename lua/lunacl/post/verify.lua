--- Checking a data directory against labels that are computed anew.
local LABEL_BYTES = require("lunacl.post.dataset").LABEL_BYTES
local backlog = require "lunacl.scrypt.backlog"
local crew = require "lunacl.post.crew"
local directory = require "lunacl.post.directory"
local errors = require "lunacl.support.errors"
local files = require "lunacl.support.files"
local metadata = require "lunacl.post.metadata"
local new_sample = require "lunacl.post.sample"
local nonce = require "lunacl.post.nonce"
local on_host = require "lunacl.scrypt.on_host"
local system = require "lunacl.system"

--- A card may repeat the mistake that it made when it wrote a label. So the host checks a sample of
--- its own: this share of the card's, but at least so many of each file.
local HOST_SHARE, LEAST_ON_HOST = 1 / 1000, 16

---@param run lunacl.PostRun
---@param size_of fun(labels: integer): integer
---@return lunacl.PostSample
local function random_sample(run, size_of)
  local seed = string.unpack("i8", files.must(run.folder, "sample", system.random(8)))
  return new_sample(run.set, run.from, run.to, size_of, seed)
end

--- Raises for the first of the stored labels that differs. The host's plain scrypt says who is wrong.
---@param run lunacl.PostRun
---@param entry lunacl.StoredFile
---@param indices string
---@param stored string
---@param computed string
---@param device lunacl.Device?
local function raise_difference(run, entry, indices, stored, computed, device)
  local at = 1
  while stored:sub(at, at + LABEL_BYTES - 1) == computed:sub(at, at + LABEL_BYTES - 1) do
    at = at + LABEL_BYTES
  end
  local index = string.unpack("<i8", indices, (at - 1) // LABEL_BYTES * 8 + 1)
  if device and run.set:label(index):sub(1, LABEL_BYTES) == stored:sub(at, at + LABEL_BYTES - 1) then
    device:fail(("it computed a wrong label for index %d; suspect its memory, its clocks or its driver"):format(index))
  end
  local n = directory.guess_n(run.set, entry)
  local hint = n and n ~= run.set.n and ("; the file was written with n = %d, not %d"):format(n, run.set.n) or ""
  local offset = (index - run.set:span(entry.number)) * LABEL_BYTES
  errors.raise("io", "%s: the label at offset %d is wrong%s", entry.path, offset, hint)
end

---@param run lunacl.PostRun
---@param sample lunacl.PostSample
---@param labels string of the sample's items from `first` on
---@param first integer
---@param device lunacl.Device? that computed them
local function compare(run, sample, labels, first, device)
  local compared = 0
  for number, indices in sample:pieces(first, #labels // LABEL_BYTES) do
    local file <close> = files.open(directory.path(run.folder, number))
    local start, count = run.set:span(number)
    local stored = files.must(file.path, "read", system.pick(file.handle, indices, start, LABEL_BYTES))
    local computed = labels:sub(compared + 1, compared + #stored)
    if stored ~= computed then
      local entry = { number = number, path = file.path, bytes = file.size, labels = count }
      raise_difference(run, entry, indices --[[@as string]], stored, computed, device)
    end
    compared = compared + #stored
  end
  run.meter:add(#labels // LABEL_BYTES)
end

---@param run lunacl.PostRun
---@param sample lunacl.PostSample
---@param devices lunacl.Device[]? nil for the host
local function check_sample(run, sample, devices)
  local function indices(first, count)
    return sample:indices(first, count)
  end
  if devices and sample.count > 0 then
    crew.run(devices, run.set, backlog.new(0, sample.count), sample.count, function(labels, first, device)
      compare(run, sample, labels, first, device)
    end, indices)
    return
  end
  local set = run.set
  local request =
    { commitment = set.commitment, first = 0, count = sample.count, indices = indices, n = set.n, size = LABEL_BYTES }
  on_host.labels(request, {}, function(labels, first)
    compare(run, sample, labels, first)
  end)
end

--- Raises an `io` error for the first fault.
---@param run lunacl.PostRun
---@param record lunacl.PostMetadata
---@param fraction number in percent
---@param devices lunacl.Device[]? nil for the host alone
return function(run, record, fraction, devices)
  for number = run.from, run.to do
    local file <close> = files.open(directory.path(run.folder, number))
    local _, count = run.set:span(number)
    if file.size ~= count * LABEL_BYTES then
      errors.raise("io", "%s has %d bytes, where %d belong", file.path, file.size, count * LABEL_BYTES)
    end
  end
  local function size_of(labels)
    return math.max(1, math.min(labels, math.floor(labels * 1.0 * fraction / 100)))
  end
  local sample = random_sample(run, size_of)
  local second = devices
    and random_sample(run, function(labels)
      return math.min(size_of(labels), math.max(LEAST_ON_HOST, math.ceil(size_of(labels) * HOST_SHARE)))
    end)
  run.meter:start("verify", sample.count + (second and second.count or 0), 0)
  check_sample(run, sample, devices)
  if second then
    check_sample(run, second)
  end
  local is_whole = run.from == 0 and run.to == run.set.files - 1
  local fault = nonce.fault(run.set, record) or is_whole and not record.nonce and "there is no nonce; run init again"
  if fault then
    errors.raise("io", "%s: %s", metadata.path(run.folder), fault)
  end
end
