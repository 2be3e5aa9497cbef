"""Prints the seconds a call of PyTorch's conv2d takes, with cuDNN's autotuning on and TF32 off.

Each argument is "batch,channels,side,outputs,filter,stride,padding,groups".
"""
import statistics
import sys
import time

import torch
from torch.nn.functional import conv2d

RUNS, CALLS = 5, 20

torch.backends.cudnn.benchmark = True
torch.backends.cudnn.allow_tf32 = False
torch.backends.cuda.matmul.allow_tf32 = False

for shape in sys.argv[1:]:
    batch, channels, side, outputs, size, stride, padding, groups = map(int, shape.split(","))
    x = torch.rand(batch, channels, side, side, device="cuda") * 2 - 1
    w = torch.rand(outputs, channels // groups, size, size, device="cuda") * 2 - 1
    times = []
    for run in range(RUNS + 1):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for call in range(CALLS):
            conv2d(x, w, None, stride, padding, 1, groups)
        torch.cuda.synchronize()
        times.append((time.perf_counter() - start) / CALLS)
    print("seconds", statistics.median(times[1:]), flush=True)
