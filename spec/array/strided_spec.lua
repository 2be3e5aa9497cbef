-- The operations beside NumPy's, on views that lie in memory in any way.
local against_numpy = require "spec.support.against_numpy"
local cl = require "lunacl"
local numbers = require "spec.support.numbers"

local dev = cl.device()

-- `work` gets what adds a case, a maker of seeded arrays, and the dice. Half of the arrays are scattered.
local function judge(seed, work)
  local random = numbers.generator(seed)
  against_numpy.judge(dev, function(add)
    work(add, function(dtype, shape, with_edges, is_plain)
      local x = against_numpy.array(dev, random, dtype, shape, with_edges)
      return (is_plain or is_plain == nil and random.integer(0, 1) == 0) and x or against_numpy.scattered(random, x)
    end, random)
  end)
end

local function from_zero(axes)
  local spelt = {}
  for i, axis in ipairs(axes) do
    spelt[i] = axis - 1 .. ","
  end
  return "(" .. table.concat(spelt) .. ")"
end

-- Short and long rows, tall and wide, whole vectors and ragged ones, and more axes than most builds have.
local SHAPES =
  { { 1 }, { 70001 }, { 2, 8208 }, { 9001, 3 }, { 3, 9001 }, { 260, 132 }, { 5, 37, 41 }, { 3, 2, 4, 2, 3, 5 } }

describe("on views, as in NumPy,", function()
  it("operands broadcast", function()
    judge(1, function(add, array, random)
      for _ = 1, 3 do
        for _, shape in ipairs(SHAPES) do
          local other = { table.unpack(shape, random.integer(1, #shape)) }
          other[random.integer(1, #other)] = 1
          local x, y = array("float32", shape), array("float32", random.pick { shape, other })
          add({ python = "x - y" }, x - y, x, y)
        end
      end
    end)
  end)

  it("a copy is transposed whether or not its sides are whole blocks #kernels", function()
    for _, shape in ipairs { { 2, 16, 160 }, { 1, 531, 70 }, { 3, 17, 2001 } } do
      local x = dev:arange(shape[1] * shape[2] * shape[3]):reshape(shape)
      assert.equal(0, x:transpose(1, 3, 2):ne(x:permute(1, 3, 2)):sum())
    end
  end)

  it("copies are transposed, in tiles and in registers #slow", function()
    judge(2, function(add, array)
      for i, case in ipairs {
        { "float32", { 301, 259 }, { 2, 1 } },
        { "float32", { 25001, 3 }, { 2, 1 } },
        { "float32", { 2, 35001 }, { 2, 1 } },
        { "float32", { 7, 100, 110 }, { 1, 3, 2 } },
        { "float32", { 9, 31, 17, 15 }, { 4, 3, 2, 1 } },
        { "float32", { 151, 160, 3 }, { 2, 1, 3 } },
        { "uint8", { 170, 140, 3 }, { 3, 1, 2 } },
        { "uint8", { 3, 144, 160 }, { 2, 3, 1 } },
        { "uint8", { 2, 80, 160, 3 }, { 1, 4, 2, 3 } },
        { "float32", { 3301, 21 }, { 2, 1 } },
        { "uint8", { 130, 140, 5 }, { 2, 1, 3 } },
        { "int64", { 3, 290, 90 }, { 3, 1, 2 } },
      } do
        local x = array(case[1], case[2], false, i ~= 4 and i ~= 5)
        add({ python = "x.transpose" .. from_zero(case[3]) }, x:transpose(case[3]), x)
      end
      local x = array("float32", { 301, 259 }, false, true)
      add({ python = "x.T * 3" }, x:permute() * 3, x)
    end)
  end)

  for _, case in ipairs {
    { "sum", "int16", "x.sum(%s, 'int64', keepdims=%s)" },
    { "mean", "float32", "x.mean(%s, 'float64', keepdims=%s)", 1e-4 },
    { "argmax", "float32", "argmax(x, %s, %s)" },
    { "var", "float32", "x.var(%s, 'float64', keepdims=%s)", 1e-5 },
  } do
    local name, dtype, python, tolerance = table.unpack(case)
    it(name .. " folds any axes", function()
      judge(#name, function(add, array, random)
        for _, shape in ipairs(SHAPES) do
          for turn = 1, 2 * math.min(#shape, 3) do
            local x, axes = array(dtype, shape, name == "argmax", turn % 2 == 0), { (turn - 1) // 2 + 1 }
            local other = random.integer(1, #shape)
            axes[2] = #shape > 2 and other ~= axes[1] and other or nil
            local keepdims = #axes == #shape or random.pick { true, false }
            local spelt = python:format(from_zero(axes), keepdims and "True" or "False")
            add(
              { python = spelt, dtype = tolerance and dtype, tolerance = tolerance },
              x[name](x, { axis = axes, keepdims = keepdims }),
              x
            )
          end
        end
      end)
    end)
  end

  it("var folds short rows, of the lengths where a GPU changes its form", function()
    judge(8, function(add, array)
      for _, length in ipairs { 4, 5, 12, 13, 16, 17, 24, 25, 512, 513 } do
        local x = array("float32", { 301, length }, false, true)
        add({ python = "x.var(1, 'float64')", dtype = "float32", tolerance = 1e-5 }, x:var(2), x)
      end
    end)
  end)

  it("std takes ddof, and keeps its digits far from zero", function()
    judge(3, function(add, array)
      local x, wide = array("float32", { 40, 300 }) * 2 ^ -12 + 30000, array("int32", { 5, 70 })
      add(
        { python = "x.std(1, 'float64', ddof=1)", dtype = "float32", tolerance = 1e-5 },
        x:std { axis = -1, ddof = 1 },
        x
      )
      add({ python = "x.std(None, 'float64')", dtype = "widest", tolerance = 1e-5 }, wide:std(), wide)
    end)
  end)

  it("cumsum runs along any axis, or all", function()
    judge(4, function(add, array)
      for _, shape in ipairs(SHAPES) do
        local x = array("int8", shape)
        add({ python = "x.cumsum(None, 'int64')" }, x:cumsum(), x)
        for axis = 1, math.min(#shape, 2) do
          add({ python = ("x.cumsum(%d, 'int64')"):format(axis - 1) }, x:cumsum(axis), x)
        end
      end
      local floats = array("float32", { 3, 3000 }):abs()
      floats[2][2000] = math.huge
      add({ python = "x.cumsum(1, 'float64')", dtype = "float32", tolerance = 1e-5 }, floats:cumsum(-1), floats)
    end)
  end)

  for dtype, shapes in pairs {
    float32 = SHAPES,
    int8 = { { 3, 9001 } },
    uint64 = { { 2, 8208 } },
    float16 = { { 260, 132 } },
  } do
    it("sort, argsort and topk order " .. dtype .. (dtype == "float32" and "" or " #costly"), function()
      judge(5, function(add, array, random)
        for _, shape in ipairs(shapes) do
          for axis = math.max(1, #shape - 1), #shape do
            local x, descending = array(dtype, shape, true), random.pick { true, false }
            local order = ("stable_order(x, %d, %s)"):format(axis - 1, descending and "True" or "False")
            local sorted, k =
              ("np.take_along_axis(x, %s, %d)"):format(order, axis - 1), random.pick { 1, shape[axis] // 3 + 1 }
            add({ python = sorted }, x:sort { axis = axis, descending = descending }, x)
            add({ python = order .. " + 1" }, x:argsort { axis = axis, descending = descending }, x)
            local values, places = x:topk(k, { axis = axis, largest = descending })
            add({ python = ("%s.take(range(%d), %d)"):format(sorted, k, axis - 1) }, values, x)
            add({ python = ("%s.take(range(%d), %d) + 1"):format(order, k, axis - 1) }, places, x)
          end
        end
      end)
    end)
  end

  it("masks pick elements and rows, and assign to them", function()
    judge(6, function(add, array, random)
      for _, shape in ipairs { table.unpack(SHAPES, 1, 7) } do
        local x, mask = array("float32", shape), array("bool", { table.unpack(shape, 1, random.integer(1, #shape)) })
        local picked, before = x[mask], x:copy()
        add({ python = "x[y]" }, picked, x, mask)
        add({ python = "assigned(x, y, z)" }, x:set(mask, picked:flip()), before, mask, picked:flip())
        add({ python = "assigned(x, y, 7)" }, x:set(mask, 7), before, mask)
      end
    end)
  end)

  it("take picks along any axis, or among all elements", function()
    judge(7, function(add, array, random)
      for _, shape in ipairs { table.unpack(SHAPES, 1, 7) } do
        for axis = 0, #shape do
          local x = array("float32", shape)
          local count, indices = shape[axis] or #x, {}
          for i = 1, 12 do
            indices[i] = random.integer(1, count) * random.pick { 1, -1 }
          end
          indices = dev:array(indices, "int32"):reshape(3, 4):permute()
          local spelt = ("x.take(y - (y > 0), %s)"):format(axis > 0 and axis - 1 or "None")
          add({ python = spelt }, x:take(indices, axis > 0 and axis or nil), x, indices)
        end
      end
    end)
  end)

  it("histogram counts between NumPy's edges", function()
    judge(8, function(add, array)
      local x, bytes = array("float32", { 260, 132 }, true), array("uint8", 70001)
      add({ python = "np.histogram(x, 10, (0, 2.5))[0]" }, x:histogram(10, { low = 0, high = 2.5 }), x)
      add({ python = "np.histogram(x, 8192, (-64, 64))[0]" }, x:histogram(8192, { low = -64, high = 64 }), x)
      add({ python = "np.histogram(x, 51)[0]" }, bytes:histogram(51), bytes)
      add({ python = "np.histogram(x, 4)[0]" }, bytes:fill(9):histogram(4), bytes)
      local tenths = dev:array { 0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1 }
      if dev:info().float64 then
        add({ python = "np.histogram(x, np.linspace(0, 1, 11).astype(F32))[0]" }, tenths:histogram(), tenths)
      end
    end)
  end)

  it("concat, stack and pad copy parts together", function()
    judge(9, function(add, array, random)
      for axis = 1, 3 do
        local shape = { 3, 4, 5 }
        local x, y = array("float32", shape), array("int8", shape)
        add({ python = ("np.stack([x, y], %d)"):format(axis) }, cl.stack({ x, y }, axis + 1), x, y)
        shape[axis] = 2
        y = array("float32", shape)
        add({ python = ("np.concatenate([x, y, x], %d)"):format(axis - 1) }, cl.concat({ x, y, x }, axis - 4), x, y)
      end
      for _, names in ipairs {
        { "constant", "constant" },
        { "nearest", "edge" },
        { "reflect", "symmetric" },
        { "mirror", "reflect" },
        { "wrap", "wrap" },
      } do
        for _, shape in ipairs { { 1, 2 }, { 3, 5 } } do
          local x, sides = array("float32", shape), random.integers(4, 0, 13)
          local padded = x:pad({ { sides[1], sides[2] }, { sides[3], sides[4] } }, { border = names[1] })
          add({ python = ("padded(x, '%s', ((%d, %d), (%d, %d)))"):format(names[2], table.unpack(sides)) }, padded, x)
        end
      end
    end)
  end)
end)
