-- Makes a device get the kernels that are built on warps.cl. If it has no warps, a model stands in, with small tiles.
local devices = require "lunacl.runtime.devices"
local kernel_files = require "lunacl.runtime.kernel_files"
local planner = require "lunacl.array.warps"
local shell = require "spec.support.shell"
local tuned = require("lunacl.runtime.tuning.gpu").arrays

local warps = {}

-- For a process of its own, since it is never undone. It gives how many times longer the device's arrays should be.
function warps.pose(device)
  local info, source = devices.info_of(device), kernel_files.source
  if planner.are_on(info) then
    return 1001
  end
  info.type = "gpu"
  function planner.are_on()
    return true
  end
  function kernel_files.source(...)
    local parts = {}
    for i, name in ipairs { ... } do
      parts[i] = name == "array/warps" and shell.read "spec/support/warps_model.cl" or source(name)
    end
    return table.concat(parts)
  end
  for size in pairs(tuned.radix.least) do
    tuned.radix.least[size], tuned.radix.items.values[size], tuned.radix.items.places[size] = 100, 2, 2
  end
  for name in pairs(tuned.chain) do
    tuned.chain[name] = name:find "items$" and 1 or tuned.chain[name]
  end
  tuned.chain.least, tuned.chain.lag_bytes, tuned.chain.mask_lag = 100, 20000, 5
  return 1
end

-- Does the work, which must launch that kernel, with none of those on warps refused.
function warps.assert_launches(device, kernel, work)
  local profile, is_launched = device:profile(work, { quiet = true }), false
  for _, row in ipairs(profile) do
    is_launched = is_launched or row.name == kernel
  end
  for _, refusal in ipairs(profile.refused or {}) do
    assert(refusal.name:find "in tiles$", refusal.name .. ": " .. refusal.reason)
  end
  assert(is_launched, kernel .. " was not launched")
end

return warps
