"""Prints the seconds that CuPy takes for each filter, with its default settings.

Its argument has a word for each case: "dense:shape:taps" or "gaussian:shape:sigmas", with commas in the lists.
A dense filter has two times: fftconvolve's and oaconvolve's.
"""
import sys

import cupy
from cupyx.scipy import ndimage, signal

from timing import seconds

wait = cupy.cuda.Device().synchronize
for argument in sys.argv[1].split():
    kind, shape, sizes = argument.split(":")
    x = cupy.random.random([int(n) for n in shape.split(",")], dtype="float32")
    sizes = [float(n) for n in sizes.split(",")]
    if kind == "gaussian":
        works = [lambda: ndimage.gaussian_filter(x, [0] * (x.ndim - len(sizes)) + sizes)]
    else:
        taps = cupy.random.random([1] * (x.ndim - len(sizes)) + [int(n) for n in sizes], dtype="float32")
        works = [lambda each=each: each(x, taps, "same") for each in (signal.fftconvolve, signal.oaconvolve)]
    print("seconds", *(seconds(work, 10, wait) for work in works), flush=True)
    cupy.get_default_memory_pool().free_all_blocks()
