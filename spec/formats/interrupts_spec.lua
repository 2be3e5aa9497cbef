-- On Ctrl-C, Lua sets a hook that raises an error at the next call or return. Here each of those has its turn.
local cl = require "lunacl"
local shell = require "spec.support.shell"

local dev = cl.device()

-- Calls `after` whenever `work` was interrupted, until it is not.
local function interrupt_everywhere(work, after)
  local moment, left = 0, 0
  local function hook()
    left = left - 1
    return left == 0 and error "interrupted!"
  end
  local function watched()
    debug.sethook(hook, "cr")
    work()
    debug.sethook()
  end
  work()
  while true do
    moment = moment + 1 + moment // 400
    left = moment
    local ok, err = pcall(watched)
    debug.sethook()
    if left > 0 then
      assert(ok, err)
      return assert.is_true(moment > 50)
    end
    assert(not ok, "the interrupt was swallowed")
    assert(err:find "^[^ ]* interrupted!$", err)
    after()
  end
end

describe("Ctrl-C is Lua's own error, and leaves a file all old or all new, in", function()
  for _, name in ipairs { "x.npy", "x.png", "x.jpg", "x.tif", "x.npz", "x.safetensors" } do
    it(name, function()
      local folder <close>, x = shell.folder(), dev:array({ { 1, 2 } }, "uint8")
      local path = folder / name
      x = (name == "x.npz" or name == "x.safetensors") and { x = x } or x
      cl.save(path, x)
      local new = shell.read(path)
      interrupt_everywhere(function()
        cl.load(path)
      end, function() end)
      shell.write(path, "old")
      interrupt_everywhere(function()
        cl.save(path, x)
      end, function()
        local contents = shell.read(path)
        assert.is_true(contents == "old" or contents == new)
        if #shell.list(folder.path) > 1 then -- a file that was being handed over
          collectgarbage()
        end
        assert.same({ name }, shell.list(folder.path))
        shell.write(path, "old")
      end)
    end)
  end
end)
