--- The convolutions and matrix products that are timed, as plain data.
local jobs = {}

---@class bench.Job
---@field name string
---@field class string the row of the summary that it counts for
---@field operation "conv"|"transposed"|"input_gradient"|"weight_gradient"|"matmul"
---@field x integer[]
---@field w integer[]
---@field options table stride, padding, dilation and groups
---@field dtype lunacl.Dtype
---@field precision lunacl.Precision?
---@field channels_last boolean? whether all its arrays are laid out so

--- By class: the dtype and the precision.
local FORMATS = {
  float32 = { "float32" },
  tf32 = { "float32", "tf32" },
  float16 = { "float16" },
  bfloat16 = { "bfloat16" },
}
local FORMAT_NAMES = { "float32", "tf32", "float16", "bfloat16" }

--- bfloat16 runs the same kernels as float16.
local LAYER_FORMATS = { "float32", "tf32", "float16" }

---@param text string such as "3x3"
---@return integer[]
local function list_of(text)
  local list = {}
  for number in text:gmatch "%d+" do
    list[#list + 1] = math.tointeger(number)
  end
  return list
end

---@param list bench.Job[]
---@param job table without its class and format
---@param class string
---@param format string
local function add(list, job, class, format)
  local dtype, precision = table.unpack(FORMATS[format])
  list[#list + 1] = setmetatable({ class = class, dtype = dtype, precision = precision }, { __index = job })
end

---@param line string of layers.tsv
---@param batch integer
---@param operation string?
---@return table
local function layer_of(line, batch, operation)
  local network, kind, inputs, size, outputs, taps, stride, padding, dilation, groups = line:match(("(%S+)%s*"):rep(10))
  local first, second = table.unpack(kind == "conv" and { outputs, inputs } or { inputs, outputs })
  return {
    name = ("%s %s %dx%sx%s to %s by %s/%s groups %s"):format(
      network,
      operation or kind,
      batch,
      inputs,
      size,
      outputs,
      taps,
      stride,
      groups
    ),
    operation = operation or kind,
    x = list_of(("%d %s %s"):format(batch, inputs, size)),
    w = list_of(("%s %d %s"):format(first, math.tointeger(second) // math.tointeger(groups), taps)),
    options = {
      stride = list_of(stride),
      padding = list_of(padding),
      dilation = list_of(dilation),
      groups = math.tointeger(groups),
    },
  }
end

--- Large pictures with few channels, as upscalers and denoisers have them. They run at batch 1.
local PICTURES = {
  fitted = { "64 512x512 64", "32 720x1280 32", "48 600x800 64", "64 400x400 32" },
  unseen = {
    "64 720x1280 64",
    "32 1080x1920 32",
    "32 540x960 64",
    "64 1024x1024 32",
    "48 768x1024 48",
    "64 270x480 48",
  },
}

--- One half of layers.tsv, at each batch, and of the pictures. A layer's gradients take the batches in turn.
---@param half "fitted"|"unseen"
---@param batches integer[]
---@return bench.Job[]
function jobs.layers(half, batches)
  local list, row = {}, 0
  for line in io.lines "bench/support/layers.tsv" do
    row = row + (line:find "^#" and 0 or 1)
    for i, batch in ipairs(row > 0 and (row % 2 == 1) == (half == "fitted") and batches or {}) do
      local job, has_turn = layer_of(line, batch), (row // 2 + i) % #batches == 0
      if job.operation == "conv" and #job.w < 5 then
        for _, format in ipairs(LAYER_FORMATS) do
          add(list, job, format, format)
        end
      else
        add(list, job, job.operation == "conv" and "3-D" or "gradients and transposed", "float32")
      end
      local has_gradients = job.operation == "conv" and has_turn
      for _, gradient in ipairs(has_gradients and { "input_gradient", "weight_gradient" } or {}) do
        add(list, layer_of(line, batch, gradient), "gradients and transposed", "float32")
      end
    end
  end
  for _, picture in ipairs(PICTURES[half]) do
    for _, format in ipairs(LAYER_FORMATS) do
      add(list, layer_of(("picture conv %s 3x3 1x1 1x1 1x1 1"):format(picture), 1), format, format)
    end
  end
  return list
end

--- Square products. Smaller ones than are reported take about as long as the host's call.
---@param half "fitted"|"unseen"
---@return bench.Job[]
function jobs.matmuls(half)
  local list = {}
  local sides = half == "fitted" and { 640, 1280, 1792, 2560, 5120 } or { 2048, 3000, 3584, 4096, 6144, 8192 }
  for _, side in ipairs(sides) do
    for _, format in ipairs(FORMAT_NAMES) do
      local square = { side, side }
      local job = { name = ("matmul %d"):format(side), operation = "matmul", x = square, w = square, options = {} }
      add(list, job, "matmul " .. format, format)
    end
  end
  return list
end

--- All that are reported on a GPU. The products and the pictures come first, and then the layers in a fixed random
--- order, each with all its batches and classes. So any start of the list is a fair sample of the layers.
---@return bench.Job[]
function jobs.unseen()
  local list, ranks, places = jobs.matmuls "unseen", {}, {}
  for _, job in ipairs(jobs.layers("unseen", { 1, 8, 64 })) do
    list[#list + 1] = job
  end
  for place, job in ipairs(list) do
    local rank = 0
    for _, number in ipairs { job.x[2], job.x[#job.x], table.unpack(job.w) } do
      rank = (rank + number) * 0x9E3779B97F4A7C15 >> 1
    end
    places[job], ranks[job] = place, (job.operation == "matmul" or job.name:find "^picture") and 0 or rank
  end
  table.sort(list, function(a, b)
    return ranks[a] < ranks[b] or ranks[a] == ranks[b] and places[a] < places[b]
  end)
  return list
end

--- The shapes of conv_shapes.lua.
---@return bench.Job[]
function jobs.listed()
  local list = {}
  for _, shape in ipairs(require "bench.support.conv_shapes") do
    local options = { stride = shape.stride, padding = shape.padding, groups = shape.groups }
    add(
      list,
      { name = shape.name, operation = "conv", x = shape.x, w = shape.w, options = options },
      shape.group,
      "float32"
    )
  end
  return list
end

---@param job bench.Job
---@param patterns string? for "class: name", between commas
---@return boolean
function jobs.matches(job, patterns)
  for pattern in (patterns or "."):gmatch "[^,]+" do
    if (job.class .. ": " .. job.name):find(pattern) then
      return true
    end
  end
  return false
end

return jobs
