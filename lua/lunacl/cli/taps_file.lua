--- Taps as people type or save them: a line for each row, with spaces, tabs, commas or semicolons
--- between the numbers. A number may be a fraction, and # starts a comment.
local errors = require "lunacl.support.errors"
local text = require "lunacl.support.text"

---@param word string
---@return number?
local function number_of(word)
  word = text.trim(word:match '^%s*"(.*)"%s*$' or word):gsub("\226\136\146", "-") -- a typeset minus
  local numerator, denominator = word:match "^([^/]*)/(.*)$"
  local value = numerator
      and tonumber(numerator)
      and tonumber(denominator)
      and tonumber(numerator) / tonumber(denominator)
    or tonumber(word)
  return value and value - value == 0 and value or nil
end

--- What stands between the cells of a line; nil for spaces. Tabs may also just pad commas, or indent spaces.
---@param line string
---@return string?
local function separator_of(line)
  local inside = text.trim(line)
  local is_tabbed = inside:find "\t" and (inside:find "%d,%d" or not inside:find ",")
    or line:find "\t" and not inside:find "[ ,]"
  return inside:match ";" or is_tabbed and "\t" or inside:match ","
end

--- A blank cell is "". With semicolons or tabs between the numbers, a comma is a decimal point.
---@param line string
---@param separator string?
---@return string[]
local function words_of(line, separator)
  local words = {}
  for cell in (line .. (separator or "")):gmatch(separator and "(.-)" .. separator or "%S+") do
    local is_several = separator == "\t" and not cell:find "," and cell:find "%d +[-+.%d]"
    for word in is_several and cell:gmatch "%S+" or (cell .. "\n"):gmatch "(.-)\n" do
      words[#words + 1] = text.trim(word):gsub(",", ".")
    end
  end
  return words
end

--- Without its comment, and without the tabs that line that up. A spreadsheet's #DIV/0! is no comment.
---@param line string
---@return string
local function uncommented(line)
  local before = not line:find "^[^#]*#%u+[/!?]" and line:match "^([^#]*)#"
  return before and (before:match "^.*%S" or "") or (line:gsub("^sep=.$", ""))
end

---@param word string
---@return string
local function fault_of(word)
  return (word == "" or word == '""') and "a cell is blank; write 0 for a tap of zero, and no separator at a row's end"
    or not utf8.len(word) and "it is not UTF-8; save it as that"
    or ('"%s" is not a finite number'):format(word:sub(1, 40))
end

---@param saved string
---@param path string for errors
---@return number[][]
return function(saved, path)
  local lines = text.plain(saved, path, "invalid"):gsub("\r\n?", "\n"):gsub("\194\160", " ") .. "\n"
  local rows, number, gap, tabs_alone, is_tabbed = {}, 0, nil, nil, false
  local function refuse(line_number, fault)
    return errors.invalid("%s, line %d: %s", path, line_number, fault)
  end
  for whole in lines:gmatch "([^\n]*)\n" do
    local line = uncommented(whole)
    number = number + 1
    if line:find "%S" then
      local separator = separator_of(line)
      local row = {}
      for i, word in ipairs(words_of(line, separator)) do
        row[i] = number_of(word) or refuse(number, fault_of(word))
      end
      if rows[1] and #row ~= #rows[1] then
        refuse(number, ("the row has %d taps, and the first has %d"):format(#row, #rows[1]))
      elseif gap and #row == 1 then -- which is how a spreadsheet saves a blank cell in a single column
        refuse(gap, fault_of "")
      end
      rows[#rows + 1], is_tabbed = row, is_tabbed or separator == "\t"
    end
    gap = gap or rows[1] and whole == "" and number
    tabs_alone = tabs_alone or line:find "^\t+$" and number
  end
  if is_tabbed and tabs_alone then
    refuse(tabs_alone, fault_of "")
  end
  return rows[1] and rows or errors.invalid("%s holds no taps", path)
end
