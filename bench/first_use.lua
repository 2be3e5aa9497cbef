--- The seconds that examples take when no cache holds their kernels, and when the caches do.
local cl = require "lunacl"
local system = require "lunacl.system"
local with_caches = require "bench.support.with_caches"

local device = cl.device()

---@param ... string a program and its arguments
---@return string output
local function run(...)
  local output, how, code = system.run(600, ...)
  assert(output and code == 0, ("%s: %s %s\n%s"):format(table.concat({ ... }, " "), how, code, output))
  return output
end

--- Shapes, ranks and offsets that differ, all of which should take the kernels of the first.
local SHAPES = [[
  local dev = require("lunacl").device()
  for i = 1, %d do
    local x = dev:buffer("float32", { table.unpack({ 3 + i, 2 * i + 1, 5, i + 1 }, 1, 1 + i %% 4) }):slice(2)
    assert((x * x + x):sum() == 0)
  end]]

--- One of the four networks, on a picture with this side.
local NETWORK = [[
  local cl = require "lunacl"
  local net = cl.compile(require("bench.support.networks").%s(cl.device(), "float32"))
  net(cl.device():normal { 1, 3, %d, %d }):read()]]

local function network(name, side)
  return { ("%s, %d x %d"):format(name, side, side), "-e", NETWORK:format(name, side, side) }
end

local folder = run("mktemp", "-d"):match "%S+"
print("first use on " .. device.name)
print(("%-36s %14s %12s"):format("seconds", "empty caches", "again"))
for i, case in ipairs {
  { "examples/vector_add.lua", "examples/vector_add.lua" },
  { "examples/demo.lua", "examples/demo.lua" },
  { "examples/julia.lua", "examples/julia.lua", folder .. "/julia.png" },
  { "examples/classify.lua", "examples/classify.lua", "docs/deconvolved.jpg", "build/weights" },
  network("mobilenet", 224),
  network("resnet50", 224),
  network("upscaler", device.type == "cpu" and 96 or 720),
  network("unet", device.type == "cpu" and 128 or 1080),
  { "(x * x + x):sum() of 1 view", "-e", SHAPES:format(1) },
  { "and of 100 others", "-e", SHAPES:format(101) },
} do
  local command, times = with_caches(folder .. "/" .. i, table.unpack(case, 2)), {}
  for turn = 1, 2 do
    local start = cl.now()
    run(table.unpack(command))
    times[turn] = cl.now() - start
  end
  print(("%-36s %14.1f %12.2f"):format(case[1], table.unpack(times)))
end
run("rm", "-r", folder)
