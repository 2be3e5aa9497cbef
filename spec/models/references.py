"""Gives a model inputs, and saves what ONNX Runtime answers.

    references.py FOLDER/NAME

Beside model.onnx it writes inputs.npz and outputs.npz and, if the model's extents vary, inputs2.npz and outputs2.npz.
"""
import sys
from pathlib import Path

import numpy
import onnxruntime
from PIL import Image

PHOTO = Path(__file__).parents[2] / "docs" / "deconvolved.jpg"

# In BERT's tokens: "A man is playing a guitar on the stage.", "Someone performs music in front of a crowd." and
# "The price of oil fell again on Monday."
SENTENCES = (
    [101, 1037, 2158, 2003, 2652, 1037, 2858, 2006, 1996, 2754, 1012, 102],
    [101, 2619, 10438, 2189, 1999, 2392, 1997, 1037, 4306, 1012, 102],
    [101, 1996, 3976, 1997, 3514, 3062, 2153, 2006, 6928, 1012, 102],
)

# In Piper's phonemes: "Hello world, this is a test."
PHONEMES = [20, 59, 24, 120, 27, 100, 3, 35, 120, 62, 122, 24, 17, 8, 3, 41, 74, 31, 3, 74, 38, 3, 50, 3]
PHONEMES += [32, 120, 61, 31, 32, 10]


def picture(height, width):
    """[1, 3, height, width], from 0 to 1."""
    photo = Image.open(PHOTO).crop((400, 0, 800, 300)).resize((width, height), Image.BICUBIC)
    return numpy.float32(photo).transpose(2, 0, 1)[None] / 255


def standardized(height, width):
    """A picture, scaled by ImageNet's means and deviations."""
    mean, deviation = numpy.float32([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    return (picture(height, width) - mean) / deviation


def tokens(sentences):
    longest = max(map(len, sentences))
    ids = numpy.int64([sentence + [0] * (longest - len(sentence)) for sentence in sentences])
    return [ids, numpy.int64(ids > 0), numpy.zeros_like(ids)]


def speech(phonemes):
    """Piper's marks go around and between the phonemes. These scales turn its noise off."""
    ids = [1, 0] + [mark for phoneme in phonemes for mark in (phoneme, 0)] + [2]
    return [numpy.int64([ids]), numpy.int64([len(ids)]), numpy.float32([0, 1, 0])]


def melody(*pitches):
    """Two seconds at 22,050 Hz for each pitch: a fading note, then its fifth, over a little noise."""
    time = numpy.arange(43844 // 2) / 22050
    notes = [[numpy.sin(2 * numpy.pi * step * pitch * time) for step in (1, 1.5)] for pitch in pitches]
    sound = (0.5 * numpy.exp(-2 * time) * notes).reshape(len(pitches), -1, 1)
    return numpy.float32(sound + numpy.random.RandomState(1).normal(0, 0.01, sound.shape))


def examples(name):
    """One or two lists of inputs, each in the model's order."""
    text = [tokens(SENTENCES), tokens([[101] + sum((sentence[1:-1] for sentence in SENTENCES), []) + [102]])]
    return {
        "minilm": text,
        "minilm-quantized": text,
        "piper": [speech(PHONEMES), speech(PHONEMES[:6])],
        "layout": [[standardized(800, 608)]],
        # The file says that it takes ten pictures of 32 x 32, and ONNX Runtime holds it to that.
        "centerface": [[numpy.concatenate(numpy.split(255 * picture(32, 320), 10, 3))]],
        "basic-pitch": [[melody(220)], [melody(262, 392)]],
        "resnet50": [[standardized(224, 224)], [numpy.concatenate(numpy.split(standardized(160, 384), 2, 3))]],
        "vit": [[2 * picture(224, 224) - 1]],
        "detr": [[standardized(320, 416)], [standardized(250, 333)]],
        # It stands for a spectrogram, with 80 bands and 30 seconds.
        "whisper-encoder": [[2 * picture(80, 3000).mean(1) - 1]],
        "upscaler": [[picture(180, 320)], [picture(45, 67)]],
        "unet": [[picture(272, 480)], [picture(101, 150)]],
    }[name]


def save(path, arrays):
    with open(f"{path}.new", "wb") as file:
        numpy.savez(file, **{name: numpy.ascontiguousarray(array) for name, array in arrays.items()})
    Path(f"{path}.new").replace(path)


def record(folder, cases):
    """outputs.npz comes last, so that it shows the folder to be complete."""
    onnxruntime.set_default_logger_severity(3)
    session = onnxruntime.InferenceSession(folder / "model.onnx", providers=["CPUExecutionProvider"])
    for suffix, case in reversed(list(zip(("", "2"), cases))):
        inputs = {port.name: array for port, array in zip(session.get_inputs(), case)}
        outputs = {port.name: array for port, array in zip(session.get_outputs(), session.run(None, inputs))}
        save(folder / f"inputs{suffix}.npz", inputs)
        save(folder / f"outputs{suffix}.npz", outputs)


if __name__ == "__main__":
    record(Path(sys.argv[1]), examples(Path(sys.argv[1]).name))
