"""A model of bench/models.lua in PyTorch, with random weights.

    models_pytorch.py FOLDER/NAME [SIGNAL float32|tf32|float16...]

It fills the folder as .ci/models does, unless that is there, with PyTorch's answers; the second input is for a GPU.
With precisions, it then captures a CUDA graph of each input in two layouts, with cuDNN trying its algorithms. Once the
file SIGNAL exists, it prints the seconds of the quicker one. So many can get ready at once, and be timed in turn.
"""
import copy
import os
import sys
import time
from pathlib import Path

import numpy
import torch
import torchvision
from torch.fx.experimental.optimization import fuse

from timing import seconds

sys.path.append(str(Path(__file__).parents[2] / "spec" / "models"))
from architectures import BATCH, BATCH_AND_SIDES, MiniLM, Upscaler, WhisperEncoder, export, names, unet

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def classifier(name):
    """With its batch norms folded, as the exporter folds them. Those have seen a batch, and so keep the activations
    near 1. Their shift keeps a network that has learnt nothing from magnifying each rounding."""
    model = torchvision.models.get_model(name)
    for part in model.modules():
        if isinstance(part, torch.nn.BatchNorm2d):
            part.momentum = 1
            part.weight.data.fill_(0.5)
            part.bias.data.fill_(0.5)
        elif hasattr(part, "layer_scale"):
            part.layer_scale.data.fill_(0.3)  # ConvNeXt starts it so low that its blocks would not matter
    with torch.no_grad():
        model(torch.rand(4, 3, 96, 96))
    return fuse(model.eval())


def vit():
    """torchvision starts the last layer at zero, which would make any result look right."""
    model = torchvision.models.vit_b_16()
    model.heads.head.reset_parameters()
    return model


# How to make each, the axes that vary, and two shapes of its input.
MODELS = {
    "minilm": (MiniLM, {0: "batch", 1: "tokens"}, (1, 32), (64, 128)),
    "vit": (vit, BATCH, (1, 3, 224, 224), (32, 3, 224, 224)),
    "whisper-encoder": (WhisperEncoder, BATCH, (1, 80, 3000), (8, 80, 3000)),
    "upscaler": (Upscaler, BATCH_AND_SIDES, (1, 3, 180, 320), (1, 3, 720, 1280)),
    "unet": (unet, BATCH_AND_SIDES, (1, 3, 272, 480), (1, 3, 1080, 1920)),
}
for name in "resnet50", "mobilenet_v2", "convnext_tiny", "regnet_y_1_6gf", "resnext50_32x4d", "squeezenet1_1":
    MODELS[name] = lambda name=name: classifier(name), BATCH, (1, 3, 224, 224), (64, 3, 224, 224)


def example(model, shape):
    if not isinstance(model, MiniLM):
        return [torch.rand(shape)]
    mask = torch.arange(shape[1]) < torch.randint(shape[1] // 2, shape[1], (shape[0], 1))
    return [torch.randint(1000, 30000, shape) * mask, mask.long(), torch.zeros(shape, dtype=torch.long)]


def write(folder, model, varying, *shapes):
    folder.mkdir(parents=True, exist_ok=True)
    export(model, example(model, shapes[0]), folder / "model.onnx", varying)
    inputs, (output,) = names(model)
    for suffix, shape in [("2", shapes[1])] * (DEVICE == "cuda") + [("", shapes[0])]:  # outputs.npz comes last
        arguments = example(model, shape)
        with torch.no_grad():
            y = model.to(DEVICE)(*(x.to(DEVICE) for x in arguments))
        numpy.savez(folder / f"inputs{suffix}.npz", **{name: x.numpy() for name, x in zip(inputs, arguments)})
        numpy.savez(folder / f"outputs{suffix}.npz", **{output: y.cpu().contiguous().numpy()})


def laid_out(x, dtype, layout):
    x = x.to(DEVICE, dtype if x.is_floating_point() else x.dtype)
    return x.contiguous(memory_format=layout) if x.dim() == 4 else x


def captured(model, arguments, pool):
    """A graph, and what it reads."""
    graph = torch.cuda.CUDAGraph()
    with torch.no_grad():
        model(*arguments)
        with torch.cuda.graph(graph, pool):
            model(*arguments)
    return graph, model, arguments


def graphs_of(folder, model, kind, pool):
    """A list for each of the inputs. A model with no pictures has one layout."""
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = kind == "tf32"
    dtype, graphs = torch.float16 if kind == "float16" else torch.float32, {}
    has_pictures = any(weights.dim() == 4 for weights in model.parameters())
    for layout in (torch.contiguous_format, torch.channels_last)[: 1 + has_pictures]:
        own = copy.deepcopy(model).to(DEVICE, dtype, memory_format=layout)
        for path in folder.glob("inputs*.npz"):
            arrays = numpy.load(path)
            arguments = [laid_out(torch.from_numpy(arrays[name]), dtype, layout) for name in names(model)[0]]
            graphs.setdefault(f"{kind}/{path.stem}", []).append(captured(own, arguments, pool))
    return graphs


def measure(folder, model, signal, kinds):
    torch.backends.cudnn.benchmark, graphs, pool = True, {}, torch.cuda.graph_pool_handle()
    for kind in kinds:
        graphs.update(graphs_of(folder, model, kind, pool))
    torch.cuda.empty_cache()
    print("ready", flush=True)
    parent = os.getppid()
    while not signal.exists():
        if os.getppid() != parent or not signal.parent.exists():
            return
        time.sleep(0.01)
    for case, layouts in graphs.items():
        print(case, "is", min(seconds(graph.replay, 20, torch.cuda.synchronize) for graph, *_ in layouts), flush=True)


if __name__ == "__main__":
    folder, (make, *settings) = Path(sys.argv[1]), MODELS[Path(sys.argv[1]).name]
    torch.backends.cudnn.allow_tf32 = False
    torch.manual_seed(1)
    network = make().eval()
    if not (folder / "outputs.npz").exists():
        write(folder, network, *settings)
    print("exported", flush=True)
    if sys.argv[2:]:
        measure(folder, network, Path(sys.argv[2]), sys.argv[3:])
