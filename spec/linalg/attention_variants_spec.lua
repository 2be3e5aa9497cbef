local attention = require "spec.support.attention"
local cl = require "lunacl"
local devices = require "spec.support.devices"
local tensor = require "lunacl.linalg.attention.tensor"
local variants = require "lunacl.linalg.attention.variants"
local with = require("lunacl.plan.nodes").with

local dev = cl.device()
local is_quick_to_build = dev.platform ~= "Portable Computing Language" -- which takes long over barriers
local has_tensor_cores = (dev:info().nvidia_architecture or 0) >= 8

-- Ragged in every way. The first query sees no key, and the others' scores rise with the keys.
local function check(dtype, depth, precision)
  local function drawn(rows, seed)
    return dev:normal({ 1, rows, depth }, { seed = seed, dtype = dtype })
  end
  local q, k, v, mask = drawn(19, 1), drawn(70, 2), drawn(70, 3), {}
  for i = 0, 19 * 70 - 1 do
    mask[i + 1] = i < 70 and -math.huge or i % 70 / 8 + i % 3
  end
  local options = { mask = dev:array(mask, "float32"):reshape(1, 19, 70), precision = precision }
  attention.assert_alike(attention.expected(q, k, v, options), cl.attention(q, k, v, options), precision)
  options.causal, options.mask = true, not precision and options.mask[{ {}, { 2, 2 } }] or nil
  attention.assert_alike(attention.expected(q, k, v, options), cl.attention(q, k, v, options), precision)
end

describe("attention's kernel", function()
  for name, pose in pairs {
    ["for any GPU" .. (is_quick_to_build and "" or " #long")] = { type = "gpu", compute_units = 0 },
    ["for a GPU with few queries #long"] = { type = "gpu", compute_units = 64 },
    ["with no local memory"] = { type = "gpu", local_memory = 0 },
    ["for vectors of 4"] = { type = "cpu", vector_width = 4 },
    ["for vectors of 8 #long"] = { type = "cpu", vector_width = 8 },
    ["for vectors of 16 #long"] = { type = "cpu", vector_width = 16 },
  } do
    local is_slow_to_build = pose.type == "cpu" and (dev.type ~= "cpu" or dev.platform == "rusticl")
    if not is_slow_to_build or dev.platform == "Oclgrind" then
      it(name .. " agrees with the definition" .. (name:find "#" and "" or " #kernels"), function()
        local info = with(dev:info(), with(pose, { nvidia_architecture = 0 }))
        local _ <close> = attention.force(dev, function(p, list)
          return list(info, p)[1]
        end)
        check("float32", 21)
      end)
    end
  end

  -- A CPU takes very long to build the model of the instructions, so it is left to Oclgrind.
  local SMALL = { engine = "mma", warps = 1, teams = 2, blocks = 1, keys = 16, ahead = 1 }
  local CASES = { { "float16", 24 }, { "bfloat16", 37 }, { "float32", 24 }, { "float32", 21, "tf32" } }
  for _, case in ipairs((has_tensor_cores or dev.platform == "Oclgrind") and CASES or {}) do
    it(("for tensor cores agrees with the definition: %s #kernels"):format(table.concat(case, " ")), function()
      local info = has_tensor_cores and dev:info() or devices.a100
      local settings = { SMALL }
      for name, list in pairs(has_tensor_cores and tensor.SETTINGS or {}) do
        local suits = not name:find "hopper" or info.nvidia_architecture == 9 and case[1] ~= "float32"
        settings[#settings + 1] = suits and list[1] or nil
      end
      for _, setting in ipairs(settings) do
        local _ <close> = attention.force(dev, function(p, list)
          local own = tensor.variant(info, p, setting)
          return own and variants.completed(info, p, own) or list(info, p)[1]
        end, not has_tensor_cores)
        check(table.unpack(case))
      end
    end)
  end
end)
