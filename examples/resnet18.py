#!/usr/bin/env python3
"""Write ResNet-18 as ONNX, with the weights of timm/resnet18.a1_in1k and BatchNorm unfolded.

python examples/resnet18.py resnet18.onnx
SAVE_GRAPHS=3 anfora run resnet18.onnx
"""

import argparse
import json
import math
import os
import sys
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, TensorProto, helper

HUB = os.environ.get("HF_ENDPOINT", "https://huggingface.co")
URL = f"{HUB}/timm/resnet18.a1_in1k/resolve/main/model.safetensors"
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "anfora"

Weights = Callable[[str, tuple[int, ...]], NDArray[np.float32]]


def write_atomically(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    draft.write_bytes(data)
    draft.replace(path)


def download() -> Path:
    path = CACHE / "resnet18.a1_in1k.safetensors"
    if not path.exists():
        print(f"downloading {URL}", file=sys.stderr)
        with urllib.request.urlopen(URL, timeout=120) as response:
            write_atomically(path, response.read())
    return path


def stored_weights(path: Path) -> Weights:
    """A safetensors file is the length of a JSON header, the header, and the tensors' bytes."""
    data = path.read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    header = json.loads(data[8:start])

    def read(name: str, shape: tuple[int, ...]) -> NDArray[np.float32]:
        entry = header.get(name, {})
        if entry.get("dtype") != "F32" or tuple(entry["shape"]) != shape:
            raise ValueError(f"{path} has no float32 tensor {name} of shape {shape}")
        offset = start + entry["data_offsets"][0]
        return np.frombuffer(data, np.float32, math.prod(shape), offset).reshape(shape)

    return read


def seeded_weights(seed: int) -> Weights:
    random = np.random.default_rng(seed)

    def draw(name: str, shape: tuple[int, ...]) -> NDArray[np.float32]:
        if len(shape) == 1 and name.endswith(("weight", "running_var")):
            return random.uniform(0.5, 1.5, shape).astype(np.float32)
        deviation = 0.1 if len(shape) == 1 else math.prod(shape[1:]) ** -0.5
        return random.normal(0, deviation, shape).astype(np.float32)

    return draw


class Network:
    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self.nodes: list[NodeProto] = []
        self.initializers: list[TensorProto] = []

    def weight(self, name: str, *shape: int) -> str:
        data = self.weights(name, shape).tobytes()
        self.initializers.append(helper.make_tensor(name, TensorProto.FLOAT, shape, data, raw=True))
        return name

    def node(self, op: str, module: str, *inputs: str, **attributes: Any) -> str:
        name = module.replace(".", "/")
        self.nodes.append(helper.make_node(op, inputs, [name], name=name, **attributes))
        return name

    def conv(self, module: str, x: str, channels: int, filters: int, size: int, stride: int) -> str:
        weight = self.weight(f"{module}.weight", filters, channels, size, size)
        return self.node("Conv", module, x, weight, pads=[size // 2] * 4, strides=[stride] * 2)

    def norm(self, module: str, x: str, channels: int) -> str:
        parts = ("weight", "bias", "running_mean", "running_var")
        statistics = [self.weight(f"{module}.{part}", channels) for part in parts]
        return self.node("BatchNormalization", module, x, *statistics, epsilon=1e-5)

    def block(self, module: str, x: str, channels: int, filters: int) -> str:
        stride = 1 if channels == filters else 2
        y = self.conv(f"{module}.conv1", x, channels, filters, 3, stride)
        y = self.node("Relu", f"{module}.act1", self.norm(f"{module}.bn1", y, filters))
        y = self.conv(f"{module}.conv2", y, filters, filters, 3, 1)
        y = self.norm(f"{module}.bn2", y, filters)
        if stride == 2:
            x = self.conv(f"{module}.downsample.0", x, channels, filters, 1, stride)
            x = self.norm(f"{module}.downsample.1", x, filters)
        return self.node("Relu", f"{module}.act2", self.node("Add", f"{module}.add", y, x))


def build(weights: Weights, batch: int | str) -> ModelProto:
    net = Network(weights)
    x = net.node("Relu", "act1", net.norm("bn1", net.conv("conv1", "input", 3, 64, 7, 2), 64))
    x = net.node("MaxPool", "maxpool", x, kernel_shape=[3, 3], pads=[1] * 4, strides=[2, 2])
    channels = 64
    for layer, filters in enumerate((64, 128, 256, 512), start=1):
        x = net.block(f"layer{layer}.0", x, channels, filters)
        x = net.block(f"layer{layer}.1", x, filters, filters)
        channels = filters
    x = net.node("Flatten", "flatten", net.node("GlobalAveragePool", "global_pool", x))
    fc = net.weight("fc.weight", 1000, 512), net.weight("fc.bias", 1000)
    net.nodes.append(helper.make_node("Gemm", [x, *fc], ["logits"], name="fc", transB=1))

    image = helper.make_tensor_value_info("input", TensorProto.FLOAT, [batch, 3, 224, 224])
    logits = helper.make_tensor_value_info("logits", TensorProto.FLOAT, [batch, 1000])
    graph = helper.make_graph(net.nodes, "resnet18", [image], [logits], net.initializers)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("output", nargs="?", type=Path, default=Path("resnet18.onnx"))
    parser.add_argument("--batch", default="1", help="a size, or a symbol such as N (default: 1)")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--weights", type=Path, help="a local copy of model.safetensors")
    source.add_argument("--seed", type=int, help="draw random weights, with no download")
    args = parser.parse_args()

    try:
        if args.seed is not None:
            weights = seeded_weights(args.seed)
        else:
            weights = stored_weights(args.weights or download())
        model = build(weights, int(args.batch) if args.batch.isdigit() else args.batch)
    except (OSError, ValueError) as error:
        sys.exit(f"cannot get the weights: {error}\nGive --weights FILE, or --seed N.")
    write_atomically(args.output, model.SerializeToString())


if __name__ == "__main__":
    main()
