"""Prints the seconds that eager PyTorch takes for torchvision's ResNet-18, with its batch norm folded.

    network.py cuda|cpu default|tuned BATCH:PRECISION...

With "tuned", cuDNN tries its algorithms first. TF32 is allowed where the precision says so.
"""
import sys

import torch
import torchvision
from torch.fx.experimental.optimization import fuse

from timing import seconds

device, settings, *cases = sys.argv[1:]
model = fuse(torchvision.models.resnet18().eval()).to(device)
assert not any(isinstance(module, torch.nn.BatchNorm2d) for module in model.modules())
torch.backends.cudnn.benchmark = settings == "tuned"
with torch.inference_mode():
    for case in cases:
        batch, precision = case.split(":")
        torch.backends.cudnn.allow_tf32 = precision == "tf32"
        x = torch.randn(int(batch), 3, 224, 224, device=device)
        print("seconds", seconds(lambda: model(x), 20, torch.cuda.synchronize if device == "cuda" else lambda: None))
