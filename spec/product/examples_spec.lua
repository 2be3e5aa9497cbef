local cl = require "lunacl"
local json = require "dkjson"
local shell = require "spec.support.shell"

local function run(name, ...)
  return shell.run("%s %s" .. (" %s"):rep(select("#", ...)), shell.LUA, "examples/" .. name, ...)
end

describe("the example", function()
  it("demo.lua derives, convolves and churns", function()
    assert.contains(run "demo.lua", "RFC 7914", "right sums", "limit of 64 MiB", "out_of_memory")
  end)

  it("vector_add.lua is the README's, and adds", function()
    assert.contains(run "vector_add.lua", "  11  22  33")
    assert.contains(shell.read "README.md", shell.read "examples/vector_add.lua")
  end)

  it("passwords.lua tells a right password from a wrong one", function()
    assert.contains(run "passwords.lua", "$scrypt$ln=14", "true\tfalse")
  end)

  it("julia.lua draws the README's picture", function()
    local folder <close> = shell.folder()
    run("julia.lua", folder / "julia.png")
    local difference = cl.reduction("mean", "x, y", "abs_diff(x, y)")
    assert.is_true(difference(cl.load(folder / "julia.png"), cl.load "docs/julia.png") < 8) -- the set is chaotic
  end)

  it("tour.ipynb runs cell by cell", function()
    local folder <close> = shell.folder()
    local cells = {}
    for _, cell in ipairs(json.decode(shell.read "examples/tour.ipynb").cells) do
      cells[#cells + 1] = cell.cell_type == "code" and ("assert(load(%q))()"):format(table.concat(cell.source)) or nil
    end
    shell.write(folder / "tour.lua", table.concat(cells, "\n"))
    shell.run("cd %s && %s tour.lua > said", folder.path, shell.LUA)
    local said = shell.read(folder / "said")
    assert.contains(said, "▀", "ms on the device", "out_of_memory", "conv.filter2d(image, filter, options)")
  end)
end)
