--- For kernels/matmul/hopper.cl, fitted to NVIDIA's H100 and H200.
return {
  -- Channels and pixels of a work-group.
  tiles = {
    whole = {
      { 256, 128 },
      { 192, 128 },
      { 160, 128 },
      { 128, 256 },
      { 128, 128 },
      { 128, 64 },
      { 96, 256 },
      { 64, 256 },
      { 64, 128 },
      { 64, 64 },
      { 32, 256 },
      { 32, 64 },
      { 16, 256 },
      { 16, 64 },
    },
    split = {
      { 128, 128 },
      { 96, 128 },
      { 64, 256 },
      { 64, 128 },
      { 64, 64 },
      { 32, 256 },
      { 32, 64 },
      { 16, 256 },
      { 16, 64 },
    }, -- it has two sets of sums
  },
  -- Microseconds for each thing that linalg/hopper/costs.lua counts, from bench/hopper_costs.lua.
  costs = {
    start = 5.41, -- of a launch, with its maps and its first loads
    last = 0.392, -- the share of a tile's results that nothing overlaps at the end
    tile = 0.222,
    result = 1.8e-06,
    result_byte = 9.44e-06,
    step = 0.105,
    product = 0.000286, -- for a slice of 64 pixels and one channel, on the tensor cores
    column = 0.000222, -- the same in local memory
    chain = 0.000199, -- and for a team that waits for it
    fetch = 0.011, -- for a slice of 64 pixels, as is the next
    split = 0.0317,
    byte = 1.13e-06, -- that a compute unit loads
    shared_byte = 1e-05, -- the same while all do
    row = 0.000802, -- of a patch
    latency = 0.787, -- of a load
    megabyte = 0.206,
    spilt = 0.0841, -- more for one that the cache does not hold
    repack = 4.5, -- measured apart, as is the next
    repacked_megabyte = 0.5,
  },
}
