"""What changes under a tensor condition, so that it can be undone, joined, or carried by a loop."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple, TypeAlias

from anfora import _tree
from anfora._source import Place


class Stale(NamedTuple):
    """The contents of a tensor that a write to another may have changed."""

    place: Place


class Slot(ABC):
    """A place for a value."""

    def __init__(self, key: object, name: str, time: int) -> None:
        self.key, self.name = key, name
        self.time = time  # when it was made; nothing outside a branch that began earlier knows it

    @abstractmethod
    def read(self) -> Any: ...

    @abstractmethod
    def write(self, value: Any) -> None: ...

    def check(self, form: Any) -> None:  # noqa: B027
        """Raises `Mismatch` if it can't hold values of this form."""

    def holds(self, value: Any) -> bool:
        return _tree.is_same(self.read(), value)


class Box(Slot):
    """A variable of our own."""

    def __init__(self, name: str, time: int, value: object) -> None:
        super().__init__(id(self), name, time)
        self._value = value

    def read(self) -> Any:
        return self._value

    def write(self, value: Any) -> None:
        self._value = value


Contents: TypeAlias = dict[object, tuple[Slot, Any]]


class Journal:
    """For one side of a branch, or one trip of a loop."""

    def __init__(self, time: int) -> None:
        self.time = time
        self.before: Contents = {}

    def note(self, slot: Slot) -> None:
        """Before the slot is written."""
        if slot.time < self.time:
            self.watch(slot)

    def watch(self, slot: Slot) -> None:
        if slot.key not in self.before:
            self.before[slot.key] = slot, slot.read()

    def redo(self, changes: Contents) -> None:
        for slot, value in changes.values():
            self.watch(slot)
            slot.write(value)

    def undo(self) -> Contents:
        """Gives what the slots that changed had come to hold."""
        changes: Contents = {}
        for key, (slot, old) in self.before.items():
            if not slot.holds(old):
                changes[key] = slot, slot.read()
                slot.write(old)
        return changes
