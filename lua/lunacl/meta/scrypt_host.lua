---@meta lunacl.scrypt.host

--- scrypt's parts on the host. It is not public; src/modules/scrypt/ describes each function.
---@class lunacl.scrypt.host
---@field pbkdf2 fun(hash: "sha256"|"keccak512", password: string, salt: string, length: integer): string
---@field romix fun(core: "salsa"|"chacha", blocks: string, n: integer, r: integer): string?
---@field blake3 fun(block: string): string
---@field equal fun(a: string, b: string): boolean
---@field smallest fun(records: string, size: integer): string, integer
---@field sample fun(first: integer, total: integer, size: integer, from: integer, n: integer, seed: integer): string
---@field job fun(task: table, passwords: string[]|string, salts: string[]|string): lunacl.HostJob
---@field instruction_sets fun(): lunacl.InstructionSet[]
---@field cores fun(): integer
---@field gatherer fun(bytes: integer): fun(piece: string?): string
local host = {}

---@class lunacl.HostJob
---@field start fun(self: lunacl.HostJob, workers: integer, ways: integer, in_background: boolean): boolean
---@field wait fun(self: lunacl.HostJob, seconds: number): "new"|"running"|"done"|"closed"|"orphan", boolean
---@field results fun(self: lunacl.HostJob, first: integer, count: integer): string, number

return host
