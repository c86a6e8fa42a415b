"""Taking turns, checking outputs, and the medians."""

import importlib
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import cycle, islice, permutations
from typing import Any

import numpy as np

TURN_SECONDS = 0.06
WARM_UP_SECONDS = 0.01
SHORTEST_TIMING = 2e-4  # quicker calls are timed in runs, so that the clock's cost is lost


@dataclass
class Sample:
    seconds: float
    output: Any
    peak_bytes: float = 0


Turn = Callable[[], Sample]


@dataclass
class Row:
    work: str
    ours: str
    peer: str
    target: float  # the most that our figure may be of the peer's
    flops: float = 0
    traffic: float = 0  # the bytes that must be read and written
    is_memory: bool = False


@dataclass
class Race:
    turns: dict[str, Turn]  # by the names that the rows use
    rows: list[Row]
    tolerance: float = 1e-4  # of the largest element
    samples: dict[str, list[Sample]] = field(default_factory=dict)

    def run(self, rounds: int) -> None:
        self.samples = {name: [] for name in self.turns}
        # A turn may gain from the memory that the last one freed, so each order gets its rounds.
        for order in islice(cycle(permutations(self.turns.items())), rounds):
            expected = None
            for name, turn in order:
                wait_until_idle()
                sample = turn()
                found, sample.output = np.asarray(sample.output), None
                expected = found if expected is None else expected
                self.check(name, found, expected)
                self.samples[name].append(sample)

    def check(self, name: str, found: np.ndarray, expected: np.ndarray) -> None:
        if found.shape != expected.shape:
            sys.exit(f"{self.rows[0].work}: {name} gives {found.shape}, not {expected.shape}")
        error = np.abs(found - expected).max() / np.abs(expected).max()
        if not error <= self.tolerance:
            sys.exit(f"{self.rows[0].work}: {name} is off by {error:.1e} of the largest value")

    def median(self, name: str, row: Row) -> float:
        samples = self.samples[name]
        return statistics.median(x.peak_bytes if row.is_memory else x.seconds for x in samples)


def wait_until_idle() -> None:
    """Every library's threads spin after a call, and would take a core from the next turn."""
    for _ in range(200):
        used = time.process_time()
        time.sleep(0.01)
        if time.process_time() - used < 0.001:
            return
    sys.exit("a library's threads never stop spinning; is OMP_WAIT_POLICY set?")


def time_calls(call: Callable[[], Any], count: int) -> Sample:
    start = time.perf_counter()
    for _ in range(count):
        output = call()
    return Sample((time.perf_counter() - start) / count, output)


def repeated(call: Callable[[], Any]) -> Turn:
    """A turn that warms the caches and wakes the threads, then gives the median of its calls."""

    is_long = False

    def turn() -> Sample:
        nonlocal is_long
        if is_long:  # such a call warms itself up
            return time_calls(call, 1)
        end = time.perf_counter() + WARM_UP_SECONDS
        sample = time_calls(call, 1)
        while time.perf_counter() < end:
            sample = time_calls(call, 1)
        count, times = 1 + int(SHORTEST_TIMING / sample.seconds), list[float]()
        end = time.perf_counter() + TURN_SECONDS
        while not times or time.perf_counter() < end:
            sample = time_calls(call, count)
            times.append(sample.seconds)
        is_long = min(times) > 2 * TURN_SECONDS
        return Sample(statistics.median(times), sample.output)

    return turn


def within(mode: Callable[[], Any], turn: Turn) -> Turn:
    """Enters a mode such as `no_grad` once for the whole turn."""

    def inside() -> Sample:
        with mode():
            return turn()

    return inside


def import_torch(threads: int) -> Any:
    """It takes seconds to import, so only the rows that need it do."""
    torch: Any = importlib.import_module("torch")
    torch.set_num_threads(threads)
    torch.manual_seed(0)
    return torch


def normal(*shape: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal(shape, np.float32)
