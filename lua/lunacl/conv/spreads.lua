--- The vectors of output channels that channelwise.cl can have for a layer. Pure: no device is needed.
local dtypes = require "lunacl.support.dtypes"
local narrow = require "lunacl.conv.narrow"
local vector_defines = require("lunacl.linalg.panel").vector_defines

local spreads = {}

--- How the lanes of a vector get their inputs.
---@class lunacl.Spread
---@field lanes integer
---@field groups integer that they belong to
---@field inputs integer of each in one load

--- The spread of so many lanes, if the counts of channels allow one.
---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@param lanes integer
---@return lunacl.Spread?
function spreads.by_counts(info, p, lanes)
  local channels, inputs, is_cpu = p.channels.count, p.inputs.count, info.type == "cpu"
  local most = is_cpu and vector_defines(info, p).LANES or 16 // dtypes.of[p.input].size
  if channels % lanes == 0 then
    return { lanes = lanes, groups = 1, inputs = is_cpu and 1 or math.min(inputs & -inputs, most) }
  end
  local groups = lanes // channels
  local fits = lanes % channels == 0 and inputs & inputs - 1 == 0 and groups * inputs <= most
  fits = fits and (is_cpu and p.groups.count >= groups or p.groups.count % groups == 0)
  return fits and { lanes = lanes, groups = groups, inputs = inputs } or nil
end

--- The same, as far as the arrays' layouts allow it too. A GPU's vectors must be aligned, and only a layer with one
--- group can read planes.
---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@param lanes integer
---@return lunacl.Spread?
function spreads.by_layouts(info, p, lanes)
  local spread, is_cpu = spreads.by_counts(info, p, lanes), info.type == "cpu"
  if not spread or not narrow.has_vectors(p, is_cpu and 1 or lanes) then
    return nil
  end
  local alignment = narrow.alignment(p, "x") or 0
  if spread.groups == 1 then
    spread.inputs = math.max(1, math.min(spread.inputs, alignment))
  end
  return (p.groups.count == 1 or alignment >= (is_cpu and 1 or spread.groups * spread.inputs)) and spread or nil
end

--- The widest that one of those two gives, of up to so many lanes.
---@param info lunacl.DeviceInfo
---@param p lunacl.Problem
---@param lanes integer
---@param find fun(info: lunacl.DeviceInfo, p: lunacl.Problem, lanes: integer): lunacl.Spread?
---@return lunacl.Spread?
function spreads.widest(info, p, lanes, find)
  local is_cpu = info.type == "cpu"
  lanes = math.min(lanes, is_cpu and vector_defines(info, p).LANES or 32 // dtypes.of[p.real].size)
  return find(info, p, lanes) or lanes > (is_cpu and 4 or 1) and spreads.widest(info, p, lanes // 2, find) or nil
end

return spreads
