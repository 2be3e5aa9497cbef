-- Attention by its definition, and the variants of its kernels made to run on this device.
local builder = require "lunacl.runtime.builder"
local kernel_files = require "lunacl.runtime.kernel_files"
local numbers = require "spec.support.numbers"
local shell = require "spec.support.shell"
local variants = require "lunacl.linalg.attention.variants"

local attention = {}

local function row_of(query, keys, values, mask, seen, scale)
  local scores, peak, total, row = {}, -math.huge, 0, {}
  for j, key in ipairs(keys) do
    local product, element = 0, mask and (mask[j] == nil and mask[1] or mask[j])
    for d, x in ipairs(query) do
      product = product + x * key[d]
    end
    scores[j] = (j > seen or mask and not element) and -math.huge or product * scale + (tonumber(element) or 0)
    peak = scores[j] > peak and scores[j] or peak
  end
  for j, value in ipairs(values) do
    local share = scores[j] == -math.huge and 0 or math.exp(scores[j] - peak)
    for column, x in ipairs(value) do
      row[column] = (row[column] or 0) + share * x
    end
    total = total + share
  end
  for column, sum in ipairs(row) do
    row[column] = total == 0 and sum or sum / total
  end
  return row
end

-- All the elements of the result. The operands and the mask have as many axes as q.
function attention.expected(q, k, v, options)
  local all, rank, scale = {}, #q.shape, options.scale or q.shape[#q.shape] ^ -0.5
  local function visit(axis, own, keys, values, mask)
    local count = axis < rank - 1 and math.max(#own, #keys, #values) or #own
    for i = 1, count do
      local function part(list)
        return list and list[(i - 1) * #list // count + 1]
      end
      if axis < rank - 1 then
        visit(axis + 1, part(own), part(keys), part(values), part(mask))
      else
        local row = row_of(own[i], keys, values, part(mask), options.causal and i or math.huge, scale)
        table.move(row, 1, #row, #all + 1, all)
      end
    end
  end
  visit(1, q:totable(), k:totable(), v:totable(), options.mask and options.mask:totable())
  return all
end

-- For values of about 1.
local TOLERANCES = { float64 = 1e-13, float32 = 1e-5, tf32 = 5e-3, float16 = 4e-3, bfloat16 = 3e-2 }

-- NaN and infinities must be where they are expected.
function attention.assert_alike(expected, y, precision)
  local actual = numbers.flat(y)
  assert(#actual == #expected and #actual > 0, "the result has another size")
  for i, wanted in ipairs(expected) do
    local is_same = actual[i] == wanted or actual[i] ~= actual[i] and wanted ~= wanted
    if not (is_same or math.abs(actual[i] - wanted) <= TOLERANCES[precision or y.dtype]) then
      error(("element %d of %s is %s, not %s"):format(i, y:describe(), actual[i], wanted), 2)
    end
  end
end

-- The functions on the way from the kernel to an instruction that spans a warp.
local TRADERS =
  "mma multiply score weigh of_lane in_any_lane swap_words store_query greatest_of_four sum_of_four soften"

local function modelled(source, names)
  local text = table.concat {
    (shell.read("spec/support/tensor_model.cl"):match("^(.*)INLINE void multiply"):gsub("#define LANE[^\n]*", "")),
    source "attention/tensor_layout",
    shell.read "spec/support/attention_model.cl",
    source("attention/tensor_rows", "attention/tensor_softmax", "attention/tensor_mma", "attention/tensor"),
  }
  for name in TRADERS:gmatch "%S+" do
    text = text:gsub("%f[%w_]" .. name .. "%(", "%0traded, ")
    text = text:gsub("INLINE( %w+ " .. name .. "%()traded", "static%1local uint *traded")
  end
  return source(table.unpack(names, 1, #names - 7))
    .. text:gsub("KERNEL attention%b() {", "%0 local uint traded[GROUP * 6];")
end

-- Until the result is closed, plans take the variant that `pick` gives for a problem, and no other. With `is_modelled`
-- the tensor cores' instructions are those of a model.
function attention.force(device, pick, is_modelled)
  local list, source, choose = variants.list, kernel_files.source, builder.choose
  function variants.list(_, p)
    local variant = pick(p, list)
    if device.platform == "Oclgrind" then -- the known answers are larger than the specs' problems
      function variant.is_right()
        return true
      end
    end
    return { variant }
  end
  function builder.choose(outcomes, family, offered, ...)
    local build = choose(outcomes, family, offered, ...)
    assert(family ~= "attention" or build.variant == offered[1], offered[1].name .. " is refused")
    return build
  end
  function kernel_files.source(...)
    return is_modelled and select(-1, ...) == "attention/tensor" and modelled(source, { ... }) or source(...)
  end
  require("lunacl.plan.operation").forget_plans()
  return setmetatable({}, {
    __close = function()
      variants.list, kernel_files.source, builder.choose = list, source, choose
      require("lunacl.plan.operation").forget_plans()
    end,
  })
end

return attention
