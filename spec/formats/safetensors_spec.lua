-- spec/pytorch/ exchanges files with the format's own library.
local cl = require "lunacl"
local numbers = require "spec.support.numbers"
local shell = require "spec.support.shell"

local dev = cl.device()

local function entry(name, shape, first, stop, dtype)
  return ('"%s":{"dtype":"%s","shape":[%s],"data_offsets":[%s,%s]}'):format(name, dtype or "U8", shape, first, stop)
end

describe("a .safetensors file", function()
  local folder, path
  before_each(function()
    folder = shell.folder()
    path = folder / "x.safetensors"
  end)

  after_each(function()
    local _ <close> = folder
  end)

  local function load(header, elements)
    return cl.load(shell.write(path, string.pack("<s8", header) .. elements))
  end

  it("has its widest arrays first, after a header that keeps them aligned", function()
    local arrays = { a = dev:array({ 7 }, "uint8"), ["b/c"] = dev:array({ { 1, -2 } }, "bfloat16") }
    cl.save(path, arrays, { metadata = { format = "pt" } })
    local entries = { '"__metadata__":{"format":"pt"}', entry("b/c", "1,2", 0, 4, "BF16"), entry("a", 1, 4, 5) }
    local header = "{" .. table.concat(entries, ",") .. "}"
    assert.equal(string.pack("<s8", header .. (" "):rep(-#header % 8)) .. "\x80\x3f\0\xc0\7", shell.read(path))
    assert.same({ { 1, -2 } }, cl.load(path)["b/c"]:totable())
  end)

  it("may have its arrays in any order and any spacing, scalars and empty ones among them", function()
    local random = numbers.generator(1)
    for _ = 1, 100 do
      local entries, expected, first = { '"__metadata__":{"a":"}"}' }, {}, 0
      for i = 1, random.integer(1, 6) do
        local shape = random.pick { { "", 1 }, { "0", 0 }, { "2,3", 6 }, { "4,0", 0 }, { "5", 5 } }
        table.insert(entries, random.integer(1, #entries + 1), entry("\\u0061" .. i, shape[1], first, first + shape[2]))
        expected[i], first = random.bytes(shape[2]), first + shape[2]
      end
      local header = ("{%s}"):format(table.concat(entries, ",")):gsub("[,:]", function(mark)
        return random.pick { "", " ", "\n\t" } .. mark .. random.pick { "", " " }
      end)
      local loaded = load(header, table.concat(expected))
      for i, bytes in ipairs(expected) do
        assert.equal(bytes, loaded["a" .. i]:read())
      end
    end
  end)

  it("is refused with the cause", function()
    for cause, entries in pairs {
      ['"a" and "b" overlap'] = { entry("a", 3, 0, 3), entry("b", 2, 2, 4) },
      ['"b" passes the end of the file'] = { entry("a", 4, 0, 4), entry("b", 1 << 40, 4, 4 + (1 << 40)) },
      ["1 of its bytes belong to no array"] = { entry("a", 3, 1, 4) },
      ["has 8 bytes, but its data_offsets are 0 and 4"] = { entry("a", 2, 0, 4, "F32") },
      ["data_offsets that are not two places"] = { entry("a", 4, -4, 0) },
      ['"F8_E4M3", which lunacl lacks'] = { entry("a", 4, 0, 4, "F8_E4M3") },
      ["more elements than an address can count"] = { entry("a", "4294967296,4294967296", 0, 0) },
      ["a shape that is not a list"] = { entry("a", "4.5", 0, 4) },
      ['"../a" is a path'] = { entry("../a", 4, 0, 4) },
      ["is not described by an object"] = { '"a":null' },
      ["is not a JSON object"] = { '"a":' .. ("["):rep(300000) },
    } do
      assert.raises("io", { "x.safetensors", cause }, load, "{" .. table.concat(entries, ",") .. "}", "abcd")
    end
    assert.raises("io", "does not start as", load, "[]", "")
    assert.raises("io", "the limit is 16777216", load, "{}" .. (" "):rep(16 << 20), "")
  end)

  it("takes only strings as metadata, which no other format has room for", function()
    assert.raises("invalid", "metadata must have strings", cl.save, path, {}, { metadata = { step = 1 } })
    assert.raises("invalid", "is the format's own", cl.save, path, { __metadata__ = dev:array { 1 } })
    assert.raises("invalid", "would be lost", cl.save, folder / "x.npz", {}, { metadata = {} })
    assert.same({}, shell.list(folder.path))
  end)
end)
