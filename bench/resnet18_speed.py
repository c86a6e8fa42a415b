"""Time ResNet-18 beside ONNX Runtime: scripts/bench resnet18_speed

The two take turns. In each round, each warms up and gives the median of its runs; the figure is
the ratio of the medians over all rounds. Every round's output is checked.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import onnxruntime

ROOT = Path(__file__).resolve().parent.parent
RUNS_PER_ROUND = 15
TOLERANCE = 1e-4

# ONNX Runtime's threads spin for a while after a run, and would take a core from the next turn.
PAUSE_SECONDS = 0.3


def time_anfora(folder: Path, threads: int) -> float:
    command = ["anfora", "run", "model.onnx", "--input", "input=image.npy", "--out", "."]
    command += ["--threads", str(threads), "--repeat", str(RUNS_PER_ROUND), "--json"]
    report = subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout
    return float(json.loads(report)["median_seconds"])


def compare(folder: Path, threads: int, rounds: int) -> None:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(folder / "model.onnx", options)
    feed = {"input": np.load(folder / "image.npy")}
    ours, theirs, worst = [], [], 0.0

    for _ in range(rounds):
        [expected] = session.run(None, feed)
        times = []
        for _ in range(RUNS_PER_ROUND):
            start = time.perf_counter()
            session.run(None, feed)
            times.append(time.perf_counter() - start)
        theirs.append(statistics.median(times))
        time.sleep(PAUSE_SECONDS)

        ours.append(time_anfora(folder, threads))
        error = np.abs(np.load(folder / "output_0.npy") - expected).max() / np.abs(expected).max()
        if not error <= TOLERANCE:
            sys.exit(f"the outputs differ by {error:.1e} of the largest value")
        worst = max(worst, float(error))

    our_time, their_time = statistics.median(ours), statistics.median(theirs)
    print(
        f"{threads:7} {our_time * 1e3:9.2f} {their_time * 1e3:15.2f} "
        f"{our_time / their_time:6.2f} {worst:8.1e}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=30)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--batch", type=int, default=1)
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        example = [sys.executable, str(ROOT / "examples" / "resnet18.py")]
        subprocess.run([*example, "model.onnx", f"--batch={args.batch}"], cwd=folder, check=True)
        image = np.random.default_rng(0).standard_normal((args.batch, 3, 224, 224), np.float32)
        np.save(folder / "image.npy", image)

        print(f"ResNet-18, batch {args.batch}, ONNX Runtime {onnxruntime.__version__}")
        print("threads anfora ms onnxruntime ms   ratio    error")
        for threads in args.threads:
            compare(folder, threads, args.rounds)


if __name__ == "__main__":
    main()
