local datasets = require "spec.support.datasets"
local metadata = require "lunacl.post.metadata"
local post = require "lunacl.post"
local shell = require "spec.support.shell"

local EXACT = datasets.EXACT

local UNKNOWN = [[
"Big": 123456789012345678901234567890,
	"Nothing": null,
	"Nested": {"z": [1.50, null, 1e400, {}], "NumUnits": 7, "a": "}\u00e9\/"}]]

local folder

before_each(function()
  folder = shell.folder()
end)

after_each(function()
  local _ <close> = folder
end)

local function init(name, changes)
  return post.init(datasets.options(EXACT, folder / name, changes))
end

local function saved(name)
  return shell.read(metadata.path(folder / name))
end

local function add(name, fields)
  shell.write(metadata.path(folder / name), "{" .. fields .. "," .. saved(name):sub(2))
end

describe("unknown fields of the metadata", function()
  it("stay as they were written through growing, cutting and rebuilding", function()
    init "data"
    add("data", UNKNOWN)
    local with_unknown = EXACT.metadata:gsub("\n}$", ",\n\t" .. UNKNOWN .. "\n}")
    init("data", { num_units = EXACT.options.num_units + 1, grow = true })
    assert.contains(saved "data", UNKNOWN, '"NumUnits": ' .. EXACT.options.num_units + 1)
    init("data", { truncate = true })
    assert.equal(with_unknown, saved "data")
    shell.write(metadata.path(folder / "data"), with_unknown:sub(1, -3) .. ', "Cut": 12')
    init "data"
    assert.equal(with_unknown, saved "data")
  end)

  it("stay when a folder with no labels is given other parameters", function()
    shell.run("mkdir %s", folder / "data")
    shell.write(metadata.path(folder / "data"), (EXACT.metadata:gsub(',\n\t"Nonce".*', ", " .. UNKNOWN .. "}")))
    init("data", { max_file_size = 4096 })
    assert.contains(saved "data", UNKNOWN, '"MaxFileSize": 4096')
  end)

  it("of every part reach the whole, where the first of each name wins", function()
    init("one", { shard = "1/2" })
    init("two", { shard = "2/2" })
    add("one", '"Host": "a"')
    add("two", '"Host": "b",' .. UNKNOWN)
    for _ = 1, 2 do
      post.merge { dir = folder / "all", parts = { folder / "one", folder / "two" } }
      assert.equal((EXACT.metadata:gsub("\n}$", ',\n\t"Host": "a",\n\t' .. UNKNOWN .. "\n}")), saved "all")
    end
  end)
end)

describe("damaged metadata", function()
  it("is called that by every command that needs it, and is left as it is", function()
    init "data"
    local dir = folder / "data"
    for _, damage in ipairs {
      "",
      " \r\n",
      ("\0"):rep(300),
      "{}",
      "null",
      EXACT.metadata:sub(1, -2),
      EXACT.metadata:sub(1, 90) .. ("\0"):rep(90),
      EXACT.metadata:gsub('"NumUnits": %d+,', ""),
      EXACT.metadata:gsub('"NumUnits": %d+', '"NumUnits": 0'),
      EXACT.metadata:gsub(',\n\t"NumUnits', '\n\t"NumUnits'),
      '{"Deep": ' .. ("["):rep(500000),
      EXACT.metadata .. "}",
    } do
      shell.write(metadata.path(dir), damage)
      assert.raises("io", "is damaged", post.status, { dir = dir })
      assert.raises("io", "is damaged", post.status, datasets.options(EXACT, dir))
      assert.raises("io", "is damaged", post.merge, { dir = dir })
      assert.raises("io", "is damaged", post.merge, { dir = folder / "all", parts = { dir } })
      assert.contains(select(2, post.verify { dir = dir }), "is damaged")
      assert.contains(select(2, pcall(post.init, { dir = dir })), "is damaged")
      assert.equal(damage, saved "data")
    end
    os.remove(metadata.path(dir))
    assert.raises("io", "has labels, but", post.status, { dir = dir })
  end)

  it("is known for a wreck wherever it is cut", function()
    local whole = "{" .. UNKNOWN .. "," .. EXACT.metadata:sub(2)
    for length = 0, #whole - 1 do
      shell.write(metadata.path(folder.path), whole:sub(1, length))
      assert.equal("is damaged: it is empty or cut short", (select(2, metadata.read(folder.path))))
    end
  end)
end)
