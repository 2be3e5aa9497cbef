-- Runs a plan whose launches are all of hopper.cl on hopper_model.h.
local builds = require "lunacl.runtime.builds"
local core = require "lunacl.core"
local dtypes = require "lunacl.support.dtypes"
local preamble = require("lunacl.runtime.defines").preamble
local shell = require "spec.support.shell"
local view = require "lunacl.plan.view"

local MODELLED = { "matmul/tensor_ptx", "matmul/wgmma", "matmul/hopper_ptx", "math/gpu" }

local function source_of(variant)
  local text = builds.source(variant) .. "#line"
  for _, name in ipairs(MODELLED) do
    text = text:gsub('#line 1 "' .. name .. '%.cl".-#line', "#line")
  end
  return preamble(builds.defines(variant, variant.group))
    .. shell.read "kernels/matmul/tensor_formats.cl"
    .. shell.read "spec/support/hopper_model.h"
    .. text:sub(1, -6)
    .. "DEFINE_RUN_ITEM\n"
end

-- The bytes from where an operand's views count to its last element.
local function bytes_of(buffer)
  local _, last = view.range(view.of(buffer, 1))
  return core.restride(buffer, buffer.offset & -16, { last + 1 }, { 1 }):read()
end

-- Gives the plan's result, on the device of its operands. What the plan makes starts as NaN.
return function(plan, operands)
  local folder <close> = shell.folder()
  local parts, starts, count = { string.pack("i8", #operands + #plan.sizes) }, { 0 }, #operands
  for i = 1, count + #plan.sizes do
    local bytes = i <= count and bytes_of(operands[i]) or ("\255"):rep(plan.sizes[i - count])
    parts[#parts + 1], starts[i + 1] = string.pack("s8", bytes), starts[i] + #bytes
  end
  for _, step in ipairs(plan.steps) do
    assert(step.build == plan.builds[1], "the plan has a step of another kernel")
    parts[#parts + 1] = string.pack("i8i8i8", step.kernel, step.groups, #step - 1)
    for i = 2, #step do
      local v = step[i]
      local storage = v.storage > 0 and v.storage or count - v.storage
      parts[#parts + 1] = string.pack("i8i8", storage - 1, v.offset * dtypes.of[v.dtype].size)
    end
    parts[#parts + 1] = string.pack("s8", step[1])
  end
  shell.write(folder / "in", table.concat(parts))
  shell.write(folder / "model.c", source_of(plan.builds[1].variant))
  shell.run("cd %s && cc -w -O1 -fno-strict-aliasing model.c -lm -o model && ./model in out", folder.path)
  local result = plan.graph.results[1]
  local place = count - result.storage
  local out = operands[1].device:empty(result.dtype, result.shape)
  out:write(shell.read(folder / "out"):sub(starts[place] + 1, starts[place + 1]))
  return out
end
