"""Lists and dicts that change under a tensor condition, and lists whose length is not known."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NoReturn, cast

import numpy as np

from anfora import _tape, _trace, _tree, ops
from anfora._convert.forms import UNREAD, Fixed, Form, Mismatch, Text, Varying, describe
from anfora._convert.journal import Slot
from anfora._number import Number
from anfora._tensor import Tensor, apply, tensor
from anfora._tree import List

if TYPE_CHECKING:
    from anfora._convert.flow import Flow


def _flow() -> Flow:
    if _trace.active.get() is None:
        _trace.refuse("this list was filled under to_static, and has no items here; return it")
    return cast("Flow", _trace.active.get())


@dataclass(eq=False)
class Rows:
    """Items of one form, with a tensor for each of their parts that has a row for each item."""

    item: Form
    columns: list[Tensor]
    is_read: bool = False


def join_rows(first: Tensor, second: Tensor) -> Tensor:
    """One without rows may have other sizes, if they were not known when it was made."""

    def joined() -> Tensor:
        return apply("Concat", first, second, axis=0)

    def unless_empty(x: Tensor, other: Tensor, otherwise: Callable[[], Tensor]) -> Any:
        return _flow().choose(x.shape[0], otherwise, other.copy)

    if 0 in (first._dims[0], second._dims[0]):
        return second if first._dims[0] == 0 else first
    with _tape.recording(True):
        if None not in first._dims[1:] + second._dims[1:]:
            result = joined()
        else:
            result = unless_empty(first, second, lambda: unless_empty(second, first, joined))
    _flow().note_sources(result, [first, second])
    return result


@dataclass(eq=False)
class Stacked(Form):
    """Of a list whose length varies."""

    item: Form

    @staticmethod
    def of(value: TracedList) -> Form:
        return Stacked(value.rows.item).widen(value)

    @staticmethod
    def of_items(items: list[Form]) -> Form:
        form: Form = Stacked(Fixed(UNREAD))
        for item in items:
            form = form.widen([_sample(item)])
        return form

    def _widen(self, value: Any) -> Form:
        if not isinstance(value, list):
            raise Mismatch("a list", value)
        item = self.item
        for sample in (
            [_sample(value.rows.item), *value.tail] if isinstance(value, TracedList) else value
        ):
            try:
                wider = item.widen(sample)
            except Mismatch as inner:
                raise Mismatch(
                    f"a list of {inner.first}", Text(f"one with {inner.second}")
                ) from None
            item = item if wider is item else wider.loosen(lambda _: True)
            if not item.types():
                raise Mismatch("a list of tensors or numbers", Text(f"one with {describe(sample)}"))
        return self if item is self.item else Stacked(item)

    def types(self) -> list[Varying]:
        return [replace(type, dims=(None, *type.dims), kinds=None) for type in self.item.types()]

    def split(self, value: Any) -> list[Any]:
        if value is UNREAD:
            return [UNREAD] * len(self.item.types())
        tail = value.tail if isinstance(value, TracedList) else value
        items = [self.item.tensors(_flow().freeze(item)) for item in tail]
        columns = [
            stack([item[i] for item in items], type) for i, type in enumerate(self.item.types())
        ]
        if not isinstance(value, TracedList):
            return columns
        value.rows.is_read = True
        earlier = [x.to(new.dtype) for x, new in zip(value.rows.columns, columns, strict=True)]
        return list(map(join_rows, earlier, columns))

    def build(self, parts: Iterator[Any]) -> TracedList:
        result: Any = List()
        TracedList.fill(result, Rows(self.item, [next(parts) for _ in self.item.types()]), [])
        return cast(TracedList, result)


def stack(rows: list[Tensor], type: Varying) -> Tensor:
    if not rows:
        return tensor(np.zeros([0, *(dim or 0 for dim in type.dims)], type.dtype))
    with _tape.recording(True):
        result = ops.stack(rows)
    _flow().note_sources(result, rows)
    return result


def _sample(form: Form) -> Any:
    """A value of this form, of which only the types may be used."""

    def one(type: Varying) -> Tensor | Number:
        x = Tensor(tensor(0, type.dtype)._value)
        x._dims = type.dims
        return type.from_tensor(x)

    return form.build(map(one, form.types()))


class TracedList(List):
    """What a `List` becomes once its length is left to run time: rows, and then a tail of items.

    A loop that only appends to it stacks each trip's tail. One that reads it carries the rows.
    """

    rows: Rows
    tail: list[Any]

    def fill(self, rows: Rows, tail: list[Any]) -> None:
        self.__class__, self.rows, self.tail = TracedList, rows, tail
        list.__init__(self, [object()])  # so that a snapshot sees each change

    def parts(self) -> list[Any]:
        return [*self.rows.columns, *(leaf for _, leaf in _tree.leaves(self.tail))]

    def settled(self) -> Rows:
        """With the tail in the rows."""
        self.rows.is_read = True
        if not self.tail:
            return self.rows
        try:
            form = Stacked.of(self)
        except Mismatch as mismatch:
            _flow().refuse(
                f"{mismatch.first} whose length is not known can't become {mismatch.second}"
            )
        assert isinstance(form, Stacked)
        return Rows(form.item, form.split(self))

    def length(self) -> int | Number:
        self.rows.is_read = True
        return (
            self.rows.columns[0].shape[0] + len(self.tail)
            if self.tail
            else self.rows.columns[0].shape[0]
        )

    def append(self, item: Any) -> None:
        self.fill(self.rows, [*self.tail, item])

    def extend(self, items: Iterable[Any]) -> None:
        if isinstance(items, TracedList):
            form = Stacked.of(self).widen(items)
            assert isinstance(form, Stacked)
            self.fill(
                Rows(form.item, list(map(join_rows, form.split(self), form.split(items)))), []
            )
        else:
            self.fill(self.rows, [*self.tail, *items])

    def copy(self) -> Any:
        other: Any = List()
        TracedList.fill(other, self.rows, self.tail)
        return other

    def __iadd__(self, items: Iterable[Any]) -> Any:  # type: ignore[misc]
        self.extend(items)
        return self

    def __add__(self, items: Any) -> Any:
        return self.copy().__iadd__(items) if isinstance(items, list) else NotImplemented

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, int) and -len(self.tail) <= index < 0:
            return self.tail[index]
        rows = self.settled()
        if isinstance(index, slice):
            return Stacked(rows.item).build(column[index] for column in rows.columns)
        return item_of(rows.item, [column[index] for column in rows.columns])

    def _become(self, other: TracedList) -> None:
        self.fill(other.rows, other.tail)

    def __reversed__(self) -> Any:
        return self[::-1]

    def reverse(self) -> None:
        self._become(self[::-1])

    def __radd__(self, items: Any) -> Any:
        if not isinstance(items, list):
            return NotImplemented
        result = self[:0]
        result.extend(items)
        result.extend(self)
        return result

    def insert(self, index: Any, item: Any) -> None:
        self._become(self[:index] + [item] + self[index:])

    def pop(self, index: Any = -1) -> Any:
        index = operator.index(index)
        item = self[index]
        if index == -1 and self.tail:
            self.fill(self.rows, self.tail[:-1])
        else:
            holds: Any = (index < self.length()) & (index >= -self.length())
            _flow().refuse_if_caught(IndexError)
            apply("Assert", holds.stored, format="pop() has no such item to take")
            self._become(self[:-1] if index == -1 else self[:index] + self[index + 1 :])
        return item

    def _refuse(self, *args: object, **kwargs: object) -> NoReturn:
        _trace.refuse(
            "the length of this list is not known until the program runs, so it can only be "
            "grown, popped, indexed, sliced, reversed, looped over, returned, or given to len, "
            "sum, any, all, stack or concatenate"
        )

    __len__ = __iter__ = __contains__ = __setitem__ = __delitem__ = _refuse
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __repr__ = __reduce_ex__ = _refuse
    __mul__ = __rmul__ = __imul__ = remove = clear = sort = index = count = _refuse


def item_of(form: Form, rows: list[Tensor]) -> Any:
    pairs = zip(form.types(), rows, strict=True)
    parts = (x if type.kinds is None else Number(x.copy(), type.kinds) for type, x in pairs)
    return _flow().freeze(form.build(parts))


class Items(Slot):
    """Of a list or a dict that the function has made. It holds a copy of it.

    Its age and its changes go unseen, so a journal watches all that it can reach from its start.
    """

    def __init__(self, container: Any, name: str) -> None:
        super().__init__(id(container), name, sys.maxsize)
        self.container = container

    def read(self) -> Any:
        return self.container.copy()

    def write(self, value: Any) -> None:
        target = self.container
        if isinstance(value, TracedList):
            TracedList.fill(target, value.rows, value.tail)
        elif isinstance(target, dict):
            target.clear()
            target.update(value)
        else:
            if isinstance(target, TracedList):
                target.__class__ = cast(Any, List)
            target[:] = value

    def holds(self, value: Any) -> bool:
        before, now = _shallow(value), _shallow(self.container)
        return len(before) == len(now) and all(map(_tree.is_same, before, now))

    def check(self, form: Form) -> None:
        """Only a list that we have made can change its class."""
        if isinstance(form, Stacked) and not isinstance(self.container, List):
            raise Mismatch("a list that unconverted code has made", Text("one of another length"))


def _shallow(container: Any) -> list[object]:
    if isinstance(container, TracedList):
        return [container.rows, *container.tail]
    return [*container, *container.values()] if isinstance(container, dict) else container
