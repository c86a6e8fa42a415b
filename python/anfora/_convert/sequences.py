"""What a `for` can count through at run time: ranges, tensors, lists of them, and their zips."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from anfora import _dtypes
from anfora._convert.lists import TracedList, item_of
from anfora._number import Number, number_as_tensor, step_of
from anfora._tensor import Tensor, apply, cast_to

Count = int | Number


@dataclass(eq=False)
class Sequence:
    length: Count  # below 0 is as 0
    item: Callable[[Count, Iterator[Tensor]], Any]  # from its index, and a row of each tensor
    tensors: list[Tensor] = field(default_factory=list)
    needs_index: bool = False  # to find its rows, which are not simply each in turn
    is_cut: bool = False  # a tensor may have more rows than it has items
    lists: list[list[Any]] = field(default_factory=list)  # those that it goes through

    def whole_rows(self) -> list[Tensor]:
        """Its tensors, with a row for each item."""
        if isinstance(self.length, int):
            return [x if x._dims[0] == self.length else x[: self.length] for x in self.tensors]
        return [x[: _on_counts("Max", self.length, 0)] if self.is_cut else x for x in self.tensors]

    def __iter__(self) -> Iterator[Any]:
        return (self.at(index) for index in range(self.length))

    def at(self, index: Count) -> Any:
        return self.item(index, (x[index] for x in self.tensors))


def count_of(value: Any, reader: str) -> Count:
    if (
        isinstance(value, Tensor)
        and step_of(value)
        and value.ndim == 0
        and value.dtype.kind in "iu"
    ):
        return Number(cast_to(value.copy(), _dtypes.int64), [int])
    if isinstance(value, Number) and float not in value.kinds:
        return value if value.kinds == {int} else value + 0
    if isinstance(value, Tensor | Number) and step_of(value):
        raise TypeError(f"{reader} takes an integer, or an integer tensor with no dimensions")
    return operator.index(value)


def _on_counts(op: str, *counts: Count) -> Number:
    return Number(apply(op, *(number_as_tensor(x, _dtypes.int64) for x in counts)), [int])


def _is(count: Count, value: int) -> bool:
    return isinstance(count, int) and count == value


def _counting(start: Count, step: Count, length: Count) -> Sequence:
    def item(index: Count, rows: object) -> Count:
        offset = index if _is(step, 1) else index * step
        return offset if _is(start, 0) else start + offset

    return Sequence(length, item)


def range_(*bounds: Any) -> Sequence | range:
    counts = [count_of(bound, "range()") for bound in bounds]
    checked = range(*(1 if isinstance(count, Number) else count for count in counts))
    if not any(isinstance(count, Number) for count in counts):
        return checked
    start, stop, step = [0, *counts, 1] if len(counts) == 1 else [*counts, 1][:3]
    span = stop if _is(start, 0) else stop - start
    if _is(step, 1):
        return _counting(start, step, span)
    sign = _on_counts("Sign", step) if isinstance(step, Number) else 1 if step > 0 else -1
    return _counting(start, step, _on_counts("Div", span + (step - sign), step))


def of(items: object) -> Sequence | None:
    if isinstance(items, range):
        length = max(0, -((items.start - items.stop) // items.step))
        return _counting(items.start, items.step, length)
    if isinstance(items, Tensor) and items.ndim > 0:
        return Sequence(items.shape[0], lambda index, rows: next(rows), [items])
    if isinstance(items, TracedList):
        rows = items.settled()
        take = functools.partial(item_of, rows.item)
        return Sequence(
            rows.columns[0].shape[0],
            lambda _, row: take([next(row) for _ in rows.columns]),
            rows.columns,
            lists=[items],
        )
    return items if isinstance(items, Sequence) else None


def _all_of(sources: tuple[object, ...]) -> list[Sequence] | None:
    sequences = [of(source) for source in sources]
    return None if None in sequences or not sources else [x for x in sequences if x]


def enumerate_(iterable: Any, start: Any = 0) -> Any:
    inner = of(iterable)
    if inner is None:
        return enumerate(iterable, start)
    counter = _counting(count_of(start, "enumerate()"), 1, inner.length)
    return Sequence(
        inner.length,
        lambda index, rows: (counter.item(index, rows), inner.item(index, rows)),
        inner.tensors,
        inner.needs_index,
        inner.is_cut,
        inner.lists,
    )


def zip_(*iterables: Any, strict: bool = False) -> Any:
    parts = _all_of(iterables)
    if parts is None:
        return zip(*iterables, strict=strict)
    lengths = [part.length for part in parts]
    if all(isinstance(length, int) for length in lengths):
        if strict and len(set(lengths)) > 1:
            return zip(*iterables, strict=True)
        shortest = min(lengths)
    else:
        shortest = functools.reduce(functools.partial(_on_counts, "Min"), lengths)
        for length in lengths if strict else ():
            is_equal = _on_counts("Max", length, 0) == _on_counts("Max", shortest, 0)
            apply("Assert", is_equal.stored, format="the arguments of zip() differ in length")
    return Sequence(
        shortest,
        lambda index, rows: tuple([part.item(index, rows) for part in parts]),
        [x for part in parts for x in part.tensors],
        any(part.needs_index for part in parts),
        is_cut=True,
        lists=[x for part in parts for x in part.lists],
    )


def reversed_(sequence: Any, /) -> Any:
    inner = None if isinstance(sequence, range) else of(sequence)
    if inner is None:
        return reversed(sequence)
    last = inner.length - 1
    return Sequence(
        inner.length, lambda index, _: inner.at(last - index), needs_index=True, lists=inner.lists
    )


BUILTINS: dict[object, Callable[..., Any]] = {
    range: range_,
    enumerate: enumerate_,
    zip: zip_,
    reversed: reversed_,
}
