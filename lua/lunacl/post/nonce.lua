--- The VRF nonce: the index of the smallest label below the threshold.
local LABEL_BYTES = require("lunacl.post.dataset").LABEL_BYTES
local errors = require "lunacl.support.errors"
local files = require "lunacl.support.files"
local host = require "lunacl.scrypt.host"
local text = require "lunacl.support.text"

local nonce = {}

---@class lunacl.Nonce
---@field index integer
---@field value string the label as it is stored

local SCAN_LABELS = 1 << 18

--- Bytewise, for strings of one length.
---@param a string
---@param b string
---@return boolean
local function is_below(a, b)
  return select(2, host.smallest(b .. a, #a)) == 1
end

--- The nonce at an index, if its label is below the threshold.
---@param set lunacl.Dataset
---@param index integer?
---@return lunacl.Nonce?
function nonce.at(set, index)
  local label = index and set:label(index)
  return label and is_below(label, set.threshold) and { index = index, value = label:sub(1, LABEL_BYTES) } or nil
end

---@param a lunacl.Nonce?
---@param b lunacl.Nonce?
---@return lunacl.Nonce?
function nonce.better(a, b)
  return b and (not a or is_below(b.value, a.value)) and b or a
end

--- The better of `best` and the nonces among some labels. The host recomputes any that it takes.
---@param set lunacl.Dataset
---@param labels string
---@param first integer the index of the first
---@param best lunacl.Nonce?
---@return lunacl.Nonce?
---@return integer? wrong the index of a label that seemed the best, but is not the data set's
function nonce.improve(set, labels, first, best)
  local value, place = host.smallest(labels, LABEL_BYTES)
  if is_below(set.threshold:sub(1, LABEL_BYTES), value) or (best and not is_below(value, best.value)) then
    return best
  elseif set:label(first + place):sub(1, LABEL_BYTES) ~= value then
    return best, first + place
  end
  return nonce.at(set, first + place) or best
end

--- The best nonce among stored labels.
---@param set lunacl.Dataset
---@param stored lunacl.StoredFile[]
---@param meter lunacl.Meter
---@return lunacl.Nonce?
function nonce.scan(set, stored, meter)
  local best
  meter:start("scan", set:labels_in(stored), 0)
  for _, entry in ipairs(stored) do
    local file <close> = files.open(entry.path)
    local first, count = set:span(entry.number)
    count = math.min(count, entry.labels)
    for done = 0, count - 1, SCAN_LABELS do
      local labels = file:read(math.min(SCAN_LABELS, count - done) * LABEL_BYTES)
      local wrong
      best, wrong = nonce.improve(set, labels, first + done, best)
      if wrong then
        errors.raise("io", "%s is damaged: the label at offset %d is wrong", entry.path, (wrong - first) * LABEL_BYTES)
      end
      meter:add(#labels // LABEL_BYTES)
    end
  end
  return best
end

--- Puts the better of the record's own nonce and `found` in it. An own one that is not valid goes:
--- the threshold falls when a data set grows.
---@param set lunacl.Dataset
---@param record lunacl.PostMetadata
---@param found lunacl.Nonce?
---@return lunacl.PostMetadata record
function nonce.record(set, record, found)
  local own = nonce.at(set, record.nonce)
  local best = nonce.better(own, found)
  if record.nonce and not own then
    record.last_position = nil
  end
  record.nonce, record.nonce_value = best and best.index, best and best.value
  return record
end

--- What is wrong with the recorded nonce, if there is one.
---@param set lunacl.Dataset
---@param record lunacl.PostMetadata
---@return string?
function nonce.fault(set, record)
  local own = nonce.at(set, record.nonce)
  if record.nonce and not own then
    return ("the label of nonce %s is not below the threshold"):format(text.unsigned(record.nonce))
  elseif own and record.nonce_value and record.nonce_value ~= own.value then
    return ("NonceValue is not the label of nonce %s"):format(text.unsigned(record.nonce))
  end
  return nil
end

return nonce
