"""The record of eager ops that gradients are worked out from."""

from __future__ import annotations

import contextlib
import itertools
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import anfora  # for `_tensor`, which imports this module and so is looked up late
from anfora import _device, _engine
from anfora._source import current_place

if TYPE_CHECKING:
    from anfora._tensor import Tensor
    from anfora._trace import Attr

is_recording: ContextVar[bool] = ContextVar("is_recording", default=True)
_clock = itertools.count()

Gradients: TypeAlias = Sequence["Tensor | None"]


@contextlib.contextmanager
def recording(is_on: bool) -> Iterator[None]:
    token = is_recording.set(is_on)
    try:
        yield
    finally:
        is_recording.reset(token)


class Origin(NamedTuple):
    """Which output of which node a tensor that requires a gradient is."""

    node: Node
    output: int


def origin_at(node: Node, output: int) -> Origin:
    """`Origin(node, output)`, in half the time."""
    return tuple.__new__(Origin, (node, output))


class Node:
    """As it is, it stands for work that no gradient can pass any more."""

    __slots__ = ("inputs", "time")

    def __init__(self, inputs: Sequence[Origin | None] = ()) -> None:
        self.inputs = inputs
        self.time = next(_clock)

    def pull_back(self, seeds: dict[int, Tensor], wanted: list[bool]) -> Gradients:
        """The gradients of the inputs, from those of the outputs."""
        raise RuntimeError(
            current_place().cite(
                "an earlier backward() has freed what this one needs; pass retain_graph=True to "
                "that one, or detach() what is kept from one step to the next"
            )
        )

    def free(self) -> None:
        """Lets go of the saved values."""


class Leaf(Node):
    """A tensor whose `.grad` gathers its gradients."""

    __slots__ = ("tensor",)

    def __init__(self, tensor: Tensor) -> None:
        super().__init__()
        self.tensor = weakref.ref(tensor)


class OpNode(Node):
    __slots__ = ("_args", "_attrs", "_op", "_result")

    def __init__(
        self,
        inputs: Sequence[Origin | None],
        op: str,
        args: list[_engine.Array | None],
        attrs: dict[str, Attr],
        result: _engine.Array,
    ) -> None:
        self.inputs, self.time = inputs, next(_clock)  # without the cost of super()
        self._op, self._args, self._attrs = op, args, attrs
        self._result: _engine.Array | None = result

    def pull_back(self, seeds: dict[int, Tensor], wanted: list[bool]) -> Gradients:
        """Applies the op's rule with ordinary ops, so that they can be recorded in turn."""
        if self._result is None:
            return super().pull_back(seeds, wanted)
        new, apply = anfora._tensor.Tensor, anfora._tensor.apply
        steps, terms = _engine.recipe(self._op, self._args, self._attrs, self._result.type, wanted)
        saved = zip([*self._args, self._result], [*self.inputs, Origin(self, 0)], strict=True)
        values = [array and new(array, origin) for array, origin in saved] + [seeds[0]]
        with _device.creating_on(self._result.device):
            for step in steps:
                if isinstance(step, tuple):
                    op, args, attrs = step
                    given = (None if i is None else values[i] for i in args)
                    values.append(apply(op, *given, **attrs))
                else:
                    values.append(new(step))
        return [None if term is None else values[term] for term in terms]

    def free(self) -> None:
        self._args, self._result = [], None


def record(
    inputs: Sequence[Origin | None],
    op: str,
    args: list[_engine.Array | None],
    attrs: dict[str, Attr],
    result: _engine.Array,
) -> Origin | None:
    """The origin of an op's result, which is a float. Some of its inputs require a gradient."""
    if not is_recording.get():
        return None
    return origin_at(OpNode(inputs, op, args, attrs, result), 0)


# The origin of a traced tensor that requires a gradient. The trace knows the rest.
TRACED = Origin(Node(), 0)


def history(origin: Origin) -> list[Node]:
    """The nodes that led to a tensor, the earliest first."""
    found, pending = {origin.node}, [origin.node]
    while pending:
        for earlier in pending.pop().inputs:
            if earlier is not None and earlier.node not in found:
                found.add(earlier.node)
                pending.append(earlier.node)
    return sorted(found, key=lambda node: node.time)


def pull_back(
    origin: Origin, seed: Tensor, nodes: list[Node], targets: Iterable[Node], *, frees: bool
) -> dict[Node, Tensor]:
    """The gradient of each of `targets` that gets one. `nodes` is the history of `origin`."""
    ends = set(targets)
    active = set(ends)
    for node in nodes:
        if any(earlier is not None and earlier.node in active for earlier in node.inputs):
            active.add(node)

    seeds: dict[Node, dict[int, Tensor]] = {origin.node: {origin.output: seed}}
    for node in reversed(nodes):
        if node in ends or node not in active or node not in seeds:
            continue
        wanted = [earlier is not None and earlier.node in active for earlier in node.inputs]
        gradients = node.pull_back(seeds.pop(node), wanted)
        for earlier, gradient in zip(node.inputs, gradients, strict=True):
            if earlier is not None and gradient is not None:
                sums = seeds.setdefault(earlier.node, {})
                so_far = sums.get(earlier.output)
                sums[earlier.output] = gradient if so_far is None else so_far + gradient
        if frees:
            node.free()
    return {node: seeds[node][0] for node in ends if node in seeds}
