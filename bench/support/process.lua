--- A child process that runs beside others, and gives figures in lines of "NAME is NUMBER".
---@class bench.Process
---@field figures table<string, number> so far
---@field command string
---@field pipe file*
---@field words string[] its other lines
local Process = {}
Process.__index = Process

--- Reads up to a line, or to the end.
---@param last string?
---@return boolean # whether that line came
function Process:read(last)
  for line in self.pipe:lines() do
    local name, value = line:match "^(%S+) is (%S+)$"
    if line == last then
      return true
    elseif tonumber(value) then
      self.figures[name] = tonumber(value)
    else
      table.insert(self.words, line)
    end
  end
  return false
end

--- Waits for its end. If it has failed, its last words are shown.
---@return table<string, number>? figures unless it has
function Process:finish()
  self:read()
  local ok, how, code = self.pipe:close()
  if not ok then
    local words = table.concat(self.words, "\n"):gsub("stack traceback:.*", ""):sub(-600)
    io.stderr:write(("%s: %s %s\n%s\n"):format(self.command, how, code, words))
  end
  return ok and self.figures or nil
end

---@param command string[]
---@return bench.Process
return function(command)
  local quoted = {}
  for i, word in ipairs(command) do
    quoted[i] = "'" .. word:gsub("'", [['\'']]) .. "'"
  end
  local pipe = assert(io.popen(("exec %s 2>&1"):format(table.concat(quoted, " "))))
  return setmetatable({ command = table.concat(command, " "), pipe = pipe, figures = {}, words = {} }, Process)
end
