local child = require "spec.support.child"
local shell = require "spec.support.shell"

-- The choice of a process for one layer, printed. With `slow`, it tunes first, on a clock by which every
-- variant but the last takes long.
local function choice_in(cache, data)
  local output, code = child.try({ env = { LUNACL_CACHE_DIR = cache.path }, data = data }, function(cl, _, own)
    local conv, core, launch = require "lunacl.conv", require "lunacl.core", require "lunacl.linalg.launch"
    local dev, add, label = cl.device(), launch.add, nil
    local x, w = dev:buffer("float32", { 2, 24, 20, 20 }):fill(1), dev:buffer("float32", { 40, 24, 3, 3 }):fill(1)
    function launch.add(plan, build, ...)
      label = require("lunacl.linalg.candidates").label(build.variant)
      return add(plan, build, ...)
    end
    conv.conv2d(x, w)
    if own.tunes then
      local clock, last = 0, { done = 0, total = 2 }
      function core.now()
        clock = clock + (last.done + 1 == last.total and 1 or 50)
        return clock
      end
      local results = conv.tune(x, w, {
        progress = function(progress)
          assert.equal(last.done + 1, progress.done)
          last = progress
        end,
      })
      assert.same({ 1, last.total, label, true }, { #results, last.done, results[1].variant, results[1].saved })
      assert.is_true(results[1].seconds < results[1].before)
      label = nil
    end
    assert.equal(216, conv.conv2d(x, w):max())
    io.write(label)
  end)
  assert(code == 0, output)
  return output
end

describe("conv.tune #compiles", function()
  it("takes the quickest variant from then on, in other processes too, and a damaged record costs only that", function()
    local cache <close> = shell.folder()
    local usual, tuned = choice_in(cache, {}), choice_in(cache, { tunes = true })
    assert.not_equal(usual, tuned)
    assert.equal(tuned, choice_in(cache, {}))
    local record = shell.run("grep -l 'lunacl tuning' %s/*", cache.path):match "[^\n]+"
    local text = shell.read(record)
    for _, damaged in ipairs { text:sub(1, -3), text:sub(1, -2) .. "?", "" } do
      shell.write(record, damaged)
      assert.equal(usual, choice_in(cache, {}))
    end
  end)

  it("corrects its estimates for other layers, and ignores a record that makes no sense", function()
    child.run_cold({}, function(cl)
      local product, kind_of = require "lunacl.linalg.product", require("lunacl.linalg.candidates").kind
      local records, tune = require "lunacl.linalg.records", require "lunacl.linalg.tune"
      local dev, other = cl.device(), require("spec.support.problem_of").layer { { 3, 50, 30, 30 }, { 70, 50, 1, 1 } }
      local function first()
        return product.candidates(require "lunacl.plan"(dev:info(), dev), other)[1]
      end
      local a, usual = dev:buffer("float32", { 64, 64 }), first()
      local tasks = tune.gather(function()
        a:matmul(a)
        a:matmul(a)
      end)
      assert.equal(1, #tune.run(tasks, nil, true))
      assert.is_number(records.factors(dev)[kind_of(tasks[1].variants[1])])
      records.set_factors(dev, { [kind_of(usual)] = 100 })
      assert.not_equal(usual.tiling, first().tiling)
      records.set_factors(dev, { ["\t0\n"] = 0 })
      records.set_best(dev, other, "no such variant")
      assert.equal(usual.tiling, first().tiling)
    end)
  end)

  it("names what is wrong with its arguments", function()
    local conv, x = require "lunacl.conv", require("lunacl").device():buffer("float32", { 2, 2 })
    assert.raises("invalid", "subject must be a buffer, a function or a table", conv.tune, "all")
    assert.raises("invalid", "w is [2, 2]", conv.tune, x, x)
    assert.raises("invalid", "dtype must be one of floats", conv.tune, { dtype = "int8" })
    assert.raises("invalid", "progress must be a function", conv.tune, print, { progress = true })
  end)
end)

describe("lunacl tune #compiles", function()
  it("tunes a script's own calls, and says so if it cannot save what it found", function()
    local folder <close> = shell.folder()
    local script =
      shell.write(folder / "a.lua", 'local a = require("lunacl").device():buffer("float32", {9, 9}); a:matmul(a)')
    local said = shell.run("LUNACL_CACHE_DIR=%s bin/lunacl tune %s", folder.path, script)
    assert.contains(said, "tuning: ", "kernels, 100.0%", "matmul of float32: 1 x 9 channels, 9 pixels, depth 9: ")
    local output, code = shell.try("LUNACL_CACHE_DIR=off bin/lunacl tune %s", script)
    assert.contains(code .. output, "1tuning", "cannot be saved")
  end)
end)
