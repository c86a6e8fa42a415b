"""Time the CPU backend beside its peers, as a Markdown table: scripts/bench cpu_speed [ROW]...

Anfora and the peer take turns. In each round, each warms up and gives the median of its calls; the
figure is the ratio of the medians over all rounds. Every round's output is checked. The peaks are
measured by peak.c, and a convolution's operations are counted as if it were done directly.
"""

import argparse
import os
import platform
import re
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path

import anfora as af
from cpu_rows import models, programs
from cpu_rows.race import Race, Row

RACES: dict[str, Callable[[int], Race]] = {
    "resnet18": partial(models.images, "resnet18", 1),
    "resnet18-8": partial(models.images, "resnet18", 8),
    "resnet50": partial(models.images, "resnet50", 1),
    "resnet50-8": partial(models.images, "resnet50", 8),
    "mobilenetv2": partial(models.images, "mobilenetv2", 1),
    "minilm": models.minilm,
    "rnn": partial(programs.rnn, 1),
    "rnn-32": partial(programs.rnn, 32),
    "epoch": programs.epoch,
    "chain": programs.chain,
    "tiny-op": programs.tiny_op,
    "tiny-call": programs.tiny_call,
    "load": models.loading,
}


@dataclass
class Peak:
    flops: float
    traffic: float


def measure_peak(threads: int) -> Peak | None:
    program = Path(af.__file__).parents[2] / "bench" / "peak"
    if not program.exists():
        print(f"{program} is not built, so there are no peaks", file=sys.stderr)
        return None
    return Peak(*map(float, subprocess.check_output([str(program), str(threads)]).split()))


def describe_machine() -> str:
    facts = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    name = facts.get("model name", platform.machine())
    family = f" (family {facts['cpu family']})" if "cpu family" in facts else ""
    sets = [flag for flag in ("avx512f", "avx2", "fma") if flag in facts.get("flags", "").split()]
    return ", ".join([f"{len(os.sched_getaffinity(0))} cores of {name}{family}", *sets])


def format_figure(figure: float, row: Row) -> str:
    if row.is_memory:
        return f"{figure / 1e6:.0f} MB"
    scale, unit = (1, "s") if figure >= 1 else (1e3, "ms") if figure >= 1e-4 else (1e6, "µs")
    return f"{figure * scale:.3g} {unit}"


def format_row(race: Race, row: Row, threads: int, peak: Peak | None) -> str:
    ours, theirs = race.median(row.ours, row), race.median(row.peer, row)
    share = ""
    if peak is not None and row.flops:
        share = f"{row.flops / ours / peak.flops:.0%} of FMA"
    elif peak is not None and row.traffic:
        share = f"{row.traffic / ours / peak.traffic:.0%} of memory"
    cells = [row.work, str(threads), format_figure(ours, row)]
    cells += [f"{format_figure(theirs, row)}, {row.peer}", f"{ours / theirs:.2f}"]
    cells += [f"{row.target:.2f}{'' if ours / theirs <= row.target else ', missed'}", share]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"all of: {', '.join(RACES)}")
    parser.add_argument("--rounds", type=int, default=30, help="(%(default)s)")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2], help="(1 2)")
    args = parser.parse_args()
    if unknown := [name for name in args.rows if name not in RACES]:
        parser.error(f"there is no row {unknown[0]!r}; choose from {', '.join(RACES)}")
    if min(args.rounds, *args.threads) < 1:
        parser.error("--rounds and --threads must be at least 1")

    peaks = {threads: measure_peak(threads) for threads in args.threads}
    print(f"{describe_machine()}. Python {platform.python_version()}, Anfora {af.__version__},")
    peers = {"ONNX Runtime": "onnxruntime", "PyTorch": "torch", "NumPy": "numpy"}
    print(*(f"{name} {version(package)}" for name, package in peers.items()), sep=", ", end=". ")
    print(f"Medians of {args.rounds} rounds.")
    for threads, peak in peaks.items():
        if peak is not None:
            rates = f"{peak.flops / 1e9:.0f} GFLOP/s, and {peak.traffic / 1e9:.0f} GB/s in a copy"
            print(f"The peaks on {threads} thread{'s' * (threads > 1)} are {rates}.")
    print("\n| Work | Threads | Anfora | Peer | Ratio | Target | Share of the peak |")
    print("|---|---|---|---|---|---|---|")
    for name in args.rows or RACES:
        for threads, peak in peaks.items():
            af.set_num_threads(threads)
            race = RACES[name](threads)
            race.run(args.rounds)
            for row in race.rows:
                print(format_row(race, row, threads, peak), flush=True)


if __name__ == "__main__":
    main()
