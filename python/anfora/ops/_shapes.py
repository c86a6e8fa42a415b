"""Functions that arrange elements anew. Those that NumPy makes views of are views here too."""

import itertools
import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any

from numpy.typing import ArrayLike

from anfora import _memory, _trace
from anfora._operands import (
    Size,
    Sizes,
    axes_of,
    axis_of,
    dims_from,
    error,
    inverse,
    is_single,
    listed,
    operand,
    operand_as,
    promote,
    settled,
    shape_of,
    size_along,
    size_from,
    spread,
    unsqueezed,
    vector,
)
from anfora._tensor import Axes, Tensor, apply


def _reshaped(x: Tensor, sizes: Tensor, dims: Sequence[int | None]) -> Tensor:
    return settled(apply("Reshape", x, sizes, allowzero=1), dims)


def reshape(x: ArrayLike, /, shape: Sizes) -> Tensor:
    """One size may be -1, for whatever is left."""
    shape = listed(shape)
    sizes, dims = vector(shape), dims_from(shape)
    return _memory.view(
        operand(x),
        lambda base: _reshaped(base, sizes, dims),
        lambda base, value: _reshaped(value, shape_of(base), base._dims),
        lambda array: array.reshape(sizes.numpy()),
    )


def flatten(x: ArrayLike, /, start_axis: int = 0, end_axis: int = -1) -> Tensor:
    """A copy in which these axes, and those between them, are one."""
    x = operand(x)
    start, end = (axis_of(axis, max(x.ndim, 1)) for axis in (start_axis, end_axis))
    if start > end:
        raise error(ValueError, f"start_axis {start_axis} comes after end_axis {end_axis}")
    if start == end and x.ndim > 0:
        return x.copy()
    if start == 0 and end >= x.ndim - 1:
        return apply("Reshape", x, vector(-1))
    if (start, end) in ((1, x.ndim - 1), (0, x.ndim - 2)):
        return apply("Flatten", x, axis=start or x.ndim - 1)
    shape = x.shape
    sizes = [*shape[:start], math.prod(shape[start : end + 1]), *shape[end + 1 :]]
    return _reshaped(x, vector(sizes), dims_from(sizes))


def squeeze(x: ArrayLike, /, axis: Axes = None) -> Tensor:
    """Drops axes of size 1: those named, or else all."""
    x = operand(x)
    if axis is None and None in x._dims:
        _trace.refuse("which axes have size 1 is not known until run time; name those to squeeze")
    ones = [i for i, dim in enumerate(x._dims) if dim == 1]
    axes = ones if axis is None else axes_of(axis, x.ndim)
    if not axes:
        return x[...]
    return _memory.view(
        x,
        lambda base: apply("Squeeze", base, vector(axes)),
        lambda _, value: unsqueezed(value, axes),
        lambda array: array.squeeze(tuple(axes)),
    )


def expand_dims(x: ArrayLike, /, axis: int | Sequence[int]) -> Tensor:
    """The result has size 1 along each `axis`."""
    x = operand(x)
    ndim = x.ndim + len(listed(axis))
    axes = axes_of(axis, ndim)
    return x[*(None if i in axes else slice(None) for i in range(ndim)), ...]


def transpose(x: ArrayLike, /, axes: Sequence[int] | None = None) -> Tensor:
    """Puts the axes in the given order, or reverses them."""
    x = operand(x)
    order = list(range(x.ndim))[::-1] if axes is None else axes_of(axes, x.ndim)
    return _memory.view(
        x,
        lambda base: apply("Transpose", base, perm=tuple(order)),
        lambda _, value: apply("Transpose", value, perm=tuple(inverse(order))),
        lambda array: array.transpose(order),
    )


def swapaxes(x: ArrayLike, /, axis1: int, axis2: int) -> Tensor:
    x = operand(x)
    a, b = axis_of(axis1, x.ndim), axis_of(axis2, x.ndim)
    return transpose(x, [{a: b, b: a}.get(axis, axis) for axis in range(x.ndim)])


def moveaxis(x: ArrayLike, /, source: int, destination: int) -> Tensor:
    x = operand(x)
    order = list(range(x.ndim))
    order.insert(axis_of(destination, x.ndim), order.pop(axis_of(source, x.ndim)))
    return transpose(x, order)


def flip(x: ArrayLike, /, axis: Axes = None) -> Tensor:
    x = operand(x)
    axes = range(x.ndim) if axis is None else axes_of(axis, x.ndim)
    return x[*(slice(None, None, -1 if i in axes else 1) for i in range(x.ndim)), ...]


def split(
    x: ArrayLike, /, indices_or_sections: int | Sequence[Size], axis: int = 0
) -> list[Tensor]:
    """Cuts an axis into a number of equal parts, or at the given places."""
    x = operand(x)
    axis = axis_of(axis, x.ndim)
    cuts: Any = indices_or_sections
    if is_single(cuts):
        count, size = operator.index(cuts), size_along(x, axis)
        if count <= 0 or (isinstance(size, int) and size % count):
            cause = f"an axis of size {x._dims[axis]} can't be split into {count} equal parts"
            raise error(ValueError, cause)
        if not isinstance(size, int):  # a reshape, which fails if the parts can't be equal
            shape = x.shape
            x = reshape(x, [*shape[:axis], count, size // count, *shape[axis + 1 :]])
            return [x[*[slice(None)] * axis, i] for i in range(count)]
        cuts = [size // count * i for i in range(1, count)]
    ends = itertools.pairwise([None, *cuts, None])
    return [x[*[slice(None)] * axis, start:stop] for start, stop in ends]


def broadcast_to(x: ArrayLike, /, shape: Sizes) -> Tensor:
    """A copy, where NumPy gives a view that can't be written."""
    shape = listed(shape)
    return spread(operand(x), dims_from(shape), lambda: vector(shape)).copy()


def concatenate(tensors: Iterable[ArrayLike], /, axis: int = 0) -> Tensor:
    return apply("Concat", *promote(*tensors), axis=operator.index(axis))


def stack(tensors: Iterable[ArrayLike], /, axis: int = 0) -> Tensor:
    axes = vector(operator.index(axis))
    return concatenate([apply("Unsqueeze", x, axes) for x in promote(*tensors)], axis)


def _repeated(x: Tensor, axis: int, count: Any, *, in_turn: bool) -> Tensor:
    """`count` times each element along an axis, or the whole axis `in_turn`."""
    new_axis = axis if in_turn else axis + 1
    sizes = [count if i == new_axis else 1 for i in range(x.ndim + 1)]
    copies = apply("Expand", unsqueezed(x, [new_axis]), vector(sizes))
    dims = [*x._dims[:new_axis], *dims_from([count]), *x._dims[new_axis:]]
    return flatten(settled(copies, dims), axis, axis + 1)


def tile(x: ArrayLike, /, reps: Sizes) -> Tensor:
    x, counts = operand(x), [size_from(count) for count in listed(reps)]
    x = unsqueezed(x, range(len(counts) - x.ndim)).copy()
    for axis, count in enumerate(counts, x.ndim - len(counts)):
        if isinstance(count, Tensor) or count != 1:
            x = _repeated(x, axis, count, in_turn=True)
    return x


def repeat(x: ArrayLike, /, repeats: Size, axis: int | None = None) -> Tensor:
    """Each element `repeats` times, which is one count for all."""
    x, axis = (flatten(x), 0) if axis is None else (operand(x), axis)
    return _repeated(x, axis_of(axis, x.ndim), size_from(repeats), in_turn=False)


def pad(
    x: ArrayLike, /, pad_width: Any, mode: str = "constant", *, constant_values: ArrayLike = 0
) -> Tensor:
    """`pad_width` is one width, one pair of widths before and after, or a pair for each axis."""
    x, rows = operand(x), [listed(row) for row in listed(pad_width)]
    if mode not in ("constant", "edge", "reflect", "wrap"):
        raise error(ValueError, f"mode is 'constant', 'edge', 'reflect' or 'wrap', not {mode!r}")
    if len(rows) == 2 and all(map(is_single, listed(pad_width))):
        rows = [rows[0] + rows[1]]
    if len(rows) not in (1, x.ndim) or any(len(row) not in (1, 2) for row in rows):
        raise error(ValueError, f"pad_width must have a pair of widths for each of {x.ndim} axes")
    widths = {
        axis: (size_from(row[0]), size_from(row[-1]))
        for axis, row in enumerate(rows * x.ndim if len(rows) == 1 else rows)
        if dims_from([row[0], row[-1]]) != [0, 0]
    }
    pads = [pair[side] for side in (0, 1) for pair in widths.values()]
    if any(isinstance(width, int) and width < 0 for width in pads):
        raise error(ValueError, "a width can't be negative; take a slice instead")
    if not pads:
        return x.copy()
    value = operand_as(constant_values, x.dtype)
    return apply("Pad", x, vector(pads), value, vector(list(widths)), mode=mode)
