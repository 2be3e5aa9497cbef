local candidates = require "lunacl.linalg.candidates"
local cl = require "lunacl"
local devices = require "spec.support.devices"
local numbers = require "spec.support.numbers"
local problem_of = require "spec.support.problem_of"
local run = require "spec.support.repacked_layer"
local variants = require "spec.support.variants"

local dev = cl.device()
local NAN, INF = 0 / 0, math.huge

local TILINGS = variants.runs_repacked(dev) and { "4 6x4x16", "2 4x3x8" } or {}

describe("Winograd's method", function()
  local function kind_of(layer, dtype)
    layer.channels_last = true
    return candidates.list(devices.cpu, problem_of.layer(layer, dtype))[1].work.kind
  end

  it("is chosen for 3 x 3 layers of stride 1 with enough channels", function()
    local x, w = { 1, 64, 56, 56 }, { 64, 64, 3, 3 }
    assert.equal("winograd", kind_of { x, w, padding = 1 })
    assert.equal("outer", kind_of { x, w, stride = 2 })
    assert.equal("outer", kind_of({ x, w }, "float64"))
    assert.equal("outer", kind_of { { 1, 3, 56, 56 }, { 64, 3, 3, 3 } })
  end)
end)

for number, tiling in ipairs(TILINGS) do
  local function expect_right(case, bound)
    local actual, expected, shape = run(case, "^winograd " .. tiling)
    local relative = numbers.error_of_finite(actual, expected)
    assert(relative < (bound or 3e-6), ("the relative error is %g"):format(relative))
    return actual, expected, shape
  end

  local function square(changes)
    return { { 1, 16, 10, 10 }, { 16, 16, 3, 3 }, padding = 1, x = changes.x, w = changes.w }
  end

  describe("winograd " .. tiling, function()
    it("takes any padding, dilation and groups, with ragged tiles and channels #kernels", function()
      expect_right { { 2, 34, 5, 7 }, { 38, 17, 3, 3 }, padding = { 0, 3, 1, 2 }, groups = 2, finished = true }
      expect_right { { 1, 16, 7, 11 }, { 3, 16, 3, 3 }, padding = 2, dilation = { 2, 3 } }
    end)

    it("goes on across chunks, panels and blocks", function()
      expect_right { { 1, 70, 5, 6 }, { 81, 70, 3, 3 }, padding = 1, finished = true }
      expect_right { { 3, 16, 43, 41 }, { 2, 16, 3, 3 }, padding = 1 }
      expect_right { { 1, 18, 6, 6 }, { 16, 18, 3, 3 }, is_transposed = true }
    end)

    it("keeps NaN and infinities within their windows #kernels", function()
      for _, value in ipairs { NAN, INF } do
        expect_right(square {
          x = function(_, _, input, row, column)
            return input == 3 and (row == 4 and column == 6 or row == 9 and column == 1) and value
          end,
        })
      end
    end)

    it("lets a weight that is not finite reach its own channel alone", function()
      expect_right(square {
        w = function(_, channel, input, row, column)
          return channel == 5 and input == 1 and row == 3 and column == 1 and -INF
        end,
      })
    end)

    it("does not overflow where the definition does not", function()
      expect_right(square {
        x = function(x)
          return x * 3e38
        end,
        w = function(w)
          return w / 256
        end,
      })
    end)

    it("lets no bright pixel spoil a faint window, and gives zero for a window of zeroes", function()
      for _, faint in ipairs { 0.1, 1e-3, 1e-9, 0 } do
        for spot = 3, 6 do
          local actual, expected = expect_right(square {
            x = function(x, _, _, row, column)
              return row == spot and column == 9 - spot and x or x * faint
            end,
          })
          for i, value in ipairs(actual) do
            local is_lit = math.abs((i - 1) // 10 % 10 + 1 - spot) < 2 and math.abs((i - 1) % 10 - 8 + spot) < 2
            assert(is_lit or math.abs(value - expected[i]) <= 1e-4 * faint, "a faint window is spoilt")
          end
        end
      end
    end)

    it(
      "keeps the promised error where all input channels are alike, so that every rounding errs the same way",
      function()
        local case = { { 1, 1024, 6, 6 }, { 4, 1024, 3, 3 } }
        function case.x(_, _, _, row, column)
          return math.sin(row * 17 + column * column * 5)
        end
        function case.w(_, channel, _, row, column)
          return math.sin(channel * 3 + row * row * 7 + column * 11)
        end
        expect_right(case, 1e-5)
      end
    )

    if number == 1 then
      it("takes a third axis of any kind, and halves #long", function()
        local case = { { 1, 16, 5, 4, 6 }, { 17, 16, 2, 3, 3 }, padding = { 1, 3, 1 }, stride = { 2, 1, 1 } }
        case.dtype, case.finished = "float16", true
        expect_right(case, 5e-4)
      end)
    end
  end)
end
