"""Seconds of PyTorch's transfers of so many bytes: .cpu(), a copy to pinned memory, and one from it."""
import sys

import torch
from timing import seconds

for size in map(int, sys.argv[1:]):
    x = torch.randint(0, 256, (size,), dtype=torch.uint8, device="cuda")
    pinned = torch.empty(size, dtype=torch.uint8, pin_memory=True)
    works = (x.cpu, lambda: pinned.copy_(x), lambda: x.copy_(pinned))
    print("seconds", size, *(seconds(work, max(1, (16 << 20) // size), torch.cuda.synchronize) for work in works))
