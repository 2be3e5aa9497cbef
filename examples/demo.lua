-- What `make demo` runs: scrypt, a convolution, and more garbage than the memory limit holds.
local cl = require "lunacl"
local conv = require "lunacl.conv"
local scrypt = require "lunacl.scrypt"

local dev = cl.device()
print(dev)
print "The first run compiles each kernel, which takes a few seconds."

local keys = scrypt.batch({ "pleaseletmein", "another" }, "SodiumChloride", { length = 8, device = dev })
assert(keys[1] == "\x70\x23\xbd\xcb\x3a\xfd\x73\x48" and keys[2] ~= keys[1])
print "scrypt: derived 2 keys, and the first is the one in RFC 7914"

local x = dev:buffer("float32", { 8, 16, 64, 64 }):fill(1)
local w = dev:buffer("float32", { 32, 16, 3, 3 }):fill(0.5)
local y = conv.conv2d(x, w, { padding = "same" })
assert(math.abs(y:get(8, 32, 1, 1) - 16 * 4 * 0.5) < 1e-3 and math.abs(y:get(8, 32, 2, 2) - 16 * 9 * 0.5) < 1e-3)
print(("conv2d: made %s, with the right sums"):format(y:describe()))

dev:set_limit "64MiB"
for _ = 1, 100 do
  dev:buffer("uint8", 16 << 20) -- dropped, and never freed by hand
end
print(("memory: 1600 MiB of garbage went through a limit of 64 MiB in %d collections"):format(dev:memory().collections))
print("and what cannot fit says why:\n" .. select(2, pcall(dev.buffer, dev, "uint8", 100 << 20)))
