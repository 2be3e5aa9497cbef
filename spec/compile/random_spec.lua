-- Seeded random programs, compiled against plain. spec/support/programs.lua says what they do.
local child = require "spec.support.child"
local cl = require "lunacl"
local programs = require "spec.support.programs"
local sampling = require "spec.support.sampling"

local dev, SCALE = cl.device(), sampling.IS_EXHAUSTIVE and 8 or 1

describe("a compiled program does what it does by itself", function()
  it("with views, writes, branches, errors and kept values #kernels", function()
    for seed = 1, 2 * SCALE do
      programs.compare(dev, seed, 10, programs.CHEAP)
    end
  end)

  it("with layers, folds and sorts too", function()
    for seed = 101, 100 + SCALE do
      programs.compare(dev, seed, 12, programs.ALL)
    end
  end)

  it("when its layers want their channels last, and repack their weights", function()
    local _ <close> = require "spec.support.repacking"()
    for seed = 201, 200 + SCALE do
      programs.compare(dev, seed, 10, programs.ALL, nil, "two layers, with another move between them")
    end
  end)

  it("when the collector is incremental, and slow to find what is dead", function()
    child.run({ data = 2 * SCALE }, function(own, _, count)
      collectgarbage "incremental"
      local random = require "spec.support.programs"
      for seed = 1, count do
        random.compare(own.device(), seed, 10, random.CHEAP)
      end
    end)
  end)

  it("or raises an error of lunacl's, whichever allocation or launch fails, and is right afterwards", function()
    child.run({ faults = { patient = true }, data = sampling.IS_EXHAUSTIVE and 1 or 7 }, function(own, faults, step)
      local random, after, failures = require "spec.support.programs", 0, 0
      repeat
        local hits
        local failed = random.compare(own.device(), 1 + after % 2, 10, random.CHEAP, function(is_on)
          hits = faults.counts().hits
          faults.fail(
            ({ "clCreateBuffer", "clEnqueueNDRangeKernel" })[after // step % 2 + 1],
            -4,
            after,
            is_on and 1 + after % 3 * 4 or 0
          )
        end)
        after, failures = after + step, failures + (failed and 1 or 0)
      until hits == 0 and after > 60
      assert.is_true(failures > 0)
      own.device():reset()
      assert.same({ 0, 0 }, { faults.counts().buffers, faults.counts().events })
    end)
  end)
end)
