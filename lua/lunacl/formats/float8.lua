--- The floats of one byte. No device computes in them, so each loads as a dtype that holds all of its values.
local float8 = {}

---@class lunacl.Float8
---@field dtype lunacl.Dtype
---@field values string of each of the 256 bytes, as float64

local NAN = math.abs(0 / 0)

--- A sign, an exponent and a fraction, as in IEEE 754.
---@param fraction_bits integer
---@param bias integer
---@param specials table<integer, number> the bytes that are not finite
---@return lunacl.Float8
local function signed(fraction_bits, bias, specials)
  local values = {}
  for byte = 0, 255 do
    local exponent, fraction = (byte & 127) >> fraction_bits, byte / (1 << fraction_bits) % 1
    local magnitude = exponent == 0 and fraction * 2 ^ (1 - bias) or (1 + fraction) * 2 ^ (exponent - bias)
    values[byte + 1] = string.pack("d", specials[byte] or byte < 128 and magnitude or -magnitude)
  end
  return { dtype = "float16", values = table.concat(values) }
end

---@return lunacl.Float8
local function powers_of_two()
  local values = {}
  for byte = 0, 255 do
    values[byte + 1] = string.pack("d", byte < 255 and 2 ^ (byte - 127) or NAN)
  end
  return { dtype = "bfloat16", values = table.concat(values) }
end

--- By the names that .safetensors files give them.
---@type table<string, lunacl.Float8>
float8.of = {
  F8_E4M3 = signed(3, 7, { [0x7F] = NAN, [0xFF] = -NAN }),
  F8_E5M2 = signed(2, 15, {
    [0x7C] = math.huge, [0x7D] = NAN, [0x7E] = NAN, [0x7F] = NAN,
    [0xFC] = -math.huge, [0xFD] = -NAN, [0xFE] = -NAN, [0xFF] = -NAN,
  }),
  F8_E4M3FNUZ = signed(3, 8, { [0x80] = NAN }),
  F8_E5M2FNUZ = signed(2, 16, { [0x80] = NAN }),
  F8_E8M0 = powers_of_two(),
}

return float8
