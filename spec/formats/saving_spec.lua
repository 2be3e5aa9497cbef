-- Links, owners and modes fare as with an ordinary write.
local child = require "spec.support.child"
local cl = require "lunacl"
local shell = require "spec.support.shell"

local dev = cl.device()

describe("cl.save", function()
  local folder
  before_each(function()
    folder = shell.folder()
    shell.write(folder / "x.npy", ("the old one "):rep(100))
  end)

  after_each(function()
    shell.run("chmod -R u+w %s", folder.path)
    local _ <close> = folder
  end)

  local function saved(path)
    return cl.load(folder / path):totable()
  end

  it("refuses a file that is read-only, or is no regular file", function()
    shell.run("cd %s && chmod 444 x.npy && mkfifo pipe.npy", folder.path)
    assert.raises("io", "x.npy: it is read-only", cl.save, folder / "x.npy", dev:array { 1 })
    assert.raises("io", "not a regular file", cl.save, folder / "pipe.npy", dev:array { 1 })
    assert.raises("io", "not a regular file", cl.load, folder / "pipe.npy")
    assert.same({ 1200, { "pipe.npy", "x.npy" } }, { #shell.read(folder / "x.npy"), shell.list(folder.path) })
  end)

  it("writes through a symbolic link, even one to no file yet #posix", function()
    shell.run("cd %s && ln -s x.npy to-old.npy && ln -s new.npy to-new.npy && ln -s loop.npy loop.npy", folder.path)
    cl.save(folder / "to-old.npy", dev:array { 1 })
    cl.save(folder / "to-new.npy", dev:array { 2 })
    assert.same({ { 1 }, { 2 } }, { saved "x.npy", saved "new.npy" })
    assert.equal("x.npy\nnew.npy\n", shell.run("cd %s && readlink to-old.npy to-new.npy", folder.path))
    assert.raises("io", "loop", cl.save, folder / "loop.npy", dev:array { 1 })
  end)

  it("reaches every name of the file, and only once all is written", function()
    shell.run("cd %s && ln x.npy twin.npy", folder.path)
    child.run({ before = "trap '' XFSZ; ulimit -f 4000;", data = folder / "x.npy" }, function(own, _, path)
      assert.raises("io", "cannot write", own.save, path, own.device():buffer("uint8", 8 << 20))
    end)
    assert.equal(1200, #shell.read(folder / "twin.npy"))
    cl.save(folder / "x.npy", dev:array { 3 })
    assert.same({ { 3 }, 132 }, { saved "twin.npy", #shell.read(folder / "x.npy") })
    assert.same({ "twin.npy", "x.npy" }, shell.list(folder.path))
  end)

  it("keeps the owner and the mode #posix", function()
    shell.try("chmod 640 %s; chown 1234:5678 %s", folder / "x.npy", folder / "x.npy") -- which only root may
    local before = shell.run("stat -c %%a:%%u:%%g %s", folder / "x.npy")
    cl.save(folder / "x.npy", dev:array { 4 })
    assert.same({ before, { 4 } }, { shell.run("stat -c %%a:%%u:%%g %s", folder / "x.npy"), saved "x.npy" })
  end)

  it("writes another user's file if that is allowed, in a folder that is open or closed #posix", function()
    for _, mode in ipairs { "777", "555" } do
      shell.run("chmod 666 %s && chmod %s %s", folder / "x.npy", mode, folder.path)
      local before = shell.run("stat -c %%a:%%u %s", folder / "x.npy")
      child.run({ data = { folder / "x.npy", tonumber(mode) } }, function(own, _, data)
        local x = own.device():array { data[2] }
        assert(require("spec.harness").become(65534))
        own.save(data[1], x)
      end)
      assert.same({ before, { tonumber(mode) } }, { shell.run("stat -c %%a:%%u %s", folder / "x.npy"), saved "x.npy" })
    end
  end)
end)
