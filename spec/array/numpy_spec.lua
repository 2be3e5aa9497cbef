-- Every operator, function, fold and conversion beside NumPy's, over every dtype's edges and seeded data.
local against_numpy = require "spec.support.against_numpy"
local cl = require "lunacl"
local dtypes = require "lunacl.support.dtypes"
local numbers = require "spec.support.numbers"
local sampling = require "spec.support.sampling"

local dev = cl.device()
local edges, draw, add_cases = against_numpy.edges, against_numpy.draw, against_numpy.add_cases

local DTYPES = against_numpy.dtypes_of(dev)

local OTHERS = {}
for _, dtype in ipairs(DTYPES) do
  OTHERS[#OTHERS + 1] = dtype ~= "float32" and dtype or nil
end

-- Every dtype, or in a short run float32 and one other.
local function dtypes_at(turn)
  return { "float32", table.unpack(sampling.of(OTHERS, 1, turn)) }
end

-- One array for each dtype. Between them they hold every combination of edges, and then random values.
local function operands_of(random, ...)
  local lists, combinations = {}, 1
  for i, dtype in ipairs { ... } do
    lists[i] = edges(dtype)
    while select("#", ...) > 2 and #lists[i] > 12 do -- the first and the last are the extremes
      table.remove(lists[i], 9)
    end
    combinations = combinations * #lists[i]
  end
  local arrays, period = {}, 1
  for i, dtype in ipairs { ... } do
    local values = {}
    for at = 0, combinations + 200 do
      values[at + 1] = at < combinations and lists[i][at // period % #lists[i] + 1] or draw(random, dtype)
    end
    arrays[i], period = dev:array(values, dtype), period * #lists[i]
  end
  return table.unpack(arrays)
end

local function judge(work)
  against_numpy.judge(dev, work)
end

local function method(name)
  return function(x, ...)
    return x[name](x, ...)
  end
end

-- stylua: ignore
local OPERATORS = {
  add = function(x, y) return x + y end,
  subtract = function(x, y) return x - y end,
  multiply = function(x, y) return x * y end,
  divide = function(x, y) return x / y end,
  floor_divide = function(x, y) return x // y end,
  modulo = function(x, y) return x % y end,
  power = function(x, y) return x ^ y end,
  negate = function(x) return -x end,
}

-- A case for each name, with the same operands.
local function cases_of(cases, names, ...)
  for name in names:gmatch "%S+" do
    cases[#cases + 1] = { OPERATORS[name] or method(name), name = name, ... }
  end
  return cases
end

local BINARY = "add multiply floor_divide modulo minimum maximum"
local FLOATING = "exp log log2 log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh erf rsqrt log1p expm1"

-- An elementwise kernel for a GPU differs only in its count of lanes, so a device that poses as one skips most.
local function tag_of(dtype)
  return (dtype == "float32" or dtype == "uint8") and "" or " #costly"
end

describe("as in NumPy,", function()
  for seed, dtype in ipairs(DTYPES) do
    it("every operator and function takes " .. dtype .. tag_of(dtype), function()
      local random, cases = numbers.generator(seed), cases_of({}, BINARY, 1, 2)
      cases_of(cases, "abs floor ceil round", 1)
      if dtype ~= "bool" then
        cases_of(cases_of(cases, "subtract", 1, 2), "negate sign", 1)
      end
      -- These work in float32 or float64, whatever they are given.
      if sampling.IS_EXHAUSTIVE or ("uint8 int32 float16 float32 float64"):find("%f[%w]" .. dtype) then
        cases_of(cases_of(cases, "divide power", 1, 2), "sqrt", 1)
      end
      if sampling.IS_EXHAUSTIVE or dtype == "float32" or dtype == "float64" then
        cases_of(cases_of(cases, FLOATING, 1), "atan2", 1, 2)
      end
      local x, y = operands_of(random, dtype, dtype)
      local z = against_numpy.array(dev, random, dtype, #x, true)
      judge(function(add)
        add_cases(add, { x, y, z }, cases_of(cases_of(cases, "clip", 1, 2, 3), "clip", 3, 1, 2))
      end)
    end)
  end

  it("every operator takes a number on either side #costly", function()
    local integers, floats = operands_of(numbers.generator(20), "int16", "float32")
    judge(function(add)
      for i, number in ipairs { -0.0, 0.1, -3, math.huge } do
        local operands = { integers, floats, ({ 0, 2, 3, -7 })[i], number, 2.5 }
        local cases = cases_of({}, BINARY .. " subtract divide power", 1, 3)
        cases_of(cases, "add floor_divide modulo power", 1, 5)
        add_cases(add, operands, cases_of(cases, "subtract multiply divide floor_divide modulo power", 4, 2))
      end
      local x = dev:arange(5)
      add({ name = "clip" }, x:clip(3, 1), x, 3, 1)
    end)
  end)

  -- They all have one length, and start with their edges.
  local function array_of_each(list, seed)
    local random, arrays = numbers.generator(seed), {}
    for i, dtype in ipairs(list) do
      arrays[i] = against_numpy.array(dev, random, dtype, 1000, true):write(edges(dtype), { first = 1 })
    end
    return arrays
  end

  it("every pair of dtypes meets in one, and each converts to every other #costly #slow", function()
    local cases = {}
    for i, to in ipairs(DTYPES) do
      for j = 1, #DTYPES do
        cases[#cases + 1] = {
          function(x)
            return x:astype(to)
          end,
          j,
          name = "astype",
          to = to,
        }
        cases_of(cases, j < i and "subtract" or "", table.unpack((i + j) % 2 == 0 and { i, j } or { j, i }))
      end
    end
    judge(function(add)
      add_cases(add, array_of_each(DTYPES, 21), cases)
    end)
  end)

  it("every dtype converts to every other on the host, and float64 on any device", function()
    local stored = against_numpy.dtypes_of()
    judge(function(add)
      for _, x in ipairs(array_of_each(stored, 22)) do
        for _, to in ipairs(stored) do
          local on_host = require("lunacl.core").convert(x:read(), x.dtype, to)
          add({ name = "astype", to = to }, dev:empty(to, #x):write(on_host), x)
          if (x.dtype == "float64" or to == "float64") and not dev:info().float64 then
            add({ name = "astype", to = to }, x:astype(to), x)
          end
        end
      end
    end)
  end)

  -- Random terms, with each of a few edges once among them. A product's factors keep it in range.
  local function terms_of(random, dtype, fold, shape, planted)
    local x, values, is_float = dev:empty(dtype, shape), {}, dtypes.of[dtype].family == "f"
    for i = 1, #x do
      values[i] = draw(random, dtype)
      if fold == "product" then
        values[i] = is_float and random.pick { -1, 1 } * (1 + values[i] / 2 ^ 20) or values[i] | 1
      end
    end
    for _, value in ipairs(planted) do
      values[random.integer(1, #x)] = value
    end
    return x:write(values)
  end

  local function plantings_of(dtype, fold)
    local info = dtypes.of[dtype]
    if info.family == "f" then
      return { {}, { math.huge, math.huge, -0.0 }, { -math.huge, math.huge, -math.huge }, { 0 / 0, 0 / 0, math.huge } }
    end
    local lowest, highest = dtypes.range(info)
    return { {}, { lowest + 1, highest, highest, fold ~= "product" and lowest or nil }, { lowest, lowest } }
  end

  for seed, fold in ipairs { "sum", "product", "mean", "min", "max", "argmin", "argmax" } do
    it(fold .. " folds every dtype, whole and along an axis", function()
      local random = numbers.generator(30 + seed)
      judge(function(add)
        for i, dtype in ipairs(dtypes_at(seed)) do
          -- Rows that are short, that are long enough for teams and parts, and that lie across others.
          local shape, axis =
            table.unpack(({ { { 67, 5 }, 2 }, { { 2, 8208 }, 2 }, { { 2, 300, 37 }, 2 } })[(i + seed) % 3 + 1])
          for j, planted in ipairs(plantings_of(dtype, fold)) do
            local whole = terms_of(random, dtype, fold, ({ 70001, 3, 1031, 4099 })[j], planted)
            add({ name = fold, fold = true }, whole[fold](whole), whole)
            local x = terms_of(random, dtype, fold, shape, planted)
            add({ name = fold, fold = true, axis = axis }, x[fold](x, axis), x)
          end
        end
      end)
    end)
  end

  it("dot takes every dtype, and mixed ones", function()
    local random = numbers.generator(40)
    judge(function(add)
      local taken = dtypes_at(1)
      for i = 1, #taken + (sampling.IS_EXHAUSTIVE and 3 or 1) do
        local x = terms_of(random, taken[i] or random.pick(DTYPES), "sum", 1031, {})
        local y = terms_of(random, taken[i] or random.pick(DTYPES), "sum", 1031, {})
        add({ name = "dot" }, x:dot(y), x, y)
      end
    end)
  end)
end)
