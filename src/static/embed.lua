--- Prints a C file that holds the files named in `arg`, for liblunacl.a.
print '#include "static/embedded.h"\n\nconst EmbeddedFile lcl_embedded_files[] = {'
for _, path in ipairs(arg) do
  print(('{"%s", ""'):format((path:gsub("^lua/lunacl/", ""))))
  for line in io.lines(path, "L") do
    local escaped = line:gsub("[^%w ]", function(byte)
      return ("\\%03o"):format(byte:byte())
    end)
    print('"' .. escaped .. '"')
  end
  print "},"
end
print "{0, 0}};"
