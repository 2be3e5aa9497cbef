"""Prints the seconds that ONNX Runtime takes for each job in a JSON file, with fixed weights and in its own layout.

    layers_onnxruntime.py JOBS.json THREADS

bench/support/jobs.lua describes a job. The time is that of the layer's node alone, from ONNX Runtime's profile, so the
changes of layout before and after it do not count. It is the least of several runs.
"""
import json
import os
import sys
import tempfile
import time

import numpy
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

LEAST_RUNS, MOST_RUNS, SECONDS = 3, 50, 0.03
OPERATORS = {"conv": "Conv", "transposed": "ConvTranspose", "matmul": "MatMul"}


def draw(shape):
    return numpy.random.default_rng(1).random(shape, dtype=numpy.float32) * 2 - 1


def model_of(job):
    options = job["options"]
    attributes = {}
    if job["operation"] != "matmul":
        attributes = {"strides": options["stride"], "pads": options["padding"] * 2, "dilations": options["dilation"]}
        attributes["group"] = options["groups"]
    node = helper.make_node(OPERATORS[job["operation"]], ["x", "w"], ["y"], **attributes)
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in (("x", job["x"]), ("y", None)))
    graph = helper.make_graph([node], "layer", [x], [y], [numpy_helper.from_array(draw(job["w"]), "w")])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8).SerializeToString()


def seconds_of(job, threads, folder):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    options.enable_profiling, options.profile_file_prefix = True, os.path.join(folder, "profile")
    session = onnxruntime.InferenceSession(model_of(job), options, ["CPUExecutionProvider"])
    inputs, runs, start = {"x": draw(job["x"])}, 0, time.perf_counter()
    while runs < LEAST_RUNS or runs < MOST_RUNS and time.perf_counter() - start < SECONDS:
        session.run(None, inputs)
        runs += 1
    with open(session.end_profiling()) as file:
        events = json.load(file)
    return 1e-6 * min(event["dur"] for event in events if event.get("args", {}).get("op_name") in OPERATORS.values())


with open(sys.argv[1]) as jobs, tempfile.TemporaryDirectory() as scratch:
    for each in json.load(jobs):
        print("seconds", seconds_of(each, int(sys.argv[2]), scratch), flush=True)
