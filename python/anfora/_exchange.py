"""Sharing memory with other libraries."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from anfora import _device, _dtypes, _engine, _memory, _trace
from anfora._tensor import Tensor, tensor

DLPACK_DEVICES = {"cpu": 1, "cuda": 2}
_LEGACY_STREAM = 1  # DLPack's number for the one that we work on
_NO_STREAM = -1


def _refuse_if_traced() -> None:
    if _trace.active.get() is not None:
        _trace.refuse("memory can't be shared under to_static; share it outside, or use tensor()")


def _borrow(values: np.ndarray, dtype: DTypeLike | None, copy: bool | None) -> Tensor:
    is_usual = dtype is None and not copy and _trace.active.get() is None
    if is_usual and (x := _engine.borrow(values)) is not None:
        return x
    wanted = _dtypes.check(values.dtype if dtype is None else dtype)
    fits = values.dtype == wanted and values.flags.c_contiguous and values.flags.aligned
    if copy is False and not fits:
        raise BufferError(
            "a tensor can share only contiguous, aligned memory of its own dtype; "
            "allow a copy, or use numpy.ascontiguousarray()"
        )
    if copy or not fits:
        return tensor(values, wanted)
    _refuse_if_traced()
    x = Tensor(_engine.Array((_dtypes.code(wanted), values.shape), values, True))
    x._is_exposed, x._is_read_only = True, not values.flags.writeable
    return x


def asarray(data: Any, /, dtype: DTypeLike | None = None, *, copy: bool | None = None) -> Tensor:
    """Like `tensor`, but shares the memory of an array or a buffer where it can.

    With `copy=False`, it is an error if it can't.
    """
    if isinstance(data, Tensor) and not copy and (dtype is None or dtype == data.dtype):
        return data
    if isinstance(data, Tensor | int | float | list | tuple) and copy is not False:
        return tensor(data, dtype)
    return _borrow(np.asarray(data), dtype, copy)


def from_dlpack(source: Any, /, *, copy: bool | None = None) -> Tensor:
    """A tensor on the memory of an array that speaks DLPack. One with gaps is copied."""
    if isinstance(source, Tensor | np.ndarray):
        return asarray(source, copy=copy)
    if (
        not hasattr(source, "__dlpack_device__")
        or source.__dlpack_device__()[0] != DLPACK_DEVICES["cuda"]
    ):
        return _borrow(np.from_dlpack(source), None, copy)
    _refuse_if_traced()
    x = Tensor(_engine.import_array(source.__dlpack__(stream=_LEGACY_STREAM)))
    x._is_exposed = True
    return x.copy() if copy else x


def export_from_gpu(
    x: Tensor,
    *,
    stream: int | None = None,
    max_version: object = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> object:
    """`__dlpack__`."""
    _refuse_if_traced()
    if dl_device is not None and tuple(dl_device) != x.__dlpack_device__():
        if copy is False or dl_device[0] != DLPACK_DEVICES["cpu"]:
            raise BufferError(f"this tensor is on {x.device}; move it with to() first")
        return x.to(_device.CPU).__dlpack__(max_version=max_version)
    shared = None if copy else _memory.expose_on_gpu(x)
    if shared is None and copy is False:
        raise BufferError("a part of a tensor on a GPU can't be shared; allow a copy")
    shared = shared or _memory.array_of(x.copy()).own()
    capsule = _engine.evaluate(
        "Reshape", [shared, _memory.array_of(tensor(x.shape, "int64"))], {"allowzero": 1}
    ).export()
    if stream not in (None, _LEGACY_STREAM, _NO_STREAM):
        _device.synchronize(x.device)
    return capsule
