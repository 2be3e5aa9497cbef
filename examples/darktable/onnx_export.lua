-- Sends each photo that darktable exports to disk through an ONNX model, such as an upscaler or a denoiser.
-- IMG_1.jpg stays as it is, and IMG_1_upscaler.jpg appears beside it. It needs darktable 4.2 or later.
--
-- 1. Install lunacl where Lua 5.4 finds it: `make && sudo make install`.
-- 2. Copy this file into ~/.config/darktable/lua/, and add this line to ~/.config/darktable/luarc:
--      require "onnx_export"
-- 3. Start darktable, and choose the model in the preferences, under "Lua options".
-- 4. Export as JPEG, PNG or TIFF.
--
-- darktable-cli reads no luarc, so give it both:
--   darktable-cli in.raw out.tif --core --luacmd 'require "onnx_export"' --conf lua/onnx_export/model=upscaler.onnx
local darktable = require "darktable"

local NAME = "onnx_export"
local TAKES = { jpg = true, jpeg = true, png = true, tif = true, tiff = true }
local preferences, has_gui = darktable.preferences, darktable.configuration.has_gui

if has_gui then -- darktable-cli would wait for ever for their widgets
  preferences.register(NAME, "half", "bool", "lunacl: use float16", "Quicker on most GPUs, and less exact", false)
  preferences.register(NAME, "paused", "bool", "lunacl: pause", "Export without the model", false)
  preferences.register(NAME, "model", "file", "lunacl: model", "A .onnx file for exported photos", "")
end

---@param message string
local function tell(message)
  darktable.print_log(message) -- which `-d lua` shows
  darktable.print(message)
end

--- A name beside the export that no file has yet.
---@param export string
---@param model string
---@return string
local function free_name(export, model)
  local stem, ending = export:match "^(.*)(%.[^.]*)$"
  stem = stem .. "_" .. model:match("[^/\\]*$"):gsub("%.[^.]*$", "")
  local path, number = stem .. ending, 1
  while true do
    local taken <close> = io.open(path)
    if not taken then
      return path
    end
    number = number + 1
    path = ("%s_%d%s"):format(stem, number, ending)
  end
end

--- The model is loaded for each photo, so that darktable has the GPU's memory between them.
---@param export string
---@param model string
---@param format table darktable's, with its settings
---@param job table? darktable's progress bar
local function send(export, model, format, job)
  if not TAKES[format.extension] then
    error("export it as JPEG, PNG or TIFF", 0)
  end
  local _ <close> = setmetatable({ device = require("lunacl").device() }, {
    __close = function(self)
      self.device:trim()
    end,
  })
  local result = free_name(export, model)
  local remarks = require("lunacl.onnx.pictures").run(model, export, result, {
    dtype = preferences.read(NAME, "half", "bool") and "float16" or nil,
    quality = format.extension:find "^jp" and format.quality or nil,
    progress = job and function(done, total)
      job.percent = done / total
    end,
  })
  for _, remark in ipairs(remarks) do
    tell("lunacl: " .. remark)
  end
  tell("lunacl wrote " .. result)
end

darktable.register_event(NAME, "intermediate-export-image", function(_, _, export, format, storage)
  local model = preferences.read(NAME, "model", "file")
  local is_on = model ~= "" and model ~= "(null)" and not preferences.read(NAME, "paused", "bool")
  -- Other targets export to a temporary folder, where nobody would find the result.
  if not is_on or not storage or storage.plugin_name ~= "disk" then
    return
  end
  local job = has_gui and darktable.gui.create_job("running a model with lunacl", true) or nil
  local sent, err = pcall(send, export, model, format, job)
  if job then
    job.valid = false
  end
  if not sent then
    local cause = tostring(err):match "lunacl: [%l_]+: (.*)" or tostring(err):match "[^\n]*"
    tell(("%s was exported, but not sent through the model: %s"):format(export, cause))
  end
end)
