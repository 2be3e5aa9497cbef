local child = require "spec.support.child"
local cl = require "lunacl"
local shell = require "spec.support.shell"
local spirv = require "lunacl.runtime.spirv"

local dev = cl.device()

describe("a launch", function()
  it("starts at a global offset", function()
    local mark = dev:kernel [[
      kernel void mark(global int *x) { x[4 * get_global_id(1) + get_global_id(0)] = 1 + get_global_offset(0); }]]
    local x = dev:buffer("int32", { 2, 4 })
    mark({ 2, offset = 1 }, x)
    mark({ 2, 1, offset = { 2, 1 }, group = { 2, 1 } }, x)
    mark({ 1, offset = 0 }, x)
    assert.same({ { 1, 2, 2, 0 }, { 0, 0, 3, 3 } }, x:totable())
    for part, size in pairs {
      ["the offset must be 0, a positive integer"] = { 1, offset = -1 },
      ["the offset {1} and the work size {1, 1} differ"] = { 1, 1, offset = 1 },
      ["the offset must be a list, but has the key"] = { 1, offset = { 1, x = 1 } },
      ["overflows"] = { 2, offset = math.maxinteger },
    } do
      assert.raises("invalid", part, mark, size, x)
    end
  end)

  it("takes false for a NULL buffer", function()
    local pick = dev:kernel [[
      kernel void pick(global int *out, global int *a, constant int *b) { *out = (a ? *a : 10) + (b ? *b : 20); }]]
    local out, one, sums = dev:buffer("int32", 1), dev:array({ 1 }, "int32"), {}
    for i, pair in ipairs { { false, false }, { one, false }, { false, one }, { false, false } } do
      pick(1, out, table.unpack(pair))
      sums[i] = out[1]
    end
    assert.same({ 30, 21, 11, 30 }, sums)
    assert.raises("invalid", "got nil; false stands for NULL", pick, 1, out, nil, one)
    assert.raises("invalid", "must be a buffer, got true", pick, 1, out, true, one)
  end)

  it("has a smaller last group where the device and the program allow that", function()
    local source = "kernel void sizes(global int *x) { x[get_global_id(0)] = get_local_size(0); }"
    local x, is_allowed = dev:buffer("int32", 6), dev:info().non_uniform_groups
    local parts = { "not a multiple", is_allowed and "-cl-std=CL2.0" or nil }
    assert.raises("invalid", parts, dev:kernel(source), { 6, group = 4 }, x)
    if is_allowed then
      local flags = "-cl-std=CL" .. (dev:info().version:find "^OpenCL 2" and "2.0" or "3.0")
      dev:kernel(source, { flags = flags })({ 6, group = 4 }, x)
      assert.same({ 4, 4, 4, 4, 2, 2 }, x:totable())
      local uniform = dev:kernel(source, { flags = flags .. " -cl-uniform-work-group-size" })
      assert.raises("invalid", "not a multiple", uniform, { 6, group = 4 }, x)
    end
  end)
end)

describe("a program", function()
  it("lists its kernels", function()
    local program = dev:program "kernel void b(int x) {} void c(void) {} kernel void a(int x) {}"
    assert.same({ "a", "b" }, program:kernel_names())
    assert.same({}, dev:program("void c(void) {}"):kernel_names())
  end)

  it("has the log of a build that succeeded, also from the cache, and prints none of it unasked", function()
    local cache <close> = shell.folder()
    child.run({ env = { LUNACL_CACHE_DIR = cache.path } }, function(own)
      own.device():program "#warning mind the gap\nkernel void f(int x) {}"
    end)
    local said, code = child.try({ env = { LUNACL_CACHE_DIR = cache.path } }, function(own)
      local program = own.device():program "#warning mind the gap\nkernel void f(int x) {}"
      assert.contains(program.log, own.device().platform == "rusticl" and "" or "mind the gap") -- which tells of none
      program:kernel()(1, 1)
      assert.is_nil(own.device():program("kernel void f(int x) {}").log:find "warning")
    end)
    assert.equal(0, code, said)
  end)
end)

describe("SPIR-V", function()
  local module = shell.read "spec/support/spirv/samples.spv"

  it("tells its own signatures #driverless", function()
    local signatures, version, bits = spirv.describe(module)
    local shown = {}
    for i, parameter in ipairs(signatures.scale) do
      shown[i] = ("%s:%d%s"):format(parameter.declaration, parameter.size, parameter.writable and "!" or "")
    end
    assert.equal(
      "global int *x:4!, global const float4 *y:16, int factor:4, local int *spare:4, struct Record record:16",
      table.concat(shown, ", ")
    )
    assert.same({ "1.0", 64 }, { version, bits })
    assert.same({ "image2d", "sampler" }, { signatures.peek[1].kind, signatures.peek[2].kind })
  end)

  it("runs with checked arguments on a device that takes it, and any other says that it does not", function()
    if dev:info().il_versions == "" then
      return assert.raises("invalid", "takes no SPIR-V", dev.program_il, dev, module)
    end
    local program, x = dev:program_il(module), dev:array({ 1, 2 }, "uint32")
    local scale, y, record = program:kernel "scale", dev:array { 0, 0, 0, 10 }, string.pack("<bxxxxxxxff", 1, 0, 20)
    assert.same({ { "peek", "scale" }, "string" }, { program:kernel_names(), type(program.log) })
    scale({ 2, group = 2 }, x, y, 0xFFFFFFFF, 2, record)
    assert.same({ 29, 28 }, x:totable())
    assert.raises("invalid", "(global int *x) must be a buffer of int32", scale, 2, y, y, 1, 2, record)
    assert.raises("invalid", "binary string of 16 bytes", scale, 2, x, y, 1, 2, "short")
    program:kernel "peek"(1, dev:image(dev:array { { 5, 6 } }), dev:sampler(), y)
    assert.equal(6, y[1])
  end)

  it("is refused before the driver sees it if it is cut short, or is something else", function()
    for length = 0, #module // 2, 3 do
      assert.raises("invalid", "spirv ", dev.program_il, dev, module:sub(1, length))
    end
    assert.raises("invalid", "cut short", dev.program_il, dev, module:sub(1, -5))
    assert.raises("invalid", "dev:program takes text", dev.program_il, dev, "kernel void f(int x) { return; }")
    assert.raises("invalid", "spirv must be a string", dev.program_il, dev, 5)
    assert.raises("invalid", "SPIR-V", dev.program_il, dev, module:sub(1, 5) .. "\99" .. module:sub(7))
  end)
end)

describe("a kernel with the name of a built-in function", function()
  it("goes by that name, from a source and from the cache", function()
    child.run_cold({ caches = true }, function(own, faults)
      local device = own.device()
      for _ = 1, 2 do
        local program = device:program [[
          kernel void step(global float *any) { *any += 1; }
          kernel void normalize(global float *x) { *x = sqrt(*x); }]]
        local x, step = device:array { 8 }, program:kernel "step"
        local profile = device:profile(function()
          step(1, x)
          program:kernel "normalize"(1, x)
        end, { quiet = true })
        assert.same({ 3, { "normalize", "step" }, "step" }, { x[1], program:kernel_names(), step.name })
        assert.is_nil((profile[1].name .. profile[2].name .. tostring(program)):find "_cl_")
        assert.raises("invalid", "kernel step: argument 1 (global float *any)", step, 1)
      end
      assert.equal(1, faults.counts().source_builds)
      assert.equal("_cl_own", device:kernel("kernel void _cl_own(global int *x) {}").name)
    end)
  end)
end)
