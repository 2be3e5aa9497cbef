-- What a launch makes of each kind of parameter, and the sources and flags that trip drivers.
local child = require "spec.support.child"
local cl = require "lunacl"
local signature = require "lunacl.runtime.signature"

local dev = cl.device()

describe("a local parameter", function()
  it("is given a number of what it points to, be that an array, a vector or a struct", function()
    local most = dev:info().local_memory
    for declaration, size in pairs {
      ["float (*t)[16]"] = 64,
      ["short (*t)[3][5]"] = 30,
      ["float3 (*t)[2]"] = 32,
      ["Pair (*t)[4]"] = 32,
      ["Row *t"] = 20,
      ["Large *t"] = 400000,
      ["void *t"] = 1,
    } do
      local kernel <close> = dev:kernel(
        "typedef struct { int a, b; } Pair; typedef int Row[5]; typedef struct { int a[100000]; } Large;"
          .. ("kernel void f(local %s) {}"):format(declaration)
      )
      assert.raises("invalid", ("elements of %d bytes"):format(size), kernel, 1, most // size + 1)
    end
  end)

  it("has room for all of its rows", function()
    local transpose = dev:kernel [[
      kernel void transpose(global float *x, local float (*t)[16], local float *guard) {
        const int row = get_local_id(0);
        guard[row] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int i = 0; i < 16; i++) t[row][i] = x[16 * row + i];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int i = 0; i < 16; i++) x[16 * row + i] = t[i][row] + guard[i];
      }]]
    local x = dev:arange(256):reshape(16, 16)
    local expected = x:transpose():read()
    transpose({ 16, group = 16 }, x, 16, 16)
    assert.is_true(expected == x:read())
  end)

  it("of unknown size is refused", function()
    local kernel = dev:kernel "kernel void f(local struct { int a[9]; } *t) {}"
    assert.raises("invalid", "unknown size", kernel, 1, 4)
  end)

  it("is understood in the spelling of other compilers too", function()
    local spellings = { "float (*)[16]", "float __attribute__((address_space(3))) [16]*", "__local float4[4]*" }
    for _, spelling in ipairs(spellings) do
      assert.equal(64, signature.parameter({ space = "local", type = spelling, name = "t" }, {}).size)
    end
  end)
end)

describe("a half parameter", function()
  it("gets the nearest half, which a device without them shows in the bits", function()
    local kernel
    if dev:info().extensions:find "cl_khr_fp16" then
      kernel = dev:kernel [[#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        typedef half Real;
        kernel void f(global ushort *x, Real h, half2 v) { x[0] = as_ushort(h), x[1] = as_ushort(v.y); }]]
    else -- the core is told of halves, where the source has their bits
      local program = dev:program "kernel void f(global ushort *x, ushort h, ushort2 v) { x[0] = h, x[1] = v.y; }"
      kernel = require("lunacl.core").kernel(program, "f", {
        signature.parameter({ space = "global", type = "half*", name = "x" }, {}),
        signature.parameter({ space = "private", type = "half", name = "h" }, {}),
        signature.parameter({ space = "private", type = "half2", name = "v" }, {}),
      })
    end
    local x = dev:buffer("uint16", 2)
    for _, case in ipairs {
      { 2, 0x4000 },
      { -0.1, 0xAE66 },
      { -0.0, 0x8000 },
      { 2049, 0x6800 },
      { 2051, 0x6802 },
      { 2047.9, 0x6800 },
      { 65519, 0x7BFF },
      { 3 * 2 ^ -25, 0x0002 },
      { 2 ^ -14, 0x0400 },
      { -math.huge, 0xFC00 },
    } do
      kernel(1, x, case[1], { 0, case[1] })
      assert.same({ case[2], case[2] }, x:totable())
    end
    assert.raises("invalid", "in the range of float16, got 65520", kernel, 1, x, 65520, { 0, 0 })
  end)
end)

describe("a parameter", function()
  it("that is an image or a sampler under another name takes nothing else", function()
    local x = dev:buffer("float32", 16)
    assert.raises("invalid", "(I a) ", dev:kernel "typedef image2d_t I; kernel void f(I a) {}", 1, x)
    assert.raises(
      "invalid",
      "(S s) ",
      dev:kernel "typedef sampler_t S; kernel void f(S s) {}",
      1,
      "12345678"
    )
    assert.equal(0, x[1])
  end)

  it("that points to vectors of three takes four elements for each", function()
    local kernel = dev:kernel "typedef float3 V; kernel void f(global V *x) { x[get_global_id(0)].z = 1; }"
    for _, shape in ipairs { { 4, 3 }, 9 } do
      assert.raises("invalid", "each vector of three takes four", kernel, 3, dev:buffer("float32", shape))
    end
    local x = dev:buffer("float32", { 3, 4 })
    kernel(3, x)
    assert.equal(1, x[3][3])
  end)

  it("that is a vector takes a list with nothing else in it", function()
    local kernel = dev:kernel "kernel void f(int2 v) {}"
    assert.raises("invalid", "also has the key 5", kernel, 1, { 1, 2, [5] = 3 })
    assert.raises("invalid", "has the key 3", kernel, { 1, group = { 1, [3] = 1 } }, { 1, 2 })
  end)
end)

describe("a source", function()
  it("is compiled as it was written, also where the driver cannot describe a kernel with no parameters", function()
    for _, nvidia in ipairs { false, true } do
      child.run_cold({ faults = { nvidia = nvidia } }, function(own)
        local device = own.device()
        local x = device:buffer("int32", 1)
        for _, source in ipairs {
          "// Used by the kernel below.\nint f(void) { return 7; }\nvoid g(void) {}\n",
          "// Used by the kernel below.\nvoid g(void) {}\nint f(void) { g(); return 7; }\n",
          "// kernel void g()\nint f(void) { return 7; }\nkernel void idle() {}\n",
          "#define NONE\nint f(void) { return 7; }\nkernel void idle(NONE) {}\n",
        } do
          local program = device:program(source .. "kernel void set(global int *x) { *x = f(); }")
          program:kernel "set"(1, x:fill(0))
          assert.equal(7, x[1])
          assert.raises("invalid", "(global int *x)", program:kernel "set", 1, 1)
          local _ = source:find "idle" and program:kernel "idle"(1)
        end
      end)
    end
  end)

  it("with no kernel is told so", function()
    for _, source in ipairs { "", "int f(void) { return 1; }" } do
      assert.matches("invalid: the source defines no kernel$", select(2, pcall(dev.kernel, dev, source)))
    end
  end)

  it("or flags that would end the process inside a driver are refused", function()
    child.run({}, function(own)
      local device, source = own.device(), "kernel void f(int x) {}"
      local faults = { ["-I"] = "end in -I", ["-w -D "] = "end in -D", ['-I "a'] = "quotation", ["\0"] = "NUL" }
      for flags, part in pairs(faults) do
        assert.raises("invalid", { "flags", part }, device.kernel, device, source, { flags = flags })
      end
      assert.raises("invalid", "300 letters", device.kernel, device, (source:gsub("f", ("f"):rep(300))))
      device:kernel((source:gsub("f", ("f"):rep(250))))(1, 1)
      device:finish()
    end)
  end)
end)

describe("an argument that the driver refuses", function()
  it("is invalid, and the device goes on", function()
    child.run({ faults = {} }, function(own, faults)
      local device = own.device()
      local set, x = device:kernel "kernel void set(global int *x) { *x = 1; }", device:buffer("int32", 1)
      for _, status in ipairs { -13, -38, -41, -59 } do
        faults.fail("clSetKernelArg", status, 0, 1)
        assert.raises("invalid", { "launch kernel set", tostring(status) }, set, 1, x)
      end
      set(1, x)
      assert.equal(1, x[1])
    end)
  end)
end)
