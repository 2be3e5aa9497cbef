"""Times PyTorch's attention for bench/attention.lua: attention.py cuda|cpu DTYPE CASE..."""
import sys

import torch
from torch.nn.functional import scaled_dot_product_attention

import timing

CALLS = 20

place, dtype = sys.argv[1], getattr(torch, sys.argv[2])
for case in sys.argv[3:]:
    batch, heads, queries, keys, size = map(int, case.split(",")[:5])
    q, k, v = (
        torch.randn(batch, tokens, heads, size, device=place, dtype=dtype).transpose(1, 2)
        for tokens in (queries, keys, keys)
    )
    mask = torch.randn(batch, 1, 1, keys, device=place, dtype=dtype) if case.endswith("mask") else None

    def work():
        scaled_dot_product_attention(q, k, v, attn_mask=mask, is_causal=case.endswith("causal"))

    if place == "cpu":
        print("seconds", timing.seconds(work, CALLS, lambda: None))
        continue
    work()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(CALLS):
            work()
    print("seconds", timing.seconds(graph.replay, 1, torch.cuda.synchronize) / CALLS)
