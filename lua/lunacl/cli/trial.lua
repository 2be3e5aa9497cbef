--- What the doctor's child processes do. Each prints its findings as it goes, so that a crash or a
--- hang still shows how far it came.
local cl = require "lunacl"
local core = require "lunacl.core"
local errors = require "lunacl.errors"
local json = require "dkjson"

local trial = {}

--- Starts each line that is a finding, since drivers print too.
trial.MARK = "lunacl finding: "

---@param finding table
local function tell(finding)
  io.stdout:write("\n", trial.MARK, json.encode(finding), "\n"):flush()
end

---@param path string
function trial.driver(path)
  local library, problem = core.icd_check(path)
  tell { library = library, problem = problem }
end

function trial.survey()
  local devices, problems = core.discover()
  for i, device in ipairs(devices) do
    local info = device:info()
    tell {
      index = i,
      name = info.name,
      type = info.type,
      platform = info.platform,
      driver = info.driver,
      memory = info.memory,
    }
  end
  for _, problem in ipairs(problems) do
    tell { problem = problem }
  end
end

---@param condition boolean
local function expect(condition)
  if not condition then
    error("the device gave a wrong answer", 0)
  end
end

---@type {name: string, run: fun(device: lunacl.Device)}[]
local TESTS = {
  {
    name = "launch and copy",
    run = function(device)
      local add =
        device:kernel("kernel void add(global int *x, int y) { x[get_global_id(0)] += y; }", { cache = false })
      local x = device:array({ 1, 2, 3, 4, 5 }, "int32")
      for round = 1, 20 do
        add(#x, x, 1)
        x = x:copy()
        expect(x:read() == string.pack("i4i4i4i4i4", round + 1, round + 2, round + 3, round + 4, round + 5))
      end
    end,
  },
  {
    name = "allocation",
    run = function(device)
      local count = math.min(64 << 20, device:memory().limit // 4, device:info().max_allocation) // 4
      local x <close> = device:buffer("uint32", count)
      expect(x:read() == ("\0\0\0\0"):rep(count) and x:fill(0x41424344):read() == ("DCBA"):rep(count))
    end,
  },
  {
    name = "scrypt",
    run = function(device)
      local key = require("lunacl.scrypt").derive("", "", { n = 16, r = 1, length = 8, device = device })
      expect(key == "\x77\xd6\x57\x62\x38\x65\x7b\x20") -- RFC 7914's first vector
    end,
  },
  {
    name = "convolution",
    run = function(device)
      local x, w = device:array { { { { 1, 2, 3 }, { 4, 5, 6 } } } }, device:array { { { { 1, -2 }, { 3, 4 } } } }
      expect(require("lunacl.conv").conv2d(x, w):read() == string.pack("ff", 29, 35))
    end,
  },
}

---@param index string
function trial.device(index)
  for _, test in ipairs(TESTS) do
    tell { starting = test.name }
    local ok, err = pcall(function()
      test.run(cl.device(math.tointeger(index)))
    end)
    tell { name = test.name, ok = ok, kind = errors.kind(err), error = not ok and errors.message(err) or nil }
    if not ok then
      return
    end
  end
end

return trial
