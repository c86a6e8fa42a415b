"""Tensors over the memory of other libraries' arrays."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from anfora import _dtypes, _engine, _trace
from anfora._tensor import Tensor, tensor


def _borrow(values: np.ndarray, dtype: DTypeLike | None, copy: bool | None) -> Tensor:
    wanted = _dtypes.check(values.dtype if dtype is None else dtype)
    fits = values.dtype == wanted and values.flags.c_contiguous and values.flags.aligned
    if copy is False and not fits:
        raise BufferError(
            "a tensor can share only contiguous, aligned memory of its own dtype; "
            "allow a copy, or use numpy.ascontiguousarray()"
        )
    if copy or not fits:
        return tensor(values, wanted)
    if _trace.active.get() is not None:
        _trace.refuse("memory can't be shared under to_static; share it outside, or use tensor()")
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
    return _borrow(np.from_dlpack(source), None, copy)
