local child = require "spec.support.child"

describe("a compiled function's intermediates", function()
  it("share memory by their lifetimes, and go with no collection", function()
    child.run({}, function(cl)
      local dev = cl.device()
      local x, w = dev:random({ 4096, 32 }, { seed = 1 }), dev:normal({ 32, 32 }, { seed = 2, deviation = 0.2 })
      local net, used =
        cl.compile(function(y)
          for _ = 1, 12 do
            y = y:matmul(w)
          end
          return y
        end), dev:memory().used
      net(x):free()
      collectgarbage "stop"
      local before = dev:memory()
      for _ = 1, 5 do
        net(x):free()
      end
      local after = dev:memory()
      assert.is_true(before.used < used + 2 * w.bytes) -- it may keep w repacked, once for all twelve products
      assert.same({ before.used, before.collections }, { after.used, after.collections })
      assert.is_true(after.peak <= before.used + 2 * x.bytes + 4096)
    end)
  end)

  it("are made a part of the batch at a time under a limit, and else the error says what is short", function()
    child.run({}, function(cl)
      local dev, conv, leave_room = cl.device(), require "lunacl.conv", require "spec.support.leave_room"
      local x, w = dev:random({ 12, 2, 32, 32 }, { seed = 1 }), dev:normal({ 32, 2, 3, 3 }, { seed = 2 })
      local function work(y)
        local wide = conv.max_pool2d(conv.conv2d(y, w, { padding = 1 }), 2)
        return wide:reshape(12, 32, -1):sum(3):softmax(1) -- the last step needs the whole batch
      end
      local expected, net, image = require("spec.support.numbers").flat(work(x)), cl.compile(work), 32 * 32 * 32 * 4
      for _, images in ipairs { 7, 2 } do
        leave_room(dev, images * image)
        assert.raises("out_of_memory", "limit", work, x)
        assert.close_to(expected, net(x), 1e-3)
      end
      leave_room(dev, image // 2)
      assert.close_to(expected, net(x), 1e-3)
      leave_room(dev, 1024)
      assert.raises("out_of_memory", "limit", net, x)
      dev:set_limit()
      assert.close_to(expected, net(x), 1e-3)
    end)
  end)

  it("take such a plan too when the driver has less than it says", function()
    child.run({ faults = {} }, function(cl, faults)
      local dev = cl.device()
      local x, w = dev:random({ 4096, 4 }, { seed = 1 }), dev:normal({ 4, 1024 }, { seed = 2 })
      local function work(y)
        return y:matmul(w):max(2)
      end
      local expected, net = require("spec.support.numbers").flat(work(x)), cl.compile(work)
      dev:collect()
      dev:trim()
      faults.set { real_memory = faults.counts().committed + (6 << 20) }
      assert.raises("out_of_memory", {}, work, x)
      assert.close_to(expected, net(x))
    end)
  end)
end)
