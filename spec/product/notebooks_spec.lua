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

-- All that the kernel shows for these cells.
local function run(kernel, cells)
  local folder <close> = shell.folder()
  local quoted = {}
  for i, cell in ipairs(cells) do
    quoted[i] = ("%q"):format(cell)
  end
  local script = 'local shown = {}; load(%q)({%s}, shown); io.open("shown", "wb"):write(table.concat(shown, "|"))'
  shell.write(folder / "kernel.lua", script:format(child.dump(kernel), table.concat(quoted, ", ")))
  assert.equal("", shell.run("cd %s && %s kernel.lua", folder.path, shell.LUA))
  return shell.read(folder / "shown")
end

for name, kernel in pairs { ["xeus-lua"] = xeus, ILua = ilua } do
  describe(name, function()
    it("shows arrays, printed or as a cell's result, and other values in its own way", function()
      local start = 'dev = require("lunacl").device(); x = dev:array { 1, 2 }'
      local show = kernel == xeus and "print(%s)" or "%s"
      local cells = { start, "print(x)", "x" }
      for _, value in ipairs { "dev", "x.shape", "{ weights = x }", "{ 7 }" } do
        cells[#cells + 1] = show:format(value)
      end
      local shown = run(kernel, cells):gsub("nil|", "")
      local array = "float32%[2%] on [^\n]*"
      assert.matches(("^%s\n  1  2|%s\n  1  2|device [^|]*|%%[2%%]|{%s}|{7}"):format(array, array, array), shown)
    end)

    it("runs the tour #long", function()
      local cells = {}
      for _, cell in ipairs(json.decode(shell.read "examples/tour.ipynb").cells) do
        cells[#cells + 1] = cell.cell_type == "code" and table.concat(cell.source) or nil
      end
      local shown = run(kernel, cells)
      assert.contains(shown, "  64  80  98  118", "   true   true   true   true", "ms on the device", "out_of_memory")
      assert.contains(shown, kernel == xeus and "<figcaption>the middle" or "\27[48;2;", "conv.filter(x, filter")
      assert.is_nil(shown:find "▀") -- ILua decodes output in pieces, which may cut such a character in two
    end)
  end)
end
