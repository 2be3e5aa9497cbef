-- Logins for Prosody 0.12 on Lua 5.4, with scrypt hashes. Other clients are served while a hash runs.
--
-- In prosody.cfg.lua:
--   plugin_paths = { "/path/to/this/folder" }
--   authentication = "scrypt"
local async = require "util.async"
local new_sasl = require("util.sasl").new
local saslprep = require("util.encodings").stringprep.saslprep
local scrypt = require "lunacl.scrypt"

local accounts = module:open_store "accounts"
local max_work = module:get_option_number "scrypt_max_work"

--- prosodyctl has no timers, and there the hash simply blocks.
---@return lunacl.VerifyOptions
local function options()
  return { sleep = prosody.process_type == "prosody" and async.ready() and async.sleep or nil, max_work = max_work }
end

local provider = {}

---@param username string
---@param password string
---@return boolean
function provider.test_password(username, password)
  local account, prepared = accounts:get(username), saslprep(password)
  module:log("debug", "Checking the password of %s", username)
  if not account or not account.scrypt or not prepared then
    scrypt.hash(password, options()) -- so that the time does not tell which accounts exist
    return false
  end
  return scrypt.verify(prepared, account.scrypt, options()) --[[@as boolean]]
end

---@param username string
---@param password string? nil for an account that nobody can log in to
---@return boolean?
---@return string? failure
function provider.create_user(username, password)
  local prepared = password and saslprep(password)
  if password and not prepared then
    return nil, "The password has characters that SASLprep forbids."
  end
  return accounts:set(username, { scrypt = prepared and scrypt.hash(prepared, options()) or false })
end

---@param username string
---@return boolean
function provider.user_exists(username)
  return accounts:get(username) ~= nil
end

---@param username string
---@param password string?
---@return boolean?
---@return string? failure
function provider.set_password(username, password)
  if not provider.user_exists(username) then
    return nil, "There is no such account."
  end
  return provider.create_user(username, password)
end

---@param username string
---@return boolean?
function provider.delete_user(username)
  return accounts:set(username, nil)
end

---@return table
function provider.get_sasl_handler()
  return new_sasl(module.host, {
    plain_test = function(_, username, password)
      return provider.test_password(username, password), true
    end,
  })
end

module:provides("auth", provider)
