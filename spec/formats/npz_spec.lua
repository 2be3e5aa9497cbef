local cl = require "lunacl"
local shell = require "spec.support.shell"

local dev = cl.device()

-- archive(name, members, method) writes one. patched(name, place, value) changes its last entry of the directory.
local PYTHON = [[
import io, numpy, os, struct, sys, zipfile
os.chdir(sys.argv[1])
def npy(x):
    numpy.save(file := io.BytesIO(), x)
    return file.getvalue()
def archive(name, members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(name + ".npz", "w", method) as file:
        for member in members:
            file.writestr(*member)
def patched(name, place, value):
    data = bytearray(open(name + ".npz", "rb").read())
    struct.pack_into("<I", data, data.rindex(b"PK\1\2") + place, value)
    open(name + ".npz", "wb").write(data)
CRC, PACKED, SIZE, OFFSET = 16, 20, 24, 42
small = npy(numpy.arange(4, dtype="u1"))
]]

local function python(folder, code)
  return shell.python "numpy"(PYTHON .. code, folder.path)
end

describe("a .npz file", function()
  it("from NumPy loads, stored, deflated or as zip64, and goes back", function()
    local folder <close> = shell.folder()
    python(folder, [[
arrays = dict(a=numpy.asfortranarray([(1, 2, 3), (4, 5, 6)], ">i2"), é=numpy.float32(5), none=numpy.zeros((2, 0)))
numpy.savez("stored.npz", **arrays)
numpy.savez_compressed("deflated.npz", **arrays)
zipfile.ZIP64_LIMIT = zipfile.ZIP_FILECOUNT_LIMIT = 1
numpy.savez_compressed("zip64.npz", **arrays)]])
    assert.contains(shell.read(folder / "zip64.npz"), "PK\6\6")
    for _, name in ipairs { "stored.npz", "deflated.npz", "zip64.npz" } do
      local loaded = cl.load(folder / name)
      assert.same({ "int16", { { 1, 2, 3 }, { 4, 5, 6 } } }, { loaded.a.dtype, loaded.a:totable() })
      assert.same({ { 5 }, { 2, 0 } }, { loaded["é"]:totable(), loaded.none.shape })
      cl.save(folder / name, loaded, { compress = name ~= "stored.npz" })
    end
    cl.save(folder / "empty.npz", {})
    local said = python(folder, [[
for name in "stored.npz", "deflated.npz", "empty.npz":
    print([member.compress_type for member in zipfile.ZipFile(name).filelist],
          [(key, x.tolist()) for key, x in numpy.load(name).items()])]])
    local arrays = "[('a', [[1, 2, 3], [4, 5, 6]]), ('none', [[], []]), ('é', [5.0])]"
    assert.equal(("[0, 0, 0] %s\n[8, 8, 8] %s\n[] []\n"):format(arrays, arrays), said)
  end)

  it("is saved as zip64 when it needs to be #large", function()
    local folder <close> = shell.folder()
    local arrays, x = {}, dev:array({ 7 }, "uint8")
    for i = 1, 66000 do
      arrays["x" .. i] = x
    end
    cl.save(folder / "x.npz", arrays)
    assert.equal("66000 [7]\n", python(folder, "x = numpy.load('x.npz'); print(len(x.files), x['x66000'])"))
  end)

  it("is refused with the cause, and nothing is written", function()
    local folder <close> = shell.folder()
    python(folder, [[
archive("text", [("a.npy", "text")])
archive("twice", [("a.npy", small)] * 2)
archive("bzip2", [("a.npy", small)], zipfile.ZIP_BZIP2)
archive("pickle", [("a.npy", npy(numpy.array([None])))])
for name in "bomb", "lying":
    archive(name, [("a.npy", small + bytes(1 << 26))])
patched("lying", SIZE, len(small))
for name, *patch in ("overlap", OFFSET, 0), ("beyond", OFFSET, 1 << 20), ("long", PACKED, 1 << 20), ("crc", CRC, 1), \
        ("vast", SIZE, 1 << 30):
    archive(name, [("a.npy", small), ("b.npy", small)])
    patched(name, *patch)]])
    local before = shell.list(folder.path)
    for name, cause in pairs {
      text = "does not start as a .npy file does",
      twice = "is there twice",
      bzip2 = "is neither stored nor deflated",
      pickle = "an object array",
      bomb = "it inflates past the 132 bytes that its header gives",
      lying = "it inflates past the 132 bytes that its header gives",
      overlap = '"a" and "b" overlap',
      beyond = "passes the end of the file",
      long = "passes the end of the file",
      crc = "CRC error",
      vast = "claims more bytes than its",
    } do
      assert.raises("io", { name .. ".npz", cause }, cl.load, folder / (name .. ".npz"))
    end
    assert.same(before, shell.list(folder.path))
  end)

  it("has names that are only names, with or without .npy, as for NumPy", function()
    local folder <close> = shell.folder()
    python(folder, [[
names = "a/b.npy", "/a.npy", "../a.npy", "bare", "both", "both.npy"
archive("x", [("a/", "")] + [(name, npy(numpy.array([i], "u1"))) for i, name in enumerate(names)])]])
    local loaded, values = cl.load(folder / "x.npz"), {}
    for name, x in pairs(loaded) do
      values[name] = x[1]
    end
    assert.same({ ["a/b"] = 0, ["/a"] = 1, ["../a"] = 2, bare = 3, both = 4, ["both.npy"] = 5 }, values)
    cl.save(folder / "x.npz", loaded)
    assert.equal("[0] [1]\n", python(folder, "x = numpy.load('x.npz'); print(x['a/b'], x['/a'])"))
  end)

  it("lists what it cannot load, and loads the rest by name", function()
    local folder <close> = shell.folder()
    python(folder, [[
numpy.savez("x.npz", w=numpy.ones(2, "f4"), words=numpy.array(["ab", "c"]), things=numpy.full((1, 1), None))
with zipfile.ZipFile("x.npz", "a") as file:
    file.writestr("meta.json", "{}")
    file.writestr("packed.npy", small, zipfile.ZIP_BZIP2)
    file.writestr("short.npy", small[:9])]])
    local list, problems = cl.list(folder / "x.npz"), {}
    for _, entry in ipairs(list) do
      problems[entry.name], entry.problem = entry.problem, nil
    end
    assert.same({
      { name = "meta.json" },
      { name = "packed" },
      { name = "short" },
      { name = "things", dtype = "|O", shape = { 1, 1 } },
      { name = "w", dtype = "float32", shape = { 2 } },
      { name = "words", dtype = "<U2", shape = { 2 } },
    }, list)
    assert.same({ 1, 1 }, cl.load(folder / "x.npz", { names = { "w" } }).w:totable())
    assert.raises("io", { '"words"', "array of strings", "cl.list", "names" }, cl.load, folder / "x.npz")
    for _, name in ipairs { "meta.json", "packed", "short", "things", "words" } do
      assert.raises("io", { name, assert(problems[name]) }, cl.load, folder / "x.npz", { names = { "w", name } })
    end
  end)

  it("cannot hold bfloat16, or a name with a control character", function()
    local folder <close> = shell.folder()
    assert.raises("invalid", "bfloat16", cl.save, folder / "x.npz", { x = dev:buffer("bfloat16", 1) })
    assert.raises("invalid", '"a\\0b" in arrays has a', cl.save, folder / "x.npz", { ["a\0b"] = dev:array { 1 } })
    assert.same({}, shell.list(folder.path))
  end)
end)
