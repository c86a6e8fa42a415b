"""Every function of `ops`: its gradient by finite differences, and compiled against eager."""

import anfora as af
import numpy as np
import pytest
from anfora import nn, ops

from .checks import assert_same, cited_lines
from .layers import assert_gradients, weighted_sum

# Arguments in the domain of every function, and none at a kink or a tie.
A, B = np.random.default_rng(0).uniform(0.1, 0.9, (2, 3, 4, 2))

OF_ONE = """arccos arcsin arctanh log log10 log1p log2 reciprocal sqrt"""
OF_ONE_SIGNED = """abs arcsinh arctan ceil cos cosh elu erf exp expm1 floor gelu hardsigmoid
hardswish isfinite isinf isnan leaky_relu logical_not mish neg ones_like relu relu6 round sigmoid
sign silu sin sinh softplus square tan tanh nonzero tril triu zeros_like"""
OF_TWO = """add div equal floor_divide fmod greater greater_equal less less_equal logical_and
logical_or logical_xor maximum minimum mul not_equal pow remainder sub"""
ALONG_AXES = """all any argmax argmin argsort cumsum flatten flip log_softmax logsumexp max mean min
prod softmax sort std sum var"""
OF_BITS = "bitwise_and bitwise_or bitwise_xor"


def whole(x):
    return (x * 4).astype(af.int64)


CALLS = {
    **dict.fromkeys(OF_ONE.split(), lambda f, a, b: f(a)),
    **dict.fromkeys(OF_ONE_SIGNED.split(), lambda f, a, b: f(a * 16 - 8)),
    **dict.fromkeys(OF_TWO.split(), lambda f, a, b: [f(a, b[:, :1]), f(0.5, b), f(a[0], 2)]),
    **dict.fromkeys(ALONG_AXES.split(), lambda f, a, b: [f(a), f(a, 0), f(b, -2)]),
    **dict.fromkeys(OF_BITS.split(), lambda f, a, b: [f(whole(a), whole(b)), f(a > b, a > 0.5)]),
    **dict.fromkeys(["concatenate", "stack"], lambda f, a, b: [f([a, b, a]), f([a, b], -1)]),
    **dict.fromkeys(["moveaxis", "swapaxes"], lambda f, a, b: f(a, 0, -1)),
    **dict.fromkeys(["ones", "zeros"], lambda f, a, b: f(a.shape) * b),
    **dict.fromkeys(["arange", "eye"], lambda f, a, b: f(a.shape[-1]) * b[0, :2]),
    **dict.fromkeys(["left_shift", "right_shift"], lambda f, a, b: f(whole(-a * 99), whole(b))),
    "arccosh": lambda f, a, b: f(a + 1),
    "broadcast_to": lambda f, a, b: f(a[:, :1], (2, *b.shape)),
    "clip": lambda f, a, b: [f(a, 0.3, 0.6), f(a, b, 0.95), f(a, None, b[0])],
    "expand_dims": lambda f, a, b: f(a, (0, 2)),
    "full": lambda f, a, b: [f(a.shape, b.sum()), f(a.shape, b[0])],
    "full_like": lambda f, a, b: f(a, b.sum()),
    "invert": lambda f, a, b: [f(whole(a)), f(a > b)],
    "matmul": lambda f, a, b: [f(a, b[0].T), f(a, b[0, 0]), f(a[0, :, 0], b), f(a[0, 0], b[0, 0])],
    "one_hot": lambda f, a, b: f(whole(a[..., 0]), a.shape[-1]) * b,
    "pad": lambda f, a, b: [
        f(a, (1, 2), constant_values=b.sum()),
        *(f(a, (1, 3), mode) for mode in ("edge", "reflect", "wrap")),
    ],
    "repeat": lambda f, a, b: [f(a, 2), f(a, b.shape[0], 1)],
    "reshape": lambda f, a, b: [f(a, -1), f(a, b.shape[::-1])],
    "split": lambda f, a, b: [f(a, 2, 1), f(b, [1, 2])],
    "squeeze": lambda f, a, b: f(a[:, :1], 1),
    "take": lambda f, a, b: [f(a, whole(b), 1), f(a, [0, -1, 0])],
    "take_along_axis": lambda f, a, b: [f(a, whole(b), 1), f(a[:1], whole(b[..., :1]), 1)],
    "tile": lambda f, a, b: f(a, (2, b.shape[0], 1, 2)),
    "topk": lambda f, a, b: [f(a, 2, 1), f(b, 1, 0, largest=False)],
    "transpose": lambda f, a, b: [f(a), f(b, (1, 2, 0))],
    "where": lambda f, a, b: [f(a > b, a, b[0]), f(a[0] > 0.5, 1, b)],
}


def test_no_function_is_left_out():
    assert sorted(CALLS) == sorted(ops.__all__)


@pytest.mark.parametrize("name", CALLS)
def test_function(name):
    def function(a, b):
        return CALLS[name](getattr(ops, name), a, b)

    def differentiated(function, a, b):
        outputs = function(a, b)
        weighted_sum([outputs, a * b]).backward()
        return outputs, a.grad, b.grad

    def leaves(n_rows=3):
        return [af.tensor(x[:n_rows], requires_grad=True) for x in (A, B)]

    a, b = leaves()
    assert_gradients(lambda: weighted_sum([function(a, b), a * b]), [a, b])

    for shape in A.shape, [None, 4, 2], [None] * 3:
        specs = [af.InputSpec(shape, af.float64)] * 2
        forward, both = af.to_static(function, specs), af.to_static(differentiated, specs)
        for n_rows in [3] if shape[0] else [3, 1]:
            expected = differentiated(function, *leaves(n_rows))
            assert_same(differentiated(forward, *leaves(n_rows)), expected)
            assert_same(both(function, *leaves(n_rows)), expected)


def assign(x, y):
    x = x.copy()
    x[:, ::-1] = y
    return x


def assign_where(x, y):
    x = x.copy()
    x[y > 0] = 0
    return x


@pytest.mark.parametrize(
    "function",
    [
        nn.functional.mse_loss,
        nn.functional.cross_entropy,
        lambda x, y: nn.functional.cross_entropy(x[:, None], whole(y) * 0),
        lambda x, y: x[y > 0],
        lambda x, y: ops.broadcast_to(y, x.shape),
        assign,
        assign_where,
    ],
    ids="mse probabilities classes mask broadcast assign assign_where".split(),
)
@pytest.mark.parametrize("declared", [(None, 4), (None, None)], ids=str)
def test_open_sizes_that_do_not_fit_fail_as_in_eager_mode(function, declared):
    def outcome(function, shapes):
        try:
            return function(*(af.ones(shape) for shape in shapes))
        except (ValueError, IndexError) as error:
            assert cited_lines(error)
            return None

    static = af.to_static(lambda x, y: function(x, y), [af.InputSpec(declared)] * 2)
    shapes = [(3, 4), (1, 4), *([] if declared[1] else [(4, 3), (4, 1)])]
    for pair in ((x, y) for x in shapes for y in shapes):
        assert_same(outcome(static, pair), outcome(function, pair))
