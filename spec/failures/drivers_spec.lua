-- The habits of other makers' drivers.
local child = require "spec.support.child"

describe("a device that allows a kernel few bytes of arguments", function()
  it("tells how many", function()
    child.run({ faults = { max_parameter_size = 12 } }, function(cl)
      local dev = cl.device()
      assert.equal(12, dev:info().max_parameter_size)
      local add = dev:kernel "kernel void add(global float *x, float y) { x[get_global_id(0)] += y; }"
      local x = dev:array { 1 }
      add(1, x, 1)
      assert.equal(2, x[1])
      require("spec.faults").set { max_parameter_size = 11 }
      assert.raises("invalid", "CL_INVALID_ARG_SIZE", add, 1, x, 2)
    end)
  end)
end)
