local child = require "spec.support.child"
local cl = require "lunacl"
local dataset = require "lunacl.post.dataset"
local datasets = require "spec.support.datasets"
local leave_room = require "spec.support.leave_room"
local numbers = require "spec.support.numbers"
local post = require "lunacl.post"
local shell = require "spec.support.shell"

local EXACT, SHORT_LAST, NO_NONCE = datasets.EXACT, datasets.SHORT_LAST, datasets.NO_NONCE
local folder, dir

local function init(vector, changes)
  return post.init(datasets.options(vector, dir, changes))
end

local function edit(name, change)
  shell.write(dir .. "/" .. name, (change(shell.read(dir .. "/" .. name))))
end

local function edit_metadata(pattern, replacement)
  edit("postdata_metadata.json", function(saved)
    return saved:gsub(pattern, replacement)
  end)
end

local function refuses_untouched(kind, parts, vector, changes)
  local before = datasets.snapshot(dir)
  assert.raises(kind, parts, init, vector, changes)
  assert.same(before, datasets.snapshot(dir))
end

before_each(function()
  folder = shell.folder()
  dir = folder / "post/data"
end)

after_each(function()
  local _ <close> = folder
  cl.device():set_limit()
end)

describe("post.init", function()
  it("writes the known directories byte for byte, the search past the end included", function()
    for i, vector in ipairs { EXACT, SHORT_LAST, NO_NONCE } do
      dir = folder / tostring(i)
      local status = init(vector)
      assert.same({ vector.nonce, true, status.labels }, { status.nonce, status.complete, status.written })
      datasets.assert_is(vector, dir)
      local set = dataset.new(require("lunacl.post.metadata").read(dir), 2)
      assert.same({ vector.commitment, vector.threshold }, { numbers.hex(set.commitment), numbers.hex(set.threshold) })
    end
    assert(shell.ON_WINDOWS or shell.run("cd %s && stat -c %%a . postdata_0.bin *.json", dir) == "700\n600\n600\n")
  end)

  it("searches past the end in postcli's batches by default, and fills in NonceValue on the next run #long", function()
    local options = datasets.options(NO_NONCE, dir)
    options.batch_size = nil
    assert.equal(242034, post.init(options).nonce)
    assert.equal(0, post.init({ dir = dir, n = 2 }).written)
    assert.matches(
      '"Nonce": 242034,\n\t"NonceValue": "0000%x+",\n\t"LastPosition": 96',
      shell.read(dir .. "/postdata_metadata.json")
    )
  end)

  it("goes on from missing files, a cut label and a lost nonce", function()
    init(SHORT_LAST)
    os.remove(dir .. "/postdata_1.bin")
    edit("postdata_3.bin", function(labels)
      return labels:sub(1, 100)
    end)
    edit_metadata(',\n\t"Nonce".*', "}")
    assert.equal(65 + 59, init(SHORT_LAST).written)
    datasets.assert_is(SHORT_LAST, dir)
  end)

  it("reports progress, and ends with the same bytes however often the callback stops it", function()
    leave_room(cl.device(), 30000)
    local seen, runs = {}, 0
    repeat
      runs = runs + 1
      local finished, err = pcall(init, EXACT, {
        progress = function(progress)
          seen[#seen + 1] = progress.phase == "write" and progress or nil
          return progress.phase == "write" and error("stop", 0)
        end,
      })
      assert(finished or err == "stop", err)
    until finished
    assert.is_true(runs > 3 and seen[1].rate > 0 and seen[1].seconds_left > 0)
    assert.same({ 512, 512 }, { seen[#seen].done, seen[#seen].total })
    datasets.assert_is(EXACT, dir)
  end)

  it("ends with the same bytes after kill -9 before any one of its file operations #long", function()
    local moment, options = 0, datasets.options(SHORT_LAST, dir)
    repeat
      moment = moment + 1
      shell.run("rm -rf %s", dir)
      local _, ending = child.try(
        { data = { options, moment }, env = { LUNACL_MEMORY_LIMIT = 150000 } },
        function(_, _, data)
          local left, system = data[2], require "lunacl.system"
          local operations, write = {}, debug.getregistry()["lunacl.Stream"].__index.write
          for _, operation in ipairs { system.rename, write, system.lock, system.lock_folder } do
            operations[operation] = true
          end
          local own = require "lunacl.post"
          debug.sethook(function()
            left = left - (operations[debug.getinfo(2, "f").func] and 1 or 0)
            return left == 0 and require("spec.harness").kill(9)
          end, "c")
          own.init(data[1])
        end
      )
      post.init(options)
      datasets.assert_is(SHORT_LAST, dir)
    until ending == 0
    assert.is_true(moment > 15)
  end)

  it("ends with the same bytes after a full disk, and after a lost device #posix", function()
    local options = datasets.options(EXACT, dir)
    child.run({ before = "trap '' XFSZ;", data = options }, function(_, _, own)
      require("lunacl.scrypt").labels(("c"):rep(32), 0, 512, { n = 16 })
      os.execute "prlimit --pid $PPID --fsize=1000"
      assert.raises("io", { "cannot write", "postdata_0.bin" }, require("lunacl.post").init, own)
    end)
    assert.equal(1000, #shell.read(dir .. "/postdata_0.bin"))
    child.run({ faults = {}, data = options, env = { LUNACL_MEMORY_LIMIT = 15000 } }, function(_, faults, own)
      function own.progress(progress)
        faults.set { lost = progress.phase == "write" and -5 or 0 }
      end
      assert.raises("device_lost", "-5", require("lunacl.post").init, own)
    end)
    assert.is_true(init(EXACT).written > 0)
    datasets.assert_is(EXACT, dir)
  end)

  it("uses several devices at once", function()
    local vendors <close> = shell.two_platforms()
    local options = datasets.options(NO_NONCE, dir)
    child.run({ data = options, env = { OCL_ICD_VENDORS = vendors.path } }, function(own, _, settings)
      settings.devices = { own.device(), own.device "oclgrind" }
      local rows = settings.devices[2]:profile(function()
        require("lunacl.post").init(settings)
      end, { quiet = true })
      assert.is_true(#rows > 0 and settings.devices[1]:memory().peak > 0)
    end)
    datasets.assert_is(NO_NONCE, dir)
  end)

  it("keeps a second run from a file that one is writing", function()
    init(EXACT, { to_file = 0 })
    local held <close> = require("lunacl.post.directory").lock(dir .. "/postdata_1.bin")
    refuses_untouched("io", { held.path, "another run" }, EXACT)
    assert.raises("io", "another run", post.reset, { dir = dir })
    assert.equal(256, init(EXACT, { from_file = 2 }).written)
  end)

  it("refuses another n, other ids, a damaged tail and labels with no metadata", function()
    init(EXACT, { to_file = 1 })
    refuses_untouched("invalid", { "n is 32", "written with n = 16" }, EXACT, { n = 32 })
    refuses_untouched("invalid", "its node_id is 7469", EXACT, { node_id = ("0"):rep(64) })
    refuses_untouched("invalid", "its max_file_size is 2048, not 4096", EXACT, { max_file_size = 4096 })
    edit("postdata_1.bin", function(labels)
      return labels:sub(1, 160) .. ("\0"):rep(16)
    end)
    refuses_untouched("io", "postdata_1.bin: the label at offset 160", EXACT)
    os.remove(dir .. "/postdata_metadata.json")
    refuses_untouched("io", "metadata.json is missing", EXACT)
  end)

  it("rebuilds metadata that is empty, cut short or gone, if the parameters fit the labels", function()
    init(EXACT)
    local path = dir .. "/postdata_metadata.json"
    for _, wreck in ipairs { "", ("\0"):rep(300), EXACT.metadata:sub(1, 100), false } do
      local _ = wreck and shell.write(path, wreck) or os.remove(path)
      assert.raises("invalid", "node_id is missing", post.init, { dir = dir, n = 16 })
      for _, changes in ipairs {
        { node_id = ("0"):rep(64) },
        { max_file_size = 4096 },
        { num_units = 2, truncate = true },
      } do
        refuses_untouched("io", "these parameters do not fit the labels", EXACT, changes)
      end
      assert.equal(0, init(EXACT).written)
      datasets.assert_is(EXACT, dir)
    end
  end)

  it("needs no driver for complete data, and changes nothing without one otherwise", function()
    local empty <close> = shell.folder()
    init(EXACT)
    child.run({ env = { OCL_ICD_VENDORS = empty.path }, data = datasets.options(EXACT, dir) }, function(_, _, options)
      local own = require "lunacl.post"
      assert.is_true(own.init(options).complete)
      options.num_units, options.grow = 5, true
      assert.raises("no_device", "", own.init, options)
    end)
    datasets.assert_is(EXACT, dir)
  end)

  it("never changes another folder through a hard or a symbolic link", function()
    init(EXACT)
    edit("postdata_3.bin", function(labels)
      return labels:sub(1, 800)
    end)
    local original, before = dir, datasets.snapshot(dir)
    for _, way in ipairs { "-al", not shell.ON_WINDOWS and "-as" or nil } do -- Wine shows a symbolic link as a file
      for i, changes in ipairs { {}, { num_units = 2, truncate = true }, false } do
        dir = folder / (way .. i)
        shell.run("cp %s %s %s", way, original, dir)
        if changes then
          assert.is_true(init(EXACT, changes).complete and post.verify { dir = dir, n = 16, fraction = 100 })
        else
          post.reset { dir = dir }
        end
        assert.same(before, datasets.snapshot(original))
      end
    end
  end)

  it("shortens only its own copy of a file that an earlier merge linked", function()
    init(SHORT_LAST)
    local original, before = dir, datasets.snapshot(dir)
    dir = folder / "merged"
    shell.run("cp -al %s %s", original, dir)
    init(SHORT_LAST, { num_units = 1, truncate = true })
    assert.is_true(post.verify { dir = dir, n = SHORT_LAST.options.n, fraction = 100 })
    assert.same(before, datasets.snapshot(original))
  end)

  it("writes through a symbolic link to a file on another disk", function()
    shell.run("mkdir -p %s && cd %s && : > far && ln -s ../../far %s", dir, folder.path, dir .. "/postdata_1.bin")
    init(EXACT)
    assert.equal(2048, #shell.read(folder / "far"))
  end)

  it("shortens nothing without truncate, and extends nothing without grow", function()
    init(EXACT)
    refuses_untouched("invalid", "truncate", EXACT, { num_units = 2 })
    refuses_untouched("invalid", "grow", EXACT, { num_units = 5 })
    init(EXACT, { num_units = 2, truncate = true })
    assert.equal(3, #shell.list(dir))
    init(EXACT, { grow = true })
    datasets.assert_is(EXACT, dir)
    edit("postdata_0.bin", function(labels)
      return labels .. "more"
    end)
    refuses_untouched("invalid", { "2052 bytes", "truncate" }, EXACT)
  end)

  it("drops a nonce that a grown data set makes stale", function()
    local stale = init(NO_NONCE).nonce
    edit_metadata('"NumUnits": 2', '"NumUnits": 40')
    assert.are_not.equal(stale, init(NO_NONCE, { num_units = 40 }).nonce)
    init(NO_NONCE, { dir = folder / "fresh", num_units = 40 })
    assert.same(datasets.snapshot(folder / "fresh"), datasets.snapshot(dir))
  end)

  it("reads ids and metadata in other spellings as it reads clean ones", function()
    local ids =
      { node_id = "0x" .. EXACT.options.node_id:upper(), commitment_atx_id = EXACT.options.commitment_atx_id .. "\n" }
    init(EXACT, ids)
    os.remove(dir .. "/postdata_3.bin")
    edit("postdata_metadata.json", function(saved)
      saved = saved:gsub('"NonceValue": "%x+"', '"LastPosition": null')
      return "\239\187\191" .. saved:gsub("NodeId", "NodeID"):gsub("\n\t", "\r\n  ") .. "\r\n"
    end)
    init(EXACT, ids)
    datasets.assert_is(EXACT, dir)
  end)

  it("refuses bad parameters before it makes anything", function()
    for part, changes in pairs {
      ["node_id must be 64 hex digits; it has 4"] = { node_id = "abcd" },
      ["multiple of 16"] = { max_file_size = 1030 },
      ["from 9 to 2^58"] = { num_units = 1, labels_per_unit = 8 },
      ["to_file must be an integer from 0 to 3"] = { to_file = 4 },
      ['shard must be "K/N"'] = { shard = "0/2" },
    } do
      assert.raises("invalid", part, init, EXACT, changes)
    end
    assert.raises("invalid", "node_id is missing", post.init, { dir = dir })
    assert.same({}, shell.list(folder.path))
  end)
end)

describe("post.merge", function()
  local function shards(vector, count)
    local parts = {}
    for part = 1, count do
      parts[part] = folder / ("part " .. part)
      assert.is_false(init(vector, { dir = parts[part], shard = part .. "/" .. count }).complete)
    end
    return parts
  end

  it("makes of the shards what one run would, and leaves them as they were", function()
    local parts = shards(SHORT_LAST, 7)
    local before = datasets.snapshot(parts[2])
    assert.is_true(post.merge({ dir = dir, parts = parts }).complete)
    datasets.assert_is(SHORT_LAST, dir)
    assert.same(before, datasets.snapshot(parts[2]))
  end)

  it("shares no file with the parts, so that no tool's change to one folder reaches another", function()
    local parts = shards(SHORT_LAST, 2)
    local before = { datasets.snapshot(parts[1]), datasets.snapshot(parts[2]) }
    post.merge { dir = dir, parts = parts }
    init(SHORT_LAST, { num_units = 1, truncate = true })
    shell.write(dir .. "/postdata_0.bin", "overwritten")
    assert.same(before, { datasets.snapshot(parts[1]), datasets.snapshot(parts[2]) })
  end)

  it("takes up a copy that was interrupted", function()
    local parts = shards(EXACT, 2)
    post.merge { dir = dir, parts = parts }
    edit("postdata_2.bin", function(labels)
      return labels:sub(1, 100)
    end)
    post.merge { dir = dir, parts = parts }
    datasets.assert_is(EXACT, dir)
  end)

  it("takes the longest copy of a file, whichever part has it", function()
    local parts = shards(EXACT, 2)
    shell.write(parts[1] .. "/postdata_3.bin", shell.read(parts[2] .. "/postdata_3.bin"):sub(1, 160))
    shell.write(parts[2] .. "/postdata_0.bin", shell.read(parts[1] .. "/postdata_0.bin"):sub(1, 160))
    post.merge { dir = dir, parts = parts }
    datasets.assert_is(EXACT, dir)
  end)

  it("refuses a file that holds other labels than its name says", function()
    local parts = shards(EXACT, 2)
    shell.write(parts[2] .. "/postdata_3.bin", shell.read(parts[2] .. "/postdata_2.bin"))
    assert.raises("io", "postdata_3.bin: the label", post.merge, { dir = dir, parts = parts })
  end)

  it("leaves the search past the end to init", function()
    assert.is_nil(post.merge({ dir = dir, parts = shards(NO_NONCE, 2) }).nonce)
    init(NO_NONCE)
    datasets.assert_is(NO_NONCE, dir)
  end)

  it("finds the nonce of files that were gathered by hand", function()
    local parts = shards(EXACT, 2)
    shell.run("mv %s/*.bin %s", parts[1], parts[2])
    assert.equal(EXACT.nonce, post.merge({ dir = parts[2] }).nonce)
    datasets.assert_is(EXACT, parts[2])
  end)

  it("refuses a part of another data set", function()
    init(SHORT_LAST, { dir = folder / "other" })
    assert.raises(
      "invalid",
      "other belongs to another data set",
      post.merge,
      { dir = dir, parts = { shards(EXACT, 2)[1], folder / "other" } }
    )
  end)
end)
