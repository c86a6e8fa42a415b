"""`quantize`, which is `anfora quantize` for a model in Python."""

import itertools
import json
import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from anfora import _device, _dtypes, _engine, _trace
from anfora._convert.signature import InputSpec, Signature
from anfora._convert.static import as_static, entry_call
from anfora._load import Model
from anfora._memory import array_of
from anfora._source import hide_our_frames
from anfora._tensor import Tensor, tensor

_Batch: TypeAlias = ArrayLike | tuple[ArrayLike, ...] | Mapping[str, ArrayLike]
_Symmetry: TypeAlias = Literal["symmetric", "asymmetric"]
_Rounding: TypeAlias = Literal[
    "half-even", "half-up", "half-down", "half-to-zero", "half-away", "up"
]


class Report(dict[str, Any]):
    """What `anfora quantize --json` gives. Printing it gives the table."""

    def __init__(self, record: str, table: str) -> None:
        super().__init__(json.loads(record))
        self._table = table

    def __repr__(self) -> str:
        return self._table


class QuantizedModel(Model):
    """It is called and saved as a loaded model is."""

    def __init__(self, program: _engine.Program, record: str, table: str) -> None:
        super().__init__(program, _device.CPU)
        self.report = Report(record, table)


def _as_array(data: Any) -> np.ndarray:
    """Without a copy, so a memory map stays one."""
    array = np.asarray(data.detach().to(_device.CPU) if isinstance(data, Tensor) else data)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"calibration data must be arrays of numbers, not {data!r:.60}")
    return array


def _as_arrays(batch: Any) -> list[np.ndarray] | dict[str, np.ndarray]:
    if isinstance(batch, Mapping):
        return {name: _as_array(data) for name, data in batch.items()}
    return list(map(_as_array, batch if isinstance(batch, tuple | list) else [batch]))


def _in_order(batch: Any, names: list[str]) -> list[np.ndarray]:
    arrays = _as_arrays(batch)
    if isinstance(arrays, list):
        return arrays
    if arrays.keys() != set(names):
        raise ValueError(
            f"the calibration data has the keys {list(arrays)}, but the model's inputs are {names}"
        )
    return [arrays[name] for name in names]


def _stand_in(array: np.ndarray) -> Tensor:
    """With no samples. Only float32 is quantised, so all floats become that."""
    dtype = _dtypes.float32 if array.dtype.kind == "f" else array.dtype
    return tensor(np.zeros((0, *array.shape[1:]) if array.ndim else (), dtype))


def _convert(function: Callable[..., Any], first: Any) -> _engine.Program:
    static, arrays = as_static(function), _as_arrays(first)
    if static._input_spec is not None:
        return static.program_for(None).linked.freeze()
    if isinstance(arrays, dict):
        call = entry_call(function, **{name: _stand_in(x) for name, x in arrays.items()})
    else:
        call = entry_call(function, *map(_stand_in, arrays))
    try:
        inputs = Signature(call, None).tensors
    except TypeError as error:
        raise ValueError(
            f"the model can't be called with the calibration data ({error}); "
            "give an array for each input, and no labels"
        ) from None
    spec = [InputSpec((None, *x.shape[1:]) if x.ndim else (), x.dtype) for x in inputs]
    return static.converted_for(call, Signature(call, spec), keeps=False).linked.freeze()


def _as_program(model: Any, first: Any) -> _engine.Program:
    if isinstance(model, str | os.PathLike):
        return _engine.load(model)
    return model._program if isinstance(model, Model) else _convert(model, first)


def _feed(quantizer: _engine.Quantizer, arrays: Iterable[np.ndarray], total: int = 0) -> None:
    quantizer.feed([array_of(tensor(x)) for x in arrays], total)


def _feed_whole(quantizer: _engine.Quantizer, data: Any) -> None:
    arrays = _in_order(data, quantizer.input_names())
    size = quantizer.batch_size([(_dtypes.code(_dtypes.check(x.dtype)), x.shape) for x in arrays])
    total = len(arrays[0]) if arrays[0].ndim else 1
    for start in range(0, total, size):
        _feed(quantizer, (x[start : start + size] if x.ndim else x for x in arrays), total)


def _peek(calibration: Any) -> tuple[Any, Iterator[Any] | None]:
    """The first batch, and all the batches unless that is all the data."""
    if isinstance(calibration, str | bytes | os.PathLike):
        raise TypeError("the calibration data is a path; give numpy.load(path, mmap_mode='r')")
    if isinstance(calibration, tuple | Mapping) or hasattr(calibration, "__array__"):
        return calibration, None
    if not isinstance(calibration, Iterable) and not hasattr(calibration, "__getitem__"):
        raise TypeError(f"the calibration data must be arrays or batches, not {calibration!r:.60}")
    batches = iter(calibration)
    for first in batches:
        return first, itertools.chain([first], batches)
    raise ValueError("the calibration data is empty; give at least one batch")


def _run(model: Any, calibration: Any, options: dict[str, Any]) -> QuantizedModel:
    first, batches = _peek(calibration)
    try:
        program = _as_program(model, first)
    except ValueError as error:
        if batches is not None and isinstance(first, np.ndarray | Tensor):
            error.add_note(
                f"the first item of the calibration data, of shape {tuple(first.shape)}, was taken "
                "as a batch; if the items are single samples, stack them"
            )
        raise
    quantizer = _engine.Quantizer(program, **options)
    if batches is None:
        _feed_whole(quantizer, first)
    for batch in batches or ():
        _feed(quantizer, _in_order(batch, quantizer.input_names()))
    return QuantizedModel(*quantizer.finish())


def _as_words(option: str, nodes: Any) -> list[str]:
    words = list(nodes) if isinstance(nodes, Iterable) and not isinstance(nodes, str) else [nodes]
    for word in words:
        if not isinstance(word, str):
            raise TypeError(
                f"{option} takes strings, such as the scope 'layer1.0' or the id '%36', "
                f"not {type(word).__name__}"
            )
    return words


def _or_nan(name: str, number: float | None) -> float:
    if number is not None and math.isnan(number):
        raise ValueError(f"{name} can't be NaN")
    return math.nan if number is None else number


def quantize(
    model: Callable[..., Any] | str | os.PathLike[str],
    calibration: _Batch | Iterable[_Batch],
    *,
    fp32: str | Iterable[str] = (),
    int8: str | Iterable[str] = (),
    max_error: float | None = None,
    analysis: bool = True,
    analysis_samples: int | None = None,
    calibrator: Literal["minmax", "percentile", "kl", "mse"] | None = None,
    percentile: float | None = None,
    activation_bits: int = 8,
    weight_bits: int = 8,
    activations: _Symmetry = "asymmetric",
    weights: _Symmetry = "symmetric",
    per_tensor: bool = False,
    power_of_two: bool = False,
    rounding: _Rounding = "half-even",
    dispatch: Literal["conservative", "aggressive"] = "conservative",
) -> QuantizedModel:
    """Quantises a module, a function, a loaded model or a model's file to int8.

    `calibration` is an array with samples along axis 0, a tuple or dict of those for several
    inputs, or any other iterable of such batches, which is read once. `fp32` and `int8` name nodes
    by name, id, scope, "file.py:LINE", pattern or glob. With `max_error`, layers go back to float32
    until the outputs' noise over signal is under it.

    The result is called and saved as a loaded model is, and has the weights as they are now. Its
    `report` prints as a table that ranks the layers by their error, and is a dict of the same.
    """
    if _trace.active.get() is not None:
        _trace.refuse("quantize() can't be called under to_static")
    options = {
        "fp32": _as_words("fp32", fp32),
        "int8": _as_words("int8", int8),
        "max_error": _or_nan("max_error", max_error),
        "skips_analysis": not analysis,
        "n_samples": analysis_samples or 0,
        "calibrator": calibrator,
        "percentile": _or_nan("percentile", percentile),
        "activation_bits": activation_bits,
        "weight_bits": weight_bits,
        "activations": activations,
        "weights": weights,
        "per_tensor": per_tensor,
        "power_of_two": power_of_two,
        "rounding": rounding,
        "dispatch": dispatch,
    }
    try:
        return _run(model, calibration, options)
    except Exception as error:
        hide_our_frames(error)
        raise
