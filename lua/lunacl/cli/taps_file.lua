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

--- With semicolons or tabs between the numbers, a comma between digits is a decimal point.
---@param line string
---@return string[]
local function words_of(line)
  local has_tabs = line:find "%S *\t%s*%S" and (line:find "%d,%d" or not line:find ",")
  local separator, words = line:match ";" or has_tabs and "\t" or line:match ",", {}
  local cells = line:gsub("^%s+", ""):match "^.*[^%s;,]" or ""
  for cell in (separator and cells .. separator or cells):gmatch(separator and "(.-)" .. separator or "%S+") do
    local is_several = separator == "\t" and not cell:find "," and cell:find "%d +[-+.%d]"
    for word in is_several and cell:gmatch "%S+" or (cell .. "\n"):gmatch "(.-)\n" do
      words[#words + 1] = word:gsub(",", ".")
    end
  end
  return words
end

---@param saved string
---@param path string for errors
---@return number[][]
return function(saved, path)
  local rows, line_number, margin = {}, 0, nil
  for whole in (text.plain(saved):gsub("\r\n?", "\n"):gsub("\194\160", " ") .. "\n"):gmatch "([^\n]*)\n" do
    local has_error_cell = whole:find "^[^#]*#%u+[/!?]" -- a spreadsheet's #DIV/0! is no comment
    local line = has_error_cell and whole or whole:gsub("#.*", ""):gsub("^sep=.$", "")
    line_number = line_number + 1
    local row = line:find "[^%s,;]" and words_of(line) or {}
    for i, word in ipairs(row) do
      row[i] = number_of(word)
        or errors.invalid("%s, line %d: %q is not a finite number", path, line_number, word:sub(1, 40))
    end
    if #row > 0 and rows[1] and #row ~= #rows[1] then
      errors.invalid("%s, line %d: the row has %d taps, and the first has %d", path, line_number, #row, #rows[1])
    end
    -- A spreadsheet's blank cells shift a row. Tabs before every row shift none.
    local tabs = #row > 0 and select(2, line:match("^%s*"):gsub("\t", "")) or margin
    if tabs ~= (margin or tabs) then
      errors.invalid(
        "%s, line %d: the row starts after %d tabs, and the first after %d; write 0 for a blank tap",
        path,
        line_number,
        tabs,
        margin
      )
    end
    margin = tabs
    rows[#rows + 1] = #row > 0 and row or nil
  end
  return rows[1] and rows or errors.invalid("%s holds no taps", path)
end
