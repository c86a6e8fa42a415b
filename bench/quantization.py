"""Quantise beside ONNX Runtime, as a Markdown table: scripts/bench quantization [MODEL]...

Both calibrate on the same samples, and are judged on others. ONNX Runtime's quantize_static writes
QDQ with a scale for each channel, after its own pre-processing. It gets a row for its default,
MinMax with signed weights, and one for whichever other calibrator and kind of weights does best on
the held-out samples. The error is the outputs' noise over signal against the float model. Times are
of one sample, taken in turns as cpu_speed takes them, and each timed output is checked.
"""

import argparse
import ast
import statistics
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import anfora as af
import numpy as np
from cpu_rows.first_run import open_session
from cpu_rows.race import repeated, wait_until_idle
from cpu_speed import describe_machine
from quantization_rows import cases, peer
from quantization_rows.cases import Case

CASES: dict[str, Callable[[], Case]] = {
    "fashion": cases.fashion,
    "resnet18": partial(cases.photographs, "resnet18"),
    "resnet50": partial(cases.photographs, "resnet50"),
    "outlier": cases.outlier,
}


@dataclass
class Entry:
    title: str
    run: Callable[[np.ndarray], Any]
    noise: float | None = None
    accuracy: float | None = None
    seconds: list[float] = field(default_factory=list)


def in_onnx_runtime(title: str, path: Path, threads: int) -> Entry:
    session = open_session(path, threads)
    name = session.get_inputs()[0].name
    return Entry(f"ONNX Runtime, {title}", lambda x: session.run(None, {name: x})[0])


def predict(entry: Entry, case: Case) -> np.ndarray:
    return np.concatenate([np.asarray(entry.run(x)) for x in case.cut(case.held_out)])


def judge(entry: Entry, case: Case, expected: np.ndarray) -> Entry:
    found = predict(entry, case).astype(np.float64)
    labels = expected.argmax(1) if case.labels is None else case.labels
    entry.noise = float(np.mean(((found - expected) ** 2).sum(1) / ((expected**2).sum(1) + 1e-7)))
    entry.accuracy = float(np.mean(found.argmax(1) == labels))
    return entry


def take_turns(entries: list[Entry], sample: np.ndarray, rounds: int) -> None:
    turns = [(x, repeated(partial(x.run, sample)), np.array(x.run(sample))) for x in entries]
    for i in range(rounds):
        for entry, turn, first in turns[i % len(turns) :] + turns[: i % len(turns)]:
            wait_until_idle()
            timed = turn()
            if not np.allclose(np.asarray(timed.output), first, atol=1e-5):
                sys.exit(f"{entry.title} gives another output when it is timed")
            entry.seconds.append(timed.seconds)


def ours(case: Case, options: dict[str, Any]) -> list[Entry]:
    plain = af.quantize(case.path, case.samples, analysis=False, **options)
    entries = [Entry("Anfora, float32", af.load(case.path)), Entry("Anfora, int8", plain)]
    if case.max_error is not None:
        mended = af.quantize(case.path, case.samples, max_error=case.max_error, **options)
        print(mended.report, file=sys.stderr)
        entries.append(Entry(f"Anfora, `--max-error {case.max_error}`", mended))
    return entries


def measure(case: Case, args: argparse.Namespace, folder: Path) -> list[Entry]:
    def theirs(calibrator: str, weights: str) -> Entry:
        path = peer.quantize(case, calibrator, weights, args.keep or folder)
        return in_onnx_runtime(f"{calibrator}, {weights} weights", path, args.threads)

    reference = in_onnx_runtime("float32", case.path, args.threads)
    entries = [*ours(case, dict(args.option)), theirs(*peer.SETTINGS[0])]
    if args.only != "times":
        expected = predict(reference, case).astype(np.float64)
        others = (judge(theirs(*setting), case, expected) for setting in peer.SETTINGS[1:])
        entries = [judge(entry, case, expected) for entry in entries]
        entries.append(min(others, key=lambda entry: entry.noise or 0))
    if args.only != "errors":
        take_turns(entries, case.held_out[:1], args.rounds)
    return entries


def format_row(case: Case, entry: Entry) -> str:
    cells = [case.title, entry.title, "" if entry.noise is None else f"{entry.noise:.2g}"]
    cells.append("" if entry.accuracy is None else f"{entry.accuracy:.2%}")
    cells.append(f"{statistics.median(entry.seconds) * 1e3:.3g} ms" if entry.seconds else "")
    return f"| {' | '.join(cells)} |"


def list_targets(case: Case, entries: list[Entry]) -> list[tuple[str, float, float]]:
    """What is compared, the figure, and the most that it may be."""
    exact, quantized = entries[0], entries[1 if case.max_error is None else 2]
    peers, targets = [x for x in entries if x.title.startswith("ONNX")], []
    if case.labels is not None and exact.accuracy is not None and quantized.accuracy is not None:
        targets.append(("points lost", 100 * (exact.accuracy - quantized.accuracy), 0.5))
    if case.labels is None and quantized.noise is not None:
        best = min(x.noise for x in peers if x.noise is not None)
        targets.append(("error over ONNX Runtime's least", quantized.noise / best, 1))
    if case.labels is None and quantized.seconds:
        for name, other in ("ONNX Runtime's", peers[0]), ("our float32", exact):
            ratio = statistics.median(quantized.seconds) / statistics.median(other.seconds)
            targets.append((f"time over {name}", ratio, 1))
    return targets


def keyword(text: str) -> tuple[str, Any]:
    name, _, value = text.partition("=")
    try:
        return name, ast.literal_eval(value)
    except (SyntaxError, ValueError):
        return name, value


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", metavar="MODEL", help=f"all of: {', '.join(CASES)}")
    parser.add_argument("--only", choices=["errors", "times"])
    parser.add_argument("--rounds", type=int, default=30, help="(%(default)s)")
    parser.add_argument("--threads", type=int, default=2, help="(%(default)s)")
    parser.add_argument(
        "--option", type=keyword, action="append", default=[], help="for af.quantize: calibrator=kl"
    )
    parser.add_argument("--keep", type=Path, help="keep ONNX Runtime's models here, and reuse them")
    args = parser.parse_args()
    if unknown := [name for name in args.models if name not in CASES]:
        parser.error(f"there is no model {unknown[0]!r}; choose from {', '.join(CASES)}")
    if min(args.rounds, args.threads) < 1:
        parser.error("--rounds and --threads must be at least 1")
    return args


def main() -> None:
    args, verdicts = parse_arguments(), []
    af.set_num_threads(args.threads)
    print(f"{describe_machine()}. Anfora {af.__version__}, ONNX Runtime {version('onnxruntime')}.")
    print(f"Medians of {args.rounds} rounds on {args.threads} thread{'s' * (args.threads > 1)}.")
    print("Without labels, accuracy is agreement with the float model's top class.")
    print("\n| Model | Run by | Output error | Accuracy | Time |\n|---|---|---|---|---|")
    for name in args.models or CASES:
        case = CASES[name]()
        with tempfile.TemporaryDirectory() as folder:
            entries = measure(case, args, Path(folder))
        print(*(format_row(case, entry) for entry in entries), sep="\n", flush=True)
        for what, figure, most in list_targets(case, entries):
            missed = "" if figure <= most else ", missed"
            verdicts.append(f"{case.title}: {what}: {figure:.2f} (at most {most}{missed})")
    print("", *verdicts, sep="\n")


if __name__ == "__main__":
    main()
