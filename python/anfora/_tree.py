"""Nested tuples, lists and dicts, and the plain values among their leaves."""

from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from enum import Enum
from types import EllipsisType, NoneType
from typing import Any

import numpy as np

_NUMBERS = (int, float, complex, np.number, np.bool_)
_PLAIN = (*_NUMBERS, NoneType, EllipsisType, str, bytes, range, np.dtype, Enum)
_CONTAINERS = (tuple, list, dict)


class List(list[Any]):
    """What converted code makes for a list, so that it can become one of unknown length."""

    def copy(self) -> Any:
        return List(self)

    def __add__(self, other: Any) -> Any:
        return List(super().__add__(other)) if type(other) in (list, List) else NotImplemented

    def __mul__(self, count: Any) -> Any:
        return List(super().__mul__(count)) if isinstance(count, int) else NotImplemented

    __rmul__ = __mul__

    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return List(found) if isinstance(index, slice) else found


def kind(tree: object) -> type:
    return list if isinstance(tree, List) else type(tree)


def is_plain(value: object) -> bool:
    """Whether a value is immutable, and as good as any that equals it."""
    return isinstance(value, _PLAIN)


def identify(value: Any) -> object:
    """A key that only interchangeable values share. It tells 1 from 1.0, and 0.0 from -0.0."""
    if isinstance(value, _NUMBERS):
        return type(value), repr(value)
    return type(value), value if is_plain(value) else id(value)


def is_same(a: object, b: object) -> bool:
    return a is b or identify(a) == identify(b)


def children(tree: Any) -> dict[Any, Any] | None:
    """The items by key or index; None for a leaf."""
    if not isinstance(tree, _CONTAINERS):
        return None
    if type(tree) in (dict, OrderedDict):
        return dict(tree)
    if type(tree) in (list, List, tuple) or (isinstance(tree, tuple) and hasattr(tree, "_make")):
        return dict(enumerate(tree))
    return None


def rebuild(like: Any, items: Iterable[object]) -> Any:
    if isinstance(like, dict):
        return type(like)(zip(like, items, strict=True))
    return getattr(like, "_make", type(like))(items)


def join_path(path: str, key: object) -> str:
    """Keys that are not plain are left unnamed: their text may hold an address."""
    name = str(key) if is_plain(key) else "item"
    return f"{path}.{name}" if path else name


def leaves(tree: object, path: str = "") -> Iterator[tuple[str, Any]]:
    """Each leaf with its dotted path."""
    items = children(tree)
    if items is None:
        yield path, tree
    else:
        for key, item in items.items():
            yield from leaves(item, join_path(path, key))


def nodes(tree: object) -> Iterator[object]:
    """The containers as well as the leaves."""
    yield tree
    for item in (children(tree) or {}).values():
        yield from nodes(item)


def map_leaves(function: Callable[[Any], object], tree: object) -> Any:
    items = children(tree)
    if items is None:
        return function(tree)
    return rebuild(tree, [map_leaves(function, item) for item in items.values()])


def describe(tree: object, describe_leaf: Callable[[Any], object]) -> object:
    """A key that is equal for trees of one structure whose leaves have equal descriptions."""
    items = children(tree)
    if items is None:
        return describe_leaf(tree)
    keys = [(type(key), key) for key in items]
    return kind(tree), *keys, *(describe(item, describe_leaf) for item in items.values())
