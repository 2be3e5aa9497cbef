local datasets = require "spec.support.datasets"
local new_terminal = require "spec.support.terminal"
local shell = require "spec.support.shell"

local EXACT = datasets.EXACT
local IDS = ("--node-id %s --commitment-atx-id %s"):format(EXACT.options.node_id, EXACT.options.commitment_atx_id)
local SIZES = " --num-units 4 --labels-per-unit 128 --max-file-size 2048 -n 16"

describe("lunacl post", function()
  it("writes shards, merges and verifies them, with plain lines of progress", function()
    local folder <close> = shell.folder()
    for part = 1, 2 do
      local said =
        shell.run("bin/lunacl post init --dir %s --shard %s " .. IDS .. SIZES, folder / tostring(part), part .. "/2")
      assert.contains(said, "writing: 256 of 256 labels, 100.0%", "labels/s", "0:00:00 left\n", "256 of 512 labels")
      assert.is_nil(said:find "[\r\27]")
    end
    assert.contains(
      shell.run("bin/lunacl post merge --dir %s %s %s", folder / "all", folder / "1", folder / "2"),
      "nonce 150; complete"
    )
    datasets.assert_is(EXACT, folder / "all")
    assert.equal(folder / "all: valid\n", shell.run("bin/lunacl post verify -q -n 16 --dir %s", folder / "all"))
    local on_device = shell.run("bin/lunacl post verify --device 1 -n 16 --dir %s", folder / "all")
    assert.contains(on_device, "8 of 8 labels", "valid")
    assert.contains(shell.try("bin/lunacl post verify --device abacus --dir %s", folder / "all"), "no_device")
    local said, code = shell.try("bin/lunacl post verify -n 16 --dir %s", folder / "1")
    assert.same({ 1, true }, { code, said:find "postdata_2.bin" ~= nil })
  end)

  it("draws a bar on a terminal #posix", function()
    local folder <close> = shell.folder()
    local terminal <close> = new_terminal(("bin/lunacl post init --dir %s %s%s"):format(folder.path, IDS, SIZES))
    assert.matches("\rwriting %[#+%] 100.0%%, %d+ labels/s, 0:00:00 left", terminal.type "")
  end)

  it("takes postcli's flags, and deletes only when told to", function()
    local folder <close> = shell.folder()
    local flags = ("-datadir=%s -id 0x%s --commitmentAtxId %s -labelsPerUnit 128 -maxFileSize=2048 -scryptN 16"):format(
      folder.path,
      EXACT.options.node_id,
      EXACT.options.commitment_atx_id
    )
    assert.equal("4\n", shell.run("bin/lunacl post -printNumFiles -numUnits 4 " .. flags))
    shell.run("bin/lunacl post -numUnits 4 -provider 0 -yes -verify=false -logLevel error " .. flags)
    assert.contains(shell.run("bin/lunacl post -provider 77 -verify -fraction 50 " .. flags), "valid")
    assert.contains(shell.run("bin/lunacl post -searchForNonce " .. flags), "nonce 150")
    assert.contains(
      shell.try("bin/lunacl post init -numUnits 2 -yes " .. flags),
      "lunacl: invalid: num_units is 2",
      "truncate"
    )
    assert.contains(shell.try("bin/lunacl post -genproof " .. flags), "-genproof is not supported")
    datasets.assert_is(EXACT, folder.path)
    shell.write(folder / "identity.key", ("0"):rep(128))
    assert.contains(shell.try("bin/lunacl post " .. flags), "identity.key is for 0000")
    shell.run("bin/lunacl post -reset " .. flags)
    assert.same({ "identity.key" }, shell.list(folder.path))
  end)

  it("counts files and prints its settings with no ids, no directory and no driver", function()
    local home <close> = shell.folder()
    local function post(flags)
      return shell.run("HOME=%s OCL_ICD_VENDORS=%s bin/lunacl post " .. flags, home.path, home.path)
    end
    assert.equal("1600\n", post "-numUnits 100 -printNumFiles")
    assert.contains(
      post "-printConfig",
      "256 GiB in 64 files",
      "node_id: not given",
      "max_file_size: 4294967296",
      "n: 8192"
    )
    assert.contains(post("-printConfig -id " .. EXACT.options.node_id), "node_id: " .. EXACT.options.node_id)
    assert.same({}, shell.list(home.path))
  end)

  it("splits the files between machines and finds a lost nonce, in postcli's way", function()
    local folder <close> = shell.folder()
    local function post(flags)
      return shell.run("cd %s && %s post -scryptN 16 " .. flags, folder.path, shell.TOP .. "/bin/lunacl")
    end
    local set = ("-numUnits 4 -labelsPerUnit 128 -maxFileSize 2048 -id %s -commitmentAtxId %s"):format(
      EXACT.options.node_id,
      EXACT.options.commitment_atx_id
    )
    post(set .. " -toFile 1 -datadir ./dataA")
    post(set .. " -fromFile 2 -datadir ./dataB")
    shell.run("cd %s && mkdir data && cp dataA/*.bin dataB/* data/", folder.path)
    assert.contains(post "-searchForNonce -datadir data", "nonce 150")
    datasets.assert_is(EXACT, folder / "data")
  end)

  it("is driven by the Slurm example, task by task", function()
    local folder <close> = shell.folder()
    local settings = ("PATH=$PWD/bin:$PATH DATA=%s NODE_ID=%s ATX_ID=%s UNITS=4 N=16 SETTINGS=%%s "):format(
      folder.path,
      EXACT.options.node_id,
      EXACT.options.commitment_atx_id
    )
    for _, task in ipairs { 2, 1, "" } do
      local command = settings .. "SLURM_ARRAY_TASK_COUNT=2 SLURM_ARRAY_TASK_ID=%s bash examples/post_init.sbatch"
      shell.run(command, "--labels-per-unit 128 --max-file-size 2048", task)
    end
    datasets.assert_is(EXACT, folder / "all")
  end)
end)
