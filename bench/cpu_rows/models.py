"""Whole models beside ONNX Runtime: running them, and loading one."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import anfora as af
import numpy as np

from cpu_rows.first_run import open_session
from cpu_rows.race import Race, Row, Sample, Turn, normal, repeated

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "anfora" / "models"

# Titles, the multiply-adds of plain convolutions and products for one image, and targets.
IMAGE_MODELS = {
    "resnet18": ("ResNet-18", 1.814e9, 0.80),
    "resnet50": ("ResNet-50", 4.089e9, 0.80),
    "mobilenetv2": ("MobileNetV2", 0.301e9, 0.85),
}


def fetch(name: str) -> Path:
    path = CACHE / f"{name}.onnx"
    if not path.exists():
        example = [ROOT / "examples" / "resnet18.py", path, "--batch=N"]
        exporter = [ROOT / "tests" / "export_models.py", CACHE, name]
        command = example if name == "resnet18" else exporter
        subprocess.run([sys.executable, *map(str, command)], check=True, stdout=sys.stderr)
    return path


def run_model(path: Path, inputs: list[np.ndarray], threads: int, row: Row) -> Race:
    model, session = af.load(path), open_session(path, threads)
    feed = {given.name: x for given, x in zip(session.get_inputs(), inputs, strict=True)}
    turns = {
        "ONNX Runtime": repeated(lambda: session.run(None, feed)[0]),
        "Anfora": repeated(lambda: model(*inputs)),
    }
    return Race(turns, [row])


def images(name: str, batch: int, threads: int) -> Race:
    title, multiply_adds, target = IMAGE_MODELS[name]
    flops = 2 * batch * multiply_adds
    row = Row(f"{title}, batch {batch}", "Anfora", "ONNX Runtime", target, flops)
    return run_model(fetch(name), [normal(batch, 3, 224, 224)], threads, row)


def minilm(threads: int) -> Race:
    layers, length, width = 6, 128, 384
    flops = 2 * layers * length * width * (12 * width + 2 * length)
    tokens = np.random.default_rng(0).integers(1000, 30000, (1, length))
    inputs: list[Any] = [tokens, np.ones_like(tokens), np.zeros_like(tokens)]
    row = Row(f"all-MiniLM-L6-v2, sequence {length}", "Anfora", "ONNX Runtime", 0.95, flops)
    return run_model(fetch("minilm"), inputs, threads, row)


def loading(threads: int) -> Race:
    """Anfora compiles in its first run, so its time includes that run, and the peer's doesn't."""
    script, path = Path(__file__).with_name("first_run.py"), fetch("resnet50")

    def in_new_process(library: str, **variables: str) -> Turn:
        def turn() -> Sample:
            with tempfile.TemporaryDirectory() as folder:
                command = [sys.executable, str(script), library, str(path), str(threads)]
                environment = {**os.environ, "SAVE_GRAPHS_PATH": folder, **variables}
                return Sample(**json.loads(subprocess.check_output(command, env=environment)))

        return turn

    turns = {
        "ONNX Runtime": in_new_process("onnxruntime"),
        "Anfora": in_new_process("anfora"),
        "dumping": in_new_process("anfora", SAVE_GRAPHS="2", SAVE_GRAPHS_DATA="0"),
    }
    rows = [
        Row(
            "Load, compile and run ResNet-50, to a session's creation", "Anfora", "ONNX Runtime", 2
        ),
        Row(
            "Its peak memory, over that after imports", "Anfora", "ONNX Runtime", 1, is_memory=True
        ),
        Row("The same with `SAVE_GRAPHS=2 SAVE_GRAPHS_DATA=0`", "dumping", "Anfora", 1.5),
    ]
    return Race(turns, rows)
