"""Layers and models that can be built from our `nn` or PyTorch's, with inputs for them."""

import anfora as af
import numpy as np
import pytest
from anfora import _tree

rng = np.random.default_rng(0)


def normal(*shape):
    return rng.normal(size=shape)


def case(name, *args, inputs, call=None, **options):
    """A layer's class and arguments, and what to call it with."""
    words = [name, *map(str, args), *options, *(call or {})]
    return pytest.param((name, args, options, inputs, call or {}), id="-".join(words))


IMAGES, ROWS, CLASSES = normal(2, 4, 7, 6), normal(5, 4), np.array([0, 3, 1, 1, 2])
SEQUENCES = [normal(3, 2, 4), normal(5, 2, 4), normal(5, 2, 4)]
HIDDEN = np.triu(np.ones((3, 5), bool), 1)
PADDED = np.arange(5) >= np.array([[5], [3]])

LAYERS = [
    case("Linear", 4, 3, inputs=[ROWS]),
    case("Linear", 6, 3, bias=False, inputs=[IMAGES[0]]),
    case("Conv2d", 4, 2, 3, inputs=[IMAGES]),
    case("Conv2d", 4, 6, (3, 2), (2, 1), (1, 2), 2, 2, False, inputs=[IMAGES]),
    case("Conv2d", 4, 2, (2, 3), padding="same", dilation=(1, 2), inputs=[IMAGES[0]]),
    *(
        case("Conv2d", 4, 2, 3, 2, (2, 1), 1, 1, True, mode, inputs=[IMAGES])
        for mode in ("reflect", "replicate", "circular")
    ),
    case("ConvTranspose2d", 4, 2, 3, inputs=[IMAGES[0]]),
    case("ConvTranspose2d", 4, 6, (3, 2), 2, (1, 0), (1, 0), 2, True, (1, 2), inputs=[IMAGES]),
    case("MaxPool2d", 2, inputs=[IMAGES]),
    case("MaxPool2d", 3, 2, 1, (1, 2), ceil_mode=True, inputs=[IMAGES[0]]),
    case("MaxPool2d", 2, 2, 1, ceil_mode=True, inputs=[IMAGES]),
    case("AvgPool2d", 3, 2, 1, True, inputs=[IMAGES]),
    case("AvgPool2d", (3, 2), 1, 1, count_include_pad=False, inputs=[IMAGES]),
    *(case("AdaptiveAvgPool2d", size, inputs=[IMAGES]) for size in (1, (7, 2), (3, 8), (None, 4))),
    case("BatchNorm1d", 4, inputs=[ROWS]),
    case("BatchNorm1d", 7, 0.1, None, False, inputs=[IMAGES[0]]),
    case("BatchNorm2d", 4, momentum=0.3, inputs=[IMAGES]),
    case("BatchNorm2d", 4, track_running_stats=False, inputs=[IMAGES]),
    case("LayerNorm", 4, inputs=[ROWS]),
    case("LayerNorm", (7, 6), 0.1, bias=False, inputs=[IMAGES]),
    case("LayerNorm", 4, elementwise_affine=False, inputs=[ROWS]),
    case("Flatten", inputs=[IMAGES]),
    case("Flatten", 1, 2, inputs=[IMAGES]),
    case("Embedding", 4, 3, inputs=[CLASSES[:, None]]),
    case("Embedding", 4, 3, -3, inputs=[CLASSES]),
    case("Dropout", 0.0, inputs=[ROWS]),
    *(
        case(name, inputs=[ROWS * 4])
        for name in """Identity ReLU ReLU6 SiLU Mish Hardswish Hardsigmoid Sigmoid Tanh Softplus
        LeakyReLU ELU GELU""".split()
    ),
    case("GELU", "tanh", inputs=[ROWS]),
    case("Softmax", 0, inputs=[ROWS]),
    case("LogSoftmax", -1, inputs=[ROWS]),
    case("RNNCell", 4, 3, inputs=[ROWS, normal(5, 3)]),
    case("RNNCell", 4, 3, False, "relu", inputs=[ROWS]),
    case("GRUCell", 4, 3, inputs=[ROWS, normal(5, 3)]),
    case("GRUCell", 4, 2, inputs=[ROWS[0]]),
    case("LSTMCell", 4, 3, inputs=[ROWS, (normal(5, 3), normal(5, 3))]),
    case("LSTMCell", 4, 3, bias=False, inputs=[ROWS]),
    case("MultiheadAttention", 4, 2, inputs=SEQUENCES),
    case("MultiheadAttention", 4, 2, inputs=[*SEQUENCES, PADDED, True, HIDDEN, False]),
    case("MultiheadAttention", 4, 2, inputs=[*SEQUENCES, None, False, normal(4, 3, 5)]),
    case("MultiheadAttention", 4, 2, inputs=[*SEQUENCES, PADDED | [[True], [False]], False]),
    case("MultiheadAttention", 4, 1, bias=False, inputs=[*(x[:, 0] for x in SEQUENCES), PADDED[1]]),
    case(
        "MultiheadAttention",
        *(6, 3),
        kdim=2,
        vdim=1,
        batch_first=True,
        inputs=[normal(2, 3, 6), normal(2, 5, 2), normal(2, 5, 1)],
        call={"attn_mask": HIDDEN, "is_causal": True},
    ),
    case("MSELoss", inputs=[ROWS, normal(5, 4)]),
    case("MSELoss", reduction="none", inputs=[ROWS, normal(5, 4)]),
    case("CrossEntropyLoss", inputs=[ROWS, CLASSES]),
    case("CrossEntropyLoss", reduction="sum", inputs=[ROWS[0], np.array(2)]),
    case("CrossEntropyLoss", reduction="none", inputs=[IMAGES, rng.integers(4, size=(2, 7, 6))]),
    case(
        "CrossEntropyLoss",
        weight=ROWS[0],
        ignore_index=1,
        label_smoothing=0.2,
        inputs=[ROWS, CLASSES],
    ),
    case("CrossEntropyLoss", weight=ROWS[0], label_smoothing=0.2, inputs=[ROWS, abs(ROWS)]),
]


def as_tensors(tree, make):
    """With `make(array, requires_grad)` in place of each array."""
    return _tree.map_leaves(
        lambda x: make(x, requires_grad=x.dtype.kind == "f") if isinstance(x, np.ndarray) else x,
        tree,
    )


def tensors_in(tree):
    return [x for _, x in _tree.leaves(tree) if hasattr(x, "requires_grad")]


def _cosines(y):
    return af.ops.cos(af.arange(1, y.size + 1, dtype=af.float64)).reshape(y.shape)


def weighted_sum(outputs, weights_like=_cosines):
    """A number that depends on each element of the outputs in its own way."""
    return sum((y * weights_like(y)).sum() for y in tensors_in(outputs))


def assert_gradients(total, leaves):
    """Those of `total()` match finite differences, along a random direction for each leaf."""
    total().backward()
    rng = np.random.default_rng(0)
    for x in leaves:
        start, step, sides = x.numpy().copy(), 1e-6 * rng.normal(size=x.shape), []
        with af.no_grad():
            for sign in 1, -1, 0:
                x[...] = start + sign * step
                sides.append(total().item())
        assert (x.grad * step).sum().item() == pytest.approx((sides[0] - sides[1]) / 2, 1e-5, 1e-12)


def randomized(module):
    """The module with float64 tensors, none of which is all zeros or ones."""
    rng = np.random.default_rng(1)
    for owner in [module, *(m for _, m in module._members() if isinstance(m, af.nn.Module))]:
        for name, x in vars(owner).items():
            if isinstance(x, af.Tensor) and x.dtype.kind == "f":
                values = rng.uniform(0.5 if name == "running_var" else -0.5, 0.8, x.shape)
                setattr(owner, name, af.tensor(values, requires_grad=x.requires_grad))
    return module


def mlp(nn):
    model = nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 8), nn.Tanh(), nn.Linear(8, 4))
    return model, ROWS


def cnn(nn):
    model = nn.Sequential(
        *(nn.Conv2d(1, 4, 3, padding=1, bias=False), nn.BatchNorm2d(4), nn.ReLU(inplace=True)),
        *(nn.MaxPool2d(2), nn.ConvTranspose2d(4, 3, 2, 2), nn.GELU(), nn.AdaptiveAvgPool2d(2)),
        *(nn.Flatten(), nn.Linear(12, 4)),
    )
    return model, np.random.default_rng(2).normal(size=(5, 1, 6, 6))


def recurrent(nn):
    class Reader(nn.Module):
        def __init__(self):
            super().__init__()
            self.words, self.lstm = nn.Embedding(9, 3), nn.LSTMCell(3, 5)
            self.gru, self.rnn = nn.GRUCell(5, 3), nn.RNNCell(3, 4)

        def forward(self, tokens):
            first = second = third = None
            for t in range(tokens.shape[1]):
                first = self.lstm(self.words(tokens[:, t]), first)
                second = self.gru(first[0], second)
                third = self.rnn(second, third)
            return third

    return Reader(), np.random.default_rng(3).integers(9, size=(5, 4))


def transformer(nn):
    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            self.norms = nn.ModuleList([nn.LayerNorm(4), nn.LayerNorm(4)])
            self.attention = nn.MultiheadAttention(4, 2, batch_first=True)
            self.feed = nn.Sequential(nn.Linear(4, 8), nn.GELU(), nn.Linear(8, 4))

        def forward(self, x):
            y = self.norms[0](x)
            x = x + self.attention(y, y, y, need_weights=False)[0]
            return (x + self.feed(self.norms[1](x))).mean(1)

    return Block(), np.random.default_rng(4).normal(size=(5, 3, 4))


MODELS = [mlp, cnn, recurrent, transformer]
