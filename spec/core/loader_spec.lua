local child = require "spec.support.child"
local shell = require "spec.support.shell"

describe("the OpenCL loader", function()
  it("may be missing: lunacl loads, hashes on the host, and says what is wrong", function()
    child.run({ env = { LUNACL_OPENCL_LIBRARY = "no-such-loader" } }, function(cl)
      assert.equal("\x77\xd6", require("lunacl.scrypt").derive("", "", { n = 16, r = 1, length = 2 }))
      assert.raises("no_device", { "no-such-loader", "LUNACL_OPENCL_LIBRARY" }, cl.device)
    end)
  end)

  it("is refused if it is some other library", function()
    child.run({ env = { LUNACL_OPENCL_LIBRARY = shell.BUILD .. "/spec/stuck" .. shell.SO } }, function(cl)
      assert.raises("no_device", "not one for OpenCL 1.2", cl.device)
    end)
  end)

  -- Wine's is such a one.
  it("needs only the functions of 1.2 #posix", function()
    local folder <close> = shell.folder()
    local _ = require("lunacl").device()
    local loader = shell.read(io.open("/proc/self/maps"):read("a"):match "%S*/libOpenCL%.so%S*")
    for _, name in ipairs { "clSVM", "clEnqueueSVM", "clSetKernelArgSVM", "clCreateProgramWithIL" } do
      loader = loader:gsub("%f[%w]" .. name, name:upper())
    end
    child.run({ env = { LUNACL_OPENCL_LIBRARY = shell.write(folder / "old.so", loader) } }, function(cl)
      local dev = cl.device()
      assert.same({ 6, false }, { dev:array({ 1, 2, 3 }):sum(), dev:info().svm })
      assert.raises("invalid", "no shared virtual memory", dev.svm, dev, "uint8", 1)
    end)
  end)
end)
