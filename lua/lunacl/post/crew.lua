--- Labels from several devices at once, handed over in order.
---
--- Each device takes its next batch from one backlog, so a faster one does more. The devices are
--- driven from coroutines, which give way whenever they would wait.
local ceil_div = require("lunacl.support.shapes").ceil_div
local labels = require "lunacl.scrypt.labels"
local pipeline = require "lunacl.scrypt.pipeline"
local system = require "lunacl.system"

local crew = {}

--- How far the quickest device may get ahead of the slowest: 128 MiB of labels.
local MOST_AHEAD = 1 << 23

local NAP_SECONDS = 0.002

--- Takes a batch. It returns true to stop.
---@alias lunacl.LabelSink fun(labels: string, first: integer, device: lunacl.Device): boolean?

--- It yields at least once, or a device whose work is always done already would starve the others.
---@param event lunacl.Event
local function give_way(event)
  coroutine.yield()
  event:await()
end

---@param workers function[]
local function take_turns(workers)
  local threads <close> = setmetatable({}, {
    __close = function(self)
      for _, thread in pairs(self) do
        coroutine.close(thread)
      end
    end,
  })
  for i, worker in ipairs(workers) do
    threads[i] = coroutine.create(worker)
  end
  while next(threads) do
    for i, thread in pairs(threads) do
      local ok, err = coroutine.resume(thread)
      if not ok then
        error(err, 0)
      end
      threads[i] = coroutine.status(thread) ~= "dead" and thread or nil
    end
    system.sleep(NAP_SECONDS)
  end
end

--- Passes batches to `sink` in the order of the backlog, whatever order they come in.
---@param backlog lunacl.Backlog
---@param sink lunacl.LabelSink
---@return lunacl.LabelSink
---@return fun(): boolean finished
local function in_order(backlog, sink)
  local due, early = backlog:copy(), {}
  local function advance()
    backlog.horizon = due.runs[1] and due.runs[1].first + MOST_AHEAD or math.mininteger
  end
  local function finished()
    return due:is_empty()
  end
  advance()
  return function(bytes, first, device)
    early[first] = { bytes = bytes, device = device }
    while not finished() and early[due.runs[1].first] do
      local batch = early[due.runs[1].first]
      first = due:take(#batch.bytes // 16) --[[@as integer]]
      early[first] = nil
      due.runs = sink(batch.bytes, first, batch.device) and {} or due.runs
      advance()
    end
    return finished()
  end,
    finished
end

--- Computes the labels whose indices the backlog holds.
---@param devices lunacl.Device[]
---@param set lunacl.Dataset
---@param backlog lunacl.Backlog
---@param expected integer about how many labels that will be
---@param sink lunacl.LabelSink
---@param indices? fun(first: integer, count: integer): string the labels' indices, if the backlog only numbers them
function crew.run(devices, set, backlog, expected, sink, indices)
  local accept, finished = in_order(backlog, sink)
  local request = { commitment = set.commitment, first = 0, count = ceil_div(expected, #devices), n = set.n, size = 16 }
  request.indices = indices
  local workers = {}
  for i, device in ipairs(devices) do
    local job = labels.job(request, function(bytes, first)
      return accept(bytes, first, device)
    end)
    job.backlog, job.always_check = backlog, true
    job.wait = #devices > 1 and give_way or nil
    workers[i] = function()
      while not finished() do
        if backlog:is_empty() then
          coroutine.yield()
        else
          pipeline.run(device, job)
        end
      end
    end
  end
  if #workers == 1 then
    return workers[1]()
  end
  take_turns(workers)
end

return crew
