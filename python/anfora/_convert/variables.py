"""Local variables, which a branch or a loop may leave without a value, or with None for one."""

from __future__ import annotations

import re
from collections.abc import Container
from dataclasses import dataclass
from types import CellType
from typing import Any, NamedTuple

from anfora import _engine, _tree
from anfora._convert.branch import Site
from anfora._convert.forms import UNREAD, Fixed, describe
from anfora._convert.gradients import Gradients
from anfora._convert.journal import Slot
from anfora._convert.snapshot import UNSET, read_cell, write_cell
from anfora._number import Number, is_number, step_of
from anfora._source import Place, current_place, place_of_error
from anfora._tensor import Tensor, apply
from anfora._trace import ConversionError, Step

NO_TRIP = "is set only in this loop, which may make no trip"


@dataclass(eq=False)
class Placeholder:
    """What a variable holds until it gets its value: None, or the 0 that a sum starts from."""

    value: Any


class Held(NamedTuple):
    """The value of a variable, which some runs may not give it."""

    is_set: bool | Number
    value: Any
    otherwise: Any = UNREAD  # on those runs: UNSET, or a Placeholder


NOTHING = Held(False, UNREAD, UNSET)


class Variable(Slot):
    """It holds `Held`, or `UNSET`."""

    def __init__(self, owner: Variables, name: str, cell: CellType) -> None:
        super().__init__(id(cell), name, -1)
        self.owner, self.cell = owner, cell

    def read(self) -> Any:
        value = read_cell(self.cell)
        return value if value is UNSET else self.owner.unguard(value)

    def write(self, held: Any) -> None:
        if held is UNSET or held.is_set is False:
            value = getattr(getattr(held, "otherwise", None), "value", UNSET)
        elif held.is_set is True:
            value = held.value
        else:
            cause, site = self.owner.unset_because[self.name]
            value = self.owner.guard(self.name, held, cause, site.place)
            if value is not UNSET:
                site.note_choice(value, [held.value])
        write_cell(self.cell, value)


class _Guard(NamedTuple):
    name: str
    is_set: int
    message: str


def _steps(value: object) -> list[Step | None]:
    return [step_of(leaf) for _, leaf in _tree.leaves(value)]


class Variables(Gradients):
    def __init__(self, name: str, volatile: Container[int]) -> None:
        super().__init__(name, volatile)
        self.unset_because: dict[str, tuple[str, Site]] = {}
        self._guarded: dict[int, tuple[object, list[Step | None], Held]] = {}
        self._guards: dict[int, _Guard] = {}  # by the step that stands for a part of the value
        self._checked: dict[int, int] = {}  # for such a step, its latest check
        self._placeholders: dict[object, Placeholder] = {}

    def as_placeholder(self, held: Held) -> Held:
        """In a form that can be joined with any value."""
        key = _tree.identify(held.value)
        return Held(False, UNREAD, self._placeholders.setdefault(key, Placeholder(held.value)))

    def unless_none(self, held: Any) -> Any:
        is_none = isinstance(held, Held) and held.is_set is True and held.value is None
        return self.as_placeholder(held) if is_none else held

    def guard(self, name: str, held: Held, cause: str, place: Place) -> object:
        """A value that ends the run if it is used where there is none. UNSET if it can't."""
        leaves = [leaf for _, leaf in _tree.leaves(held.value)]
        if not leaves or not all(isinstance(x, Tensor) or is_number(x) for x in leaves):
            return UNSET
        assert isinstance(held.is_set, Number)
        if isinstance(held.otherwise, Placeholder):
            cause = (
                f"is {describe(held.otherwise.value)} on this run and {describe(held.value)} on "
                "others; test it with `is None`, or give it one type throughout"
            )
        message = place.cite(f"'{name}' is read, but it {cause}")
        guard = _Guard(name, self.id_of_tensor(held.is_set.stored), message)
        form = Fixed(held.value).loosen(lambda _: True)
        parts = []
        for type, x in zip(form.types(), form.tensors(held.value), strict=True):
            step = self.record("Identity", [self.current(x)._value], {})
            self.steps.make_optional(step.id)
            self._guards[step.id] = guard
            parts.append(type.from_tensor(Tensor(step)))
        guarded = form.build(iter(parts))
        self._guarded[id(guarded)] = guarded, _steps(guarded), held
        return guarded

    def id_of(self, value: _engine.Array | Step) -> int:
        """A guard stands where its value is used, since a condition may protect that place."""
        step = super().id_of(value)
        if step not in self._guards:
            return step
        if step not in self._checked or not self.steps.sees(self._checked[step]):
            name, is_set, message = self._guards[step]
            self.move_to(place := self._place or current_place())
            branch = self.steps.add_branch(is_set, f"{name}.set", f"{name}.unset")
            self.steps.make_optional(branch)
            self.steps.enter(branch, 0)
            self.steps.leave()
            self.steps.enter(branch, 1)
            failure = self.steps.add_failure(step, place.cite(message).encode(errors="replace"))
            self.steps.leave()
            self._checked[step] = self.steps.add_join(branch, step, failure)
        return self._checked[step]

    def unguard(self, value: object) -> Held:
        """A branch or a loop that only passes a variable on must not count as reading it."""
        _, steps, held = self._guarded.get(id(value), (None, None, None))
        return held if held is not None and steps == _steps(value) else Held(True, value)

    def maybe_grad(self, name: str, is_set: Number, gradient: Tensor) -> Tensor:
        held = self.unless_none(Held(True, None))._replace(is_set=is_set, value=gradient)
        guarded = self.guard(name, held, "", current_place())
        assert isinstance(guarded, Tensor)
        self.note_sources(guarded, [gradient])
        return guarded

    def is_none(self, value: object) -> bool | Number:
        is_set, _, otherwise = self.unguard(value)
        if isinstance(is_set, Number) and getattr(otherwise, "value", UNSET) is None:
            return Number(~is_set.stored, [bool])
        return value is None

    def insist_on(self, value: object) -> None:
        """For a question about a value's type, which on some runs is a placeholder's."""
        is_set, _, otherwise = self.unguard(value)
        if isinstance(is_set, Number) and isinstance(otherwise, Placeholder):
            cause = (
                f"this is {describe(otherwise.value)} on this run, which only `is None` can tell"
            )
            apply("Assert", is_set.stored, format=cause.replace("{", "{{").replace("}", "}}"))

    def refuse_unset(self, error: BaseException | None) -> None:
        quoted = (
            re.search(r"variable '(\w+)'", str(error)) if isinstance(error, NameError) else None
        )
        if error is not None and quoted is not None and quoted[1] in self.unset_because:
            cause, site = self.unset_because[quoted[1]]
            message = place_of_error(error).cite(f"'{quoted[1]}' is read, but it {cause}")
            self.fail(ConversionError, message, site.id)
