--- Prints docs/api.md with its tables made anew from the annotations. `make docs` runs it.
local annotations = require "lunacl.help.annotations"
local cl = require "lunacl"

---@param items lunacl.Item[]
---@return string
local function listed(items)
  local parts = {}
  for i, item in ipairs(items) do
    parts[i] = ("`%s`%s"):format(item.name, item.text ~= "" and " (" .. item.text .. ")" or "")
  end
  return table.concat(parts, ", ")
end

---@param entry lunacl.Entry
---@param listed_for table<string, string> the first call that had each list of options
---@return string
local function row_of(entry, listed_for)
  local parts, explained, options = { table.concat(entry.prose, " ") }, {}, listed(entry.options)
  for _, parameter in ipairs(entry.parameters) do
    explained[#explained + 1] = parameter.text ~= "" and parameter or nil
  end
  parts[#parts + 1] = explained[1] and ("Arguments: %s."):format(listed(explained))
  if listed_for[options] then
    parts[#parts + 1] = ("Options as for `%s`."):format(listed_for[options])
  elseif options ~= "" then
    parts[#parts + 1], listed_for[options] = ("Options: %s."):format(options), entry.key
  end
  return ("| `%s` | %s |\n"):format(entry.call, table.concat(parts, " "):gsub("|", "\\|"))
end

local tables = {}
for _, topic in ipairs(annotations.TOPICS) do
  local fields, rows, listed_for = annotations.fields(topic), {}, {}
  for i, entry in ipairs(annotations.entries(cl, topic)) do
    rows[i] = row_of(entry, listed_for)
  end
  tables[topic.name] = (fields[1] and ("Fields: %s.\n\n"):format(listed(fields)) or "")
    .. "| Call | Does |\n|---|---|\n"
    .. table.concat(rows)
end

local page <close> = assert(io.open "docs/api.md")
io.write((page:read("a"):gsub("(<!%-%- reference: (%a+) %-%->\n).-(<!%-%- end %-%->)", function(opening, name, closing)
  return opening .. "\n" .. tables[name] .. "\n" .. closing
end)))
