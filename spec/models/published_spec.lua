-- `make models` runs this folder, after .ci/models has fetched the models and saved ONNX Runtime's answers.
local agreement = require "spec.models.agreement"
local cl = require "lunacl"
local onnx = require "lunacl.onnx"
local shell = require "spec.support.shell"
local system = require "lunacl.system"

local MODELS = os.getenv "MODELS" or shell.BUILD .. "/models"

local ONE_SIZE, TWO_SIZES = { "" }, { "", "2" }

-- One model answers at each size in turn. Returns the inputs and outputs of the first.
local function compare(name, sizes, options, tolerance)
  local folder, first = MODELS .. "/" .. name, nil
  shell.need(system.status(folder .. "/outputs.npz"), folder)
  collectgarbage() -- which frees the model before
  local model = onnx.load(folder .. "/model.onnx", options)
  for _, size in ipairs(sizes) do
    local inputs = cl.load(("%s/inputs%s.npz"):format(folder, size))
    local outputs = model:run(inputs)
    agreement.check(name, inputs, outputs, cl.load(("%s/outputs%s.npz"):format(folder, size)), tolerance or 1e-4)
    first = first or { inputs, outputs }
  end
  return table.unpack(first)
end

local function agrees(title, name, sizes)
  it(title, function()
    compare(name, sizes)
  end)
end

describe("A published model", function()
  describe("gives ONNX Runtime's result:", function()
    agrees("MiniLM, for sentences of any length", "minilm", TWO_SIZES)
    agrees("Piper, whose sound is as long as it decides", "piper", ONE_SIZE)
    agrees("Piper, for two texts in turn #long", "piper", TWO_SIZES)
    agrees("PicoDet, which finds the layout of a page #long", "layout", ONE_SIZE)
    agrees("CenterFace", "centerface", ONE_SIZE)
    agrees("Basic Pitch, for one sound or several", "basic-pitch", TWO_SIZES)
  end)

  it("that is quantized embeds sentences as in ONNX Runtime, and tells which two are alike", function()
    local guitar, music, oil = table.unpack(agreement.embeddings(compare("minilm-quantized", TWO_SIZES)))
    assert.is_true(agreement.cosine(guitar, music) > agreement.cosine(guitar, oil) + 0.2)
  end)

  for _, name in ipairs { "minilm", "centerface" } do
    it("in float16 is finite, and near its result in float32: " .. name, function()
      compare(name, ONE_SIZE, { dtype = "float16" }, 2e-2)
    end)
  end
end)

-- Only `.ci/models FOLDER all` makes these.
describe("A model that PyTorch exported gives ONNX Runtime's result #long", function()
  agrees("ResNet-50", "resnet50", TWO_SIZES)
  agrees("ViT", "vit", ONE_SIZE)
  agrees("DETR", "detr", TWO_SIZES)
  agrees("Whisper's encoder", "whisper-encoder", ONE_SIZE)
  agrees("the upscaler", "upscaler", TWO_SIZES)
  agrees("the U-Net", "unet", TWO_SIZES)
end)
