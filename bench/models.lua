--- ONNX models, warm and at their first run: beside ONNX Runtime on a CPU, and beside PyTorch on NVIDIA's cards.
---
---   lua5.4 bench/models.lua [float32|tf32|float16] [NAME...]
---
--- The models are in $MODELS, or build/models. The first of these fetches them. The second needs no network, and
--- gives six of them random weights and inputs of a size for a GPU:
---
---   bash .ci/models build/models all
---   python3 bench/peers/models_pytorch.py export build/random
local cl = require "lunacl"
local system = require "lunacl.system"
local timing = require "bench.support.timing"
local with_caches = require "bench.support.with_caches"

local FOLDER = os.getenv "MODELS" or "build/models"
local MODELS = "minilm minilm-quantized piper layout centerface basic-pitch"
  .. " resnet50 vit detr whisper-encoder upscaler unet"

local device, names = cl.device(), { table.unpack(arg) }
local on_cpu = device.type == "cpu"
local kind = ({ float32 = true, tf32 = true, float16 = true })[names[1]] and table.remove(names, 1) or "float32"
if not names[1] then
  for name in MODELS:gmatch "%S+" do
    names[#names + 1] = system.status(("%s/%s/outputs.npz"):format(FOLDER, name)) and name or nil
  end
  assert(names[1], ("%s has no models; .ci/models fetches them"):format(FOLDER))
end

--- What a command says in lines of "NAME is NUMBER". If it fails, its last words are shown.
---@param ... string
---@return table<string, number> figures
---@return boolean ok
local function figures_of(...)
  local figures, output, how, code = {}, system.run(1800, ...)
  for name, value in (output or ""):gmatch "(%S+) is (%S+)\n" do
    figures[name] = tonumber(value)
  end
  local ok = how == "exit" and code == 0
  if not ok then
    local words = (output or ""):gsub("stack traceback:.*", ""):sub(-600)
    io.stderr:write(("%s: %s %s\n%s\n"):format(table.concat({ ... }, " "), how, code, words))
  end
  return figures, ok
end

--- Runs a model in a new process, which sees only the programs that are cached under this folder.
---@param caches string
---@param ... string the model's name, and the inputs to time
---@return table<string, number> figures
---@return boolean ok
local function afresh(caches, ...)
  return figures_of(table.unpack(with_caches(caches, "bench/support/model_run.lua", kind, FOLDER, ...)))
end

local own_python = FOLDER .. "/.onnxruntime/bin/python"
local python = os.getenv "PYTHON" or on_cpu and system.status(own_python) and own_python or "python3"
local pytorch = not on_cpu
    and device:info().nvidia_architecture
    and figures_of(python, "-B", "bench/peers/models_pytorch.py", kind, FOLDER, table.unpack(names))
  or {}

local LAYOUT = "%-36s %9s %9s %9s %7s %9s %9s %9s"
local ratios, first_ratios = {}, {}

--- Prints figures in the units of their columns, and a dash for one that is missing.
---@param title string
---@param ... number? seconds: ours, the peer's and its graph's; their ratio; our two first runs, and the peer's
local function row(title, ...)
  local cells = {}
  for i, scale in ipairs { 1e3, 1e3, 1e3, 1, 1, 1, 1 } do
    local figure = select(i, ...)
    cells[i] = figure and (i <= 3 and "%.3f" or "%.2f"):format(figure * scale) or "-"
  end
  print(LAYOUT:format(title, table.unpack(cells)))
  io.flush()
end

--- Prints a row for each size of the model's input.
---@param name string
---@param caches string an empty folder
---@return boolean ok
local function measure(name, caches)
  local folder, cases = FOLDER .. "/" .. name, { "inputs" }
  cases[2] = system.status(folder .. "/inputs2.npz") and "inputs2" or nil
  local cold, ok = afresh(caches, name)
  local own = {}
  if ok then
    own, ok = afresh(caches, name, table.unpack(cases))
  end
  if not ok then
    return false
  end
  local ort = on_cpu and figures_of(python, "-B", "bench/peers/models_onnxruntime.py", folder) or {}
  first_ratios[#first_ratios + 1] = ort.first and own.first / ort.first
  for i, case in ipairs(cases) do
    local eager, graph = pytorch[("%s/%s/eager"):format(name, case)], pytorch[("%s/%s/graph"):format(name, case)]
    local peer = ort[case] or graph and math.min(eager, graph)
    local ratio = peer and own[case] / peer
    ratios[#ratios + 1] = ratio
    local shape = table.concat(cl.list(("%s/%s.npz"):format(folder, case))[1].shape, " x ")
    local first = i == 1 and { cold.first, own.first, ort.first } or {}
    row(name .. " " .. shape, own[case], ort[case] or eager, graph, ratio, first[1], first[2], first[3])
  end
  return true
end

print(("models in %s on %s, beside %s"):format(kind, device.name, on_cpu and "ONNX Runtime in float32" or "PyTorch"))
print(("%-36s %37s %29s"):format("", "a warm run, ms", "loading and the first run, s"))
print(LAYOUT:format("", "lunacl", "peer", "as graph", "ratio", "no cache", "cached", "peer"))
local caches, failed = assert(system.run(10, "mktemp", "-d")):match "%S+", {}
for i, name in ipairs(names) do
  failed[#failed + 1] = not measure(name, caches .. "/" .. i) and name or nil
end
system.run(60, "rm", "-r", caches)
for _, summary in ipairs { { "a warm run", ratios }, { "the first run, cached", first_ratios } } do
  local title, list = table.unpack(summary)
  if list[1] then
    local median, worst = timing.median(list), math.max(table.unpack(list))
    print(("%s: %.2f times the peer's time at the median, and %.2f at worst"):format(title, median, worst))
  end
end
assert(not failed[1], "these failed: " .. table.concat(failed, ", "))
