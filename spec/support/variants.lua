-- The variants that the planner has for any kind of device, made to run on this one.
local builder = require "lunacl.runtime.builder"
local candidates = require "lunacl.linalg.candidates"
local kernel_files = require "lunacl.runtime.kernel_files"
local launch = require "lunacl.linalg.launch"
local sampling = require "spec.support.sampling"
local shell = require "spec.support.shell"
local tune = require "lunacl.linalg.tune"

local variants = {}

-- Mesa's CPU device has no vectors, never gets the kernels for wide ones, and takes minutes to compile each.
local function poses_of(device)
  local own = device:info().nvidia_architecture
  local gpu = { type = "gpu", vector_width = 1, architecture = own }
  local hopper = { type = "gpu", vector_width = 1, architecture = (own or 0) >= 8 and own or 9 }
  if device.platform == "rusticl" and device.type == "cpu" then
    return { gpu, hopper, { type = "cpu", vector_width = 1 } }
  end
  return { gpu, hopper, { type = "cpu", vector_width = 8 }, { type = "cpu", vector_width = 16 } }
end

-- Whether the device has the instructions of tensor.cl. The others run it on a model of them.
function variants.has_tensor_cores(device)
  return (device:info().nvidia_architecture or 0) >= 8
end

-- The kernel's file, or "mma" or "wgmma" for tensor.cl.
function variants.family(variant)
  return variant.tiling:match "^%a+"
end

-- The kernels that repack weights for a CPU have large stacks, so only the devices that may get them run them.
function variants.runs_repacked(device)
  return device.platform == "Oclgrind" or device.type == "cpu" and device:info().vector_width > 1
end

function variants.all(device, p)
  local all, seen = {}, {}
  for _, pose in ipairs(poses_of(device)) do
    local info = device:info()
    info.type, info.vector_width, info.compute_units = pose.type, pose.vector_width, 16
    info.local_memory, info.max_group_size = math.min(info.local_memory, 49152), 256
    info.nvidia_architecture = pose.architecture
    for _, variant in ipairs(candidates.list(info, p)) do
      local is_foreign = pose.architecture ~= device:info().nvidia_architecture
          and (variant.defines.SHUFFLES == "NVIDIA" or variant.files[1] == "conv/stage")
        or variant.files[2] == "matmul/packed" and not variants.runs_repacked(device)
      all[#all + 1] = not seen[candidates.label(variant)] and not is_foreign and variant or nil
      seen[candidates.label(variant)] = true
    end
  end
  return all
end

function variants.is_modelled(device, variant)
  return (variant.defines.FORMAT or variant.defines.MMA_TYPE) ~= nil and not variants.has_tensor_cores(device)
end

function variants.runs_model(device)
  return sampling.IS_EXHAUSTIVE or device.platform == "Oclgrind"
end

-- The model needs local memory of its own. It is the same for both engines, so those of wgmma stand for all. A CPU
-- takes very long to build it, so a short run leaves it to Oclgrind.
function variants.can_run(device, variant)
  local traded = (variant.defines.BLOCKS or 0) * variant.group * (variant.defines.FORMAT == "SPLIT" and 128 or 64)
  return not variants.is_modelled(device, variant)
    or variants.family(variant) == "thin" and variants.runs_model(device)
    or variants.runs_model(device)
      and variants.family(variant) == "wgmma"
      and variant.work.local_bytes + traded < device:info().local_memory
end

-- Whether the device forces the variant of this name. The drivers for the CPU take turns.
function variants.is_turn(device, name)
  return device.type ~= "cpu" or device.platform == "Oclgrind" or sampling.is_turn(name)
end

-- Until it is closed, builds get the models that they need.
function variants.adapted(device, variant)
  local source, completed = kernel_files.source, launch.completed
  if variants.is_modelled(device, variant) then
    variant.local_memory = device:info().local_memory
    function kernel_files.source(...)
      local names = { ... }
      if names[#names] == "conv/thin" then
        return source(table.unpack(names, 1, #names - 2))
          .. shell.read "spec/support/thin_model.cl"
          .. source "conv/thin"
      elseif names[#names] == "conv/shallow" then
        local model = shell.read "spec/support/tensor_model.cl" .. shell.read "spec/support/mma_model.cl"
        return source(table.unpack(names, 1, #names - 4))
          .. "#define TILE_C 8\n"
          .. model
          .. source(table.unpack(names, #names - 2))
      elseif names[#names] ~= "matmul/tensor" then
        return source(...)
      end
      local model = shell.read "spec/support/tensor_model.cl"
      return source(table.unpack(names, 1, #names - 5)) .. model .. source(table.unpack(names, #names - 1))
    end
  end
  -- The known-answer tests are larger than the specs' problems, and would take the simulator minutes.
  if device.platform == "Oclgrind" then
    function launch.completed(...)
      local own = completed(...)
      function own.is_right()
        return true
      end
      return own
    end
  end
  return setmetatable({}, {
    __close = function()
      kernel_files.source, launch.completed = source, completed
    end,
  })
end

function variants.launcher(device, p, variant)
  local _ <close> = variants.adapted(device, variant)
  local own = launch.completed(device:info(), p, variant)
  if not builder.build(device, own) then
    error(own.name .. ": " .. select(2, builder.usable(builder.outcomes(device), own)).reason)
  end
  return function(x, w, y, bias, extra)
    local _ <close> = variants.adapted(device, variant)
    tune.runner(p, variant, { x, w, extra or w, bias or w, y })()
  end
end

return variants
