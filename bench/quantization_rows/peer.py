"""ONNX Runtime's static quantiser."""

import contextlib
import importlib
import io
import itertools
from pathlib import Path
from typing import Any

import numpy as np
from cpu_rows.first_run import open_session

from quantization_rows.cases import Case

# Without VNNI, its sums of signed weights saturate at 16 bits. Its manual advises the other two.
WEIGHTS = {"s8": ("QInt8", False), "7-bit": ("QInt8", True), "u8": ("QUInt8", False)}

# Calibrators and weights. The first is its default, and its fastest.
SETTINGS = list(itertools.product(["MinMax", "Percentile", "Entropy"], WEIGHTS))

# Its histograms hold every value of the model for all the batches that they are given at once.
BATCHES_AT_ONCE = 2


class Reader:
    def __init__(self, case: Case) -> None:
        self._name = open_session(case.path, 1).get_inputs()[0].name
        self._batches = list(case.cut(case.samples))
        self.set_range(0, len(self))

    def __len__(self) -> int:
        return len(self._batches)

    def set_range(self, start_index: int, end_index: int) -> None:
        self._left = iter(self._batches[start_index:end_index])

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(({self._name: batch} for batch in self._left), None)


def quantize(case: Case, calibrator: str, weights: str, folder: Path) -> Path:
    """It reuses what `folder` has of earlier calls."""
    tools: Any = importlib.import_module("onnxruntime.quantization")
    prepared = folder / f"{case.path.stem}-prepared.onnx"
    path = folder / f"{case.path.stem}-{calibrator}-{weights}.onnx"
    if path.exists():
        return path
    if not prepared.exists():
        folder.mkdir(parents=True, exist_ok=True)
        tools.quant_pre_process(case.path, prepared)
    with contextlib.redirect_stdout(io.StringIO()):  # it prints a line for each batch
        tools.quantize_static(
            prepared,
            path,
            Reader(case),
            quant_format=tools.QuantFormat.QDQ,
            per_channel=True,
            activation_type=tools.QuantType.QUInt8,
            weight_type=tools.QuantType[WEIGHTS[weights][0]],
            reduce_range=WEIGHTS[weights][1],
            calibrate_method=tools.CalibrationMethod[calibrator],
            calibration_cache_path=folder / f"{case.path.stem}-{calibrator}.json",
            extra_options={"CalibStridedMinMax": BATCHES_AT_ONCE},
        )
    return path
