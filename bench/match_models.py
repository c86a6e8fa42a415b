"""Models with repeated identical blocks, for match_quality.py. Each function dumps one."""

import subprocess
import sys
from pathlib import Path

import anfora as af
import numpy as np
import onnx
from anfora import nn, ops

WIDTH, HEADS, LENGTH = 32, 4, 6


class LayerNorm(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.scale = af.tensor(np.ones(WIDTH, np.float32))
        self.shift = af.tensor(np.zeros(WIDTH, np.float32))

    def forward(self, x: af.Tensor) -> af.Tensor:
        centred = x - ops.mean(x, axis=-1, keepdims=True)
        variance = ops.mean(centred**2, axis=-1, keepdims=True)
        return centred / ops.sqrt(variance + 1e-5) * self.scale + self.shift


def split_heads(x: af.Tensor) -> af.Tensor:
    return ops.transpose(ops.reshape(x, (LENGTH, HEADS, WIDTH // HEADS)), (1, 0, 2))


def swish(x: af.Tensor) -> af.Tensor:
    return x * ops.sigmoid(x)


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.query, self.key, self.value, self.out = (nn.Linear(WIDTH, WIDTH) for _ in range(4))
        self.up, self.down = nn.Linear(WIDTH, 2 * WIDTH), nn.Linear(2 * WIDTH, WIDTH)
        self.first, self.second = LayerNorm(), LayerNorm()

    def attend(self, x: af.Tensor) -> af.Tensor:
        keys = ops.transpose(split_heads(self.key(x)), (0, 2, 1))
        weights = ops.softmax(split_heads(self.query(x)) @ keys * 0.35, axis=-1)
        heads = ops.transpose(weights @ split_heads(self.value(x)), (1, 0, 2))
        return ops.reshape(heads, (LENGTH, WIDTH))

    def forward(self, x: af.Tensor) -> af.Tensor:
        x = self.first(x + self.out(self.attend(x)))
        result: af.Tensor = self.second(x + self.down(swish(self.up(x))))
        return result


def transformer(folder: Path) -> None:
    """From Python, so that each layer and function is a graph to inline."""
    af.to_static(nn.Sequential(*(Block() for _ in range(6))))(np.ones((LENGTH, WIDTH), np.float32))


def run_onnx(path: Path, *options: str) -> None:
    subprocess.run(["anfora", "run", path, *options], check=True, stdout=subprocess.DEVNULL)


def resnet(folder: Path) -> None:
    script = Path(__file__).parent.parent / "examples" / "resnet18.py"
    subprocess.run([sys.executable, script, folder / "model.onnx", "--seed", "0"], check=True)
    run_onnx(folder / "model.onnx")


LOOP_LAYER = """
  all#, last#, cell# = LSTM<hidden_size = 4>(x@, w, r, b)
  flat# = Squeeze(all#, one)
  x# = Loop(trips, , flat#) <body = refine# (int64 i#, bool on#, float[T,N,4] s#)
                                            => (bool still#, float[T,N,4] next#) {
    still# = Identity(on#)
    bias# = Tanh(flat#)  again# = Tanh(flat#)
    sum# = ReduceSum<keepdims = 0>(s#)
    small# = Less(sum#, limit)
    next# = If(small#) <
      then_branch = grow# () => (float[T,N,4] grown#) {
        gate# = Sigmoid(s#)  gated# = Mul(s#, gate#)  grown# = Add(gated#, bias#)
      },
      else_branch = shrink# () => (float[T,N,4] shrunk#) {
        quarter# = Mul(half, half)  less# = Mul(s#, quarter#)  shrunk# = Sub(less#, again#)
      }>
  }>
"""


def loops(folder: Path) -> None:
    """Three times an LSTM, and then a loop with a branch in it."""
    layers = "".join(LOOP_LAYER.replace("#", str(i + 1)).replace("@", str(i)) for i in range(3))
    model = onnx.parser.parse_model(f"""<ir_version: 8, opset_import: ["" : 17]>
        loops (float[T,N,4] x0, int64 trips, float limit) => (float[T,N,4] x3)
        <float half = {{0.5}}, int64[1] one = {{1}}> {{ {layers} }}""")
    generator = np.random.default_rng(0)
    for name, shape in {"w": (1, 16, 4), "r": (1, 16, 4), "b": (1, 32)}.items():
        weight = generator.standard_normal(shape, np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weight, name))
    onnx.save(model, folder / "model.onnx")
    run_onnx(folder / "model.onnx", "--shape", "x0=5,2,4")


MODELS = {model.__name__: model for model in (resnet, transformer, loops)}
