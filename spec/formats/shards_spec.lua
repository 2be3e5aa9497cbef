local cl = require "lunacl"
local shell = require "spec.support.shell"

local dev = cl.device()

local FIRST, SECOND = "model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"

describe("a checkpoint in shards", function()
  local folder
  before_each(function()
    folder = shell.folder()
    cl.save(folder / FIRST, { a = dev:array { 0.5 }, ids = dev:array({ 70000 }, "int64") })
    cl.save(folder / SECOND, { b = dev:array { { 1.5, 2 } } })
  end)

  after_each(function()
    local _ <close> = folder
  end)

  -- The arguments are names and their shards in turn.
  local function index(...)
    local map = (',\n    "%s": "%s"'):rep(select("#", ...) // 2):format(...):sub(2)
    local text = ('{\n  "metadata": {\n    "total_size": 20\n  },\n  "weight_map": {%s\n  }\n}\n'):format(map)
    return shell.write(folder / "model.safetensors.index.json", text)
  end

  local function load(...)
    local values = {}
    for name, x in pairs(cl.load(...)) do
      values[name] = { x.dtype, x:totable() }
    end
    return values
  end

  it("is one table, and one list", function()
    local path = index("a", FIRST, "b", SECOND, "ids", FIRST)
    local expected = { a = { "float16", { 0.5 } }, b = { "float16", { { 1.5, 2 } } }, ids = { "int64", { 70000 } } }
    assert.same(expected, load(path, { dtype = "float16" }))
    assert.same({ 3, { name = "b", dtype = "float32", shape = { 1, 2 } } }, { #cl.list(path), cl.list(path)[2] })
    assert.raises("io", "it has 20 bytes, and the limit max_bytes is 19", cl.load, path, { max_bytes = 19 })
    assert.raises("invalid", "can only be loaded", cl.save, path, {})
  end)

  it("needs only the shards of the arrays that are named", function()
    local path = index("a", FIRST, "b", SECOND, "c", "absent.safetensors")
    assert.same({ a = { "float32", { 0.5 } } }, load(path, { names = { "a" } }))
    assert.raises("io", { "cannot read", "absent.safetensors" }, cl.load, path)
  end)

  it("loses no array that its index leaves out", function()
    local path = index("a", FIRST, "b", SECOND)
    assert.same({ "int64", { 70000 } }, load(path).ids)
    assert.same({ ids = { "int64", { 70000 } } }, load(path, { names = { "ids" } }))
    assert.raises("invalid", 'names[1] is "c"', cl.load, path, { names = { "c" } })
  end)

  it("may be links to files of other names, as in a cache of models #posix", function()
    index("a", FIRST, "b", SECOND)
    local script = 'i=0; for f in model*; do i=$((i+1)); mv "$f" blobs/$i; ln -s ../blobs/$i "snapshot/$f"; done'
    shell.run("cd %s && mkdir blobs snapshot && " .. script, folder.path)
    assert.same({ "float32", { { 1.5, 2 } } }, load(folder / "snapshot/model.safetensors.index.json").b)
  end)

  it("is refused if the index and the shards disagree", function()
    cl.save(folder / "copy.safetensors", { b = dev:array { 3 }, c = dev:array { 4 } })
    assert.raises("io", 'it puts "c" in "' .. FIRST .. '", which lacks it', cl.load, index("c", FIRST))
    assert.raises("io", "but it is in", cl.load, index("a", SECOND, "b", FIRST))
    assert.raises("io", '"b" is in both', cl.load, index("b", SECOND, "c", "copy.safetensors"))
    assert.raises("io", 'it has the key "b" twice', cl.load, index("b", SECOND, "b", "copy.safetensors"))
  end)

  it("is refused if a shard is outside its folder, or the index is none", function()
    local outside = { "../" .. FIRST, "x/../../" .. FIRST, folder / FIRST, "..\\\\" .. FIRST, "C:" .. FIRST, "\\u0000" }
    for _, shard in ipairs(outside) do
      assert.raises("io", "is not a name within the index's folder", cl.list, index("a", shard))
    end
    assert.raises("io", '"pytorch_model.bin" is not a .safetensors file', cl.load, index("a", "pytorch_model.bin"))
    for text, cause in pairs {
      ['{"hidden_size": 8}'] = "it has no weight_map",
      ['{"weight_map": ["a"]}'] = "it has no weight_map",
      ['{"weight_map": {"a": null}}'] = [[no file's name for "a"]],
      ['{"weight_map": {'] = "it is not a JSON object",
      ["\255\254{\0}\0"] = "save it as UTF-8",
    } do
      assert.raises("io", { "config.json", cause }, cl.load, shell.write(folder / "config.json", text))
    end
  end)
end)
