-- busted's helper, which it loads before any spec.
require "spec.support.assertions"

local shell = require "spec.support.shell"

require("busted").subscribe({ "test", "start" }, function(spec)
  shell.running_spec = spec
  return nil, true
end)
