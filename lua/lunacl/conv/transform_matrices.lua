--- The matrices of Winograd's method, as the macros of transforms.cl. Pure: no device is needed.
---
--- A filter and a run of outputs are polynomials, which are evaluated at some points, multiplied there, and
--- interpolated. Correlation is the transpose of that.
local number_of = require("lunacl.runtime.defines").number

--- By their number: the points at which polynomials are evaluated, besides infinity. Of the short binary fractions,
--- these magnify the errors of the sums least: 1.3, 2.2, 3.1 and 4.4 times along an axis.
local POINTS = {
  [1] = {},
  [4] = { 0, 1, -1 },
  [6] = { 0, 0.625, -0.625, 1.5, -1.5 },
  [7] = { 0.25, -0.25, 0.875, -0.875, 1.75, -1.75 },
  [8] = { 0, 0.5, -0.5, 1, -1, 2, -2 },
}

--- The coefficients of the polynomial that is zero at the points, but for one.
---@param points number[]
---@param skipped integer
---@return number[]
local function polynomial(points, skipped)
  local own = { 1 }
  for j, point in ipairs(points) do
    for i = j ~= skipped and #own + 1 or 0, 1, -1 do
      own[i] = (own[i - 1] or 0) - point * (own[i] or 0)
    end
  end
  return own
end

---@param rows integer
---@param columns integer
---@param element fun(row: integer, column: integer): number
---@return string
local function matrix(rows, columns, element)
  local list = {}
  for i = 0, rows * columns - 1 do
    list[i + 1] = number_of(element(i // columns + 1, i % columns + 1) + 0.0) .. "f"
  end
  return ("{%s}"):format(table.concat(list, ", "))
end

--- Adds the macros for an axis.
---@param defines table<string, any>
---@param suffix string
---@param taps integer
---@param tile integer
local function define_axis(defines, suffix, taps, tile)
  local count = tile + taps - 1
  local points = POINTS[count]
  local function power(j, exponent, highest)
    return points[j] and points[j] ^ (exponent - 1) or exponent == highest and 1 or 0
  end
  defines["TILE" .. suffix], defines["TAPS" .. suffix] = tile, taps
  defines["PATCH" .. suffix] = matrix(count, count, function(j, i)
    return polynomial(points, j)[i] or 0
  end)
  defines["FILTER" .. suffix] = matrix(count, taps, function(j, i)
    local value = 0
    for k, coefficient in ipairs(polynomial(points, j)) do
      value = value + coefficient * power(j, k, count)
    end
    return power(j, i, taps) / value
  end)
  defines["RESULT" .. suffix] = matrix(tile, count, function(i, j)
    return power(j, i, tile)
  end)
end

---@type table<string, table<string, any>>
local known = {}

---@param tile integer[] outputs across and down
---@param taps integer[] likewise
---@return table<string, any>
return function(tile, taps)
  local key = table.concat(tile, " ") .. "/" .. table.concat(taps, " ")
  if not known[key] then
    known[key] = {}
    define_axis(known[key], "_X", taps[1], tile[1])
    define_axis(known[key], "_Y", taps[2], tile[2])
  end
  return known[key]
end
