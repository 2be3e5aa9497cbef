"""Prints the seconds that eager PyTorch takes for torchvision's ResNet-18, with its batch norm folded.

    network.py cuda|cpu default|tuned RUNS CALLS BATCH:PRECISION...

With "tuned", cuDNN tries its algorithms first. TF32 is allowed where the precision says so. The cases take turns.
"""
import statistics
import sys
import time

import torch
import torchvision
from torch.fx.experimental.optimization import fuse

device, settings, runs, calls, *cases = sys.argv[1:]
model = fuse(torchvision.models.resnet18().eval()).to(device)
assert not any(isinstance(module, torch.nn.BatchNorm2d) for module in model.modules())
torch.backends.cudnn.benchmark = settings == "tuned"
wait = torch.cuda.synchronize if device == "cuda" else lambda: None
times = {case: [] for case in cases}
with torch.inference_mode():
    for _ in range(int(runs)):
        for case in cases:
            batch, precision = case.split(":")
            torch.backends.cudnn.allow_tf32 = precision == "tf32"
            x = torch.randn(int(batch), 3, 224, 224, device=device)
            model(x)
            wait()
            start = time.perf_counter()
            for _ in range(int(calls)):
                model(x)
            wait()
            times[case].append((time.perf_counter() - start) / int(calls))
for case in cases:
    print("seconds", statistics.median(times[case]))
