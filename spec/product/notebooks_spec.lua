-- Stand-ins for xeus-lua 0.9.1 and ILua 0.2.1, with what is peculiar to each.
local child = require "spec.support.child"
local json = require "dkjson"
local shell = require "spec.support.shell"

local function xeus(cells, shown)
  _G.utf8, package.loaded.utf8 = nil, nil
  _G.ilua = { display = {} }
  function _G.ilua.display.html(html)
    shown[#shown + 1] = html
  end

  local function pretty(value)
    if type(value) ~= "table" then
      return type(value) == "userdata" and "" or tostring(value)
    end
    return "{" .. pretty(select(2, next(value))) .. "}"
  end
  _G.pprint = {}
  function _G.pprint.pformat(value, _, printer)
    printer(pretty(value))
  end
  function _G.print(...)
    for i = 1, select("#", ...) do
      _G.pprint.pformat(select(i, ...), nil, function(text)
        shown[#shown + 1] = text
      end)
    end
  end

  -- A last line that is an expression is a chunk of its own.
  for _, cell in ipairs(cells) do
    local head, tail = cell:match "^(.-)([^\n]*)$"
    if load(head) and load("return " .. tail) then
      load(head)()
      table.insert(shown, tostring((load("return " .. tail)())))
    else
      assert(load(cell))()
    end
  end
end

local function ilua(cells, shown)
  local inspector = {}
  function inspector.inspect(value)
    if type(value) ~= "table" then
      return type(value) == "userdata" and "<userdata 1>" or tostring(value)
    end
    return "{" .. tostring(select(2, next(value))) .. "}"
  end
  package.loaded["ext.inspect"] = inspector
  function _G.print(...)
    for i = 1, select("#", ...) do
      shown[#shown + 1] = tostring((select(i, ...)))
    end
  end

  -- Cells have a copy of the globals.
  local globals = {}
  for name, value in pairs(_G) do
    globals[name] = value
  end
  for _, cell in ipairs(cells) do
    local chunk = load("return " .. cell, "cell", "t", globals) or assert(load(cell, "cell", "t", globals))
    table.insert(shown, inspector.inspect((chunk())))
  end
end

-- All that the kernel shows for the tour, and then for these cells.
local function run_tour(kernel, ...)
  local folder <close> = shell.folder()
  local cells = {}
  for _, cell in ipairs(json.decode(shell.read "examples/tour.ipynb").cells) do
    cells[#cells + 1] = cell.cell_type == "code" and ("%q"):format(table.concat(cell.source)) or nil
  end
  for _, cell in ipairs { ... } do
    cells[#cells + 1] = ("%q"):format(cell)
  end
  local script = 'local shown = {}; load(%q)({%s}, shown); io.open("shown", "wb"):write(table.concat(shown, "|"))'
  shell.write(folder / "kernel.lua", script:format(child.dump(kernel), table.concat(cells, ", ")))
  assert.equal("", shell.run("cd %s && %s kernel.lua", folder.path, shell.LUA))
  return shell.read(folder / "shown")
end

describe("the tour runs, and arrays show,", function()
  local ALWAYS = { "  64  80  98  118", "   true   true   true   true", "ms on the device", "out_of_memory" }

  it("in xeus-lua", function()
    local shown = run_tour(xeus, "print({ weights = x }, x.shape, { 7 })")
    assert.contains(shown, "<figcaption>the middle plane", "conv.filter(x, filter, options)", table.unpack(ALWAYS))
    assert.matches("|{float32%[3, 4%] on [^\n]*}|%[3, 4%]|{7}|", shown)
  end)

  it("in ILua", function()
    local shown = run_tour(ilua, "{ weights = x }", "x.shape", "{ 7 }", "dev")
    assert.is_nil(shown:find "▀") -- it decodes output in pieces, which may cut such a character in two
    assert.contains(shown, "\27[48;2;", "conv.filter(x, filter, options)", table.unpack(ALWAYS))
    assert.matches("|{float32%[3, 4%] on [^\n]*}|%[3, 4%]|{7}|device %d", shown)
  end)
end)
