-- Every operator, function, fold and conversion beside NumPy's, over every dtype's edges and seeded data.
local against_numpy = require "spec.support.against_numpy"
local cl = require "lunacl"
local dtypes = require "lunacl.support.dtypes"
local numbers = require "spec.support.numbers"

local dev = cl.device()
local edges, draw = against_numpy.edges, against_numpy.draw

local DTYPES = against_numpy.dtypes_of(dev)

local SAMPLED = os.getenv "LUNACL_SPEC_EVERY_DTYPE" ~= "1"

-- Every dtype, or in a sampled run float32 and two of the others, which take turns.
local function dtypes_at(turn)
  if not SAMPLED then
    return DTYPES
  end
  local others = {}
  for _, dtype in ipairs(DTYPES) do
    others[#others + 1] = dtype ~= "float32" and dtype or nil
  end
  return { "float32", others[turn % #others + 1], others[(turn + 5) % #others + 1] }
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

-- An elementwise kernel for a GPU differs only in its count of lanes, so a device that poses as one runs just these.
local POSED = { add = true, minimum = true, negate = true, uint8 = true, float32 = true }

local function tag_of(name)
  return POSED[name] and "" or " #costly"
end

describe("as in NumPy,", function()
  local model = dev:buffer("uint8", 1)
  local operators = getmetatable(model)
  for seed, case in ipairs {
    { "add", operators.__add },
    { "subtract", operators.__sub },
    { "multiply", operators.__mul },
    { "divide", operators.__div },
    { "floor_divide", operators.__idiv },
    { "modulo", operators.__mod },
    { "power", operators.__pow },
    { "minimum", model.minimum },
    { "maximum", model.maximum },
  } do
    local name, work = table.unpack(case)
    it(name .. " takes every dtype, mixed ones, and a number on either side" .. tag_of(name), function()
      local random = numbers.generator(seed)
      judge(function(add)
        local function compare(x, y)
          add({ name = name }, work(x, y), x, y)
        end
        for _, dtype in ipairs(dtypes_at(seed)) do
          if name ~= "subtract" or dtype ~= "bool" then
            compare(operands_of(random, dtype, dtype))
          end
        end
        compare(operands_of(random, random.pick(DTYPES), DTYPES[random.integer(1, #DTYPES - 1)]))
        local integers, floats = operands_of(random, DTYPES[random.integer(1, 8)], "float32")
        for _, number in ipairs { 0, 2, 3 } do
          compare(integers, number)
        end
        for _, number in ipairs { -0.0, 0.1, -3, math.huge } do
          compare(number, floats)
        end
        compare(integers, 2.5)
      end)
    end)
  end

  it("every pair of dtypes meets in one #costly", function()
    local random = numbers.generator(20)
    judge(function(add)
      for i = 1, #DTYPES do
        for j = SAMPLED and math.max(1, i - 1) or 1, i - 1 do
          local x, y = operands_of(random, DTYPES[(i + j) % 2 == 0 and i or j], DTYPES[(i + j) % 2 == 0 and j or i])
          add({ name = "subtract" }, x - y, x, y)
        end
      end
    end)
  end)

  local functions = 0
  for name in
    ("negate abs floor ceil round sqrt exp log log2 log10 sin cos tan asin acos atan sinh cosh tanh"):gmatch "%S+"
  do
    functions = functions + 1
    local taken = dtypes_at(functions)
    it(name .. " takes every dtype" .. tag_of(name), function()
      local random = numbers.generator(#name)
      judge(function(add)
        for _, dtype in ipairs(taken) do
          local x = operands_of(random, dtype)
          if name ~= "negate" or dtype ~= "bool" then
            add({ name = name }, name == "negate" and -x or x[name](x), x)
          end
        end
      end)
    end)
  end

  it("clip takes every dtype, and bounds in either order", function()
    local random = numbers.generator(21)
    judge(function(add)
      for _, dtype in ipairs(dtypes_at(0)) do
        local x, low, high = operands_of(random, dtype, dtype, dtype)
        add({ name = "clip" }, x:clip(low, high), x, low, high)
      end
      local x = dev:arange(5)
      add({ name = "clip" }, x:clip(3, 1), x, 3, 1)
    end)
  end)

  local stored = against_numpy.dtypes_of()
  for turn, from in ipairs(stored) do
    it(from .. " converts to every dtype, on the device and on the host" .. tag_of(from), function()
      local x = operands_of(numbers.generator(22), from)
      judge(function(add)
        for _, to in ipairs(SAMPLED and dtypes.of[from].family ~= "f" and dtypes_at(turn) or stored) do
          add({ name = "astype", to = to }, x:astype(to), x)
          local on_host = require("lunacl.core").convert(x:read(), from, to)
          add({ name = "astype", to = to }, dev:empty(to, #x):write(on_host), x)
        end
      end)
    end)
  end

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
      for i = 1, #taken + 3 do
        local x = terms_of(random, taken[i] or random.pick(DTYPES), "sum", 1031, {})
        local y = terms_of(random, taken[i] or random.pick(DTYPES), "sum", 1031, {})
        add({ name = "dot" }, x:dot(y), x, y)
      end
    end)
  end)
end)
