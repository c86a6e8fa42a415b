"""`x[index]` and `x[index] = value`, with NumPy's meaning."""

import functools
import operator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from anfora import _dtypes, _engine, _memory, _trace
from anfora._device import CPU
from anfora._number import Number, step_of
from anfora._operands import (
    error,
    held_to,
    holds_tensors,
    operand,
    operand_as,
    settled,
    shape_of,
    size_from,
    spread,
    unsqueezed,
    vector,
)
from anfora._selections import (
    Bounds,
    Chain,
    Cut,
    NewAxes,
    OutOfRange,
    Points,
    Reorder,
    Selection,
    Take,
    bounds_of,
    to_front,
)
from anfora._tensor import Tensor, apply, tensor

_KINDS = "integers, slices, None, ..., and arrays of integers or bools"


def _part_from(part: Any) -> Any:
    """None, Ellipsis, a slice, an int, or an array or new tensor of int64 or bool."""
    if part is None or part is Ellipsis or type(part) is int:
        return part
    if isinstance(part, slice):
        bounds = [i if i is None else size_from(i) for i in (part.start, part.stop, part.step)]
        if isinstance(bounds[2], int) and bounds[2] == 0:
            raise error(ValueError, "a slice's step can't be 0")
        return slice(*(i.copy() if isinstance(i, Tensor) else i for i in bounds))
    if isinstance(part, Number):
        part = part.stored
    values = operand(part) if holds_tensors(part) else np.asarray(part)
    if values.dtype.kind not in "biu" and isinstance(part, list | tuple) and values.size == 0:
        values = values.astype(_dtypes.int64)
    if values.dtype == object and hasattr(part, "__index__"):
        return operator.index(part)
    if values.dtype.kind not in "biu":
        raise error(IndexError, f"an index is made of {_KINDS}, not of {values.dtype}")
    if isinstance(values, np.ndarray) and values.ndim == 0 and values.dtype != bool:
        return int(values)
    return values.astype(bool if values.dtype == bool else _dtypes.int64)


def _is_mask(part: Any) -> bool:
    return isinstance(part, Tensor | np.ndarray) and part.dtype.kind == "b"


def _is_integer(part: Any) -> bool:
    return type(part) is int or (isinstance(part, Tensor) and part.ndim == 0 and not _is_mask(part))


def _n_axes_of(part: Any) -> int:
    return 0 if part is None or part is Ellipsis else part.ndim if _is_mask(part) else 1


def _dims_of(array: Tensor | np.ndarray) -> tuple[int | None, ...]:
    return array._dims if isinstance(array, Tensor) else array.shape


def _length_of(part: slice, size: int | None) -> int | None:
    if size is None or holds_tensors([part.start, part.stop, part.step]):
        return None
    return len(range(size)[part])


def _for_numpy(part: Any) -> Any:
    if isinstance(part, Tensor):
        return operator.index(part) if _is_integer(part) else part.numpy()
    return part


def _check_mask(mask: Tensor | np.ndarray, x: Tensor, axis: int) -> Any:
    """The mask. Sizes that are not known yet are checked by the run."""
    have, want = _dims_of(mask), x._dims[axis : axis + mask.ndim]
    if any(None not in (a, b) and a != b for a, b in zip(have, want, strict=True)):
        cause = f"a mask of shape {have} does not fit the sizes {want} from axis {axis} on"
        raise error(IndexError, cause)
    if None not in have + want:
        return mask
    return held_to(operand(mask), apply("Shape", x, start=axis, end=axis + mask.ndim), want)


def _check_range(places: int | np.ndarray, size: int | None, axis: int) -> None:
    extremes = [places] if isinstance(places, int) else [places.min(), places.max()]
    for place in extremes:
        if size is not None and not -size <= place < size:
            raise error(IndexError, f"index {place} is out of range for axis {axis} of size {size}")


def _broadcast(shapes: list[tuple[int | None, ...]]) -> list[int | None]:
    dims: list[int | None] = []
    for back in range(max(map(len, shapes)), 0, -1):
        sizes = {shape[-back] for shape in shapes if len(shape) >= back} - {1}
        known = sizes - {None}
        if len(known) > 1:
            listed = ", ".join(map(str, shapes))
            raise error(IndexError, f"the arrays in an index must broadcast, unlike {listed}")
        dims.append((known or sizes or {1}).pop())
    return dims


class _Array(NamedTuple):
    """Places along one axis, or a mask over several."""

    axes: list[int]
    values: Any

    @property
    def dims(self) -> tuple[int | None, ...]:
        if not _is_mask(self.values):
            return _dims_of(self.values)
        return (None if isinstance(self.values, Tensor) else int(self.values.sum()),)

    def places(self) -> Tensor:
        """With a last axis that has an index for each of `axes`."""
        values = self.values
        if isinstance(values, np.ndarray):
            return tensor(np.argwhere(values) if _is_mask(values) else values[..., None])
        if _is_mask(values):
            return apply("Transpose", apply("NonZero", values), perm=(1, 0))
        return unsqueezed(values, [-1])


def _joined(arrays: list[_Array]) -> Tensor:
    """The places of all the arrays, broadcast together."""
    parts = [array.places() for array in arrays]
    if len(parts) == 1:
        return parts[0]
    dims: Any = _broadcast([part._dims[:-1] for part in parts])
    if any(None in part._dims for part in parts):
        columns = [apply("Slice", part, vector(0), vector(1), vector(-1)) for part in parts]
        shape = apply("Shape", functools.reduce(operator.add, columns))
        parts = [apply("Expand", part, shape) for part in parts]
        places = apply("Concat", *parts, axis=-1)
        return settled(places, [*dims, sum(len(array.axes) for array in arrays)])
    parts = [
        part if list(part._dims[:-1]) == dims else apply("Expand", part, vector([*dims, 1]))
        for part in parts
    ]
    return apply("Concat", *parts, axis=-1)


class _Index:
    """An index, checked against a tensor and sorted into its kinds of parts."""

    def __init__(self, x: Tensor, index: Any) -> None:
        self.x = x
        self.parts = [_part_from(part) for part in (index if type(index) is tuple else [index])]
        self.integers: list[tuple[int, int | Tensor]] = []
        self.slices: list[tuple[int, slice]] = []
        self.arrays: list[_Array] = []
        self.flags: list[int] = []  # the axes that lone bools add, for them to be masks of

        # The result's axes, and whether each is new. Those of the arrays come in at `self.place`.
        self.layout: list[tuple[int | None, bool]] = []
        self.place = 0
        self._sort()
        self.array_dims = _broadcast([array.dims for array in self.arrays]) if self.arrays else []

    def _sort(self) -> None:
        x, parts = self.x, self.parts
        n_ellipses = sum(part is Ellipsis for part in parts)
        n_free = x.ndim - sum(map(_n_axes_of, parts))
        if n_ellipses > 1:
            raise error(IndexError, "an index can have only one ellipsis")
        if n_free < 0:
            cause = f"the index names {x.ndim - n_free} axes, but the tensor has {x.ndim}"
            raise error(IndexError, cause)

        axis = 0
        positions: list[int] = []
        for position, part in enumerate(parts if n_ellipses else [*parts, Ellipsis]):
            if part is None:
                self.layout.append((1, True))
            elif part is Ellipsis:
                self.layout += [(dim, False) for dim in x._dims[axis : axis + n_free]]
                axis += n_free
            elif isinstance(part, slice):
                self.slices.append((axis, part))
                self.layout.append((_length_of(part, x._dims[axis]), False))
            else:
                self.place = self.place if positions else len(self.layout)
                positions.append(position)
                self._add_places(part, axis)
            axis += _n_axes_of(part)
        if positions and positions[-1] - positions[0] >= len(positions):
            self.place = 0  # as NumPy has it, when other parts stand between the arrays

    def _add_places(self, part: Any, axis: int) -> None:
        """The axes of arrays are counted after the integers and the lone bools have acted."""
        own = axis - len(self.integers) + len(self.flags)
        if _is_mask(part) and part.ndim == 0:
            self.flags.append(own)
            flag = unsqueezed(part, [0]) if isinstance(part, Tensor) else part[None]
            self.arrays.append(_Array([own], flag))
        elif _is_mask(part):
            axes = list(range(own, own + part.ndim))
            self.arrays.append(_Array(axes, _check_mask(part, self.x, axis)))
        elif _is_integer(part):
            self.integers.append((axis, part))
        else:
            self.arrays.append(_Array([own], part))

        has_places = type(part) is int or (isinstance(part, np.ndarray) and part.size > 0)
        if has_places and not _is_mask(part):
            _check_range(part, self.x._dims[axis], axis)
        step = step_of(part) or (step_of(self.x) if None in self.x._dims else None)
        if step is not None:
            step.trace.refuse_if_caught(IndexError)

    @property
    def dims(self) -> list[int | None]:
        dims = [dim for dim, _ in self.layout]
        return dims[: self.place] + self.array_dims + dims[self.place :]

    def for_numpy(self) -> tuple[Any, ...]:
        return tuple(map(_for_numpy, self.parts))

    def selection(self) -> Chain:
        links: list[Selection] = [
            Take(axis - n_gone, place) for n_gone, (axis, place) in enumerate(self.integers)
        ]
        links += self._cuts()
        if self.flags:
            links.append(NewAxes(self.flags))
        if self.arrays:
            links += self._look_ups()
        new_axes = [
            axis + (len(self.array_dims) if axis >= self.place else 0)
            for axis, (_, is_new) in enumerate(self.layout)
            if is_new
        ]
        return Chain([*links, NewAxes(new_axes)] if new_axes else links)

    def _cuts(self) -> list[Cut]:
        """Bounds that are known get a node of their own, so that their sizes are known too."""
        known: list[Bounds] = []
        traced: list[Bounds] = []
        for axis, part in self.slices:
            bounds = bounds_of(part, self.x, axis)
            if bounds is not None:
                n_gone = sum(gone < axis for gone, _ in self.integers)
                (traced if holds_tensors(bounds) else known).append(
                    bounds._replace(axis=axis - n_gone)
                )
        return [Cut(bounds) for bounds in (known, traced) if bounds]

    def _look_ups(self) -> list[Selection]:
        axes = [axis for array in self.arrays for axis in array.axes]
        n_others = sum(not is_new for _, is_new in self.layout)
        place = sum(not is_new for _, is_new in self.layout[: self.place])
        if axes == [place] and not _is_mask(self.arrays[0].values):
            return [Take(place, operand(self.arrays[0].values))]
        n = len(self.array_dims)
        return [
            Reorder(to_front(axes, len(axes) + n_others)),
            Points(_joined(self.arrays)),
            Reorder([*range(n, n + place), *range(n), *range(n + place, n + n_others)]),
        ]

    def mask_for_where(self) -> Tensor | None:
        """The mask, with an axis for each of the tensor's, if the index says nothing else."""
        is_whole = all(bounds_of(part, self.x, axis) is None for axis, part in self.slices)
        if self.integers or self.flags or len(self.arrays) != 1 or not is_whole:
            return None
        axes, mask = self.arrays[0]
        if not _is_mask(mask):
            return None
        return unsqueezed(operand(mask), range(len(axes), self.x.ndim - axes[0]))


class _Rows(_memory.Lens):
    """An int or a slice, which is worked out into a selection only where one is needed."""

    __slots__ = ("key",)
    key: int | slice

    def read(self, base: Tensor) -> Tensor:
        rows = _engine.rows(base, self.key)
        return _Index(base, self.key).selection().read(base) if rows is None else rows

    def write(self, base: Tensor, value: Tensor) -> Tensor:
        return _Index(base, self.key).selection().write(base, value)

    def select(self, array: np.ndarray) -> np.ndarray:
        return array[self.key]


def get_item(x: Tensor, key: Any) -> Tensor:
    lens = _Rows(x) if len(x._dims) > 1 or type(key) is slice else None  # one element is no view
    if (rows := _engine.rows(x, key)) is not None:
        if lens is not None:
            rows._lens, lens.key = lens, key
        return rows
    index = _Index(x, key)
    selection = index.selection()
    if index.arrays or len(index.integers) == len(index.parts) == x.ndim:
        return selection.read(x)
    return _memory.view(x, selection.read, selection.write, functools.partial(_select, index.parts))


def _select(parts: list[Any], array: np.ndarray) -> np.ndarray:
    return array[tuple(map(_for_numpy, parts))]  # type: ignore[no-any-return]


def set_item(x: Tensor, key: Any, data: ArrayLike) -> None:
    index = _Index(x, key)
    value, dims = operand_as(data, x.dtype), index.dims
    n_extra = value.ndim - len(dims)
    if n_extra > 0 and all(dim in (1, None) for dim in value._dims[:n_extra]):
        value = apply("Squeeze", value, vector(range(n_extra)))
    if not (_trace.active.get() is None and x.device == CPU and _edit(index, value)):
        _store(index, value)
    if _trace.active.get() is None and (watcher := _trace.watcher.get()) is not None:
        watcher.note_write(x, value)


def _store(index: _Index, value: Tensor) -> None:
    x, dims = index.x, index.dims
    mask = index.mask_for_where() if all(dim == 1 for dim in value._dims) else None
    if mask is not None and value.ndim <= len(dims):
        _memory.store(x, apply("Where", mask, value.reshape() if value.ndim else value, x))
        return
    selection = index.selection()
    if None in dims and _trace.active.get() is None:
        dims = list(selection.read(x)._dims)
    value = spread(value, dims, lambda: shape_of(selection.read(x) if selection.links else x))
    _memory.store(x, selection.write(x, value))


def _edit(index: _Index, value: Tensor) -> bool:
    """Writes straight into the tensor's memory, unless a gradient or a view is in the way."""
    elements, key = _memory.as_numpy(_memory.array_of(value), value), index.for_numpy()
    memory = _memory.edit(index.x, value)
    if memory is None:
        return False
    try:
        memory[key] = elements
    except IndexError as cause:
        raise error(OutOfRange, str(cause)) from None
    except (TypeError, ValueError):
        cause_text = f"the shape {value.shape} can't be broadcast to {memory[key].shape}"
        raise error(ValueError, cause_text) from None
    finally:
        _memory.raise_version(index.x)
    return True
