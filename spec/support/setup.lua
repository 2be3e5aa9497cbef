-- busted's helper, which it loads before any spec.
require "spec.support.assertions"

local shell = require "spec.support.shell"

-- What follows -Xhelper: turns, turns=TAG or queue=FOLDER.
for _, option in ipairs(arg) do
  local name, value = option:match "^(%a+)=?(.*)"
  local actions = { turns = require("spec.support.sampling").take_turns, queue = require "spec.support.queue" }
  actions[name](value)
end

require("busted").subscribe({ "test", "start" }, function(spec)
  shell.running_spec = spec
  return nil, true
end)

-- The next variant gives the right result when a kernel is wrong, so no other check would notice.
local told = {}
require("busted").after_each(function()
  local builder, wrong = package.loaded["lunacl.runtime.builder"], {}
  for _, refusal in ipairs(builder and builder.refusals(require("lunacl").device()) or {}) do
    wrong[#wrong + 1] = refusal.reason:find "known%-answer" and not told[refusal.name] and refusal.name or nil
    told[refusal.name] = true
  end
  assert(not wrong[1], "these kernels fail their known-answer tests: " .. table.concat(wrong, "; "))
end)
