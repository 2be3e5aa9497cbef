---@meta lunacl.system

--- The calls that Lua's own library lacks. It is not public; src/modules/system/ describes each function.
---@class lunacl.system
---@field random fun(count: integer): string?, string?
---@field sleep fun(seconds: number)
---@field open fun(path: string, way: "read"|"write"|"update"|"create", permissions: integer?): file*?, string?
---@field status fun(path: string): ("file"|"folder"|"other")?, integer, string
---@field identity fun(file: file*|string): string?, integer
---@field read_link fun(path: string): string?, string?
---@field imitate fun(file: file*, model: file*): boolean
---@field reserve fun(file: file*, bytes: integer): boolean?, string?
---@field copy fun(to: file*, from: file*, position: integer, bytes: integer): integer
---@field pick fun(file: file*, indices: string, first: integer, size: integer): string?, string?
---@field abruptly fun(work: function): ...
---@field make_folder fun(path: string, permissions: integer): boolean?, string?
---@field sync fun(file: file*): boolean?, string?
---@field start_sync fun(file: file*)
---@field sync_folder fun(path: string)
---@field truncate fun(file: file*, bytes: integer): boolean?, string?
---@field lock fun(file: file*): boolean?, string?
---@field terminal fun(file: file*): integer?, integer?
---@field run fun(seconds: number, program: string, ...: string): string?, string, string|integer
local system = {}

return system
