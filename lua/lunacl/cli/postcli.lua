--- postcli's flags, rewritten as `lunacl post`'s own.
local invalid = require("lunacl.support.errors").invalid

local postcli = {}

local OPTIONS = {
  datadir = "--dir",
  id = "--node-id",
  commitmentAtxId = "--commitment-atx-id",
  numUnits = "--num-units",
  labelsPerUnit = "--labels-per-unit",
  scryptN = "--n",
  maxFileSize = "--max-file-size",
  fromFile = "--from-file",
  toFile = "--to-file",
  fraction = "--fraction",
  provider = "--device",
  logLevel = "--log-level",
}

--- What each switch becomes. lunacl asks no questions, so -yes has nothing to do: only --truncate
--- lets it delete.
local SWITCHES = {
  verify = { "post", "verify" },
  searchForNonce = { "post", "merge" },
  reset = { "post", "reset" },
  printConfig = { "post", "status", "--config" },
  printNumFiles = { "post", "status", "--files" },
  printProviders = { "devices" },
  yes = false,
  genproof = false,
}

local ACTIONS = { init = true, verify = true, merge = true, status = true, reset = true }

--- postcli counts devices from 0, and has a number of its own for the CPU.
---@param provider string
---@return string
local function device_of(provider)
  local number = math.tointeger(tonumber(provider)) or invalid("-provider must be a number, got %q", provider)
  return number == 0xFFFFFFFF and "cpu" or tostring(number + 1)
end

--- Go's flags have one dash or two, and their value after a space or an equals sign.
---@param argv string[] that starts with "post"
---@return string[]
function postcli.translate(argv)
  local head, rest, position = ACTIONS[argv[2]] and { "post", argv[2] } or nil, {}, ACTIONS[argv[2]] and 3 or 2
  local translated, providers = false, {}
  while argv[position] do
    local name, equals, value = argv[position]:match "^%-%-?(%a+)(=?)(.*)$"
    local is_flag = name and (equals == "=" or value == "")
    if is_flag and OPTIONS[name] then
      position = position + (equals == "" and 1 or 0)
      value = equals == "" and (argv[position] or invalid("-%s needs a value", name)) or value
      rest[#rest + 1], translated = OPTIONS[name] .. "=" .. (name == "provider" and device_of(value) or value), true
      providers[#providers + 1] = name == "provider" and #rest or nil
    elseif is_flag and SWITCHES[name] ~= nil then
      local on = not value:lower():find "^[f0]"
      if name == "genproof" and on then
        invalid "-genproof is not supported: lunacl makes and checks the data, and no proofs"
      end
      head, translated = on and SWITCHES[name] or head, true
    else
      rest[#rest + 1] = argv[position]
    end
    position = position + 1
  end
  head = { table.unpack(head or { "post", translated and "init" or nil }) }
  for i = head[2] == "verify" and #providers or 0, 1, -1 do
    table.remove(rest, providers[i]) -- postcli verifies on the host, whatever its provider is
  end
  return head[1] == "devices" and head or table.move(rest, 1, #rest, #head + 1, head)
end

return postcli
