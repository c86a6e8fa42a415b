"""A loop that becomes one node.

Its body is traced until it gives back what it gets: each attempt finds the slots that a trip
changes, and widens their forms. Then they are the loop's states.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from anfora import _dtypes, _tree
from anfora._convert.branch import Site
from anfora._convert.flow import Flow
from anfora._convert.forms import UNREAD, Fixed, Form, Mismatch, Text, Varying
from anfora._convert.journal import Box, Slot, Stale
from anfora._convert.lists import Items, Stacked, TracedList, join_rows
from anfora._convert.snapshot import UNSET, Snapshot
from anfora._convert.state import Elements
from anfora._convert.variables import NO_TRIP, NOTHING, Held, Placeholder, Variable
from anfora._number import Number, is_number
from anfora._tensor import Tensor, apply
from anfora._trace import Step

_TRIPS = "is {0.first} before a trip of this loop and {0.second} after it"
_MOST_DIMS = 8
_MOST_INT = 2**56


@dataclass(eq=False)
class _Carried:
    slot: Slot
    first: Any
    form: Form
    is_late: bool = False  # no trip reads what the one before left, so it needs no new attempt
    may_be_none: bool = False
    conflict: Held | None = None  # what a variable held before, if a trip gives it another type

    # Of the latest attempt.
    initial: list[int] = field(default_factory=list)
    states: list[int] = field(default_factory=list)
    given: Any = None
    left: Any = None


def _is_likely_to_vary(value: object) -> bool:
    """`+=` assigns the variable, but leaves a weight or a list the object that it was."""
    return isinstance(value, Number) or (isinstance(value, Tensor) and not value.is_leaf)


class GraphLoop(Site):
    trace: Flow

    def __init__(self, trace: Flow, outside: Snapshot, makes_a_trip: bool | Number) -> None:
        super().__init__(trace, outside)
        self._makes_a_trip = makes_a_trip
        self._carried: dict[object, _Carried] = {}
        # If the first trip replaces None or a number with a tensor, it has to run before the loop.
        # Then `run` gives up, provided that the caller can do that.
        self.may_peel = self.must_peel = False
        self.rows: list[Tensor] = []
        self.written: set[int] = set()  # the ids of the tensors that a trip may write

    def carry(self, slot: Slot, varies: Callable[[Any], bool] = _is_likely_to_vary) -> None:
        """For a slot that a trip is known to write. Others are found as it does."""
        first = slot.read()
        if first is UNSET:
            self._carried[slot.key] = _Carried(slot, NOTHING, Fixed(UNREAD), True)
        else:
            self._carried[slot.key] = _Carried(slot, first, Fixed(first).loosen(varies))

    def add_state(self, name: str, first: object) -> Box:
        """The first one of a While says whether to go on."""
        box = Box(name, self.time - 1, first)
        self.carry(box, lambda leaf: True)
        return box

    def add_output(self, name: str, first: object) -> Box:
        """What the last trip leaves in it counts."""
        box = Box(name, self.time - 1, first)
        self._carried[box.key] = _Carried(box, first, Fixed(first), True)
        return box

    def run(self, trip: Callable[[], object], sequences: Iterable[Tensor] = ()) -> Any:
        """`trip` finds a row of each sequence in `rows`. What it returns comes back stacked."""
        rows_of = [(self.trace.id_of_tensor(x), x) for x in sequences]
        while True:
            n_written, n_inputs, n_sites = (
                len(self.trace.written),
                len(self.trace.trip_inputs),
                len(self.trace.sites),
            )
            self._begin(rows_of)
            outputs = trip()
            self.trace.check_outside(self)
            del self.trace.trip_inputs[n_inputs:]
            self.written = {id(x) for x in self.trace.written[n_written:]}
            if any(self.written & self.trace.family(x).keys() for _, x in rows_of):
                self.trace.refuse(
                    "this loop writes to the tensor that it takes its rows from; count through "
                    "range(len(x)) instead",
                    self.place,
                )
            if not self._widen():
                return self._finish(outputs)
            self._leave()
            self.trace.steps.discard(self.id)
            del self.trace.sites[n_sites:]
            if self.must_peel:
                return None

    # One attempt

    def _tensor(self, step: int, type: Varying) -> Any:
        return type.from_tensor(Tensor(Step(self.trace, step, self.place)))

    def _add_states(self, carried: _Carried) -> None:
        carried.states = [
            self.trace.steps.add_state(self.id, initial, (_dtypes.code(type.dtype), type.dims))
            for type, initial in zip(carried.form.types(), carried.initial, strict=True)
        ]
        for state, initial in zip(carried.states, carried.initial, strict=True):
            self.trace.add_view(state, initial)

    def _ids(self, form: Form, value: object) -> list[int]:
        return [self.trace.id_of_tensor(x) for x in form.tensors(value)]

    def _begin(self, rows_of: list[tuple[int, Tensor]]) -> None:
        trace, early = self.trace, [x for x in self._carried.values() if not x.is_late]
        for carried in early:
            carried.initial = self._ids(carried.form, carried.first)
        trace.move_to(self.place)
        self.id = trace.steps.add_loop(f"{trace.frames[-1].name}.loop")
        trace.steps.enter(self.id, 0)
        trace.conditions.append(self)
        self.open_journal({})
        self.copies, self._joined = [], {}
        self.rows = [
            self._tensor(trace.steps.add_row(self.id, i), Varying.of(x)) for i, x in rows_of
        ]
        for row, (step, x) in zip(self.rows, rows_of, strict=True):
            trace.note_sources(row, [x])
            trace.add_view(trace.id_of(row._value), step)
        trace.trip_inputs += map(trace.twin, self.rows)
        for carried in early:
            self._add_states(carried)
        for carried in self._carried.values():
            parts = (
                []
                if carried.is_late
                else list(map(self._tensor, carried.states, carried.form.types()))
            )
            trace.trip_inputs += (trace.twin(x) for x in parts if isinstance(x, Tensor))
            carried.given = carried.first if carried.is_late else carried.form.build(iter(parts))
            self._put(carried, carried.given, [carried.first])

    def _put(self, carried: _Carried, value: Any, sources: list[Any]) -> None:
        if isinstance(carried.slot, Variable):
            self.note_choice(value, sources)
            self.trace.assign({carried.slot.name: carried.slot}, {carried.slot.name: value})
        elif isinstance(carried.slot, Box):
            self.note_choice(value, sources)
            self.trace.set(carried.slot, value)
            self.trace.name(**{carried.slot.name: value})
        else:
            self.trace.settle(self, carried.slot, value, sources)

    def _leave(self) -> None:
        self.trace.journals.pop().undo()
        self.trace.conditions.pop()
        self.trace.move_to(self.place)
        self.trace.steps.leave()

    def _widen(self) -> bool:
        """Whether the trip has left something that the forms did not allow for."""
        is_wider = False
        for key, (slot, first) in self.trace.journals[-1].before.items():
            if key not in self._carried and not slot.holds(first):
                self._carried[key], is_wider = _Carried(slot, first, Fixed(first)), True
        for carried in self._carried.values():
            carried.left = carried.slot.read()
            if carried.may_be_none:
                carried.left = self.trace.unless_none(carried.left)
            if carried.is_late:
                continue
            try:
                if carried.left is UNSET:
                    raise Mismatch("set", Text("unset"))
                form = carried.form.widen(carried.left)
                carried.slot.check(form)
                if form is not carried.form:
                    carried.form, is_wider = form.loosen(self._is_made_here), True
            except Mismatch as mismatch:
                self._give_up(carried, mismatch)
                is_wider = True
        return is_wider

    def _give_up(self, carried: _Carried, mismatch: Mismatch) -> None:
        """A variable that changes its type is only an error if the next trip reads it."""
        cause = _TRIPS.format(mismatch)
        is_variable = isinstance(carried.slot, Variable)
        is_optional = isinstance(getattr(carried.left, "otherwise", None), Placeholder)
        leaves = _tree.leaves(carried.first.value if is_variable else carried.first)
        if self.may_peel and not is_optional and any(x is None or is_number(x) for _, x in leaves):
            self.must_peel = True
            return
        if not is_variable:
            self.trace.refuse_change(carried.slot, cause, self)
        if carried.left is not UNSET or carried.slot.name not in self.trace.unset_because:
            way_out = "give it one dtype and rank, before the loop too"
            self.trace.unset_because[carried.slot.name] = f"{cause}; {way_out}", self
        is_none = carried.first.value is None or getattr(carried.left, "value", UNSET) is None
        if is_none and not carried.may_be_none:
            carried.may_be_none, carried.first = True, self.trace.unless_none(carried.first)
            carried.form = Fixed(carried.first)
            return
        carried.conflict, carried.first, carried.is_late = carried.first, NOTHING, True

    # The last attempt

    def _is_made_here(self, leaf: Any) -> bool:
        if isinstance(leaf, TracedList):
            return id(leaf) not in self.shared and any(map(self._is_made_here, leaf.parts()))
        if isinstance(leaf, list | dict):
            return id(leaf) not in self.shared
        x = leaf.stored if isinstance(leaf, Number) else leaf
        if not isinstance(x, Tensor) or not isinstance(x._value, Step) or x._birth is None:
            return False
        return x._birth.time >= self.time

    def _add_stacks(self, form: Form, value: object) -> list[Tensor]:
        stacks = []
        for type, step in zip(form.types(), self._ids(form, value), strict=True):
            if len(type.dims) >= _MOST_DIMS:
                self.trace.refuse(
                    f"a stacked output is over the limit of {_MOST_DIMS} dimensions", self.place
                )
            stacked = Varying(type.dtype, (), type.requires_grad)
            stacks.append(self._tensor(self.trace.steps.add_stack(self.id, step), stacked))
        return stacks

    def _only_appends(self, carried: _Carried) -> bool:
        given, left = carried.given, carried.left
        is_traced = isinstance(carried.slot, Items) and isinstance(left, TracedList)
        return (
            is_traced and left.rows is given.rows and len(left.tail) == 1 and not left.rows.is_read
        )

    def _is_untouched(self, carried: _Carried) -> bool:
        """Of a variable that only code which no trip reaches would assign."""
        if not isinstance(carried.slot, Variable) or carried.is_late:
            return False
        is_same = carried.left.value is carried.given.value and carried.first.is_set is True
        return is_same and self.written.isdisjoint(id(x) for x in _tree.nodes(carried.given))

    def _check_range(self, carried: _Carried) -> None:
        """Python's ints never wrap. One that soars is stopped well before ours would."""
        if _has_list(carried.form):
            return
        for type, part in zip(carried.form.types(), carried.form.split(carried.left), strict=True):
            if type.may_soar and type.kinds == frozenset([int]) and isinstance(part, Number):
                cause = f"'{carried.slot.name}' outgrows a traced int; start it as a float"
                with self.trace.at(self.place):
                    apply("Assert", (abs(part) < _MOST_INT).stored, format=cause)

    def _finish(self, outputs: object) -> Any:
        trace, finals = self.trace, {}
        self._check_aliases()
        output_form = Fixed(outputs).loosen(lambda leaf: True)
        stacks = self._add_stacks(output_form, outputs)
        for key, carried in self._carried.items():
            if carried.left is UNSET:
                continue
            if self._only_appends(carried):
                assert isinstance(carried.form, Stacked)
                [item] = carried.left.tail
                finals[key] = self._add_stacks(carried.form.item, item)
                trace.freeze(item)
                for stack, part in zip(finals[key], carried.form.item.split(item), strict=True):
                    trace.note_sources(stack, [part] if isinstance(part, Tensor) else [])
                continue
            if not carried.is_late:
                self._check_range(carried)
            else:
                carried.form = Fixed(carried.first).widen(carried.left).loosen(self._is_made_here)
                carried.initial = self._ids(carried.form, carried.first)
                self._add_states(carried)
            steps = map(
                trace.steps.end_state, carried.states, self._ids(carried.form, carried.left)
            )
            finals[key] = list(map(self._tensor, steps, carried.form.types()))
        self._leave()
        trace.sites.append(self)
        for key, carried in self._carried.items():
            if self._is_untouched(carried):
                self._put(carried, carried.first, [])
            else:
                last = self._last_value(carried, finals.get(key))
                self._put(carried, last, [carried.first, carried.left])
        return output_form.build(iter(stacks))

    def _last_value(self, carried: _Carried, parts: list[Any] | None) -> Any:
        trace, name = self.trace, carried.slot.name
        if parts is None:
            return UNSET
        if self._only_appends(carried):
            return carried.form.build(map(join_rows, carried.form.tensors(carried.first), parts))
        if self._makes_a_trip is True and not _has_list(carried.form):
            # Python numbers that every trip leaves stay Python numbers.
            left = carried.form.split(carried.left)
            parts = [
                x if isinstance(x, int | float) else part
                for x, part in zip(left, parts, strict=True)
            ]
        value = carried.form.build(iter(parts))
        if not isinstance(carried.slot, Variable) or value.is_set is True:
            return value
        if isinstance(value.otherwise, Placeholder):
            return value
        if carried.conflict is None:
            trace.unset_because[name] = NO_TRIP, self
            return value
        if carried.conflict.is_set is True and is_number(carried.left.value):
            return Held(trace.not_(self._makes_a_trip), carried.conflict.value, UNSET)
        return UNSET

    def _check_aliases(self) -> None:
        """A tensor that one trip hands on must not be written by the next under another name."""
        handed_on: list[tuple[_Carried, dict[int, Tensor]]] = []
        written = self.written
        for carried in self._carried.values():
            if (
                carried.is_late
                or isinstance(carried.slot, Elements)
                or isinstance(carried.left, Stale)
            ):
                continue
            left = carried.left.parts() if isinstance(carried.left, TracedList) else carried.left
            tensors = [x for _, x in _tree.leaves(left) if isinstance(x, Tensor)]
            handed_on += [(carried, self.trace.family(x)) for x in tensors]
        for carried, family in handed_on if written else ():
            given = [x for _, x in _tree.leaves(carried.given) if isinstance(x, Tensor)]
            own = {key for x in given for key in self.trace.family(x)}
            is_written = any(id(x) in written for x in given)
            outer = {
                key for key, x in family.items() if x._birth and x._birth.time < self.time
            } - own
            shares = any(
                other is not family and other.keys() & family.keys() for _, other in handed_on
            )
            if outer & written or (is_written and (outer or shares)):
                self.trace.refuse(
                    f"'{carried.slot.name}' holds a tensor that a later trip of this loop writes "
                    "under another name; keep a copy() of it instead",
                    self.place,
                )


def _has_list(form: Form) -> bool:
    return isinstance(form, Stacked) or any(map(_has_list, getattr(form, "items", ())))
