"""Prints the seconds that ONNX Runtime takes for a model that .ci/models made, on every core that this process may use.

    models_onnxruntime.py FOLDER/NAME

"first" is from opening the file to the first answer. A warm run goes by the name of its inputs.
"""
import os
import sys
import time
from pathlib import Path

import numpy
import onnxruntime

from timing import seconds

folder, options = Path(sys.argv[1]), onnxruntime.SessionOptions()
options.intra_op_num_threads, options.log_severity_level = len(os.sched_getaffinity(0)), 3
cases = {path.stem: dict(numpy.load(path)) for path in folder.glob("inputs*.npz")}

start = time.perf_counter()
session = onnxruntime.InferenceSession(folder / "model.onnx", options, ["CPUExecutionProvider"])
session.run(None, cases["inputs"])
print("first is", time.perf_counter() - start)
for name, inputs in cases.items():
    print(name, "is", seconds(lambda: session.run(None, inputs), 20, lambda: None))
