-- The limits of some devices, for the planners, which need no real one.
local function card(fields)
  local info = { type = "gpu", clock_mhz = 1980, vector_width = 1, local_memory = 49152, max_group_size = 1024 }
  for key, value in pairs(fields) do
    info[key] = value
  end
  info.max_allocation, info.max_group_shape = info.memory // 4, { info.max_group_size, 64, 64 }
  return info
end

return {
  h100 = card { compute_units = 132, memory = 79 << 30, nvidia_architecture = 9, driver = "580.178" },
  a100 = card { name = "NVIDIA A100-SXM4-40GB", compute_units = 108, memory = 40 << 30, nvidia_architecture = 8 },
  geforce = card { name = "NVIDIA GeForce RTX 3080", compute_units = 68, memory = 10 << 30, nvidia_architecture = 8 },
  intel = card { vendor_id = 0x8086, compute_units = 24, clock_mhz = 1100, memory = 6 << 30, max_group_size = 256 },
  radeon = card {
    vendor_id = 0x1002,
    extensions = "cl_khr_fp16 cl_khr_subgroups",
    compute_units = 40,
    memory = 16 << 30,
    local_memory = 65536,
    max_group_size = 256,
    float64 = true,
  },
  small = card { compute_units = 4, memory = 1996000000, local_memory = 32768, max_group_size = 256 },
  tiny = card { compute_units = 1, memory = 1 << 26, local_memory = 1024, max_group_size = 16 },
  cpu = card { type = "cpu", compute_units = 8, memory = 16 << 30, vector_width = 8 },
}
