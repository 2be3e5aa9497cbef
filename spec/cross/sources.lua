-- Writes the source of each GPU variant of lunacl's kernels, for spec/cross/compile. No device is needed.
--
--   lua5.4 spec/cross/sources.lua FOLDER
--
-- A file's name starts with its target. The variants come from the planners, so a new one is in here too.
require "lunacl"
local builder = require "lunacl.builder"
local devices = require "spec.support.devices"
local elementwise = require "lunacl.array.elementwise"
local hashing = require "lunacl.scrypt.hashing"
local launch = require "lunacl.conv.launch"
local operations = require "lunacl.array.operations"
local plan = require "lunacl.conv.plan"
local preamble = require("lunacl.defines").preamble
local problem = require "lunacl.conv.problem"
local reduce = require "lunacl.array.reduce"
local romix = require "lunacl.scrypt.romix"
local shell = require "spec.support.shell"
local variants = require "lunacl.scrypt.variants"

local function layer(x, w, options, real)
  return (problem.of_layer(x, w, real or "float32", options, 2))
end

local function filter(taps, input, output, separable)
  local p = problem.of_filter({ 3, 999, 999 }, taps)
  p.border, p.separable, p.input, p.output = "reflect", separable, input, output
  return p
end

-- For the matrix kernel: each way to fetch pixels, with weights that are aligned and not, in a short and
-- a long sum. Then with 64-bit indices.
local MATRIX_PROBLEMS = {}
for _, shape in ipairs { { 1, 1 }, { 3, 3 }, { 1, 33 } } do
  for _, channels in ipairs { 4, 3, 8192, 8191 } do
    table.insert(MATRIX_PROBLEMS, layer({ 2, channels, 40, 40 }, { 256, channels, table.unpack(shape) }, {}))
  end
end
table.insert(MATRIX_PROBLEMS, layer({ 64, 64, 1024, 1024 }, { 64, 64, 3, 3 }, { padding = 1 }))

local OTHER_PROBLEMS = {
  layer({ 2, 64, 40, 40 }, { 16, 64, 3, 3 }, { stride = 2 }),
  layer({ 2, 4, 40, 40 }, { 16, 4, 3, 3 }, {}, "float64"),
  filter({ 19, 19 }, "uint8", "uint8"),
  filter({ 401, 41 }, "float32", "float32", true),
}

local function add_convolutions(add, info, every_mix)
  for i, p in ipairs(MATRIX_PROBLEMS) do
    for j, variant in ipairs(plan.candidates(info, p)) do
      local is_wanted = variant.file == "conv_gemm" and (every_mix or i == 1 or (i + j) % 4 == 0)
      add(is_wanted and launch.recipe(p, variant))
    end
  end
  for _, p in ipairs(OTHER_PROBLEMS) do
    for _, variant in ipairs(plan.candidates(info, p)) do
      add(launch.recipe(p, variant))
    end
  end
end

local function add_scrypts(add, info, every_r)
  for r = 1, 16 do
    for _, variant in ipairs((every_r or r == 3 or r & r - 1 == 0) and variants.candidates(info, r) or {}) do
      for gap = 2, 1, -1 do -- a gap reaches more of the code, so those are the ones spoilt
        add(romix.recipe({ core = "salsa" }, { variant = variant, gap = gap }))
        add(r == 1 and romix.recipe({ core = "chacha" }, { variant = variant, gap = gap }))
      end
    end
  end
  add(hashing.recipe(info, require("lunacl.scrypt.keys").FILE))
  add(hashing.recipe(info, require("lunacl.scrypt.labels").FILE))
end

local function add_arrays(add, info)
  local function call_of(expression, dtype, ...)
    local values = {}
    for i, shape in ipairs { ... } do
      values[i] = #shape == 0 and 1 or { shape = shape, dtype = dtype, offset = i == 3 and 1 or 0 }
    end
    return { expression = expression, values = values, info = info, shape = ..., dtype = dtype, result = dtype }
  end
  local function add_all(recipes)
    for _, recipe in ipairs(recipes) do
      add(recipe)
    end
  end
  for _, dtype in ipairs { "uint8", "int64", "float32", "float64" } do
    add_all(elementwise.recipes(call_of(operations.clip, dtype, { 4, 512 }, { 512 }, { 4, 1 })))
    add_all(elementwise.recipes(call_of(operations.floor_divide, dtype, { 999 }, {})))
    add(require("lunacl.array.preview").recipe(info, dtype))
    for _, name in ipairs { "arange", "uniform", dtype:find "float" and "normal" or nil } do
      add(require("lunacl.array.sequences").recipe(info, dtype, name))
    end
  end
  for i, fold in ipairs(reduce.FOLDS) do
    local call = call_of(operations.same, i % 2 == 0 and "int16" or "float32", { 64, 512 })
    add_all(reduce.recipes(call, (reduce.plan(call, fold))))
    add(reduce.recipes(call, (reduce.plan(call, fold, 1)))[1])
  end
end

local written, count = {}, 0

local function write(target, name, text)
  if not written[target .. text] then
    written[target .. text], count = true, count + 1
    shell.write(("%s/%s.%03d-%s.cl"):format(arg[1], target, count, name:gsub("%W+", "-"):sub(1, 100)), text)
  end
end

local function text_of(recipe)
  return preamble(builder.defines(recipe, recipe.group)) .. recipe.source
end

-- So that the check is known to be able to fail, each instruction of PTX is also spoilt once.
local spoilt = {}
local function write_spoilt(recipe, text)
  for position in recipe.source:gmatch 'asm[ %l]*%("()' do
    local key, at = recipe.kernels[1] .. position, #text - #recipe.source + position
    if not spoilt[key] then
      spoilt[key] = true
      write("spoilt", recipe.name, text:sub(1, at - 1) .. "garbage; " .. text:sub(at))
    end
  end
end

local covered = {}
for _, architecture in ipairs { 8, 9 } do
  local info = setmetatable({ nvidia_architecture = architecture }, { __index = devices.h100 })
  local function add(recipe)
    -- Each variant is compiled for the oldest of these cards that is given it.
    if recipe and (recipe.defines.PTX == 1 or recipe.defines.TENSOR) and not covered[text_of(recipe)] then
      covered[text_of(recipe)], covered[recipe.kernels[1]] = true, true
      write(("sm_%d0"):format(architecture), recipe.name, text_of(recipe))
      write_spoilt(recipe, text_of(recipe))
    end
  end
  add_convolutions(add, info, true)
  add_scrypts(add, info, true)
end
for _, name in ipairs(shell.list "kernels") do
  local has_ptx = shell.read("kernels/" .. name):find "%f[%w]asm[ %l]*%("
  assert(not has_ptx or covered[name:match "[^.]*"], name .. " has PTX, but no variant of it is compiled")
end

local function add_portable(recipe)
  return recipe and write("gfx1030", recipe.name, text_of(recipe))
end
add_convolutions(add_portable, devices.radeon, false)
add_scrypts(add_portable, devices.radeon, false)
add_arrays(add_portable, devices.radeon)
