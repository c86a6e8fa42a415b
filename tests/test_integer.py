"""QDQ graphs on the integer kernels: against the interpreter's simulation and ONNX Runtime."""

import re
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from cuda.conftest import cuda_double, cuda_env  # noqa: F401
from onnx import helper, numpy_helper
from onnx_checks import run, run_peer
from onnxruntime import quantization

FLOAT_PRODUCT = re.compile(r"= (Fused)?(Conv|ConvTranspose|Gemm|MatMul)\(")


class Graph:
    """Builds a QDQ model from bytes to bytes, so that a test sees one layer's own error."""

    def __init__(self, dtype):
        self.dtype = dtype
        self.random = np.random.default_rng(0)
        self.nodes, self.constants, self.inputs = [], [], {}

    def op(self, name, *args, **attrs):
        names = [arg if isinstance(arg, str) else self.constant(arg) for arg in args]
        self.nodes.append(helper.make_node(name, names, [f"v{len(self.nodes)}"], **attrs))
        return self.nodes[-1].output[0]

    def constant(self, value):
        self.constants.append(numpy_helper.from_array(np.asarray(value), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def integers(self, dtype, shape):
        return self.random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max + 1, shape, dtype)

    def floats(self, *shape):
        return self.random.standard_normal(shape).astype(np.float32)

    def grid(self, scale, shift=0):
        return np.float32(scale), self.dtype((128 if self.dtype == np.uint8 else 0) + shift)

    def input(self, *shape, scale=0.021):
        name = f"x{len(self.inputs)}"
        self.inputs[name] = self.integers(self.dtype, shape)
        return self.op("DequantizeLinear", name, *self.grid(scale, -9))

    def weights(self, *shape, axis=None, dtype=np.int8):
        count = () if axis is None else shape[axis]
        scale = np.float32(self.random.uniform(0.001, 0.003, count))
        zero_point = self.integers(dtype, count) if dtype == np.uint8 else np.zeros(count, dtype)
        values = self.integers(dtype, shape)
        return self.op("DequantizeLinear", values, scale, zero_point, axis=axis or 0)

    def bias(self, count):
        sums = self.random.integers(-9000, 9000, count, np.int32)
        return self.op("DequantizeLinear", sums, np.float32(1.3e-4))

    def rounded(self, value, scale=0.03):
        grid = self.grid(scale, 5)
        return self.op("DequantizeLinear", self.op("QuantizeLinear", value, *grid), *grid)

    def save(self, value, scale=0.037):
        output = self.op("QuantizeLinear", value, *self.grid(scale, -20))
        number = helper.np_dtype_to_tensor_dtype(np.dtype(self.dtype))
        inputs = [
            helper.make_tensor_value_info(name, number, [f"{name}_batch", *x.shape[1:]])
            for name, x in self.inputs.items()
        ]
        outputs = [helper.make_tensor_value_info(output, number, None)]
        graph = helper.make_graph(self.nodes, "g", inputs, outputs, self.constants)
        opsets = [helper.make_opsetid("", 21)]
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=10), "model.onnx")


def conv(g, *activation, **attrs):
    y = g.op("Conv", g.input(2, 5, 9, 8), g.weights(19, 5, 3, 3, axis=0), g.bias(19), pads=[1] * 4)
    return g.op(activation[0], y, *activation[1:], **attrs) if activation else y


def block(g, rank, rounds=True):
    x = g.input(2, 16, *[7] * rank)
    y = g.op("Conv", x, g.weights(16, 16, *[3] * rank, axis=0), g.bias(16), pads=[1] * 2 * rank)
    return g.op("Relu", g.op("Add", g.rounded(y) if rounds else y, x))


def swish(g, x):
    return g.op("Mul", x, g.op("Sigmoid", x))


LAYERS = {
    "conv": ("conv", conv),
    "conv-relu": ("conv", lambda g: conv(g, "Relu")),
    "conv-clip": ("conv", lambda g: conv(g, "Clip", np.float32(-1), np.float32(2))),
    "conv-prelu": ("conv", lambda g: conv(g, "PRelu", g.floats(19, 1, 1))),
    "conv-hard-sigmoid": ("conv", lambda g: conv(g, "HardSigmoid", alpha=0.3)),
    "conv-swish": ("conv", lambda g: swish(g, conv(g))),
    "conv-asymmetric": (
        "conv",
        lambda g: g.op(
            "Conv",
            g.input(1, 6, 9, 9),
            g.weights(4, 3, 2, 3, axis=0, dtype=np.uint8),
            g.floats(4),
            group=2,
            strides=[2, 1],
            dilations=[1, 2],
            pads=[1, 0, 2, 1],
        ),
    ),
    "depthwise": (
        "conv",
        lambda g: g.op("Conv", g.input(1, 20, 7, 7), g.weights(20, 1, 3, 3), group=20),
    ),
    "conv-of-inputs": (
        "conv",
        lambda g: g.op("Conv", g.input(1, 3, 6, 6), g.input(4, 3, 2, 2, scale=0.003)),
    ),
    "batch-norm": (
        "conv",
        lambda g: g.op(
            "BatchNormalization", g.input(2, 20, 3, 3), *g.floats(3, 20), abs(g.floats(20))
        ),
    ),
    "max-alone": ("pool", lambda g: g.op("MaxPool", g.input(2, 5, 9), kernel_shape=[2])),
    "residual": ("conv", lambda g: block(g, 2)),
    "residual-unrounded": ("conv", lambda g: block(g, 2, rounds=False)),
    "residual-1d": ("conv", lambda g: block(g, 1)),
    "conv-transpose": (
        "conv-transpose",
        lambda g: g.op(
            "ConvTranspose",
            g.input(2, 6, 4, 5),
            g.weights(6, 3, 3, 3, axis=1, dtype=np.uint8),
            g.bias(6),
            group=2,
            strides=[2, 2],
            pads=[1, 0, 0, 1],
        ),
    ),
    "conv-transpose-1d": (
        "conv-transpose",
        lambda g: g.op("ConvTranspose", g.input(2, 4, 9), g.weights(4, 4, 3, axis=1), strides=[2]),
    ),
    "gemm-factors": (
        "gemm",
        lambda g: g.op(
            "Gemm",
            g.input(5, 33),
            g.weights(7, 33, axis=0),
            g.bias(7),
            alpha=-1.5,
            beta=0.3,
            transB=1,
        ),
    ),
    "gemm-transposed-with-a-matrix": (
        "gemm",
        lambda g: g.op("Gemm", g.input(33, 5), g.weights(33, 7, axis=1), g.floats(5, 7), transA=1),
    ),
    "linear": (
        "gemm",
        lambda g: g.op(
            "Gelu",
            g.op(
                "Add",
                g.op("MatMul", g.input(2, 5, 33), g.op("Transpose", g.weights(18, 33, axis=0))),
                g.bias(18),
            ),
        ),
    ),
    "matmul-of-inputs": (
        "gemm",
        lambda g: g.op("MatMul", g.input(2, 3, 5, 17), g.input(3, 17, 6, scale=0.002)),
    ),
    "add": ("map", lambda g: g.op("Relu", g.op("Add", g.input(3, 50), g.input(50, scale=0.01)))),
    "mul": ("map", lambda g: g.op("Mul", g.input(2, 5, 4, 4), g.input(2, 5, 1, 1))),
    "average": (
        "pool",
        lambda g: g.op("AveragePool", g.input(2, 5, 7, 7), kernel_shape=[3, 2], pads=[1] * 4),
    ),
    "global-average-1d": ("pool", lambda g: g.op("GlobalAveragePool", g.input(2, 40, 5))),
    "max": ("pool", lambda g: g.op("MaxPool", g.rounded(conv(g)), kernel_shape=[2, 2])),
    "activation": ("lookup", lambda g: swish(g, g.input(4, 90))),
    "concat": (
        "lookup",
        lambda g: g.op("Concat", g.input(2, 9), g.input(2, 4, scale=0.05), axis=1),
    ),
}


def run_and_dump(anfora, source, inputs, *options):
    """The first output, and the path of the execute snapshot."""
    outputs = run(anfora, source, inputs, *options, env={"SAVE_GRAPHS": "1"})
    (snapshot,) = Path("ir").glob("*_execute_*.ir")
    return outputs[0], snapshot


def assert_within_a_step(actual, expected, step=1):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    errors = abs(actual.astype(np.float64) - expected) / step
    assert errors.max() <= 1.001
    assert (errors > 0.5).mean() < 0.02


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
@pytest.mark.parametrize("layer", LAYERS)
def test_each_layer(anfora, layer, dtype):
    kernel, build = LAYERS[layer]
    g = Graph(dtype)
    g.save(build(g))
    (expected,) = run(anfora, "model.onnx", g.inputs, "-O0")
    actual, snapshot = run_and_dump(anfora, "model.onnx", g.inputs)
    assert len(np.unique(expected)) > 20
    assert_within_a_step(actual, expected)
    assert f"int8-{kernel}-" in snapshot.read_text()
    assert not FLOAT_PRODUCT.search(snapshot.read_text())
    if dtype == np.uint8:
        check_snapshot(anfora, snapshot, g.inputs, expected)


def check_snapshot(anfora, snapshot, inputs, expected):
    assert_within_a_step(run(anfora, snapshot, inputs, "-O0")[0], expected)
    assert_within_a_step(run(anfora, snapshot, inputs)[0], expected)
    anfora("opt", snapshot, "-o", "out.onnx")
    onnx.checker.check_model("out.onnx", full_check=True)
    assert_within_a_step(run_peer("out.onnx", inputs)[0], expected)


@pytest.mark.parametrize("op", ["Conv", "MatMul"])
@pytest.mark.parametrize("weight", [np.int8(127), np.int8(-128), np.uint8(255)])
def test_the_largest_sums_do_not_saturate(anfora, op, weight):
    g, depth = Graph(np.uint8), 33025
    shapes = [(1, depth, 1, 2), (2, depth, 1, 1)] if op == "Conv" else [(2, depth), (depth, 2)]
    g.inputs["x"] = np.full(shapes[0], 255, np.uint8)
    x = g.op("DequantizeLinear", "x", np.float32(1))
    y = g.op(op, x, g.op("DequantizeLinear", np.full(shapes[1], weight), np.float32(1)))
    g.save(y, scale=255 * depth * abs(int(weight)) / 100)
    actual, snapshot = run_and_dump(anfora, "model.onnx", g.inputs)
    assert (actual == 108 + 100 * np.sign(int(weight))).all()
    assert not FLOAT_PRODUCT.search(snapshot.read_text())


@pytest.mark.usefixtures("cuda_double")
def test_on_a_gpu_they_run_on_the_cpu(anfora):
    g = Graph(np.uint8)
    g.save(g.op("MaxPool", g.rounded(block(g, 2)), kernel_shape=[2, 2]))
    (expected,) = run(anfora, "model.onnx", g.inputs, "-O0")
    actual, snapshot = run_and_dump(anfora, "model.onnx", g.inputs, "--device", "cuda")
    assert_within_a_step(actual, expected)
    assert "kernel int8-conv-" in snapshot.read_text()
    assert "there is no GPU kernel for this IntegerConv" in snapshot.read_text()


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_the_maximum_of_padding_is_the_least_byte(anfora, dtype):
    g = Graph(dtype)
    g.inputs["x"] = np.full((1, 1, 1, 1), 7, dtype)
    g.op("MaxPool", "x", kernel_shape=[1, 1], pads=[0, 1, 0, 0])
    g.save(g.op("DequantizeLinear", "v0", np.float32(1), g.grid(1, -20)[1]), scale=1)
    for level in "-O0", "-O1":
        assert run(anfora, "model.onnx", g.inputs, level)[0].tolist() == [
            [[[np.iinfo(dtype).min, 7]]]
        ]


def save_float_network():
    g = Graph(np.float32)
    x = g.op("Relu", g.op("Conv", "x", g.floats(8, 3, 3, 3) / 4, g.floats(8), pads=[1] * 4))
    x = g.op("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2])
    y = g.op("Conv", x, g.floats(8, 8, 3, 3) / 8, g.floats(8), pads=[1] * 4)
    x = g.op("Flatten", g.op("GlobalAveragePool", g.op("Relu", g.op("Add", y, x))))
    y = g.op("Gemm", x, g.floats(50, 8), g.floats(50), transB=1)
    ports = [
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["N", *shape])]
        for name, shape in [("x", [3, 8, 8]), (y, [50])]
    ]
    graph = helper.make_graph(g.nodes, "g", *ports, g.constants)
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=10), "float.onnx")
    return {"x": g.floats(16, 3, 8, 8)}


class Batches(quantization.CalibrationDataReader):
    def __init__(self, *batches):
        self.batches = iter(batches)

    def get_next(self):
        return next(self.batches, None)


def output_step(path):
    graph = onnx.load(path).graph
    (last,) = [node for node in graph.node if node.output[0] == graph.output[0].name]
    return next(numpy_helper.to_array(c) for c in graph.initializer if c.name == last.input[1])


U8, I8 = quantization.QuantType.QUInt8, quantization.QuantType.QInt8


@pytest.mark.parametrize(
    "options",
    [
        {"activation_type": U8, "per_channel": True},
        {"activation_type": U8, "weight_type": U8},
        {
            "activation_type": I8,
            "per_channel": True,
            "extra_options": {"ActivationSymmetric": True},
        },
        {"activation_type": I8, "extra_options": {"AddQDQPairToWeight": True}},
        {"activation_type": U8, "extra_options": {"DedicatedQDQPair": True}},
        {"activation_type": U8, "extra_options": {"QDQKeepRemovableActivations": True}},
        {"activation_type": U8, "extra_options": {"QuantizeBias": False}},
        {
            "activation_type": U8,
            "reduce_range": True,  # or the peer's own kernel saturates
            "per_channel": True,
            "quant_format": quantization.QuantFormat.QOperator,
            "op_types_to_quantize": ["Conv"],
        },
    ],
)
def test_models_that_onnx_runtime_quantised(anfora, options):
    inputs = save_float_network()
    quantization.quantize_static("float.onnx", "model.onnx", Batches(inputs), **options)
    actual, snapshot = run_and_dump(anfora, "model.onnx", inputs)
    (expected,) = run_peer("model.onnx", inputs)
    text = snapshot.read_text()
    assert text.count("= IntegerConv(") == 2
    if "quant_format" in options:
        np.testing.assert_allclose(actual, expected, atol=0.02)
        return
    assert_within_a_step(actual, expected, output_step("model.onnx"))
    assert not FLOAT_PRODUCT.search(text)
    assert [text.count(f"= {op}(") for op in ("QuantizeLinear", "DequantizeLinear")] == [1, 1]


def test_onnx_runtime_fuses_what_we_export(anfora):
    inputs = save_float_network()
    np.save("data.npy", inputs["x"])
    anfora("quantize", "float.onnx", "--calibrate", "data.npy", "-o", "model.onnx")
    onnx.checker.check_model("model.onnx", full_check=True)
    weights = [c for c in onnx.load("model.onnx").graph.initializer if len(c.dims) > 1]
    assert [c.data_type for c in weights] == [onnx.TensorProto.INT8] * 3

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = "fused.onnx"
    options.add_session_config_entry("session.x64quantprecision", "1")
    (theirs,) = onnxruntime.InferenceSession("model.onnx", options).run(None, inputs)
    ops = [node.op_type for node in onnx.load("fused.onnx").graph.node]
    assert [op for op in ops if "uantizeLinear" not in op] == [
        "QLinearConv",
        "MaxPool",
        "QLinearConv",
        "QLinearAdd",
        "QLinearGlobalAveragePool",
        "Flatten",
        "QGemm",
    ]
    assert_within_a_step(run(anfora, "model.onnx", inputs)[0], theirs, output_step("model.onnx"))


def test_a_layer_keeps_its_name_and_platform_but_no_configs(anfora):
    inputs = save_float_network()
    np.save("data.npy", inputs["x"])
    anfora("quantize", "float.onnx", "--calibrate", "data.npy", "-o", "model.ir")
    text = run_and_dump(anfora, "model.ir", inputs)[1].read_text()
    assert re.search(r"^\s+config ", Path("model.ir").read_text(), re.M)
    assert not re.search(r"^\s+config ", text, re.M)
    layers = re.findall(r"\((\w+)\) = (Integer\w+).*\n\s+platform int8", text)
    assert layers == [
        ("v0", "IntegerConv"),
        ("v3", "IntegerConv"),
        ("v6", "IntegerAveragePool"),
        ("v8", "IntegerGemm"),
    ]


GRIDS = 'x_scale: 1, to: "u8", y_scale: 1'


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ("IntegerConv(%f, %w, %s) {x_scale: 1}", "input 1 must be u8 or i8"),
        ("IntegerConv(%x, %w, %s)", "'x_scale' must be a number from"),
        ("IntegerConv(%x, %w, %s) {x_scale: nan}", "'x_scale' must be a number from"),
        ("IntegerConv(%x, %w, %s) {x_scale: 1, x_zero_point: -1}", "must be from 0 to 255"),
        ("IntegerConv(%x, %w, %s) {x_scale: 1, y_scale: 1}", "need 'to'"),
        ('IntegerConv(%x, %w, %s) {x_scale: 1, to: "f32"}', "'to' must be"),
        ("IntegerConv(%x, %w, %s) {x_scale: 1, product_scale: 1}", "need an addend"),
        ("IntegerConv(%x, %w, %three) {x_scale: 1}", "one for each position on axis 0"),
        ("IntegerConv(%x, %w, %s, %s) {x_scale: 1}", "input 4 must have the weights' dtype"),
        ("IntegerConv(%x, %w, %s, none, %three) {x_scale: 1}", "input 5 must be a vector"),
        (
            "IntegerConv(%x, %w, %s, none, none, %w) {x_scale: 1, other_scale: 1}",
            "input 6 must have the result's shape",
        ),
        ('IntegerConv(%x, %w, %s) {x_scale: 1, activation: "Clip"}', "its activation"),
        ("IntegerGemm(%deep, %deep, %s) {x_scale: 1, transB: 1}", "could overflow an i32"),
        ("IntegerGemm(%x, %x, %s) {x_scale: 1, transB: 1}", "must be matrices"),
        (f"IntegerAdd(%x, %x) {{{GRIDS}}}", "'other_scale' must be"),
        (f"IntegerMul(%x, %deep) {{{GRIDS}, other_scale: 1}}", "broadcast"),
        (f"IntegerAveragePool(%deep) {{{GRIDS}, kernel_shape: [1]}}", "must have a batch"),
        ("Lookup(%x, %w)", "one element for each byte"),
    ],
)
def test_nodes_that_were_edited_wrongly(anfora, node, message):
    Path("a.ir").write_text(f"""anfora-ir 1
        graph @main(%x : u8[1,2,3,3], %w : i8[2,2,1,1], %f : f32[1,2,3,3], %s : f32[],
                    %three : f32[3], %deep : u8[1,40000]) {{
          %y = {node}
          %r = Return(%y)
        }}""")
    assert message in anfora("run", "a.ir", status=2).stderr
