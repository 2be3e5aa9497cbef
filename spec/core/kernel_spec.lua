local child = require "spec.support.child"
local cl = require "lunacl"
local shell = require "spec.support.shell"

local dev = cl.device()

local program = dev:program(
  [[
  typedef ushort Count;
  typedef struct { int a; float b; } Pair;
  kernel void add(global float *x, float y) { x[get_global_id(0)] += y * SCALE; }
  kernel void mixed(global long *out, char c, Count n, int3 v, Pair p, constant int *table, local int *scratch) {
    scratch[0] = table[0];
    out[0] = c, out[1] = n, out[2] = v.z, out[3] = p.a, out[4] = scratch[0];
  }
  kernel void groups(global uint *out) { out[0] = get_local_size(0), out[1] = get_num_groups(1); }
  kernel __attribute__((reqd_work_group_size(2, 1, 1))) void pairs(global uint *out) { out[0] = get_local_size(0); }
]],
  { defines = { SCALE = 2 } }
)
local add, mixed, groups = program:kernel "add", program:kernel "mixed", program:kernel "groups"

describe("a launch", function()
  local function call_mixed(position, value)
    local arguments =
      { dev:buffer("int64", 5), -3, 65535, { 1, 2, 3 }, string.pack("i4f", 9, 1), dev:array({ 4 }, "int32"), 16 }
    arguments[position] = value
    mixed(1, table.unpack(arguments, 1, 7))
    return arguments[1]:totable()
  end

  it("takes plain Lua values, typed from the signature", function()
    local x = dev:array { 1, 2 }
    add(#x, x, 0.25)
    assert.same({ 1.5, 2.5 }, x:totable())
    assert.same({ 5, 65535, 3, 9, 4 }, call_mixed(2, 5))
    assert.contains(add, "add(global float *x, float y)")
  end)

  it("takes a work size of several dimensions and a group", function()
    local out = dev:buffer("uint32", 2)
    groups({ 8, 6, group = { 4, 2 } }, out)
    assert.same({ 4, 3 }, out:totable())
    program:kernel "pairs"(4, out)
    assert.equal(2, out[1])
  end)

  it("names the kernel and the parameter of a bad argument", function()
    local freed = dev:buffer("int64", 5)
    freed:free()
    for _, case in ipairs {
      { 1, 5, "(global long *out) must be a buffer" },
      { 1, dev:buffer("int32", 5), "must be a buffer of int64, got int32[5]" },
      { 1, freed, "was freed" },
      { 2, 128, "(char c) must be an integer from -128 to 127" },
      { 2, dev:buffer("int8", 1), "got a lunacl.Buffer" },
      { 3, -1, "(Count n) must be an integer from 0 to 65535" },
      { 3, 0.5, "got 0.5" },
      { 4, { 1, 2 }, "(int3 v) must be a list of 3" },
      { 4, { 1, 2, "x" }, "element 3" },
      { 5, "short", "8 bytes" },
      { 6, dev:buffer("int32", dev:info().constant_memory), "constant memory" },
      { 7, 0, "positive number of elements" },
      { 7, 1 << 40, "local memory" },
    } do
      assert.raises("invalid", { "kernel mixed: argument " .. case[1], case[3] }, call_mixed, case[1], case[2])
    end
  end)

  it("counts its arguments", function()
    assert.raises("invalid", "(float y) is missing", add, 1, dev:array { 1 })
    assert.raises("invalid", "takes 2 arguments", add, 1, dev:array { 1 }, 1, 2)
  end)

  it("of no work-items runs nothing, but has its arguments checked and gives an event", function()
    local out = dev:buffer("uint32", 2)
    for _, size in ipairs { 0, { 0 }, { 4, 0 }, { 0, 1 << 62, 1 << 62 }, { 0, group = 2, offset = 1 } } do
      groups(size, out)
      assert.is_true(groups:start(size, out):wait():time() >= 0)
    end
    program:kernel "pairs"(0, out)
    add(0, dev:buffer("float32", 0), 1)
    assert.same({ 0, 0 }, out:totable())
    assert.raises("invalid", "must be a buffer of float32", add, 0, out, 1)
  end)

  it("checks the work size and the group before the driver sees them", function()
    for _, case in ipairs {
      { -1, "positive integer" },
      { { 1, 1, 1, 1 }, "4 dimensions" },
      { { 1 << 40, 1 << 40 }, "overflows" },
      { { 8, group = 3 }, "not a multiple" },
      { { 8, 8, group = { 2 } }, "differ in dimensions" },
      { { 1 << 20, group = 1 << 20 }, "too large" },
      { { 8, size = 2 }, 'unknown option "size"' },
    } do
      assert.raises("invalid", { "kernel groups", case[2] }, groups, case[1], dev:buffer("uint32", 2))
    end
    assert.raises("invalid", "requires", program:kernel "pairs", { 4, group = 4 }, dev:buffer("uint32", 2))
  end)

  it("takes SVM, buffers and NULL by turns for one parameter, as NVIDIA's driver does not #svm", function()
    child.run({ faults = { nvidia = true } }, function(own, faults)
      local device = own.device()
      local whole = device:program "kernel void add(global int *x, int y) { if (x) *x += y; }"
      local increase = whole:kernel "add"
      whole:free()
      local shared, plain = device:svm("int32", 1), device:buffer("int32", 2)
      for _, x in ipairs { shared, plain, shared, false, shared, plain:view(2, 1), plain } do
        increase(1, x, 3)
      end
      assert.same({ { 9 }, { 6, 3 } }, { shared:totable(), plain:totable() })
      increase:free()
      assert.same({ 0, 0 }, { faults.counts().kernels, faults.counts().programs })
    end)
  end)

  it("may be queued more often than the queue is deep", function()
    local x = dev:buffer("float32", 1)
    for _ = 1, 5000 do
      add(1, x, 1)
    end
    assert.equal(10000, x[1])
  end)
end)

describe("a program", function()
  it("carries the compiler's log in a build error, and prints nothing", function()
    local printed, code = child.try({}, function(own)
      local device = own.device()
      device:kernel("kernel void warned(global int *x) { *x = 1 / 0; }", { cache = false })
      assert.raises(
        "build",
        { "no_such_name", ":2:" },
        device.kernel,
        device,
        "kernel void f(int x) {\n no_such_name; }"
      )
    end)
    -- NVIDIA's driver counts the errors aloud.
    assert.same(
      { "", 0 },
      { dev:info().nvidia_architecture and printed:gsub("^1 error generated.\n", "") or printed, code }
    )
  end)

  it("says which kernels it has", function()
    assert.raises("invalid", { '"sub"', "add", "mixed" }, program.kernel, program, "sub")
    assert.raises("invalid", "several kernels", program.kernel, program)
    assert.contains(program, "add", dev.name)
  end)

  it("may have kernels with no parameters beside others", function()
    local own = dev:program "kernel void idle(void) {} __kernel void one(global int *x) { *x = 1; }"
    own:kernel "idle"(1)
    assert.raises("invalid", "takes 0 arguments", own:kernel "idle", 1, 1)
    assert.raises("invalid", "(global int *x)", own:kernel "one", 1, 1)
  end)

  it("refuses bad options", function()
    assert.raises("invalid", 'unknown option "define"', dev.program, dev, "", { define = {} })
    assert.raises("invalid", "defines.N", dev.program, dev, "", { defines = { N = {} } })
    assert.raises("invalid", "source must be a string", dev.program, dev)
  end)

  it("leaves its kernels working when it is freed", function()
    local own = dev:program "kernel void one(global int *x) { *x = 1; }"
    local one, x = own:kernel(), dev:buffer("int32", 1)
    own:free()
    one(1, x)
    assert.equal(1, x[1])
    one:free()
    assert.raises("invalid", "kernel one was freed", one, 1, x)
  end)
end)

describe("a launch", function()
  it("has its work size checked along every axis", function()
    local x = dev:buffer("float32", 2)
    assert.raises("invalid", "not a multiple", add, { 2, 3, group = { 1, 2 } }, x, 1)
    assert.raises("invalid", "not a multiple", add, { 2, 2, 3, group = { 1, 1, 2 } }, x, 1)
    -- The wrong argument keeps the launch from happening, should the size pass.
    assert.raises("invalid", "overflows", add, { 1 << 21, 1 << 21, 1 << 21 }, x, "1")
  end)

  it("writes one unaligned view through two parameters", function()
    local both = dev:kernel "kernel void both(global int *a, global int *b) { a[0] = 1; b[1] = 2; }"
    local x = dev:buffer("int32", 3)
    both(1, x:view(2, 2), x:view(2, 2))
    assert.same({ 0, 1, 2 }, x:totable())
  end)
end)

describe("the cache on disk", function()
  local function build(own, faults, data)
    local x = own.device():buffer("int32", 1)
    local set = own.device():kernel("kernel void set(global int *x) { *x = N; }", { defines = { N = data.n } })
    set(1, x)
    assert.raises("invalid", "(global int *x)", set, 1, 0)
    assert.same({ data.n, data.compiles }, { x[1], faults.counts().source_builds })
  end

  local function expect(folder, n, compiles)
    child.run({ faults = {}, env = { LUNACL_CACHE_DIR = folder }, data = { n = n, compiles = compiles } }, build)
  end

  it("spares the second build, but not one with other options or after damage", function()
    local folder <close> = shell.folder()
    expect(folder.path, 1, 1)
    expect(folder.path, 1, 0)
    local entry = folder / shell.list(folder.path)[1]
    expect(folder.path, 2, 1)
    assert.equal(2, #shell.list(folder.path))
    local whole = shell.read(entry)
    for _, damaged in ipairs { whole:sub(1, -2), whole:sub(1, -9) .. "damaged!" } do
      shell.write(entry, damaged)
      expect(folder.path, 1, 1)
    end
    expect(folder.path, 1, 0)
  end)

  it("tells flags apart, and two keys whose file is the same", function()
    local folder <close> = shell.folder()
    child.run({ env = { LUNACL_CACHE_DIR = folder.path }, data = folder.path }, function(own, _, path)
      local core, files = require "lunacl.core", require "spec.support.shell"
      core.cache_write("a", "value")
      local entry = files.read(path .. "/" .. files.list(path)[1])
      core.cache_write("b", "value")
      for _, name in ipairs(files.list(path)) do
        files.write(path .. "/" .. name, entry)
      end
      assert.same({ "value" }, { core.cache_read "a", (core.cache_read "b") })

      local x = own.device():buffer("int32", 1)
      for n = 1, 2 do
        own.device():kernel("kernel void set(global int *x) { *x = N; }", { flags = "-DN=" .. n })(1, x)
        assert.equal(n, x[1])
      end
    end)
  end)

  it("costs only a rebuild where it cannot be written", function()
    local folder <close> = shell.folder()
    expect(shell.write(folder / "a file", "") .. "/cache", 1, 1)
  end)
end)
