--- What tuning found on a device. It lives in the cache on disk, and only ever reorders the planner's own
--- variants, so a record that is damaged, stale or lost costs nothing but speed.
local core = require "lunacl.core"
local info_of = require("lunacl.runtime.devices").info_of
local job = require "lunacl.plan.job"
local job_of = require "lunacl.linalg.job"
local memo = require "lunacl.support.memo"
local operation = require "lunacl.plan.operation"
local problem = require "lunacl.linalg.problem"

local records = {}

--- Those of this process, which hold with no cache too.
---@type fun(device: lunacl.Device): table<string, string>
local own_of = memo.per_device(function()
  return {}
end)

---@param device lunacl.Device
---@param name string
---@return string
local function key_of(device, name)
  local info = info_of(device)
  return table.concat({ "lunacl tuning 1", info.platform, info.name, info.driver, info.compute_units, name }, "\0")
end

---@param device lunacl.Device
---@param name string
---@return string?
local function read(device, name)
  return own_of(device)[name] or core.cache_read(key_of(device, name))
end

---@param device lunacl.Device
---@param name string
---@param value string
---@return boolean is_on_disk
local function write(device, name, value)
  own_of(device)[name] = value
  operation.forget_plans()
  return core.cache_write(key_of(device, name), value)
end

--- All that a problem's speed depends on.
---@param p lunacl.Problem
---@return string
function records.name_of(p)
  local bare = problem.copy(p)
  bare.relu, bare.bias_step, bare.outside = nil, nil, nil
  local traits = { p.operation, p.input, p.output, p.real, p.precision or "float32", p.offsets.x, p.offsets.w }
  traits[#traits + 1] = p.phased and "phased" or p.separable and "separable" or p.border and "filter" or ""
  traits[#traits + 1] = p.has_fixed_weights and "fixed" or nil
  local fields = job_of(bare, { parts = 1, part_depth = 0, band = 0 })
  return table.concat(traits, " ") .. job.pack({ "matmul/product" }, { INDEX = "long", REAL = "double" }, fields)
end

--- The label of the variant that was quickest for the problem.
---@param device lunacl.Device
---@param p lunacl.Problem
---@return string?
function records.best(device, p)
  return read(device, records.name_of(p))
end

---@param device lunacl.Device
---@param p lunacl.Problem
---@param label string
---@return boolean is_on_disk
function records.set_best(device, p, label)
  return write(device, records.name_of(p), label)
end

--- How much slower than its estimate each kind of variant was, where the usual one is 1.
---@param device lunacl.Device
---@return table<string, number>
function records.factors(device)
  local factors = {}
  for kind, thousandths in (read(device, "factors") or ""):gmatch "([^\t\n]+)\t([1-9]%d?%d?%d?%d?%d?)\n" do
    factors[kind] = tonumber(thousandths) / 1000
  end
  return factors
end

---@param device lunacl.Device
---@param factors table<string, number>
---@return boolean is_on_disk
function records.set_factors(device, factors)
  local lines = {}
  for kind, factor in pairs(factors) do
    lines[#lines + 1] = ("%s\t%d\n"):format(kind, math.ceil(1000 * math.min(factor, 999)))
  end
  return write(device, "factors", table.concat(lines))
end

return records
