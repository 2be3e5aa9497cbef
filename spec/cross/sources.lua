-- Writes the source of each GPU variant of lunacl's kernels, for spec/cross/compile. No device is needed.
--
--   lua5.4 spec/cross/sources.lua FOLDER
--
-- A file's name starts with its target. The variants come from the planners, so a new one is in here too.
require "lunacl"
local blocks = require "lunacl.conv.blocks"
local builder = require "lunacl.runtime.builder"
local contiguous = require("lunacl.array.layout").contiguous
local devices = require "spec.support.devices"
local elementwise_order = require "lunacl.array.elementwise_forms"
local fft = require "lunacl.conv.fft"
local fold_order = require "lunacl.array.fold_forms"
local forms = require "lunacl.array.forms"
local graph = require "lunacl.array.graph"
local hashing = require "lunacl.scrypt.hashing"
local launch = require "lunacl.linalg.launch"
local operations = require "lunacl.array.operations"
local plan = require "lunacl.linalg.plan"
local preamble = require("lunacl.runtime.defines").preamble
local problem_of = require "spec.support.problem_of"
local records = require "lunacl.array.fold_records"
local romix = require "lunacl.scrypt.romix"
local shell = require "spec.support.shell"
local sort_order = require "lunacl.array.sort_forms"
local variants = require "lunacl.scrypt.variants"

-- Between them they have each way to fetch pixels and weights, short and long sums, phases, three axes and
-- 64-bit indices.
local LAYERS = {
  { { 2, 64, 40, 40 }, { 256, 64, 1, 1 } },
  { { 2, 64, 6, 6 }, { 256, 64, 1, 1 } },
  { { 2, 63, 7, 7 }, { 256, 63, 1, 1 } },
  { { 64, 64, 1, 1 }, { 256, 64, 1, 1 } },
  { { 2, 8192, 40, 40 }, { 256, 8192, 3, 3 } },
  { { 2, 3, 400 }, { 256, 3, 33 } },
  { { 2, 64, 9, 9, 9 }, { 256, 64, 3, 3, 3 }, stride = 2, kind = "input_gradient" },
  { { 2, 64, 8, 8 }, { 256, 64, 1, 1 }, kind = "input_gradient" },
  { { 2, 64, 40, 40 }, { 256, 64, 3, 3 }, padding = 1, kind = "weight_gradient" },
  { { 64, 64, 1024, 1024 }, { 64, 64, 3, 3 }, padding = 1 },
  { { 2, 64, 40, 40 }, { 16, 16, 3, 3 }, groups = 4, stride = 2 },
  { { 2, 64, 40, 40 }, { 64, 1, 3, 3 }, groups = 64, kind = "weight_gradient" },
}
local FORMATS = { { "float32" }, { "float32", "tf32" }, { "float16" }, { "bfloat16" }, { "float64" } }
local FILTERS = { { { 19, 19 }, "uint8" }, { { 401, 41 }, "float32", true }, { { 3, 5, 5 }, "float16" } }

-- Each tiling in each format, and each problem in each format on each kernel.
local function add_products(add, info)
  local done = {}
  local function add_new(p, case)
    for _, variant in ipairs(plan.candidates(info, p)) do
      local tiling, use = ("%s %s"):format(variant.tiling, variant.defines.FORMAT), variant.work.kind .. case
      use = variant.defines.FORMAT and use .. p.input or use
      if not done[tiling] or not done[use] or not done[variant.work.kind .. p.input] then
        done[tiling], done[use], done[variant.work.kind .. p.input] = true, true, true
        add(launch.recipe(p, variant))
      end
    end
  end
  for i, layer in ipairs(LAYERS) do
    for _, format in ipairs(FORMATS) do
      add_new(problem_of.layer(layer, table.unpack(format)), i)
    end
  end
  for i, filter in ipairs(FILTERS) do
    local p = problem_of.filter(table.unpack(filter))
    add_new(p, -i)
    add(not p.separable and fft.recipe(info, p, blocks.candidates(info, p)[1]))
  end
end

local function add_scrypts(add, info, every_r)
  for r = 1, 16 do
    for _, variant in ipairs((every_r or r == 3 or r & r - 1 == 0) and variants.candidates(info, r) or {}) do
      for gap = 2, variant.local_memory and r ~= 8 and 2 or 1, -1 do -- a gap reaches more code, so those are spoilt
        add(romix.recipe({ core = "salsa" }, { variant = variant, gap = gap }))
        add(r == 1 and romix.recipe({ core = "chacha" }, { variant = variant, gap = gap }))
      end
    end
  end
  add(hashing.recipe(info, require("lunacl.scrypt.keys").FILE))
  add(hashing.recipe(info, require("lunacl.scrypt.labels").FILE))
end

local function add_arrays(add, info, last_only)
  local function add_all(order, count)
    for _, form in ipairs(last_only and { order.forms[#order.forms] } or { table.unpack(order.forms, 1, count) }) do
      add(forms.recipe(info, order, form, order.formula))
    end
  end
  local function formula_of(name, ...)
    local nodes = {}
    for i, dtype in ipairs { ... } do
      nodes[i] = graph.operand(dtype, i)
    end
    return graph.formula(
      name,
      operations[name] and graph.apply(info, operations[name], table.unpack(nodes)) or nodes[1]
    )
  end
  local wide, odd, turned =
    contiguous { 64, 512 }, contiguous { 64, 511 }, { shape = { 64, 512 }, strides = { 1, 64 }, offset = 0 }
  local pixels = { shape = { 3, 8192 }, strides = { 1, 3 }, offset = 0 }
  local indexing = { INDEX = "int", AXES = 4, ARRAYS = 3 }
  for _, dtype in ipairs { "uint8", "bfloat16", "float32", "float64" } do
    add_all(elementwise_order(info, formula_of("clip", dtype, dtype, dtype), { wide, wide, contiguous { 512 }, wide }))
    add_all(elementwise_order(info, formula_of("floor_divide", dtype, dtype), { odd, odd, contiguous { 511 } }), 1)
    add_all(elementwise_order(info, formula_of("copy", dtype), { wide, turned }), 1)
    add_all(elementwise_order(info, formula_of("copy", dtype), { contiguous { 3, 8192 }, pixels }), 1)
    add_all(sort_order(info, wide, dtype, { axis = 2, keep = 512 }, dtype ~= "float32"), dtype == "float32" and 2 or 1)
    add(require("lunacl.display.preview").recipe(info, dtype))
    for _, name in ipairs { "arange", "uniform", dtype:find "float" and "normal" or nil } do
      add(require("lunacl.array.sequences").recipe(info, dtype, name))
    end
  end
  for i, name in ipairs { "sum", "product", "var", "min", "argmax" } do
    local dtype, x = i % 2 == 0 and "int16" or "float32", ({ wide, odd, contiguous { 64, 5 } })[i % 3 + 1]
    local folding = records.folding(info, records.of[name], dtype, false)
    add_all(
      fold_order(info, formula_of(name, dtype), folding, { contiguous { 64, 1 }, x }, { shape = x.shape, mask = 4 })
    )
  end
  for _, use in ipairs { "SUMS", "SELECT" } do
    add_all(
      require("lunacl.array.scan").order(
        info,
        use,
        "float32",
        { wide, wide },
        { shape = wide.shape, mask = -1, packed = odd }
      )
    )
  end
  local indexing_by_four = { INDEX = "int", AXES = 4, ARRAYS = 4 }
  add_all(require("lunacl.conv.pool").order(info, "max", "float16", { 3, 3 }, indexing_by_four))
  add_all(require("lunacl.conv.pool").order(info, "mean", "uint8", { 7, 7 }, indexing_by_four))
  add_all(require("lunacl.conv.pyramid").order(info, "mean", "uint8", "float32", "float32", indexing_by_four))
  local resampling = { input = "uint8", real = "int32", output = "uint8", fraction = 22 }
  add_all(require("lunacl.conv.resize").order(info, resampling, indexing))
  add_all(require("lunacl.array.softmax").order(info, "bfloat16", indexing))
  add_all(require("lunacl.array.take").order(info, "float32", "int64", indexing))
  add_all(require("lunacl.array.histogram").order(info, "float32", indexing))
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

-- So that the check is known to be able to fail, the PTX of each file is also spoilt once.
local spoilt = {}
local function write_spoilt(target, recipe, text)
  for first, file, body in (recipe.source .. "#line"):gmatch '() 1 "([^"]*)"(.-)#line' do
    if not spoilt[file] and body:find "%f[%w]asm[ %l]*%(" then
      local at = #text - #recipe.source + first + #file + 5
      local garbled = body:gsub("%f[%w](asm[ %l]*%()", '%1"garbage; " ')
      spoilt[file] = true
      write("spoilt-" .. target, recipe.name, text:sub(1, at - 1) .. garbled .. text:sub(at + #body))
    end
  end
end

local covered = {}
for _, architecture in ipairs { 8, 9 } do
  local info = architecture == 8 and devices.a100 or devices.h100
  local function add(recipe)
    -- Each variant is compiled for the oldest of these cards that is given it.
    if recipe and (recipe.defines.PTX == 1 or recipe.defines.FORMAT) and not covered[text_of(recipe)] then
      covered[text_of(recipe)] = true
      for file in recipe.source:gmatch '#line 1 "([^"]*)"' do
        covered["kernels/" .. file] = true
      end
      -- The driver takes large local memory for any target, but ptxas only for one with an "a".
      local is_specific = recipe.source:find "//sm_90a" or (recipe.local_memory or 0) > info.local_memory
      local target = ("sm_%d0%s"):format(architecture, is_specific and "a" or "")
      write(target, recipe.name, text_of(recipe))
      write_spoilt(target, recipe, text_of(recipe))
    end
  end
  add_products(add, info)
  add_scrypts(add, info, true)
end
for name in shell.run("ls kernels/*/*.cl"):gmatch "%S+" do
  local has_ptx = shell.read(name):find "%f[%w]asm[ %l]*%("
  assert(not has_ptx or covered[name], name .. " has PTX, but no variant of it is compiled")
end

local function add_portable(recipe)
  return recipe and write("gfx1030", recipe.name, text_of(recipe))
end
add_products(add_portable, devices.radeon)
add_scrypts(add_portable, devices.radeon, false)
add_arrays(add_portable, devices.radeon)

-- A family's last variant may be built with no optimisation.
local function add_unoptimised(recipe)
  write("unoptimised", recipe.name, text_of(recipe))
end
for _, info in ipairs { devices.radeon, devices.cpu } do
  local p = problem_of.layer(LAYERS[1], "float32")
  add_unoptimised(launch.recipe(p, table.remove(plan.candidates(info, p))))
  add_unoptimised(hashing.recipe(info, require("lunacl.scrypt.keys").FILE))
  add_unoptimised(hashing.recipe(info, require("lunacl.scrypt.labels").FILE))
  add_arrays(add_unoptimised, info, true)
end
