-- The fault layer's watchdog has a clock of its own, so these launches are long only by that.
local child = require "spec.support.child"

local function on(card, work)
  child.run({ faults = { gpu = true, watchdog = true, [card] = true } }, work)
end

describe("a display's watchdog", function()
  it("resets the card at a long launch, but not at the pieces of one", function()
    on("small_radeon", function(cl, faults)
      local dev, pieces = cl.device(), require "lunacl.runtime.pieces"
      local source = require("lunacl.runtime.kernel_files").source "common/macros"
        .. "KERNEL count(global int *x) { x[ITEM_NUMBER] += ITEM_NUMBER; }"
      local kernel, x = dev:kernel(source, { defines = { GROUP = 2 } }), dev:buffer("int32", 20000)
      local launch = pieces.launcher(kernel, 10000, 2, 1e10)
      faults.set { step_nanoseconds = 1000000 }
      launch(x)
      local before = faults.counts().launches
      launch(x)
      assert.near(100, faults.counts().launches - before, 10)
      assert.is_true(faults.counts().longest_milliseconds < 300)
      for i, value in ipairs(x:totable()) do
        assert(value == 2 * (i - 1))
      end
      kernel(#x, x)
      assert.raises("device_lost", "count", x.read, x)
    end)
  end)

  it("is not escaped at the price of a wrong result, on a driver that ignores offsets", function()
    child.run_cold({ faults = { gpu = true } }, function(cl, faults)
      faults.miscompile("number_items", " + get_global_offset(0)", "")
      local launch = require("lunacl.runtime.pieces").launcher(cl.device():kernel "kernel void idle() {}", 9, 1, 1e10)
      assert.raises("build", "a launch with an offset", launch)
    end)
  end)

  it("spares a convolution and a matmul, which keep their bits #long", function()
    on("intel_igpu", function(cl, faults)
      local dev, conv = cl.device(), require "lunacl.conv"
      -- Small integers make every order of the sums exact.
      local function sevens(shape)
        local count, values = require("lunacl.support.shapes").count(shape), {}
        for i = 1, 7 do
          values[i] = ("f"):pack(i - 3)
        end
        return dev:empty("float32", shape):write(table.concat(values):rep(count // 7 + 1):sub(1, 4 * count))
      end
      local x, w, bias = sevens { 112, 64, 16, 16 }, sevens { 64, 64, 3, 3 }, sevens { 64 }
      local options = { padding = 1, bias = bias, relu = true, residual = sevens(x.shape), precision = "direct" }
      local a, b = sevens { 7 * 128, 512 }, sevens { 512, 1792 }
      faults.set { step_nanoseconds = 12000000 }
      local y, product = conv.conv2d(x, w, options):read(), a:matmul(b):read()
      assert.is_true(faults.counts().longest_milliseconds < 1500)
      -- The inputs repeat after 7 images or rows, and so must the outputs, in whichever piece they fall.
      assert.is_true(y == y:sub(1, #y // 16):rep(16) and product == product:sub(1, #product // 128):rep(128))
      local expected = 0
      for k = 0, 511 do
        expected = expected + (k % 7 - 2) * (k * 1792 % 7 - 2)
      end
      assert.equal(expected, (("f"):unpack(product)))
    end)
  end)

  it("has Winograd's stages cut too, which keep their bits #long", function()
    on("intel_igpu", function(cl, faults)
      local dev, conv = cl.device(), require "lunacl.conv"
      local x, w = dev:random({ 1, 64, 16, 16 }):expand { 256, 64, 16, 16 }, dev:random { 64, 64, 3, 3 }
      local y, launches = nil, {}
      faults.set { step_nanoseconds = 100000 }
      for _, row in ipairs(dev:profile(function()
        y = conv.conv2d(x, w, { padding = 1 }):read()
      end, { quiet = true })) do
        launches[row.name] = row.calls
      end
      assert.is_true(launches.stage_results > 3, "no more than two known answers and one whole launch")
      assert.is_true(y == y:sub(1, #y // 256):rep(256))
    end)
  end)

  it("spares a filter whose sums are too long for one launch, even with no memory to spare", function()
    on("intel_igpu", function(cl, faults)
      local dev, conv = cl.device(), require "lunacl.conv"
      local function flat(shape, value)
        return dev:empty("float32", shape):fill(value)
      end
      local x, taps, out = flat({ 1, 3 }, 0.5), flat({ 2000, 2000 }, 0.25), flat({ 1, 3 }, 0)
      faults.set { step_nanoseconds = 1000 }
      dev:set_limit(dev:memory().used)
      conv.filter2d(x, taps, { method = "direct", out = out })
      assert.same({ { 500000, 500000, 500000 } }, out:totable())
      assert.is_true(faults.counts().longest_milliseconds < 100 and faults.counts().launches > 50)
    end)
  end)

  it("spares scrypt on a card that is far slower than it seems #long", function()
    on("intel_igpu", function(cl, faults)
      local dev, scrypt = cl.device(), require "lunacl.scrypt"
      local function expect_as_on_host(password, salt, cost)
        cost.device = "host"
        local expected = scrypt.derive(password, salt, cost)
        cost.device = dev
        assert.equal(expected, scrypt.derive(password, salt, cost))
      end
      faults.set { step_nanoseconds = 400000 }
      expect_as_on_host("a", "b", { n = 16384, r = 1 })
      local commitment = ("c"):rep(32)
      assert.equal(
        scrypt.labels(commitment, 0, 1, { device = "host" }),
        scrypt.labels(commitment, 0, 1, { device = dev })
      )
      faults.set { step_nanoseconds = 10000 }
      expect_as_on_host(("password"):rep(1 << 15), ("salt"):rep(20001), { n = 2, r = 1, p = 2000 })
      assert.is_true(faults.counts().longest_milliseconds < 400)
      -- With such an r one step is too long, so the host does the work.
      local before = faults.counts().launches
      expect_as_on_host("a", "b", { n = 2, r = 1 << 16 })
      assert.equal(before, faults.counts().launches)
    end)
  end)
end)

describe("an RTX 3080", function()
  it("multiplies float32 without its tensor cores", function()
    on("rtx_3080", function(cl)
      local dev = cl.device()
      local p = require("spec.support.problem_of").layer { { 8, 256, 28, 28 }, { 256, 256, 3, 3 } }
      assert.equal(8, dev:info().nvidia_architecture)
      local first = require("lunacl.linalg.candidates").list(dev:info(), p)[1]
      assert.equal("tiles", (first.inner and first.inner.variant or first).work.kind)
    end)
  end)
end)
