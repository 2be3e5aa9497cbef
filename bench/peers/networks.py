"""Prints what PyTorch takes for one of the networks of bench/support/networks.lua.

    networks.py cuda|cpu float32|tf32|float16 NAME BATCH,HEIGHT,WIDTH

"eager" and "peak" are with its default settings, and the peak leaves out the weights. "best" is the quicker of its two
layouts, with cuDNN trying its algorithms, replayed as a CUDA graph.
"""
import sys

import torch
from torch.nn import functional

from timing import seconds

device, kind, name, shape = sys.argv[1:]
dtype = torch.float16 if kind == "float16" else torch.float32
torch.backends.cudnn.allow_tf32 = kind == "tf32"
layout = torch.contiguous_format


def layer(inputs, outputs, taps, stride=1, groups=1):
    w = torch.randn(outputs, inputs // groups, taps, taps, device=device, dtype=dtype)
    w = (w * (inputs // groups * taps * taps) ** -0.5).contiguous(memory_format=layout)
    bias = torch.randn(outputs, device=device, dtype=dtype) * 0.1
    return lambda x: functional.conv2d(x, w, bias, stride, taps // 2, 1, groups)


def activated(activation, *settings):
    own = layer(*settings)
    return lambda x: activation(own(x), inplace=True)


def chain(*layers):
    def run(x):
        for own in layers:
            x = own(x)
        return x

    return run


def classifier(features):
    return chain(lambda x: x.mean((2, 3), keepdim=True), layer(features, 1000, 1))


def residual(main, shortcut=lambda x: x):
    return lambda x: main(x).add_(shortcut(x))


def resnet50():
    relu, inputs = functional.relu, 64
    layers = [activated(relu, 3, 64, 7, 2), lambda x: functional.max_pool2d(x, 3, 2, 1)]
    for stage, blocks in enumerate((3, 4, 6, 3)):
        for block in range(blocks):
            width, stride = 64 << stage, 2 if stage and not block else 1
            narrow = activated(relu, inputs, width, 1), activated(relu, width, width, 3, stride)
            main = chain(*narrow, layer(width, 4 * width, 1))
            layers += [residual(main) if block else residual(main, layer(inputs, 4 * width, 1, stride)), torch.relu_]
            inputs = 4 * width
    return chain(*layers, classifier(inputs))


def mobilenet():
    silu, inputs = functional.silu, 32
    layers = [activated(silu, 3, 32, 3, 2)]
    stages = zip((1, 6, 6, 6, 6, 6, 6), (16, 24, 32, 64, 96, 160, 320), (1, 2, 3, 4, 3, 3, 1), (1, 2, 2, 2, 1, 2, 1))
    for expansion, outputs, blocks, stride in stages:
        for block in range(blocks):
            width = inputs * expansion
            expand = [activated(silu, inputs, width, 1)] if expansion > 1 else []
            depthwise = activated(silu, width, width, 3, 1 if block else stride, width)
            main = chain(*expand, depthwise, layer(width, outputs, 1))
            layers.append(residual(main) if block else main)
            inputs = outputs
    return chain(*layers, activated(silu, inputs, 1280, 1), classifier(1280))


def upscaler():
    layers = []
    for i in range(17):
        slope = torch.randn(64, device=device, dtype=dtype) * 0.2
        layers += [layer(64 if i else 3, 64, 3), lambda x, slope=slope: functional.prelu(x, slope)]
    return chain(*layers, layer(64, 48, 3), lambda x: functional.pixel_shuffle(x, 4))


def unet():
    def pair(inputs, outputs):
        return activated(functional.relu, inputs, outputs, 3), activated(functional.relu, outputs, outputs, 3)

    def level(inputs, width):
        if width == 256:
            return pair(inputs, width)
        below = chain(lambda x: functional.max_pool2d(x, 2), *level(width, 2 * width))

        def join(skip):
            return torch.cat((skip, functional.interpolate(below(skip), skip.shape[2:])), 1)

        return *pair(inputs, width), join, *pair(3 * width, width)

    return chain(*level(3, 32), layer(32, 3, 1))


def picture():
    batch, height, width = map(int, shape.split(","))
    return torch.randn(batch, 3, height, width, device=device, dtype=dtype).contiguous(memory_format=layout)


def replay(net, x):
    net(x)
    if device == "cpu":
        return lambda: net(x)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        net(x)
    return graph.replay


wait = torch.cuda.synchronize if device == "cuda" else lambda: None
make = {own.__name__: own for own in (resnet50, mobilenet, upscaler, unet)}[name]
with torch.inference_mode():
    net = make()
    if device == "cuda":
        weights = torch.cuda.memory_allocated()
        torch.cuda.reset_peak_memory_stats()
    x = picture()
    print("eager is", seconds(lambda: net(x), 20, wait))
    if device == "cuda":
        print("peak is", torch.cuda.max_memory_allocated() - weights)
    torch.backends.cudnn.benchmark, times = True, []
    for layout in torch.contiguous_format, torch.channels_last:
        net, x = make(), picture()
        times.append(seconds(replay(net, x), 20, wait))
    print("best is", min(times))
