--- Showing progress: a bar on a terminal, and a plain line now and then anywhere else.
local now = require("lunacl.core").now
local system = require "lunacl.system"

local BAR_SECONDS, LINE_SECONDS = 0.1, 10

local VERBS = { scan = "scanning", write = "writing", search = "searching", verify = "verifying", tune = "tuning" }

---@param seconds number
---@return string
local function duration(seconds)
  local whole = math.floor(math.min(seconds, 1e15) + 0.5)
  local clock = ("%d:%02d:%02d"):format(whole // 3600 % 24, whole // 60 % 60, whole % 60)
  return whole >= 86400 and ("%dd %s"):format(whole // 86400, clock) or clock
end

---@param progress lunacl.PostProgress|lunacl.TuneProgress
---@param columns integer? of a terminal
---@return string
local function line_for(progress, columns)
  local verb, unit = VERBS[progress.phase], progress.phase == "tune" and "kernels" or "labels"
  local rate = progress.rate and (", %.0f %s/s"):format(progress.rate, unit) or ""
  if not progress.total then
    return ("%s for a nonce: %d labels%s"):format(verb, progress.done, rate)
  end
  local share = progress.done / progress.total
  local figures = ("%5.1f%%%s, %s left"):format(math.floor(1000 * share) / 10, rate, duration(progress.seconds_left))
  if not columns then
    return ("%s: %d of %d %s, %s"):format(verb, progress.done, progress.total, unit, figures)
  end
  local room = math.max(columns - #verb - #figures - 5, 0)
  local filled = math.floor(room * share)
  return ("%s [%s%s] %s"):format(verb, ("#"):rep(filled), ("-"):rep(room - filled), figures)
end

--- Call it with each report, which goes to stderr, and close it to end the bar's line.
---@return table
return function()
  local stream, shown_at, is_open = io.stderr, -math.huge, false
  local function end_line()
    stream:write(is_open and "\n" or "")
    is_open = false
  end
  return setmetatable({}, {
    __close = end_line,
    __call = function(_, progress)
      local columns, is_last = system.terminal "stderr", progress.done == progress.total
      if is_last or now() - shown_at >= (columns and BAR_SECONDS or LINE_SECONDS) then
        local line = line_for(progress, columns)
        stream:write(columns and "\r" .. line:sub(1, columns - 1) .. "\27[K" or line .. "\n"):flush()
        shown_at, is_open = now(), columns ~= nil
      end
      if is_last then
        end_line()
      end
    end,
  })
end
