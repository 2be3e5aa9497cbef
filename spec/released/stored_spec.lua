-- What store.lua stored with each release opens whole. Those files are never to be changed.
local cl = require "lunacl"
local datasets = require "spec.support.datasets"
local post = require "lunacl.post"
local scrypt = require "lunacl.scrypt"
local shell = require "spec.support.shell"

local dev = cl.device()

local function steps(first, step, count)
  local list = {}
  for i = 1, count do
    list[i] = first + (i - 1) * step
  end
  return list
end

local function flat(buffer)
  return buffer:reshape(#buffer):totable()
end

describe("what afec316 stored:", function()
  local stored = shell.TOP .. "/spec/released/afec316/"

  it("arrays load, and are saved as the same bytes", function()
    local folder <close> = shell.folder()
    for dtype in ("int8 uint8 int16 uint16 int32 uint32 int64 uint64 float32 float64"):gmatch "%S+" do
      local x = cl.load(stored .. dtype .. ".npy")
      assert.same({ dtype, { 2, 3, 2 }, steps(1, 10, 12) }, { x.dtype, x.shape, flat(x) })
      cl.save(folder / "again.npy", x)
      assert.equal(shell.read(stored .. dtype .. ".npy"), shell.read(folder / "again.npy"))
    end
  end)

  it("pictures load", function()
    for channels = 1, 4 do
      local x = cl.load(("%suint8-%d.png"):format(stored, channels))
      assert.same({ "uint8", { channels, 2, 3 }, steps(0, 10, channels * 6) }, { x.dtype, x.shape, flat(x) })
    end
    assert.same(steps(0, 3000, 18), flat(cl.load(stored .. "uint16-3.png")))
    for name, channels in pairs { grey = 1, colour = 3 } do
      local x = cl.load(stored .. name .. ".jpg")
      assert.same({ channels, 16, 16 }, x.shape)
      for i, value in ipairs(flat(x)) do
        assert.near((i - 1) % 256 >> (i - 1) // 256, value, 8)
      end
    end
  end)

  it("hashes in all five encodings take their password, and no other", function()
    local hashes = {}
    for line in io.lines(stored .. "hashes.txt") do
      hashes[#hashes + 1] = line
    end
    assert.same({ true, true, true, true, true }, scrypt.verify("pässword", hashes))
    assert.same({ false, false, false, false, false }, scrypt.verify("password", hashes))
  end)

  it("seeds give the same numbers", function()
    assert.same(flat(cl.load(stored .. "random.npy")), flat(dev:random(9, { seed = 7 })))
    local integers = dev:random(9, { seed = 7, dtype = "int32", low = -1000, high = 1000 })
    assert.same(flat(cl.load(stored .. "random-int32.npy")), flat(integers))
    assert.close_to(flat(cl.load(stored .. "normal.npy")), dev:normal(9, { seed = 7, mean = 1, deviation = 2 }), 1e-4)
  end)

  describe("Spacemesh data", function()
    local whole = datasets.snapshot(stored .. "whole")
    local function copy()
      local folder = shell.folder()
      shell.run("cp -r %s. %s", stored, folder.path)
      return folder
    end

    it("verifies, is left as it is, and is resumed to the same bytes", function()
      local folder <close> = copy()
      assert.is_true(post.verify { dir = folder / "whole", n = 16, fraction = 100 })
      assert.equal(0, post.init({ dir = folder / "whole", n = 16 }).written)
      shell.run("truncate -s 100 %s", folder / "whole/postdata_1.bin")
      assert.is_true(post.init({ dir = folder / "whole", n = 16 }).complete)
      assert.same(whole, datasets.snapshot(folder / "whole"))
    end)

    it("merges", function()
      local folder <close> = copy()
      post.merge { dir = folder / "all", parts = { folder / "part-1", folder / "part-2" }, n = 16 }
      assert.same(whole, datasets.snapshot(folder / "all"))
    end)

    it("that its merge joined by hard links can be cut, and the other folder stays whole", function()
      local folder <close> = copy()
      shell.run("cp -rl %s %s", folder / "whole", folder / "linked")
      post.init { dir = folder / "linked", n = 16, num_units = 1, truncate = true }
      assert.is_true(post.verify { dir = folder / "linked", n = 16, fraction = 100 })
      assert.same(whole, datasets.snapshot(folder / "whole"))
    end)
  end)
end)

describe("what 7dc218b stored:", function()
  local stored = shell.TOP .. "/spec/released/7dc218b/"
  local FLOATS = { -1 / 0, -1.5, 0, 0.25, 3, 1024 }

  -- The dtype, shape and values of each array, by name.
  local function expected()
    local all = { ["größe.0"] = { "int32", { 1 }, { 7 } }, empty = { "float32", { 0, 3 }, {} } }
    for dtype, values in pairs {
      bool = { true, false, false, false, true, true },
      int8 = { -128, 1, 2, 3, 4, 127 },
      uint8 = { 0, 1, 2, 3, 4, 255 },
      int16 = { -32768, 1, 2, 3, 4, 32767 },
      uint16 = { 0, 1, 2, 3, 4, 65535 },
      int32 = { -2147483648, 1, 2, 3, 4, 2147483647 },
      uint32 = { 0, 1, 2, 3, 4, 4294967295 },
      int64 = { math.mininteger, 1, 2, 3, 4, math.maxinteger },
      uint64 = { 0, 1, 2, 3, 4, -1 },
      float16 = FLOATS,
      float32 = FLOATS,
      float64 = FLOATS,
    } do
      all[dtype] = { dtype, { 2, 3 }, values }
    end
    return all
  end

  local function contents(arrays)
    local all = {}
    for name, x in pairs(arrays) do
      all[name] = { x.dtype, x.shape, flat(x) }
    end
    return all
  end

  it("masks and half floats load", function()
    local arrays = { bool = cl.load(stored .. "bool.npy"), float16 = cl.load(stored .. "float16.npy") }
    assert.same({ bool = expected().bool, float16 = expected().float16 }, contents(arrays))
  end)

  it(".npz files load whole, stored or deflated", function()
    assert.same(expected(), contents(cl.load(stored .. "stored.npz")))
    assert.same(expected(), contents(cl.load(stored .. "deflated.npz")))
  end)

  it("a .safetensors file with metadata loads whole", function()
    local all = expected()
    all.bfloat16, all["layer/bias"] = { "bfloat16", { 2, 3 }, FLOATS }, all.int8
    assert.same(all, contents(cl.load(stored .. "all.safetensors")))
  end)
end)
