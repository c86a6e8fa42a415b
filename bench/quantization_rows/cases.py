"""Float models, each with samples to calibrate on and others to be judged on."""

import importlib
import runpy
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import anfora as af
import numpy as np
from anfora import nn, optim
from cpu_rows.models import CACHE, IMAGE_MODELS, ROOT, fetch

FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")

# Those that are in scikit-image's wheel. No photograph is in both sets.
CALIBRATION_PHOTOGRAPHS = "astronaut.png", "coffee.png", "rocket.jpg", "camera.png", "grass.png"
HELD_OUT_PHOTOGRAPHS = "chelsea.png", "motorcycle_left.png", "ihc.png", "coins.png", "brick.png"
CROPS_PER_PHOTOGRAPH = 20


@dataclass
class Case:
    title: str
    path: Path
    samples: np.ndarray
    held_out: np.ndarray
    labels: np.ndarray | None = None
    batch_size: int = 1
    max_error: float | None = None

    def cut(self, data: np.ndarray) -> Iterator[np.ndarray]:
        return (data[i : i + self.batch_size] for i in range(0, len(data), self.batch_size))


def crop(names: tuple[str, ...]) -> np.ndarray:
    """Squares of half to all of the shorter side, prepared as ImageNet's images are."""
    skimage: Any = importlib.import_module("skimage")
    random, crops = np.random.default_rng(0), []
    for name in names:
        photograph = skimage.io.imread(Path(skimage.data_dir) / name)
        photograph = skimage.color.gray2rgb(photograph) if photograph.ndim == 2 else photograph
        height, width = photograph.shape[:2]
        for _ in range(CROPS_PER_PHOTOGRAPH):
            side = int(min(height, width) * random.uniform(0.5, 1))
            top, left = random.integers(height - side + 1), random.integers(width - side + 1)
            square = photograph[top : top + side, left : left + side, :3]
            crops.append(skimage.transform.resize(square, (224, 224)))
    images = (np.stack(crops) - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return np.ascontiguousarray(images.transpose(0, 3, 1, 2), np.float32)


def photographs(name: str) -> Case:
    samples, held_out = crop(CALIBRATION_PHOTOGRAPHS), crop(HELD_OUT_PHOTOGRAPHS)
    return Case(IMAGE_MODELS[name][0], fetch(name), samples, held_out)


def save(model: nn.Module, path: Path, images: np.ndarray) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    af.save(model.eval(), path, [af.InputSpec([None, *images.shape[1:]])])


def train_cnn(mnist: dict[str, Any], images: np.ndarray, labels: np.ndarray) -> nn.Module:
    def block(inputs: int, outputs: int) -> list[nn.Module]:
        convolution = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
        return [convolution, nn.BatchNorm2d(outputs), nn.ReLU(), nn.MaxPool2d(2)]

    af.random.seed(0)
    head = nn.Flatten(), nn.Linear(32 * 7 * 7, 128), nn.ReLU(), nn.Linear(128, 10)
    model = nn.Sequential(*block(1, 16), *block(16, 32), *head)
    optimizer = optim.Adam(model.parameters(), lr=2e-3)
    step, _ = mnist["compiled"](model, optimizer, "cpu")
    for epoch in 1, 2:
        mnist["train_epoch"](step, images, labels, 100, f"epoch {epoch}/2")
        optimizer.lr *= 0.25
    return model


def fashion() -> Case:
    mnist, path = runpy.run_path(str(ROOT / "examples" / "mnist.py")), CACHE / "fashion-cnn.onnx"
    images, labels = mnist["read_split"](FASHION_MNIST, "train")
    held_out, held_out_labels = mnist["read_split"](FASHION_MNIST, "t10k")
    images, held_out = images.reshape(-1, 1, 28, 28), held_out.reshape(-1, 1, 28, 28)
    if not path.exists():
        save(train_cnn(mnist, images, labels), path, images)
    return Case("Fashion-MNIST CNN", path, images[:1000], held_out, held_out_labels, 100)


def outlier() -> Case:
    example, path = runpy.run_path(str(ROOT / "examples" / "quantize.py")), CACHE / "outlier.onnx"
    (samples, _), (held_out, labels) = example["stripes"](256, 0), example["stripes"](1000, 1)
    af.random.seed(0)
    save(example["train"](), path, samples)
    return Case("CNN with an outlier layer", path, samples, held_out, labels, 8, max_error=0.01)
