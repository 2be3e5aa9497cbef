-- The keys of a table in order, which `pairs` does not keep from run to run.
return function(entries)
  local keys = {}
  for key in pairs(entries) do
    keys[#keys + 1] = key
  end
  table.sort(keys)
  return keys
end
