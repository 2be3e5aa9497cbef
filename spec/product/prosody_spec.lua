local scrypt = require "lunacl.scrypt"
local shell = require "spec.support.shell"
local system = require "lunacl.system"
local text = require "lunacl.support.text"

local PROGRAMS = shell.BUILD .. "/prosody/bin/"

local CONFIG = [[
  run_as_root, data_path, certificates, log = true, %q, %q, { debug = %q }
  c2s_interfaces, c2s_ports, c2s_require_encryption, allow_unencrypted_plain_auth = { "127.0.0.1" }, { %d }, false, true
  modules_enabled, modules_disabled = { "saslauth" }, { "s2s", "s2s_auth_certs" }
  plugin_paths, authentication, scrypt_max_work = { %q }, "scrypt", 1 << 40
  VirtualHost "localhost"
]]

local function eventually(what, try)
  for _ = 1, 6000 do
    local result = try()
    if result then
      return result
    end
    system.sleep(0.02)
  end
  error("never saw " .. what)
end

local function start(folder, port)
  local config, plugins = folder / "prosody.cfg.lua", shell.TOP .. "/examples/prosody"
  shell.write(folder / "log", "")
  shell.write(config, CONFIG:format(folder.path, folder.path, folder / "log", port, plugins))
  shell.run("%s --config %s register ann localhost %s", PROGRAMS .. "prosodyctl", config, "right")
  local command = "echo $$; exec %s -F --config %s > %s 2>&1"
  local quote = shell.quote
  local server = io.popen(command:format(quote(PROGRAMS .. "prosody"), quote(config), quote(folder / "said")))
  local id = server:read "l"
  return setmetatable({}, {
    __close = function()
      shell.run("kill -9 %s", id)
      server:close()
    end,
  })
end

-- Returns a function that gives "success", "failure", or nil while there is no answer.
local function log_in(port, name, password)
  local client, heard = eventually("the server", function()
    return require("socket").connect("127.0.0.1", port)
  end), ""
  client:settimeout(0)
  local function listen(pattern)
    heard = heard .. select(3, client:receive(1 << 16))
    return heard:match(pattern)
  end
  client:send "<stream:stream to='localhost' version='1.0' xmlns='jabber:client' \z
    xmlns:stream='http://etherx.jabber.org/streams'>"
  eventually("its features", function()
    return listen "PLAIN.*</stream:features>"
  end)
  local secret = text.base64(("\0%s\0%s"):format(name, password))
  client:send(("<auth xmlns='urn:ietf:params:xml:ns:xmpp-sasl' mechanism='PLAIN'>%s</auth>"):format(secret))
  return function()
    return listen "<(success)" or listen "<(failure)"
  end
end

describe("the example for Prosody #lua54", function()
  it("serves other clients while the first one's hash runs", function()
    shell.need(system.status(PROGRAMS) and pcall(require, "socket"), "Prosody")
    local folder <close> = shell.folder()
    local probe = assert(require("socket").bind("127.0.0.1", 0))
    local port = math.tointeger((select(2, probe:getsockname())))
    probe:close()
    local _ <close> = start(folder, port)
    local hours = scrypt.hash("", { n = 16 }):gsub("ln=4,r=8,p=1", "ln=14,r=8,p=1000000")
    shell.write(folder / "localhost/accounts/slow.dat", ("return { scrypt = %q }"):format(hours))

    local first = log_in(port, "slow", "any")
    eventually("the first hash start", function()
      return shell.read(folder / "log"):find "password of slow"
    end)
    assert.same({ "success", "failure", "failure" }, {
      eventually("an answer", log_in(port, "ann", "right")),
      eventually("an answer", log_in(port, "ann", "wrong")),
      eventually("an answer", log_in(port, "nobody", "right")),
    })
    assert.is_nil(first())
    assert.is_nil(shell.read(folder / "log"):find "lunacl: ")
  end)
end)
