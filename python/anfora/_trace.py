"""The trace that ops are recorded in, rather than run, while a function is being converted."""

from __future__ import annotations

import contextlib
import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, Protocol

from anfora import _engine
from anfora._source import Place, current_place, is_library

if TYPE_CHECKING:
    from anfora._number import Number
    from anfora._tensor import Tensor

Attr = int | float | str | tuple[int, ...]


_NUMPY_VIEWS = {"Reshape", "Transpose", "Slice", "Gather", "Squeeze", "Unsqueeze"}
_INDEXING = ("Gather", "Scatter")
_TAKE_INDEXES = (*_INDEXING, "Reshape", "Expand", "ConstantOfShape", "Range", "ArgTopK")


class ConversionError(RuntimeError):
    """`to_static` can't be sure to give the answer that the function gives eagerly."""

    __module__ = "anfora"


class Birth(NamedTuple):
    """When a tensor was made. The time goes on with each branch and loop."""

    trace_token: object
    time: int


class Step(NamedTuple):
    """A value that is only known when the program runs."""

    trace: Trace
    id: int
    place: Place


class Handler(NamedTuple):
    """A `try` or `suppress` that the running code is inside."""

    catches: Callable[[type[Exception]], object]
    place: Place


class Trace(ABC):
    keeps_modules = False  # whether those that are made under it serve all its runs

    def __init__(self, name: str) -> None:
        self.steps = _engine.Trace(name)
        self.scope = name
        self.device = "cpu"  # or the first other one that the code has met
        self.requested_device = "cpu"  # or one that it has asked for, and no input was on
        self.now = Birth(object(), 0)
        self._constants: dict[_engine.Array, int] = {}
        self.handlers: list[Handler] = []
        self.views: dict[int, set[int]] = {}  # the inputs that NumPy might share a step with
        self.updates: dict[int, Place] = {}  # the inputs that NumPy's `+=` might change
        self.chosen: dict[int, object] = {}  # by id, what stands for one of two objects
        self._place: Place | None = None
        self._failure: Exception | None = None

    @abstractmethod
    def call(self, target: Callable[..., Any]) -> Callable[..., Any]:
        """What to call in place of `target`, so that it is converted and becomes a graph."""

    # What tensors ask of it. See `_convert.state`.

    @abstractmethod
    def stand_in(self, x: Tensor) -> Tensor: ...
    @abstractmethod
    def current(self, x: Tensor) -> Tensor: ...
    @abstractmethod
    def apply(self, op: str, args: Sequence[Tensor | None], attrs: dict[str, Attr]) -> Tensor: ...
    @abstractmethod
    def copy(self, x: Tensor) -> Tensor: ...
    @abstractmethod
    def read(self, x: Tensor, reader: str) -> _engine.Array: ...
    @abstractmethod
    def item(self, x: Tensor) -> Number | float: ...
    @abstractmethod
    def store(self, root: Tensor, value: Tensor) -> None: ...
    @abstractmethod
    def set_requires_grad(self, x: Tensor, wanted: bool) -> None: ...
    @abstractmethod
    def grad_of(self, x: Tensor) -> Tensor | None: ...
    @abstractmethod
    def set_grad(self, x: Tensor, gradient: Tensor | None) -> None: ...
    @abstractmethod
    def if_present(self, x: Tensor | None, use: Callable[[Tensor], object]) -> None: ...
    @abstractmethod
    def note_new_state(self) -> None: ...
    @abstractmethod
    def backward(self, y: Tensor, retain_graph: bool) -> None: ...
    @abstractmethod
    def watch(self, x: Tensor) -> Tensor: ...
    @abstractmethod
    def gradients(self, y: Tensor, watched: list[Tensor]) -> tuple[Tensor, list[Tensor]]: ...

    # Steps

    def move_to(self, place: Place) -> None:
        """Says where the next steps come from."""
        self.steps.set_place(self.scope, os.fsencode(place.file), place.line, place.text)

    @contextlib.contextmanager
    def at(self, place: Place) -> Iterator[None]:
        """For ops that stand for a line that is no longer running."""
        self._place = place
        try:
            yield
        finally:
            self._place = None

    def id_of(self, value: _engine.Array | Step) -> int:
        if isinstance(value, _engine.Array):
            if value not in self._constants:
                self._constants[value] = self.steps.add_constant(value)
            return self._constants[value]
        if value.trace is not self or not self.steps.sees(value.id):
            refuse_escaped(value)
        return value.id

    def record(
        self, op: str, args: Sequence[_engine.Array | Step | None], attrs: dict[str, Attr]
    ) -> Step:
        self.raise_failure()
        ids = [None if arg is None else self.id_of(arg) for arg in args]
        place = self._place or current_place()
        if self.handlers and self._may_fail_later(op, args):
            self.refuse_if_caught(IndexError if op.startswith(_INDEXING) else ValueError)
        self.move_to(place)
        try:
            step = Step(self, self.steps.add_op(op, ids, attrs), place)
        except (ValueError, NotImplementedError) as error:
            self._failure = error
            raise
        if op in _NUMPY_VIEWS and ids[0] is not None:
            self.add_view(step.id, ids[0])
        return step

    def add_view(self, view: int, *bases: int) -> None:
        self.views[view] = {index for base in bases for index in self.views.get(base, ())}

    def note_update(self, value: Step) -> None:
        for index in self.views.get(value.id, ()):
            self.updates.setdefault(index, current_place())

    def _may_fail_later(self, op: str, args: Sequence[_engine.Array | Step | None]) -> bool:
        """Whether the op needs sizes or values that only a run can check."""
        types = {i: self.steps.type_of(x.id) for i, x in enumerate(args) if isinstance(x, Step)}
        if op != "Shape" and any(None in dims for _, dims in types.values()):
            return True
        has_integers = any(i > 0 and code[0] in "iu" for i, (code, _) in types.items())
        return has_integers and (op in ("Div", "Mod", "Pow") or op.startswith(_TAKE_INDEXES))

    def refuse_if_caught(self, kind: type[Exception], blamed: Place | None = None) -> None:
        for catches, place in self.handlers:
            if catches(kind):
                self.refuse(
                    f"this may raise {kind.__name__} when the program runs, where the handler for "
                    f"{place.file}:{place.line} can't catch it; test for the cause with `if`",
                    blamed,
                )

    def raise_failure(self, passing: BaseException | None = None) -> None:
        """A failure is final. Unless it is the exception `passing`, the code has caught it."""
        if self._failure is None:
            return
        if self._failure is not passing and not isinstance(self._failure, ConversionError):
            self._failure = ConversionError(
                "the function catches an op's error, which can't be converted; test for the cause "
                f"with `if` instead. The error is: {self._failure}"
            )
        raise self._failure

    def fail(self, kind: type[Exception], message: str, blamed: int | None = None) -> NoReturn:
        self.raise_failure()
        report = self.steps.report_failure(os.fsencode(message), blamed)
        # The blamed node's text comes first there, and means nothing to Python's user.
        self._failure = kind(report[max(report.find(message.partition("\n")[0]), 0) :])
        raise self._failure

    def refuse(self, cause: str, place: Place | None = None) -> NoReturn:
        self.fail(ConversionError, (place or self._place or current_place()).cite(cause))


active: ContextVar[Trace | None] = ContextVar("trace", default=None)


class Watcher(Protocol):
    """Hears of eager work. Under one, static functions run eagerly too."""

    def note_op(
        self, op: str, args: Sequence[Tensor | None], attrs: dict[str, Attr], result: _engine.Array
    ) -> None: ...
    def note_write(self, x: Tensor, value: Tensor) -> None: ...


watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@contextlib.contextmanager
def using(trace: Trace | None) -> Iterator[None]:
    """With None, ops run eagerly: for making tensors that outlive a trace, such as weights."""
    token = active.set(trace)
    try:
        yield
    finally:
        active.reset(token)


def making_state() -> contextlib.AbstractContextManager[None]:
    """Around the making of weights, or of an optimizer's tensors."""
    trace = active.get()
    if trace is not None:
        trace.note_new_state()
    return using(None)


def callee(function: Callable[..., Any]) -> Callable[..., Any]:
    """How our own code calls the user's, so that it is converted under a trace."""
    trace = active.get()
    return function if trace is None else trace.call(function)


def if_present(x: Tensor | None, use: Callable[[Tensor], object]) -> None:
    """Our own code's `if x is not None`, which under a trace may be a tensor condition."""
    trace = active.get()
    if trace is not None:
        trace.if_present(x, use)
    elif x is not None:
        use(x)


def refuse(cause: str) -> NoReturn:
    trace = active.get()
    if trace is not None:
        trace.refuse(cause)
    raise ConversionError(current_place().cite(cause))


def check_repr() -> None:
    """In the `__repr__` of a traced value, which a debugger may show but code must not keep."""
    if active.get() is not None and not is_library(sys._getframe(2).f_globals.get("__name__")):
        refuse("this text needs a value that is not known until the program runs; print() it")


def refuse_escaped(value: Step) -> NoReturn:
    refuse(
        f"the traced tensor made at {value.place.file}:{value.place.line} has escaped from its "
        "branch, function or Program, and has no value here; return it or fetch it instead"
    )
