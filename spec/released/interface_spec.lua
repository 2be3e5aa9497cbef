-- A program written against afec316's manual. It passes on that commit, and must pass on every later one.
local cl = require "lunacl"
local conv = require "lunacl.conv"
local post = require "lunacl.post"
local scrypt = require "lunacl.scrypt"
local shell = require "spec.support.shell"

local dev = cl.device()

local function flat(buffer)
  return buffer:reshape(#buffer):totable()
end

local function printed(work, ...)
  local print, said = _G.print, nil
  function _G.print(text)
    said = text
  end
  local ok, err = pcall(work, ...)
  _G.print = print
  return ok and said or error(err, 0)
end

describe("the interface of afec316:", function()
  it("devices", function()
    local devices, problems = cl.devices()
    assert.same({ dev, "table" }, { devices[dev.index], type(problems) })
    assert.equal(dev, cl.device(dev.index))
    assert.same({ dev.type, dev.name }, { cl.device(dev.type).type, cl.device(dev.name).name })
    assert.matches("^%d+%.%d+%.%d+$", cl.version)
    assert.is_true(cl.now() <= cl.now())
    assert.contains(printed(cl.help, cl.device), "cl.device(selector)")
    local info = dev:info()
    assert.same({ dev.name, dev.type, dev.platform }, { info.name, info.type, info.platform })
    assert.matches("^OpenCL %d", info.version)
    assert.matches("%w", info.vendor)
    assert.matches("%d", info.driver)
    assert.equal(info.float64, info.extensions:find "cl_khr_fp64" ~= nil)
    assert.is_true(info.memory >= info.max_allocation and info.max_allocation >= 1 << 20)
    assert.is_true(info.constant_memory >= 1 << 10 and info.local_memory >= 1 << 10)
    assert.is_true(info.clock_mhz >= 0 and info.compute_units >= 1 and info.vector_width >= 1)
    assert.is_true(info.max_group_size >= 1 and #info.max_group_shape == 3)
    local kinds = { type(info.exact_division), type(info.shares_host_memory), type(info.svm) }
    assert.same({ "boolean", "boolean", "boolean" }, kinds)
    assert.equal("no_device", cl.error_kind(select(2, pcall(cl.device, "no such device"))))
    assert.is_nil(cl.error_kind "another error")
  end)

  it("memory, time-outs and resets", function()
    for limit, bytes in pairs { [1 << 24] = 1 << 24, ["16MiB"] = 1 << 24, ["0.02GB"] = 20000000 } do
      dev:set_limit(limit)
      assert.equal(bytes, dev:memory().limit)
    end
    assert.raises("out_of_memory", "limit", dev.buffer, dev, "uint8", 1 << 25)
    dev:set_limit "50%"
    dev:set_limit(nil)
    dev:set_early_collection(false)
    dev:set_early_collection(true)
    dev:set_timeout(600)
    dev:set_timeout(nil)
    dev:collect()
    dev:trim()
    local x, generation, memory = dev:buffer("int16", 12345), dev.generation, dev:memory()
    assert.is_true(memory.used >= x.bytes and memory.peak >= memory.used and memory.total >= memory.limit)
    assert.is_true(memory.collections >= 1 and memory.collection_time > 0 and memory.retries >= 0)
    assert.equal(0, memory.cached)
    assert.contains(dev:memory_report(), "int16[12345]")
    assert.raises("device_lost", "a cause", dev.fail, dev, "a cause")
    assert.raises("device_lost", "a cause", x.read, x)
    dev:reset()
    assert.same({ generation + 1, true }, { dev.generation, x.freed })
  end)

  it("buffers and events", function()
    local x <close> = dev:empty("int32", { 2, 3 })
    assert.same({ "int32", { 2, 3 }, 24, 6, false }, { x.dtype, x.shape, x.bytes, #x, x.freed })
    x:fill(9)
    x:write({ 1, 2 }, { first = 2 })
    x:write(string.pack("i4", 3), { first = 4 })
    x:set(2, 2, 4)
    x[2][3] = 5
    assert.same({ { 9, 1, 2 }, { 3, 4, 5 } }, x:totable { timeout = 600 })
    assert.same({ 1, 4, x, 3 }, { x:get(1, 2), x[2][2], x[2].base, x:slice(2, 2).offset })
    assert.same({ { 2 }, { 3 } }, x:view(3, { 2, 1 }):totable())
    assert.same({ true, false }, { x:overlaps(x[1]), x[1]:overlaps(x[2]) })
    assert.equal(string.pack("i4i4", 1, 2), x:read { first = 2, count = 2, timeout = 600 })
    local event <close> = x:start_read { first = 6, count = 1 }
    event:wait(600)
    event:await(600)
    assert.same({ true, string.pack("i4", 5) }, { event:done(), event:result(600) })
    assert.is_true(event:time(600) >= 0)
    dev:event():free()
    dev:finish(600)
    assert.same({ 9, 3, 1, 4, 2, 5 }, flat(x:copy():transpose(2, 1):astype("uint8"):to(dev)))
    x:assign(dev:array({ 1, 2, 3 }, "int32"))
    assert.same({ 1, 2, 3, 1, 2, 3 }, flat(x))
    assert.contains(x:describe(), "int32[2, 3]")
    local white = dev:array({ { 255 } }, "uint8")
    assert.contains(printed(white.display, white), "255;255;255", "uint8[1, 1]")
    x:free()
    assert.is_true(x.freed)
  end)

  it("shared virtual memory #svm", function()
    if dev:info().svm then
      assert.same({ 0, 0 }, dev:svm("int32", 2):totable())
    else
      assert.raises("invalid", "", dev.svm, dev, "int32", 2)
    end
  end)

  it("arithmetic", function()
    local x, y = dev:arange(1, 8, 3, "float32"), dev:array { 2, 2, 2 }
    assert.close_to({ 3, 2, 3.5 }, (-x * y + 5 * x) / y // 1 % 4 + dev:array { 2, 0, 1.5 }, 1e-6)
    assert.close_to({ 1, 16, 49 }, x ^ 2, 1e-5)
    assert.same(
      { 12, 28, 4, 1, 7, 1, 3, 24 },
      { x:sum(), x:product(), x:mean(), x:min(), x:max(), x:argmin(), x:argmax(), x:dot(y) }
    )
    assert.same({ 12 }, x:reshape(1, 3):sum(2):totable())
    assert.same(
      { { 1, 2, 2 }, { 2, 4, 7 }, { 2, 4, 5 } },
      { flat(x:minimum(y)), flat(x:maximum(2)), flat(x:clip(2, 5)) }
    )
    -- Each would be a program to build. interface_7dc218b_spec.lua checks their values in one.
    local none = dev:empty("float32", { 0, 2 })
    local names = "abs sqrt exp log log2 log10 sin cos tan asin acos atan sinh cosh tanh floor ceil round"
    for name in names:gmatch "%S+" do
      local result = none[name](none)
      assert.same({ "float32", { 0, 2 } }, { result.dtype, result.shape })
    end
    local axpy = cl.elementwise("a, x, y", "a * x + (T)y", { dtype = "int32", name = "axpy" })
    assert.same({ 4, 10, 16 }, axpy(2, x, y):totable())
    assert.equal(8, cl.reduction("sum", "x, y", "fabs(x - y)", { dtype = "float32", name = "distance" })(x, y))
    assert.same({ 3, 3 }, dev:random(2, { seed = 1, dtype = "int32", low = 3, high = 3 }):totable())
    assert.close_to({ 5 }, dev:normal(1, { seed = 1, dtype = "float32", mean = 5, deviation = 1e-6 }), 1e-4)
  end)

  it("kernels", function()
    local source = [[
      typedef struct { int a, b; } Pair;
      kernel void k(global int *x, constant int *c, local int *room, char n, int2 v, Pair p,
                    global void *any, global half *h) {
        room[get_local_id(0)] = c[0] + n + v.y + p.b + EXTRA + FLAG;
        x[get_global_id(0)] = room[get_local_id(0)];
      }]]
    local options = { defines = { EXTRA = 10000, ON = true, CODE = "1 + 1" }, flags = "-DFLAG=100000", cache = false }
    local program <close> = dev:program(source, options)
    local kernel <close> = program:kernel "k"
    assert.same({ "k", dev }, { kernel.name, kernel.device })
    assert.is_true(kernel.max_group_size >= 2 and kernel.local_memory < dev:info().local_memory)
    local x, c = dev:buffer("int32", 4), dev:array({ 1 }, "int32")
    local arguments = { x, c, 2, 10, { 0, 100 }, string.pack("i4i4", 0, 1000), c, dev:buffer("uint16", 1) }
    local profile = dev:profile(function()
      kernel({ 2, 1, group = { 2, 1 } }, table.unpack(arguments))
    end, { quiet = true })
    assert.same({ "k", "kernel", 1 }, { profile[1].name, profile[1].kind, profile[1].calls })
    for _, row in pairs(profile) do
      assert.is_true(row.calls >= 1 and row.seconds >= 0)
    end
    assert.same({ 111111, 111111, 0, 0 }, x:totable())
    dev:kernel(source, options):start({ 4, group = { 1 } }, table.unpack(arguments)):wait()
    assert.equal(111111, x[4])
    assert.raises("invalid", "int32", kernel, 1, dev:array { 1 }, table.unpack(arguments, 2))
  end)

  it("scrypt", function()
    local options = { n = 16, r = 1, p = 1, length = 4, device = dev }
    assert.same(
      { "\x77\xd6\x57\x62", { "\x77\xd6\x57\x62" } },
      { scrypt.derive("", "", options), scrypt.batch({ "" }, "", options) }
    )
    local hash =
      scrypt.hash("a", { format = "django", n = 16, r = 1, p = 1, max_memory = 1 << 20, max_work = 99, device = dev })
    assert.same(
      { true, false },
      scrypt.verify({ "a", "b" }, hash, { max_memory = 1 << 20, max_work = 99, device = dev })
    )
    assert.equal(64, #scrypt.labels(("c"):rep(32), 5, 2, { n = 16, size = 32, device = dev }))
  end)

  it("convolution", function()
    local x, w = dev:array { { { { 1, 2, 3 } } } }, dev:array { { { { -1, 2 } } } }
    local out, bias = dev:buffer("float32", { 1, 1, 1, 2 }), dev:array { -3 }
    local options =
      { stride = { 1, 2 }, dilation = 1, padding = { 0, 1, 0, 0 }, groups = 1, bias = bias, relu = true, out = out }
    assert.equal(out, conv.conv2d(x, w, options))
    assert.close_to({ 0, 1 }, out, 1e-5)
    assert.close_to({ 3, 4, -3 }, conv.conv1d(x[1], w[1], { padding = "same" }), 1e-5)
    options = { border = "constant", cval = 7, convolve = true, dtype = "uint8" }
    assert.same({ 2, 3, 7 }, flat(conv.filter2d(x[1][1], { { 1, 0, 0 } }, options)))
    local image = { data = string.pack("fff", 3, 3, 3), dtype = "float32", shape = { 1, 3 } }
    for taps, value in pairs { [conv.gaussian(1, { truncate = 2 })] = 3, [conv.box(2, 3)] = 3, [conv.sobel "x"] = 0 } do
      assert.near(value, string.unpack("f", conv.filter2d(image, taps).data), 1e-5)
    end
  end)

  it("files and Spacemesh data", function()
    local folder <close> = shell.folder()
    cl.save(folder / "a.jpg", dev:buffer("uint8", { 1, 8, 8 }), { quality = 50 })
    assert.same({ 1, 8, 8 }, cl.load(folder / "a.jpg", { device = dev, max_bytes = 64 }).shape)
    local options = { dir = folder / "d", node_id = ("ab"):rep(32), commitment_atx_id = "0x" .. ("CD"):rep(32), n = 16 }
    options.num_units, options.labels_per_unit, options.max_file_size, options.batch_size = 2, 64, 1024, 64
    options.from_file, options.to_file, options.grow, options.truncate, options.devices = 0, 1, true, true, { dev }
    local done = {}
    options.progress = function(progress)
      done[progress.phase] = { progress.done, progress.total }
    end
    local made = post.init(options)
    assert.same({ 128, 128 }, done.write)
    assert.same({ 128, 2, 128, true, 128 }, { made.labels, made.files, made.stored, made.complete, made.written })
    assert.contains(shell.read(options.dir .. "/postdata_metadata.json"), ('"Nonce": %d,'):format(made.nonce))
    local status = post.status { dir = options.dir }
    assert.same({ 128, 2, 128, true }, { status.labels, status.files, status.stored, status.complete })
    assert.is_true(post.merge({ dir = options.dir, n = 16 }).complete)
    assert.is_true(post.verify { dir = options.dir, n = 16, fraction = 1 })
    post.reset { dir = options.dir }
    assert.same({}, shell.list(options.dir))
  end)

  it("the command", function()
    local folder <close> = shell.folder()
    local function lunacl(words)
      return shell.run("cd %s && %s %s " .. words, folder.path, shell.LUA, shell.TOP .. "/bin/lunacl")
    end
    assert.contains(lunacl "devices --json", dev.name)
    assert.contains(lunacl "doctor --help", "--json", "--timeout")
    cl.save(folder / "in.npy", dev:array { { 1, 2 } })
    shell.write(folder / "taps.txt", "1/2\n")
    lunacl "filter in.npy out.npy --taps taps.txt --border nearest --quality 80 --device 1"
    assert.same({ 0.5, 1 }, flat(cl.load(folder / "out.npy")))
    assert.contains(lunacl "filter --help", "--gaussian", "--sobel")
    local id = ("ab"):rep(32)
    local ids = ("--node-id %s --commitment-atx-id %s"):format(id, id)
    lunacl("post init --dir a --num-units 2 --labels-per-unit 64 --max-file-size 1024 -n 16 --shard 1/2 -q " .. ids)
    local sizes = "-numUnits 2 -labelsPerUnit 64 -maxFileSize 1024 -scryptN 16 -fromFile 1 -toFile 1"
    lunacl(("post -datadir b -id %s -commitmentAtxId %s %s -provider 0 -yes -logLevel error"):format(id, id, sizes))
    lunacl "post merge --dir all -n 16 a b"
    lunacl "post init --dir all -n 16 --grow --truncate --batch-size 64 --device 1"
    lunacl "post verify --dir all -n 16 --fraction 100"
    assert.equal("2\n", lunacl "post status --dir all --files")
    lunacl "post reset --dir all"
    assert.same({}, shell.list(folder / "all"))
  end)

  it("the C header and the static library #posix", function()
    local folder <close> = shell.folder()
    local command = "${CC:-cc} -Werror -Isrc -I${LUA_INCDIR:-/usr/include/lua5.4} spec/released/host.c %s -o %s"
    shell.run(command .. " ${LUA_LIBS:--llua5.4} -lOpenCL", shell.BUILD .. "/liblunacl.a", folder / "host")
    assert.equal("1048576\t8\n", shell.run(shell.WITHOUT_PATHS .. "%s %s", shell.LAUNCHER, folder / "host"))
  end)
end)
