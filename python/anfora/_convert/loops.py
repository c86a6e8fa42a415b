"""Loops in rewritten code. Python's run as they are; those that tensors end become one node."""

from collections.abc import Callable, Container, Iterable
from dataclasses import replace
from typing import Any

from anfora import _tree
from anfora._convert import sequences
from anfora._convert.flow import Flow, Frame, Jump, Outcome, Roots, Side, read_all
from anfora._convert.forms import UNREAD
from anfora._convert.graph_loop import GraphLoop
from anfora._convert.lists import TracedList
from anfora._convert.sequences import Sequence
from anfora._convert.variables import Variable
from anfora._number import Number
from anfora._tensor import Tensor

# A loop of known length that a tensor condition may end is unrolled if it is no longer than this.
_MOST_UNROLLED = 16
# Each such trip nests in the one before, and graphs nest 500 deep.
_MOST_NESTED = 200
# A loop over a longer tensor is not unrolled even if it can't be converted as a loop.
_MOST_ROWS_UNROLLED = 10_000

_CHANGED_LIST = "this loop changes the list that it goes through; use `while` and an index"


class Loops(Flow):
    def __init__(self, name: str, volatile: Container[int], unrolls: bool) -> None:
        """A loop that could be unrolled becomes one node, unless it `unrolls`."""
        super().__init__(name, volatile)
        self._unrolls = unrolls
        self.could_unroll = False
        self.is_too_deep = False

    # What rewritten code calls

    def list_(self, items: Any) -> Any:
        return _tree.List(items) if type(items) is list else items

    def iterable(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """In place of `call`, for what a `for` counts through."""
        builtin = sequences.BUILTINS.get(function) if isinstance(function, type) else None
        return builtin or self.call(function)

    def while_(
        self, test: Callable[[], Any], body: Side, otherwise: Side | None, *names: str
    ) -> Jump | None:
        def peeled() -> Jump | None:
            first = len(self.waiting)
            return self._trip(body) or run(first, None)

        def run(first: int, peeled: Side | None = peeled) -> Jump | None:
            while (holds := self.truth(test())) is not False:
                if isinstance(holds, Number) or (self._may_end(first) and self._rolls()):
                    return self._roll(holds, lambda loop: (body, test), otherwise, [], peeled)
                if jump := self._trip(body):
                    return jump
            return None

        return self._loop(run, [("", test), ("", body)], otherwise, names)

    def for_(
        self,
        source: Callable[[], Any],
        body: Callable[[Any], Jump | None],
        otherwise: Side | None,
        *names: str,
        may_end_early: bool = False,
    ) -> Jump | None:
        items = source()
        sequence = sequences.of(items)

        def run(first: int) -> Jump | None:
            if sequence is not None and self._starts_rolled(sequence):
                return self._roll_over(sequence, 0, body, otherwise, may_end_early)
            for index, item in enumerate(items):
                if jump := self._trip(lambda: body(item)):  # noqa: B023
                    return jump
                if sequence is None and isinstance(items, TracedList):
                    self.refuse(_CHANGED_LIST)
                if sequence is not None and self._may_end(first):
                    if sequence.length > index + _MOST_UNROLLED and self._rolls():
                        return self._roll_over(sequence, index + 1, body, otherwise, True)
            return None

        return self._loop(run, [("", source), ("", body)], otherwise, names)

    def collect(
        self,
        items: Any,
        produce: Callable[[Any], Any],
        filters: bool = False,
        is_lazy: bool = False,
    ) -> Any:
        """A comprehension, which `produce` runs over some of `items`.

        If it `filters`, it gives each condition with a function for the item.
        """
        sequence = sequences.of(items)
        is_counted = sequence is not None and isinstance(sequence.length, Number)
        if not is_counted and not filters:
            return produce(items)
        if not is_counted and is_lazy:
            return (item() for is_kept, item in produce(items) if is_kept)
        found = _tree.List()

        def add(some: Any) -> None:
            for product in produce(some):
                if filters:
                    self.if_(product[0], lambda: found.append(product[1]()), None)  # noqa: B023
                else:
                    found.append(product)

        if is_counted:
            self._loop_apart(items, lambda item: add([item]))
        else:
            add(items)
        return found

    def _loop_apart(self, items: Any, body: Callable[..., None]) -> None:
        """One that assigns none of the function's variables."""
        self.frames.append(Frame(self.frames[-1].name, []))
        try:
            self.for_(lambda: items, body, None)
        finally:
            self.frames.pop()

    # Loops in Python

    def _loop(
        self,
        run: Callable[[int], Jump | None],
        code: Roots,
        otherwise: Side | None,
        names: Iterable[str],
    ) -> Jump | None:
        frame, first = self.frames[-1], len(self.waiting)
        outer = frame.loop_roots, frame.loop_variables
        frame.loop_variables = variables = self.variables_of(code[1][1], names)
        frame.loop_roots = [*frame.loop_roots, *code]
        try:
            jump, has_broken = self._arrive("break", first, run(first), variables)
        except (Exception, SystemExit) as error:
            self.check_error(error)
            if any(x.kind != "return" for x in self.waiting[first:]):
                self.refuse_error(error)
            raise
        finally:
            frame.loop_roots, frame.loop_variables = outer
        if jump is not None or otherwise is None:
            return jump
        return self.if_(self.not_(has_broken), otherwise, None, *names)

    def _arrive(
        self, kind: str, first: int, jump: Jump | None, variables: dict[str, Variable]
    ) -> tuple[Jump | None, bool | Number]:
        """At the place that jumps of this kind lead to. Also tells whether one was made."""
        waiting = (i for i in range(first, len(self.waiting)) if self.waiting[i].kind == kind)
        n_kept = next(waiting, None)
        if n_kept is None:
            is_made = jump is not None and jump.kind == kind
            return None if is_made else jump, is_made
        outcome = self.close(n_kept, jump, variables)
        others = {other: flag for other, flag in outcome.jumped.items() if other != kind}
        return self.resume(
            replace(outcome, jumped=others, may_go_on=True), variables
        ), outcome.jumped[kind]

    def _trip(self, body: Side) -> Jump | None:
        first = len(self.waiting)
        if first > _MOST_NESTED:
            self.is_too_deep = True
            self.refuse(
                f"a tensor condition may end this loop after any of over {_MOST_NESTED} trips, "
                "which is too many to unroll; loop over a range or a tensor, or use `while`",
                self.waiting[-1].branch.place,
            )
        return self._arrive("continue", first, body(), self.frames[-1].loop_variables)[0]

    def _may_end(self, first: int) -> bool:
        """Whether a tensor condition may have ended the loop by now."""
        return len(self.waiting) > first

    def _rolls(self) -> bool:
        """Where the loop could as well be unrolled."""
        if not self._unrolls:
            self.could_unroll = True
            self.steps.allow_retry()
        return not self._unrolls

    def _starts_rolled(self, sequence: Sequence) -> bool:
        if isinstance(sequence.length, Number):
            return True
        has_rows = bool(sequence.tensors) or sequence.needs_index
        return (
            has_rows
            and sequence.length > 1
            and (sequence.length > _MOST_ROWS_UNROLLED or self._rolls())
        )

    # Loops in the graph

    def _roll_over(
        self,
        sequence: Sequence,
        start: int,
        body: Callable[[Any], Jump | None],
        otherwise: Side | None,
        may_end_early: bool,
        may_peel: bool = True,
    ) -> Jump | None:
        length = sequence.length
        takes_rows = bool(sequence.tensors) and not (may_end_early or sequence.needs_index)

        def prepare(loop: GraphLoop) -> tuple[Side, Callable[[], Any]]:
            counter = loop.add_state("index", start)

            def trip() -> Jump | None:
                index = counter.read()
                self.set(counter, index + 1)
                self.make_optional(counter.read())
                before = [list.copy(x) for x in sequence.lists]
                jump = body(
                    sequence.item(index, iter(loop.rows)) if takes_rows else sequence.at(index)
                )
                if before != [list.copy(x) for x in sequence.lists]:
                    self.refuse(_CHANGED_LIST)
                return jump

            return trip, lambda: counter.read() < length

        def peeled() -> Jump | None:
            return self._trip(lambda: body(sequence.at(start))) or self._roll_over(
                sequence, start + 1, body, otherwise, may_end_early, may_peel=False
            )

        makes_a_trip = length > start
        if makes_a_trip is False:
            return None
        self.make_optional(makes_a_trip)
        rows = [x[start:] if start else x for x in sequence.whole_rows()] if takes_rows else []
        return self._roll(makes_a_trip, prepare, otherwise, rows, peeled if may_peel else None)

    def _roll(
        self,
        makes_a_trip: bool | Number,
        prepare: Callable[[GraphLoop], tuple[Side, Callable[[], Any]]],
        otherwise: Side | None,
        tensors: list[Tensor],
        peeled: Side | None,
    ) -> Jump | None:
        """`prepare` gives the body and the test. With `tensors`, their rows end the loop.

        `peeled` runs the first trip and then a loop of the rest.
        """
        frame = self.frames[-1]
        variables = frame.loop_variables
        loop = GraphLoop(self, self.watch_outside(frame.loop_roots, variables), makes_a_trip)
        loop.may_peel = peeled is not None
        goes_on = None if tensors else loop.add_state("goes_on", makes_a_trip)
        body, test = prepare(loop)
        flags = {kind: loop.add_output(f"has_{kind}", False) for kind in ("return", "break")}
        result = loop.add_output("result", UNREAD)
        for variable in variables.values():
            loop.carry(variable)

        test_may_fail = False

        def run_body() -> Jump | None:
            nonlocal test_may_fail
            jump = self._trip(body)
            if goes_on is not None and jump is None:
                holds = self.truth(test())
                self.set(goes_on, holds)
                test_may_fail |= holds is not True
            return jump

        def trip() -> None:
            before = read_all(variables)
            if goes_on is not None:
                self.set(goes_on, False)
            outcome = self.run_code(run_body, variables, loop)
            self.assign(variables, before | outcome.variables)
            self.set(result, outcome.result)
            for kind, flag in flags.items():
                self.set(flag, outcome.jumped.get(kind, False))

        before_loop = read_all(variables)
        loop.run(trip, tensors)
        if peeled is not None and loop.must_peel:
            self.assign(variables, before_loop)
            if not isinstance(makes_a_trip, Number):
                return peeled()
            return self.branch(
                makes_a_trip, (peeled, lambda: None), variables, frame.loop_roots, True
            )
        jumped = {kind: flag.read() for kind, flag in flags.items() if flag.read() is not False}
        may_go_on = makes_a_trip is not True or goes_on is None or test_may_fail
        if otherwise is None and jumped.pop("break", None) is not None:
            may_go_on = True
        may_go_on = may_go_on or not jumped
        return self.resume(
            Outcome(jumped, may_go_on, result.read(), read_all(variables), loop.place), variables
        )
