-- ONNX's own tests of its operators, from Debian's libonnx-testdata, or from the folder that ONNX_TESTDATA names.
local cases = require "spec.support.onnx_cases"
local numbers = require "spec.support.numbers"
local sampling = require "spec.support.sampling"
local shell = require "spec.support.shell"
local system = require "lunacl.system"

-- Each case builds a program or two.
local SHORT_SAMPLE, LONG_SAMPLE = 16, 96

-- What these expect is no result of their model.
local UNSOUND = {
  "^test_bernoulli", -- NumPy's random numbers
  "^test_adam_multiple$", -- that of an epsilon which its node lacks
  "^test_resize_downsample_scales_%a+_align_corners$", -- ONNX has since corrected it to ONNX Runtime's
  "^test_maxunpool_export_with_output_shape$", -- likewise
}

local REFUSED = {
  "^test_training_dropout",
  "^test_castlike_.*BFLOAT16", -- an input's shape is not the one that the model declares
}

local function is_among(patterns, name)
  for _, pattern in ipairs(patterns) do
    if name:find(pattern) then
      return true
    end
  end
  return false
end

local names = {}
for _, name in ipairs(system.list(cases.FOLDER) or {}) do
  names[#names + 1] = not is_among(UNSOUND, name) and name or nil
end
table.sort(names)

describe("ONNX's node tests", function()
  it("are installed", function()
    assert.is_true(shell.need(names[1], "libonnx-testdata") and #names > 900)
  end)

  local random, counts = numbers.generator(24), { passed = 0, refused = 0, ["not plain"] = 0, wrong = 0 }
  for i = 1, sampling.IS_EXHAUSTIVE and #names or math.min(#names, SHORT_SAMPLE + LONG_SAMPLE) do
    local other = random.integer(i, #names)
    local name = names[other]
    names[other], names[i] = names[i], name
    it(name .. (i > SHORT_SAMPLE and " #slow" or ""), function()
      local verdict, why = cases.run(cases.FOLDER .. "/" .. name)
      counts[verdict] = counts[verdict] + 1
      local may_refuse = is_among(REFUSED, name) or verdict == "refused" and why:find "has no float64"
      assert(verdict ~= "wrong" and (verdict ~= "refused" or may_refuse), why)
      if verdict == "passed" and not name:find "BFLOAT16" then -- whose files say uint16
        local folder <close> = shell.folder()
        assert.same({ "passed" }, { cases.run(cases.FOLDER .. "/" .. name, folder / "model.onnx") })
      end
    end)
  end

  if sampling.IS_EXHAUSTIVE then
    it("pass nine times in ten, on plain tensors", function()
      assert.is_true(counts.passed >= 9 * (counts.refused + counts.wrong))
    end)
  end
end)
