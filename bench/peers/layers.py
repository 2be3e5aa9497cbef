"""Prints the seconds that PyTorch takes on a card for each job in a JSON file, with cuDNN and cuBLAS at their best.

    layers.py JOBS.json LEAST_SECONDS

bench/support/jobs.lua describes a job. cuDNN tries its algorithms in both layouts, and may use TF32 only if the job
allows it. A job that is quicker than LEAST_SECONDS gets 0, and so does the same layer at any smaller batch.
"""
import json
import statistics
import sys
import time

import torch
import torch.nn.functional as F

RUNS, MOST_CALLS, RUN_SECONDS = 5, 20, 0.002
LAYOUTS = {4: torch.channels_last, 5: torch.channels_last_3d}


def call_of(job, is_channels_last):
    def draw(shape):
        layout = LAYOUTS[len(shape)] if is_channels_last else torch.contiguous_format
        return torch.empty(shape, device="cuda", dtype=getattr(torch, job["dtype"]), memory_format=layout).uniform_(-1, 1)

    operation, axes = job["operation"], len(job["w"]) - 2
    if operation == "matmul":
        a, b = draw(job["x"]), draw(job["w"])
        return lambda: torch.matmul(a, b)
    more = [1] * (axes == 1)  # only pictures and volumes can have channels last
    x, w = (draw(shape[:2] + more + shape[2:]) for shape in (job["x"], job["w"]))
    values = (job["options"].get(name, 1) for name in ("stride", "padding", "dilation"))
    stride, padding, dilation = ([value] * axes if isinstance(value, int) else value for value in values)
    stride, padding, dilation = more + stride, [0] * len(more) + padding, more + dilation
    axes, groups = len(stride), job["options"].get("groups", 1)
    if operation == "transposed":
        return lambda: getattr(F, f"conv_transpose{axes}d")(x, w, None, stride, padding, 0, groups, dilation)
    layer = getattr(F, f"conv{axes}d")
    if operation == "conv":
        return lambda: layer(x, w, None, stride, padding, dilation, groups)
    dy = draw(layer(x.to("meta"), w.to("meta"), None, stride, padding, dilation, groups).shape)
    wanted = [operation == "input_gradient", operation == "weight_gradient", False]
    backward = torch.ops.aten.convolution_backward.default
    return lambda: backward(dy, x, w, None, stride, padding, dilation, False, [0] * axes, groups, wanted)


def seconds_of(call, calls):
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(calls):
        call()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / calls


def best_of(job, least):
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = job.get("precision") == "tf32"
    best = float("inf")
    for is_channels_last in (False,) if job["operation"] == "matmul" else (True, False):
        call = call_of(job, is_channels_last)
        call()
        calls = max(2, min(MOST_CALLS, int(RUN_SECONDS / seconds_of(call, 1))))
        best = min(best, statistics.median(seconds_of(call, calls) for _ in range(RUNS)))
        if best < least:
            return 0
    return best


torch.backends.cudnn.benchmark = True
with open(sys.argv[1]) as file, torch.no_grad():
    jobs, too_quick = json.load(file), set()
    for job in sorted(jobs, key=lambda job: -job["x"][0]):
        layer = json.dumps({**job, "x": job["x"][1:]}, sort_keys=True)
        job["seconds"] = 0 if layer in too_quick else best_of(job, float(sys.argv[2]))
        if not job["seconds"]:
            too_quick.add(layer)
    for job in jobs:
        print("seconds", job["seconds"])
