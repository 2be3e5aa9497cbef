--- Writing a data directory in TMPDIR, beside computing the same number of labels, and verifying it.
local cl = require "lunacl"
local post = require "lunacl.post"
local scrypt = require "lunacl.scrypt"

local device = cl.device()

--- On a GPU, as many labels as the default sample of four units: 0.2% of 2^34.
local count = device.type == "cpu" and 1 << 13 or 34359736
local folder, commitment = os.tmpname(), ("c"):rep(32)
os.remove(folder)

scrypt.labels(commitment, 0, count // 32)
local start = cl.now()
scrypt.labels(commitment, 0, count // 4)
local computing = count // 4 / (cl.now() - start)

start = cl.now()
post.init {
  dir = folder,
  node_id = ("01"):rep(32),
  commitment_atx_id = ("02"):rep(32),
  num_units = 4,
  labels_per_unit = count // 4,
  max_file_size = count * 16 // 4,
}
local writing = count / (cl.now() - start)

start = cl.now()
assert(post.verify { dir = folder, fraction = 100, device = device })
local verifying = cl.now() - start

local on_host = math.min(count, 100000)
start = cl.now()
assert(post.verify { dir = folder, fraction = 100 * on_host / count })
local host_rate = on_host / (cl.now() - start)

post.reset { dir = folder }
os.remove(folder)
print(
  ("post.init on %s: %.0f labels/s, %.0f%% of scrypt.labels's %.0f"):format(
    device.name,
    writing,
    100 * writing / computing,
    computing
  )
)
print(("post.verify of %d labels on it: %.1f s; on the host: %.0f labels/s"):format(count, verifying, host_rate))
