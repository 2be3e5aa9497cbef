"""Those of the models of bench/models.lua that PyTorch can run with nothing downloaded.

    models_pytorch.py export FOLDER [NAME...]
    models_pytorch.py float32|tf32|float16 FOLDER [NAME...]

The first fills a folder as .ci/models does, but with random weights, inputs of a size for a GPU, and PyTorch's answers.
The second prints the seconds of a run on the folder's inputs. "eager" is with PyTorch's default settings. "graph" is a
replayed CUDA graph, in the quicker of two layouts, with cuDNN trying its algorithms.
"""
import sys
from pathlib import Path

import numpy
import torch
import torchvision
from torch.fx.experimental.optimization import fuse

from timing import seconds

sys.path.append(str(Path(__file__).parents[2] / "spec" / "models"))
from architectures import BATCH, BATCH_AND_SIDES, MiniLM, Upscaler, WhisperEncoder, export, names, unet

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def resnet50():
    """With its batch norms folded, as the exporter folds them."""
    model = torchvision.models.resnet50().eval()
    for name, weights in model.named_parameters():
        if name.endswith("bn3.weight"):
            weights.data.fill_(0.3)  # which keeps the activations within float16's range
    return fuse(model)


def vit():
    """torchvision starts the last layer at zero, which would make any result look right."""
    model = torchvision.models.vit_b_16()
    model.heads.head.reset_parameters()
    return model


# How to make each, the axes that vary, and two shapes of its input.
MODELS = {
    "minilm": (MiniLM, {0: "batch", 1: "tokens"}, (1, 32), (64, 128)),
    "resnet50": (resnet50, BATCH_AND_SIDES, (1, 3, 224, 224), (64, 3, 224, 224)),
    "vit": (vit, BATCH, (1, 3, 224, 224), (32, 3, 224, 224)),
    "whisper-encoder": (WhisperEncoder, BATCH, (1, 80, 3000), (8, 80, 3000)),
    "upscaler": (Upscaler, BATCH_AND_SIDES, (1, 3, 180, 320), (1, 3, 720, 1280)),
    "unet": (unet, BATCH_AND_SIDES, (1, 3, 272, 480), (1, 3, 1080, 1920)),
}


def example(model, shape):
    if not isinstance(model, MiniLM):
        return [torch.rand(shape)]
    mask = torch.arange(shape[1]) < torch.randint(shape[1] // 2, shape[1], (shape[0], 1))
    return [torch.randint(1000, 30000, shape) * mask, mask.long(), torch.zeros(shape, dtype=torch.long)]


def write(folder, model, varying, *shapes):
    folder.mkdir(parents=True)
    export(model, example(model, shapes[0]), folder / "model.onnx", varying)
    inputs, (output,) = names(model)
    for suffix, shape in zip(("", "2"), shapes):
        arguments = example(model, shape)
        with torch.no_grad():
            y = model.to(DEVICE)(*(x.to(DEVICE) for x in arguments))
        numpy.savez(folder / f"inputs{suffix}.npz", **{name: x.numpy() for name, x in zip(inputs, arguments)})
        numpy.savez(folder / f"outputs{suffix}.npz", **{output: y.cpu().contiguous().numpy()})


def timed(model, arguments, as_graph):
    torch.backends.cudnn.benchmark = as_graph
    model(*arguments)
    if not as_graph:
        return seconds(lambda: model(*arguments), 20, torch.cuda.synchronize)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        model(*arguments)
    return seconds(graph.replay, 20, torch.cuda.synchronize)


def laid_out(x, dtype, layout):
    x = x.to(DEVICE, dtype if x.is_floating_point() else x.dtype)
    return x.contiguous(memory_format=layout) if x.dim() == 4 else x


def measure(folder, model, dtype):
    cases = {path.stem: numpy.load(path) for path in folder.glob("inputs*.npz")}

    def times(layout, as_graph):
        model.to(DEVICE, dtype, memory_format=layout)
        for case, arrays in cases.items():
            arguments = [laid_out(torch.from_numpy(arrays[name]), dtype, layout) for name in names(model)[0]]
            with torch.no_grad():
                yield timed(model, arguments, as_graph)

    # Eager comes first, since PyTorch remembers the algorithms that cuDNN found.
    eager = list(times(torch.contiguous_format, False))
    graphs = [list(times(layout, True)) for layout in (torch.contiguous_format, torch.channels_last)]
    for case, default, *replays in zip(cases, eager, *graphs):
        print(f"{folder.name}/{case}/eager is", default)
        print(f"{folder.name}/{case}/graph is", min(replays), flush=True)


if __name__ == "__main__":
    task, top, *chosen = sys.argv[1:]
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = task == "tf32"
    for name in filter(MODELS.get, chosen or MODELS):
        torch.manual_seed(1)
        make, *settings = MODELS[name]
        folder = Path(top, name)
        if task != "export":
            measure(folder, make().eval(), torch.float16 if task == "float16" else torch.float32)
        elif not folder.exists():
            write(folder, make().eval(), *settings)
