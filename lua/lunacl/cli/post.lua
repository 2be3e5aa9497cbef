--- lunacl post
local core = require "lunacl.core"
local discover = require "lunacl.cli.discovery"
local is_host = require("lunacl.runtime.devices").is_host
local meters = require "lunacl.cli.progress"
local post = require "lunacl.post"
local system = require "lunacl.system"
local text = require "lunacl.support.text"

local command = {}

---@param word string
---@return integer?
local function integer(word)
  return math.tointeger(tonumber(word))
end

--- postcli takes all its flags whatever it is asked to do, so every action accepts all of these.
--- Its help shows those that it uses.
local OPTIONS = {
  { "--dir", "The data directory; ~/post/data by default.", "init verify merge status reset" },
  { "--node-id", "64 hex digits.", "init status" },
  { "--commitment-atx-id", "64 hex digits.", "init status" },
  { "--num-units", "Of the whole data set.", "init status", integer },
  { "--labels-per-unit", "2^32 by default.", "init status", integer },
  { "--max-file-size", "In bytes; 2^32 by default.", "init status", integer },
  { "-n --n", "scrypt's N; 8192 by default.", "init verify merge", integer },
  { "--shard", "K/N: only the K-th of N ranges of files, from 1.", "init verify" },
  { "--from-file", "The first file, from 0.", "init verify", integer },
  { "--to-file", "The last file.", "init verify", integer },
  { "--fraction", "The percentage of labels to check; 0.2 by default.", "verify", tonumber },
  { "--batch-size", "Of the search past the end; 2^20 by default.", "init", integer },
  { "--log-level", "debug and info show progress; any other level hides it.", "" },
}

local ACTIONS = {
  { "init", "Write a directory's labels and find its nonce, or go on doing so." },
  { "verify", "Check a directory's files against labels computed on the host, or on a --device." },
  { "merge", "Gather the parts that several machines made, and pick the nonce." },
  { "status", "Show how much of a data set is there." },
  { "reset", "Delete a directory's labels and metadata." },
}

---@param parser table
function command.define(parser)
  local group = parser:command("post", "Make and check Spacemesh data directories."):command_target "action"
  group:epilog "postcli's flags, such as -datadir and -numUnits, work too."
  local own = {}
  for _, action in ipairs(ACTIONS) do
    local name = action[1]
    own[name] = group:command(name, action[2])
    for _, option in ipairs(OPTIONS) do
      local added = own[name]:option(option[1], option[2]):hidden(not option[3]:find(name))
      if option[4] then
        added:convert(option[4])
      end
    end
    own[name]
      :option("--device", 'An index, a type, part of a name, or "all" GPUs. Repeat it for several.')
      :count("*")
      :hidden(name ~= "init" and name ~= "verify")
    own[name]:flag("-q --quiet", "Show no progress.")
  end
  own.init:flag("--grow", "Allow more units than the directory has.")
  own.init:flag("--truncate", "Allow deleting and shortening files, as for fewer units.")
  own.merge:argument("parts", "Their directories. With none, the labels in --dir are searched."):args "*"
  own.status:flag("--files", "Print only the number of files.")
  own.status:flag("--config", "Print the parameters too.")
end

---@param selectors string[]
---@return any[]?
local function devices_of(selectors)
  local devices = discover()
  if selectors[1] ~= "all" or #selectors > 1 then
    return #selectors > 0 and selectors or nil
  end
  local gpus = {}
  for _, device in ipairs(devices) do
    gpus[#gpus + 1] = device.type == "gpu" and device or nil
  end
  return #gpus > 0 and gpus or nil
end

---@param args table
---@param names string
---@return table
local function pick(args, names)
  local options = { dir = args.dir, progress = args.progress }
  for name in names:gmatch "%S+" do
    options[name] = args[name]
  end
  return options
end

local PARAMETERS = "node_id commitment_atx_id num_units labels_per_unit max_file_size n "

---@param folder string
---@param status lunacl.PostStatus
---@return integer
local function report(folder, status)
  local nonce = status.nonce and "nonce " .. text.unsigned(status.nonce)
    or status.stored == status.labels and "no nonce; `lunacl post init` there searches for one"
    or "no nonce yet"
  print(
    ("%s: %d of %d labels (%s in %d files), %s%s"):format(
      system.printable(folder),
      status.stored,
      status.labels,
      core.show_size(16 * status.labels),
      status.files,
      nonce,
      status.complete and "; complete" or ""
    )
  )
  return 0
end

---@type table<string, fun(args: table): integer>
local actions = {}

function actions.init(args)
  args.devices = devices_of(args.device)
  return report(
    args.dir,
    post.init(pick(args, PARAMETERS .. "shard from_file to_file batch_size grow truncate devices"))
  )
end

function actions.verify(args)
  local on_host = #args.device == 0 or #args.device == 1 and is_host(args.device[1])
  args.devices = not on_host and devices_of(args.device) or nil
  local sound, fault = post.verify(pick(args, "n fraction shard from_file to_file devices"))
  local verdict = sound and args.dir .. ": valid" or "lunacl: " .. fault
  io[sound and "stdout" or "stderr"]:write(system.printable(verdict), "\n")
  return sound and 0 or 1
end

function actions.merge(args)
  local status = post.merge(pick(args, "n parts"))
  report(args.dir, status)
  return (status.nonce or #args.parts > 0) and 0 or 1
end

function actions.status(args)
  local status = post.status(pick(args, PARAMETERS))
  if args.files then
    print(status.files)
    return 0
  end
  report(args.dir, status)
  for name in (args.config and PARAMETERS or ""):gmatch "%S+" do
    print(("%s: %s"):format(name, status.parameters[name] or "not given"))
  end
  return 0
end

function actions.reset(args)
  print(("%s: deleted %d files"):format(system.printable(args.dir), post.reset { dir = args.dir }))
  return 0
end

---@param args table
---@return integer
function command.run(args)
  local display <close> = meters.work()
  local quiet = args.quiet or (args.log_level or "info") ~= "info" and args.log_level ~= "debug"
  args.dir = (args.dir or "~/post/data"):gsub("^~%f[/\\\0]", { ["~"] = system.home() })
  args.progress = not quiet and function(progress)
    display(progress)
  end or nil
  return actions[args.action](args)
end

return command
