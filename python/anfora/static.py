"""Explicit graphs: declare the inputs, build a program with the usual layers and ops, and run it.

program = af.static.Program()
with program:
    x = af.static.data("x", [None, 10])
    loss = net(x).mean()
    optimizer.minimize(loss)
[value] = af.static.Executor().run(program, feed={"x": batch}, fetch_list=[loss])
"""

import copy
from collections.abc import Mapping, Sequence
from contextvars import Token
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from anfora import _device, _dtypes, _memory, _trace
from anfora._convert.conversion import Conversion
from anfora._convert.flow import Frame
from anfora._convert.linked import Ending, Linked
from anfora._convert.signature import InputSpec, check_input
from anfora._convert.snapshot import Snapshot
from anfora._exchange import asarray
from anfora._number import Number, step_of
from anfora._source import current_place
from anfora._tensor import Tensor, tensor

__all__ = ["Executor", "Program", "data"]


class _Builder(Conversion):
    keeps_modules = True

    def __init__(self) -> None:
        super().__init__("program", Snapshot([]))
        self.frames.append(Frame("program", []))
        self.specs: dict[str, InputSpec] = {}
        self.program: Program

    def forget_failure(self) -> None:
        """So that a notebook's cell can be corrected. One inside a branch leaves that open."""
        if not self.journals:
            self._failure = None

    def set_requires_grad(self, x: Tensor, wanted: bool) -> None:
        """A leaf that is made from data is a weight, and outlives each run."""
        if step_of(x) is not None or self.conditions:
            super().set_requires_grad(x, wanted)
            return
        with _trace.using(None):
            x._birth, x.requires_grad = None, wanted


class Program:
    """A graph. Within `with program:`, ops and layers add to it instead of running."""

    def __init__(self) -> None:
        self._builder = _Builder()
        self._builder.program = self
        self._is_clone = False
        self._ending = Ending.of(self._builder)
        self._linked: dict[tuple[int, ...], Linked] = {}  # by what is fetched
        self._tokens: list[Token[_trace.Trace | None]] = []

    def __enter__(self) -> Self:
        if self._is_clone:
            raise RuntimeError(
                "a clone can't be added to; add to the program that it was made from"
            )
        self._builder.forget_failure()
        self._tokens.append(_trace.active.set(self._builder))
        return self

    def __exit__(self, kind: object, *error: object) -> None:
        try:
            if kind is None:
                self._builder.check_copies()
                self._builder.check_escapes()
                self._ending, self._linked = Ending.of(self._builder), {}
        finally:
            _trace.active.reset(self._tokens.pop())

    def clone(self) -> "Program":
        """The program as it is so far, on the same weights: one without the update, say."""
        clone = copy.copy(self)
        clone._is_clone, clone._linked, clone._tokens = True, {}, []
        if self._tokens:
            clone._ending = Ending.of(self._builder)
        return clone

    def _link(self, fetched: Sequence[Tensor]) -> Linked:
        with _trace.using(self._builder):
            results = [self._ending.result_for(self._builder, x) for x in fetched]
        key = tuple(result.step for result in results)
        if key not in self._linked:
            self._builder.move_to(current_place())
            self._linked[key] = Linked(self._builder, results, self._ending, is_whole=False)
        return self._linked[key]


def data(name: str, shape: Sequence[int | None], dtype: DTypeLike = _dtypes.float32) -> Tensor:
    """Declares an input of the program that is being built. A dimension of None takes any size."""
    builder, spec = _trace.active.get(), InputSpec(shape, dtype)
    if not isinstance(builder, _Builder):
        raise RuntimeError(
            current_place().cite("data() belongs inside `with af.static.Program():`")
        )
    if name in builder.specs:
        raise ValueError(current_place().cite(f"the program already has an input '{name}'"))
    dims = tuple(f"{name}.{i}" if dim is None else dim for i, dim in enumerate(spec.shape))
    like = tensor(0, spec.dtype)
    builder.arguments = [*builder.arguments, like]
    builder.specs[name] = spec
    return builder.add_external(len(builder.specs) - 1, name, like, dims, current_place()).stand_in


def _program_of(fetched: Sequence[Tensor]) -> Program:
    for step in filter(None, map(step_of, fetched)):
        if isinstance(step.trace, _Builder):
            return step.trace.program
    raise ValueError(current_place().cite("say which program to run, or fetch one of its tensors"))


def _as_input(name: str, value: ArrayLike, spec: InputSpec) -> Tensor:
    x = asarray(value, None if isinstance(value, Tensor | np.ndarray) else spec.dtype)
    check_input(name, x, spec)
    return x


class Executor:
    """Runs programs on a device, or on that of their weights."""

    def __init__(self, device: str = "cpu") -> None:
        self.device = _device.check(device)

    def run(
        self,
        program: Program | Mapping[str, ArrayLike] | None = None,
        feed: Any = None,
        fetch_list: Sequence[Tensor | Number] = (),
    ) -> list[np.ndarray]:
        """Gives the fetched values, and makes the program's updates.

        Only the inputs that are needed must be fed. `run(feed, fetch_list)` takes the program that
        the fetched tensors belong to.
        """
        if isinstance(program, Mapping):
            program, feed, fetch_list = None, program, fetch_list if feed is None else feed
        if _trace.active.get() is not None:
            raise RuntimeError(
                current_place().cite("a program runs after its `with` block, not in it")
            )
        if isinstance(fetch_list, Tensor) or not all(
            isinstance(x, Tensor | Number) for x in fetch_list
        ):
            raise TypeError(
                current_place().cite("fetch_list must be a list of the program's tensors")
            )
        fetched = [x.stored if isinstance(x, Number) else x for x in fetch_list]
        program, feed = program or _program_of(fetched), feed or {}
        linked, specs = program._link(fetched), program._builder.specs
        needed = [x.name for x in linked.inputs if isinstance(x.source, int)]
        for name in (*feed, *needed):
            if name not in specs or name not in feed:
                cause = f"'{name}' must be fed" if name in specs else f"there is no input '{name}'"
                raise ValueError(
                    current_place().cite(f"{cause}; the inputs are {', '.join(specs)}")
                )
        arguments = [
            _as_input(name, feed[name], spec) if name in feed else placeholder
            for (name, spec), placeholder in zip(
                specs.items(), program._builder.arguments, strict=True
            )
        ]
        if changed := linked.find_change(arguments):
            cause = f"'{changed.name}' is not as it was when the program was built; build it again"
            raise _trace.ConversionError(current_place().cite(cause))
        return [_memory.expose(x.to(_device.CPU)) for x in linked.run(arguments, self.device)]
