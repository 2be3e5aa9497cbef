--- For CPUs, fitted to PoCL with AVX2 and AVX-512. Times are in cycles.
return {
  arrays = {
    in_runs = true, -- each work-item loops over neighbouring elements, in a group of its own
    group = 1,
    plain_group = 1,
    span = 16384, -- elements of a work-item: enough to hide the cost of starting one
    gathering = 400, -- what a vector must save to be filled lane by lane, in the operations of array/cost.lua
    gathered_span = 32768, -- loads of a work-item that pools or resizes
    groups_per_unit = 8, -- so that the cores end at about the same time
    most_lanes = 512, -- totals that a fold keeps side by side: 4 KiB of doubles
    short_axis = 16, -- a loop over fewer elements is not worth making vectors of
    tile_bytes = 16384, -- of a transposing copy: half of a first-level cache
    tile_elements = 4096,
    tile_rows = 1,
    tile_items = 1,
    least_side = 1,
    least_transposed = 1 << 16, -- elements; fewer stay in the cache in any order
    least_blocked = 1 << 12, -- and fewer are not worth a program that transposes vectors
    block_tile = { 256, 16384 }, -- its rows and its elements for a work-item
    scan_items = 1,
    local_bins = 4096,
  },

  products = {
    registers = 1, -- so that a core has one work-group at a time
    work_items = 1,
    local_bytes = 0,
    cache_megabytes = 2,
    costs = require "lunacl.runtime.tuning.cpu_costs",
    panels = { { 4, 3 }, { 6, 2 }, { 8, 1 } }, -- channels and vectors of a work-item: 12 sums in 16 registers
    wide_panels = { { 6, 4 }, { 8, 3 }, { 8, 2 }, { 8, 1 } }, -- and up to 24 in the 32 of AVX-512
    workspace_bytes = 8 << 20, -- of a filter, unless its least is more
    fft = {
      in_vectors = true,
      group = 1,
      line_bytes = 256 << 10, -- on a work-item's stack
      cache_bytes = 4 << 20, -- of the pairs in one launch
      -- Microseconds of a call and a launch; of a core for a work-group, and for a cell in each stage and for each
      -- factor of 2 in a block. Those two are divided by the lanes to the power of `width`.
      costs = { call = 60, launch = 30, start = 0.4, stage = 0.004, level = 0.0048, width = 1, spilt = 1.25 },
    },
    outer = {
      tile_in_16 = { 4, 3 }, -- pixels and vectors: 12 sums in the 16 registers of AVX2
      tile_in_32 = { 6, 4 }, -- and up to 24 in the 32 of AVX-512 and NEON
      depths = 256, -- of a chunk
      least_pixels = 96, -- of a block: fewer would pass over the weights quicker than memory brings them
      most_pixels = 288,
      block_bytes = 256 << 10, -- of a block's inputs, which should stay in the second-level cache
      ahead = 2048, -- elements of x: they take about as long to multiply as memory takes to answer
      waits = { 1, 0.25 }, -- see lunacl.Sharing, for the next too
      slack = 0.3,
      workspace_bytes = 64 << 20, -- of weights that are repacked at each call
    },
    winograd = {
      sides = { 4, 2 }, -- of a tile of outputs
      least_tiles = { 12, 36 }, -- of a block, if the weights take less than `cached_bytes` and if more
      cached_bytes = 512 << 10,
      waits = { 2, 0.25 },
      items = 4, -- the most for each core, so that a quicker core can take more
      tasks = 16, -- the fewest that such a work-item has, since its workspace starts cold
      most_tiles = 96,
      block_bytes = 256 << 10, -- of a block's transformed inputs and products
    },
    staging = { bytes = 8 << 20, launch = 10, megabyte = 130 }, -- as for a GPU
    panel_channels = 264,
    panel_bytes = 18432, -- leaves room for the weights in a first-level cache of 32 KiB
    channelwise = {
      tiles = { { 4, 2 }, { 7, 1 }, { 2, 2 } }, -- columns and rows of a work-item, for 16 registers
      wide_tiles = { { 7, 2 }, { 4, 4 }, { 2, 2 } }, -- and for 32
      whole_taps = 9, -- weights that stay in registers
      weight_bytes = 16384, -- of a slice: half of a first-level cache
    },
    lines = { { 8, 32 }, { 2, 32 } }, -- vectors and rows of a work-item
    sweeps = { { 7, 1 }, { 7, 2 } }, -- rows of a strip, and how many times narrower its vectors are
  },

  scrypt = {
    fetch = 400, -- of a table entry from memory
    hashing_group = 8,
    serial = { latency = 220, issue = 0 },
    wide = { latency = 500, issue = 0 },
  },
}
