-- A short, seeded round of what `make fuzz` does for minutes, and the inputs that it has found.
local child = require "spec.support.child"
local fuzzer = require "spec.fuzz.fuzzer"
local targets = require "spec.fuzz.targets"

describe("the fuzzer", function()
  it("finds a fault that lies behind several branches, and takes a refusal for none", function()
    local target = { seeds = { "" }, words = { "a", "b", "c", "d", "e" }, refusal = "invalid" }
    function target.try(input)
      if input:sub(1, 2) ~= "ab" then
        require("lunacl.support.errors").invalid "refused"
      elseif input:sub(3, 4) == "cd" then
        error("the fault", 0)
      end
    end
    local finds = fuzzer.run(target, 1, function(tries)
      return tries < 20000
    end).finds
    assert.equal("abcd", finds["the fault"].input:sub(1, 4))
    assert.is_nil(next(finds, next(finds)))
  end)
end)

describe("damaged input gets a sound result or a clear error from the parser of", function()
  for name in pairs(targets) do
    it(name, function()
      local cache <close> = require("spec.support.shell").folder()
      child.run({ data = name, env = { LUNACL_CACHE_DIR = cache.path } }, function(_, _, which)
        local folder <close> = require("spec.support.shell").folder()
        local report = require("spec.fuzz.fuzzer").run(require("spec.fuzz.targets")[which](folder), 9, function(tries)
          return tries < 1000
        end)
        assert.same({}, report.finds)
        assert.is_true(report.taken > 5)
      end)
    end)
  end
end)

-- These are so long that a pattern which backtracks would outlast the child's time limit.
describe("a flood is no hang", function()
  it("in the variables of an expression, or in its code", function()
    child.run({}, function()
      local judge, target = require("spec.fuzz.fuzzer").judge, require("spec.fuzz.targets").expressions()
      for _, input in ipairs { "x,%sy|x", "x|x%s+ 1", "x|x%s// and so on" } do
        for _, flood in ipairs { " ", "m", ";" } do
          assert.is_nil((judge(target, input:gsub("%%s", flood:rep(1 << 21)))))
        end
      end
    end)
  end)
end)
