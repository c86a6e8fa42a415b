"""The trace that ops are recorded in, rather than run, while a function is being converted."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple, NoReturn

from anfora import _engine
from anfora._source import Place, current_place

Attr = int | str | tuple[int, ...]


class ConversionError(RuntimeError):
    """`to_static` can't be sure to give the answer that the function gives eagerly."""

    __module__ = "anfora"


class Step(NamedTuple):
    """A value that is only known when the program runs."""

    trace: "Trace"
    id: int
    place: Place


class Trace(ABC):
    def __init__(self, name: str) -> None:
        self.steps = _engine.Trace(name)
        self.scope = name
        self.constant_names: dict[_engine.Array, str] = {}
        self._constants: dict[_engine.Array, int] = {}
        self._failure: Exception | None = None

    @abstractmethod
    def call(self, target: Callable[..., Any]) -> Callable[..., Any]:
        """What to call in place of `target`, so that it is converted and becomes a graph."""

    def move_to(self, place: Place) -> None:
        """Says where the next steps come from."""
        self.steps.set_place(self.scope, os.fsencode(place.file), place.line, place.text)

    def id_of(self, value: _engine.Array | Step) -> int:
        if isinstance(value, _engine.Array):
            if value not in self._constants:
                name = self.constant_names.get(value)
                self._constants[value] = self.steps.add_constant(name, value)
            return self._constants[value]
        if value.trace is not self or not self.steps.sees(value.id):
            refuse_escaped(value)
        return value.id

    def record(self, op: str, args: Sequence[_engine.Array | Step], attrs: dict[str, Attr]) -> Step:
        self.raise_failure()
        ids, place = [self.id_of(arg) for arg in args], current_place()
        self.move_to(place)
        try:
            return Step(self, self.steps.add_op(op, ids, attrs), place)
        except (ValueError, NotImplementedError) as error:
            self._failure = error
            raise

    def raise_failure(self) -> None:
        """A failure is final, even if the code being converted catches it."""
        if self._failure is not None:
            raise self._failure

    def fail(self, kind: type[Exception], message: str, blamed: int | None = None) -> NoReturn:
        self.raise_failure()
        self._failure = kind(self.steps.report_failure(os.fsencode(message), blamed))
        raise self._failure

    def refuse(self, cause: str, place: Place | None = None) -> NoReturn:
        self.fail(ConversionError, (place or current_place()).cite(cause))


active: ContextVar[Trace | None] = ContextVar("trace", default=None)


def refuse(cause: str) -> NoReturn:
    trace = active.get()
    if trace is not None:
        trace.refuse(cause)
    raise ConversionError(current_place().cite(cause))


def refuse_escaped(value: Step) -> NoReturn:
    refuse(
        f"the traced tensor made at {value.place.file}:{value.place.line} has escaped from its "
        "branch or from to_static, and has no value here; return it instead"
    )
