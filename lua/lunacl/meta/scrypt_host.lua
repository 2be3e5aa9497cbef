---@meta lunacl.scrypt.host

--- scrypt's parts on the host. It is not public; src/modules/scrypt/module.c describes each function.
---@class lunacl.scrypt.host
---@field pbkdf2 fun(hash: "sha256"|"keccak512", password: string, salt: string, length: integer): string
---@field romix fun(core: "salsa"|"chacha", blocks: string, n: integer, r: integer): string?
---@field blake3 fun(block: string): string
---@field equal fun(a: string, b: string): boolean
---@field smallest fun(records: string, size: integer): string, integer
---@field gatherer fun(bytes: integer): fun(piece: string?): string
local host = {}

return host
