"""Running ONNX models on both Anfora and ONNX Runtime."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime

CONFORMANCE = Path("/usr/share/libonnx-testdata/data")

onnxruntime.set_default_logger_severity(4)


def parse(text, opset=17):
    header = f'<ir_version: 10, opset_import: ["": {opset}, "own": 1]>'
    return onnx.parser.parse_model(header + text)


def floats(*shape):
    return np.random.default_rng(sum(shape)).standard_normal(shape).astype(np.float32)


def peer_session(path):
    """Without its optimiser, which is not what is under test."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(str(path), options)


def run_peer(path, inputs):
    return peer_session(path).run(None, {name: np.asarray(x) for name, x in inputs.items()})


def input_options(inputs):
    for i, value in enumerate(inputs.values()):
        np.save(f"input_{i}.npy", value)
    return [f"--input={name}=input_{i}.npy" for i, name in enumerate(inputs)]


def run(anfora, path, inputs, *options, **keywords):
    report = anfora.json("run", path, *input_options(inputs), "--out", ".", *options, **keywords)
    return [np.load(f"output_{i}.npy") for i in range(len(report["outputs"]))]


def assert_same(actual, expected, rtol=1e-4):
    for ours, theirs in zip(actual, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol, 1e-5, strict=True)


def check(anfora, model, inputs, expected=None):
    """Runs the model unoptimised and optimised. By default ONNX Runtime says what is right."""
    onnx.save(model, "model.onnx")
    if expected is None:
        expected = run_peer("model.onnx", inputs)
    for level in ("-O0", "-O1"):
        assert_same(run(anfora, "model.onnx", inputs, level), expected)
