-- The known data directories, as options and as checks.
local assert = require "luassert"
local shell = require "spec.support.shell"
local vectors = require "spec.support.vectors"

local datasets = {}

datasets.EXACT, datasets.SHORT_LAST, datasets.NO_NONCE = table.unpack(vectors.directories)

function datasets.options(vector, dir, changes)
  local options = { dir = dir }
  for _, source in ipairs { vector.options, changes } do
    for key, value in pairs(source) do
      options[key] = value
    end
  end
  return options
end

function datasets.assert_is(vector, dir)
  assert.equal(vector.metadata, shell.read(dir .. "/postdata_metadata.json"))
  assert.equal(#vector.files + 1, #shell.list(dir))
  local sums = shell.run("cd %s && sha256sum postdata_*.bin", dir):gsub(" +%S+\n", " ")
  assert.equal(table.concat(vector.files, " ") .. " ", sums)
end

-- Every file's name and contents.
function datasets.snapshot(dir)
  local contents = {}
  for _, name in ipairs(shell.list(dir)) do
    contents[name] = shell.read(dir .. "/" .. name)
  end
  return contents
end

return datasets
