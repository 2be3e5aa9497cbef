--- A random sample of the labels in a range of files: one from each of as many equal stretches of a
--- file, so they are distinct and in order. Any part of it can be drawn again, so it takes no memory.
local host = require "lunacl.scrypt.host"

--- Its items are counted from 0, through all its files.
---@class lunacl.PostSample
---@field set lunacl.Dataset
---@field from integer its first file
---@field size_of fun(labels: integer): integer the items from a file of that many labels
---@field per_file integer items of each file but the data set's last
---@field count integer items in all
---@field seed integer
local Sample = {}
Sample.__index = Sample

--- For `for file, indices in`: the packed indices of those items, file by file.
---@param first integer
---@param count integer
---@return fun(): integer?, string?
function Sample:pieces(first, count)
  local stop = first + count
  return function()
    if first == stop then
      return nil
    end
    local file, skipped = self.from + first // self.per_file, first % self.per_file
    local start, labels = self.set:span(file)
    local size = self.size_of(labels)
    local taken = math.min(stop - first, size - skipped)
    first = first + taken
    return file, host.sample(start, labels, size, skipped, taken, self.seed)
  end
end

--- The indices of those items, 8 bytes each.
---@param first integer
---@param count integer
---@return string
function Sample:indices(first, count)
  local pieces = {}
  for _, indices in self:pieces(first, count) do
    pieces[#pieces + 1] = indices
  end
  return table.concat(pieces)
end

---@param set lunacl.Dataset
---@param from integer
---@param to integer
---@param size_of fun(labels: integer): integer from 1 to `labels`, and no less for more labels
---@param seed integer
---@return lunacl.PostSample
return function(set, from, to, size_of, seed)
  local per_file = size_of(math.min(set.labels_per_file, set.labels))
  local count = to < from and 0 or (to - from) * per_file + size_of((select(2, set:span(to))))
  return setmetatable(
    { set = set, from = from, size_of = size_of, per_file = per_file, count = count, seed = seed },
    Sample
  )
end
