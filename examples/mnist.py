"""Trains a 784-256-100-10 network on images in MNIST's format, and prints its test accuracy.

apt install dataset-fashion-mnist && python examples/mnist.py
"""

import argparse
import gzip
import math
import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anfora as af
import numpy as np
from anfora import nn, optim
from anfora.nn.functional import cross_entropy

Step = Callable[[np.ndarray, np.ndarray], Any]  # trains on a batch, and gives its loss
Predict = Callable[[np.ndarray], Any]


def read_idx(path: Path, ndim: int) -> np.ndarray:
    """An IDX file of bytes, which may be gzipped: a magic number, the sizes, and the elements."""
    names = path.name, f"{path.name}.gz", path.name.replace("-idx", ".idx")  # as unzip tools vary
    found = [file for file in map(path.with_name, names) if file.is_file()]
    if not found:
        raise ValueError(f"there is no {path}[.gz]; install dataset-fashion-mnist, or give --data")
    try:
        data = found[0].read_bytes()
        data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    except (OSError, EOFError, zlib.error) as error:
        raise ValueError(f"{found[0]} can't be read: {error}") from None
    start = 4 + 4 * ndim
    if len(data) < start or data[:4] != bytes([0, 0, 8, ndim]):
        raise ValueError(f"{found[0]} is not an IDX file of {ndim}-dimensional bytes")
    shape = np.frombuffer(data[4:start], ">u4").tolist()
    if len(data) - start != math.prod(shape):
        raise ValueError(f"{found[0]} has {len(data) - start} bytes of data for the shape {shape}")
    return np.frombuffer(data, np.uint8, offset=start).reshape(shape)


def read_split(folder: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    images = read_idx(folder / f"{name}-images-idx3-ubyte", 3)
    labels = read_idx(folder / f"{name}-labels-idx1-ubyte", 1)
    if images.shape != (len(labels), 28, 28) or len(labels) == 0:
        found = f"{len(labels)} labels and images of shape {images.shape}"
        raise ValueError(f"{folder}/{name}-* need a 28 by 28 image for each label, not {found}")
    if labels.max() > 9:
        raise ValueError(f"{folder}/{name}-labels-* must be from 0 to 9, not {labels.max()}")
    return images.reshape(-1, 784) / np.float32(255), labels.astype(np.int64)


def eager(model: nn.Module, optimizer: optim.Optimizer, device: str) -> tuple[Step, Predict]:
    def step(images: np.ndarray, labels: np.ndarray) -> af.Tensor:
        loss = cross_entropy(model(af.tensor(images, device=device)), labels)
        optimizer.minimize(loss)
        return loss

    def predict(images: np.ndarray) -> Any:
        with af.no_grad():
            return model(af.tensor(images, device=device)).argmax(1)

    return step, predict


def compiled(model: nn.Module, optimizer: optim.Optimizer, device: str) -> tuple[Step, Predict]:
    step, predict = eager(model, optimizer, device)
    return af.to_static(step), af.to_static(predict)


def program(model: nn.Module, optimizer: optim.Optimizer, device: str) -> tuple[Step, Predict]:
    training = af.static.Program()
    with training:
        logits = model(af.static.data("images", [None, 784], af.float32))
        classes = logits.argmax(1)
        testing = training.clone()
        loss = cross_entropy(logits, af.static.data("labels", [None], af.int64))
        optimizer.minimize(loss)
    executor = af.static.Executor(device)

    def step(images: np.ndarray, labels: np.ndarray) -> Any:
        return executor.run(training, {"images": images, "labels": labels}, [loss])[0]

    def predict(images: np.ndarray) -> Any:
        return executor.run(testing, {"images": images}, [classes])[0]

    return step, predict


MODES = {"eager": eager, "compiled": compiled, "program": program}


def train_epoch(step: Step, images: np.ndarray, labels: np.ndarray, size: int, title: str) -> None:
    order, total = af.random.permutation(len(labels)).numpy(), 0.0
    for start in range(0, len(order), size):
        batch = order[start : start + size]
        total += float(step(images[batch], labels[batch])) * len(batch)
        done = start + len(batch)
        progress = f"{title}: {done}/{len(order)} images, loss {total / done:.4f}"
        if done == len(order):
            print(progress, file=sys.stderr)
        elif sys.stderr.isatty():
            print(progress, end="\r", file=sys.stderr)


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("it must be at least 1")
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--data",
        type=Path,
        default="/usr/share/datasets/fashion-mnist",
        help="the folder of train-images-idx3-ubyte and the rest (%(default)s)",
    )
    parser.add_argument("--mode", choices=MODES, default="compiled", help="(%(default)s)")
    parser.add_argument("--device", default="cpu", help="(%(default)s)")
    parser.add_argument("--epochs", type=count, default=8, help="(%(default)s)")
    parser.add_argument("--batch-size", type=count, default=100, help="(%(default)s)")
    args = parser.parse_args()

    model = nn.Sequential(
        nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 100), nn.ReLU(), nn.Linear(100, 10)
    )
    try:
        model.to(args.device)
        images, labels = read_split(args.data, "train")
        test_images, test_labels = read_split(args.data, "t10k")
    except (ValueError, NotImplementedError) as error:
        parser.exit(2, f"{parser.prog}: {error}\n")

    optimizer = optim.Adam(model.parameters(), lr=2e-3)
    step, predict = MODES[args.mode](model, optimizer, args.device)
    for epoch in range(1, args.epochs + 1):
        train_epoch(step, images, labels, args.batch_size, f"epoch {epoch}/{args.epochs}")
        optimizer.lr *= 0.75
    print(f"test accuracy: {np.mean(np.asarray(predict(test_images)) == test_labels):.2%}")


if __name__ == "__main__":
    main()
