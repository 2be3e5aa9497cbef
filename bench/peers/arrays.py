"""Prints the seconds that an array operation takes in PyTorch and in CuPy, with their default settings.

Its argument has a word for each case: "operation:dtype:shape:axes:calls", with commas in the lists and axes from 1.
"""
import sys

import cupy
import torch

import timing


@cupy.fuse()
def five(x, y):
    return cupy.abs((x * 2 + 1) * y - 3)


# Each for PyTorch, and then for CuPy.
OPERATIONS = {
    "add": (lambda x, y, axes: x + y,) * 2,
    "add_row": (lambda x, y, axes: x + y[0],) * 2,
    "exp": (lambda x, y, axes: x.exp(), lambda x, y, axes: cupy.exp(x)),
    "five": (lambda x, y, axes: ((x * 2 + 1) * y - 3).abs(), lambda x, y, axes: five(x, y)),
    "crop": (lambda x, y, axes: x[1:-1, 1:-1].contiguous(), lambda x, y, axes: x[1:-1, 1:-1].copy()),
    "transpose": (lambda x, y, axes: x.permute(axes).contiguous(), lambda x, y, axes: x.transpose(axes).copy(order="C")),
    "sum": (lambda x, y, axes: x.sum(axes), lambda x, y, axes: x.sum(axes)),
    "max": (lambda x, y, axes: x.amax(axes), lambda x, y, axes: x.max(axes)),
    "argmax": (lambda x, y, axes: x.argmax(axes[0]),) * 2,
    "var": (lambda x, y, axes: x.var(axes, correction=0), lambda x, y, axes: x.var(axes)),
    "cumsum": (lambda x, y, axes: x.cumsum(axes[0]),) * 2,
    "sort": (lambda x, y, axes: x.sort(axes[0]), lambda x, y, axes: cupy.sort(x, axes[0])),
    "argsort": (lambda x, y, axes: x.argsort(axes[0]), lambda x, y, axes: cupy.argsort(x, axes[0])),
    "topk": (lambda x, y, axes: x.topk(5), None),
    "histogram": (lambda x, y, axes: x.histc(256, 0, 1), lambda x, y, axes: cupy.histogram(x, 256, (0, 1))),
    "mask": (lambda x, y, axes: x[x > 0.5],) * 2,
}


def seconds(work, calls, *operands):
    return timing.seconds(lambda: work(*operands), calls, torch.cuda.synchronize)


for argument in sys.argv[1].split():
    name, dtype, shape, axes, calls = argument.split(":")
    shape, axes = [int(n) for n in shape.split(",")], tuple(int(n) - 1 for n in axes.split(",") if n)
    x, y = ((torch.rand(shape, device="cuda") * (255 if dtype == "uint8" else 2**30 if "int" in dtype else 1)).to(getattr(torch, dtype)) for _ in "xy")
    in_torch, in_cupy = OPERATIONS[name]
    print("seconds", seconds(in_torch, int(calls), x, y, axes),
          in_cupy and seconds(in_cupy, int(calls), cupy.asarray(x), cupy.asarray(y), axes), flush=True)
    del x, y
    torch.cuda.empty_cache()
    cupy.get_default_memory_pool().free_all_blocks()
