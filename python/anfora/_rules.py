"""Runs a rule's function on one match, and turns what it returns into steps for the engine."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from anfora import _device, _engine, _memory, _tape, _trace
from anfora._convert.state import State
from anfora._source import current_place
from anfora._tensor import Tensor, as_tensor
from anfora._trace import Attr, Step


@dataclass(frozen=True)
class Declined:
    reason: str


class RuleTrace(State):
    """Ops on the graph's values are recorded. Those on constants alone are computed at once."""

    def __init__(self, name: str) -> None:
        super().__init__(name, ())
        self.steps.allow_retry()  # the failed graph is the compilation's, not this one
        self.producers: dict[_engine.Array | Step, tuple[str | None, dict[str, Attr]]] = {}
        self._numbers: dict[_engine.Array | Step, int] = {}  # the arguments, then the recipe
        self._n_arguments = 0
        self._recipe: list[_engine._RecipeStep] = []
        self._outsiders: dict[int, tuple[Tensor, Tensor]] = {}  # by id: each, and its stand-in

    def _own(self, value: _engine.Array | Step) -> Tensor:
        x = Tensor(value)
        x._birth = self.now
        return x

    def add_argument(self, matched: "_engine._Matched | None") -> Tensor | None:
        self._n_arguments += 1
        if matched is None:
            return None
        type_, constant, op, attrs = matched
        value = constant or Step(self, self.steps.add_input(type_), current_place())
        self._numbers[value] = self._n_arguments - 1
        self.producers[value] = op, attrs
        x = self._own(value)
        x._is_read_only = True  # a constant's memory is the program's
        return x

    def _append(self, value: _engine.Array | Step, step: "_engine._RecipeStep") -> None:
        self._numbers[value] = self._n_arguments + len(self._recipe)
        self._recipe.append(step)

    def _number(self, value: _engine.Array | Step) -> int:
        if isinstance(value, _engine.Array) and value not in self._numbers:
            self._append(value, value)
        return self._numbers[value]

    def finish(self, result: Tensor) -> "_engine._Verdict":
        self.raise_failure()
        return self._recipe, self._number(self.current(result)._value)

    def stand_in(self, x: Tensor) -> Tensor:
        """A tensor from outside is a constant, with the elements that it has now."""
        if self.is_own(x):
            return x
        if id(x) not in self._outsiders:
            with _trace.using(None):
                self._outsiders[id(x)] = x, self._own(_memory.array_of(x).to(_device.CPU).share())
        return self._outsiders[id(x)][1]

    def apply(self, op: str, args: Sequence[Tensor | None], attrs: dict[str, Attr]) -> Tensor:
        values = [None if x is None else self.current(x)._value for x in args]
        arrays = [value for value in values if not isinstance(value, Step)]
        if len(arrays) == len(values):
            return self._own(_engine.evaluate(op, arrays, attrs))
        step = self.record(op, values, attrs)
        self._append(step, (op, [None if x is None else self._number(x) for x in values], attrs))
        self.producers[step] = op, attrs
        return Tensor(step)

    def read(self, x: Tensor, reader: str) -> _engine.Array:
        if self.is_traced(x):
            self.refuse(
                f"{reader} needs elements, and a rule sees only those of constants; "
                "ask passes.is_constant() first, or choose with ops.where()"
            )
        return super().read(x, reader)

    def call(self, target: Callable[..., Any]) -> Callable[..., Any]:
        return target

    def if_present(self, x: Tensor | None, use: Callable[[Tensor], object]) -> None:
        if x is not None:
            use(x)

    def note_new_state(self) -> None:
        """New weights are constants too."""

    def _refuse_gradients(self, *args: object, **kwargs: object) -> NoReturn:
        self.refuse("a rule can't take gradients")

    set_requires_grad = grad_of = set_grad = backward = watch = gradients = _refuse_gradients


def run_rule(
    name: str,
    function: Callable[..., object],
    parameters: Sequence[str],
    matched: "list[_engine._Matched | None]",
) -> "_engine._Verdict":
    trace = RuleTrace(name)
    with _trace.using(trace), _tape.recording(False):
        result = function(**dict(zip(parameters, map(trace.add_argument, matched), strict=True)))
        if result is None or isinstance(result, Declined):
            return None if result is None else result.reason
        if not hasattr(result, "__array__"):
            raise TypeError(
                f"the rule {name} must return a tensor, None or passes.decline(), "
                f"not {type(result).__name__}"
            )
        return trace.finish(as_tensor(result))
