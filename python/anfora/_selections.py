"""The moves that an index comes down to. Each reads part of a tensor, or replaces that part."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from anfora import _dtypes, _trace
from anfora._operands import (
    inverse,
    scalar,
    shape_of,
    size_along,
    spread,
    transposed,
    unsqueezed,
    vector,
)
from anfora._tensor import Tensor, apply, tensor

_LOWEST, _HIGHEST = -(2**63), 2**63 - 1


class OutOfRange(IndexError, ValueError):
    """NumPy raises the one and a compiled program the other."""


def look_up(op: str, *args: Tensor, **attrs: _trace.Attr) -> Tensor:
    """Applies an op that fails only for an index that is out of range."""
    if _trace.active.get() is not None:
        return apply(op, *args, **attrs)
    try:
        return apply(op, *args, **attrs)
    except ValueError as error:
        raise OutOfRange(*error.args) from None


class Selection(Protocol):
    def read(self, x: Tensor, /) -> Tensor: ...

    def write(self, x: Tensor, value: Tensor, /) -> Tensor:
        """What `x` would be if `read` gave `value`."""


class Chain(NamedTuple):
    links: Sequence[Selection]

    def read(self, x: Tensor) -> Tensor:
        for link in self.links:
            x = link.read(x)
        return x if self.links else x.copy()

    def write(self, x: Tensor, value: Tensor) -> Tensor:
        bases = [x]
        for link in self.links[:-1]:
            bases.append(link.read(bases[-1]))
        for link, base in reversed(list(zip(self.links, bases, strict=False))):
            value = link.write(base, value)
        return value


class NewAxes(NamedTuple):
    axes: Sequence[int]

    def read(self, x: Tensor) -> Tensor:
        return unsqueezed(x, self.axes)

    def write(self, x: Tensor, value: Tensor) -> Tensor:
        return apply("Squeeze", value, vector(self.axes))


class Reorder(NamedTuple):
    order: Sequence[int]

    def read(self, x: Tensor) -> Tensor:
        return transposed(x, self.order)

    def write(self, x: Tensor, value: Tensor) -> Tensor:
        return transposed(value, inverse(self.order))


class Points(NamedTuple):
    """The last axis of `places` holds an index for each of the first axes."""

    places: Tensor

    def read(self, x: Tensor) -> Tensor:
        return look_up("GatherND", x, self.places)

    def write(self, x: Tensor, value: Tensor) -> Tensor:
        return look_up("ScatterND", x, self.places, value)


class Take(NamedTuple):
    """The axes of `places` take the place of `axis`."""

    axis: int
    places: int | Tensor

    def read(self, x: Tensor) -> Tensor:
        places = scalar(self.places) if isinstance(self.places, int) else self.places
        return look_up("Gather", x, places, axis=self.axis)

    def write(self, x: Tensor, value: Tensor) -> Tensor:
        axis, places = self
        if isinstance(places, int):
            if axis == 0:
                return Points(vector(places)).write(x, value)
            places = scalar(places)
        if axis > 0 and places.ndim <= 1:
            value = value if places.ndim else unsqueezed(value, [axis])
            places = unsqueezed(places, range(1, x.ndim - axis) if places.ndim else [])
            places = spread(places, value._dims, lambda: shape_of(value))
            return look_up("ScatterElements", x, places, value, axis=axis)
        front = Reorder(to_front([axis], x.ndim))
        value = transposed(value, to_front(range(axis, axis + places.ndim), value.ndim))
        return Chain([front, Points(unsqueezed(places, [-1]))]).write(x, value)


def to_front(axes: Sequence[int], ndim: int) -> list[int]:
    return [*axes, *(axis for axis in range(ndim) if axis not in axes)]


class Bounds(NamedTuple):
    """Of one axis, as the op Slice takes them."""

    start: int | Tensor
    end: int | Tensor
    axis: int
    step: int | Tensor


def bounds_of(part: slice, x: Tensor, axis: int) -> Bounds | None:
    """None if it takes the whole axis. The parts of the slice are ints, None or int64 tensors."""
    size, given = x._dims[axis], (part.start, part.stop, part.step)
    start, end, step = (min(max(i, _LOWEST), _HIGHEST) if type(i) is int else i for i in given)
    step = 1 if step is None else step
    if size is not None and not any(isinstance(i, Tensor) for i in given):
        taken = range(size)[start:end:step]
        if taken == range(size):
            return None
        if len(taken) <= 1:
            return Bounds(max(taken.start, 0), max(taken.start, 0) + len(taken), axis, 1)
        return Bounds(taken.start, _LOWEST if taken.stop < 0 else taken.stop, axis, step)
    if start is None and end is None and isinstance(step, int) and step == 1:
        return None

    is_backward = step < 0
    if end is None:
        end = _choose(is_backward, _LOWEST, _HIGHEST)
    if start is None:
        start = _choose(is_backward, -1, 0)
    elif is_backward is not False and (isinstance(start, Tensor) or start < -1):
        # Going back from before the first element takes nothing, where the op would take that one.
        end = _choose(is_backward & (scalar(-size_along(x, axis)) > start), _HIGHEST, end)
    return Bounds(start, end, axis, step)


def _choose(condition: bool | Tensor, a: int | Tensor, b: int | Tensor) -> int | Tensor:
    if isinstance(condition, Tensor):
        return apply("Where", condition, scalar(a), scalar(b))
    return a if condition else b


class Cut(NamedTuple):
    bounds: Sequence[Bounds]

    def read(self, x: Tensor) -> Tensor:
        starts, ends, axes, steps = zip(*self.bounds, strict=True)
        lists = [starts, ends, axes]
        if any(isinstance(step, Tensor) or step != 1 for step in steps):
            lists.append(steps)
        return apply("Slice", x, *map(vector, lists))

    def write(self, x: Tensor, value: Tensor) -> Tensor:
        if len(self.bounds) > 1:
            return Chain([Cut([bounds]) for bounds in self.bounds]).write(x, value)
        start, end, axis, step = bounds = self.bounds[0]
        size: Any = size_along(x, axis)
        if not all(isinstance(i, int) for i in (start, end, step, size)):
            every = apply("Range", scalar(0), scalar(size), scalar(1))
            return Take(axis, Cut([bounds._replace(axis=0)]).read(every)).write(x, value)
        if step != 1:
            places = range(size)[slice(start, end, step)]
            return Take(axis, tensor(places, _dtypes.int64)).write(x, value)
        before = [Cut([Bounds(0, start, axis, 1)]).read(x)] if start > 0 else []
        after = [Cut([Bounds(end, size, axis, 1)]).read(x)] if end < size else []
        return apply("Concat", *before, value, *after, axis=axis)
