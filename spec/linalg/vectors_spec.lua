local child = require "spec.support.child"

describe("a CPU's vector of float16", function()
  -- With a second use of the bits, x86 loads them in an instruction of its own, which may insist on an alignment.
  it("is read from any element of an array", function()
    child.run({}, function(cl)
      local source = require("lunacl.runtime.kernel_files").source(
        "common/macros",
        "common/halves",
        "matmul/product",
        "matmul/vectors"
      ) .. [[
        kernel void read_twice(global const ushort *x, int first, global float *values, global ushort *bits) {
          const VECTOR read = READ_LANES(x + first);
          STORE(LOAD(0, x + first), 0, bits);
          STORE(read, 0, values);
        }]]
      local dev = cl.device()
      local x = dev:arange(24):astype "float16"
      local row = x:reshape(1, 1, 24)
      local geometry = require("lunacl.conv.geometry").forward(row.shape, row.shape, {}, 1)
      local problem = require("lunacl.conv.problems").forward(geometry, "float16", { x = row, w = row, y = row })
      local defines = require("lunacl.linalg.launch").defines(problem)
      for _, lanes in ipairs { 8, 16 } do
        defines.LANES, defines.MASK, defines.CARRY_EVERY = lanes, "int", 0
        local read_twice = dev:kernel(source, { defines = defines })
        local values, bits = dev:buffer("float32", lanes), dev:buffer("uint16", lanes)
        for first = 0, 8 do
          read_twice(1, x:bitcast "uint16", first, values, bits)
          assert.same(x:view(first + 1, lanes):totable(), values:totable())
        end
      end
    end)
  end)
end)
