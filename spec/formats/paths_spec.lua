-- What each system does in its own way with files.
local child = require "spec.support.child"
local cl = require "lunacl"
local datasets = require "spec.support.datasets"
local shell = require "spec.support.shell"
local system = require "lunacl.system"

local dev, NAME = cl.device(), "Grüße 日本語 🌙"

describe("a path with letters beyond ASCII", function()
  it("serves every format, also past 260 letters", function()
    local folder <close> = shell.folder()
    local place, x = folder / NAME .. ("/" .. ("é"):rep(90)):rep(3), dev:array({ { { 0, 255 } } }, "uint8")
    shell.run("mkdir -p %s", place)
    for _, ending in ipairs { "npy", "png", "tif", "npz", "safetensors" } do
      local path, is_table = ("%s/%s.%s"):format(place, NAME, ending), #ending > 3 or ending == "npz"
      for _ = 1, 2 do -- the second replaces the first
        cl.save(path, is_table and { x = x } or x)
      end
      shell.run("test -f %s", path)
      assert.equal("\0\255", (is_table and cl.load(path).x or cl.load(path)):read())
    end
    assert.equal(5, #shell.list(place))
  end)

  it("serves the command, a data directory and the cache", function()
    local folder <close> = shell.folder()
    local dir = folder / NAME .. "/data"
    require("lunacl.post").init(datasets.options(datasets.EXACT, dir))
    datasets.assert_is(datasets.EXACT, dir)
    local cache = dir .. "/" .. NAME
    local said = shell.run("LUNACL_CACHE_DIR=%s bin/lunacl post verify --device 1 -n 16 --dir %s", cache, dir)
    assert.contains(said, dir .. ": valid")
    assert.contains(shell.run("ls %s", cache), ".lunacl")
  end)
end)

describe("a file", function()
  it("is read, written and cut past 4 GiB", function()
    local folder <close> = shell.folder()
    local file <close>, far = assert(system.open(folder / "sparse", "create")), (5 << 30) + 16
    assert(file:seek("set", far) and file:write "0123456789abcdefXYZ" and system.truncate(file, far + 16))
    assert.same({ far + 16, far + 16 }, { file:seek "end", (select(4, system.status(folder / "sparse"))) })
    assert.equal("0123456789abcdef", system.pick(file, string.pack("<i8", far // 16), 0, 16))
    assert.same({ far + 10, "abcdef" }, { file:seek("set", far + 10), file:read(99) })
  end)

  it("and a folder are locked against other processes, who may still read", function()
    local folder <close> = shell.folder()
    local path = shell.write(folder / "x", "contents")
    local function try(are_free)
      child.run({ data = { path, folder.path, are_free } }, function(_, _, data)
        local own = require "lunacl.system"
        local file = own.open(data[1], "update")
        assert.same({ data[3], data[3] }, { own.lock(file), own.lock_folder(data[2]) and true })
        assert.equal("contents", file:read(9))
      end)
    end
    do
      local file <close> = assert(system.open(path, "update"))
      local _ <close> = assert(system.lock_folder(folder.path))
      assert(system.lock(file))
      try(false)
    end
    try(true)
    assert.same({ "x" }, shell.list(folder.path))
  end)

  it("that a reader has open is replaced whole, or else stays whole with an error", function()
    local folder <close> = shell.folder()
    cl.save(folder / "x.npy", dev:array { 1 })
    local before = shell.read(folder / "x.npy")
    local reader <close> = assert(system.open(folder / "x.npy", "read"))
    local is_saved, err = pcall(cl.save, folder / "x.npy", dev:array { 2 })
    assert(is_saved or shell.ON_WINDOWS and cl.error_kind(err) == "io", err)
    assert.same({ before, is_saved and 2 or 1 }, { reader:read(999), cl.load(folder / "x.npy")[1] })
    assert.same({ "x.npy" }, shell.list(folder.path))
  end)

  it("is replaced by another in one step, not written over", function()
    local folder <close> = shell.folder()
    cl.save(folder / "x.npy", dev:array { 1 })
    local before = system.identity(folder / "x.npy")
    cl.save(folder / "x.npy", dev:array { 2 })
    assert.are_not.equal(before, (system.identity(folder / "x.npy")))
  end)
end)
