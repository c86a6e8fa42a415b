"""Time the CUDA backend beside PyTorch: scripts/gpu-check speed

The two take turns. A round times a run of calls up to the end of the device's work; the figure is
the ratio of the medians over all rounds. Every round's output is checked, and TF32 is off in both.
The exit status is 1 if a target is missed.
"""

import argparse
import ctypes
import importlib
import os
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import anfora as af
import numpy as np

# It comes before our first use of CUDA, so that both share the cuBLAS that PyTorch was built for.
torch: Any = importlib.import_module("torch")
random = np.random.default_rng(0)

Call = Callable[[], Any]


@dataclass
class Setup:
    is_tiny: bool
    peer_device: str

    def size(self, full: int, tiny: int) -> int:
        return tiny if self.is_tiny else full

    def share(self, array: np.ndarray) -> tuple[Any, Any]:
        return af.tensor(array, device="cuda"), torch.tensor(array, device=self.peer_device)

    def normal(self, *shape: int) -> tuple[Any, Any]:
        return self.share(random.standard_normal(shape, np.float32))

    def models(self, build: Callable[[Any], Any]) -> tuple[Any, Any]:
        """Calls `build` with each library's `nn`, and gives both models the same weights."""
        ours, theirs = build(af.nn), build(torch.nn)
        ours.load_state_dict({name: x.numpy() for name, x in theirs.state_dict().items()})
        return ours.to("cuda"), theirs.to(self.peer_device)


@dataclass
class Race:
    name: str
    ours: Call
    theirs: Call
    target: float | None  # the most that our time may be of theirs
    expected: Any = None  # our output, if it isn't theirs
    tolerance: float = 1e-4  # of the largest element


def gemm(setup: Setup) -> Race:
    """torch.mm is one call of cuBLAS, and at this size its own cost is lost in that call's."""
    size = setup.size(8192, 32)
    (a, peer_a), (b, peer_b) = setup.normal(size, size), setup.normal(size, size)
    product = af.to_static(lambda a, b: a @ b)
    name = f"GEMM of {size}, to cuBLAS"
    return Race(name, lambda: product(a, b), lambda: torch.mm(peer_a, peer_b), 1.05)


def chain(x: Any) -> Any:
    return (x * 2.0 + 1.0) * x - x * 0.5


def elementwise(setup: Setup) -> Race:
    """Both read and write the same number of bytes, so 80% of the bandwidth is 1.25 of the time."""
    x, peer_x = setup.normal(setup.size(1 << 27, 1000))
    fused, copy = af.to_static(chain), torch.empty_like(peer_x)
    name = "fused elementwise, to a copy"
    return Race(name, lambda: fused(x), lambda: copy.copy_(peer_x), 1.25, chain(peer_x))


def mlp(setup: Setup) -> Race:
    batch = setup.size(100, 4)
    model, peer = setup.models(
        lambda nn: nn.Sequential(
            nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 100), nn.ReLU(), nn.Linear(100, 10)
        )
    )
    images, peer_images = setup.normal(batch, 784)
    labels, peer_labels = setup.share(random.integers(10, size=batch))

    # So low a rate keeps rounding from driving the two apart.
    optimizer = af.optim.Adam(model.parameters(), lr=1e-5)
    peer_optimizer = torch.optim.Adam(peer.parameters(), lr=1e-5)

    @af.to_static
    def step(images: af.Tensor, labels: af.Tensor) -> af.Tensor:
        loss = af.nn.functional.cross_entropy(model(images), labels)
        optimizer.minimize(loss)
        return loss

    def peer_step() -> Any:
        peer_optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(peer(peer_images), peer_labels)
        loss.backward()
        peer_optimizer.step()
        return loss

    return Race("MLP training step", lambda: step(images, labels), peer_step, 0.5, tolerance=1e-2)


def rnn(setup: Setup) -> Race:
    length, input_size, hidden_size = setup.size(100, 3), setup.size(256, 8), setup.size(512, 16)
    cell, peer = setup.models(lambda nn: nn.RNNCell(input_size, hidden_size))
    sequence, peer_sequence = setup.normal(length, 1, input_size)
    start, peer_start = setup.normal(1, hidden_size)

    def read(row: af.Tensor, state: af.Tensor) -> tuple[af.Tensor, af.Tensor]:
        state = cell(row, state)
        return state, state

    def read_in_peer() -> Any:
        states = [peer_start]
        for row in peer_sequence:
            states.append(peer(row, states[-1]))
        return torch.stack(states[1:])

    read_all = af.to_static(lambda sequence, start: af.foreach(read, sequence, start)[0])
    ours = af.no_grad()(lambda: read_all(sequence, start))
    return Race(f"RNN of {length} steps, batch 1", ours, torch.no_grad()(read_in_peer), 0.5)


def build_resnet(nn: Any, depths: tuple[int, ...], width: int) -> Any:
    def conv(channels: int, filters: int, size: int, stride: int = 1) -> Any:
        layer = nn.Conv2d(channels, filters, size, stride=stride, padding=size // 2, bias=False)
        if nn is torch.nn:  # the default would let the input fade away
            nn.init.kaiming_normal_(layer.weight)
        return nn.Sequential(layer, nn.BatchNorm2d(filters))

    class Bottleneck(nn.Module):  # type: ignore[misc]
        def __init__(self, channels: int, inner: int, stride: int) -> None:
            super().__init__()
            self.body = nn.Sequential(
                *(conv(channels, inner, 1), nn.ReLU(), conv(inner, inner, 3, stride), nn.ReLU()),
                conv(inner, 4 * inner, 1),
            )
            fits = channels == 4 * inner
            self.shortcut = nn.Identity() if fits else conv(channels, 4 * inner, 1, stride)
            self.relu = nn.ReLU()

        def forward(self, x: Any) -> Any:
            return self.relu(self.body(x) + self.shortcut(x))

    layers, channels = [conv(3, width, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)], width
    for stage, depth in enumerate(depths):
        for i in range(depth):
            layers.append(Bottleneck(channels, width << stage, 2 if stage > 0 and i == 0 else 1))
            channels = 4 * width << stage
    head = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, 1000)
    return nn.Sequential(*layers, *head).eval()


def resnet(setup: Setup) -> Race:
    batch, side = setup.size(32, 2), setup.size(224, 32)
    depths = (2, 1) if setup.is_tiny else (3, 4, 6, 3)
    model, peer = setup.models(lambda nn: build_resnet(nn, depths, setup.size(64, 4)))
    images, peer_images = setup.normal(batch, 3, side, side)
    classify = af.to_static(lambda images: model(images))
    ours = af.no_grad()(lambda: classify(images))
    theirs = torch.no_grad()(lambda: peer(peer_images))
    return Race(f"ResNet-{3 * sum(depths) + 2}, batch {batch}", ours, theirs, None, tolerance=1e-3)


RACES = {race.__name__: race for race in (gemm, elementwise, mlp, rnn, resnet)}


def time_calls(call: Call, count: int) -> tuple[float, Any]:
    """Both libraries work in the device's primary context, so one call waits for either."""
    driver, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
    status = driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
    status = status or driver.cuCtxSetCurrent(context) or driver.cuCtxSynchronize()
    start = time.perf_counter()
    for _ in range(count):
        output = call()
    if status := status or driver.cuCtxSynchronize():
        sys.exit(f"waiting for the device failed with CUDA's error {status}")
    return (time.perf_counter() - start) / count, output


def measure(race: Race, rounds: int, calls: int) -> tuple[float, float]:
    times = []
    for _ in range(1 + rounds):
        ours, output = time_calls(race.ours, calls)
        theirs, peer_output = time_calls(race.theirs, calls)
        times.append((ours, theirs))

        expected = (peer_output if race.expected is None else race.expected).detach().cpu().numpy()
        found = output.numpy()
        error = np.abs(found - expected).max() / np.abs(expected).max()
        if found.shape != expected.shape or not error <= race.tolerance:
            sys.exit(f"{race.name}: our output {found.shape} differs from PyTorch's by {error:.2g}")
    our_times, their_times = zip(*times[1:], strict=True)  # the first round warms up
    return statistics.median(our_times), statistics.median(their_times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", choices=RACES, action="append")
    parser.add_argument("--rounds", type=int, default=9, help="(%(default)s)")
    parser.add_argument("--calls", type=int, default=20, help="in a round (%(default)s)")
    parser.add_argument(
        "--tiny",
        action="store_true",
        help="only try the benchmark: tiny sizes, PyTorch on the CPU, and no targets. On the test "
        "double it needs a PyTorch that is built without CUDA",
    )
    args = parser.parse_args()
    if min(args.rounds, args.calls) < 1:
        parser.error("--rounds and --calls must be at least 1")
    if not args.tiny and not torch.cuda.is_available():
        sys.exit(f"PyTorch {torch.__version__} finds no GPU")

    os.environ.pop("ANFORA_TF32", None)
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    torch.manual_seed(0)
    setup = Setup(args.tiny, "cpu" if args.tiny else "cuda")

    print(f"PyTorch {torch.__version__}, eager, on {setup.peer_device}")
    print(f"{'':32}{'Anfora':>12}{'PyTorch':>12}{'ratio':>8}  target")
    has_missed = False
    for name in args.only or RACES:
        race = RACES[name](setup)
        ours, theirs = measure(race, args.rounds, args.calls)
        verdict = ""
        if race.target is not None and not args.tiny:
            is_met = ours / theirs <= race.target
            has_missed |= not is_met
            verdict = f"  {race.target:.2f}, {'met' if is_met else 'MISSED'}"
        times = f"{ours * 1e3:9.3f} ms{theirs * 1e3:9.3f} ms"
        print(f"{race.name:32}{times}{ours / theirs:8.2f}{verdict}", flush=True)
    sys.exit(has_missed)


if __name__ == "__main__":
    main()
