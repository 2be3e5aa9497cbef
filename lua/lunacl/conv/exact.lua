--- Keeping a filter of integers exact. A float adds integers exactly while every sum stays within its digits, so the
--- arithmetic is the narrowest that has room for the largest sum: float32, float64 or else int64.
local dtypes = require "lunacl.support.dtypes"
local info_of = require("lunacl.runtime.devices").info_of
local invalid = require("lunacl.support.errors").invalid
local reduction = require("lunacl.array.strings").reduction

local exact = {}

--- A transform's error is under a half while the largest sum is so many times less than a float holds. It checks that
--- for itself, as conv_weigh has it.
local FFT_MARGIN = 40

--- With more taps than this, a transform in float64 is quicker than the direct method in float32.
local MANY_TAPS = 512

local weigh = reduction("sum", "tap", "tap == rint(tap) ? fabs(tap) : INFINITY", { name = "weigh_taps" })

---@param taps table|number
---@return number magnitude the sum of them all; infinite unless they are integers
local function weigh_table(taps)
  if type(taps) ~= "table" then
    local tap = taps == true and 1 or taps or 0
    return tap % 1 == 0 and math.abs(tap * 1.0) or math.huge
  end
  local total = 0
  for i = 1, #taps do
    total = total < math.huge and total + weigh_table(taps[i]) or total
  end
  return total
end

--- For buffers of taps whose middle one was a fraction when last seen, the range of that tap.
---@type table<lunacl.Buffer, lunacl.RangeOptions>
local fractions = setmetatable({}, { __mode = "k" })

---@param taps lunacl.Buffer
---@param bytes string of one of them
---@return boolean
local function is_fraction(taps, bytes)
  return dtypes.of[taps.dtype].format:unpack(bytes) % 1 ~= 0
end

--- The same for a buffer. Its middle tap is quicker to fetch than a sum, and mostly settles the matter.
---@param taps lunacl.Buffer
---@return number
local function weigh_buffer(taps)
  local before = 0
  for _, extent in ipairs(taps.shape) do
    before = before * extent + extent // 2
  end
  local middle = { first = before + 1, count = 1 }
  fractions[taps] = is_fraction(taps, taps:read(middle)) and middle or nil
  return fractions[taps] and math.huge or weigh(taps) --[[@as number]]
end

--- Waiting to see the taps leaves a GPU idle. So for a photo under taps that had a fraction before, this starts to
--- fetch that again, and the filter may go ahead without exact.choose until exact.confirms has the answer.
---@param traits lunacl.FilterTraits
---@param given any the taps
---@return lunacl.Event?
function exact.guess(traits, given)
  local from = dtypes.of[traits.input]
  return from.family ~= "f" and from.size <= 2 and fractions[given] and given:start_read(fractions[given]) or nil
end

---@param guess lunacl.Event
---@param taps lunacl.Buffer
---@return boolean
function exact.confirms(guess, taps)
  fractions[taps] = is_fraction(taps, guess:result() --[[@as string]]) and fractions[taps] or nil
  return fractions[taps] ~= nil
end

--- What a pixel of 1 can add up to in any pass, or nil unless the taps are integers.
---@param given table|lunacl.Buffer the taps, which have passed their checks
---@param factors lunacl.Buffer[] the same as floats
---@return number?
local function weight_of(given, factors)
  local sources = type(given) == "table" and given.x ~= nil and { given.x, given.y, given.z } or { given }
  local weight = 1.0
  for i, source in ipairs(sources) do
    weight = weight * math.max(1, type(source) == "table" and weigh_table(source) or weigh_buffer(factors[i]))
  end
  return weight < math.huge and weight or nil
end

---@param dtype lunacl.Dtype
---@return number
local function largest_of(dtype)
  local info = dtypes.of[dtype]
  return 2.0 ^ (info.family == "f" and info.digits or 8 * info.size - (info.family == "i" and 1 or 0))
end

--- The largest magnitude among integers.
---@param x lunacl.Buffer
---@return number
local function largest_in(x)
  local low, high = x:min(), x:max()
  return x.dtype == "uint64" and high < 0 and 2.0 ^ 64 or math.max(high, low == math.mininteger and 2.0 ^ 63 or -low)
end

--- If the pixels and the taps are integers, notes that in the traits, and widens their arithmetic as the sums need.
---@param traits lunacl.FilterTraits
---@param x lunacl.Buffer|lunacl.HostArray
---@param given any the taps
---@param factors lunacl.Buffer[]
function exact.choose(traits, x, given, factors)
  local outside = traits.border == "constant" and math.abs((traits.outside or 0) * 1.0) or 0
  local weight = dtypes.of[traits.input].family ~= "f" and outside % 1 == 0 and weight_of(given, factors)
  if not weight then
    return
  end
  local widest = info_of(factors[1].device).float64 and "float64" or "float32"
  local sum = weight * math.max(largest_of(traits.input), outside)
  local has_many = #factors == 1 and traits.method ~= "direct" and #factors[1] > MANY_TAPS
  local margin = has_many and FFT_MARGIN or 1
  if sum * margin >= largest_of(widest) and type(x) ~= "table" and #x > 0 then
    sum = weight * math.max(largest_in(x --[[@as lunacl.Buffer]]), outside)
  end
  if sum >= largest_of(widest) and sum < largest_of "int64" then
    traits.real = "int64"
  elseif sum * margin > largest_of(traits.real) then
    traits.real = widest
  end
  traits.is_whole, traits.fft_rounds_well = true, sum * FFT_MARGIN <= largest_of(traits.real)
  traits.weight_to_check = sum > largest_of(traits.real) and weight or nil
end

--- Raises if the arithmetic would round the integers of x or their sums, where that would spoil an integer result.
---@param x lunacl.Buffer
---@param traits lunacl.FilterTraits
---@param name string
function exact.check(x, traits, name)
  local most, weight = largest_of(traits.real), traits.weight_to_check or 1
  local are_integers = dtypes.of[traits.input].family ~= "f" and dtypes.of[traits.output].family ~= "f"
  if are_integers and largest_of(traits.input) * weight > most then
    if largest_in(x) > most // weight then
      local format = "%s has integers beyond %.0f, which %s, the widest float of %s, does not hold exactly%s; "
        .. "ask for a dtype of floats, or make them smaller"
      invalid(format, name, most // weight, traits.real, x.device.name, weight > 1 and " under these taps" or "")
    end
  end
end

--- Has `work` fill a buffer with sums in int64, and saturates those into y.
---@param y lunacl.Buffer
---@param work fun(sums: lunacl.Buffer)
function exact.through_int64(y, work)
  local sums <close> = y.device:empty("int64", y.shape)
  work(sums)
  local low, high = dtypes.range(dtypes.of[y.dtype])
  local clipped <close> = dtypes.of[y.dtype].family ~= "f" and sums:clip(low, high < 0 and math.maxinteger or high)
  y:assign(clipped or sums)
end

return exact
