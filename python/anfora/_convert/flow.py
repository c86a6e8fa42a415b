"""Branches and jumps. Python conditions are followed; tensor ones trace both sides.

When one side jumps away and the other goes on, the branch waits: what follows is traced inside the
side that went on, and the two are joined where the jump leads. Where both sides go on, but one may
have jumped, whether it did is one more value to join and then to branch on.
"""

import contextlib
import sys
from abc import abstractmethod
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, NoReturn

from anfora import _dtypes, _tree
from anfora._convert.branch import Branch, Site
from anfora._convert.forms import UNREAD, Form, Mismatch
from anfora._convert.functions import closure_of
from anfora._convert.journal import Slot
from anfora._convert.lists import Items, TracedList
from anfora._convert.snapshot import UNSET, Snapshot, read_cell, write_cell
from anfora._convert.state import Elements
from anfora._convert.variables import NO_TRIP, NOTHING, Placeholder, Variable, Variables
from anfora._number import Number, step_of
from anfora._source import Place, current_place, place_of_error
from anfora._tensor import Tensor, cast_to
from anfora._trace import ConversionError, Handler

_JUMPS = "return", "break", "continue"  # the furthest first
_ONE_SIDE = "is set on only one side of a tensor condition"
_SIDES = "is {0.first} on one side of a tensor condition and {0.second} on the other"


@dataclass(frozen=True)
class Jump:
    """How a rewritten function, side or loop body was left, unless it ran to its end."""

    kind: str
    place: Place
    value: object = None


Side = Callable[[], Jump | None]
Roots = list[tuple[str, object]]


@dataclass(frozen=True)
class Outcome:
    jumped: dict[str, bool | Number]  # lacks the kinds of jump that were not made
    may_go_on: bool
    result: object
    variables: dict[str, Any]  # lacks those that can't be read
    place: Place | None
    raised: BaseException | None = None  # if that is all that it can do


class Waiting(NamedTuple):
    """A branch with one side that has jumped, and one that is still being traced."""

    branch: Branch
    open_side: int
    kind: str
    jumped: Outcome


@dataclass
class Frame:
    name: str
    roots: Roots  # the function and its arguments
    loop_roots: Roots = field(default_factory=list)  # the code of the loops that it is in
    loop_variables: dict[str, Variable] = field(default_factory=dict)  # those that they assign


@dataclass
class _Cleanup:
    n_waiting: int  # before its statement
    n_effects: int = 0  # before it runs
    seen: Snapshot | None = None  # what the sides that have jumped out can still see


def read_all(variables: dict[str, Variable]) -> dict[str, Any]:
    return {name: variable.read() for name, variable in variables.items()}


class Flow(Variables):
    def __init__(self, name: str, volatile: Container[int]) -> None:
        super().__init__(name, volatile)
        self.frames: list[Frame] = []
        self.conditions: list[Site] = []  # those that the running code is under
        self.sites: list[Site] = []
        self.waiting: list[Waiting] = []  # in the running function, side or trip
        self._frozen: list[tuple[Snapshot, Place]] = []
        self.stores: dict[int, Place] = {}  # the line that last changed an object, by its id
        self._cleanups: list[_Cleanup] = []

    @abstractmethod
    def is_local(self, container: object) -> bool:
        """Whether the function has made it, so that a change to it is no side effect."""

    @abstractmethod
    def defer(self, error: BaseException) -> bool:
        """Makes a run that comes here raise it, if that can be done."""

    # What rewritten code calls

    def return_(self, value: object) -> Jump:
        return Jump("return", current_place(), value)

    def jump(self, kind: str) -> Jump:
        return Jump(kind, current_place())

    def truth(self, value: Any) -> bool | Number:
        is_set, present, otherwise = self.unguard(value)
        if isinstance(otherwise, Placeholder) and isinstance(is_set, Number):
            return self.choose(is_set, lambda: self.truth(present), lambda: bool(otherwise.value))  # type: ignore[no-any-return]
        value = value.length() if isinstance(value, TracedList) else value
        if not self.is_traced(value):
            return bool(value)
        x: Tensor = value.stored if isinstance(value, Number) else value
        return Number(cast_to(self.scalar(x, "a condition"), _dtypes.bool_), [bool])

    def if_(self, test: object, then: Side, otherwise: Side | None, *names: str) -> Jump | None:
        """`names` are the local variables that the sides assign."""
        sides = then, otherwise or (lambda: None)
        condition = self.truth(test)
        if isinstance(condition, bool):
            return sides[not condition]()
        variables = self.variables_of(then, names)
        return self.branch(condition, sides, variables, [("", then), ("", otherwise)])

    def choose(self, test: object, then: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
        condition = self.truth(test)
        if isinstance(condition, bool):
            return then() if condition else otherwise()
        sides = (lambda: self.return_(then()), lambda: self.return_(otherwise()))
        jump = self.branch(condition, sides, {}, [("", then), ("", otherwise)])
        assert jump is not None
        return jump.value

    def and_(self, left: object, right: Callable[[], Any]) -> Any:
        return self.choose(left, right, lambda: left)

    def or_(self, left: object, right: Callable[[], Any]) -> Any:
        return self.choose(left, lambda: left, right)

    def not_(self, value: object) -> bool | Number:
        truth = self.truth(value)
        return not truth if isinstance(truth, bool) else Number(~truth.stored, [bool])

    def if_present(self, x: Tensor | None, use: Callable[[Tensor], object]) -> None:
        self.choose(self.is_none(x), lambda: None, lambda: use(self.unguard(x).value))

    def try_(self, caught: Callable[[], Any]) -> contextlib.AbstractContextManager[None]:
        return self._handling(lambda kind: issubclass(kind, caught()))

    @contextlib.contextmanager
    def with_(self, manager: Any) -> Iterator[Any]:
        with contextlib.ExitStack() as stack:
            if type(manager) is contextlib.suppress:
                stack.enter_context(
                    self._handling(lambda kind: manager.__exit__(kind, kind(), None))
                )
            with self.cleanup(), manager as value:
                try:
                    yield value
                finally:
                    self._begin_cleanup()

    @contextlib.contextmanager
    def _handling(self, catches: Callable[[type[Exception]], object]) -> Iterator[None]:
        self.handlers.append(Handler(catches, current_place()))
        try:
            yield
        finally:
            self.handlers.pop()

    @contextlib.contextmanager
    def cleanup(self) -> Iterator[None]:
        """Around a statement with a cleanup, which a side that has jumped out of it would miss."""
        self._cleanups.append(cleanup := _Cleanup(len(self.waiting)))
        try:
            yield
        finally:
            self._cleanups.pop()
        if cleanup.seen and (self.n_effects > cleanup.n_effects or cleanup.seen.find_change()):
            self._refuse_cleanup(self.waiting[-1])

    def _begin_cleanup(self) -> list[Waiting]:
        cleanup = self._cleanups[-1]
        jumped = self.waiting[cleanup.n_waiting :]
        if jumped:
            values = [("", (x.jumped.result, x.jumped.variables)) for x in jumped]
            cleanup.n_effects, cleanup.seen = (
                self.n_effects,
                Snapshot([*self.frames[-1].roots, *values]),
            )
        return jumped

    def finally_(self) -> None:
        for waiting in self._begin_cleanup():
            if waiting.kind != "return":
                self._refuse_cleanup(waiting)

    def _refuse_cleanup(self, waiting: Waiting) -> NoReturn:
        self.refuse(
            f"'{waiting.kind}' under a tensor condition can't pass this `finally` or `with`; set a "
            "flag, and jump after it",
            waiting.jumped.place,
        )

    def except_(self) -> None:
        self.refuse_unset(sys.exception())

    def name(self, /, **variables: object) -> None:
        for name, value in variables.items():
            step = step_of(value)
            if step is not None and step.trace is self:
                self.steps.name(step.id, name, False)

    # Running functions and sides

    def variables_of(self, code: object, names: Iterable[str]) -> dict[str, Variable]:
        """In a loop, a jump takes all that the loop assigns along."""
        own = {name: Variable(self, name, closure_of(code)[name]) for name in names}
        return self.frames[-1].loop_variables | own

    def watch_outside(self, roots: Roots, variables: dict[str, Variable]) -> Snapshot:
        return Snapshot(roots, [x.cell for x in variables.values()], self.is_local)

    def assign(self, variables: dict[str, Variable], values: dict[str, Any]) -> None:
        for name, variable in variables.items():
            variable.write(values.get(name, UNSET))
            if name in values and values[name] is not UNSET:
                self.name(**{name: values[name].value})

    def run_function(self, body: Callable[[], Jump]) -> tuple[object, Place | None]:
        """Its result, and the last return statement."""
        outcome = self.run_code(body, {}, None)
        return outcome.result, outcome.place

    def run_code(self, body: Side, variables: dict[str, Variable], under: Site | None) -> Outcome:
        outer, self.waiting = self.waiting, []
        try:
            try:
                jump = body()
            except (Exception, SystemExit) as error:
                self.check_error(error)
                if under is None and not self.waiting:
                    raise
                if any(x.kind != "return" for x in self.waiting) or not self.defer(error):
                    self.refuse_error(error)
                return self._join_waiting(0, Outcome({}, False, UNREAD, {}, None, error))
            self.raise_failure()
            return self.close(0, jump, variables)
        finally:
            self.waiting = outer

    def check_error(self, error: BaseException) -> None:
        """Whether it is a refusal in disguise."""
        self.raise_failure(error)
        self.refuse_unset(error)

    def refuse_error(self, error: BaseException) -> NoReturn:
        cause = f"{type(error).__name__} is raised under a tensor condition: {error}"
        self.refuse(cause, place_of_error(error))

    def close(self, n_kept: int, jump: Jump | None, variables: dict[str, Variable]) -> Outcome:
        """Joins the waiting branches but the first few, where the running code ends in `jump`."""
        if jump is None:
            outcome = Outcome({}, True, UNREAD, read_all(variables), None)
        elif jump.kind == "return":
            outcome = Outcome({"return": True}, False, jump.value, {}, jump.place)
        else:
            outcome = Outcome({jump.kind: True}, False, UNREAD, read_all(variables), jump.place)
        return self._join_waiting(n_kept, outcome)

    def _join_waiting(self, n_kept: int, outcome: Outcome) -> Outcome:
        while len(self.waiting) > n_kept:
            branch, side, _, jumped = self.waiting.pop()
            self._leave(branch, side, outcome.place)
            outcome = self._join(branch, *((jumped, outcome) if side else (outcome, jumped)))
        return outcome

    def resume(self, outcome: Outcome, variables: dict[str, Variable]) -> Jump | None:
        """Goes on from a joined outcome, in the side where no jump was made."""
        if outcome.raised is not None:
            if not self.conditions:
                self.refuse_error(outcome.raised)
            raise outcome.raised  # one side or the other has, before the Assert for this one
        self.assign(variables, outcome.variables)
        kinds = [kind for kind in _JUMPS if kind in outcome.jumped]
        certain = None if outcome.may_go_on else kinds.pop()
        for kind in kinds:
            has_jumped = outcome.jumped[kind]
            assert isinstance(has_jumped, Number)
            self.name(**{f"has_{kind}": has_jumped, "result": outcome.result})
            is_return = kind == "return"
            result, values = (outcome.result, {}) if is_return else (UNREAD, outcome.variables)
            branch = self._open(has_jumped, Snapshot([]))
            with branch.inside(0):
                pass
            self._wait(branch, 1, Outcome({kind: True}, False, result, values, outcome.place))
        return Jump(certain, outcome.place or current_place(), outcome.result) if certain else None

    def _enter(self, branch: Branch, side: int) -> None:
        branch.enter(side)
        self.conditions.append(branch)

    def check_outside(self, site: Site) -> None:
        changed = site.outside.find_change()
        if changed is not None:
            self.refuse_side_effect(f"a change to '{changed}'", site.place)

    def _leave(self, branch: Branch, side: int, place: Place | None) -> None:
        self.check_outside(branch)
        self.conditions.pop()
        branch.leave(side, place)

    def _open(self, condition: Number, outside: Snapshot) -> Branch:
        branch = Branch(self, condition, self.frames[-1].name, outside)
        self.sites.append(branch)
        return branch

    def branch(
        self,
        condition: Number,
        sides: tuple[Side, Side],
        variables: dict[str, Variable],
        roots: Roots,
        is_first_trip: bool = False,
    ) -> Jump | None:
        branch = self._open(condition, self.watch_outside(roots, variables))
        branch.is_first_trip = is_first_trip
        before, outcomes = {name: read_cell(x.cell) for name, x in variables.items()}, []
        for side, body in enumerate(sides):
            for name, value in before.items():
                write_cell(variables[name].cell, value)
            self._enter(branch, side)
            outcomes.append(self.run_code(body, variables, branch))
            self._leave(branch, side, outcomes[side].place)

        for side, (going_on, other) in enumerate([outcomes, outcomes[::-1]]):
            if (
                going_on.may_go_on
                and not going_on.jumped
                and not other.may_go_on
                and len(other.jumped) == 1
            ):
                self._wait(branch, side, other)
                self.assign(variables, going_on.variables)
                return None
        return self.resume(self._join(branch, *outcomes), variables)

    def _wait(self, branch: Branch, open_side: int, jumped: Outcome) -> None:
        """What follows may change the objects that the side that has jumped can no longer see."""
        [kind], frame = jumped.jumped, self.frames[-1]
        if kind == "return":
            branch.outside = self.watch_outside(frame.roots, {})
            branch.shared = set(branch.outside.found)
            branch.outside.extend([("the value returned", jumped.result)])
        else:
            values = [(name, x.value) for name, x in jumped.variables.items() if x is not UNSET]
            branch.outside = self.watch_outside([*frame.loop_roots, *values], frame.loop_variables)
            branch.shared = branch.outside.found
        self._enter(branch, open_side)
        self.waiting.append(Waiting(branch, open_side, kind, jumped))

    # Joining

    def _join(self, branch: Branch, a: Outcome, b: Outcome) -> Outcome:
        pairs: dict[object, tuple[Form, Any, Any]] = {}

        def add(key: object, first: object, second: object) -> None:
            pairs[key] = branch.form_of(first, second), first, second

        try:
            add("result", a.result, b.result)
        except Mismatch as mismatch:
            cause = (
                f"the result {_SIDES.format(mismatch)}; give both one type, or use each on its side"
            )
            self.fail(ConversionError, cause, branch.id)
        for kind in a.jumped | b.jumped:
            add(kind, *(UNREAD if x.raised else x.jumped.get(kind, False) for x in (a, b)))
        for name in a.variables | b.variables:
            values = [x.variables.get(name, UNREAD) for x in (a, b)]
            self._add_variable(branch, name, values, add)
        slots = {key: slot for changes in branch.changes for key, (slot, _) in changes.items()}
        for key, slot in slots.items():
            try:
                add(slot, *(x[key][1] if key in x else slot.read() for x in branch.changes))
                slot.check(pairs[slot][0])
            except Mismatch as mismatch:
                self.refuse_change(slot, _SIDES.format(mismatch), branch)

        joined = dict(zip(pairs, branch.join(list(pairs.values())), strict=True))
        for key, (_, *values) in pairs.items():
            if isinstance(key, Slot):
                self.settle(branch, key, joined[key], values)
            else:
                branch.note_choice(joined[key], values)
        variables = {name: joined.get((name,), UNSET) for name in a.variables | b.variables}
        jumped = {kind: joined[kind] for kind in a.jumped | b.jumped}
        may_go_on = a.may_go_on or b.may_go_on
        return Outcome(
            jumped,
            may_go_on,
            joined["result"],
            variables,
            b.place or a.place,
            a.raised and b.raised,
        )

    def _add_variable(
        self, branch: Branch, name: str, values: list[Any], add: Callable[..., None]
    ) -> None:
        """A variable that can't be joined is unset, so it is only an error if it is read."""
        if any(value is UNSET for value in values):
            if not branch.is_first_trip or values[0] is UNSET or values[0] is UNREAD:
                if all(value is not UNREAD for value in values) and values[0] is not values[1]:
                    self.unset_because.setdefault(name, (_ONE_SIDE, branch))
                return
            self.unset_because[name] = NO_TRIP, branch
            values = [values[0], NOTHING]
        try:
            add((name,), *values)
        except Mismatch as mismatch:
            self.unset_because[name] = _SIDES.format(mismatch), branch
            first, second = map(self.unless_none, values)
            if branch.is_first_trip and second.is_set is True:
                second = self.as_placeholder(second)
            with contextlib.suppress(Mismatch):
                add((name,), first, second)

    def settle(self, site: Site, slot: Slot, value: Any, sources: list[Any]) -> None:
        """Gives a slot the value that stands for one of `sources`, which it has held."""
        if not isinstance(slot, Elements):
            # The container that holds the items stays the same one.
            for key, item in (_tree.children(value) or {}).items():
                site.note_choice(
                    item, [(_tree.children(x) or {}).get(key, UNREAD) for x in sources]
                )
        self.set(slot, value)

    # Refusals

    def refuse_change(self, slot: Slot, cause: str, site: Site) -> NoReturn:
        if isinstance(slot, Items):
            cause = (
                f"a change to '{slot.name}' is a side effect that can't be converted: it {cause}"
            )
        else:
            cause = f"'{slot.name}' {cause}"
        self.refuse(cause, self.stores.get(id(getattr(slot, "container", None)), site.place))

    def refuse_side_effect(self, effect: str, place: Place | None = None) -> NoReturn:
        self.refuse(
            f"{effect} is a side effect under a tensor condition, which can't be converted; "
            "assign a local variable there, or write into a tensor with `t[...] = value`",
            place,
        )

    def freeze(self, item: Any) -> Any:
        """For an item of a list of unknown length, which keeps only the values that it has now."""
        if any(isinstance(node, list | dict) for node in _tree.nodes(item)):
            self._frozen.append((Snapshot([("", item)]), current_place()))
        return item

    def check_copies(self) -> None:
        for snapshot, place in self._frozen:
            if snapshot.find_change() is not None:
                self.refuse(
                    "an item of a list of unknown length is changed, which the list would not see; "
                    "make a new item for each change",
                    place,
                )
        for site in self.sites:
            if any(copy.find_change() is not None for copy in site.copies):
                self.refuse(
                    "a list or dict that this tensor condition chose is changed afterwards, and it "
                    "may have other names; copy it first",
                    site.place,
                )
