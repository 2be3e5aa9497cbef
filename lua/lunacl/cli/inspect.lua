--- lunacl inspect
local core = require "lunacl.core"
local discover = require "lunacl.cli.discovery"
local edges = require "lunacl.onnx.edges"
local errors = require "lunacl.support.errors"
local files = require "lunacl.support.files"
local loading = require "lunacl.onnx.loading"
local models = require "lunacl.onnx.model"
local printable = require("lunacl.system").printable
local rehearsal = require "lunacl.onnx.rehearsal"
local shapes = require "lunacl.support.shapes"

local command = {}

--- An extent that varies is taken as this, unless it is a first one, which is mostly a batch.
local USUAL_EXTENT = 256

---@param parser table
function command.define(parser)
  local own = parser:command("inspect", "Show what an ONNX model takes, gives and needs.")
  own:argument("model", "A .onnx file.")
  own:option("--shape", "Of an input, for the memory, as in 1x3x720x1280. Give one for each, in order."):count "*"
  own:option("--dtype", "Of the weights and the products."):choices { "float32", "float16" }
  own:option("--device", "An index, a type or part of a name.")
end

---@param format string
---@param ... any
local function say(format, ...)
  print(printable(format:format(...)))
end

---@param input lunacl.ModelValue
---@param text string?
---@return integer[]
local function shape_of(input, text)
  local shape = {}
  if text then
    for extent in (text .. "x"):gmatch "(.-)[x,]" do
      shape[#shape + 1] = extent:find "^%s*%d+%s*$" and math.tointeger(tonumber(extent))
        or errors.invalid("--shape must be extents such as 1x3x720x1280, got %s", text)
    end
    return shape
  end
  for axis, extent in ipairs(input.shape or { USUAL_EXTENT }) do
    shape[axis] = math.type(extent) and extent or axis == 1 and 1 or USUAL_EXTENT
  end
  return shape
end

---@param program lunacl.OnnxProgram
---@return string
local function operators_of(program)
  local counts, names = {}, {}
  for _, node in ipairs(program.nodes) do
    names[#names + 1] = node.entry and not counts[node.op] and node.op or nil
    counts[node.op] = (counts[node.op] or 0) + 1
  end
  table.sort(names)
  for i, name in ipairs(names) do
    names[i] = ("%s %d"):format(name, counts[name])
  end
  return names[1] and table.concat(names, ", ") or "none"
end

---@param model lunacl.Model
---@param given string[] the shapes on the command line
local function say_memory(model, given)
  local list, shown = {}, {}
  if given[1] and #given ~= #model.inputs then
    errors.invalid("the model has %d inputs, and --shape was given %d times", #model.inputs, #given)
  end
  for i, input in ipairs(model.inputs) do
    list[i] = shape_of(input, given[i])
    shown[i] = shapes.show(list[i])
  end
  local weights, total, problem = rehearsal.memory(models.execution_of(model), list)
  say("memory on %s, for %s:", model.device.name, shown[1] and table.concat(shown, ", ") or "no input")
  say("  weights: %s", core.show_size(weights))
  if not total then
    say("  the rest is unknown: %s", problem)
  else
    say("  in all: %s at full speed; with less, it runs in parts where it can", core.show_size(total))
  end
end

---@param args table
---@return integer
function command.run(args)
  local options = loading.check { device = args.device, dtype = args.dtype }
  local file <close> = files.open(args.model)
  local program = require "lunacl.onnx.program"(file) -- with all the operators, which other commands need not load
  say("%s: opset %s, %d nodes", args.model, program.opset or "none", #program.nodes)
  for _, role in ipairs { "input", "output" } do
    for _, value in ipairs(program[role .. "s"]) do
      say("%s %s: %s", role, value.name, edges.show(value))
    end
  end
  say("operators: %s", operators_of(program))
  say("lacking: %s", program.lacking[1] and table.concat(program.lacking, ", ") or "none")
  if not program.lacking[1] then
    discover()
    say_memory(loading.model(program, file, options, true), args.shape)
  end
  return 0
end

return command
