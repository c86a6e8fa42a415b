"""Tensors under a trace: those from outside, writes to any of them, and which may be the same.

A tensor from outside is never touched. A traced one stands in for it, and the program's caller
writes back what became of that.
"""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from anfora import _device, _dtypes, _engine, _memory, _tape, _trace
from anfora._convert.journal import Journal, Slot, Stale
from anfora._number import Number, step_of, storage_for
from anfora._source import Place, current_place
from anfora._tensor import Tensor, apply, cast_to
from anfora._trace import Attr, Step, Trace

_KINDS: dict[str, type] = {"b": bool, "u": int, "i": int, "f": float}

# The classes and attributes of the exceptions that Asserts stand for, by name.
Raised = dict[str, tuple[type[Exception], dict[str, Any]]]


@dataclass(eq=False)
class External:
    """An input of the program: an argument, a tensor that the code reached, or the grad of one."""

    source: "int | Tensor | External"
    step: Step
    stand_in: Tensor
    role: str | None
    name: str
    seen: bytes | None = None  # its elements, if the conversion has read them
    had_grad: bool | None = None  # if the conversion has asked

    def find(self, arguments: Sequence[Tensor]) -> Tensor:
        if isinstance(self.source, External):
            gradient = self.source.find(arguments)._grad
            assert gradient is not None
            return gradient
        return arguments[self.source] if isinstance(self.source, int) else self.source


class Elements(Slot):
    """Of a tensor that is no view. It holds a tensor that nothing else has, or `Stale`."""

    def __init__(self, state: "State", x: Tensor) -> None:
        assert x._birth is not None
        super().__init__(("elements", id(x)), state.name_of(x), x._birth.time)
        self.state, self.tensor = state, x

    def read(self) -> Tensor | Stale:
        stale = self.state.stale.get(id(self.tensor))
        return stale[1] if stale else self.state.twin(self.tensor)

    def write(self, value: Tensor | Stale) -> None:
        x = self.tensor
        x._version += 1
        self.state.stale.pop(id(x), None)
        if isinstance(value, Stale):
            self.state.stale[id(x)] = x, value
            return
        x._value = value._value
        if x.is_leaf:
            self.state.leaves[self.state.id_of_unseen(x)] = x
        else:
            x._origin = value._origin and _tape.TRACED

    def holds(self, value: Any) -> bool:
        now = self.read()
        if isinstance(now, Stale) or isinstance(value, Stale):
            return now is value
        return now._value is value._value and bool(now._origin) == bool(value._origin)


class State(Trace):
    def __init__(self, name: str, volatile: Container[int]) -> None:
        """`volatile` has the ids of tensors that are known to change between calls."""
        super().__init__(name)
        self.arguments: Sequence[Tensor] = ()  # of the call that is being converted
        self.journals: list[Journal] = []
        self.externals: dict[int, External] = {}  # by the id of the stand-in
        self.tensor_names: dict[int, str] = {}
        self.leaves: dict[int, Tensor] = {}  # by each step that they have been
        self.stale: dict[int, tuple[Tensor, Stale]] = {}
        self.written: list[Tensor] = []
        self.raised: Raised = {}
        self.n_effects = 0
        self._volatile = volatile
        self._captured: dict[int, External] = {}  # by the id of the tensor itself
        self._sources: dict[int, list[Tensor]] = {}  # what a tensor may be, depending on the run
        self._choices: dict[int, list[Tensor]] = {}  # the reverse

    def tick(self) -> int:
        self.now = self.now._replace(time=self.now.time + 1)
        return self.now.time

    def set(self, slot: Slot, value: object) -> None:
        if self.journals:
            self.journals[-1].note(slot)
        slot.write(value)

    def make_optional(self, value: object) -> None:
        """For our own bookkeeping, which is left out of the graph unless it is needed."""
        if (step := step_of(value)) is not None:
            self.steps.make_optional(step.id)

    # Tensors from outside

    def add_external(
        self,
        source: int | Tensor | External,
        name: str,
        like: Tensor,
        dims: tuple[int | str | None, ...],
        place: Place,
    ) -> External:
        step = Step(self, self.steps.add_input((_dtypes.code(like.dtype), dims)), place)
        x = Tensor(step)
        x._birth = self.now._replace(time=-1)
        self.device = _device.among([self.device, like.device])
        with _trace.using(None):
            role = like._gradient_role
        if role == "leaf":
            x._origin, self.leaves[step.id] = _tape.Origin(_tape.Leaf(x), 0), x
        elif role is not None:
            x._origin = _tape.TRACED
        if name:
            self.steps.label(step.id, name)
        self.externals[id(x)] = External(source, step, x, role, name)
        return self.externals[id(x)]

    def is_own(self, x: Tensor) -> bool:
        return x._birth is not None and x._birth.trace_token is self.now.trace_token

    def name_of(self, x: Tensor) -> str:
        external = self.externals.get(id(x))
        return external.name if external and external.name else "a tensor"

    def stand_in(self, x: Tensor) -> Tensor:
        if self.is_own(x):
            return x
        if isinstance(x._value, Step):
            _trace.refuse_escaped(x._value)
        if id(x) not in self._captured:
            name = self.tensor_names.get(id(x), "")
            self._captured[id(x)] = self.add_external(x, name, x, x._dims, current_place())
        return self._captured[id(x)].stand_in

    # Reading

    def current(self, x: Tensor) -> Tensor:
        x = self.stand_in(x)
        if self.stale and (stale := self.stale.get(id(_memory.root_of(x)))):
            self.refuse(
                f"this tensor may be the one that is written at {stale[1].place.file}:"
                f"{stale[1].place.line}, depending on a tensor condition or a loop; copy() one"
            )
        return _memory.current(x)

    def id_of_tensor(self, x: Tensor) -> int:
        return self.id_of(self.current(x)._value)

    def id_of_unseen(self, x: Tensor) -> int:
        return x._value.id if isinstance(x._value, Step) else self.id_of(x._value)

    def twin(self, x: Tensor) -> Tensor:
        """Another tensor with the value that `x` has now."""
        other = Tensor(x._value, x._origin and _tape.TRACED)
        other._birth, other._dims = self.now, x._dims
        return other

    def is_traced(self, value: object) -> bool:
        """Whether a tensor's or a number's value is left to run time."""
        if step_of(value) is not None or not isinstance(value, Tensor) or self.is_own(value):
            return step_of(value) is not None
        external = self._captured.get(id(value))
        has_changed = external is not None and self.current(value)._value is not external.step
        return has_changed or id(value) in self._volatile

    def read(self, x: Tensor, reader: str) -> _engine.Array:
        value = self.current(x)._value
        if isinstance(value, _engine.Array):
            return value
        external = self._captured.get(id(x))
        if external is None or value is not external.step:
            way_out = "; in code that is not converted, use af.cond" if reader == "bool()" else ""
            self.refuse(f"{reader} needs a value that is not known until the program runs{way_out}")
        with _trace.using(None):
            array = _memory.array_to_keep(x)
            if external.seen is None:  # so a write between two reads counts as a change
                external.seen = _memory.as_numpy(array, x).tobytes()
            return array

    def scalar(self, x: Tensor, reader: str) -> Tensor:
        """The only element, with no dimensions."""
        if any(dim not in (1, None) for dim in x._dims):
            cause = f"{reader} needs a tensor of one element, not one of shape {x._dims}"
            self.fail(ValueError, cause, self.id_of(apply("Identity", x)._value))
        with _tape.recording(False):
            return x.reshape().copy() if x.ndim > 0 else x.copy()

    def item(self, x: Tensor) -> Number | float:
        if not self.is_traced(x):
            return x._read_element(".item()")  # type: ignore[no-any-return]
        kind = _KINDS[x.dtype.kind]
        return Number(cast_to(self.scalar(x, ".item()"), storage_for([kind])), [kind])

    # Ops

    def _cut(self, x: Tensor) -> Step:
        return self.record("StopGradient", [x._value], {})

    def apply(self, op: str, args: Sequence[Tensor | None], attrs: dict[str, Attr]) -> Tensor:
        tensors = [None if x is None else self.current(x) for x in args]
        is_recorded = _tape.is_recording.get()
        values = [
            None if x is None else x._value if is_recorded or not x._origin else self._cut(x)
            for x in tensors
        ]
        result = Tensor(self.record(op, values, attrs))
        if (
            is_recorded
            and result.dtype.kind == "f"
            and any(x is not None and x._origin for x in tensors)
        ):
            result._origin = _tape.TRACED
        return result

    def copy(self, x: Tensor) -> Tensor:
        x = self.current(x)
        result = self.twin(x)
        if x._origin and not _tape.is_recording.get():
            result._value, result._origin = self._cut(x), None
        return result

    # Writing

    def note_sources(self, x: Tensor, sources: Iterable[Tensor]) -> None:
        """In an eager run, `x` would be one of `sources`, or hold their memory."""
        for source in sources:
            root = _memory.root_of(self.stand_in(source))
            self._sources.setdefault(id(x), []).append(root)
            self._choices.setdefault(id(root), []).append(x)

    def family(self, x: Tensor) -> dict[int, Tensor]:
        """The roots that `x` may be."""
        return _closure([_memory.root_of(self.stand_in(x))], self._sources)

    def store(self, root: Tensor, value: Tensor) -> None:
        with _tape.recording(_tape.is_recording.get() and not root.is_leaf):
            value = self.copy(value)
        if root.is_leaf:  # its gradient is taken at its step, which must be its alone
            value._value = self._cut(value)
        family = self.family(root)
        for other in _closure(family.values(), self._choices).values():
            if other is not root and id(other) in self.externals:
                self.refuse(
                    f"this may write to '{self.name_of(other)}', depending on a tensor condition "
                    "or a loop; write to a copy(), or to that tensor itself"
                )
            # What a side that has been left chose is joined later, or has been.
            if other is not root and self.steps.sees(self.id_of_unseen(other)):
                self.set(Elements(self, other), Stale(current_place()))
        self.written += family.values()
        self.n_effects += 1
        self.set(Elements(self, root), value)


def _closure(tensors: Iterable[Tensor], links: dict[int, list[Tensor]]) -> dict[int, Tensor]:
    found = {id(x): x for x in tensors}
    pending = list(found)
    for key in pending:
        for other in links.get(key, ()):
            if id(other) not in found:
                found[id(other)] = other
                pending.append(id(other))
    return found
