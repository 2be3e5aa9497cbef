local cl = require "lunacl"
local json = require "dkjson"
local shell = require "spec.support.shell"

describe("lunacl devices", function()
  it("lists the devices and marks the default", function()
    assert.contains(shell.run "bin/lunacl devices", tostring(cl.device()) .. "  <- default")
    assert.equal(cl.devices()[1].name, json.decode((shell.run "bin/lunacl devices --json")).devices[1].name)
  end)
end)

describe("lunacl doctor", function()
  local function with_drivers(extra)
    local folder = shell.folder()
    shell.write(folder / "good.icd", shell.read(require("lunacl.core").icd_files()[1]))
    for name, contents in pairs(extra) do
      shell.write(folder / name, contents)
    end
    return folder
  end

  it("tests each device, says why an ICD file does not load, and ends with what to do", function()
    local vendors <close> = with_drivers { ["gone.icd"] = "libgone.so\n", ["other.icd"] = "libm.so.6\n" }
    local report = json.decode((shell.run("OCL_ICD_VENDORS=%s bin/lunacl doctor --json", vendors.path)))
    assert.contains(report.drivers[1].problem, "libgone.so", "cannot open")
    assert.same({ nil, "libm.so.6 is not an OpenCL driver" }, { report.drivers[2].problem, report.drivers[3].problem })
    assert.same({ true, 4 }, { report.ok, #report.devices[1].tests })
    assert.contains(table.concat(report.advice), "gone.icd", "Every device works")
  end)

  it("outlives a driver that hangs or crashes", function()
    local folder <close> = shell.folder()
    for expected, fault in pairs {
      ["launch and copy: the process hung: no answer in 6 s"] = "require('lunacl.system').sleep(60)",
      ["launch and copy: the process crashed: Killed"] = "require('spec.harness').kill(9)",
    } do
      local start = shell.write(
        folder / "start.lua",
        ("require 'lunacl' require('lunacl.core').Device.kernel = function() %s end"):format(fault)
      )
      local said, code = shell.try("LUA_INIT_5_4=@%s bin/lunacl doctor --timeout 6", start)
      assert.equal(1, code)
      assert.contains(said, "FAILED  " .. expected, "What to do next\n  Device 1 fails with no script of yours")
    end
  end)

  it("tells of wrong answers", function()
    local layer = require("spec.support.child").LAYER
    local said = shell.try(
      "OPENCL_LAYERS=%s LUA_INIT_5_4=%s bin/lunacl doctor",
      layer,
      "require('spec.faults').set { corrupt_reads = 1 }"
    )
    assert.contains(said, "FAILED  launch and copy: the device gave a wrong answer")
  end)

  it("says what to install when there is no driver", function()
    local empty <close> = shell.folder()
    local said, code = shell.try("OCL_ICD_VENDORS=%s bin/lunacl doctor", empty.path)
    assert.same({ 1, true }, { code, said:find "no ICD files.*pocl%-opencl%-icd" ~= nil })
  end)
end)
