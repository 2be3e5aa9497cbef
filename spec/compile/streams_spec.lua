local child = require "spec.support.child"
local cl = require "lunacl"
local conv = require "lunacl.conv"
local shell = require "spec.support.shell"
local tiled = require "spec.support.tiled"

local dev, ROOM = cl.device(), 96 << 10
local layer = tiled.layers(dev)
local wide, narrow = layer { 8, 4 }, layer { 4, 8 }
local picture = dev:normal({ 1, 4, 70, 90 }, { seed = 100 })
teardown(function()
  picture:free()
end)
local host = tiled.on_host(picture)

local function work(x)
  return narrow(wide(x))
end

local expected = tiled.on_host(work(picture))

describe("a compiled function on host arrays", function()
  it("sees buffers, and gives host arrays for its buffers alone", function()
    local y, word, same, part = cl.compile(function(x, plain)
      assert.same({ "float32", { 1, 4, 70, 90 }, dev }, { x.dtype, x.shape, x.device })
      return work(x), plain.data, x, x[{ 1, 2, { 3, 5 } }]
    end)(host, { data = "no array" })
    tiled.assert_alike(expected, y)
    assert.same({ "no array", host.data }, { word, same.data })
    tiled.assert_alike(tiled.on_host(picture[{ 1, 2, { 3, 5 } }]), part)
  end)

  it("takes a photo through padding and a network, and back to bytes #long", function()
    local photo = tiled.on_host((picture[1]:sigmoid() * 255):astype "uint8")
    local net = cl.compile(function(x)
      x = (x:unsqueeze(1):astype "float32" / 255):pad({ 0, 0, { 0, 10 }, { 0, 6 } }, { border = "mirror" })
      return (work(x)[{ 1, {}, { 1, 70 }, { 1, 90 } }] * 255):round():clip(0, 255):astype "uint8"
    end)
    local whole, in_tiles = net(photo), tiled.within(dev, ROOM, net, photo)
    assert.same({ "uint8", { 4, 70, 90 } }, { in_tiles.dtype, in_tiles.shape })
    for at = 1, #whole.data do
      assert.is_true(math.abs(whole.data:byte(at) - in_tiles.data:byte(at)) <= 1)
    end
  end)

  it("reads and writes files, whole and in tiles, and tells how far it is", function()
    local folder <close> = shell.folder()
    cl.save(folder / "x.npy", picture)
    local net = cl.compile(function(x)
      return work(x), 7, x
    end)
    for _, room in ipairs { 64 << 20, ROOM } do
      local last, total = 0, nil
      local options = { out = { { file = folder / "y.npy" }, false, { file = folder / "x.raw" } } }
      function options.progress(done, of)
        assert.is_true(done == last + 1 and done <= of)
        last, total = done, of
      end
      local y, _, x = tiled.within(dev, room, net.stream, net, options, { file = folder / "x.npy" })
      assert.same({ last, room == ROOM }, { total, total > 1 })
      tiled.assert_alike(expected, tiled.on_host(cl.load(y.file)))
      assert.equal(host.data, shell.read(x.file))
    end
  end)

  it("holds little of the host's memory for files, and removes what it keeps between passes #long #posix", function()
    local folder <close> = shell.folder()
    child.run({ data = folder.path }, function(own, _, path)
      local side, device = 6000, own.device()
      local file <close> = assert(io.open(path .. "/x.raw", "wb"))
      for row = 1, side do
        file:write(("f"):pack(row):rep(side))
      end
      file:flush()
      device:set_limit "8MiB"
      local net, most, names = own.compile(function(x)
        return (x + 1):cumsum(1):cumsum(2)
      end), 0, ""
      local function progress(done)
        most = math.max(most, collectgarbage "count")
        names = done == 2 and table.concat(require("spec.support.shell").list(path), " ") or names
      end
      local x = { file = path .. "/x.raw", dtype = "float32", shape = { side, side } }
      local y = net:stream({ out = { file = path .. "/y.raw" }, progress = progress }, x)
      local result <close> = assert(io.open(y.file, "rb"))
      result:seek("end", -4)
      assert.near(1, ("f"):unpack(result:read(4)) / (side * side * (side + 3) / 2), 1e-4)
      assert.same({ true, 2 }, { most < 32 << 10, select(2, names:gsub("%.tmp", "")) })
    end)
    assert.same({ "x.raw", "y.raw" }, shell.list(folder.path))
  end)

  it("stops at an error in its progress, of whatever kind, and leaves no file and no memory", function()
    local folder <close> = shell.folder()
    local net = cl.compile(work)
    for _, case in ipairs { { ROOM, "lunacl: out_of_memory: mine" }, { ROOM, "interrupted!" }, { 64 << 20, {} } } do
      dev:trim() -- which also drops the weights that the function keeps repacked
      local calls, used, options = 0, dev:memory().used, { out = { file = folder / "y.npy" } }
      function options.progress()
        calls = calls + 1
        error(case[2], 0)
      end
      assert.same({ false, case[2] }, { pcall(tiled.within, dev, case[1], net.stream, net, options, host) })
      dev:trim()
      assert.same({ 1, used, {} }, { calls, dev:memory().used, shell.list(folder.path) })
    end
  end)

  it("may read values of an input of any size, but not all of one that does not fit", function()
    local net = cl.compile(function(x)
      local y = work(x)
      return y:max() > 0 and y / y:max(), y:min()
    end)
    local y = work(picture)
    for _, room in ipairs { ROOM, 64 << 20, ROOM } do
      local scaled, least = tiled.within(dev, room, net, host)
      tiled.assert_alike(tiled.on_host(y / y:max()), scaled)
      assert.near(y:min(), least, 1e-5)
    end
    local reads_all = cl.compile(function(x)
      return x:read()
    end)
    assert.equal(host.data, reads_all(host))
    assert.raises("out_of_memory", { "upload", "would do" }, tiled.within, dev, ROOM, reads_all, host)
  end)

  it("may be called inside another", function()
    local inner = cl.compile(work)
    local outer = cl.compile(function()
      return inner(host)
    end)
    tiled.assert_alike(expected, tiled.within(dev, ROOM, outer))
  end)

  it("may hand them to a filter, as it would by itself #long", function()
    local folder <close> = shell.folder()
    local function blur(x, path)
      local once = conv.filter(x, conv.gaussian(1))
      return conv.filter(once, conv.gaussian(1), { out = { file = path } }), once.data
    end
    local plain, bytes = blur(host, folder / "plain.npy")
    for _, room in ipairs { 64 << 20, ROOM } do
      local own, own_bytes = tiled.within(dev, room, cl.compile(blur), host, folder / "own.npy")
      tiled.assert_alike(tiled.on_host(cl.load(plain.file)), tiled.on_host(cl.load(own.file)))
      assert.equal(#bytes, #own_bytes)
    end
  end)

  it("refuses options that are wrong", function()
    local net, file = cl.compile(work), { file = "never.npy" }
    assert.raises("invalid", "progres", net.stream, net, { progres = print }, host)
    assert.raises("invalid", "out must be {file = path}", net.stream, net, { out = { file = 3 } }, host)
    assert.raises("invalid", "a file of its own", net.stream, net, { out = { file, file } }, host)
    assert.raises("invalid", "out has 2 entries", net.stream, net, { out = { file, false } }, host)
    assert.raises("invalid", "call methods with a colon", net.stream, {}, host)
    assert.raises("invalid", "has 3 bytes", net.stream, net, nil, { data = "abc", dtype = "float32", shape = { 9 } })
  end)
end)
