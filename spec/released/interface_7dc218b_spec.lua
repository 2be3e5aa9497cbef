-- A program written against 7dc218b's manual, for what that added to afec316's. It passes on that commit, and must
-- pass on every later one. What CHANGELOG.md tells users to change is left out.
local cl = require "lunacl"
local conv = require "lunacl.conv"
local scrypt = require "lunacl.scrypt"
local shell = require "spec.support.shell"

local dev = cl.device()

local function flat(buffer)
  return buffer:reshape(#buffer):totable()
end

describe("the interface of 7dc218b:", function()
  it("views", function()
    local x = dev:array { { 1, 2, 3 }, { 4, 5, 6 } }
    local corner = x[{ {}, { -2, -1 } }]
    assert.same({ { 2, 2 }, { 3, 1 }, 1, false }, { corner.shape, corner.strides, corner.offset, corner.is_contiguous })
    assert.same({ { 2, 3 }, { 5, 6 } }, corner:contiguous():totable())
    assert.same({ 4, 6 }, x[{ -1, { 1, -1, 2 } }]:totable())
    assert.same({ 3, 6, 2, 5, 1, 4 }, flat(x:flip(2):permute(2, 1)))
    assert.same({ 1, 2, 3, 1, 2, 3 }, flat(x[1]:unsqueeze(1):expand(2, -1)))
    assert.same({ 3 }, x:slice(2, 2):squeeze().shape)
    assert.equal(0x3f800000, x:bitcast("uint32")[{ 1, 1 }])
    x[{ {}, { 2, -1 } }] = x[{ {}, { 1, -2 } }]
    assert.same({ 1, 1, 2, 4, 4, 5 }, flat(x))
    assert.equal("[2, 3]", tostring(x.shape))
    assert.contains(tostring(x), "float32[2, 3]", "  4  4  5")
    assert.same({ 1, 1, 2, 4, 4, 5 }, cl.concat({ x[1], x[2] }):totable())
    assert.same({ { 1, 4 }, { 1, 4 }, { 2, 5 } }, cl.stack({ x[1], x[2] }, 2):totable())
    assert.same({ 9, 4, 4, 5 }, x[2]:pad({ { 1, 0 } }, { border = "constant", cval = 9 }):totable())
  end)

  it("the functions of each element, fused", function()
    local x, e = 0.625, math.exp(0.625)
    local functions = {
      { "abs", x },
      { "sqrt", math.sqrt(x) },
      { "exp", e },
      { "log", math.log(x) },
      { "log2", math.log(x, 2) },
      { "log10", math.log(x, 10) },
      { "sin", math.sin(x) },
      { "cos", math.cos(x) },
      { "tan", math.tan(x) },
      { "asin", math.asin(x) },
      { "acos", math.acos(x) },
      { "atan", math.atan(x) },
      { "sinh", (e - 1 / e) / 2 },
      { "cosh", (e + 1 / e) / 2 },
      { "tanh", (e - 1 / e) / (e + 1 / e) },
      { "floor", 0 },
      { "ceil", 1 },
      { "round", 1 },
      { "relu", x },
      { "sigmoid", e / (1 + e) },
      { "gelu", 0.458759 },
    }
    local each = cl.fuse(function(place, value)
      local result = place
      for i, entry in ipairs(functions) do
        result = cl.where(place:eq(i), value[entry[1]](value), result)
      end
      return result
    end)
    local places, out = {}, dev:empty("float32", #functions)
    for i = 1, #functions do
      places[i] = i
    end
    assert.equal(out, each(dev:array(places), dev:array { x }, { out = out }))
    for i, value in ipairs(out:totable()) do
      assert.near(functions[i][2], value, 1e-4, functions[i][1])
    end
  end)

  it("masks, folds and sorting", function()
    local x = dev:array { 3, 1, 4, 2 }
    local large = x:gt(2)
    assert.same({ "bool", { true, false, true, false } }, { large.dtype, large:totable() })
    assert.same({ 3, 4 }, x[large]:totable())
    assert.near(5 / 3, x:var { ddof = 1 }, 1e-6)
    assert.same({ { 4 }, { 6 } }, x:reshape(2, 2):sum({ axis = 2, keepdims = true }):totable())
    assert.same({ 3, 4, 8, 10 }, x:cumsum():totable())
    local values, places = x:topk(2)
    assert.same({ { 4, 3 }, { 3, 1 }, "int64" }, { values:totable(), places:totable(), places.dtype })
    assert.same({ 4, 3 }, x:take(places):totable())
    assert.same({ 1, 3 }, x:histogram(2, { low = 0, high = 4 }):totable())
  end)

  it("a small network", function()
    local x = dev:array { { { { 1, 2 }, { 3, 4 } } } }
    assert.same({ 4, 4 }, flat(conv.max_pool2d(x, { 2, 3 }, { stride = 1, padding = { 0, 1 } })))
    local size = { method = "bilinear", antialias = false }
    assert.close_to({ 2, 2.25, 2.75, 3 }, conv.resize(x, { 1, 4 }, size), 1e-6)
    local square = x[1][1]
    assert.close_to({ 5, 11, 11, 25 }, square:matmul(square:permute(), { precision = "float32" }), 1e-6)
    assert.close_to({ 0.268941, 0.731059, 0.268941, 0.731059 }, square:softmax(), 1e-5)
    assert.close_to({ 3, 5, 9, 11 }, conv.filter(square, { x = { 1, 2, 0 }, y = { 1 } }), 1e-6)
  end)

  it("pinned arrays, programs and images", function()
    local host <close> = dev:host("int32", 2)
    local program = dev:program [[
      kernel void b(global int *x) { x[get_global_id(0)] = 7; }
      kernel void a(global int *x) {}]]
    local x = dev:buffer("int32", 2)
    assert.same({ "a", "b" }, program:kernel_names())
    program:kernel "b"({ 1, offset = 1 }, x)
    assert.equal(host, x:read { into = host })
    host[1] = 5
    assert.same({ 5, 7 }, x:write(host):totable())
    if dev:info().images then
      local pixels = dev:array({ { { 1, 2, 3, 4 } } }, "uint8")
      local image <close> = dev:image(pixels, { channels_last = true })
      assert.same({ "image2d", { 1, 1 }, "rgba", true }, { image.type, image.shape, image.order, image.normalized })
      assert.same(pixels:totable(), image:to_buffer():totable())
      assert.equal(dev, dev:sampler({ normalized = true, address = "repeat", filter = "linear" }).device)
    end
  end)

  it("files of several arrays", function()
    local folder <close> = shell.folder()
    local arrays = { ["fc.weight"] = dev:array({ 1.5, 2 }, "float16") }
    for name, options in pairs { ["a.npz"] = { compress = true }, ["a.safetensors"] = { metadata = { by = "me" } } } do
      cl.save(folder / name, arrays, options)
      local weight = cl.load(folder / name, { dtype = "float32", max_bytes = 999 })["fc.weight"]
      assert.same({ "float32", { 1.5, 2 } }, { weight.dtype, weight:totable() })
    end
    assert.contains(shell.read(folder / "a.safetensors"), '"by":"me"')
  end)

  it("scrypt on the host, in an event loop", function()
    local options = { n = 16, r = 1, p = 1, length = 4, device = "host", sleep = coroutine.yield }
    local step = coroutine.wrap(function()
      return scrypt.derive("", "", options)
    end)
    local key
    repeat
      key = step()
    until type(key) == "string"
    assert.equal("\x77\xd6\x57\x62", key)
  end)
end)
