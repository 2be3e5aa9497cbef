local cl = require "lunacl"
local core = require "lunacl.core"

local dev = cl.device()

describe("an argument too many", function()
  it("is an error in every public function", function()
    local program = dev:program "kernel void f(int x) {}"
    local x, tried = dev:buffer("float32", { 2, 2 }), 0
    for functions, self in pairs {
      [cl] = false,
      [require "lunacl.conv"] = false,
      [require "lunacl.scrypt"] = false,
      [require "lunacl.post"] = false,
      [core.Device] = dev,
      [core.Buffer] = x,
      [core.Program] = program,
      [core.Kernel] = program:kernel(),
      [core.Event] = dev:event(),
      [core.PinnedArray] = dev:host("uint8", 1),
      [core.Image] = dev:image(x),
      [core.Sampler] = dev:sampler(),
    } do
      for name, work in pairs(functions) do
        if type(work) == "function" then
          local ok, err = pcall(work, table.unpack({ self, 1, [9] = 4242, [10] = 4242 }, self and 1 or 2, 10))
          local counts = not ok
            and (err:find "takes %d+ " or err:find "takes 1 to" or err:find "%[2%] must be an integer")
          assert(not ok and cl.error_kind(err) == "invalid" and (err:find "unexpected argument" or counts), name)
          tried = tried + 1
        end
      end
    end
    assert.is_true(tried > 100 and not x.freed)
  end)

  it("is named, with the call as it should be", function()
    local x = dev:buffer("float32", 6)
    assert.raises(
      "invalid",
      "unexpected argument 7; the call is buffer:slice(first, last, step)",
      x.slice,
      x,
      1,
      6,
      2,
      7
    )
    assert.raises("invalid", "unexpected argument 4; the call is buffer:mean(axis)", x.mean, x, 1, 4)
    assert.raises("invalid", "unexpected argument 1; give the shape as one list", x.reshape, x, { 2, 3 }, 1)
    assert.same({ 0, 2, 4 }, dev:arange(5, nil, 2):totable())
  end)

  it("is no error if it is nil", function()
    assert.same({ 0 }, dev:arange(3, "int32", nil):slice(1, 1, nil):totable(nil, nil))
  end)
end)

describe("a table with a hole or a stray key", function()
  it("is refused wherever a list is wanted", function()
    local x = dev:array { 1, 2 }
    assert.raises("invalid", "beside its 2 elements it has the key 5", dev.array, dev, { 1, 2, [5] = 4 })
    assert.raises("invalid", { "data[2] must be a list", "key 0" }, dev.array, dev, { { 1 }, { 2, [0] = 1 } })
    local holed = { 1, nil, 3 } -- whose length is 3 in Lua 5.4, and 1 in 5.5
    assert.raises("invalid", #holed == 3 and "data[2] is nil" or "the key 3", dev.array, dev, holed)
    assert.raises("invalid", 'key "x"', x.write, x, { 1, 2, x = 3 })
    assert.raises("invalid", "key 3", x.get, x, { 1, [3] = 1 })
    local image = { data = "ab", dtype = "uint8", shape = { 1, 2, [4] = 2 } }
    assert.raises("invalid", "image.shape must be a list", require("lunacl.conv").filter2d, image, { 1 })
  end)

  it("may still come from table.pack, or have its keys in any order", function()
    assert.same({ 1, 2 }, dev:array(table.pack(1, 2)):totable())
    assert.same(
      { { 1, 2, 3 }, { 4, 5, 6 } },
      dev:array({ [2] = { [3] = 6, [1] = 4, [2] = 5 }, [1] = { 1, 2, 3 } }):totable()
    )
  end)
end)
