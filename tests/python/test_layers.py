"""The layers: against NumPy formulas and finite differences, and compiled against eager."""

import copy

import anfora as af
import numpy as np
import onnxruntime
import pytest
from anfora import nn
from anfora.nn import functional as F
from numpy.lib.stride_tricks import sliding_window_view

from .checks import assert_same, cited_lines
from .layers import (
    CLASSES,
    HIDDEN,
    IMAGES,
    LAYERS,
    ROWS,
    SEQUENCES,
    as_tensors,
    assert_gradients,
    randomized,
    tensors_in,
    weighted_sum,
)


def assert_close(actual, expected):
    np.testing.assert_allclose(actual.numpy(), expected, 1e-6, 1e-8, strict=True)


def built(layer):
    """The layer, and its parameters as arrays."""
    return randomized(layer), *(weight.numpy() for weight in layer.parameters())


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


@pytest.mark.parametrize("case", LAYERS)
def test_gradients_match_finite_differences(case):
    name, args, options, inputs, call = case
    layer = randomized(getattr(nn, name)(*args, **options))
    inputs = as_tensors(inputs, af.tensor)
    leaves = [x for x in [*tensors_in(inputs), *layer.parameters()] if x.requires_grad]
    if getattr(layer, "padding_idx", None) is None:
        assert_gradients(lambda: weighted_sum(layer(*inputs, **call)), leaves)
    else:  # that row is read, but never trained
        layer(*inputs).sum().backward()
        assert layer.weight.grad[:, 0].tolist() == [1, 0, 1, 1]


def differentiated(layer, inputs, call):
    layer.zero_grad()
    outputs = layer(*inputs, **call)
    weighted_sum(outputs).backward()
    return outputs, [x.grad for x in [*tensors_in(inputs), *layer.parameters()]]


@pytest.mark.parametrize("is_open", [False, True], ids=["fixed", "open"])
@pytest.mark.parametrize("case", LAYERS)
def test_compiled_alone_and_with_its_backward_pass(case, is_open):
    name, args, options, *arguments = case
    given = tensors_in(as_tensors(arguments, af.tensor))
    specs = [af.InputSpec([None] * x.ndim if is_open else x.shape, x.dtype) for x in given]
    eager = randomized(getattr(nn, name)(*args, **options))
    alone, inner = af.to_static(copy.deepcopy(eager), specs), copy.deepcopy(eager)
    both = af.to_static(lambda *arguments: differentiated(inner, *arguments), specs)
    for is_training in True, False:
        for layer in eager, alone, inner:
            layer.train(is_training)
        expected = differentiated(eager, *as_tensors(arguments, af.tensor))
        assert_same(differentiated(alone, *as_tensors(arguments, af.tensor)), expected)
        assert_same(both(*as_tensors(arguments, af.tensor)), expected)
        assert_same([alone.state_dict(), inner.state_dict()], [eager.state_dict()] * 2)


@pytest.mark.parametrize("case", LAYERS)
def test_exported_with_open_sizes(case):
    name, args, options, *arguments = case
    layer = getattr(nn, name)(*args, **options).eval()
    inputs, call = as_tensors(
        arguments, lambda x, requires_grad: af.tensor(x, af.float32 if requires_grad else None)
    )
    given = tensors_in((inputs, call))
    static = af.to_static(layer, [af.InputSpec([None] * x.ndim, x.dtype) for x in given])
    static(*inputs, **call)
    af.save(static, "layer.onnx")
    session = onnxruntime.InferenceSession("layer.onnx")
    feed = {port.name: x.numpy() for port, x in zip(session.get_inputs(), given, strict=True)}
    for pair in zip(session.run(None, feed), tensors_in(layer(*inputs, **call)), strict=True):
        np.testing.assert_allclose(pair[0], pair[1].numpy(), 1e-4, 1e-5, strict=True)


def test_convolution_and_pooling():
    padded = np.pad(IMAGES, [(0, 0), (0, 0), (1, 1), (1, 1)])
    windows = sliding_window_view(padded, (3, 3), (2, 3))[:, :, ::2, ::2]
    conv, w, b = built(nn.Conv2d(4, 2, 3, stride=2, padding=1))
    y = np.einsum("nchwij,mcij->nmhw", windows, w)
    assert_close(conv(IMAGES), y + b[:, None, None])
    back = F.conv_transpose2d(y, w, stride=2, padding=1, output_padding=(0, 1))
    assert_close((back * IMAGES).sum(), (y * y).sum())  # it is the adjoint
    assert_close(nn.AvgPool2d(3, 2, 1)(IMAGES), windows.mean((4, 5)))
    assert_close(nn.MaxPool2d(3, 2, 1)(IMAGES + 9), np.where(windows, windows + 9, 0).max((4, 5)))
    halves = [IMAGES[:, :, :4].mean((2, 3)), IMAGES[:, :, 3:].mean((2, 3))]
    assert_close(nn.AdaptiveAvgPool2d((2, 1))(IMAGES), np.stack(halves, 2)[..., None])


def test_normalization():
    norm, w, b = built(nn.BatchNorm(4))
    mean, var = norm.running_mean.numpy().copy(), norm.running_var.numpy().copy()
    assert_close(norm(ROWS), (ROWS - ROWS.mean(0)) / np.sqrt(ROWS.var(0) + 1e-5) * w + b)
    mean, var = 0.9 * mean + 0.1 * ROWS.mean(0), 0.9 * var + 0.1 * ROWS.var(0, ddof=1)
    assert_close(norm.eval()(ROWS), (ROWS - mean) / np.sqrt(var + 1e-5) * w + b)
    assert norm.num_batches_tracked == 1 and not norm.running_mean.requires_grad

    norm, w, b = built(nn.LayerNorm(4))
    assert_close(norm(ROWS), ((ROWS.T - ROWS.mean(1)) / np.sqrt(ROWS.var(1) + 1e-5)).T * w + b)


def test_cells():
    x, h, c = ROWS, ROWS[:, :3] / 2, ROWS[:, 1:]
    cell, wx, wh, bx, bh = built(nn.RNNCell(4, 3))
    assert_close(cell(x, h), np.tanh(x @ wx.T + bx + h @ wh.T + bh))

    cell, wx, wh, bx, bh = built(nn.GRUCell(4, 3))
    (xr, xz, xn), (hr, hz, hn) = np.split(x @ wx.T + bx, 3, 1), np.split(h @ wh.T + bh, 3, 1)
    z = sigmoid(xz + hz)
    assert_close(cell(x, h), (1 - z) * np.tanh(xn + sigmoid(xr + hr) * hn) + z * h)

    cell, wx, wh, bx, bh = built(nn.LSTMCell(4, 3))
    i, f, g, o = np.split(x @ wx.T + bx + h @ wh.T + bh, 4, 1)
    new_c = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
    assert_close(af.ops.stack(cell(x, (h, c))), np.stack([sigmoid(o) * np.tanh(new_c), new_c]))


def test_attention():
    layer, w, b, w_out, b_out = built(nn.MultiheadAttention(4, 2))
    parts = zip(SEQUENCES, np.split(w, 3), np.split(b, 3), strict=True)
    q, k, v = ((x @ w.T + b).reshape(-1, 2, 2, 2) for x, w, b in parts)
    weights = softmax(np.where(HIDDEN, -np.inf, np.einsum("lnhd,snhd->nhls", q, k) / 2**0.5))
    expected = np.einsum("nhls,snhd->lnhd", weights, v).reshape(3, 2, 4) @ w_out.T + b_out
    for options in {"attn_mask": HIDDEN}, {"is_causal": True}:
        assert_close(layer(*SEQUENCES, **options)[1], weights.mean(1))
        assert_close(layer(*SEQUENCES, need_weights=False, **options)[0], expected)


def test_losses():
    losses = -np.log(softmax(ROWS))[range(5), CLASSES]
    assert_close(F.cross_entropy(ROWS + 1000, CLASSES), losses.mean())
    assert_close(F.cross_entropy(ROWS, CLASSES, ignore_index=1), losses[CLASSES != 1].mean())
    assert_close(F.cross_entropy(ROWS, np.eye(4)[CLASSES], reduction="none"), losses)
    assert_close(nn.MSELoss()(ROWS, ROWS * 3), np.mean(4 * ROWS**2))


def test_dropout_draws_anew_and_alike_when_compiled():
    layer, x, runs = nn.Dropout(0.25), af.ones(4000), []
    for function in layer, af.to_static(layer):
        af.random.seed(3)
        runs.append([function(x), function(x)])
    assert_same(*runs)
    first, second = runs[0]
    assert np.unique(first).tolist() == pytest.approx([0, 4 / 3])
    assert abs((first == 0).mean() - 0.25) < 0.03 and (first != second).any()
    assert (layer.eval()(x) == 1).all() and not F.dropout(x, 1).any()


def test_inplace_writes_to_the_input():
    x = af.tensor([-1.0, 2.0])
    assert nn.ReLU(inplace=True)(x) is x and x.tolist() == [0, 2]


def test_a_changed_setting_is_seen_when_compiled():
    layer = nn.Sequential(nn.Conv2d(4, 2, 3), nn.AvgPool2d(2), nn.LeakyReLU())
    static = af.to_static(layer)
    for index, name, value in (0, "stride", 2), (1, "padding", 1), (2, "negative_slope", 0.5):
        static(IMAGES)
        setattr(layer[index], name, value)
        assert_same(static(IMAGES), layer(IMAGES))


def test_a_batch_that_only_a_run_can_refuse():
    spec = af.InputSpec([None, 4], af.float64)
    norm = af.to_static(nn.BatchNorm1d(4), [spec])
    with pytest.raises(AssertionError, match="over one value"):
        norm(ROWS[:1])
    assert norm.running_var.tolist() == [1] * 4


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: nn.Conv2d(3, 4, 3, groups=2), ValueError, "don't divide into 2 groups"),
        (lambda: nn.Conv2d(1, 1, (1, 2, 3)), ValueError, "kernel_size is an integer or a pair"),
        (lambda: nn.Conv2d(1, 1, 3, 2, "same"), ValueError, "needs a stride of 1"),
        (lambda: nn.Conv2d(1, 1, 3, padding_mode="edge"), ValueError, "not 'edge'"),
        (lambda: nn.Conv2d(1, 1, 3)(ROWS), ValueError, r"unlike \(5, 4\)"),
        (lambda: nn.ConvTranspose2d(4, 1, 3, 1, 0, 1)(IMAGES), ValueError, "output_padding"),
        (lambda: nn.MaxPool2d(2, return_indices=True), NotImplementedError, "return_indices"),
        (lambda: nn.MaxPool2d(7)(IMAGES), ValueError, "does not fit"),
        (lambda: nn.AvgPool2d(2, padding=2)(IMAGES), ValueError, "over half"),
        (lambda: nn.BatchNorm2d(4)(ROWS), ValueError, "takes 4 dimensions"),
        (lambda: nn.BatchNorm1d(1)(ROWS), ValueError, "has 4 channels"),
        (lambda: nn.BatchNorm1d(4)(ROWS[:1]), ValueError, "over one value"),
        (lambda: nn.LayerNorm(1)(ROWS), ValueError, "does not end in"),
        (lambda: nn.Embedding(3, 2)([-1, 2]), IndexError, "from -1 to 2, but there are 3 rows"),
        (lambda: nn.Embedding(3, 2)([1.0]), TypeError, "must be integers"),
        (lambda: nn.Dropout(1.5), ValueError, "from 0 to 1"),
        (lambda: nn.GRUCell(4, 3)(ROWS, ROWS[:1, :3]), ValueError, r"must have \(5, 3\)"),
        (lambda: nn.LSTMCell(4, 4)(ROWS, ROWS), TypeError, r"a pair \(h, c\)"),
        (lambda: nn.MultiheadAttention(4, 3), ValueError, "3 heads"),
        (lambda: nn.MultiheadAttention(4, 2, add_bias_kv=True), NotImplementedError, "add_bias"),
        (lambda: nn.MultiheadAttention(4, 2)(*SEQUENCES, HIDDEN), ValueError, "key_padding_mask"),
        (lambda: F.mse_loss(ROWS[:, :1], ROWS[:, 0]), ValueError, r"must have \(5, 1\)"),
        (lambda: F.cross_entropy(ROWS, CLASSES - 1), IndexError, "there are 4 classes"),
        (lambda: F.cross_entropy(ROWS, CLASSES[:2]), ValueError, r"must have \(5,\)"),
        (lambda: nn.CrossEntropyLoss(reduction="max"), ValueError, "not 'max'"),
    ],
)
def test_bad_arguments(call, kind, message):
    with pytest.raises(kind, match=message) as caught:
        call()
    assert "lambda" in cited_lines(caught.value)[0]
