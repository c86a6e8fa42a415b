"""af.quantize. tests/test_quantize_command.py has what it shares with the command."""

import inspect
import json
import os
import re
import signal
import threading
import weakref
from pathlib import Path

import anfora as af
import numpy as np
import pytest
from anfora import nn, ops

from .test_examples import numbers_after, run

SAMPLES = np.random.default_rng(0).standard_normal((40, 3, 6, 6)).astype(np.float32)
SPEC = [af.InputSpec([None, 3, 6, 6])]


class Block(nn.Module):
    def __init__(self, inputs):
        super().__init__()
        self.conv, self.norm = nn.Conv2d(inputs, 4, 3, padding=1), nn.BatchNorm2d(4)

    def forward(self, x):
        return ops.relu(self.norm(self.conv(x)))


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks = nn.Sequential(Block(3), Block(4), Block(4))
        self.head = nn.Linear(4 * 6 * 6, 5)

    def forward(self, images):
        features = self.blocks(images)
        return self.head(features.reshape(features.shape[0], 4 * 6 * 6))


@pytest.fixture
def net():
    af.random.seed(0)
    return Net().eval()


def noise(quantized, function, *inputs):
    actual, expected = (f(*map(af.tensor, inputs)).detach().numpy() for f in (quantized, function))
    return np.mean(((actual - expected) ** 2).sum(1) / (expected**2).sum(1))


def test_a_module(net):
    quantized = af.quantize(net, SAMPLES)
    report = quantized.report
    assert report["output"]["noise"] == pytest.approx(noise(quantized, net, SAMPLES), rel=0.01)
    assert 0 < report["output"]["noise"] < 0.005
    assert json.loads(json.dumps(report)) == report
    assert re.search(r"int8 .* = Conv in Net/blocks/1/conv at test_quantize.py:\d+", str(report))
    assert quantized(SAMPLES[:3]).shape == (3, 5)


def test_each_kind_of_model_gives_the_same(net):
    expected = af.quantize(net, SAMPLES)(SAMPLES).numpy()
    af.save(net, "net.ir", SPEC)
    loaded = af.load("net.ir")
    before = loaded(SAMPLES).numpy()
    static = af.to_static(net, input_spec=SPEC)
    for model in "net.ir", Path("net.ir"), loaded, static, af.to_static(net), lambda x: net(x):
        np.testing.assert_array_equal(af.quantize(model, SAMPLES)(SAMPLES).numpy(), expected)
    np.testing.assert_array_equal(loaded(SAMPLES[:7]).numpy(), before[:7])


@pytest.mark.parametrize("path", ["int8.ir", "int8.onnx"])
def test_it_is_saved_with_the_weights_that_it_had(net, path):
    quantized = af.quantize(net, SAMPLES, analysis=False)
    expected = quantized(SAMPLES).numpy()
    with af.no_grad():
        net.head.weight[...] = 0
        net.head.bias[...] = 9
    af.save(quantized, path)
    assert b"DequantizeLinear" in Path(path).read_bytes()
    np.testing.assert_array_equal(af.load(path)(SAMPLES).numpy(), expected)
    with pytest.raises(ValueError, match="leave out input_spec"):
        af.save(quantized, path, SPEC)


def refilling():
    buffer = np.empty_like(SAMPLES[:8])
    for start in range(0, 40, 8):
        buffer[:] = SAMPLES[start : start + 8]
        yield buffer


@pytest.mark.parametrize(
    "make",
    [
        lambda: SAMPLES.astype(np.float64),
        lambda: af.tensor(SAMPLES, requires_grad=True),
        lambda: (SAMPLES,),
        lambda: {"images": SAMPLES},
        lambda: [SAMPLES[:1], SAMPLES[1:]],
        lambda: ([x[None]] for x in SAMPLES),
        lambda: ({"images": x} for x in np.array_split(SAMPLES, 3)),
        refilling,
    ],
)
def test_each_kind_of_data_gives_the_same(net, make):
    found, expected = (af.quantize(net, data).report for data in (make(), SAMPLES))
    assert (found["samples"], found["analysis_samples"]) == (40, 40)
    assert found["output"] == pytest.approx(expected["output"], rel=1e-3)


def test_no_batch_is_kept(net):
    batches = []

    def generate():
        for _ in range(6):
            assert sum(batch() is not None for batch in batches) <= 2
            batches.append(weakref.ref(batch := SAMPLES.copy()))
            yield batch

    assert af.quantize(net, generate(), analysis=False).report["samples"] == 240


def test_several_inputs_and_outputs():
    layer = nn.Linear(6, 4)

    def function(x, y):
        return layer(x) * layer(y), layer(x)

    x, y = SAMPLES[:, 0, 0], 5 * SAMPLES[:, 1, 0]
    quantized = af.quantize(function, {"y": y, "x": x})
    assert quantized.report == af.quantize(function, (x, y)).report
    assert noise(lambda *a: quantized(*a)[0], lambda *a: function(*a)[0], x, y) < 0.005


def test_batches_of_several_shapes():
    layer = af.to_static(nn.Linear(6, 4), input_spec=[af.InputSpec([None, None, 6])])
    report = af.quantize(layer, [SAMPLES[:5, 0, :n] for n in (2, 6, 3)]).report
    assert report["analysis_samples"] == 15
    assert 0 < report["output"]["noise"] < 0.005


def test_a_loop_with_a_print(capsys):
    cell = nn.Linear(6, 6)

    def function(x):
        for _ in af.arange(x.shape[0] * 0 + 3):
            x = ops.tanh(cell(x))
            print(x.sum())
        return x

    [layer] = af.quantize(function, SAMPLES[:, 0, 0]).report["layers"]
    assert layer["cumulative"]["noise"] == pytest.approx(layer["layerwise"]["noise"], rel=0.2)
    assert capsys.readouterr().out == ""


def line_of(function, text):
    lines, first = inspect.getsourcelines(function)
    return f"test_quantize.py:{first + next(i for i, line in enumerate(lines) if text in line)}"


CONVS = {f"Net/blocks/{i}/conv" for i in range(3)}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"fp32": "head"}, {"Net/head"}),
        ({"fp32": "blocks.1"}, {"Net/blocks/1/conv"}),
        ({"fp32": ["Net/blocks/2/norm", "head"]}, {"Net/blocks/2/conv", "Net/head"}),
        ({"fp32": "blocks", "int8": "blocks.0.conv"}, CONVS - {"Net/blocks/0/conv"}),
        ({"fp32": line_of(Net, "self.head(")}, {"Net/head"}),
        ({"fp32": line_of(Net, "self.blocks(")}, CONVS),
        ({"fp32": "Relu(Conv)"}, CONVS),
    ],
)
def test_the_manual_table(net, options, expected):
    nodes = af.quantize(net, SAMPLES, analysis=False, **options).report["nodes"]
    products = [node for node in nodes if node["op"] in ("Conv", "Gemm", "MatMul")]
    assert {node["scope"] for node in products if node["platform"] == "float32"} == expected


def test_a_scope_that_looks_like_an_op_or_an_id():
    class Pair(nn.Module):
        def __init__(self):
            super().__init__()
            self.conv, self.rest = nn.Conv2d(3, 3, 1), nn.Sequential(nn.Tanh(), nn.Conv2d(3, 3, 1))

        def forward(self, x):
            return self.rest(self.conv(x))

    def quantized(name):
        return [x["scope"] for x in af.quantize(Pair(), SAMPLES, fp32=name).report["layers"]]

    assert (quantized("conv"), quantized("/1")) == (["Pair/rest/1"], ["Pair/conv"])
    with pytest.raises(ValueError, match="write %1 for the one, or /1 for the other"):
        quantized("1")


def test_a_wrong_name_is_found_before_calibration(net):
    batches = iter([SAMPLES] * 3)
    with pytest.raises(ValueError, match="fp32=haed: no node matches it; did you mean 'head'"):
        af.quantize(net, batches, fp32="haed")
    assert len(list(batches)) == 2


def test_the_options(net):
    options = {"activation_bits": 7, "weight_bits": 5, "percentile": 99.9, "rounding": "half-up"}
    options |= {"activations": "symmetric", "weights": "asymmetric", "dispatch": "aggressive"}
    report = af.quantize(
        net, SAMPLES, per_tensor=True, power_of_two=True, analysis_samples=5, **options
    ).report
    assert str(report).splitlines()[0] == (
        "calibrated on 40 samples: activations 7 bits, symmetric, by percentile 99.9; weights 5 "
        "bits, asymmetric, per tensor; power-of-two scales; rounding half-up; aggressive dispatch"
    )
    assert (report["simulated"], report["analysis_samples"]) == (True, 5)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([], {}, "data is empty"),
        (SAMPLES[:0], {}, "it is empty"),
        ([SAMPLES, SAMPLES[:, :2]], {}, "its shape does not fit"),
        ([SAMPLES, SAMPLES[0]], {}, "lacks the axis of the samples"),
        ([SAMPLES, SAMPLES * np.nan], {}, "sample 40 .* 'images' holds NaN"),
        ([(SAMPLES, np.arange(40))], {}, "no labels"),
        ([SAMPLES, (SAMPLES, np.arange(40))], {}, "takes 1 input, .* has 2 arrays"),
        ([SAMPLES, {"x": SAMPLES}], {}, r"keys \['x'\], but the model's inputs are \['images'\]"),
        ({"x": SAMPLES}, {}, "can't be called with the calibration data"),
        ("x.npy", {}, "numpy.load"),
        (None, {}, "must be arrays or batches, not None"),
        (list(SAMPLES), {}, "taken as a batch; if the items are single samples, stack them"),
        (SAMPLES, {"fp32": 3}, "fp32 takes strings, .* not int"),
        (SAMPLES, {"int8": [nn.ReLU()]}, "int8 takes strings, .* not ReLU"),
        ([None], {}, "arrays of numbers, not None"),
        (SAMPLES, {"weight_bits": 16}, "weight_bits must be from 2 to 8"),
        (SAMPLES, {"max_error": np.nan}, "max_error can't be NaN"),
        (SAMPLES, {"max_error": 1e-9, "int8": "head"}, "max_error=1e-09 can't be met"),
    ],
)
def test_refusals(net, data, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        af.quantize(net, data, **options)


def test_a_module_in_training_is_refused(net):
    with pytest.raises(ValueError, match=r"a quantised model can't change .* call eval\(\)"):
        af.quantize(net.train(), SAMPLES)


def test_an_interrupt_ends_the_analysis(monkeypatch, request):
    # A background job starts with the signal ignored.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, handler))
    model = nn.Sequential(*(nn.Linear(64, 64) if i % 2 else nn.Tanh() for i in range(300)))

    def feed_and_interrupt():
        yield np.ones((256, 64), np.float32)
        threading.Timer(0.02, os.kill, (os.getpid(), signal.SIGINT)).start()

    monkeypatch.setenv("SAVE_GRAPHS", "1")
    monkeypatch.setenv("SAVE_GRAPHS_DATA", "0")
    with pytest.raises(KeyboardInterrupt):
        af.quantize(model, feed_and_interrupt())
    assert [path.name for path in Path("ir").glob("*.ir")] == ["00_parse_0000.ir"]


def test_the_example():
    text = run("quantize.py").stdout
    assert "Net/middle" in text.splitlines()[3]
    assert "1 of 4 layers went back" in text
    exact, plain, mended = numbers_after("accuracy", text)
    assert (exact > 95, plain < 50, exact - mended <= 0.5) == (True, True, True)
