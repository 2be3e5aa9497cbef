"""Prints the seconds that PyTorch takes for each job in a JSON file: cuDNN and cuBLAS on a card, else oneDNN.

    layers.py JOBS.json cuda|cpu tuned|default

bench/support/jobs.lua describes a job. With "tuned", cuDNN tries its algorithms on each job first, and may use TF32
only if the job allows it; a CPU takes oneDNN for every layer, where PyTorch would pass it over for small ones. With "default", PyTorch's settings are left alone.
"""
import json
import statistics
import sys
import time

import torch
import torch.nn.functional as F

RUNS, MOST_CALLS, RUN_SECONDS = 5, 20, 0.002

path, device, settings = sys.argv[1:]
wait = torch.cuda.synchronize if device == "cuda" else lambda: None


def draw(shape, dtype):
    return torch.empty(shape, device=device, dtype=dtype).uniform_(-1, 1)


def call_of(job):
    dtype, operation, axes = getattr(torch, job["dtype"]), job["operation"], len(job["w"]) - 2
    x, w = draw(job["x"], dtype), draw(job["w"], dtype)
    if operation == "matmul":
        return lambda: torch.matmul(x, w)
    stride, padding, dilation, groups = (job["options"].get(name, 1) for name in ("stride", "padding", "dilation", "groups"))
    stride, padding, dilation = ([value] * axes if isinstance(value, int) else value for value in (stride, padding, dilation))
    if operation == "transposed":
        layer = getattr(F, f"conv_transpose{axes}d")
        return lambda: layer(x, w, None, stride, padding, 0, groups, dilation)
    layer = getattr(F, f"conv{axes}d")
    if operation == "conv" and device == "cpu" and settings == "tuned":
        return lambda: torch.mkldnn_convolution(x, w, None, padding, stride, dilation, groups)
    if operation == "conv":
        return lambda: layer(x, w, None, stride, padding, dilation, groups)
    dy = draw(layer(x.to("meta"), w.to("meta"), None, stride, padding, dilation, groups).shape, dtype)
    wanted, backward = [operation == "input_gradient", operation == "weight_gradient", False], torch.ops.aten.convolution_backward.default
    return lambda: backward(dy, x, w, None, stride, padding, dilation, False, [0] * axes, groups, wanted)


def seconds_of(call, calls):
    wait()
    start = time.perf_counter()
    for _ in range(calls):
        call()
    wait()
    return (time.perf_counter() - start) / calls


with open(path) as file, torch.no_grad():
    for job in json.load(file):
        if settings == "tuned":
            torch.backends.cudnn.benchmark = True
            torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = job.get("precision") == "tf32"
        call = call_of(job)
        call()
        calls = max(2, min(MOST_CALLS, int(RUN_SECONDS / seconds_of(call, 1))))
        print("seconds", statistics.median(seconds_of(call, calls) for _ in range(RUNS)), flush=True)
