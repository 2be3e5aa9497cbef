"""Prints the seconds that PyTorch takes on a card for each job in a JSON file, with cuDNN and cuBLAS at their best.

    layers.py JOBS.json LEAST_SECONDS TUNING_SECONDS

bench/support/jobs.lua describes a job. cuDNN tries its algorithms in both layouts, and may use TF32 only if the job
allows it. A job that is quicker than LEAST_SECONDS gets 0, and so does the same layer at any smaller batch,
and any that has not been reached after TUNING_SECONDS.
Tuning is mostly the host's work, so several processes do it at once. Then they take turns to time.
"""
import itertools
import json
import multiprocessing
import statistics
import sys
import time

import torch
import torch.nn.functional as F

RUNS, MOST_CALLS, RUN_SECONDS = 5, 20, 0.002
WORKERS = 6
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


def layouts_of(job):
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = job.get("precision") == "tf32"
    return (call_of(job, last) for last in ((False,) if job["operation"] == "matmul" else (True, False)))


def runs_of(call):
    call()
    calls = max(2, min(MOST_CALLS, int(RUN_SECONDS / seconds_of(call, 1))))
    return [seconds_of(call, calls) for _ in range(RUNS)]


def is_too_quick(call, least):
    """This tunes the call. Other workers can only make it seem slower."""
    call()
    return min(seconds_of(call, 8) for _ in range(2)) < least


@torch.no_grad()
def work(layers, least, tuned, turn, seconds):
    torch.backends.cudnn.benchmark = True
    torch.cuda.set_per_process_memory_fraction(0.9 / WORKERS)  # or the first to try a workspace takes all
    counted, deadline = [], time.monotonic() + float(sys.argv[3])
    try:
        for batches in itertools.takewhile(lambda _: time.monotonic() < deadline, layers):
            for number, job in sorted(batches, key=lambda pair: -pair[1]["x"][0]):
                if any(is_too_quick(call, least) for call in layouts_of(job)):
                    break
                counted.append((number, job))
    finally:
        tuned.wait()
    with turn:
        for number, job in counted:
            seconds[number] = min(statistics.median(runs_of(call)) for call in layouts_of(job))


if __name__ == "__main__":
    with open(sys.argv[1]) as file:
        jobs, least, layers = json.load(file), float(sys.argv[2]), {}
    for number, job in enumerate(jobs):
        layers.setdefault(json.dumps({**job, "x": job["x"][1:]}, sort_keys=True), []).append((number, job))
    tuned, turn, seconds = multiprocessing.Barrier(WORKERS), multiprocessing.Lock(), multiprocessing.Array("d", len(jobs))
    shares = (list(layers.values())[i::WORKERS] for i in range(WORKERS))
    workers = [multiprocessing.Process(target=work, args=(share, least, tuned, turn, seconds)) for share in shares]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    for own in seconds:
        print("seconds", own if own >= least else 0)
    if any(worker.exitcode for worker in workers):
        sys.exit("a worker has failed")
