--- ONNX models, warm and at their first use: beside PyTorch on NVIDIA's cards, and beside ONNX Runtime on a CPU.
---
---   lua5.4 bench/models.lua [float16] [tf32] [float32] [NAME...]
---
--- A speed is the peer's time over lunacl's. On NVIDIA's cards PyTorch exports the models to $MODELS, or build/random,
--- with nothing downloaded. Elsewhere they must be in $MODELS, or build/models:
---
---   bash .ci/models build/models all
---   python3 bench/peers/models_pytorch.py build/models/mobilenet_v2
---
--- Beside a GPU, $JOBS processes check the results and fill the caches at once, by default one for each core. The first
--- use with empty caches is timed in those, and all else in one process at a time.
local cl = require "lunacl"
local start = require "bench.support.process"
local system = require "lunacl.system"
local timing = require "bench.support.timing"
local with_caches = require "bench.support.with_caches"

--- Nothing was fitted to the last two.
local EXPORTED = "minilm mobilenet_v2 resnet50 vit whisper-encoder upscaler unet convnext_tiny regnet_y_1_6gf"
  .. " resnext50_32x4d squeezenet1_1"
local PUBLISHED = "detr minilm-quantized piper layout centerface basic-pitch"

local device = cl.device()
local on_cpu, has_pytorch = device.type == "cpu", device:info().nvidia_architecture ~= nil
local folder = os.getenv "MODELS" or has_pytorch and "build/random" or "build/models"
local own_python = folder .. "/.onnxruntime/bin/python"
local python = os.getenv "PYTHON" or on_cpu and system.status(own_python) and own_python or "python3"
local most_jobs = on_cpu and 1 or tonumber(os.getenv "JOBS" or system.run(10, "getconf", "_NPROCESSORS_ONLN"))
local scratch = assert(system.run(10, "mktemp", "-d")):match "%S+"

local kinds, names = {}, {}
for _, word in ipairs(arg) do
  table.insert(({ float16 = kinds, tf32 = kinds, float32 = kinds })[word] or names, word)
end
kinds = kinds[1] and kinds or on_cpu and { "float32" } or { "float16", "tf32", "float32" }
for name in (names[1] and "" or has_pytorch and EXPORTED or EXPORTED .. " " .. PUBLISHED):gmatch "%S+" do
  names[#names + 1] = (has_pytorch or system.status(("%s/%s/outputs.npz"):format(folder, name))) and name or nil
end
assert(names[1], ("%s has no models; .ci/models fetches them"):format(folder))

--- Starts a process for a model, which sees only the programs that such processes have cached for it.
---@param kind string
---@param name string
---@param task "check"|"time"
---@return bench.Process
local function afresh(kind, name, task)
  local caches = ("%s/%s-%s"):format(scratch, name, kind)
  return start(with_caches(caches, "bench/support/model_run.lua", kind, folder .. "/" .. name, task))
end

--- Checks each model in each precision, as soon as its peer has exported it.
---@param peers table<string, bench.Process>
---@return table<string, table<string, number>> by both names, the figures of those that are right
local function check_all(peers)
  local running, checked = {}, {}
  local function finish_oldest()
    local oldest = table.remove(running, 1)
    checked[oldest.key] = oldest.process:finish()
  end
  for _, name in ipairs(names) do
    for _, kind in ipairs((not peers[name] or peers[name]:read "exported") and kinds or {}) do
      if #running == most_jobs then
        finish_oldest()
      end
      running[#running + 1] = { key = name .. kind, process = afresh(kind, name, "check") }
    end
  end
  while running[1] do
    finish_oldest()
  end
  return checked
end

--- Times the peers in turn, once all are ready.
---@param peers table<string, bench.Process>
---@return table<string, table<string, number>>
local function time_peers(peers)
  local figures = {}
  for _, peer in pairs(peers) do
    peer:read "ready"
  end
  for name, peer in pairs(peers) do
    assert(io.open(("%s/%s"):format(scratch, name), "w")):close()
    figures[name] = peer:finish()
  end
  return figures
end

local LAYOUT = "%-38s %9s %9s %7s %9s %9s %9s"

--- Prints figures in the units of their columns, and a dash for one that is missing.
---@param title string
---@param ... number? our seconds and the peer's; our speed; our two first uses, and the peer's
local function row(title, ...)
  local cells = {}
  for i, scale in ipairs { 1e3, 1e3, 1, 1, 1, 1 } do
    local figure = select(i, ...)
    cells[i] = figure and (i <= 2 and "%.3f" or "%.2f"):format(figure * scale) or "-"
  end
  print(LAYOUT:format(title, table.unpack(cells)))
end

--- Prints a row for each size of the model's input, and adds its speeds to a list.
---@param kind string
---@param name string
---@param cold number seconds of the first use with empty caches
---@param peer table<string, number>?
---@param speeds number[]
---@return boolean ok
local function measure(kind, name, cold, peer, speeds)
  local own, path = afresh(kind, name, "time"):finish(), folder .. "/" .. name
  peer = peer or on_cpu and start({ python, "-B", "bench/peers/models_onnxruntime.py", path }):finish() or {}
  for i, case in ipairs(own and { "inputs", own.inputs2 and "inputs2" or nil } or {}) do
    ---@cast own -nil
    local seconds = peer[case] or peer[kind .. "/" .. case]
    local speed, first = seconds and seconds / own[case], i == 1 and { cold, own.first, peer.first } or {}
    local shape = table.concat(cl.list(("%s/%s.npz"):format(path, case))[1].shape, " x ")
    speeds[#speeds + 1] = speed
    row(name .. " " .. shape, own[case], seconds, speed, table.unpack(first, 1, 3))
  end
  return own ~= nil
end

io.stdout:setvbuf "line"
local peers, failed = {}, {}
for _, name in ipairs(has_pytorch and names or {}) do
  local path, signal = folder .. "/" .. name, scratch .. "/" .. name
  peers[name] = start { python, "-B", "-Wignore", "bench/peers/models_pytorch.py", path, signal, table.unpack(kinds) }
end
local checked = check_all(peers)
local of_peers = time_peers(peers)
local peer_name = on_cpu and "ONNX Runtime in float32" or "PyTorch's quicker layout, as a CUDA graph"
for _, kind in ipairs(kinds) do
  print(("models in %s on %s, beside %s"):format(kind, device.name, peer_name))
  print(("%-38s %27s %29s"):format("", "a warm run, ms", "loading and the first run, s"))
  print(LAYOUT:format("", "lunacl", "peer", "speed", "no cache", "cached", "peer"))
  local speeds = {}
  for _, name in ipairs(names) do
    local cold = checked[name .. kind]
    local ok = cold and measure(kind, name, cold.first, of_peers[name], speeds)
    failed[#failed + 1] = not ok and name .. " in " .. kind or nil
  end
  if speeds[1] then
    local median, worst = timing.median(speeds), math.min(table.unpack(speeds))
    print(("%s: %.2f times the peer's speed at the median, and %.2f at worst\n"):format(kind, median, worst))
  end
end
system.run(60, "rm", "-r", scratch)
assert(not failed[1], "these failed: " .. table.concat(failed, ", "))
