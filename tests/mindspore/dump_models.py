"""Compiles models with MindSpore, which dumps their graphs.

Run it with the Python of an environment that has MindSpore:

    python dump_models.py branch while --level 2 --out ir

The models are compiled one after another in one process, into the same folder.
"""

from __future__ import annotations

import argparse
import os
from collections.abc import Callable
from pathlib import Path

import mindspore as ms
import numpy as np
from mindspore import nn, ops

Model = tuple[nn.Cell, list[ms.Tensor]]


class Branch(nn.Cell):
    def func(self, a: ms.Tensor, b: ms.Tensor) -> ms.Tensor:
        return a / b

    def construct(self, x: ms.Tensor, y: ms.Tensor) -> ms.Tensor:
        a = x - 1
        b = a + y
        if b:
            b = b * self.func(a, b)
        return b


class Halve(nn.Cell):
    def construct(self, x: ms.Tensor, limit: ms.Tensor) -> ms.Tensor:
        while x > limit:
            x = x * 0.5
        return x + 1


class Mismatch(nn.Cell):
    def project(self, x: ms.Tensor, w: ms.Tensor) -> ms.Tensor:
        return ops.MatMul()(x, w)

    def construct(self, x: ms.Tensor, w: ms.Tensor) -> ms.Tensor:
        y = x + 1
        return self.project(y, w) * 2


def conv_norm(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Cell:
    return nn.SequentialCell(nn.Conv2d(inputs, outputs, size, stride), nn.BatchNorm2d(outputs))


class Bottleneck(nn.Cell):
    def __init__(self, inputs: int, width: int, stride: int) -> None:
        super().__init__()
        self.narrow = conv_norm(inputs, width, 1)
        self.spatial = conv_norm(width, width, 3, stride)
        self.widen = conv_norm(width, 4 * width, 1)
        self.shortcut = conv_norm(inputs, 4 * width, 1, stride) if inputs != 4 * width else None
        self.relu = nn.ReLU()

    def construct(self, x: ms.Tensor) -> ms.Tensor:
        y = self.relu(self.narrow(x))
        y = self.relu(self.spatial(y))
        if self.shortcut is not None:
            x = self.shortcut(x)
        return self.relu(self.widen(y) + x)


class ResNet50(nn.Cell):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.SequentialCell(conv_norm(3, 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, "same"))
        blocks = []
        inputs = 64
        for width, depth, stride in [(64, 3, 1), (128, 4, 2), (256, 6, 2), (512, 3, 2)]:
            for i in range(depth):
                blocks.append(Bottleneck(inputs, width, stride if i == 0 else 1))
                inputs = 4 * width
        self.blocks = nn.SequentialCell(blocks)
        self.head = nn.Dense(inputs, 1000)

    def construct(self, x: ms.Tensor) -> ms.Tensor:
        return self.head(self.blocks(self.stem(x)).mean((2, 3)))


class EncoderLayer(nn.Cell):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.scale = (width // heads) ** -0.5
        self.query, self.key, self.value, self.output = (nn.Dense(width, width) for _ in range(4))
        self.first_norm, self.second_norm = (nn.LayerNorm((width,)) for _ in range(2))
        self.mlp = nn.SequentialCell(
            nn.Dense(width, 4 * width), nn.GELU(), nn.Dense(4 * width, width)
        )

    def by_head(self, x: ms.Tensor) -> ms.Tensor:
        return x.reshape(x.shape[0], x.shape[1], self.heads, -1).transpose(0, 2, 1, 3)

    def construct(self, x: ms.Tensor) -> ms.Tensor:
        y = self.first_norm(x)
        keys = self.by_head(self.key(y)).transpose(0, 1, 3, 2)
        weights = ops.softmax(ops.matmul(self.by_head(self.query(y)), keys) * self.scale, -1)
        mixed = ops.matmul(weights, self.by_head(self.value(y)))
        x = x + self.output(mixed.transpose(0, 2, 1, 3).reshape(x.shape))
        return x + self.mlp(self.second_norm(x))


class Transformer(nn.Cell):
    def __init__(self, words: int, width: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(words, width)
        self.layers = nn.SequentialCell([EncoderLayer(width, heads=4) for _ in range(2)])
        self.head = nn.Dense(width, words)

    def construct(self, tokens: ms.Tensor) -> ms.Tensor:
        x = self.layers(self.embedding(tokens))
        return self.head(x.reshape(-1, x.shape[-1]))


def floats(*shape: int) -> ms.Tensor:
    return ms.Tensor(np.ones(shape, np.float32))


def integers(*shape: int) -> ms.Tensor:
    return ms.Tensor(np.zeros(shape, np.int32))


def scalars(*values: float) -> list[ms.Tensor]:
    return [ms.Tensor(value, ms.float32) for value in values]


def training_step(net: nn.Cell, optimizer: nn.Optimizer) -> nn.Cell:
    loss = nn.SoftmaxCrossEntropyWithLogits(sparse=True, reduction="mean")
    return nn.TrainOneStepCell(nn.WithLossCell(net, loss), optimizer).set_train()


def lenet() -> Model:
    layers = []
    for inputs, outputs in [(1, 6), (6, 16)]:
        layers += [nn.Conv2d(inputs, outputs, 5, pad_mode="valid"), nn.ReLU(), nn.MaxPool2d(2, 2)]
    layers += [nn.Flatten(), nn.Dense(400, 120), nn.ReLU(), nn.Dense(120, 84), nn.ReLU()]
    net = nn.SequentialCell([*layers, nn.Dense(84, 10)])
    step = training_step(net, nn.Momentum(net.trainable_params(), 0.01, 0.9))
    return step, [floats(32, 1, 32, 32), integers(32)]


def transformer() -> Model:
    net = Transformer(words=100, width=32)
    return training_step(net, nn.Adam(net.trainable_params())), [integers(2, 8), integers(16)]


MODELS: dict[str, Callable[[], Model]] = {
    "branch": lambda: (Branch(), scalars(3, 2)),
    "while": lambda: (Halve(), scalars(40, 3)),
    "lenet": lenet,
    "resnet50": lambda: (ResNet50(), [floats(1, 3, 224, 224)]),
    "transformer": transformer,
    "mismatch": lambda: (Mismatch(), [floats(2, 3), floats(4, 5)]),
}


def run(name: str) -> None:
    net, inputs = MODELS[name]()
    try:
        net(*inputs).asnumpy()
    except ValueError:
        # This one is here for the analyze_fail file that it leaves.
        if name != "mismatch":
            raise


def main() -> None:
    parser = argparse.ArgumentParser(description="Dump the graphs of models with MindSpore.")
    parser.add_argument("models", nargs="+", choices=MODELS)
    parser.add_argument("--level", type=int, choices=[1, 2, 3], default=2)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--jit-level", choices=["O0", "O1"])
    parser.add_argument("--plan-memory", action="store_true", help="ask for the somas tables")
    arguments = parser.parse_args()

    # Some files go to the working folder, wherever the others go.
    arguments.out.mkdir(parents=True, exist_ok=True)
    os.chdir(arguments.out)
    os.environ["MS_DEV_SAVE_GRAPHS"] = str(arguments.level)
    os.environ["MS_DEV_SAVE_GRAPHS_PATH"] = os.getcwd()
    context: dict[str, object] = {"mode": ms.GRAPH_MODE, "device_target": "CPU"}
    if arguments.jit_level:
        context["jit_config"] = {"jit_level": arguments.jit_level}
    if arguments.plan_memory:
        context["memory_optimize_level"] = "O1"
    ms.set_context(**context)
    for name in arguments.models:
        run(name)


if __name__ == "__main__":
    main()
