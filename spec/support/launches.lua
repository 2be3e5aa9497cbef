-- How many kernels a function launches, once its programs are built.
return function(dev, work, ...)
  local arguments, count = table.pack(...), 0
  local function call()
    work(table.unpack(arguments, 1, arguments.n))
  end
  call()
  for _, row in ipairs(dev:profile(call, { quiet = true })) do
    count = count + (row.kind == "kernel" and row.calls or 0)
  end
  return count
end
