local child = require "spec.support.child"
local harness = require "spec.harness"
local shell = require "spec.support.shell"

describe("the count of cores #posix", function()
  local function quota(groups, files)
    local root <close> = shell.folder()
    shell.run("mkdir -p %s", root / "proc/self")
    shell.write(root / "proc/self/cgroup", groups .. "\n")
    for name, contents in pairs(files) do
      shell.run("mkdir -p %s", root / ("sys/fs/cgroup/" .. name:gsub("[^/]*$", "")))
      shell.write(root / ("sys/fs/cgroup/" .. name), contents .. "\n")
    end
    return harness.core_quota(root.path)
  end

  it("heeds the least quota of the cgroups around the process, rounded up", function()
    assert.equal(-1, quota("0::/job", { ["job/cpu.max"] = "max 100000" }))
    assert.equal(1, quota("0::/", { ["cpu.max"] = "5000 100000" }))
    assert.equal(4, quota("0::/job", { ["job/cpu.max"] = "200000 50000" }))
    local nested = { ["a/b/c/cpu.max"] = "max 100000", ["a/b/cpu.max"] = "800000 100000" }
    nested["a/cpu.max"] = "250000 100000"
    assert.equal(3, quota("0::/a/b/c", nested))
  end)

  it("heeds those of version 1, in a container too", function()
    local files = { ["cpu/job/cpu.cfs_quota_us"] = "-1", ["cpu/job/cpu.cfs_period_us"] = "100000" }
    assert.equal(-1, quota("3:cpu,cpuacct:/job", files))
    files["cpu/cpu.cfs_quota_us"], files["cpu/cpu.cfs_period_us"] = "150000", "100000"
    assert.equal(2, quota("4:memory:/other\n3:cpuacct,cpu:/job\n0::/", files))
    assert.equal(2, quota("3:cpu,cpuacct:/docker/unseen", files))
    assert.equal(-1, quota("3:cpuset:/job", files))
  end)
end)

describe("scrypt's plain parts #posix", function()
  it("leave no password, key or block on the stack", function()
    -- The dynamic linker would store the registers there, at the first call of a function that reads it.
    child.run({ env = { LD_BIND_NOW = 1 } }, function()
      local host, password = require "lunacl.scrypt.host", "a password that is found nowhere else"
      local maps <close>, memory = assert(io.open "/proc/self/maps"), assert(io.open "/proc/self/mem")
      local low, high = maps:read("a"):match "(%x+)%-(%x+)[^\n]*%[stack%]"
      low, high = tonumber(low, 16), tonumber(high, 16)
      memory:setvbuf "no"

      -- Reading the stack uses it too, so the work is done further down.
      local function deep(levels, ...)
        return levels == 0 and (...)(select(2, ...)) or select(2, assert(pcall(deep, levels - 1, ...)))
      end
      local function leaves(secret, ...)
        local result = deep(40, ...)
        memory:seek("set", low)
        local stack = assert(memory:read(high - low))
        return stack:find(secret, 1, true) ~= nil or stack:find(result:sub(-16), 1, true) ~= nil
      end
      local padded = password:gsub(".", function(byte)
        return string.char(byte:byte() ~ 0x5c)
      end)
      for _, secret in ipairs { password, padded } do
        assert.is_false(leaves(secret, host.pbkdf2, "sha256", password, "salt", 64))
      end
      assert.is_false(leaves(password, host.romix, "salsa", (password .. (" "):rep(128)):sub(1, 128), 2, 1))
    end)
  end)
end)

describe("scrypt on a device that is the host's processor #posix", function()
  it("leaves no password or key on the stacks of the driver's threads", function()
    child.run({}, function(cl)
      local password = "a password that is found nowhere else"
      local key = require("lunacl.scrypt").derive(password, "salt", { n = 16, r = 1, device = cl.device() })
      cl.device():finish()
      local maps <close>, memory = assert(io.open "/proc/self/maps"), assert(io.open "/proc/self/mem")
      -- A thread's stack follows its guard page. The kernels hold bytes as big-endian words.
      for low, high in maps:read("a"):gmatch "%-%-%-p [^\n]*\n(%x+)%-(%x+) rw%-p 0+ 00:00 0 *%f[\n]" do
        memory:seek("set", tonumber(high, 16) - 65536)
        local top = tonumber(high, 16) - tonumber(low, 16) >= 1 << 20 and memory:read(65536) or ""
        for _, secret in ipairs { password:sub(9, 24), key:sub(1, 16), key:sub(-16) } do
          assert.is_nil(top:find((secret:gsub("....", string.reverse)), 1, true))
        end
      end
    end)
  end)
end)
