"""A branch on a tensor condition, and the joining of what its two sides leave."""

import contextlib
from collections.abc import Container, Iterator, Sequence
from typing import Any

from anfora import _tree
from anfora._convert.forms import UNREAD, Fixed, Form, is_hidden
from anfora._convert.gradients import Gradients
from anfora._convert.journal import Contents, Journal
from anfora._convert.lists import Items, TracedList
from anfora._convert.snapshot import Snapshot
from anfora._number import Number
from anfora._source import Place, current_place
from anfora._tensor import Tensor
from anfora._trace import Step


class Site:
    """What a branch and a loop have in common: code runs in them that a run may skip."""

    id: int

    def __init__(self, trace: Gradients, outside: Snapshot) -> None:
        self.trace = trace
        self.place = current_place()
        self.time = trace.tick()
        self.outside = outside  # what that code must leave as it is
        self.shared: Container[int] = outside.found  # the objects that others know of
        self.copies: list[Snapshot] = []  # containers that were joined, and so lost their identity
        self._joined: dict[int, object] = {}

    def open_journal(self, changes: Contents) -> None:
        journal = Journal(self.time)
        # The code after a jump runs in here, with all the lists of the code around it.
        for slot, _ in self.trace.journals[-1].before.values() if self.trace.journals else ():
            if isinstance(slot, Items):
                journal.watch(slot)
        self.trace.journals.append(journal)
        for found in self.outside.tracked:
            journal.watch(Items(found.value, found.path))
        journal.redo(changes)

    def note_choice(self, chosen: Any, sources: Sequence[Any]) -> None:
        """`chosen` is a new object, where an eager run would have one of `sources`."""
        if all(chosen is source or source is UNREAD for source in sources):
            return
        if isinstance(chosen, Tensor):
            self.trace.chosen[id(chosen)] = chosen
            self.trace.note_sources(chosen, [x for x in sources if isinstance(x, Tensor)])
        items = _tree.children(chosen)
        if items is None and not isinstance(chosen, TracedList):
            return
        self.trace.chosen[id(chosen)] = chosen
        for key, item in (items or {}).items():
            self.note_choice(item, [(_tree.children(x) or {}).get(key, UNREAD) for x in sources])
        for source in () if isinstance(chosen, tuple) else sources:
            if id(source) in self.shared or id(source) in self._joined:
                aliases = source, chosen, self._joined.get(id(source))
                self.copies.append(Snapshot([("", aliases)]))
            if source is not UNREAD:
                self._joined[id(source)] = source, chosen


class Branch(Site):
    is_first_trip = False  # whether it only asks if a loop makes any trip

    def __init__(self, trace: Gradients, condition: Number, name: str, outside: Snapshot) -> None:
        super().__init__(trace, outside)
        self.changes: list[Contents] = [{}, {}]
        self._ends = [self.place, self.place]
        condition_id = trace.id_of_tensor(condition.stored)
        trace.move_to(self.place)
        self.id = trace.steps.add_branch(condition_id, f"{name}.then", f"{name}.else")

    def enter(self, side: int) -> None:
        """The slots become as that side left them."""
        self.trace.steps.enter(self.id, side)
        self.open_journal(self.changes[side])

    def leave(self, side: int, place: Place | None = None) -> None:
        self.changes[side] = self.trace.journals.pop().undo()
        self._ends[side] = place or self._ends[side]
        self.trace.move_to(self._ends[side])
        self.trace.steps.leave()

    @contextlib.contextmanager
    def inside(self, side: int) -> Iterator[None]:
        self.enter(side)
        yield
        self.leave(side)

    def form_of(self, a: object, b: object) -> Form:
        """Both sides have been left."""
        return Fixed(a).widen(b).loosen(is_hidden)

    def join(self, pairs: Sequence[tuple[Form, Any, Any]]) -> list[Any]:
        """For each form, one value that is the first or the second, by the side taken."""
        ids: list[list[int]] = []
        for side in 0, 1:
            with self.inside(side):
                parts = [x for form, *values in pairs for x in form.tensors(values[side])]
                ids.append(list(map(self.trace.id_of_tensor, parts)))
        joined = []
        types = [type for form, _, _ in pairs for type in form.types()]
        for type, *sources in zip(types, *ids, strict=True):
            step = Step(self.trace, self.trace.steps.add_join(self.id, *sources), self.place)
            self.trace.add_view(step.id, *sources)
            joined.append(type.from_tensor(Tensor(step)))
        remaining = iter(joined)
        return [form.build(remaining) for form, _, _ in pairs]
