--- Microseconds, written by bench/fit_costs.py. A pair is for a compute unit to issue one of what a work-group
--- counts, and for a work-group to wait for it.
return {
  common = {
    call = 2.43,
    second_launch = 0,
    start = 7.74,
    merge = 0,
    part = 0,
    workspace = 0,
    megabyte = 60.1,
    spilt = 0,
  },
  panel = {
    start = { 0.0934, 0 },
    load = { 0.00111, 5.83e-05 },
    gather = { 0.0265, 8.47e-07 },
    product = { 7.32e-05, 5.43e-07 },
    read = { 0.000287, 1.33e-06 },
    pack = { 0.00132, 0 },
    store = { 0.0105, 0 },
  },
  outer = {
    tile = { 0.02, 0 },
    product = { 1.35e-04, 0 },
    read = { 4e-05, 0 },
    far = { 0.0025, 0 },
    stage = { 0.0005, 0 },
    store = { 0.001, 0 },
    scatter = { 0.001, 0 },
    copy = { 0.0002, 0 },
    pack = { 0.0005, 0 },
  },
  lines = {
    start = { 0.0504, 0 },
    load = { 0.0194, 0 },
    overhang = { 0.000197, 0 },
    tap_row = { 0.00174, 0 },
    tap = { 0.000511, 0 },
  },
  sweeps = {
    start = { 0.00289, 0 },
    column = { 0.00302, 0 },
    load = { 0.000855, 1.28e-07 },
    product = { 0.00031, 4.33e-08 },
    store = { 0.00585, 1.01e-06 },
  },
}
