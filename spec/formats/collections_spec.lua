-- What holds for both formats of named arrays.
local against_numpy = require "spec.support.against_numpy"
local child = require "spec.support.child"
local cl = require "lunacl"
local numbers = require "spec.support.numbers"
local shell = require "spec.support.shell"

local dev = cl.device()

local function contents(arrays)
  local all = {}
  for name, x in pairs(arrays) do
    all[name] = { x.dtype, x.shape, x:read() }
  end
  return all
end

local function random_arrays(random)
  local arrays = {}
  for _ = 1, random.integer(0, 5) do
    local name = random.pick { "", "w", "a.b", "..a", "é 漢", '"', "x.npy", "{", "/a", "../a/", "a\\b", "\n" }
      .. random.pick { "", 1, 2 }
    local x = dev:empty(random.pick(against_numpy.dtypes_of()), random.integers(random.integer(1, 4), 0, 6))
    arrays[name] = x.dtype == "bool" and x:write(random.integers(#x, 0, 1)) or x:write(random.bytes(x.bytes))
  end
  return arrays
end

for _, kind in ipairs { { "x.safetensors" }, { "x.npz" }, { "x.npz", compress = true } } do
  local file, options = kind[1], { compress = kind.compress }

  describe(("a%s %s file"):format(kind.compress and " deflated" or "", file:sub(2)), function()
    local folder, path
    before_each(function()
      folder = shell.folder()
      path = folder / file
    end)

    after_each(function()
      local _ <close> = folder
    end)

    it("gives back any arrays under any names, and has the same bytes each time", function()
      local random = numbers.generator(1)
      for _ = 1, 60 do
        local arrays = random_arrays(random)
        cl.save(path, arrays, options)
        local saved, loaded = shell.read(path), cl.load(path)
        assert.same(contents(arrays), contents(loaded))
        cl.save(path, loaded, options)
        assert.equal(saved, shell.read(path))
      end
    end)

    it("is saved from views", function()
      local x = dev:array({ { 1, 2 }, { 3, 4 } }, "uint8")
      cl.save(path, { turned = x:permute():flip(1), row = x[2] }, options)
      local loaded = cl.load(path)
      assert.same({ { { 2, 4 }, { 1, 3 } }, { 3, 4 } }, { loaded.turned:totable(), loaded.row:totable() })
      assert.raises("io", "max_bytes is 5", cl.load, path, { max_bytes = 5 })
    end)

    it("has only its floats converted", function()
      local kept = { ids = dev:array({ 2049, 70000 }, "int64"), mask = dev:array({ true, false }, "bool") }
      cl.save(path, { ids = kept.ids, mask = kept.mask, w = dev:array { 0.5, 2049.0 } }, options)
      kept.w = dev:array({ 0.5, 2048 }, "float16")
      assert.same(contents(kept), contents(cl.load(path, { dtype = "float16" })))
    end)

    it("gives the arrays that are named, and counts no others", function()
      local long, x = ("layer."):rep(10), dev:array({ 1, 2 }, "int8")
      cl.save(path, { a = dev:buffer("float32", 999), [long] = x, z = x }, options)
      assert.same(contents { [long] = x, z = x }, contents(cl.load(path, { names = { "z", long }, max_bytes = 4 })))
      assert.same({}, cl.load(path, { names = {} }))
      local lacking = ('names[2] is "%sb", which %s lacks'):format(long, path)
      assert.raises("invalid", lacking, cl.load, path, { names = { "a", long .. "b" } })
      assert.raises("invalid", "names must be a list of strings", cl.load, path, { names = "a" })
      assert.raises("invalid", "names needs a file of several arrays", cl.load, "x.npy", { names = { "a" } })
    end)

    it("is listed with no device", function()
      cl.save(path, { b = dev:buffer("float32", { 2, 3 }), a = dev:buffer("bool", 0) }, options)
      child.run({ data = path, env = { LUNACL_DEVICE = "no such device" } }, function(own, _, target)
        local a, b = { name = "a", dtype = "bool", shape = { 0 } }, { name = "b", dtype = "float32", shape = { 2, 3 } }
        assert.same({ a, b }, own.list(target))
        assert.raises("no_device", "", own.load, target)
      end)
    end)

    it("streams: it is never whole in Lua's heap", function()
      child.run({ data = { path, options } }, function(own, _, data)
        local x, most = own.device():buffer("uint8", 96 << 20):set(96 << 20, 7), 0
        debug.sethook(function()
          most = math.max(most, collectgarbage "count")
        end, "r")
        own.save(data[1], { x = x }, data[2])
        assert.equal(7, own.load(data[1]).x[#x])
        assert.is_true(most > 1 << 10 and most < 48 << 10)
      end)
    end)

    it("that is cut anywhere is an error that names it", function()
      cl.save(path, { a = dev:array { 1, 2 }, b = dev:array({ 3 }, "int8") }, options)
      local whole = shell.read(path)
      for length = 0, #whole - 1 do
        assert.raises("io", file, cl.load, shell.write(path, whole:sub(1, length)))
      end
    end)

    it("that is damaged anywhere loads, or is an error that leaves no buffer behind", function()
      local random, refused = numbers.generator(2), 0
      for _ = 1, 12 do
        cl.save(path, random_arrays(random), options)
        local whole = shell.read(path)
        for _ = 1, 25 do
          local place = random.integer(1, #whole)
          local insert = random.pick { "\0", "\255\255\255\255", "9", "[", random.bytes(1) }
          shell.write(path, whole:sub(1, place - 1) .. insert .. whole:sub(place + random.pick { 0, #insert }))
          local used = dev:memory().used
          if not pcall(cl.load, path) then
            assert.raises("io", file, cl.load, path)
            assert.is_true(dev:memory().used <= used)
            refused = refused + 1
          end
        end
      end
      assert.is_true(refused > 120)
    end)

    it("is loaded whole or not at all when memory runs short", function()
      local x = dev:buffer("uint8", 3 << 20)
      cl.save(path, { a = x, b = x, c = x }, options)
      child.run({ data = path, env = { LUNACL_MEMORY_LIMIT = "8MiB" } }, function(own, _, target)
        assert.raises("out_of_memory", "", own.load, target)
        assert.equal(0, own.device():memory().used)
      end)
    end)

    it("is saved whole or not at all", function()
      shell.write(path, "the old one")
      local noise = numbers.generator(3).bytes(1 << 16) -- longer than deflate looks back
      local data = { path, options, shell.write(folder / "noise", noise) }
      child.run({ before = "trap '' XFSZ; ulimit -f 4000;", data = data }, function(own, _, given)
        local x = own.device():empty("uint8", 8 << 20):write(require("spec.support.shell").read(given[3]):rep(128))
        local cause = require("spec.support.shell").ON_WINDOWS and "" or "too large" -- Wine has no code for that
        assert.raises("io", { given[1], cause }, own.save, given[1], { x = x }, given[2])
      end)
      assert.same({ "the old one", { "noise", file } }, { shell.read(path), shell.list(folder.path) })
    end)

    it("takes nothing but buffers by name", function()
      local x = dev:array { 1 }
      assert.raises("invalid", "is not UTF-8", cl.save, path, { ["\255"] = x })
      assert.raises("invalid", "is not a string", cl.save, path, { x })
      assert.raises("invalid", 'arrays["b"]', cl.save, path, { a = x, b = { 1 } })
      assert.raises("invalid", "write {name = buffer}", cl.save, path, x)
      assert.same({}, shell.list(folder.path))
    end)
  end)
end
