-- Hashing a list of passwords in one batch, and checking logins against the stored strings.
local scrypt = require "lunacl.scrypt"

local stored = scrypt.hash({ "correct horse", "battery staple" }, { n = 16384 })
print(table.concat(stored, "\n"))
print(table.unpack(scrypt.verify({ "correct horse", "battery stable" }, stored)))
