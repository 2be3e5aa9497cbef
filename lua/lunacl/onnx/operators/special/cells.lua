--- The cells of recurrent layers and their activations, in Lua: the known answers of recurrence.cl.
--- Pure: no device is needed.
local operators = require "lunacl.array.operators"

local cells = {}

---@class lunacl.CellFunction
---@field name string in lower case
---@field number integer as recurrence.cl knows it
---@field alpha number? by default, if it takes one
---@field beta number? likewise
---@field answer fun(x: number, alpha: number, beta: number): number

--- By their numbers and by their names.
---@type table<integer|string, lunacl.CellFunction>
cells.FUNCTIONS = {}

---@param name string
---@param answer fun(x: number, alpha: number, beta: number): number
---@param alpha number?
---@param beta number?
local function define(name, answer, alpha, beta)
  local own = { name = name, number = #cells.FUNCTIONS + 1, answer = answer, alpha = alpha, beta = beta }
  cells.FUNCTIONS[own.number], cells.FUNCTIONS[name] = own, own
end

---@type fun(x: number, alpha: number, beta: number): number
local function scaled_tanh(x, alpha, beta)
  return alpha * operators.tanh.answer(beta * x)
end

define("sigmoid", operators.sigmoid.answer)
define("tanh", scaled_tanh)
define("scaledtanh", scaled_tanh, 1, 1)
define("relu", operators.relu.answer)
define("affine", function(x, alpha, beta)
  return alpha * x + beta
end, 1, 0)
define("leakyrelu", function(x, alpha)
  return x < 0 and alpha * x or x
end, 0.01)
define("thresholdedrelu", function(x, alpha)
  return x > alpha and x or 0
end, 1)
define("hardsigmoid", function(x, alpha, beta)
  return math.min(math.max(alpha * x + beta, 0), 1)
end, 0.2, 0.5)
define("elu", function(x, alpha)
  return x < 0 and alpha * (math.exp(x) - 1) or x
end, 1)
define("softsign", function(x)
  return x / (1 + math.abs(x))
end)
define("softplus", function(x)
  return math.log(1 + math.exp(x))
end)

--- What a layer does with the sums of its gates.
---@class lunacl.Cell
---@field gates 1|3|4 of an RNN, a GRU or an LSTM
---@field ticks 1|2 of a step: two for a GRU that resets its state before the product
---@field is_reversed boolean whether its one direction is backwards
---@field is_coupled boolean whether an LSTM forgets as much as it admits
---@field clip number
---@field functions integer[] three for each direction
---@field alphas number[] for those; 1 for a function that takes none
---@field betas number[] likewise

--- What one step works on. Gates and units count from 0.
---@class lunacl.CellStep
---@field direction integer
---@field input fun(gate: integer, unit: integer): number
---@field extra fun(gate: integer, unit: integer): number
---@field weight fun(gate: integer, unit: integer, source: integer): number

--- Gives the next h, and changes c.
---@param cell lunacl.Cell
---@param given lunacl.CellStep
---@param h number[]
---@param c number[]
---@return number[]
function cells.step(cell, given, h, c)
  local function activated(which, x, clip)
    local at = 3 * given.direction + which
    clip = clip or cell.clip
    return cells.FUNCTIONS[cell.functions[at]].answer(
      math.min(math.max(x, -clip), clip),
      cell.alphas[at],
      cell.betas[at]
    )
  end
  local function product(gate, unit, state)
    local sum = 0
    for source, value in ipairs(state) do
      sum = sum + value * given.weight(gate, unit, source - 1)
    end
    return sum
  end
  local function gated(gate, unit, share, which)
    local extra = share ~= 0 and share * given.extra(gate, unit) or 0
    return activated(which or 1, given.input(gate, unit) + product(gate, unit, h) + extra)
  end
  local next_h, reset = {}, {}
  for i = 1, cell.ticks == 2 and #h or 0 do
    reset[i] = gated(1, i - 1, 0) * h[i]
  end
  for i = 1, #h do
    local unit = i - 1
    if cell.gates == 1 then
      next_h[i] = gated(0, unit, 0)
    elseif cell.gates == 3 then
      local update = gated(0, unit, 2 - cell.ticks)
      local past = reset[1] and product(2, unit, reset)
        or gated(1, unit, 1) * (product(2, unit, h) + given.extra(2, unit))
      next_h[i] = (1 - update) * activated(2, given.input(2, unit) + past) + update * h[i]
    else
      local admit = gated(0, unit, c[i])
      c[i] = c[i] * (cell.is_coupled and 1 - admit or gated(2, unit, c[i])) + admit * gated(3, unit, 0, 2)
      next_h[i] = gated(1, unit, c[i]) * activated(3, c[i], math.huge)
    end
  end
  return next_h
end

return cells
