--- Microseconds, written by bench/fit_costs.py. A pair is for a compute unit to issue one of what a work-group
--- counts, and for a work-group to wait for it.
return {
  common = {
    call = 5.06,
    second_launch = 0,
    start = 12.5,
    merge = 0,
    part = 0,
    workspace = 0,
    megabyte = 55.1,
    spilt = 12.1,
  },
  panel = {
    start = { 0.00504, 0 },
    load = { 0.000206, 5.89e-05 },
    gather = { 0.00964, 0 },
    product = { 0.000206, 0 },
    read = { 2.23e-05, 0 },
    pack = { 0.000577, 0 },
    store = { 0.0128, 0 },
  },
  lines = {
    start = { 0.0344, 0 },
    load = { 0.0227, 0 },
    overhang = { 0.000189, 0 },
    tap_row = { 0.000787, 0 },
    tap = { 0.000164, 0 },
  },
  sweeps = {
    start = { 0.0349, 0 },
    column = { 0.00499, 0 },
    load = { 4.07e-05, 0 },
    product = { 0, 0 },
    store = { 0.000294, 0 },
  },
}
