--- What the known-answer tests share: their data, and comparing results.
local core = require "lunacl.core"
local dtypes = require "lunacl.dtypes"

local known = {}

--- SplitMix64's output function, as in sequences.cl.
---@param z integer
---@return integer
function known.scramble(z)
  z = (z ~ z >> 30) * 0xBF58476D1CE4E5B9
  z = (z ~ z >> 27) * 0x94D049BB133111EB
  return z ~ z >> 31
end

--- A function that gives integers from 0 to count - 1, the same in every run.
---@return fun(count: integer): integer
function known.dice()
  local throws = 0
  return function(count)
    throws = throws + 1
    return (known.scramble(throws * 0x9E3779B97F4A7C15) >> 1) % count
  end
end

--- A number as an element holds it, after the rounding, wrapping or saturating of astype.
---@param value number
---@param dtype lunacl.Dtype
---@return number
function known.stored(value, dtype)
  local own = math.type(value) == "integer" and "int64" or "float64"
  return (dtypes.of[dtype].format:unpack(core.convert(dtypes.of[own].format:pack(value), own, dtype)))
end

--- Whether a result is the expected one: exactly for integers, and else within `tolerance`.
---@param actual number
---@param expected number
---@param tolerance number
---@return boolean
function known.agrees(actual, expected, tolerance)
  if math.type(actual) == "integer" or expected - expected ~= 0 then
    return actual == expected or (actual ~= actual and expected ~= expected)
  end
  return math.abs(actual - expected) <= tolerance
end

--- Whether a buffer holds the expected numbers, up to the errors that OpenCL allows its functions.
---@param buffer lunacl.Buffer of one dimension
---@param expected number[]
---@return boolean
function known.holds(buffer, expected)
  for i, actual in ipairs(buffer:totable()) do
    local wanted = known.stored(expected[i], buffer.dtype)
    if not known.agrees(actual, wanted, 1e-5 * (1 + math.abs(wanted))) then
      return false
    end
  end
  return true
end

return known
