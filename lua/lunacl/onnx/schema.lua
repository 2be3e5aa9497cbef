--- The fields of an ONNX file that lunacl reads, and decoding them. The elements of tensors stay in the file.
local errors = require "lunacl.support.errors"
local optional = require "lunacl.formats.optional"

local schema = {}

--- Graphs may lie so deep in each other, and functions call each other.
schema.MOST_NESTING = 32

--- These keep a file of any size to some hundred MiB of the host's memory.
local MOST_FIELDS, LONGEST_TEXT = 1 << 21, 1 << 20

--- How the file starts that a clone has in place of a large one.
local POINTER = "version https://git-lfs"

local LIST = true

local ENTRY = { { "key", "string" }, { "value", "string" } }
local OPSET = { { "domain", "string" }, { "version", "integer" } }

local TENSOR = {
  [1] = { "dims", "integer", LIST },
  [2] = { "data_type", "integer" },
  [3] = { "segment", "span" },
  [4] = { "float_data", "span" },
  [5] = { "int32_data", "span" },
  [7] = { "int64_data", "span" },
  [8] = { "name", "string" },
  [9] = { "raw_data", "span" },
  [10] = { "double_data", "span" },
  [11] = { "uint64_data", "span" },
  [13] = { "external_data", ENTRY, LIST },
  [14] = { "data_location", "integer" },
}

local SHAPE = { { "dim", { { "dim_value", "integer" }, { "dim_param", "string" } }, LIST } }

local TYPE = {
  [1] = { "tensor", { { "elem_type", "integer" }, { "shape", SHAPE } } },
  [4] = { "sequence", "span" },
  [5] = { "map", "span" },
  [8] = { "sparse tensor", "span" },
  [9] = { "optional", "span" },
}

local VALUE = { { "name", "string" }, { "type", TYPE } }

local GRAPH = {}

local ATTRIBUTE = {
  [1] = { "name", "string" },
  [2] = { "float", "float" },
  [3] = { "int", "integer" },
  [4] = { "string", "string" },
  [5] = { "tensor", TENSOR },
  [6] = { "graph", GRAPH },
  [7] = { "floats", "float", LIST },
  [8] = { "ints", "integer", LIST },
  [9] = { "strings", "string", LIST },
  [20] = { "type", "integer" },
  [21] = { "ref_attr_name", "string" },
}

local NODE = {
  [1] = { "input", "string", LIST },
  [2] = { "output", "string", LIST },
  [3] = { "name", "string" },
  [4] = { "op_type", "string" },
  [5] = { "attribute", ATTRIBUTE, LIST },
  [7] = { "domain", "string" },
  [8] = { "overload", "string" },
}

GRAPH[1] = { "node", NODE, LIST }
GRAPH[5] = { "initializer", TENSOR, LIST }
GRAPH[11] = { "input", VALUE, LIST }
GRAPH[12] = { "output", VALUE, LIST }
GRAPH[15] = { "sparse_initializer", "span" }

local FUNCTION = {
  [1] = { "name", "string" },
  [4] = { "input", "string", LIST },
  [5] = { "output", "string", LIST },
  [7] = { "node", NODE, LIST },
  [9] = { "opset_import", OPSET, LIST },
  [10] = { "domain", "string" },
  [11] = { "attribute_proto", ATTRIBUTE, LIST },
  [13] = { "overload", "string" },
}

schema.MODEL = {
  [7] = { "graph", GRAPH },
  [8] = { "opset_import", OPSET, LIST },
  [25] = { "functions", FUNCTION, LIST },
}
schema.TENSOR = TENSOR

--- A message has only the fields that the file gives it.
---@param file lunacl.File
---@param message table schema.MODEL or schema.TENSOR
---@return table
function schema.decode(file, message)
  local failure = "cannot load " .. file.path
  local decode = optional.load(failure, "lunacl.protobuf").decode
  if file:seek(0):read(math.min(file.size, #POINTER)) == POINTER then
    errors.raise("io", "%s: it is only Git LFS's pointer to the model, which `git lfs pull` fetches", failure)
  end
  -- A graph lies in an attribute of a node of the graph around it, and a value's extents lie six deep in a model.
  local depth = 3 * schema.MOST_NESTING + 7
  return optional.call(failure, decode, file.handle, file.size, message, depth, MOST_FIELDS, LONGEST_TEXT)
end

return schema
