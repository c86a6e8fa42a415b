"""Quantises a CNN that has one bad layer, finds that layer, and sends it back to float32.

To see each decision in the graph: SAVE_GRAPHS=2 python examples/quantize.py && irview ./ir
"""

import anfora as af
import numpy as np
from anfora import nn, ops, optim

N_DIRECTIONS = 8


def stripes(count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Noisy images of 16 by 16 pixels, and the direction of the stripes in each."""
    random = np.random.default_rng(seed)
    labels = random.integers(N_DIRECTIONS, size=count)
    angles, pixels = labels.reshape(-1, 1, 1, 1) * np.pi / N_DIRECTIONS, np.arange(16)
    phases = np.cos(angles) * pixels + np.sin(angles) * pixels[:, None]
    waves = np.sin(phases + random.uniform(0, 2 * np.pi, angles.shape))
    return random.normal(waves, 0.5).astype(np.float32), labels


class Net(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Conv2d(1, 16, 3)
        self.middle = nn.Conv2d(16, 16, 3)
        self.top = nn.Conv2d(16, 16, 3, stride=2)
        self.head = nn.Linear(16, N_DIRECTIONS)

    def forward(self, images: af.Tensor) -> af.Tensor:
        x = ops.relu(self.stem(images))
        x = ops.relu(self.middle(x))
        x = ops.relu(self.top(x))
        logits: af.Tensor = self.head(x.mean((2, 3)))
        return logits


def train() -> Net:
    """One channel never fires, and the weights that read it are huge. That changes nothing in
    float32, but those weights set the scale of all the others in their layer."""
    model = Net()
    with af.no_grad():
        model.stem.weight[0] = 0
        model.middle.weight[:, 0] = 100
    model.stem.load_state_dict({**model.stem.state_dict(), "bias": -af.eye(16)[0]})
    optimizer = optim.Adam(model.parameters(), lr=0.01)
    for seed in range(2, 102):
        images, labels = stripes(32, seed)
        optimizer.minimize(nn.functional.cross_entropy(model(af.tensor(images)), labels))
    return model


def main() -> None:
    model, (samples, _), (images, labels) = train(), stripes(256, 0), stripes(1000, 1)
    plain = af.quantize(model, samples)
    mended = af.quantize(model, samples, max_error=0.01)
    print(plain.report, mended.report, sep="\n\n", end="\n\n")
    for title, function in ("float32", model), ("int8", plain), ("max_error=0.01", mended):
        classes = np.asarray(function(af.tensor(images))).argmax(1)
        print(f"{title}: accuracy {np.mean(classes == labels):.1%}")


if __name__ == "__main__":
    main()
