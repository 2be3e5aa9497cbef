--- The parts of a path, as the system spells it. Pure: no file is needed.
local paths = {}

paths.ON_WINDOWS = package.config:sub(1, 1) == "\\"

local SEPARATORS = paths.ON_WINDOWS and "/\\" or "/"

--- What stands before the names: "/", or on Windows also "C:", "C:\" or "\\server\share\". "" for none.
---@param path string
---@return string
function paths.root(path)
  local drive = paths.ON_WINDOWS and (path:match "^[/\\][/\\][^/\\]+[/\\][^/\\]+" or path:match "^%a:") or ""
  return drive .. path:match("^[" .. SEPARATORS .. "]*", #drive + 1)
end

--- The folder of a path, with its last separator; "" for none.
---@param path string
---@return string
function paths.folder(path)
  return path:match("^.*[" .. SEPARATORS .. "]") or paths.root(path)
end

---@param path string
---@return string
function paths.name(path)
  return path:sub(#paths.folder(path) + 1)
end

--- Without the separators at its end, unless they are its root's.
---@param path string
---@return string
function paths.trimmed(path)
  local root = paths.root(path)
  return root .. (path:match("^.*[^" .. SEPARATORS .. "]", #root + 1) or "")
end

--- The folders that lead to a path from its root, and last the path itself.
---@param path string
---@return string[]
function paths.lineage(path)
  local lineage = {}
  for after in path:gmatch("[^" .. SEPARATORS .. "]+()", #paths.root(path) + 1) do
    lineage[#lineage + 1] = path:sub(1, after --[[@as integer]] - 1)
  end
  return lineage
end

return paths
