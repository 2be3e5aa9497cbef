-- variants_spec.lua has this kernel on planar arrays.
local candidates = require "lunacl.linalg.candidates"
local cl = require "lunacl"
local devices = require "spec.support.devices"
local numbers = require "spec.support.numbers"
local problem_of = require "spec.support.problem_of"
local run = require "spec.support.repacked_layer"
local variants = require "spec.support.variants"

local dev = cl.device()
local NAN, INF = 0 / 0, math.huge

local LANES = variants.runs_repacked(dev) and { 16, 8 } or {}

describe("a CPU's layer with channels last", function()
  it("has vectors along its channels, or along its inputs if it has few", function()
    local tilings = {}
    for i, channels in ipairs { 64, 3 } do
      local p = problem_of.layer { { 1, 64, 56, 56 }, { channels, 64, 5, 5 }, channels_last = true }
      assert.is_true(candidates.wants_channels_last(devices.cpu, p))
      tilings[i] = candidates.list(devices.cpu, p)[1].tiling
    end
    assert.same({ "outer 4x3x8", "outer dots 4x3x8" }, tilings)
  end)
end)

for _, lanes in ipairs(LANES) do
  local function expect_right(case, bound)
    local actual, expected = run(case, ("^outer %s%%dx%%dx%d$"):format(case.dots and "dots " or "", lanes))
    local relative = numbers.error_of_finite(actual, expected)
    assert(relative < (bound or 1e-6), ("%s channels: the relative error is %g"):format(case[2][1], relative))
    return actual
  end

  describe(("outer.cl with channels last and %d lanes%s"):format(lanes, lanes == 8 and " #long" or ""), function()
    it("has panels of every width, and any pixels left over #kernels", function()
      for i, channels in ipairs { 5, 16, 17, 40, 64, 70, 113 } do
        expect_right { { 1, 5, 2, 3 + i }, { channels, 5, 2, 2 }, padding = { 0, 0, i % 2, 0 }, finished = i > 2 }
      end
    end)

    it("goes on across chunks, blocks, groups and borders", function()
      expect_right { { 2, 62, 5, 4 }, { 36, 31, 3, 3 }, padding = 2, dilation = { 2, 1 }, groups = 2, finished = true }
      expect_right { { 3, 2, 19, 23 }, { 18, 2, 3, 2 }, padding = 1, stride = { 1, 2 } }
    end)

    it("keeps NaN and infinities of x within their windows #kernels", function()
      local case = { { 1, 3, 4, 9 }, { 16, 3, 3, 3 }, padding = 1 }
      function case.x(_, _, input, row, column)
        return input == 2 and (row == 1 and column == 2 and NAN or row == 4 and column == 9 and -INF)
      end
      expect_right(case)
    end)

    it("multiplies the padding by a weight that is not finite #kernels", function()
      local case = { { 1, 3, 3, 8 }, { 17, 3, 3, 3 }, padding = 1 }
      function case.w(_, channel, input, row, column)
        return channel == 9 and input == 2 and row == 1 and column == 1 and INF
      end
      local channel = table.move(expect_right(case), 8 * 24 + 1, 9 * 24, 1, {})
      assert(channel[1] ~= channel[1] and math.abs(channel[24]) == INF)
    end)

    it("gives a pixel the same bits wherever it lies in a tile", function()
      local case = { { 1, 40, 3, 23 }, { 16, 40, 3, 3 }, padding = 1 }
      function case.x(_, _, input, row)
        return math.sin(input * row)
      end
      local actual = expect_right(case)
      for i, value in ipairs(actual) do
        local column = (i - 1) % 23
        assert.equal(column % 22 == 0 and value or actual[i - column + 1], value)
      end
    end)

    it("has vectors along the inputs for few channels #kernels", function()
      for _, channels in ipairs { 1, 3, 7 } do
        expect_right { { 1, 16, 3, 9 }, { channels, 16, 2, 3 }, padding = 1, finished = true, dots = true }
      end
      local case = { { 1, 16, 3, 8 }, { 2, 16, 3, 3 }, padding = 1, dots = true }
      function case.w(_, channel, input, row)
        return channel == 2 and input == 11 and row == 3 and INF
      end
      expect_right(case)
    end)

    if lanes == 16 then
      it("has them for transposed layers, halves and several chunks too #long", function()
        local case = { { 1, 3, 6, 6 }, { 1056, 3, 4, 4 }, stride = 2, padding = 1, is_transposed = true, dots = true }
        case.dtype = "float16"
        expect_right(case, 5e-4)
      end)

      it("does transposed layers, with phases that have no tap", function()
        local case = { { 2, 20, 9, 8 }, { 6, 20, 3, 2 }, stride = { 2, 3 }, padding = { 1, 0 }, finished = true }
        case.is_transposed = true
        expect_right(case)
      end)

      it("converts halves, in vectors or one by one #long", function()
        for _, inputs in ipairs { 3, 37 } do
          expect_right(
            { { 1, inputs, 5, 7 }, { 20, inputs, 3, 3 }, padding = 1, dtype = "float16", finished = true },
            5e-4
          )
        end
      end)
    end
  end)
end
