-- lunacl's own assertions, added to luassert.
local assert = require "luassert"
local kind_of = require("lunacl.support.errors").kind
local numbers = require "spec.support.numbers"

local function missing_from(text, parts)
  for _, part in ipairs(parts) do
    if not text:find(part, 1, true) then
      return ("%q is not in:\n%s"):format(part, text)
    end
  end
end

local function register(name, fault_of)
  assert:register("assertion", name, function(state, arguments)
    local fault = fault_of(table.unpack(arguments, 1, arguments.n))
    state.failure_message = fault
    return fault == nil
  end)
end

-- assert.contains(text, part, ...)
register("contains", function(text, ...)
  return missing_from(tostring(text), { ... })
end)

-- assert.raises(kind, part or list of parts, work, ...)
register("raises", function(kind, parts, work, ...)
  local ok, err = pcall(work, ...)
  if ok or kind_of(err) ~= kind then
    return ("expected an error of kind %s, got %s"):format(kind, ok and "none" or tostring(err))
  end
  return missing_from(err, type(parts) == "table" and parts or { parts })
end)

-- assert.out_of_reach(device, bytes) is for a spec whose buffer is larger than the device allows one to be.
register("out_of_reach", function(device, bytes)
  local ok, err = pcall(device.empty, device, "uint8", bytes)
  return not ok and missing_from(err, { "out_of_memory", "one buffer holds at most" }) or ok and "it was made" or nil
end)

-- assert.close_to(list, buffer or list, tolerance)
register("close_to", function(expected, actual, tolerance)
  local relative = numbers.relative_error(type(actual) == "table" and actual or numbers.flat(actual), expected)
  return relative >= (tolerance or 1e-5) and ("the relative error is %g"):format(relative) or nil
end)
