local cl = require "lunacl"

local dev = cl.device()

describe("a reduction of integers", function()
  local bytes = dev:array({ 10, 200, 255 }, "uint8")

  it("does not cut its terms to the operands' dtype #slow", function()
    assert.equal(105125, cl.reduction("sum", "x", "x * x")(bytes))
    assert.equal(-190, cl.reduction("min", "x, y", "x - y")(bytes, 200))
    assert.equal(3, cl.reduction("argmax", "x", "x << 1")(bytes))
    assert.equal(232.5, cl.reduction("sum", "x", "x / 2.0f")(bytes))
    assert.equal(20000000000, cl.reduction("sum", "x", "x * x")(dev:array({ 100000, -100000 }, "int32")))
    assert.equal(-1, cl.reduction("max", "x", "x - 1")(dev:array({ 0 }, "uint32")))
    assert.equal(-1, cl.reduction("max", "x", "x")(dev:array({ 5, -1 }, "uint64")))
  end)

  it("computes in 64 bits, whatever the operators and the dtype of its value are", function()
    local x = dev:array({ 100000 }, "int32")
    assert.equal(10000000000, cl.reduction("sum", "x", "x*x/1")(x))
    assert.equal(10000000000, cl.reduction("sum", "x", "floor_divide(~~x * x, 1) | 0", { dtype = "int64" })(x))
    assert.equal(165, cl.reduction("sum", "x", "x * x", { dtype = "uint8" })(bytes))
  end)

  it("shows the operands' own dtype to T, and to the functions of its bits", function()
    local digits = "max(popcount (x), 0) + 10 * clz(x) + 100 * (T)(x + 257) + 1000 * as_uchar(x)"
    assert.equal(255008, cl.reduction("sum", "x", digits, { dtype = "int64" })(dev:array({ -1 }, "int8")))
    assert.raises("invalid", "y is 300, which uint8", cl.reduction("sum", "x, y", "add_sat(x, y)"), bytes, 300)
  end)
end)

describe("an expression", function()
  local floats, bytes = dev:array { -1.5, 300 }, dev:array({ 10, 200 }, "uint8")

  it("may mix types in max, min, clamp and fabs", function()
    assert.same({ 0, 5 }, cl.elementwise("x", "min(max(x, 0), 5)")(floats):totable())
    assert.same({ 20, 100 }, cl.elementwise("x", "clamp(x, 20, 100)")(bytes):totable())
    assert.same({ 90, 100 }, cl.elementwise("x, y", "fabs(x - y)")(bytes, 100):totable())
    assert.same({ 110, 255 }, cl.elementwise("x, y", "add_sat(min(x, x), y)")(bytes, 100):totable())
    assert.equal(190, cl.reduction("sum", "x, y", "fabs(x - y)")(dev:array({ 10, 200 }, "uint32"), 100))
  end)

  it("saturates a float that an integer dtype cannot hold, as astype does", function()
    assert.same({ 0, 255 }, cl.elementwise("x", "2 * x;", { dtype = "uint8" })(floats):totable())
  end)

  it("that does not compile is shown with its dtype, and with what to try", function()
    local _, err = pcall(cl.elementwise("x, y", "x ^ y"), floats, 2)
    assert.contains(err, "lunacl: build: ", "`x ^ y`", "x, y of float32", "pow(x, y)", "invalid operands")
    assert.is_nil(err:find "%.cl")
    assert.raises(
      "build",
      { "`max(x, 0)`", "uint32", "one type" },
      cl.elementwise("x", "max(x, 0)"),
      bytes:astype "uint32"
    )
    assert.raises("build", { "`x ~= 1`", "int64", "!=" }, cl.reduction("sum", "x", "x ~= 1"), bytes)
    assert.raises("build", "`x +`", cl.reduction("sum", "x", "x +"), bytes)
    assert.same({}, require("lunacl.runtime.builder").refusals(dev))
  end)

  it("is told that // is a comment in C, if what follows is code", function()
    for _, text in ipairs { "x // y", "(x + 1)//2", "x // (y + 1) // halves", "x // max(y, 1)", "y +\n x // -y" } do
      assert.raises("invalid", { "// starts a comment in C", "floor_divide" }, cl.elementwise, "x, y", text)
    end
    assert.raises("invalid", "does not close", cl.elementwise, "x", "x /* half")
    local commented = cl.elementwise("x, y", "// y\nx /* // */ + y // twice\n + y // y again")
    assert.same({ 12, 202 }, commented(bytes, 1):totable())
    assert.same({ 3, 66 }, cl.elementwise("x, y", "floor_divide(x, y)")(bytes, 3):totable())
  end)
end)
