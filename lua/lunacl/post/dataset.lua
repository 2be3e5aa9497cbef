--- What follows from a data set's parameters: its files, its commitment and its nonce threshold.
--- Pure: no device and no disk is needed.
local ceil_div = require("lunacl.support.shapes").ceil_div
local check = require "lunacl.support.check"
local host = require "lunacl.scrypt.host"
local invalid = require("lunacl.support.errors").invalid
local reference = require "lunacl.scrypt.reference"
local raise = require("lunacl.support.errors").raise
local text = require "lunacl.support.text"

local dataset = {}

dataset.LABEL_BYTES = 16

--- The ids are 32 binary bytes.
---@class lunacl.PostParameters
---@field node_id string
---@field commitment_atx_id string
---@field labels_per_unit integer
---@field num_units integer
---@field max_file_size integer

---@class lunacl.Dataset: lunacl.PostParameters
---@field n integer
---@field labels integer in all
---@field labels_per_file integer
---@field files integer
---@field commitment string
---@field threshold string a valid nonce's label is below these 32 bytes
local Dataset = {}
Dataset.__index = Dataset

dataset.PARAMETERS = { "node_id", "commitment_atx_id", "labels_per_unit", "num_units", "max_file_size" }

--- Keeps the sizes in bytes, and the threshold's long division, within 63 bits.
local MOST_LABELS = 1 << 58

--- An id from hex in either case, with or without 0x.
---@param value any
---@param name string
---@return string
function dataset.check_id(value, name)
  local digits = text.trim(check.type(value, name, "string")):gsub("^0[xX]", "")
  if #digits ~= 64 or digits:find "%X" then
    local fault = digits:find "%X" and "it has other characters too" or ("it has %d"):format(#digits)
    invalid("%s must be 64 hex digits; %s", name, fault)
  end
  return text.from_hex(digits) --[[@as string]]
end

--- floor(2^256 / labels) * 8, big-endian: the quotient's bits, and three zeroes.
---@param labels integer more than 8
---@return string
local function threshold_for(labels)
  local bytes, remainder = {}, 1
  for bit = 1, 259 do
    remainder = remainder * 2
    local one = bit <= 256 and remainder >= labels and 1 or 0
    remainder = remainder - one * labels
    if bit > 3 then
      local place = (bit - 4) // 8 + 1
      bytes[place] = (bytes[place] or 0) << 1 | one
    end
  end
  return string.char(table.unpack(bytes))
end

---@param parameters lunacl.PostParameters
---@param n integer
---@return lunacl.Dataset
function dataset.new(parameters, n)
  local units = check.integer(parameters.num_units, "num_units", 1, 0xFFFFFFFF)
  local per_unit = check.integer(parameters.labels_per_unit, "labels_per_unit", 1, MOST_LABELS)
  local file_size = check.integer(parameters.max_file_size, "max_file_size", 1024)
  if file_size % dataset.LABEL_BYTES ~= 0 then
    invalid("max_file_size must be a multiple of 16, the size of a label; got %d", file_size)
  elseif per_unit > MOST_LABELS // units or per_unit * units <= 8 then
    invalid("num_units * labels_per_unit must be from 9 to 2^58, got %d * %d", units, per_unit)
  end
  local labels, per_file = units * per_unit, file_size // dataset.LABEL_BYTES
  return setmetatable({
    node_id = parameters.node_id,
    commitment_atx_id = parameters.commitment_atx_id,
    labels_per_unit = per_unit,
    num_units = units,
    max_file_size = file_size,
    n = n,
    labels = labels,
    labels_per_file = per_file,
    files = ceil_div(labels, per_file),
    commitment = host.blake3(parameters.node_id .. parameters.commitment_atx_id),
    threshold = threshold_for(labels),
  }, Dataset)
end

--- The labels of a file, which is counted from 0. One past the last has none.
---@param file integer
---@return integer first
---@return integer count
function Dataset:span(file)
  local first = math.min(file, self.files) * self.labels_per_file
  return first, math.max(0, math.min(self.labels_per_file, self.labels - first))
end

--- How many of the data set's labels these files hold.
---@param stored lunacl.StoredFile[]
---@return integer
function Dataset:labels_in(stored)
  local total = 0
  for _, entry in ipairs(stored) do
    total = total + math.min(entry.labels, (select(2, self:span(entry.number))))
  end
  return total
end

--- All 32 bytes of a label, computed on the host.
---@param index integer
---@param n integer? the data set's by default
---@return string
function Dataset:label(index, n)
  return reference.label(self.commitment, index, n or self.n)
    or raise("out_of_memory", "the host has no memory for a label with n = %d", n or self.n)
end

--- The files that the options `shard`, or `from_file` and `to_file`, name. A shard may have none.
---@param options table
---@return integer from
---@return integer to
function Dataset:range(options)
  if options.shard == nil then
    local from = check.integer_option(options, "from_file", 0, 0, self.files - 1)
    return from, check.integer_option(options, "to_file", self.files - 1, from, self.files - 1)
  elseif options.from_file ~= nil or options.to_file ~= nil then
    invalid "give either shard, or from_file and to_file"
  end
  local part, parts = check.type(options.shard, "shard", "string"):match "^%s*(%d+)%s*/%s*(%d+)%s*$"
  part, parts = math.tointeger(tonumber(part)), math.tointeger(tonumber(parts))
  if not part or not parts or part < 1 or part > parts then
    invalid('shard must be "K/N" with K from 1 to N, such as "3/8"; got %s', check.show(options.shard))
  end
  ---@cast part integer
  local each, extra = self.files // parts, self.files % parts
  return (part - 1) * each + math.min(part - 1, extra), part * each + math.min(part, extra) - 1
end

return dataset
