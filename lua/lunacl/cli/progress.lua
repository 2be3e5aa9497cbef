--- Showing progress: a bar on a terminal, and a plain line now and then anywhere else.
local compiler = require "lunacl.runtime.compiler"
local now = require("lunacl.core").now
local system = require "lunacl.system"

local meters = {}

--- Whether a bar stands on the terminal's last line.
local has_bar = false

local BAR_SECONDS, LINE_SECONDS = 0.1, 10

local VERBS =
  { scan = "scanning", write = "writing", search = "searching", verify = "verifying", tune = "tuning", run = "running" }
local UNITS = { tune = "kernels", run = "tiles" }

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
  local verb, unit = VERBS[progress.phase], UNITS[progress.phase] or "labels"
  local rate = progress.rate and (", %.0f %s/s"):format(progress.rate, unit) or ""
  if not progress.total then
    return ("%s for a nonce: %d labels%s"):format(verb, progress.done, rate)
  end
  local share = progress.done / progress.total
  local left = progress.seconds_left and (", %s left"):format(duration(progress.seconds_left)) or ""
  local figures = ("%5.1f%%%s%s"):format(math.floor(1000 * share) / 10, rate, left)
  if not columns then
    return ("%s: %d of %d %s, %s"):format(verb, progress.done, progress.total, unit, figures)
  end
  local room = math.max(columns - #verb - #figures - 5, 0)
  local filled = math.floor(room * share)
  return ("%s [%s%s] %s"):format(verb, ("#"):rep(filled), ("-"):rep(room - filled), figures)
end

--- On a terminal the line takes the place of the last.
---@param stream file*
---@param line string
---@param columns integer? of the terminal, if it is one
local function show(stream, line, columns)
  stream:write(columns and "\r" .. line:sub(1, columns - 1) .. "\27[K" or line .. "\n"):flush()
end

--- Call it with each report, which goes to stderr, and close it to end the bar's line.
---@return table
function meters.work()
  local stream, shown_at = io.stderr, -math.huge
  local function end_line()
    stream:write(has_bar and "\n" or "")
    has_bar = false
  end
  return setmetatable({}, {
    __close = end_line,
    __call = function(_, progress)
      local columns, is_last = system.terminal "stderr", progress.done == progress.total
      if is_last or now() - shown_at >= (columns and BAR_SECONDS or LINE_SECONDS) then
        show(stream, line_for(progress, columns), columns)
        shown_at, has_bar = now(), columns ~= nil
      end
      if is_last then
        end_line()
      end
    end,
  })
end

--- The `progress` of a streamed job, for such a meter. The first tile builds kernels, so it is not timed.
---@param meter table
---@return fun(done: integer, total: integer)
function meters.tiles(meter)
  local first_share, first_at
  return function(done, total)
    local share = done / total
    if not first_share or first_share == 0 or share < first_share then
      first_share, first_at = share, now()
    end
    local seconds_left = share > first_share and (now() - first_at) * (1 - share) / (share - first_share) or nil
    meter { phase = "run", done = done, total = total, seconds_left = seconds_left }
  end
end

--- Tells the user of something that is no error, on a line of its own.
---@param text string
function meters.remark(text)
  io.stderr:write(has_bar and "\n" or "", "lunacl: ", system.printable(text), "\n")
  has_bar = false
end

--- Building is shown once it has taken so long in all.
local QUIET_SECONDS = { terminal = 1, other = 5 }

--- Until it is closed, it says on stderr that kernels are being built. On a terminal that line goes with the build.
---@return table
function meters.builds()
  local stream, seconds, count, began, shown_at, is_open = io.stderr, 0, 0, nil, -math.huge, false
  function compiler.on_wait(pause)
    local columns = system.terminal "stderr"
    count, began = count + (began and 0 or 1), began or now()
    local spent = seconds + now() - began
    local is_due = spent >= QUIET_SECONDS[columns and "terminal" or "other"]
    if not pause then
      stream:write(is_open and "\r\27[K" or ""):flush()
      seconds, began, is_open = spent, nil, false
    elseif is_due and not has_bar and now() - shown_at >= (columns and BAR_SECONDS or LINE_SECONDS) then
      local line = ("building kernels, which are kept for next time: program %d, %s"):format(count, duration(spent))
      show(stream, line, columns)
      shown_at, is_open = now(), columns ~= nil
    end
    system.sleep(pause or 0)
  end
  return setmetatable({}, {
    __close = function()
      compiler.on_wait()
      compiler.on_wait = nil
    end,
  })
end

return meters
