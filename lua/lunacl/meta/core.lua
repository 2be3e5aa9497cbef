---@meta lunacl.core

--- The C core, on which lunacl's Lua files build. It is not public; src/ describes each function.
---@class lunacl.core
---@field Device table<string, function> the methods of that class, as are the next four
---@field Buffer table<string, function>
---@field Program table<string, function>
---@field Kernel table<string, function>
---@field Event table<string, function>
---@field now fun(): number
---@field show fun(value: any): string
---@field show_size fun(bytes: integer): string
---@field class fun(value: any): string?
---@field parameters fun(f: function): string[]?
---@field convert fun(elements: string, from: lunacl.Dtype, to: lunacl.Dtype): string
---@field retype fun(buffer: lunacl.Buffer, dtype: lunacl.Dtype): lunacl.Buffer
---@field scratch fun(device: lunacl.Device, dtype: lunacl.Dtype, shape: integer|integer[]): lunacl.Buffer
---@field getenv fun(name: string): string?
---@field swap_bytes fun(elements: string, size: integer): string
---@field raise fun(kind: lunacl.ErrorKind, message: string)
---@field mark_library fun(): string?
---@field buffer_metamethods fun(functions: table<string, function>)
---@field discover fun(): lunacl.Device[], string[], integer?
---@field icd_files fun(): string[], string, boolean
---@field icd_check fun(path: string): string, string?
---@field cache_folder fun(): string?
---@field cache_read fun(key: string): string?
---@field cache_write fun(key: string, value: string): boolean
---@field build fun(device: lunacl.Device, source: string, flags: string): lunacl.Program?, string?
---@field build_binary fun(device: lunacl.Device, binary: string, flags: string): lunacl.Program?, string?
---@field binary fun(program: lunacl.Program): string
---@field kernel_names fun(program: lunacl.Program): string
---@field kernel fun(program: lunacl.Program, name: string, parameters: lunacl.Parameter[]): lunacl.Kernel
---@field declarations fun(program: lunacl.Program, name: string): lunacl.Declaration[]
---@field outline fun(program: lunacl.Program, name: string): integer, integer, integer, integer
---@field start_profile fun(device: lunacl.Device)
---@field stop_profile fun(device: lunacl.Device): lunacl.Profile
local core = {}

return core
