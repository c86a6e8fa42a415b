"""Functions that run along axes."""

import builtins
import math
import operator

from numpy.typing import ArrayLike

from anfora import _dtypes
from anfora._operands import (
    Size,
    axes_of,
    axis_of,
    operand,
    operand_as,
    real,
    scalar,
    size_along,
    unsqueezed,
    vector,
)
from anfora._tensor import Axes, Tensor, apply, cast_to
from anfora.ops._elementwise import exp, log, maximum, sqrt, square, where
from anfora.ops._logic import isfinite
from anfora.ops._shapes import flatten


def _axes(x: Tensor, axis: Axes) -> list[int]:
    return list(range(x.ndim)) if axis is None else axes_of(axis, x.ndim)


def _reduce(op: str, x: Tensor, axis: Axes, keepdims: bool) -> Tensor:
    if axis is None:
        return apply(op, x, keepdims=int(keepdims))
    axes = _axes(x, axis)
    return apply(op, x, vector(axes), keepdims=int(keepdims)) if axes else x.copy()


def _widened(x: ArrayLike) -> Tensor:
    x = operand(x)
    return x if x._dtype.kind == "f" else cast_to(x, _dtypes.int64)


def sum(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """Bools and integers are summed as int64."""
    return _reduce("ReduceSum", _widened(x), axis, keepdims)


def prod(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    return _reduce("ReduceProd", _widened(x), axis, keepdims)


def mean(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    return _reduce("ReduceMean", real(x), axis, keepdims)


def max(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    return _reduce("ReduceMax", operand(x), axis, keepdims)


def min(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    return _reduce("ReduceMin", operand(x), axis, keepdims)


def any(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    return max(operand_as(x, _dtypes.bool_), axis, keepdims=keepdims)


def all(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    return min(operand_as(x, _dtypes.bool_), axis, keepdims=keepdims)


def var(x: ArrayLike, /, axis: Axes = None, *, ddof: Size = 0, keepdims: bool = False) -> Tensor:
    """The sum of squared deviations, over their count less `ddof`."""
    x = real(x)
    squares = square(x - mean(x, axis, keepdims=True))
    if isinstance(ddof, int) and ddof == 0:
        return mean(squares, axis, keepdims=keepdims)
    count = math.prod(size_along(x, i) for i in _axes(x, axis)) - ddof
    divisor = builtins.max(count, 0) if isinstance(count, int) else maximum(count, 0)
    return sum(squares, axis, keepdims=keepdims) / divisor


def std(x: ArrayLike, /, axis: Axes = None, *, ddof: Size = 0, keepdims: bool = False) -> Tensor:
    return sqrt(var(x, axis, ddof=ddof, keepdims=keepdims))


def logsumexp(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    x = real(x)
    largest = max(x.detach(), axis, keepdims=True)
    shift = where(isfinite(largest), largest, 0)
    total = log(sum(exp(x - shift), axis, keepdims=True)) + shift
    axes = _axes(x, axis)
    return total if keepdims or not axes else apply("Squeeze", total, vector(axes))


def cumsum(x: ArrayLike, /, axis: int | None = None) -> Tensor:
    x = _widened(x)
    x, axis = (flatten(x), 0) if axis is None else (x, axis)
    return apply("CumSum", x, scalar(axis_of(axis, x.ndim)))


def _find(op: str, x: Tensor, axis: int | None, keepdims: bool) -> Tensor:
    if axis is not None:
        return apply(op, x, axis=axis_of(axis, x.ndim), keepdims=int(keepdims))
    place = apply(op, flatten(x), axis=0, keepdims=0)
    return unsqueezed(place, range(x.ndim) if keepdims else [])


def argmax(x: ArrayLike, /, axis: int | None = None, *, keepdims: bool = False) -> Tensor:
    return _find("ArgMax", operand(x), axis, keepdims)


def argmin(x: ArrayLike, /, axis: int | None = None, *, keepdims: bool = False) -> Tensor:
    return _find("ArgMin", operand(x), axis, keepdims)


def topk(
    x: ArrayLike, /, k: Size, axis: int = -1, *, largest: bool = True
) -> tuple[Tensor, Tensor]:
    """The `k` largest elements in falling order, or the smallest in rising order, and where."""
    x, axis = operand(x), operator.index(axis)
    places = apply("ArgTopK", x, vector([k]), axis=axis, largest=int(largest))
    return apply("GatherElements", x, places, axis=axis), places


def argsort(x: ArrayLike, /, axis: int | None = -1, *, descending: bool = False) -> Tensor:
    """Equal elements keep their order, and NaN counts as the largest."""
    x, axis = (flatten(x), 0) if axis is None else (operand(x), axis)
    size = size_along(x, axis_of(axis, x.ndim))
    return apply("ArgTopK", x, vector([size]), axis=operator.index(axis), largest=int(descending))


def sort(x: ArrayLike, /, axis: int | None = -1, *, descending: bool = False) -> Tensor:
    x, axis = (flatten(x), 0) if axis is None else (operand(x), operator.index(axis))
    return apply("GatherElements", x, argsort(x, axis, descending=descending), axis=axis)
