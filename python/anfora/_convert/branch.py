"""A branch on a tensor condition, and the joining of what its two sides leave."""

from collections.abc import Container
from typing import Any

import numpy as np

from anfora import _dtypes, _tree
from anfora._convert.snapshot import Snapshot
from anfora._number import Number, is_number, kinds_of, number_as_tensor, step_of, storage_for
from anfora._source import Place, current_place
from anfora._tensor import Tensor, tensor
from anfora._trace import Step, Trace

# What a side gives where its value can never be read: the variables of one that has returned, or
# the result of one that has not.
UNREAD = object()


class Mismatch(Exception):
    """The sides' values can't be joined. It reads on from a subject: "is a list on one side…"."""

    def __init__(self, *sides: object) -> None:
        first, second = map(_describe, sides)
        super().__init__(f"is {first} on one side of a tensor condition and {second} on the other")


def _describe(value: Any) -> str:
    if isinstance(value, Tensor):
        dims = ",".join("?" if dim is None else str(dim) for dim in value._dims)
        return f"{_dtypes.IR_NAMES[value.dtype]}[{dims}]"
    if isinstance(value, dict):
        return f"a dict with the keys {list(value)}"
    if isinstance(value, tuple | list):
        return f"a {type(value).__name__} of length {len(value)}"
    is_readable = _tree.is_plain(value) or isinstance(value, Number)
    return repr(value) if is_readable else f"a {type(value).__name__}"


class Branch:
    def __init__(self, trace: Trace, condition: Number, name: str, outside: Snapshot) -> None:
        self.trace = trace
        self.place = current_place()
        self.outside = outside  # what the sides must leave as it is
        self.shared: Container[int] = outside.found  # the objects that others know of
        self.copies: list[Snapshot] = []  # containers that were joined, and so lost their identity
        self._joined: dict[int, object] = {}
        self._ends = [self.place, self.place]
        condition_id = trace.id_of(condition.stored._value)
        trace.move_to(self.place)
        self.id = trace.steps.add_branch(condition_id, f"{name}.then", f"{name}.else")

    def enter(self, side: int) -> None:
        self.trace.steps.enter(self.id, side)

    def leave(self, side: int, place: Place | None = None) -> None:
        self._ends[side] = place or self._ends[side]
        self.trace.move_to(self._ends[side])
        self.trace.steps.leave()

    def join(self, a: Any, b: Any) -> Any:
        """One value that is `a` or `b`, by the side taken. Both sides have been left."""
        a = self._stand_in(b) if a is UNREAD else a
        b = self._stand_in(a) if b is UNREAD else b
        if _tree.is_same(a, b):
            return a
        if is_number(a) and is_number(b):
            kinds = kinds_of(a) | kinds_of(b)
            return Number(self._join_tensors(a, b, storage_for(kinds)), kinds)
        for x, other in (a, b), (b, a):
            if isinstance(x, Tensor) and _fits(other, x):
                return self._join_tensors(a, b, x.dtype)
        return self._join_containers(a, b)

    def _stand_in(self, value: Any) -> Any:
        """Like `value`, but valid on the other side."""
        items = _tree.children(value)
        if items is not None:
            stand_ins = [self._stand_in(item) for item in items.values()]
            is_valid = all(map(_tree.is_same, stand_ins, items.values()))
            return value if is_valid else _tree.rebuild(value, stand_ins)
        step = step_of(value)
        if step is None or step.id < self.id:
            return value
        if isinstance(value, Number):
            return Number(self._stand_in(value.stored), value.kinds)
        return tensor(np.zeros([dim or 0 for dim in value._dims], value.dtype))

    def _join_tensors(self, a: Any, b: Any, dtype: np.dtype) -> Tensor:
        ids = []
        for side, value in enumerate([a, b]):
            self.enter(side)
            given = number_as_tensor(value, dtype) if is_number(value) else value
            ids.append(self.trace.id_of(given._value))
            self.leave(side)
        step = Step(self.trace, self.trace.steps.add_join(self.id, *ids), self.place)
        self.trace.add_view(step.id, *ids)
        joined = Tensor(step)
        self.trace.chosen[id(joined)] = joined
        return joined

    def _join_containers(self, a: Any, b: Any) -> Any:
        first, second = _tree.children(a), _tree.children(b)
        if first is None or second is None or type(a) is not type(b) or [*first] != [*second]:
            raise Mismatch(a, b)
        joined = _tree.rebuild(a, map(self.join, first.values(), second.values()))
        self.trace.chosen[id(joined)] = joined
        for source in () if isinstance(joined, tuple) else (a, b):
            if id(source) in self.shared or id(source) in self._joined:
                aliases = source, joined, self._joined.get(id(source))
                self.copies.append(Snapshot([("", aliases)]))
            self._joined[id(source)] = source, joined
        return joined


def _fits(value: object, x: Tensor) -> bool:
    """Whether a value can have a tensor's dtype and rank. A number can be a scalar."""
    if isinstance(value, Tensor):
        return value.dtype == x.dtype and value.ndim == x.ndim
    return (
        is_number(value)
        and x.ndim == 0
        and all(_dtypes.promote_with_number(x.dtype, kind) == x.dtype for kind in kinds_of(value))
    )
