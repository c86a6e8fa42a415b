"""Loads an image model and runs it once, in a new process: first_run.py LIBRARY MODEL THREADS"""

import importlib
import json
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np


def open_session(model: Path | bytes, threads: int) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


def read_bytes(field: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(1024 * int(line.split()[1]) for line in lines if line.startswith(f"{field}:"))


def main() -> None:
    name, path, threads = sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])
    library: Any = importlib.import_module(name)
    image = np.random.default_rng(0).standard_normal((1, 3, 224, 224), np.float32)
    before, start = read_bytes("VmRSS"), time.perf_counter()
    if name == "anfora":
        library.set_num_threads(threads)
        output = library.load(path)(image).numpy()
        seconds = time.perf_counter() - start
    else:
        session = open_session(path, threads)
        seconds = time.perf_counter() - start
        [output] = session.run(None, {session.get_inputs()[0].name: image})
    peak_bytes = read_bytes("VmHWM") - before
    print(json.dumps({"seconds": seconds, "output": output.tolist(), "peak_bytes": peak_bytes}))


if __name__ == "__main__":
    main()
