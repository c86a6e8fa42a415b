"""What the values that a variable may have, after a branch or on any trip, have in common.

A form is widened to take each of them in. It then takes any of them apart into tensors, one for
each part that varies, and builds a value from such tensors.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

import anfora  # for `lists`, which imports this module and so is looked up late
from anfora import _dtypes, _tape, _tree
from anfora._convert.journal import Stale
from anfora._number import Number, is_number, kinds_of, number_as_tensor, step_of, storage_for
from anfora._tensor import Tensor, tensor

# What a path gives where its value can never be read: the variables of one that has returned, or
# the result of one that has not.
UNREAD: Any = type("Unread", (), {"__module__": "anfora"})()


class Text(str):
    """The description of a value, in its place."""


class Mismatch(Exception):
    """Two values have no form in common."""

    def __init__(self, first: str, second: object) -> None:
        self.first, self.second = first, describe(second)
        if self.first == self.second:
            self.second = f"a different {self.second.removeprefix('a ')}"


def describe(value: Any) -> str:
    if isinstance(value, Text):
        return value
    if isinstance(value, Tensor):
        return str(Varying.of(value))
    if isinstance(value, anfora._convert.lists.TracedList):
        return "a list"
    if isinstance(value, dict):
        return f"a dict with the keys {list(value)}"
    if isinstance(value, tuple | list):
        return f"a {_tree.kind(value).__name__} of length {len(value)}"
    is_readable = _tree.is_plain(value) or isinstance(value, Number)
    return repr(value) if is_readable else f"a {type(value).__name__}"


class Form(ABC):
    def widen(self, value: object) -> Form:
        """It is the same object if it takes `value` in already."""
        if value is UNREAD:
            return self
        return (
            Fixed(value)
            if isinstance(value, Stale) and not self._is_stale()
            else self._widen(value)
        )

    def _is_stale(self) -> bool:
        return False

    @abstractmethod
    def _widen(self, value: Any) -> Form: ...

    def loosen(self, varies: Callable[[Any], bool]) -> Form:
        """Lets the tensors and numbers vary that `varies` picks, in the containers it picks."""
        return self

    @abstractmethod
    def types(self) -> list[Varying]: ...

    @abstractmethod
    def split(self, value: Any) -> list[Any]:
        """A tensor, a number or UNREAD for each of its types."""

    @abstractmethod
    def build(self, parts: Iterator[Any]) -> Any: ...

    def tensors(self, value: object) -> list[Tensor]:
        return [
            type.to_tensor(part) for type, part in zip(self.types(), self.split(value), strict=True)
        ]


@dataclass(eq=False)
class Fixed(Form):
    value: Any

    def _is_stale(self) -> bool:
        return isinstance(self.value, Stale)

    def _open(self) -> Form:
        value = self.value
        if isinstance(value, Tensor) or is_number(value):
            return Varying.of(value)
        if isinstance(value, anfora._convert.lists.TracedList):
            return anfora._convert.lists.Stacked.of(value)
        items = None if self._is_stale() else _tree.children(value)
        return self if items is None else Container(value, [Fixed(item) for item in items.values()])

    def _widen(self, value: Any) -> Form:
        if self.value is UNREAD:
            return Fixed(value)
        if self._is_stale() or _tree.is_same(self.value, value):
            return self
        try:
            opened = self._open()
            if opened is not self:
                return opened._widen(value)
        except Mismatch:
            if not is_number(self.value):
                raise
        raise Mismatch(describe(self.value), value)

    def loosen(self, varies: Callable[[Any], bool]) -> Form:
        if isinstance(self.value, list | dict) and not varies(self.value):
            return self
        opened = self._open()
        if isinstance(opened, Container):
            loosened = opened.loosen(varies)
            return loosened if loosened.types() else self
        return opened if opened is not self and varies(self.value) else self

    def types(self) -> list[Varying]:
        return []

    def split(self, value: Any) -> list[Any]:
        return []

    def build(self, parts: Iterator[Any]) -> Any:
        return self.value


@dataclass(frozen=True)
class Varying(Form):
    """A tensor, or with `kinds` a Python number."""

    dtype: np.dtype
    dims: tuple[int | None, ...] = ()
    requires_grad: bool = False
    kinds: frozenset[type] | None = None
    may_soar: bool = False

    @staticmethod
    def of(value: Tensor | Number | float) -> Varying:
        if isinstance(value, Tensor):
            return Varying(value.dtype, value._dims, value._origin is not None)
        kinds, may_soar = kinds_of(value), isinstance(value, Number) and value.may_soar
        return Varying(storage_for(kinds), kinds=kinds, may_soar=may_soar)

    def __str__(self) -> str:
        if self.kinds is not None:
            return f"a Python {' or '.join(sorted(kind.__name__ for kind in self.kinds))}"
        dims = ",".join("?" if dim is None else str(dim) for dim in self.dims)
        return f"{_dtypes.IR_NAMES[self.dtype]}[{dims}]"

    def unite(self, other: Varying) -> Varying | None:
        """A number can be a scalar of its own kind or a higher one."""
        if self.kinds is not None and other.kinds is not None:
            kinds, may_soar = self.kinds | other.kinds, self.may_soar or other.may_soar
            return Varying(storage_for(kinds), kinds=kinds, may_soar=may_soar)
        if self.kinds is not None:
            return other.unite(self)
        if other.kinds is not None:
            fits = all(
                _dtypes.promote_with_number(self.dtype, k) == self.dtype for k in other.kinds
            )
            return self if fits and not self.dims else None
        if (self.dtype, len(self.dims)) != (other.dtype, len(other.dims)):
            return None
        dims = tuple(a if a == b else None for a, b in zip(self.dims, other.dims, strict=True))
        return Varying(self.dtype, dims, self.requires_grad or other.requires_grad)

    def _widen(self, value: Any) -> Form:
        united = (
            self.unite(Varying.of(value)) if isinstance(value, Tensor) or is_number(value) else None
        )
        if united is None:
            raise Mismatch(str(self), value)
        return self if united == self else united

    def types(self) -> list[Varying]:
        return [self]

    def split(self, value: Any) -> list[Any]:
        return [value]

    def build(self, parts: Iterator[Any]) -> Any:
        return next(parts)

    def to_tensor(self, part: Any) -> Tensor:
        if part is UNREAD:
            return tensor(np.zeros([dim or 0 for dim in self.dims], self.dtype))
        return part if isinstance(part, Tensor) else number_as_tensor(part, self.dtype)

    def from_tensor(self, x: Tensor) -> Tensor | Number:
        """Takes a new tensor that has this type."""
        x._origin = _tape.TRACED if self.requires_grad else None
        if self.kinds is None:
            return x
        number = Number(x, self.kinds)
        number.may_soar = self.may_soar
        return number


@dataclass(eq=False)
class Container(Form):
    like: Any
    items: list[Form]

    def _widen(self, value: Any) -> Form:
        theirs, keys = _tree.children(value), list(_tree.children(self.like) or ())
        if (
            isinstance(self.like, list)
            and isinstance(value, list)
            and (theirs is None or len(theirs) != len(keys))
        ):
            return anfora._convert.lists.Stacked.of_items(self.items).widen(value)
        if theirs is None or _tree.kind(value) is not _tree.kind(self.like) or list(theirs) != keys:
            raise Mismatch(describe(self.like), value)
        items = [form.widen(item) for form, item in zip(self.items, theirs.values(), strict=True)]
        is_same = all(new is old for new, old in zip(items, self.items, strict=True))
        return self if is_same else Container(self.like, items)

    def loosen(self, varies: Callable[[Any], bool]) -> Form:
        return Container(self.like, [item.loosen(varies) for item in self.items])

    def types(self) -> list[Varying]:
        return [type for item in self.items for type in item.types()]

    def split(self, value: Any) -> list[Any]:
        theirs = (
            [UNREAD] * len(self.items)
            if value is UNREAD
            else (_tree.children(value) or {}).values()
        )
        return [
            part for form, item in zip(self.items, theirs, strict=True) for part in form.split(item)
        ]

    def build(self, parts: Iterator[Any]) -> Any:
        return _tree.rebuild(self.like, [item.build(parts) for item in self.items])


def is_hidden(value: object) -> bool:
    """Whether a value was made in a branch or a loop that has been left."""
    if isinstance(value, anfora._convert.lists.TracedList):
        return any(map(is_hidden, value.parts()))
    if (items := _tree.children(value)) is not None:
        return any(map(is_hidden, items.values()))
    step = step_of(value)
    return step is not None and not step.trace.steps.sees(step.id)
