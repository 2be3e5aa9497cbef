--- The operators that make features for classical models, as far as those are of numbers.
local checks = require "lunacl.onnx.operators.checks"
local define = require("lunacl.onnx.registry").define
local invalid = require("lunacl.support.errors").invalid
local parts = require "lunacl.onnx.operators.special.parts"
local tensor = require "lunacl.onnx.tensor"
local views = require "lunacl.onnx.views"

--- Each length of an n-gram takes a few operations for each count of skips.
local MOST_SEARCHES = 256

define("ai.onnx.ml.Binarizer", "x", { threshold = 0.0 }, function(node, x)
  return x:gt(node.threshold):astype(x.dtype)
end)

define("ai.onnx.ml.ArrayFeatureExtractor", "x indices", {}, function(_, x, indices)
  x = #checks.at_least("x", x, 1).shape == 1 and x:unsqueeze(1) or x
  return x:take(#x.shape, checks.below("indices", indices:reshape { indices.count }, x.shape[#x.shape]))
end)

--- A node's n-grams as tensors.
---@class lunacl.OnnxVocabulary
---@field grams lunacl.Tensor[] by their length, with a row for each
---@field places lunacl.Tensor of their counts in the result
---@field width integer of that
---@field weights lunacl.Tensor? of the n-grams

---@param node lunacl.OnnxNode
---@return lunacl.OnnxVocabulary
local function vocabulary_of(node)
  local starts, pool = node.ngram_counts, tensor.listed(node.device, node.pool_int64s, "int64")
  if not starts[1] or node.max_skip_count < 0 or #starts * (node.max_skip_count + 1.0) > MOST_SEARCHES then
    invalid("its lengths of n-grams times its counts of skips must be from 1 to %d", MOST_SEARCHES)
  end
  local own = { grams = {}, places = tensor.listed(node.device, node.ngram_indexes, "int64"), width = 0 }
  for length, start in ipairs(starts) do
    local count = (starts[length + 1] or pool.count) - start
    if start < 0 or count < 0 or count > pool.count or count % length ~= 0 then
      invalid("ngram_counts does not part the pool of %d into n-grams of each length", pool.count)
    end
    own.grams[length] = pool:narrow(1, start, count):reshape { count // length, length }
  end
  local is_taken = {}
  for _, place in ipairs(node.ngram_indexes) do
    is_taken[place] = not is_taken[place] or invalid("ngram_indexes has %d twice", place)
    own.width = math.max(own.width, tensor.count { place } + 1)
  end
  own.weights = node.weights and node.weights[1] and tensor.listed(node.device, node.weights, "float32")
  return own
end

local TF_IDF = {
  max_gram_length = "int",
  max_skip_count = "int",
  min_gram_length = "int",
  mode = { "TF", "IDF", "TFIDF" },
  ngram_counts = "ints",
  ngram_indexes = "ints",
  pool_int64s = "ints",
  weights = "floats?",
}

--- Compares each n-gram of the pool with each of the input.
define("TfIdfVectorizer", "x", TF_IDF, function(node, x)
  node.vocabulary = node.vocabulary or vocabulary_of(node)
  local own, words, found = node.vocabulary, checks.integers("x", x:ranked("x", 0, 2)), {}
  words = x.shape[2] and words or words:reshape { 1, x.count }
  local batch, count = table.unpack(words.shape)
  for length, grams in ipairs(own.grams) do
    local is_wanted = length >= node.min_gram_length and length <= node.max_gram_length
    found[length] = words:scalar(0):expand { batch, grams.shape[1] }
    for step = 1, not is_wanted and 0 or length == 1 and 1 or node.max_skip_count + 1 do
      local layout = words:layout()
      layout.shape = { batch, math.max(count - (length - 1) * step, 0), 1, length }
      layout.strides[3], layout.strides[4] = 0, layout.strides[2] * step
      local matches = words:restrided(layout):eq(grams):fold("all", { 4 })
      found[length] = found[length] + matches:astype("int64"):fold("sum", { 2 })
    end
  end
  local counts, zeroes = views.concat(found, 2):astype "float32", x:scalar(0, "float32"):expand { batch, own.width }
  local places = checks.shaped("ngram_indexes", own.places, { counts.shape[2] }):expand(counts.shape)
  counts = node.mode == "IDF" and counts:minimum(1) or counts
  if node.mode ~= "TF" and own.weights then
    counts = counts * checks.shaped("weights", own.weights, own.places.shape)
  end
  local y = parts.run("ScatterElements", node, { axis = 1 }, zeroes, places, counts)
  return x.shape[2] and y or y:select(1, 0)
end)
