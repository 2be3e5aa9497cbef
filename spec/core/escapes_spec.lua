-- What users give stays text in a terminal.
local cl = require "lunacl"
local errors = require "lunacl.support.errors"
local printable = require("lunacl.system").printable

local function message_of(...)
  return errors.message(select(2, pcall(...)))
end

describe("an error", function()
  it("shows control characters as Lua spells them", function()
    assert.raises("io", "cannot read \\27[2J\\10\\13\\0271.npy: ", cl.load, "\27[2J\n\r\0271.npy")
    assert.equal("\\0\\7\\9\\127 \\194\\155", message_of(errors.invalid, "%s", "\0\7\t\127 \u{9B}"))
  end)

  it("keeps the lines of a build log", function()
    assert.equal("a\n\tb\r\n\\27[1m\\13c", message_of(errors.raise, "build", "%s", "a\n\tb\r\n\27[1m\rc"))
  end)
end)

describe("printable text", function()
  it("keeps every letter, and has no byte that is not UTF-8", function()
    assert.equal("Grüße\u{A0}日本語 🌙 \\27", printable "Grüße\u{A0}日本語 🌙 \\27")
    for _, bytes in ipairs { "\155", "\192\155", "\224\128\155", "\237\160\128", "\244\144\128\128", "\226\136" } do
      assert.equal("\\" .. table.concat({ bytes:byte(1, -1) }, "\\"), printable(bytes))
    end
  end)
end)
