"""Check that compile time grows linearly: scripts/bench compile_time

Times `anfora run` on graphs of 10,000 and 100,000 CNodes with tiny tensors, so that the time is
that of reading and compiling. The sizes take turns, and each output is checked against -O0.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import make_dag
import numpy as np

SIZES = (10_000, 100_000)
LIMIT = 15
HEADER = """anfora-ir 1
graph @main(%v0 : f32[N,2,3,3]) {
const %w : f32[2,2,1,1] = [0.5, 0.25, -0.25, 0.5]
const %c : f32[2] = [1, 0.5]
const %one : f32[] = 1
"""


def chain(size: int) -> Iterator[str]:
    for i in range(size):
        yield f"%v{i + 1} = {('Sin', 'Neg', 'Cos', 'Identity')[i % 4]}(%v{i})"
    yield f"%r = Return(%v{size})"


def residual_blocks(size: int) -> Iterator[str]:
    for i in range(size // 8):
        yield f"%conv{i} = Conv(%v{i}, %w) %norm{i} = BatchNormalization(%conv{i}, %c, %c, %c, %c)"
        yield f"%sum{i} = Add(%norm{i}, %v{i}) %act{i} = Tanh(%sum{i})"
        yield f"%same{i} = Mul(%act{i}, %one) %shape{i} = Shape(%same{i})"
        yield f"%flat{i} = Flatten(%same{i}) %v{i + 1} = Reshape(%flat{i}, %shape{i})"
    yield f"%r = Return(%v{size // 8})"


def training(size: int) -> Iterator[str]:
    """Half of the values stay alive until the backward half reads them."""
    labels, edges = make_dag.build(size, train=True)
    inputs: list[list[int]] = [[] for _ in labels]
    for source, target in edges:
        inputs[target].append(source)
    for i, sources in enumerate(inputs[1:], start=1):
        op = "Max" if len(sources) == 2 else "Sin" if sources else "Cos"
        yield f"%v{i} = {op}({', '.join(f'%v{source}' for source in sources or [0])})"
    read = {source for source, _ in edges}
    unread = ", ".join(f"%v{i}" for i in range(len(labels)) if i not in read)
    yield f"%all = Concat({unread}) {{axis: 0}} %r = Return(%all)"


def fan(size: int) -> Iterator[str]:
    """One value with very many readers."""
    yield "%x = Conv(%v0, %w)"
    for i in range(size // 2):
        yield f"%a{i} = LeakyRelu(%x) {{alpha: {i / size}}} %v{i + 1} = Min(%v{i}, %a{i})"
    yield f"%r = Return(%v{size // 2})"


def branches(size: int) -> Iterator[str]:
    yield "%total = ReduceSum(%v0) {keepdims: 0} %flag = Less(%total, %one)"
    for i in range(size // 5):
        yield f"%v{i + 1} = If(%flag, @then{i}, @else, %v{i})"
    yield f"%r = Return(%v{size // 5}) }} graph @else(%e) {{ %else.r = Return(%e)"
    for i in range(size // 5):
        yield f"}} graph @then{i}(%p{i}) {{ %s{i} = Sin(%p{i}) %t{i} = @twice(%s{i})"
        yield f"%u{i} = Cos(%t{i}) %r{i} = Return(%u{i})"
    yield "} graph @twice(%h) { %sum = Add(%h, %h) %twice.r = Return(%sum)"


def run(model: Path, *options: str) -> float:
    command = ["anfora", "run", model.name, "--shape", "v0=1,2,3,3", "--out", ".", *options]
    start = time.perf_counter()
    subprocess.run(command, cwd=model.parent, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def measure(generate: Callable[[int], Iterator[str]], folder: Path, rounds: int) -> list[float]:
    models = [folder / f"{size}.ir" for size in SIZES]
    expected = []
    for size, model in zip(SIZES, models, strict=True):
        model.write_text(HEADER + "\n".join(generate(size)) + "\n}\n")
        run(model, "-O0")
        expected.append(np.load(folder / "output_0.npy"))

    times: list[list[float]] = [[] for _ in SIZES]
    for _ in range(rounds):
        for model, answer, seconds in zip(models, expected, times, strict=True):
            seconds.append(run(model))
            np.testing.assert_allclose(np.load(folder / "output_0.npy"), answer, atol=1e-4)
    return [statistics.median(seconds) for seconds in times]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    rounds = parser.parse_args().rounds

    worst = 0.0
    print(f"{'graph':16} {SIZES[0]:>9} {SIZES[1]:>9}  ratio")
    for generate in (chain, residual_blocks, training, fan, branches):
        with tempfile.TemporaryDirectory() as folder:
            small, large = measure(generate, Path(folder), rounds)
        print(
            f"{generate.__name__:16} {small:8.3f}s {large:8.3f}s {large / small:6.1f}", flush=True
        )
        worst = max(worst, large / small)
    sys.exit(worst > LIMIT)


if __name__ == "__main__":
    main()
