-- A kernel is given an aligned view in place, or as a copy where the driver's sub-buffers crash.
local child = require "spec.support.child"
local cl = require "lunacl"
local leave_room = require "spec.support.leave_room"

local dev = cl.device()

describe("a view that starts at an aligned address inside its base", function()
  it("can be launched on again and again, between commands on its base", function()
    local add = dev:kernel "kernel void add(global int *x) { x[get_global_id(0)] += 1; }"
    local x, rounds = dev:buffer("int32", { 8, 1024 }), 16000
    for round = 1, rounds do
      add(3, x:view(round % 8 * 1024 + 1, 3))
      x:view(round % 8 * 1024 + 4, 1):fill(round)
    end
    for row = 1, 8 do
      local last = row == 1 and rounds or rounds - 9 + row
      assert.same({ 2000, 2000, 2000, last, 0 }, x:view(row * 1024 - 1023, 5):totable())
    end
  end)

  it("takes no memory, or on PoCL 7 that of one copy", function()
    local add = dev:kernel "kernel void add(global int *x) { x[get_global_id(0)] += 1; }"
    local x = dev:buffer("int32", 1 << 18)
    finally(function()
      dev:set_limit(nil)
    end)
    local is_copied = dev.platform == "Portable Computing Language" and tonumber(dev:info().driver:match "%d+") >= 7
    leave_room(dev, is_copied and 4 << 17 or 0)
    add(2, x:view(1025, 1 << 17))
    assert.same({ 0, 1, 1, 0 }, x:view(1024, 4):totable())
  end)

  it("may be empty", function()
    local y = dev:buffer("int32", 1)
    local mark = dev:kernel "kernel void mark(global int *y, global int *x) { *y = 7; }"
    mark(1, y, dev:buffer("int32", 2048):view(1025, 0))
    assert.equal(7, y[1])
  end)

  for _, gpu in ipairs { false, true } do
    it("is written once, and leaks nothing, whichever call runs short on a " .. (gpu and "GPU" or "CPU"), function()
      child.run({ faults = { patient = true, gpu = gpu } }, function(own, faults)
        local device = own.device()
        local add = device:kernel "kernel void add(global int *x, global int *y) { *x += 1, *y += 2; }"
        local x, after = device:buffer("int32", 4096), 0
        local first, second = x:view(1025, 1), x:view(2049, 1)
        local function held()
          device:trim()
          return { faults.counts().buffers, faults.counts().mappings }
        end
        repeat
          local before = held()
          faults.fail("", -6, after, 1)
          local launched, problem = pcall(add, 1, first, second)
          local hits = faults.counts().hits
          faults.fail()
          if launched then
            launched, problem = pcall(device.finish, device)
          end
          if not launched then -- nothing tells what ran after a flush that failed
            assert.contains(problem, "clFlush returned")
            break
          end
          after = after + 1
          assert.same(before, held())
          assert.same({ after, 2 * after }, { first[1], second[1] })
        until hits == 0
        assert.is_true(after >= 5)
      end)
    end)
  end
end)
