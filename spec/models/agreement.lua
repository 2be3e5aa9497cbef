-- How near a model's outputs are to those of another engine. A NaN is as far as can be.
local agreement = {}

local function length(x)
  return math.sqrt((x * x):sum())
end

-- The largest |actual - expected| / |expected| of any output, and that output's name.
function agreement.distance(outputs, references)
  local worst, culprit = -1, nil
  for name, expected in pairs(references) do
    local actual = assert(outputs[name], "there is no output named " .. name)
    local shape, wanted = table.concat(actual.shape, " x "), table.concat(expected.shape, " x ")
    assert(shape == wanted, ("the output %s is %s, not %s"):format(name, shape, wanted))
    local distance = length(actual:astype "float32" - expected) / length(expected)
    distance = distance == distance and distance or math.huge
    if distance > worst then
      worst, culprit = distance, name
    end
  end
  return worst, assert(culprit, "there is nothing to compare")
end

-- MiniLM's embeddings of a batch of sentences: the sum of the states of each one's tokens.
function agreement.embeddings(inputs, outputs)
  local masks, embeddings = inputs.attention_mask:totable(), {}
  for sentence, states in ipairs(outputs.last_hidden_state:totable()) do
    local sum = {}
    for token, state in ipairs(states) do
      for i, value in ipairs(state) do
        sum[i] = (sum[i] or 0) + value * masks[sentence][token]
      end
    end
    embeddings[sentence] = sum
  end
  return embeddings
end

function agreement.cosine(a, b)
  local ab, aa, bb = 0, 0, 0
  for i = 1, #a do
    ab, aa, bb = ab + a[i] * b[i], aa + a[i] ^ 2, bb + b[i] ^ 2
  end
  local cosine = ab / math.sqrt(aa * bb)
  return cosine == cosine and cosine or -1
end

-- Raises an error unless the outputs of this model are right. In quantized MiniLM one rounding that falls the other way
-- changes all that follows, so it is judged by its task. Quantizing itself leaves a cosine of 0.99, and two engines may
-- each be that far from the float model.
function agreement.check(name, inputs, outputs, references, tolerance)
  if name == "minilm-quantized" then
    local actual = agreement.embeddings(inputs, outputs)
    for i, expected in ipairs(agreement.embeddings(inputs, references)) do
      local cosine = agreement.cosine(actual[i], expected)
      assert(cosine > 0.98, ("the embeddings of sentence %d have a cosine of %g"):format(i, cosine))
    end
  else
    local distance, output = agreement.distance(outputs, references)
    assert(distance < tolerance, ("the output %s is off by %g of its norm"):format(output, distance))
  end
end

return agreement
