"""Control flow in rewritten code. Python conditions are followed; tensor ones trace both sides.

When one side returns and the other goes on, the branch stays open: the rest of the function is
traced inside the side that went on, and the two results are joined at its end. Where both sides go
on, but one may have returned, whether it did is one more value to join and then to branch on.
"""

import contextlib
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from types import CellType
from typing import Any, NamedTuple, NoReturn

from anfora._convert.branch import UNREAD, Branch, Mismatch
from anfora._convert.functions import closure_of
from anfora._convert.snapshot import UNSET, Snapshot, read_cell
from anfora._number import Number, step_of
from anfora._source import Place, current_place, place_of_error
from anfora._tensor import Tensor, apply
from anfora._trace import ConversionError, Handler, Trace

_Cells = dict[str, CellType]


@dataclass(frozen=True)
class Jump:
    """How a rewritten function or side was left, unless it ran to its end."""

    kind: str  # "return", "break" or "continue"
    place: Place
    value: object = None


Side = Callable[[], Jump | None]


class _Outcome(NamedTuple):
    returned: bool | Number
    result: object
    variables: dict[str, object]  # lacks those that can't be read
    place: Place | None


class _Waiting(NamedTuple):
    """A branch with one side that has returned, and one that is still being traced."""

    branch: Branch
    open_side: int
    returned: _Outcome


class Frame(NamedTuple):
    name: str
    roots: list[tuple[str, object]]  # the function and its arguments


def _write(cells: _Cells, values: dict[str, object]) -> None:
    for name, cell in cells.items():
        cell.cell_contents = values.get(name, UNSET)
        if cell.cell_contents is UNSET:
            del cell.cell_contents


def _read(cells: _Cells) -> dict[str, object]:
    return {name: read_cell(cell) for name, cell in cells.items()}


class Flow(Trace):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.frames: list[Frame] = []
        self.conditions: list[Branch] = []  # those that the running code is under
        self._branches: list[Branch] = []
        self._waiting: list[_Waiting] = []  # in the running function or side
        self._unjoined: dict[str, tuple[str, Branch]] = {}  # why a variable was left unset

    # What rewritten code calls

    def return_(self, value: object) -> Jump:
        return Jump("return", current_place(), value)

    def jump(self, kind: str) -> Jump:
        return Jump(kind, current_place())

    def truth(self, value: Any) -> bool | Number:
        if step_of(value) is None:
            return bool(value)
        x: Tensor = value.stored if isinstance(value, Number) else value
        if any(dim not in (1, None) for dim in x._dims):
            cause = f"a condition needs a tensor of one element, not one of shape {x._dims}"
            self.fail(ValueError, cause, self.id_of(apply("Cast", x, to="bool")._value))
        return Number((x.reshape() if x.ndim > 0 else x).astype(bool), [bool])

    def if_(self, test: object, then: Side, otherwise: Side | None, *names: str) -> Jump | None:
        """`names` are the local variables that the sides assign."""
        sides = then, otherwise or (lambda: None)
        condition = self.truth(test)
        if isinstance(condition, bool):
            return sides[not condition]()
        cells = {name: closure_of(then)[name] for name in names}
        outside = Snapshot([("", then), ("", otherwise)], cells.values())
        return self._branch(condition, sides, cells, outside)

    def choose(self, test: object, then: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
        condition = self.truth(test)
        if isinstance(condition, bool):
            return then() if condition else otherwise()
        sides = (lambda: self.return_(then()), lambda: self.return_(otherwise()))
        jump = self._branch(condition, sides, {}, Snapshot([("", then), ("", otherwise)]))
        assert jump is not None
        return jump.value

    def and_(self, left: object, right: Callable[[], Any]) -> Any:
        return self.choose(left, right, lambda: left)

    def or_(self, left: object, right: Callable[[], Any]) -> Any:
        return self.choose(left, lambda: left, right)

    def not_(self, value: object) -> bool | Number:
        truth = self.truth(value)
        return not truth if isinstance(truth, bool) else Number(~truth.stored, [bool])

    def while_(self, test: object) -> object:
        if step_of(test) is not None:
            self.refuse("a loop on a tensor condition can't be converted")
        return test

    def try_(self, caught: Callable[[], Any]) -> contextlib.AbstractContextManager[None]:
        return self._handling(lambda kind: issubclass(kind, caught()), contextlib.nullcontext())

    def with_(self, manager: Any) -> Any:
        if type(manager) is not contextlib.suppress:
            return manager
        return self._handling(lambda kind: manager.__exit__(kind, kind(), None), manager)

    @contextlib.contextmanager
    def _handling(
        self, catches: Callable[[type[Exception]], object], manager: Any
    ) -> Iterator[None]:
        self.handlers.append(Handler(catches, current_place()))
        try:
            with manager:
                yield
        finally:
            self.handlers.pop()

    def except_(self) -> None:
        self._refuse_unjoined(sys.exception())

    def name(self, /, **variables: object) -> None:
        for name, value in variables.items():
            step = step_of(value)
            if step is not None and step.trace is self:
                self.steps.name(step.id, name, False)

    # Running functions and sides

    def run_function(self, body: Callable[[], Jump]) -> tuple[object, Place | None]:
        """Its result, and the last return statement."""
        outcome = self._run(body, {}, None)
        return outcome.result, outcome.place

    def _run(self, body: Side, cells: _Cells, under: Branch | None) -> _Outcome:
        waiting: list[_Waiting] = []
        outer, self._waiting = self._waiting, waiting
        try:
            jump = body()
        except (Exception, SystemExit) as error:
            self.raise_failure(error)
            self._refuse_unjoined(error)
            if under is not None or waiting:
                cause = f"{type(error).__name__} is raised under a tensor condition: {error}"
                self.refuse(cause, place_of_error(error))
            raise
        finally:
            self._waiting = outer
        self.raise_failure()

        if jump is None:
            outcome = _Outcome(False, UNREAD, _read(cells), None)
        elif jump.kind == "return":
            outcome = _Outcome(True, jump.value, {}, jump.place)
        else:
            self.refuse(f"'{jump.kind}' under a tensor condition can't be converted", jump.place)
        for branch, side, returned in reversed(waiting):
            self._leave(branch, side, outcome.place)
            outcome = self._join(branch, *((returned, outcome) if side else (outcome, returned)))
        return outcome

    def _enter(self, branch: Branch, side: int) -> None:
        branch.enter(side)
        self.conditions.append(branch)

    def _leave(self, branch: Branch, side: int, place: Place | None) -> None:
        changed = branch.outside.find_change()
        if changed is not None:
            self.refuse_side_effect(f"a change to '{changed}'", branch.place)
        self.conditions.pop()
        branch.leave(side, place)

    def _open(self, condition: Number, outside: Snapshot) -> Branch:
        self._branches.append(Branch(self, condition, self.frames[-1].name, outside))
        return self._branches[-1]

    def _branch(
        self, condition: Number, sides: tuple[Side, Side], cells: _Cells, outside: Snapshot
    ) -> Jump | None:
        branch, before, outcomes = self._open(condition, outside), _read(cells), []
        for side, body in enumerate(sides):
            _write(cells, before)
            self._enter(branch, side)
            outcomes.append(self._run(body, cells, branch))
            self._leave(branch, side, outcomes[side].place)

        for side, (going_on, other) in enumerate([outcomes, outcomes[::-1]]):
            if going_on.returned is False and other.returned is True:
                _write(cells, going_on.variables)
                self._wait(branch, side, other)
                return None

        outcome = self._join(branch, *outcomes)
        if outcome.returned is True:
            return Jump("return", outcome.place or branch.place, outcome.result)
        _write(cells, outcome.variables)
        self.name(**outcome.variables)
        if isinstance(outcome.returned, Number):
            self.name(returned=outcome.returned, result=outcome.result)
            branch = self._open(outcome.returned, outside)
            branch.enter(0)
            branch.leave(0, outcome.place)
            self._wait(branch, 1, _Outcome(True, outcome.result, {}, outcome.place))
        return None

    def _wait(self, branch: Branch, open_side: int, returned: _Outcome) -> None:
        """The rest of the function may change its own objects: the other side is done."""
        branch.outside = Snapshot(self.frames[-1].roots)
        branch.shared = set(branch.outside.found)
        branch.outside.extend([("the value returned", returned.result)])
        self._enter(branch, open_side)
        self._waiting.append(_Waiting(branch, open_side, returned))

    def _join(self, branch: Branch, a: _Outcome, b: _Outcome) -> _Outcome:
        place = b.place or a.place
        try:
            result = branch.join(a.result, b.result)
        except Mismatch as mismatch:
            self.fail(ConversionError, f"the result {mismatch}", branch.id)
        variables = {
            name: self._join_variable(
                branch, name, *(x.variables.get(name, UNREAD) for x in (a, b))
            )
            for name in a.variables | b.variables
        }
        return _Outcome(branch.join(a.returned, b.returned), result, variables, place)

    def _join_variable(self, branch: Branch, name: str, a: object, b: object) -> object:
        """A variable that can't be joined is unset, so it is only an error if it is read."""
        try:
            return branch.join(a, b)
        except Mismatch as mismatch:
            if a is not UNSET and b is not UNSET:
                self._unjoined[name] = str(mismatch), branch
            else:
                cause = "is set on only one side of a tensor condition"
                self._unjoined.setdefault(name, (cause, branch))
            return UNSET

    # Refusals

    def _refuse_unjoined(self, error: BaseException | None) -> None:
        quoted = (
            re.search(r"variable '(\w+)'", str(error)) if isinstance(error, NameError) else None
        )
        if error is not None and quoted is not None and quoted[1] in self._unjoined:
            cause, branch = self._unjoined[quoted[1]]
            message = place_of_error(error).cite(f"'{quoted[1]}' is read, but it {cause}")
            self.fail(ConversionError, message, branch.id)

    def refuse_side_effect(self, effect: str, place: Place | None = None) -> NoReturn:
        self.refuse(
            f"{effect} is a side effect under a tensor condition, which can't be converted; "
            "assign a local variable there instead",
            place,
        )

    def check_copies(self) -> None:
        for branch in self._branches:
            if any(copy.find_change() is not None for copy in branch.copies):
                self.refuse(
                    "a list or dict that this tensor condition chose is changed afterwards, and it "
                    "has other names; copy it first",
                    branch.place,
                )
