local child = require "spec.support.child"
local cl = require "lunacl"
local harness = require "spec.harness"
local shell = require "spec.support.shell"

local dev = cl.device()
local MIB = 1 << 20

describe("under a limit", function()
  before_each(function()
    dev:reset()
    dev:set_limit(8 * MIB)
  end)

  after_each(function()
    collectgarbage "restart"
    dev:set_limit()
  end)

  it("an allocation collects garbage and succeeds, even if the collector is stopped", function()
    collectgarbage "stop"
    local before = dev:memory()
    for _ = 1, 20 do
      dev:buffer("uint8", 3 * MIB)
    end
    local after = dev:memory()
    assert.is_true(after.collections > before.collections and after.retries > before.retries)
    assert.is_true(after.peak <= 8 * MIB and after.used + after.cached <= 8 * MIB)
    assert.is_false(collectgarbage "isrunning")
  end)

  it("it collects again for a buffer that only a finalizer lets go", function()
    local holder = { dev:buffer("uint8", 6 * MIB) }
    setmetatable({}, {
      __gc = function()
        holder[1] = nil
      end,
    })
    assert.equal(6 * MIB, dev:buffer("uint8", 6 * MIB).bytes)
    assert.is_nil(holder[1])
  end)

  it("the error gives the bytes and who holds them, and the device goes on", function()
    local kept, line = dev:buffer("float32", { 1024, 1536 }), debug.getinfo(1, "l").currentline
    local holder = ("float32[1024, 1536]  %s:%d"):format(debug.getinfo(1, "S").short_src, line)
    local parts = { "3145728 bytes (3 MiB) asked for", "6291456 bytes (6 MiB) in use", "(8 MiB) allowed", holder }
    assert.raises("out_of_memory", parts, dev.buffer, dev, "uint8", 3 * MIB)
    assert.contains(dev:memory_report(), holder)
    assert.equal(1, kept:fill(1)[5][5])
  end)

  it("a finalizer may allocate, and gets an error where it would need a collection", function()
    local outcomes
    setmetatable({}, {
      __gc = function()
        outcomes = { dev:array { 7 }, cl.error_kind(select(2, pcall(dev.buffer, dev, "uint8", 9 * MIB))) }
      end,
    })
    collectgarbage()
    assert.same({ 7, "out_of_memory" }, { outcomes[1][1], outcomes[2] })
  end)

  it("SVM is counted and collected like any other memory", function()
    if not dev:info().svm then
      return assert.raises("invalid", "has no shared virtual memory", dev.svm, dev, "uint8", 1)
    end
    local add = dev:kernel "kernel void add(global float *x, float y) { x[get_global_id(0)] += y; }"
    for round = 1, 10 do
      local x = dev:svm("float32", 3 * MIB // 4):write({ 1, 2 }, { first = 1 })
      add(3, x, round)
      assert.same({ 1 + round, 2 + round, round, 0 }, x:copy():view(1, 4):totable())
    end
    assert.raises("out_of_memory", "SVM", dev.svm, dev, "uint8", 9 * MIB)
  end)

  it("a freed block of SVM is not given out as a buffer, nor the reverse", function()
    child.run({ faults = {} }, function(own, faults)
      local device = own.device()
      for _, first in ipairs(device:info().svm and { "svm", "buffer" } or {}) do
        device:trim()
        device[first](device, "uint8", 4096):free()
        local _ <close> = device[first == "svm" and "buffer" or "svm"](device, "uint8", 4096)
        assert.same({ 1, 4096 }, { faults.counts().svm, device:memory().cached })
      end
    end)
  end)

  it("a table that stands for more than fits is refused before it is packed", function()
    local row, rows = {}, {}
    for i = 1, 1 << 14 do
      row[i], rows[i] = 0, row
    end
    collectgarbage "stop"
    local heap, small = collectgarbage "count", dev:buffer("float32", 1)
    assert.raises("invalid", "the buffer has 1", small.write, small, rows)
    assert.raises("invalid", "run past", small.write, small, rows, { first = 1 })
    assert.is_true(collectgarbage "count" < heap + 1024)
    row[1] = "only packing would find this"
    assert.raises("out_of_memory", "float32[16384, 16384]", dev.array, dev, rows)
    assert.raises("invalid", "data[1]", dev.array, dev, row)
    assert.equal(4, dev:memory().used)
  end)

  it("started reads are charged for what they hold, however small their results are #posix", function()
    child.run({ env = { LUNACL_MEMORY_LIMIT = "1MiB" } }, function(own)
      local x, readings = own.device():array({ 7 }, "int32"), {}
      local before = x:read() and require("spec.harness").heap_in_use()
      assert.raises("out_of_memory", "hold the result", function()
        for i = 1, 100000 do
          readings[i] = x:start_read()
        end
      end)
      assert.is_true(#readings > 500 and require("spec.harness").heap_in_use() - before < 24 << 20)
      for i, reading in ipairs(readings) do
        assert.equal("\7\0\0\0", i % 2 == 0 and reading:result() or reading:free() or x:read())
      end
      assert.equal(4, own.device():memory().used)
    end)
  end)

  it("a freed block is used again, reads as zero, and goes with trim", function()
    dev:buffer("uint8", MIB + 1):fill(255):free()
    assert.equal(MIB + 1, dev:memory().cached)
    local again = dev:buffer("uint8", MIB + 1)
    assert.is_true(dev:memory().cached == 0 and again:read() == ("\0"):rep(MIB + 1))
    again:free()
    dev:trim()
    assert.equal(0, dev:memory().cached)
  end)
end)

describe("the limit", function()
  after_each(function()
    dev:set_limit()
  end)

  it("is given in bytes, with a unit, or as a share", function()
    for text, bytes in pairs { ["64MiB"] = 64 * MIB, [" 1.5 mb "] = 1500000, ["50%"] = dev:memory().total // 2 } do
      dev:set_limit(text)
      assert.equal(bytes, dev:memory().limit)
    end
    for _, bad in ipairs { 0, -1, 0 / 0, "lots", "12 parsecs", "101%", true } do
      assert.raises("invalid", "limit must be", dev.set_limit, dev, bad)
    end
  end)

  it("follows LUNACL_MEMORY_LIMIT", function()
    child.run({ env = { LUNACL_MEMORY_LIMIT = "2MiB" } }, function(own)
      assert.equal(2 << 20, own.device():memory().limit)
    end)
    child.run({ env = { LUNACL_MEMORY_LIMIT = "much" } }, function(own)
      assert.raises("invalid", "LUNACL_MEMORY_LIMIT", own.device().buffer, own.device(), "uint8", 1)
    end)
  end)

  it("by default heeds the machine's free memory and every cgroup around the process #posix", function()
    local root <close> = shell.folder()
    shell.run("cd %s && mkdir -p proc/self sys/fs/cgroup/job/step sys/fs/cgroup/memory/old", root.path)
    shell.write(root / "proc/meminfo", "MemTotal: 9000 kB\nMemAvailable: 8000 kB\n")
    assert.equal(8000 * 1024, harness.memory_available(root.path))
    for name, contents in pairs {
      ["job/step/memory.max"] = "max",
      ["job/memory.max"] = "5000000",
      ["job/memory.current"] = "3000000",
      ["job/memory.stat"] = "anon 5\ninactive_file 1000000",
      ["memory/old/memory.limit_in_bytes"] = "70000",
    } do
      shell.write(root / ("sys/fs/cgroup/" .. name), contents .. "\n")
    end
    shell.write(root / "proc/self/cgroup", "0::/job/step\n")
    assert.equal(3000000, harness.memory_available(root.path))
    shell.write(root / "proc/self/cgroup", "4:memory:/old\n")
    assert.equal(70000, harness.memory_available(root.path))
    assert.is_true(dev.type ~= "cpu" or dev:memory().limit < harness.memory_available "")
  end)
end)

describe("early collection", function()
  local function churn(own, _, data)
    local device = own.device()
    collectgarbage(data.mode)
    device:set_early_collection(data.early)
    local function stall_each_collection() -- as other work on the machine can
      setmetatable({}, {
        __gc = function()
          require("lunacl.system").sleep(0.03)
          return data.collects and stall_each_collection()
        end,
      })
    end
    stall_each_collection()
    for _ = 1, data.count do
      device:empty("uint8", 128 << 20)
    end
    local memory = device:memory()
    assert.same({ data.collects, 0 }, { memory.collections > 0, memory.retries })
    assert.is_true(memory.peak < 2 << 30)
  end

  it("frees dropped buffers before memory is short, in both modes #large", function()
    for _, mode in ipairs { "generational", "incremental" } do
      child.run({ data = { mode = mode, early = true, count = 100, collects = true } }, churn)
    end
  end)

  it("is left out if it is switched off, or the host has stopped the collector #large", function()
    child.run({ data = { mode = "incremental", early = false, count = 6, collects = false } }, churn)
    child.run({ data = { mode = "stop", early = true, count = 6, collects = false } }, churn)
  end)
end)
