-- A small fuzzer. It mutates inputs, and keeps those that take a new path through lunacl's Lua code.
local errors = require "lunacl.support.errors"

local fuzzer = {}

local LONGEST = 1 << 16

-- stylua: ignore
local WORDS = {
  "0", "1", "-1", "255", "65536", "2147483648", "4294967296", "9223372036854775807", "9223372036854775808",
  "18446744073709551616", "1e999", "0x10", ("9"):rep(400), "\0", "\255", "\255\255\255\255", "\0\0\0\0", "\n", "\r",
  " ", "\t", "%", "%s", "%1", "\239\187\191", "\255\254", "\254\255",
}

local function pick(list)
  return list[math.random(#list)]
end

-- Each gives what replaces a piece of the input.
local MUTATIONS = {
  function()
    return ""
  end,
  function(piece)
    return string.char(math.random(0, 255)) .. piece:sub(2)
  end,
  function(piece)
    return string.char((piece:byte() or 0) ~ 1 << math.random(0, 7)) .. piece:sub(2)
  end,
  function(piece)
    return piece:rep(2)
  end,
  -- Now and then a flood, which makes a pattern that backtracks slow.
  function(piece, target)
    piece = pick { piece, piece:sub(1, 1), pick(WORDS), pick(target.words) }
    return piece:rep(math.random(100) == 1 and (LONGEST - 1000) // math.max(#piece, 1) or 3)
  end,
  function(piece, target)
    return pick(math.random(3) == 1 and WORDS or target.words) .. (math.random(2) == 1 and piece or "")
  end,
  function(piece)
    return (piece:gsub("%d+", function()
      return pick(WORDS)
    end, 1))
  end,
  function(_, _, corpus)
    local other = pick(corpus)
    local first = math.random(#other + 1)
    return other:sub(first, first + math.random(40))
  end,
}

local function mutate(input, target, corpus)
  for _ = 1, math.random(math.random(5)) do
    local first = math.random(#input + 1)
    local last = math.random(20) == 1 and #input or first + math.random(0, math.random(12)) - 1
    local piece = pick(MUTATIONS)(input:sub(first, last):sub(1, 100), target, corpus)
    input = (input:sub(1, first - 1) .. piece .. input:sub(last + 1)):sub(1, LONGEST)
  end
  return input
end

-- Returns what is wrong, if anything, and whether the input was taken. Only the target's own kind of
-- error may refuse one.
function fuzzer.judge(target, input)
  local taken, result = pcall(target.try, input)
  local is_refusal = not taken and target.refusal and errors.kind(result) == target.refusal
  return not taken and not is_refusal and tostring(result) or nil, taken and result ~= false
end

-- Tries mutants while `goes_on(tries)`. One that takes more than `patience` seconds of processor time is a find too.
function fuzzer.run(target, seed, goes_on, patience)
  math.randomseed(seed)
  local corpus, steps, previous, is_new = { table.unpack(target.seeds) }, {}, 0, false
  local report = { tries = 0, taken = 0, finds = {} }
  local function on_line(_, line)
    local step = previous << 16 | line
    is_new, steps[step], previous = is_new or not steps[step], true, line
  end
  while goes_on(report.tries) do
    report.tries, is_new = report.tries + 1, false
    local input, started = target.seeds[report.tries] or mutate(pick(corpus), target, corpus), os.clock()
    debug.sethook(#input < 1000 and on_line or nil, "l")
    local fault, taken = fuzzer.judge(target, input)
    debug.sethook()
    fault = fault or os.clock() - started > (patience or math.huge) and "it is too slow"
    if fault then
      local place = fault:match "^[^ ]+:%d+:" or fault
      report.finds[place] = report.finds[place] or { fault = fault, input = input }
    elseif is_new or taken and #input < 1000 and math.random(1000) == 1 then
      corpus[#corpus + 1] = input
    end
    report.taken = report.taken + (taken and 1 or 0)
  end
  return report
end

return fuzzer
