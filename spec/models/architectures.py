"""Models in plain PyTorch, with random weights, and their export to ONNX."""
import torch
from torch import nn
from torch.nn import functional

BATCH, BATCH_AND_SIDES = {0: "batch"}, {0: "batch", 2: "height", 3: "width"}


def conv(inputs, outputs):
    """Its weights keep the activations near 1."""
    layer = nn.Conv2d(inputs, outputs, 3, padding=1)
    nn.init.kaiming_normal_(layer.weight, 0.25)
    return layer


class Upscaler(nn.Module):
    """The layers of bench/support/networks.lua, which learn what to add to the enlarged picture."""

    def __init__(self):
        super().__init__()
        hidden = [layer for i in range(17) for layer in (conv(64 if i else 3, 64), nn.PReLU(64))]
        self.layers = nn.Sequential(*hidden, conv(64, 48), nn.PixelShuffle(4))

    def forward(self, x):
        return self.layers(x) + functional.interpolate(x, scale_factor=4)


class Level(nn.Module):
    """One level of a U-Net, with those below it down to 256 channels."""

    def __init__(self, inputs, width):
        super().__init__()
        self.down, self.below = self.pair(inputs, width), None
        if width < 256:
            self.below, self.up = Level(width, 2 * width), self.pair(3 * width, width)

    @staticmethod
    def pair(inputs, outputs):
        return nn.Sequential(conv(inputs, outputs), nn.ReLU(True), conv(outputs, outputs), nn.ReLU(True))

    def forward(self, x):
        skip = self.down(x)
        if self.below is None:
            return skip
        raised = functional.interpolate(self.below(functional.max_pool2d(skip, 2)), skip.shape[2:])
        return self.up(torch.cat((skip, raised), 1))


def unet():
    return nn.Sequential(Level(3, 32), nn.Conv2d(32, 3, 1))


class Block(nn.Module):
    """A transformer's layer of MiniLM's and Whisper's width. MiniLM normalizes last, and Whisper first."""

    def __init__(self, heads, norm_first, epsilon, key_bias):
        super().__init__()
        self.heads, self.norm_first = heads, norm_first
        self.query, self.value, self.out = (nn.Linear(384, 384) for _ in range(3))
        self.key = nn.Linear(384, 384, key_bias)
        self.feed = nn.Sequential(nn.Linear(384, 1536), nn.GELU(), nn.Linear(1536, 384))
        self.first, self.second = nn.LayerNorm(384, epsilon), nn.LayerNorm(384, epsilon)

    def attend(self, x, mask):
        shape = *x.shape[:2], self.heads, 384 // self.heads
        split = [layer(x).view(shape).transpose(1, 2) for layer in (self.query, self.key, self.value)]
        return self.out(functional.scaled_dot_product_attention(*split, mask).transpose(1, 2).flatten(2))

    def forward(self, x, mask=None):
        if self.norm_first:
            x = x + self.attend(self.first(x), mask)
            return x + self.feed(self.second(x))
        x = self.first(x + self.attend(x, mask))
        return self.second(x + self.feed(x))


class MiniLM(nn.Module):
    """The layers of all-MiniLM-L6-v2."""

    inputs, outputs = ["input_ids", "attention_mask", "token_type_ids"], ["last_hidden_state"]

    def __init__(self):
        super().__init__()
        self.words, self.places, self.types = (nn.Embedding(count, 384) for count in (30522, 512, 2))
        self.norm = nn.LayerNorm(384, 1e-12)
        self.blocks = nn.ModuleList(Block(12, norm_first=False, epsilon=1e-12, key_bias=True) for _ in range(6))

    def forward(self, ids, mask, types):
        x = self.norm(self.words(ids) + self.types(types) + self.places.weight[: ids.shape[1]])
        mask = (mask[:, None, None].to(x.dtype) - 1) * 10000
        for block in self.blocks:
            x = block(x, mask)
        return x


class WhisperEncoder(nn.Module):
    """The layers of whisper-tiny's encoder."""

    outputs = ["last_hidden_state"]

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv1d(80, 384, 3, 1, 1), nn.GELU(), nn.Conv1d(384, 384, 3, 2, 1), nn.GELU())
        self.places = nn.Parameter(torch.randn(1500, 384))
        blocks = [Block(6, norm_first=True, epsilon=1e-5, key_bias=False) for _ in range(4)]
        self.blocks = nn.Sequential(*blocks, nn.LayerNorm(384))

    def forward(self, x):
        return self.blocks(self.stem(x).transpose(1, 2) + self.places)


def names(model):
    """Those of its inputs, and those of its outputs."""
    return getattr(model, "inputs", ["input"]), getattr(model, "outputs", ["output"])


def export(model, arguments, path, varying):
    """`varying` names the inputs' axes whose extents vary, by their numbers."""
    inputs, outputs = names(model)
    ports = {"input_names": inputs, "output_names": outputs, "dynamic_axes": dict.fromkeys(inputs, varying)}
    torch.onnx.export(model.eval(), tuple(arguments), path, dynamo=False, opset_version=17, **ports)
