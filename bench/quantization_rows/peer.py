"""ONNX Runtime's static quantiser."""

import contextlib
import importlib
import sys
from pathlib import Path
from typing import Any

import numpy as np
from cpu_rows.first_run import open_session

from quantization_rows.cases import Case

OTHER_CALIBRATORS = "Percentile", "Entropy"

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


def quantize(case: Case, calibrator: str, folder: Path) -> Path:
    """With unsigned activations and signed weights, which its x86 kernels run fastest."""
    tools: Any = importlib.import_module("onnxruntime.quantization")
    prepared, path = (folder / f"{case.path.stem}-{x}.onnx" for x in ("prepared", calibrator))
    if path.exists():
        return path
    folder.mkdir(parents=True, exist_ok=True)
    with contextlib.redirect_stdout(sys.stderr):
        tools.quant_pre_process(case.path, prepared)
        tools.quantize_static(
            prepared,
            path,
            Reader(case),
            quant_format=tools.QuantFormat.QDQ,
            per_channel=True,
            activation_type=tools.QuantType.QUInt8,
            weight_type=tools.QuantType.QInt8,
            calibrate_method=tools.CalibrationMethod[calibrator],
            extra_options={"CalibStridedMinMax": BATCHES_AT_ONCE},
        )
    return path
