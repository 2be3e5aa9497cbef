--- The files beside a model that hold its weights. A stranger's model must reach no other file.
local attributes = require "lunacl.onnx.attributes"
local files = require "lunacl.support.files"
local invalid = require("lunacl.support.errors").invalid
local paths = require "lunacl.support.paths"
local system = require "lunacl.system"

local external = {}

---@class lunacl.OnnxSources
---@field model lunacl.File
---@field open lunacl.File? the last of the others
---@field location string? of that

local SOURCES = {
  __close = function(sources)
    local _ <close> = sources.open
  end,
}

---@param model lunacl.File
---@return lunacl.OnnxSources sources to be closed
function external.sources(model)
  return setmetatable({ model = model }, SOURCES)
end

--- A download cache may keep a model and its data as links, side by side, to files that lie side by side. So a link is
--- followed if the model is one, and both lead to the same folder.
---@param model string
---@param link string
---@return boolean
local function leads_to_model(model, link)
  local own, target = system.read_link(model), system.read_link(link) --[[@as string]]
  if not own or paths.folder(link) ~= paths.folder(model) or paths.folder(own) ~= paths.folder(target) then
    return false
  end
  return not system.read_link(paths.root(target) ~= "" and target or paths.folder(link) .. target)
end

---@param model string its path
---@param location string
---@return string path
local function path_of(model, location)
  local path, shown = paths.folder(model), attributes.quoted(location)
  if
    location == ""
    or location:find "^[/\\]"
    or location:find "[:%z]"
    or ("/" .. location .. "/"):find "[/\\]%.%.[ .]*[/\\]"
  then
    invalid("its external data %s is outside the model's folder", shown)
  end
  local separator = ""
  for name in location:gmatch "[^/\\]+" do
    if name ~= "." then
      path, separator = path .. separator .. name, "/"
      if system.read_link(path) and not leads_to_model(model, path) then
        invalid("its external data %s is behind a symbolic link, which may lead outside the model's folder", shown)
      end
    end
  end
  return path
end

--- The file and the span that a tensor's entries name.
---@param sources lunacl.OnnxSources
---@param entries {key: string?, value: string?}[]
---@param needed integer bytes, which is the length unless they give one
---@return lunacl.File
---@return integer[]
function external.find(sources, entries, needed)
  local given, span = { location = "" }, {}
  for _, entry in ipairs(entries) do
    given[entry.key or ""] = entry.value or ""
  end
  for i, key in ipairs { "offset", "length" } do
    local text = given[key] or tostring(i == 1 and 0 or needed)
    span[i] = #text <= 18 and text:find "^%d+$" and math.tointeger(tonumber(text))
      or invalid("the %s of its external data is %s, which is no count of bytes", key, attributes.quoted(text))
  end
  if given.location ~= sources.location then
    local _ <close> = sources.open
    sources.open, sources.location = files.open(path_of(sources.model.path, given.location)), given.location
  end
  local file = sources.open --[[@as lunacl.File]]
  if span[1] + span[2] > file.size then
    invalid("it ends at byte %d of %s, which is cut short at %d", span[1] + span[2], file.path, file.size)
  end
  return file, span
end

return external
