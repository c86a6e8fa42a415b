"""Local variables, which a branch or a loop may leave without a value."""

from __future__ import annotations

import re
from collections.abc import Container
from types import CellType
from typing import Any, NamedTuple

from anfora import _tree
from anfora._convert.branch import Site
from anfora._convert.forms import Fixed
from anfora._convert.gradients import Gradients
from anfora._convert.journal import Slot
from anfora._convert.snapshot import UNSET, read_cell, write_cell
from anfora._number import Number, is_number, step_of
from anfora._source import place_of_error
from anfora._tensor import Tensor
from anfora._trace import ConversionError, Step


class Held(NamedTuple):
    """The value of a variable that may be set only if a loop has made a trip."""

    is_set: bool | Number
    value: Any


class Variable(Slot):
    """It holds `Held`, or `UNSET`."""

    def __init__(self, owner: Variables, name: str, cell: CellType) -> None:
        super().__init__(id(cell), name, -1)
        self.owner, self.cell = owner, cell

    def read(self) -> Any:
        value = read_cell(self.cell)
        return value if value is UNSET else self.owner.unguard(value)

    def write(self, held: Any) -> None:
        is_set = held is not UNSET and held.is_set is not False
        write_cell(self.cell, self.owner.guard(self.name, held) if is_set else UNSET)


def _steps(value: object) -> list[Step | None]:
    return [step_of(leaf) for _, leaf in _tree.leaves(value)]


class Variables(Gradients):
    def __init__(self, name: str, volatile: Container[int]) -> None:
        super().__init__(name, volatile)
        self.unset_because: dict[str, tuple[str, Site]] = {}
        self._guarded: dict[int, tuple[object, list[Step | None], Held]] = {}

    def guard(self, name: str, held: Held) -> object:
        """A value that ends the run if it is used where the variable would have none."""
        if not isinstance(held.is_set, Number):
            return held.value
        if not all(
            isinstance(node, tuple | Tensor) or is_number(node) for node in _tree.nodes(held.value)
        ):
            return UNSET
        cause, site = self.unset_because[name]
        message = site.place.cite(f"'{name}' is read, but it {cause}").encode(errors="replace")
        form = Fixed(held.value).loosen(lambda _: True)
        parts = [self.id_of_tensor(x) for x in form.tensors(held.value)]
        self.move_to(site.place)
        condition = self.id_of_tensor(held.is_set.stored)
        branch = self.steps.add_branch(condition, f"{name}.set", f"{name}.unset")
        self.steps.make_optional(branch)
        for side in 0, 1:
            self.steps.enter(branch, side)
            failures = [self.steps.add_failure(part, message) for part in parts if side]
            self.steps.leave()
        joins = (self.steps.add_join(branch, *pair) for pair in zip(parts, failures, strict=True))
        guarded = form.build(
            type.from_tensor(Tensor(Step(self, join, site.place)))
            for type, join in zip(form.types(), joins, strict=True)
        )
        site.note_choice(guarded, [held.value])
        self._guarded[id(guarded)] = guarded, _steps(guarded), held
        return guarded

    def unguard(self, value: object) -> Held:
        """A branch or a loop that only passes a variable on must not count as reading it."""
        _, steps, held = self._guarded.get(id(value), (None, None, None))
        return held if held is not None and steps == _steps(value) else Held(True, value)

    def refuse_unset(self, error: BaseException | None) -> None:
        quoted = (
            re.search(r"variable '(\w+)'", str(error)) if isinstance(error, NameError) else None
        )
        if error is not None and quoted is not None and quoted[1] in self.unset_because:
            cause, site = self.unset_because[quoted[1]]
            message = place_of_error(error).cite(f"'{quoted[1]}' is read, but it {cause}")
            self.fail(ConversionError, message, site.id)
