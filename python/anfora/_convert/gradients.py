"""Gradients under a trace, which become Grad nodes, and the `.grad` of its tensors."""

from abc import abstractmethod
from collections.abc import Container
from typing import Any, NamedTuple

from anfora import _tape, _trace, _tree
from anfora._autograd import filled
from anfora._convert.forms import UNREAD
from anfora._convert.journal import Slot
from anfora._convert.state import State
from anfora._number import Number
from anfora._source import current_place
from anfora._tensor import Tensor, apply, tensor


class Grad(NamedTuple):
    """A tensor's `.grad`, of which a tensor condition may decide whether it is None."""

    is_set: bool | Number
    value: Any


class GradSlot(Slot):
    def __init__(self, owner: "Gradients", x: Tensor) -> None:
        assert x._birth is not None
        super().__init__(("grad", id(x)), f"{owner.name_of(x)}.grad", x._birth.time)
        self.owner, self.tensor = owner, x

    def read(self) -> Grad:
        known = self.owner.grads.get(id(self.tensor))
        return known[1] if known else self.owner.first_grad(self.tensor)

    def write(self, value: Grad) -> None:
        self.owner.grads[id(self.tensor)] = self.tensor, value

    def holds(self, value: Grad) -> bool:
        return all(map(_tree.is_same, self.read(), value))


class Gradients(State):
    def __init__(self, name: str, volatile: Container[int]) -> None:
        super().__init__(name, volatile)
        self.grads: dict[int, tuple[Tensor, Grad]] = {}  # those that were assigned
        self.trip_inputs: list[Tensor] = []  # the states and rows of the loops being traced
        self.watched: list[int] = []  # the steps that the running `af.grad`s differentiate by
        self.freed: list[int] = []  # the leaves that a backward() has freed the way to
        self._first_grads: dict[int, Grad] = {}

    @abstractmethod
    def maybe_grad(self, name: str, is_set: Number, gradient: Tensor) -> Tensor:
        """What stands for a `.grad` that is None on some runs."""

    def first_grad(self, x: Tensor) -> Grad:
        """What it is when the program starts."""
        external = self.externals.get(id(x))
        if external is None:
            return Grad(False, UNREAD)
        if id(x) not in self._first_grads:
            given, first = external.find(self.arguments)._grad, Grad(False, UNREAD)
            external.had_grad = given is not None
            if given is not None:
                name = f"{external.name}.grad"
                added = self.add_external(external, name, given, x._dims, current_place())
                first = Grad(True, added.stand_in)
            self._first_grads[id(x)] = first
        return self._first_grads[id(x)]

    def _grad_slot(self, x: Tensor) -> GradSlot:
        x = self.stand_in(x)
        if any(other.is_leaf for other in self.family(x).values() if other is not x):
            self.refuse("a tensor condition or a loop chose this tensor, so its .grad is not known")
        return GradSlot(self, x)

    def grad_of(self, x: Tensor) -> Tensor | None:
        slot = self._grad_slot(x)
        is_set, value = slot.read()
        if isinstance(is_set, Number):
            return self.maybe_grad(slot.name, is_set, value)
        return value if is_set else None

    def set_grad(self, x: Tensor, gradient: Tensor | None) -> None:
        self.n_effects += 1
        self.set(
            self._grad_slot(x), Grad(False, UNREAD) if gradient is None else Grad(True, gradient)
        )

    def set_requires_grad(self, x: Tensor, wanted: bool) -> None:
        x = self.stand_in(x)
        if not self._is_local(x):
            self.refuse(
                "requires_grad can be set only on a tensor that is made in the same branch or "
                "trip; use af.tensor(x, requires_grad=True)"
            )
        x._value, x._lens = self._cut(self.current(x)), None
        x._version += 1
        x._origin = _tape.Origin(_tape.Leaf(x), 0) if wanted else None
        if wanted:
            self.leaves[x._value.id] = x

    def _add_grad(self, subject: int, sources: list[int]) -> list[Tensor]:
        place = current_place()
        self.move_to(place)
        parts = self.steps.add_grad(
            f"{self.scope.replace('/', '.')}.differentiated", subject, sources
        )
        return [Tensor(_trace.Step(self, part, place), _tape.TRACED) for part in parts]

    def backward(self, y: Tensor, retain_graph: bool) -> None:
        leaves = {step: x for step, x in self.leaves.items() if x.is_leaf}
        outside = {x.step.id: x.name for x in self.externals.values() if x.role == "computed"}
        trips = [self.id_of_unseen(x) for x in self.trip_inputs if x._origin]
        subject = self.id_of_tensor(y)
        sources = self.steps.find_sources(subject, [*dict.fromkeys([*leaves, *outside, *trips])])
        for source in sources:
            if source in outside:
                self.refuse(
                    f"backward() would go on through '{outside[source]}', which was computed "
                    "outside this function; detach() it, or call backward() outside"
                )
            if source not in leaves or not self.steps.sees(source):
                self.refuse(
                    "backward() would go into another trip of a loop, or a leaf that a branch or "
                    "a trip has made or written; detach() what is carried over"
                )
        self.freed += [] if retain_graph else sources
        if not sources:
            return
        value, *gradients = self._add_grad(subject, sources)
        if self.is_own(y) and y._lens is None and not y.is_leaf and self._is_local(y):
            y._value = value._value  # so that the forward pass need not stand twice
        for source, gradient in zip(sources, gradients, strict=True):
            self.steps.name(
                self.id_of(gradient._value), f"{self.name_of(leaves[source])}.grad", False
            )
            is_set, so_far = GradSlot(self, leaves[source]).read()
            if isinstance(is_set, Number):
                so_far = apply("Where", is_set.stored, so_far, tensor(0, so_far.dtype))
            self.set_grad(leaves[source], gradient.copy() if is_set is False else so_far + gradient)

    def _is_local(self, x: Tensor) -> bool:
        """Whether it was made under the present conditions."""
        return x._birth is not None and x._birth.time >= (
            self.journals[-1].time if self.journals else 0
        )

    def gradients(self, y: Tensor, watched: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        subject, steps = self.id_of_tensor(y), [self.id_of_tensor(x) for x in watched]
        sources = self.steps.find_sources(subject, steps)
        value, *found = self._add_grad(subject, sources) if sources else [y]
        by_step = dict(zip(sources, found, strict=True))
        # As in eager mode, they require a gradient only if someone else's may pass through them.
        others = [*self.leaves, *(x for x in self.watched if x not in steps)]
        others += [x.step.id for x in self.externals.values() if x.role]
        others += [self.id_of_unseen(x) for x in self.trip_inputs if x._origin]
        is_nested = bool(self.steps.find_sources(subject, others))
        self.watched = [x for x in self.watched if x not in steps]
        with _tape.recording(is_nested and _tape.is_recording.get()):
            pairs = zip(watched, steps, strict=True)
            return value.copy(), [
                by_step[i].copy() if i in by_step else filled(x, 0) for x, i in pairs
            ]

    def watch(self, x: Tensor) -> Tensor:
        watched = apply("Identity", x)
        watched._origin = _tape.TRACED
        self.watched.append(self.id_of(watched._value))
        self.steps.make_optional(self.watched[-1])
        return watched
