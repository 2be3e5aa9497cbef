-- Seeded random data, and comparing lists of numbers.
local numbers = {}

-- A generator of its own (SplitMix64), so that no spec depends on the ones before it.
function numbers.generator(seed)
  local state, random = seed, {}
  function random.integer(lowest, highest)
    state = state + 0x9E3779B97F4A7C15
    local mixed = (state ~ state >> 30) * 0xBF58476D1CE4E5B9
    mixed = (mixed ~ mixed >> 27) * 0x94D049BB133111EB
    return lowest + ((mixed ~ mixed >> 31) >> 1) % (highest - lowest + 1)
  end
  function random.pick(list)
    return list[random.integer(1, #list)]
  end
  -- From -1 to 1, with every bit that a float32 holds.
  function random.floats(count)
    local list = {}
    for i = 1, count do
      list[i] = random.integer(-(1 << 24), 1 << 24) / (1 << 24)
    end
    return list
  end
  function random.integers(count, lowest, highest)
    local list = {}
    for i = 1, count do
      list[i] = random.integer(lowest, highest)
    end
    return list
  end
  function random.bytes(count)
    local list = random.integers(count, 0, 255)
    for i = 1, count do
      list[i] = string.char(list[i])
    end
    return table.concat(list)
  end
  return random
end

-- 1, 2, ..., count.
function numbers.range(count)
  local list = {}
  for i = 1, count do
    list[i] = i
  end
  return list
end

function numbers.flat(buffer)
  return buffer:reshape(#buffer):totable()
end

-- |actual - expected| / |expected|; infinite if a length differs or a NaN is among them.
function numbers.relative_error(actual, expected)
  local difference, size = #actual == #expected and 0 or math.huge, 0
  for i = 1, math.min(#actual, #expected) do
    difference, size = difference + (actual[i] - expected[i]) ^ 2, size + expected[i] ^ 2
  end
  local relative = difference == 0 and 0 or math.sqrt(difference / size)
  return relative == relative and relative or math.huge
end

-- The same of the finite numbers. It is infinite unless NaN and each infinity are in the same places.
function numbers.error_of_finite(actual, expected)
  local own, wanted = {}, {}
  for i, value in ipairs(expected) do
    local is_same = value - value ~= 0 and (actual[i] == value or actual[i] ~= actual[i] and value ~= value)
    own[i], wanted[i] = is_same and 0 or actual[i], is_same and 0 or value
  end
  return numbers.relative_error(own, wanted)
end

function numbers.hex(bytes)
  return (bytes:gsub(".", function(byte)
    return ("%02x"):format(byte:byte())
  end))
end

function numbers.unhex(text)
  return (text:gsub("..", function(pair)
    return string.char(tonumber(pair, 16))
  end))
end

return numbers
