local child = require "spec.support.child"
local cl = require "lunacl"
local dataset = require "lunacl.post.dataset"
local datasets = require "spec.support.datasets"
local leave_room = require "spec.support.leave_room"
local new_sample = require "lunacl.post.sample"
local numbers = require "spec.support.numbers"
local post = require "lunacl.post"
local shell = require "spec.support.shell"
local system = require "lunacl.system"

local folder, dir

local function edit(name, change)
  shell.write(dir .. "/" .. name, (change(shell.read(dir .. "/" .. name))))
end

local function fault(options)
  options.dir, options.n = dir, options.n or 16
  return select(2, post.verify(options))
end

before_each(function()
  folder = shell.folder()
  dir = folder / "data"
  post.init(datasets.options(datasets.EXACT, dir))
end)

after_each(function()
  local _ <close> = folder
  cl.device():set_limit()
end)

for place, device in pairs { ["the host"] = false, ["a device"] = cl.device() } do
  describe("post.verify on " .. place, function()
    device = device or nil

    it("passes a sound directory, and names the file and offset of the first wrong label", function()
      assert.same({ true }, { post.verify { dir = dir, n = 16, fraction = 100, device = device } })
      assert.same({ true }, { post.verify { dir = dir, n = 16, fraction = 7, device = device, shard = "9/9" } })
      assert.contains(fault { n = 8, fraction = 0, device = device }, "written with n = 16")
      edit("postdata_2.bin", function(labels)
        return labels:sub(1, 805) .. "?" .. labels:sub(807, -2) .. "?"
      end)
      leave_room(cl.device(), 50000) -- so that a file takes several batches
      assert.contains(fault { fraction = 100, device = device }, "postdata_2.bin: the label at offset 800")
      assert.is_nil(fault { fraction = 100, to_file = 1, device = device })
      assert.is_nil(fault { fraction = 30, to_file = 1, device = device })
    end)

    it("samples up to a file's end, though the samples do not divide it", function()
      edit("postdata_1.bin", function(labels)
        return labels:sub(1, -2) .. "?"
      end)
      assert.contains(fault { fraction = 80, device = device }, "postdata_1.bin: the label at offset 2032")
    end)
  end)
end

describe("post.verify", function()
  it("checks lengths and the nonce too", function()
    edit("postdata_metadata.json", function(saved)
      return saved:gsub('"Nonce": 150', '"Nonce": 18446744073709551615')
    end)
    assert.contains(fault {}, "nonce 18446744073709551615 is not below")
    edit("postdata_3.bin", function(labels)
      return labels .. "?"
    end)
    assert.contains(fault {}, "postdata_3.bin has 2049 bytes")
    shell.write(dir .. "/postdata_3.bin", "")
    assert.contains(fault {}, "postdata_3.bin has 0 bytes")
    shell.write(dir .. "/postdata_metadata.json", "{")
    assert.contains(fault {}, "is damaged")
    os.remove(dir .. "/postdata_metadata.json")
    assert.contains(fault {}, "metadata.json is missing")
  end)

  it("touches no driver unless it is given a device, and then counts both samples", function()
    child.run({ faults = {}, data = dir }, function(_, faults, path)
      local function labels_checked(device)
        local last
        local function progress(report)
          last = report
        end
        local options = { dir = path, n = 16, fraction = 50, device = device, progress = progress }
        assert(require("lunacl.post").verify(options))
        assert.equal(last.total, last.done)
        return last.done
      end
      assert.same({ 256, 256, false }, { labels_checked(nil), labels_checked "host", faults.is_loaded() })
      assert.same({ 256 + 4 * 16, true }, { labels_checked(1), faults.counts().launches > 0 })
    end)
  end)

  it("shares the sample among several devices, and still names the first wrong label #processes", function()
    local vendors <close> = shell.two_platforms()
    edit("postdata_1.bin", function(labels)
      return labels:sub(1, 32) .. ("?"):rep(#labels - 32)
    end)
    child.run({ env = { OCL_ICD_VENDORS = vendors.path }, data = dir }, function(own, _, path)
      local options = { dir = path, n = 16, fraction = 100, to_file = 1, devices = own.devices() }
      for _, device in ipairs(options.devices) do
        device:set_limit(40000)
      end
      assert.contains(select(2, require("lunacl.post").verify(options)), "postdata_1.bin: the label at offset 32 ")
    end)
  end)

  it("blames a device that is wrong, and not the file", function()
    child.run({ faults = {}, data = dir }, function(_, _, path)
      local labels = require "lunacl.scrypt.labels"
      local job = labels.job
      function labels.job(request, deliver) -- past the pipeline's own check
        return job(request, function(bytes, ...)
          return deliver(bytes:sub(1, 50) .. string.char(bytes:byte(51) ~ 1) .. bytes:sub(52), ...)
        end)
      end
      local options = { dir = path, n = 16, fraction = 100, device = 1 }
      assert.raises("device_lost", "wrong label for index 3", require("lunacl.post").verify, options)
    end)
  end)

  it("finds on the host a mistake that the device makes again", function()
    edit("postdata_0.bin", function(labels)
      return ("?"):rep(#labels)
    end)
    child.run({ data = dir }, function(_, _, path)
      local labels = require "lunacl.scrypt.labels"
      local job = labels.job
      function labels.job(request, deliver)
        return job(request, function(bytes, ...)
          return deliver(("?"):rep(#bytes), ...)
        end)
      end
      local sound, said = require("lunacl.post").verify { dir = path, n = 16, fraction = 100, to_file = 0, device = 1 }
      assert.same({ false, true }, { sound, said:find "postdata_0.bin: the label at offset" ~= nil })
    end)
  end)
end)

describe("a sample", function()
  it("has an index from anywhere in each stretch, the same in any pieces, and others for another seed", function()
    local id = ("\0"):rep(32)
    local parameters = { node_id = id, commitment_atx_id = id, num_units = 7, labels_per_unit = 1 << 31 }
    parameters.max_file_size = 3 << 34
    local set = dataset.new(parameters, 2)
    local function size_of(labels)
      return labels >> 22
    end
    local sample = new_sample(set, 2, 4, size_of, 1)
    local indices = sample:indices(0, sample.count)
    assert.equal(768 + 768 + 512, sample.count)
    local offsets = 0
    for i = 0, sample.count - 1 do
      local index = string.unpack("<i8", indices, 8 * i + 1) - (6 << 30)
      assert.equal(i, index >> 22)
      offsets = offsets + index % (1 << 22) / (1 << 22)
    end
    assert.near(0.5, offsets / sample.count, 0.03)
    assert.equal(indices:sub(8 * 700 + 1, 8 * 1600), sample:indices(700, 900))
    assert.are_not.equal(indices, new_sample(set, 2, 4, size_of, 2):indices(0, sample.count))
  end)

  it("is read from a file across gaps of any length, and a short file is an error", function()
    local random, indices, expected, index = numbers.generator(2), {}, {}, 0
    local contents = require("lunacl.scrypt.host").pbkdf2("sha256", "any", "bytes", 4 << 20)
    while 16 * index < #contents do
      indices[#indices + 1] = string.pack("<i8", 1000 + index)
      expected[#indices] = contents:sub(16 * index + 1, 16 * index + 16)
      index = index + (#indices % 50 == 0 and 2049 or random.pick { 1, 2, 500, 2048 })
    end
    local file <close> = assert(system.open(shell.write(folder / "records", contents), "read"))
    assert.is_true(table.concat(expected) == system.pick(file, table.concat(indices), 1000, 16))
    assert.same({ nil, "it ends too early" }, { system.pick(file, string.pack("<i8", index), 0, 16) })
  end)
end)
