--- The members of a JSON object with their own text, so that one can be written back exactly. Decoding and encoding
--- it would round large numbers, drop nulls and reorder objects.
local json = require "dkjson"

---@class lunacl.JsonMember
---@field name string
---@field value any
---@field text string of the value
---@field whole string the text of the name and the value

---@param saved string
---@param position integer
---@return any value
---@return integer after
---@return string? problem
local function decode(saved, position)
  local parsed, value, after, problem = pcall(json.decode, saved, position)
  if parsed then
    return value, after, problem
  elseif not tostring(value):find "stack overflow" then
    error(value, 0)
  end
  return nil, position, "it is nested too deeply"
end

--- Returns the members that are whole. If that is not all, it also says why, and whether the text just ends too soon.
---@param saved string
---@return lunacl.JsonMember[] members
---@return string? fault
---@return boolean? is_cut
return function(saved)
  local members = {}
  local function stop(position, expected, problem)
    local _, line_ends = saved:sub(1, saved:find("%S", position) or #saved):gsub("\n", "")
    -- The end may fall inside a word or a number.
    local is_cut = saved:find("^%s*[%w.+-]*$", position) ~= nil
    return members, problem or ("expected %s in line %d"):format(expected, line_ends + 1), is_cut
  end

  local position = saved:match "^%s*{%s*()"
  if not position then
    return members, "it does not start with {", not saved:find "%S"
  end
  while not saved:find("^}", position) do
    local name, after_name, problem = decode(saved, position)
    local start = type(name) == "string" and saved:match("^%s*:%s*()", after_name)
    if not start then
      return stop(after_name, "a name and a colon", problem)
    end
    local value, after, fault = decode(saved, start)
    local following = not fault and (saved:match("^%s*,%s*()", after) or saved:match("^%s*()}", after))
    if not following then
      return stop(after, "a comma or }", fault)
    end
    local text, whole = saved:sub(start, after - 1), saved:sub(position, after - 1)
    members[#members + 1], position = { name = name, value = value, text = text, whole = whole }, following
  end
  return members, saved:find("%S", position + 1) and "more follows its end" or nil
end
