--- Makes arrays of the core's buffers. The methods are described in meta/.
local arithmetic = require "lunacl.array.arithmetic"
local copies = require "lunacl.array.copies"
local core = require "lunacl.core"
local indexing = require "lunacl.array.indexing"
local sequences = require "lunacl.array.sequences"

local Buffer, Device = core.Buffer, core.Device

for _, methods in ipairs { arithmetic.methods, indexing } do
  for name, method in pairs(methods) do
    Buffer[name] = method
  end
end
Buffer.astype, Buffer.transpose, Buffer.to, Buffer.assign = copies.astype, copies.transpose, copies.to, copies.assign
Buffer.display = require "lunacl.array.display"
Device.arange, Device.random, Device.normal = sequences.arange, sequences.random, sequences.normal

core.buffer_metamethods(arithmetic.operators)
core.buffer_metamethods { __tostring = require "lunacl.array.printing" }

return { elementwise = arithmetic.elementwise, reduction = arithmetic.reduction }
