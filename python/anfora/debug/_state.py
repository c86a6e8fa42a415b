"""All that a call can change, saved so that it can be put back, and its changes listed."""

import contextlib
import dataclasses
import functools
import random
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from types import CellType, FunctionType, MemberDescriptorType, ModuleType
from typing import Any, NamedTuple

import numpy as np

import anfora
from anfora import _device, _dtypes, _engine, _memory, _tape, _tree
from anfora._convert.functions import Call, closure_of
from anfora._convert.snapshot import UNSET, Snapshot, read_cell, write_cell
from anfora._source import is_installed, is_library, is_library_function, is_ours
from anfora._tensor import Tensor, tensor
from anfora.nn import Module
from anfora.optim import Optimizer

_RANDOM_STATE = "the state of af.random"


def elements_of(x: Tensor) -> _engine.Array:
    """As they are now, whoever writes to `x` later."""
    array = _memory.array_of(x).share()
    return (array.own() if _memory.root_of(x)._is_exposed else array).to(_device.CPU)


def freeze(value: Any, outer: tuple[int, ...] = ()) -> Any:
    """A copy of nested values that nothing changes, with an Array for each tensor."""
    if isinstance(value, np.ndarray) and value.dtype not in _dtypes.IR_NAMES:
        return value.tolist()
    if isinstance(value, Tensor | np.ndarray):
        return elements_of(value if isinstance(value, Tensor) else tensor(value))
    items: dict[Any, Any]
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        items = {x.name: getattr(value, x.name, None) for x in dataclasses.fields(value)}
    elif isinstance(value, Mapping):
        items = dict(value)
    elif isinstance(value, list | tuple | deque):
        items = dict(enumerate(value))
    else:
        return frozenset(value) if isinstance(value, set) else value
    if id(value) in outer:
        return ...
    frozen = {key: freeze(item, (*outer, id(value))) for key, item in items.items()}
    return [*frozen.values()] if isinstance(value, list | tuple | deque) else frozen


class Change(NamedTuple):
    before: object
    after: object


class _SavedTensor:
    def __init__(self, name: str | None, x: Tensor) -> None:
        """Without a name, its changes are not listed."""
        self.name, self.tensor, self.elements = name, x, elements_of(x)
        self._version, self._origin, self._grad = x._version, x._origin, x._grad
        self._value, self._lens, self._seen = x._value, x._lens, x._lens and x._lens.seen
        self._grad_elements = freeze(x._grad)

    def _is_written(self) -> bool:
        x = self.tensor
        if x._is_exposed and x._lens is None:
            return bytes(elements_of(x).lend(False)) != bytes(self.elements.lend(False))
        return x._lens is None and x._version != self._version

    def changes(self) -> Iterator[tuple[str, Change]]:
        if self.name is not None and self._is_written():
            yield self.name, Change(self.elements, elements_of(self.tensor))
        if self.name is not None and (self._grad is not None or self.tensor._grad is not None):
            yield f"{self.name}.grad", Change(self._grad_elements, freeze(self.tensor._grad))

    def restore(self) -> None:
        """With its version, so that no program takes it for changed."""
        x = self.tensor
        if self._lens is not None:
            x._value, x._lens, self._lens.seen = self._value, self._lens, self._seen or 0
        elif self._is_written() and not x._is_read_only:
            _memory.store(x, Tensor(self.elements))
        x._version, x._origin, x._grad = self._version, self._origin, self._grad


class _SavedItems:
    """Of something with named or numbered places, which `put` gives a value or UNSET."""

    def __init__(
        self, path: str, read: Callable[[], dict[Any, Any]], put: Callable[[Any, Any], object]
    ) -> None:
        self._path, self._read, self._put, self._before = path, read, put, read()

    def _changed(self) -> Iterator[tuple[object, object, object]]:
        now = self._read()
        for key in self._before | now:
            before, after = self._before.get(key, UNSET), now.get(key, UNSET)
            is_import = before is UNSET and isinstance(after, ModuleType)
            is_pythons = isinstance(key, str) and key.startswith("__") and key.endswith("__")
            if not (_tree.is_same(before, after) or is_import or is_pythons):
                yield key, before, after

    def changes(self) -> Iterator[tuple[str, Change]]:
        for key, before, after in self._changed():
            yield _tree.join_path(self._path, key), Change(freeze(before), freeze(after))

    def restore(self) -> None:
        for key, before, _ in list(self._changed()):
            self._put(key, before)


class _SavedWhole:
    def __init__(
        self,
        path: str | None,
        read: Callable[[], Any],
        write: Callable[[Any], object],
        is_same: Callable[[Any, Any], bool] = lambda before, now: False,
    ) -> None:
        self._path, self._read, self._write, self._is_same = path, read, write, is_same
        self._before = read()

    def changes(self) -> Iterator[tuple[str, Change]]:
        if self._path is not None and not self._is_same(self._before, now := self._read()):
            yield self._path, Change(freeze(self._before), freeze(now))

    def restore(self) -> None:
        if not self._is_same(self._before, self._read()):
            self._write(self._before)


def _save_dict(path: str, items: dict[Any, Any]) -> _SavedItems:
    def put(key: object, value: object) -> None:
        if value is UNSET:
            del items[key]
        else:
            items[key] = value

    return _SavedItems(path, items.copy, put)


def _save_attributes(path: str, owner: object, read: Callable[[], dict[str, Any]]) -> _SavedItems:
    base: Any = type if isinstance(owner, type) else object

    def put(name: str, value: object) -> None:
        if value is UNSET:
            base.__delattr__(owner, name)
        else:
            base.__setattr__(owner, name, value)

    return _SavedItems(path, read, put)


def _save_cell(name: str, cell: CellType) -> _SavedItems:
    return _SavedItems("", lambda: {name: read_cell(cell)}, lambda _, x: write_cell(cell, x))


def _save_collection(path: str | None, items: Any) -> _SavedWhole:
    """A dict is here for the order of its keys."""

    def read() -> Any:
        return items.copy() if isinstance(items, dict | set) else list(items)

    def write(before: Any) -> None:
        items.clear()
        (items.update if isinstance(items, dict | set) else items.extend)(before)

    def is_same(before: Any, now: Any) -> bool:
        return len(before) == len(now) and all(map(_tree.is_same, before, now))

    return _SavedWhole(path, read, write, is_same)


def _save_array(path: str, array: np.ndarray) -> _SavedWhole:
    write = functools.partial(np.copyto, array)
    return _SavedWhole(path, array.copy, write, lambda a, b: a.tobytes() == b.tobytes())


def _save_generator(generator: Any) -> _SavedWhole:
    if isinstance(generator, np.random.Generator):
        bits = generator.bit_generator
        return _SavedWhole(None, lambda: bits.state, functools.partial(setattr, bits, "state"))
    if hasattr(generator, "get_state"):
        return _SavedWhole(None, generator.get_state, generator.set_state)
    return _SavedWhole(None, generator.getstate, generator.setstate)


def _slots_of(owner: object) -> list[str]:
    own = [base for base in type(owner).__mro__ if not is_library(base.__module__)]
    members = [item for base in own if "__slots__" in vars(base) for item in vars(base).items()]
    return [name for name, member in members if isinstance(member, MemberDescriptorType)]


class State:
    """It covers what a conversion watches, as docs/python.md has it, and the random generators."""

    def __init__(self, call: Call, saves_tensors: bool = True) -> None:
        self._tensors: dict[int, _SavedTensor] = {}
        self._names: set[str | None] = set()
        self._others: dict[int, _SavedItems | _SavedWhole] = {}  # by the id of what they save
        self._unlisted = [*map(_save_generator, (random, np.random, anfora.random._weights))]
        self._weights, self._saves_tensors = anfora.random._weights, saves_tensors
        self.add_tensor(_RANDOM_STATE, anfora.random._key)
        found = Snapshot([*call.bind().arguments.items(), ("", call.function)]).found.values()
        for module, path, _ in found:  # an optimizer's list may be the shorter way to a weight
            for name, x in module._members() if isinstance(module, Module) else ():
                if isinstance(x, Tensor):
                    self.add_tensor(f"{path}.{name}", x)
        for value, path, _ in found:
            self._add(path, value)

    def add_tensor(self, name: str | None, x: Tensor) -> None:
        if id(x) in self._tensors or not self._saves_tensors:
            return
        if isinstance(x._value, _engine.Array):
            if name is not None and name in self._names:
                name = f"{name} ({len(self._tensors)})"
            self._names.add(name)
            self._tensors[id(x)] = _SavedTensor(name, x)
            if x._lens is not None:
                self.add_tensor(name and f"the base of {name}", x._lens.base)
            if x._grad is not None:
                self.add_tensor(None, x._grad)

    def _add_dict(self, path: str, items: dict[Any, Any]) -> None:
        if id(items) not in self._others:
            self._others[id(items)] = _save_dict(path, items)

    def _add(self, path: str, value: Any) -> None:
        if isinstance(value, Tensor):
            self.add_tensor(path, value)
        elif isinstance(value, FunctionType):
            self._add_function(value)
        elif isinstance(value, np.ndarray):
            if value.flags.writeable and self._saves_tensors:
                self._others[id(value)] = _save_array(path, value)
        elif isinstance(value, random.Random | np.random.RandomState | np.random.Generator):
            with contextlib.suppress(NotImplementedError):  # the system's has no state
                self._unlisted.append(_save_generator(value))
        elif isinstance(value, dict):
            self._add_dict(path, value)
            self._unlisted.append(_save_collection(None, value))
        elif isinstance(value, list | deque | set | bytearray):
            self._others[id(value)] = _save_collection(path, value)
        elif isinstance(value, type):
            if not is_library(value.__module__):
                self._others[id(value)] = _save_attributes(path, value, vars(value).copy)
        elif isinstance(value, ModuleType):
            if not (is_library(value.__name__) or is_installed(vars(value).get("__file__"))):
                self._add_dict(path, vars(value))
        else:
            self._add_object(path, value)

    def _add_function(self, function: FunctionType) -> None:
        if not is_library_function(function):
            self._add_dict("", function.__globals__)
            self._add_dict(function.__name__, vars(function))
            for name, cell in closure_of(function).items():
                self._others[id(cell)] = _save_cell(name, cell)

    def _add_object(self, path: str, owner: object) -> None:
        """A library's object, such as a logger, is left alone unless it is a mere record."""
        kind = type(owner)
        is_ours_to_save = is_ours(kind.__module__) and isinstance(owner, Module | Optimizer)
        is_record = kind.__name__ in ("SimpleNamespace", "Namespace")
        if is_library(kind.__module__) and not (is_ours_to_save or is_record):
            return
        if isinstance(getattr(owner, "__dict__", None), dict):
            self._add_dict(path, vars(owner))
        if slots := _slots_of(owner):
            self._others[id(owner)] = _save_attributes(
                path, owner, lambda: {name: getattr(owner, name, UNSET) for name in slots}
            )

    def cut_histories(self) -> None:
        """So that a `backward()` neither frees nor reaches what lies outside."""
        for saved in self._tensors.values():
            if saved.tensor._origin is not None and not saved.tensor.is_leaf:
                saved.tensor._origin = _tape.Origin(_tape.Leaf(Tensor(saved.elements)), 0)

    def name_of(self, x: Tensor) -> str | None:
        saved = self._tensors.get(id(x))
        return None if saved is None else saved.name

    def tensor_changes(self) -> dict[str, Change]:
        return dict(change for saved in self._tensors.values() for change in saved.changes())

    def other_changes(self) -> dict[str, Change]:
        return dict(change for saved in self._others.values() for change in saved.changes())

    def restore(self) -> None:
        anfora.random._weights = self._weights
        for saved in (*self._tensors.values(), *self._others.values(), *self._unlisted):
            saved.restore()
