--- Reading the annotations that editors read. They are the one description of the API.
local check = require "lunacl.support.check"
local core = require "lunacl.core"
local errors = require "lunacl.support.errors"
local installed = require "lunacl.support.installed"

local annotations = {}

--- The name by which users know a table of functions. A module's are described where they are written.
---@class lunacl.Topic
---@field name string
---@field module string?
---@field class string?
---@field file string? that describes the class

---@type lunacl.Topic[]
annotations.TOPICS = {
  { name = "cl", module = "lunacl" },
  { name = "dev", class = "Device", file = "meta/device.lua" },
  { name = "buffer", class = "Buffer", file = "meta/buffer.lua" },
  { name = "host", class = "PinnedArray", file = "meta/pinned_array.lua" },
  { name = "image", class = "Image", file = "meta/image.lua" },
  { name = "sampler", class = "Sampler", file = "meta/image.lua" },
  { name = "program", class = "Program", file = "meta/kernel.lua" },
  { name = "kernel", class = "Kernel", file = "meta/kernel.lua" },
  { name = "event", class = "Event", file = "meta/kernel.lua" },
  { name = "scrypt", module = "lunacl.scrypt" },
  { name = "conv", module = "lunacl.conv" },
  { name = "onnx", module = "lunacl.onnx" },
  { name = "model", module = "lunacl.onnx.model", class = "Model", file = "onnx/model.lua" },
  { name = "pictures", module = "lunacl.onnx.pictures" },
  { name = "post", module = "lunacl.post" },
}

--- A parameter, a field or a result.
---@alias lunacl.Item {name: string?, type: string, text: string}

---@class lunacl.Entry
---@field key string
---@field value function
---@field call string such as "dev:buffer(dtype, shape)"
---@field prose string[] lines
---@field parameters lunacl.Item[]
---@field options lunacl.Item[] the fields of those that are tables of options
---@field results lunacl.Item[]
---@field line integer

--- A type ends at the first space outside its brackets, unless a function's result follows.
---@param name string?
---@param annotation string
---@return lunacl.Item
local function item_of(name, annotation)
  local masked = annotation:gsub("%b()", function(inside)
    return inside:gsub(" ", "\0")
  end)
  local length = #masked
    :gsub("%b{}", function(inside)
      return inside:gsub(" ", "\0")
    end)
    :gsub("([:,]) ", "%1\0")
    :match "^%S+"
  return { name = name, type = annotation:sub(1, length):gsub("lunacl%.", ""), text = annotation:sub(length + 2) }
end

--- The fields of a class that a file describes, after those of its parent.
---@param text string
---@param class string
---@return lunacl.Item[]
local function fields_of(text, class)
  local parent, position = text:match("%-%-%-@class lunacl%." .. class .. "%f[^%w]:? ?([%w.]*)\n()")
  local fields = parent and parent ~= "" and fields_of(text, parent:match "[^.]*$") or {}
  for line in (position and text:sub(position) or ""):gmatch "[^\n]*" do
    local name, rest = line:match "^%-%-%-@field ([%w_]+) (.*)"
    if not line:find "^%-%-%-@" then
      break
    end
    fields[#fields + 1] = name and item_of(name, rest)
  end
  return fields
end

---@param topic lunacl.Topic
---@return lunacl.Item[]
function annotations.fields(topic)
  return topic.file and fields_of(installed.read(topic.file), topic.class) or {}
end

--- The text of the file that describes a function, and the line on which its definition starts.
---@param topic lunacl.Topic
---@param key string
---@param value function
---@return string text
---@return string[] lines
---@return integer line
local function definition_of(topic, key, value)
  local source = not topic.file and debug.getinfo(check.originals[value] or value, "S") or {}
  local text, lines, at = installed.read(topic.file or source.source:match ".*lunacl[/\\](.*)"), {}, source.linedefined
  local header = ("function %s:%s("):format(topic.class, key)
  for line in text:gmatch "([^\n]*)\n" do
    lines[#lines + 1] = line
    at = at or line:sub(1, #header) == header and #lines or nil
  end
  return text, lines, at or error(("%s does not describe %s"):format(topic.file, key))
end

---@param topic lunacl.Topic
---@param key string
---@param value function
---@return lunacl.Entry
function annotations.entry(topic, key, value)
  local text, lines, at = definition_of(topic, key, value)
  local call = topic.name .. (topic.class and ":" or ".") .. key .. lines[at]:match "%b()"
  local entry =
    { key = key, value = value, call = call, prose = {}, parameters = {}, options = {}, results = {}, line = at }
  local first = at
  while (lines[first - 1] or ""):find "^%-%-%-" do
    first = first - 1
  end
  for i = first, at - 1 do
    local name, rest = lines[i]:match "^%-%-%-@param (%S+) (.*)"
    local result = lines[i]:match "^%-%-%-@return (.*)"
    entry.prose[#entry.prose + 1] = lines[i]:match "^%-%-%- (.*)"
    entry.parameters[#entry.parameters + 1] = name and item_of(name, rest)
    entry.results[#entry.results + 1] = result and item_of(nil, result)
    local class = rest and rest:match "lunacl%.(%a+Options)"
    local fields = class and fields_of(text, class) or {}
    table.move(fields, 1, #fields, #entry.options + 1, entry.options)
  end
  return entry
end

--- A topic's functions by name; none for a module that cannot be loaded.
---@param cl table
---@param topic lunacl.Topic
---@return table<string, any>
function annotations.members(cl, topic)
  if not topic.module or topic.name == "cl" then
    return topic.class and core[topic.class] or cl
  end
  local loaded, module = errors.try(require, topic.module)
  return loaded and (topic.class and module[topic.class] or module) or {}
end

--- All of a topic's, as its file orders them, or else by name.
---@param cl table
---@param topic lunacl.Topic
---@return lunacl.Entry[]
function annotations.entries(cl, topic)
  local entries = {}
  for key, value in pairs(annotations.members(cl, topic)) do
    local is_public = type(value) == "function" and not key:find "^__"
    entries[#entries + 1] = is_public and annotations.entry(topic, key, value) or nil
  end
  table.sort(entries, function(a, b)
    return topic.file and a.line < b.line or not topic.file and a.key < b.key
  end)
  return entries
end

return annotations
