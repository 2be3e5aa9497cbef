--- Writing a data directory in TMPDIR, beside computing the same number of labels.
local cl = require "lunacl"
local post = require "lunacl.post"
local scrypt = require "lunacl.scrypt"

local device = cl.device()
local count = device.type == "cpu" and 1 << 13 or 1 << 23
local folder, commitment = os.tmpname(), ("c"):rep(32)
os.remove(folder)

scrypt.labels(commitment, 0, count // 8)
local start = cl.now()
scrypt.labels(commitment, 0, count)
local computing = count / (cl.now() - start)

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
assert(post.verify { dir = folder, fraction = 100 * 200 / count })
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
