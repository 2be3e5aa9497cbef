"""Writes model.onnx from PyTorch, with the weights and the configuration in the same folder if it has published ones.

    exports.py FOLDER/NAME
"""
import sys
from pathlib import Path

import safetensors.torch
import torch
import torchvision
import transformers
from torch.nn import functional

from architectures import BATCH, BATCH_AND_SIDES, Upscaler, export, unet
from references import picture


class Named(torch.nn.Module):
    """Picks from what a model of the transformers library returns."""

    def __init__(self, model, *outputs):
        super().__init__()
        self.model, self.outputs = model, list(outputs)

    def forward(self, x):
        results = self.model(x)
        return tuple(results[name] for name in self.outputs)


def trained(upscaler):
    """A short lesson on one photo: enough that it gives a picture, and not a good one."""
    photo, side = torch.from_numpy(picture(300, 400))[0], 64
    upscaler.layers[-2].weight.data *= 0.01
    upscaler.layers[-2].bias.data.zero_()
    descent = torch.optim.Adam(upscaler.parameters(), 2e-4)
    for _ in range(300):
        large = torch.stack([photo[:, y : y + side, x : x + side] for y, x in torch.randint(300 - side, (2, 2))])
        loss = functional.mse_loss(upscaler(functional.avg_pool2d(large, 4)), large)
        descent.zero_grad()
        loss.backward()
        descent.step()
    return upscaler


def prepared(folder):
    """The model, the shape of an input, and the axes of that which vary."""
    if folder.name == "resnet50":
        model = torchvision.models.resnet50()
        model.load_state_dict(safetensors.torch.load_file(folder / "model.safetensors"))
        return model, (1, 3, 224, 224), BATCH_AND_SIDES
    if folder.name == "vit":
        return Named(transformers.ViTForImageClassification.from_pretrained(folder), "logits"), (1, 3, 224, 224), BATCH
    if folder.name == "detr":
        model = transformers.DetrForObjectDetection.from_pretrained(folder)
        return Named(model, "logits", "pred_boxes"), (1, 3, 320, 416), BATCH_AND_SIDES
    if folder.name == "whisper-encoder":
        model = transformers.WhisperModel.from_pretrained(folder).encoder
        return Named(model, "last_hidden_state"), (1, 80, 3000), BATCH
    model = trained(Upscaler()) if folder.name == "upscaler" else unet()
    return model, (1, 3, 64, 64), BATCH_AND_SIDES


if __name__ == "__main__":
    torch.manual_seed(1)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    folder = Path(sys.argv[1])
    folder.mkdir(exist_ok=True)
    model, shape, varying = prepared(folder)
    export(model, [torch.rand(shape)], folder / "model.new", varying)
    (folder / "model.new").replace(folder / "model.onnx")
