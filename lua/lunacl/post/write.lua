--- Writing the labels that a directory lacks, and finding a nonce.
---
--- Files only grow, in order, and a better nonce is on disk before the labels that hold it. So
--- whenever a run ends, the sizes of the files tell the next one all it needs.
local LABEL_BYTES = require("lunacl.post.dataset").LABEL_BYTES
local backlog = require "lunacl.scrypt.backlog"
local crew = require "lunacl.post.crew"
local directory = require "lunacl.post.directory"
local errors = require "lunacl.support.errors"
local metadata = require "lunacl.post.metadata"
local nonce = require "lunacl.post.nonce"
local system = require "lunacl.system"

local write = {}

---@class lunacl.Appender
---@field run lunacl.PostRun
---@field file lunacl.File?
local Appender = {}
Appender.__index = Appender

--- Locks the file that label `index` goes into. A cut label at its end is written over.
---@param index integer
---@return lunacl.File
function Appender:open(index)
  if not self.file then
    local per_file = self.run.set.labels_per_file
    self.file = directory.lock_own(directory.path(self.run.folder, index // per_file))
    if self.file.size // LABEL_BYTES ~= index % per_file then
      errors.raise("io", "%s has changed since this run began; another run is writing these files", self.file.path)
    end
    self.file:seek(index % per_file * LABEL_BYTES)
  end
  return self.file
end

---@param labels string
---@param index integer of the first
function Appender:append(labels, index)
  local set, done = self.run.set, 0
  while done < #labels do
    local first, count = set:span(index // set.labels_per_file)
    local bytes, file = math.min(#labels - done, (first + count - index) * LABEL_BYTES), self:open(index)
    file:write(bytes == #labels and labels or labels:sub(done + 1, done + bytes))
    done, index = done + bytes, index + bytes // LABEL_BYTES
    if index < first + count then
      system.start_sync(file.handle)
    else
      file:sync()
      self:close()
    end
  end
end

function Appender:close()
  local _ <close> = self.file
  self.file = nil
end

Appender.__close = Appender.close

---@param set lunacl.Dataset
---@param labels string
---@param first integer
---@param best lunacl.Nonce?
---@param device lunacl.Device that made the labels
---@return lunacl.Nonce?
local function improve(set, labels, first, best, device)
  local better, wrong = nonce.improve(set, labels, first, best)
  if wrong then
    device:fail(("it computed a wrong label for index %d; suspect its memory, its clocks or its driver"):format(wrong))
  end
  return better
end

---@param run lunacl.PostRun
---@param change fun(record: lunacl.PostMetadata)
local function amend(run, change)
  metadata.update(run.folder, function(record)
    record = record or metadata.fresh(run.set)
    local difference = metadata.difference(record, run.set)
    if difference then
      errors.raise("io", "%s has changed since this run began: its %s", metadata.path(run.folder), difference)
    end
    change(record)
    return record
  end)
end

--- The labels that the run's files lack, how many those are, and how many they have.
---@param run lunacl.PostRun
---@param stored lunacl.StoredFile[]
---@return lunacl.Backlog missing
---@return integer wanted
---@return integer present
function write.missing(run, stored)
  local set, missing, wanted, present = run.set, backlog.new(0, 0), 0, 0
  local next_label, last_first, last_count = set:span(run.from), set:span(run.to)
  local stop = run.to >= run.from and last_first + last_count or next_label
  for _, entry in ipairs(stored) do
    if entry.number >= run.from and entry.number <= run.to then
      local first, count = set:span(entry.number)
      local labels = math.min(entry.labels, count)
      missing:put(next_label, first - next_label)
      wanted, present, next_label = wanted + first - next_label, present + labels, first + labels
    end
  end
  missing:put(next_label, stop - next_label)
  return missing, wanted + stop - next_label, present
end

--- Completes the run's files. Returns how many labels that took.
---@param run lunacl.PostRun
---@param stored lunacl.StoredFile[]
---@param best lunacl.Nonce? on record
---@param devices fun(): lunacl.Device[]
---@return integer
function write.files(run, stored, best, devices)
  local set, missing, wanted, present = run.set, write.missing(run, stored)
  if wanted == 0 then
    return 0
  end

  local appender <close> = setmetatable({ run = run }, Appender)
  appender:open(missing.runs[1].first) -- so that a second run fails before it takes any memory
  run.meter:start("write", wanted + present, present)
  crew.run(devices(), set, missing, wanted, function(labels, first, device)
    local better = improve(set, labels, first, best, device)
    if better ~= best then
      best = better
      amend(run, function(record)
        nonce.record(set, record, better)
      end)
    end
    appender:append(labels, first)
    run.meter:add(#labels // LABEL_BYTES)
  end)
  system.sync_folder(run.folder)
  return wanted
end

--- Searches past the last label for a nonce: the smallest valid one of the first batch that has any.
---@param run lunacl.PostRun
---@param position integer where the first batch starts
---@param batch_size integer
---@param devices lunacl.Device[]
function write.search(run, position, batch_size, devices)
  local best
  run.meter:start("search", nil, 0)
  crew.run(devices, run.set, backlog.new(position, 1 << 61), batch_size, function(labels, first, device)
    local count, done = #labels // LABEL_BYTES, 0
    while done < count do
      local taken = math.min(count - done, position + batch_size - first - done)
      best =
        improve(run.set, labels:sub(done * LABEL_BYTES + 1, (done + taken) * LABEL_BYTES), first + done, best, device)
      done = done + taken
      if first + done == position + batch_size then
        position = best and position or position + batch_size
        amend(run, function(record)
          -- As upstream, this path leaves NonceValue for the next run to fill in.
          record.nonce, record.last_position = record.nonce or best and best.index, position
        end)
        if best then
          return true
        end
      end
    end
    run.meter:add(count)
    return false
  end)
end

return write
