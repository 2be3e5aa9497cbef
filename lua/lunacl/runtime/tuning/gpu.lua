--- For GPUs and accelerators, fitted to NVIDIA's H100 and H200. Times are in cycles.
local MMA_TILES = { { 64, 128, 128 }, { 64, 64, 128 }, { 32, 64, 128 } }
local WGMMA_TILES = {
  { 256, 128, 256 },
  { 192, 128, 256 },
  { 128, 128, 256 },
  { 128, 128, 128 },
  { 128, 64, 128 },
  { 96, 64, 128 },
  { 64, 128, 128 },
  { 64, 64, 128 },
  { 32, 128, 128 },
  { 32, 64, 128 },
  { 16, 64, 128 },
}

return {
  arrays = {
    group = 256,
    plain_group = 64,
    span = 16, -- elements of a work-item in take and histogram
    gathered_span = 16, -- loads of a work-item that pools or resizes
    groups_per_unit = 16, -- several rounds of groups, so that the last, which is not full, matters little
    vector_bytes = 16, -- the widest load
    most_lanes = 16,
    items = 8, -- single elements that a work-item has in flight, shared among the operands
    vector_items = 1, -- and vectors
    unroll = 8, -- the same two for a fold
    vector_unroll = 4,
    -- For rows of up to so many steps: how many a work-item folds, and its loads in flight for each. A team reads a row
    -- in one round, so these leave few loads idle.
    short_rows = {
      { steps = 4, slots = 4, unroll = 4 },
      { steps = 12, slots = 2, unroll = 6 },
      { steps = 16, slots = 1, unroll = 16 },
      { steps = 24, slots = 1, unroll = 12 },
      { steps = 512, slots = 1, unroll = 16 },
    },
    fold_lanes = 8, -- more totals than this would crowd the registers
    least_steps = 4, -- of a work-item before a team of up to `warp` grows
    ample_steps = 32, -- and before a larger one does
    warp = 32,
    narrowest = 4, -- rows side by side in a group, where a fold is too small to fill the card
    lone_rounds = 6, -- of a work-item's loads, that take as long as a second launch
    merging_items = 512, -- for each compute unit, in the second launch of a fold
    tile_bytes = 16384, -- the most that a tile of a transposing copy has, as is the next
    tile_elements = 8192,
    tile_rows = 128, -- long stores waste least where they start within a line of memory
    tile_items = 16, -- loads in flight
    least_side = 8, -- a shorter one is transposed in registers
    least_transposed = 1 << 14, -- elements; the launch takes longer than fewer do in any order
    scan_items = 4,
    sort_bytes = 120, -- of keys and places for a work-item, in local memory
    sort_items = 15,
    local_bins = 4096,
    radix = { -- the first two by the bytes of an element
      -- Keys of a work-item: what 64 registers hold, or with places, 48 KiB of local memory.
      items = { values = { 24, 24, [4] = 24, [8] = 16 }, places = { 19, 19, [4] = 19, [8] = 12 } },
      least = { 1 << 13, 1 << 14, [4] = 1 << 15, [8] = 1 << 17 }, -- elements of a row; fewer are merged sooner
      counters = 4, -- work-groups that count digits, for each compute unit
    },
    chain = {
      least = 1 << 14, -- elements of a row: two tiles
      lag_bytes = 11 << 20, -- more than the running groups hold, and little enough to stay in the second-level cache
      mask_lag = 1024, -- the same in tiles, for a mask, which takes little of the cache
      most_lanes = 8,
      vector_items = 6, -- of a work-item, as are the next three
      single_items = 16,
      mask_items = 16,
      strided_items = 8,
    },
    few_vectors = 512, -- for each compute unit: with no more, only the wait counts, and each work-item holds one
    held_items = { 3, 4, 8 }, -- vectors of a row in a work-item's registers: few builds, and at most a third idle
  },

  products = {
    registers = 65536, -- of a compute unit, as are the next two
    work_items = 2048,
    local_bytes = 228 * 1024,
    cache_megabytes = 24, -- half of the second-level cache: what lies in the far half is copied to the near one
    costs = require "lunacl.runtime.tuning.gpu_costs",
    -- A layer's copies in another layout: their most bytes at a time, and microseconds for a launch and a megabyte.
    staging = { bytes = 64 << 20, launch = 5, megabyte = 0.65 },
    -- Channels and pixels of a work-group, and the same of a work-item.
    tiles = {

      { 64, 128, 8, 8 },
      { 64, 64, 8, 4 },
      { 32, 128, 8, 4 },
      { 32, 64, 4, 4 },
      { 16, 128, 4, 4 },
    },
    item_registers = { [16] = 72, [32] = 120, [64] = 168 }, -- by a work-item's sums
    stages = { -- of conv/stages.lua
      workspace_bytes = 256 << 20,
      launch = 2.5, -- microseconds on the card, and the next on the host
      call = 5,
      megabyte = 0.33, -- to pass, with so many compute units
      compute_units = 132,
      consumer = 1.5, -- times as long on other cards than a data centre's, which have less memory speed for each lane
    },
    -- Channels, pixels and work-items of a work-group.
    mma = { split = MMA_TILES, tf32 = MMA_TILES, half = MMA_TILES },
    wgmma = {
      split = { -- it has two sets of sums in its registers
        { 128, 128, 256 },
        { 96, 128, 256 },
        { 64, 128, 256 },
        { 96, 64, 128 },
        { 64, 64, 128 },
        { 32, 128, 128 },
        { 32, 64, 128 },
        { 16, 64, 128 },
      },
      tf32 = WGMMA_TILES,
      half = WGMMA_TILES,
    },
    workspace_bytes = 64 << 20, -- of a filter, unless its least is more
    fft = { -- as in cpu.lua
      group = 256,
      line_bytes = 32 << 10,
      cache_bytes = 64 << 20,
      costs = { call = 90, launch = 2, start = 0.14, stage = 0.0013, level = 0.00019, width = 0.09, spilt = 1 },
    },
    channelwise = {
      tiles = { { 7, 1, 8 }, { 7, 1, 4 }, { 4, 2, 4 }, { 2, 1, 4 } }, -- columns, rows and most lanes
      -- Columns, most lanes, and turns that loads are ahead, by the most products of an output. The first that fits.
      strips = { { 2, 4, 2, depth = 9 }, { 4, 2, 1, depth = 49 } },
      strip_items = 512, -- for each compute unit, before strips grow taller
      tallest = 32,
      whole_taps = 9, -- weights that stay in registers
      group = 128,
    },
    shallow = {
      patch_bytes = 26624, -- larger ones were no quicker
      groups_per_unit = 4, -- before tiles grow
      most_tiles = 4, -- that share one loading of the weights
    },
    dots = { { 1, 128 }, { 5, 128 }, { 9, 128 } }, -- pixels and work-items of a work-group
    thin = { 1, 4, 6 }, -- a work-item's rows
    -- A work-item's rows and channels.
    strips = { { 1, 1 }, { 4, 1 }, { 7, 1 }, { 14, 1 }, { 14, 3 }, { 1, 4 }, { 7, 4 }, { 4, 8 }, { 4, 16 } },
    -- A team is work-items across and down, and teams a group. An item is a work-item's columns, rows
    -- and output channels.
    windows = {
      { team = { 128, 1, 1 }, items = { { 4, 1, 1 }, { 4, 1, 4 } } },
      { team = { 32, 1, 4 }, items = { { 4, 1, 1 }, { 4, 1, 4 } } },
      { team = { 16, 8, 1 }, items = { { 4, 1, 1 }, { 4, 4, 1 }, { 4, 7, 1 }, { 8, 4, 1 } } },
      { team = { 16, 4, 2 }, items = { { 4, 2, 1 }, { 4, 1, 4 }, { 4, 1, 8 } } },
      { team = { 8, 8, 2 }, items = { { 4, 1, 1 }, { 4, 4, 1 }, { 4, 1, 4 } } },
      { team = { 4, 4, 8 }, items = { { 4, 2, 1 }, { 4, 4, 1 } } },
      { team = { 2, 4, 16 }, items = { { 4, 2, 1 } } },
    },
  },

  scrypt = {
    fetch = 1200, -- of a table entry from memory
    registers = 65536, -- of a compute unit
    hashing_group = 64,
    -- In seconds: to allocate and wipe a byte; to load the driver, open the card and fetch cached kernels;
    -- and the least that any known card takes for one core of Salsa20, and for a call.
    byte_seconds = 2e-12,
    start_seconds = 0.5,
    least_core_seconds = 250e-9,
    least_call_seconds = 0.002,
    serial = { latency = 1700, issue = 26, resident = 256 },
    quad = { latency = 830, issue = 10 },
    quad_ptx = { latency = 540, issue = 5.9 },
    staged = { latency = 950, issue = 4.9, resident = 512 },
    staged_ptx = { latency = 750, issue = 4.7, resident = 512 },
    solo = { latency = 740, issue = 5.4, resident = 256 },
    in_local = { latency = 785, bytes = 227 << 10 }, -- Hopper's local memory, of which it tells 48 KiB
  },
}
