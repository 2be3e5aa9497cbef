-- lua spec/released/store.lua FOLDER: stores one of everything that users can, for stored_spec.lua.
-- Run it with a release's own lunacl, into a folder named after the commit, and never again for that one.
-- Keep the files whose kind no earlier folder has, or whose format has changed.
local cl = require "lunacl"
local post = require "lunacl.post"
local scrypt = require "lunacl.scrypt"

local folder, dev = assert(arg[1], "name a folder"), cl.device()
assert(require("lfs").mkdir(folder))

for dtype in ("int8 uint8 int16 uint16 int32 uint32 int64 uint64 float32 float64"):gmatch "%S+" do
  cl.save(("%s/%s.npy"):format(folder, dtype), dev:arange(1, 121, 10, dtype):reshape(2, 3, 2))
end
local arrays = { bool = dev:array { { true, false, false }, { false, true, true } } }
for dtype in ("int8 uint8 int16 uint16 int32 uint32 int64 uint64"):gmatch "%S+" do
  local top = 1 << dtype:match "%d+" - 1
  local least, greatest = table.unpack(dtype:find "^u" and { 0, top | top - 1 } or { -top, top - 1 })
  arrays[dtype] = dev:array({ { least, 1, 2 }, { 3, 4, greatest } }, dtype)
end
for dtype in ("float16 float32 float64"):gmatch "%S+" do
  arrays[dtype] = dev:array({ { -1 / 0, -1.5, 0 }, { 0.25, 3, 1024 } }, dtype)
end
arrays["größe.0"], arrays.empty = dev:array({ 7 }, "int32"), dev:empty("float32", { 0, 3 })
cl.save(folder .. "/bool.npy", arrays.bool)
cl.save(folder .. "/float16.npy", arrays.float16)
cl.save(folder .. "/stored.npz", arrays)
cl.save(folder .. "/deflated.npz", arrays, { compress = true })
arrays.bfloat16, arrays["layer/bias"] = dev:array(arrays.float32:totable(), "bfloat16"), arrays.int8
cl.save(folder .. "/all.safetensors", arrays, { metadata = { format = "pt", note = 'a "quoted" é' } })

for channels = 1, 4 do
  cl.save(
    ("%s/uint8-%d.png"):format(folder, channels),
    dev:arange(0, channels * 60, 10, "uint8"):reshape(channels, 2, 3)
  )
end
cl.save(folder .. "/uint16-3.png", dev:arange(0, 54000, 3000, "uint16"):reshape(3, 2, 3))
local ramp = dev:arange(256, nil, nil, "uint8"):reshape(1, 16, 16)
cl.save(folder .. "/grey.jpg", ramp)
cl.save(folder .. "/colour.jpg", (ramp // dev:array({ 1, 2, 4 }, "uint8"):reshape(3, 1, 1)), { quality = 100 })

local hashes <close> = assert(io.open(folder .. "/hashes.txt", "w"))
for _, format in ipairs { "phc", "libsodium", "django", "werkzeug", "hashcat" } do
  hashes:write(scrypt.hash("pässword", { format = format, n = 16, r = 1, p = 2 }), "\n")
end

-- A seed is stored too, by whoever wants the same numbers again.
cl.save(folder .. "/random.npy", dev:random(9, { seed = 7 }))
cl.save(folder .. "/random-int32.npy", dev:random(9, { seed = 7, dtype = "int32", low = -1000, high = 1000 }))
cl.save(folder .. "/normal.npy", dev:normal(9, { seed = 7, mean = 1, deviation = 2 }))

local options = { node_id = ("1f"):rep(32), commitment_atx_id = ("e0"):rep(32), n = 16 }
options.num_units, options.labels_per_unit, options.max_file_size = 2, 80, 1024
for name, shard in pairs { whole = "1/1", ["part-1"] = "1/2", ["part-2"] = "2/2" } do
  options.dir, options.shard = folder .. "/" .. name, shard
  post.init(options)
end
