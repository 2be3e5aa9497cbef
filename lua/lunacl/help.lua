--- cl.help: a function's signature and description, from the annotations that editors read.
local check = require "lunacl.check"
local core = require "lunacl.core"
local errors = require "lunacl.errors"
local installed = require "lunacl.installed"

--- The name by which users know each table of functions, and where those are described. A module
--- that has no file here is described in its functions' own source.
local TOPICS = {
  { name = "cl", module = "lunacl" },
  { name = "dev", class = "Device", file = "meta/device.lua" },
  { name = "buffer", class = "Buffer", file = "meta/buffer.lua" },
  { name = "program", class = "Program", file = "meta/kernel.lua" },
  { name = "kernel", class = "Kernel", file = "meta/kernel.lua" },
  { name = "event", class = "Event", file = "meta/kernel.lua" },
  { name = "scrypt", module = "lunacl.scrypt" },
  { name = "conv", module = "lunacl.conv" },
  { name = "post", module = "lunacl.post" },
}

---@param topic table
---@return table<string, any>
local function members_of(topic)
  if topic.class then
    return core[topic.class]
  end
  local loaded, module = pcall(require, topic.module)
  return loaded and module or {}
end

--- The comment above a function's definition, and its parameters.
---@param topic table
---@param key string
---@param value function
---@return string comment
---@return string parameters
local function definition_of(topic, key, value)
  local lines, at = {}, nil
  local described = topic.file and installed.read(topic.file)
  local header = ("function %s:%s("):format(topic.class, key)
  if not described then
    local source = debug.getinfo(check.originals[value] or value, "S")
    described, at = installed.read(source.source:match ".*lunacl/(.*)"), source.linedefined
  end
  for line in described:gmatch "([^\n]*)\n" do
    lines[#lines + 1] = line
    at = at or line:sub(1, #header) == header and #lines or nil
  end
  local first = at
  while (lines[first - 1] or ""):find "^%-%-%-" do
    first = first - 1
  end
  return table.concat(lines, "\n", first, at - 1) .. "\n", lines[at]:match "%b()"
end

---@param topic table
---@param key string
---@param value function
---@param brief boolean
---@return string
local function describe(topic, key, value, brief)
  local comment, parameters = definition_of(topic, key, value)
  local lines, prose = { topic.name .. (topic.class and ":" or ".") .. key .. parameters }, {}
  for line in ("\n" .. comment):gmatch "\n%-%-%- ([^\n]*)" do
    prose[#prose + 1] = line
  end
  if brief then
    return ("%-42s %s"):format(lines[1], (table.concat(prose, " ") .. " "):match "^(.-)[.:] " or "")
  end
  table.move(prose, 1, #prose, 2, lines)
  for tag, text in comment:gmatch "%-%-%-@(%a+) ([^\n]*)" do
    text = text:gsub("lunacl%.", "")
    lines[#lines + 1] = tag == "param" and text:gsub(" ", ": ", 1) or tag == "return" and "returns " .. text or nil
  end
  return table.concat(lines, "\n  ")
end

---@param topic table
---@return string
local function summary(topic)
  local lines = {}
  for key, value in pairs(members_of(topic)) do
    lines[#lines + 1] = type(value) == "function" and describe(topic, key, value, true) or nil
  end
  table.sort(lines)
  return table.concat(lines, "\n")
end

---@param subject any
---@return string?
local function text_for(subject)
  local owner, name = (type(subject) == "string" and subject or ""):match "^([^.:]*)[.:]?([^.:]*)$"
  local found = {}
  for _, topic in ipairs(TOPICS) do
    local members = members_of(topic)
    if subject == members or subject == topic.name or (topic.class and core.class(subject) == topic.class) then
      return (core.class(subject) == "Kernel" and tostring(subject) .. "\n" or "") .. summary(topic)
    end
    for key, value in pairs(members) do
      local named = (owner == key and name == "") or (owner == topic.name and name == key)
      found[#found + 1] = type(value) == "function"
          and (named or value == subject)
          and describe(topic, key, value, false)
        or nil
    end
  end
  return found[1] and table.concat(found, "\n\n")
end

---@param subject any
return function(subject)
  local text = subject == nil
      and summary(TOPICS[1]) .. '\n\nAlso cl.help "dev", "buffer", "kernel", "event", "scrypt", "conv" and "post".'
    or text_for(subject)
    or errors.invalid(
      "subject is %s, which is no function, object or module of lunacl; try cl.help()",
      core.show(subject)
    )
  print(text)
end
