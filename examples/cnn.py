"""Trains a small CNN to tell which way the stripes of a noisy image run.

A step is one graph: forward, backward, BatchNorm's statistics and the update. To see it:

SAVE_GRAPHS=2 python examples/cnn.py && irview ./ir
"""

import argparse
import math

import anfora as af
from anfora import nn, ops, optim

N_DIRECTIONS = 4


def stripes(count: int) -> tuple[af.Tensor, af.Tensor]:
    """Images of 16 by 16 pixels, and the direction of each."""
    labels = af.random.uniform(0, N_DIRECTIONS, count).astype(af.int64)
    angles = labels.reshape(count, 1, 1, 1) * math.pi / N_DIRECTIONS
    pixels = af.arange(16)
    phases = ops.cos(angles) * pixels + ops.sin(angles) * pixels[:, None]
    waves = ops.sin(phases + af.random.uniform(0, 2 * math.pi, angles.shape))
    return af.random.normal(waves, 1.0), labels


parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("--device", default="cpu", help="(%(default)s)")
args = parser.parse_args()

model = nn.Sequential(
    nn.Conv2d(1, 8, 3, padding=1, bias=False),
    nn.BatchNorm2d(8),
    nn.ReLU(),
    nn.MaxPool2d(2),
    nn.Conv2d(8, 16, 3, padding=1, bias=False),
    nn.BatchNorm2d(16),
    nn.ReLU(),
    nn.AdaptiveAvgPool2d(1),
    nn.Flatten(),
    nn.Dropout(0.1),
    nn.Linear(16, N_DIRECTIONS),
).to(args.device)
optimizer = optim.SGD(model.parameters(), lr=0.1, momentum=0.9)


@af.to_static
def step(images: af.Tensor, labels: af.Tensor) -> af.Tensor:
    loss = nn.functional.cross_entropy(model(images), labels)
    optimizer.minimize(loss)
    return loss


for i in range(1, 61):
    loss = step(*stripes(32))
    if i % 10 == 0:
        print(f"step {i}: loss {loss:.3f}")

images, labels = stripes(500)
with af.no_grad():
    print(f"test accuracy: {(model.eval()(images).argmax(1) == labels).mean():.2%}")
