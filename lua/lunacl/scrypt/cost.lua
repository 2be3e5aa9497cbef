--- scrypt's cost parameters.
local check = require "lunacl.support.check"
local invalid = require("lunacl.support.errors").invalid

local cost = {}

--- Integerify is taken from one 32-bit word.
local LARGEST_N = 1 << 32

---@param value any
---@param default integer?
---@return integer
function cost.check_n(value, default)
  if value == nil then
    value = default
  end
  local n = math.type(value) and math.tointeger(value)
  if not n or n < 2 or n > LARGEST_N or n & (n - 1) ~= 0 then
    invalid("n must be a power of two from 2 to 2^32, got %s", check.show(value))
  end
  return n --[[@as integer]]
end

--- n, r and p of an options table.
---@param options table
---@param default lunacl.ScryptCost
---@return lunacl.ScryptCost
function cost.check(options, default)
  local r = check.integer_option(options, "r", default.r, 1, (1 << 30) - 1)
  local p = check.integer_option(options, "p", default.p, 1, (1 << 30) - 1)
  if r * p >= 1 << 30 then
    invalid("r * p must be less than 2^30, got r = %d and p = %d", r, p)
  end
  return { n = cost.check_n(options.n, default.n), r = r, p = p }
end

return cost
