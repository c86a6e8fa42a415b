"""A trace's results, with the tensors from outside that they read and the changes made to those."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from anfora import _device, _engine, _memory, _tape, _trace
from anfora._convert.executable import Executable, Goal, Launch, Runner
from anfora._convert.forms import UNREAD
from anfora._convert.gradients import Gradients
from anfora._convert.state import External, Raised
from anfora._number import Number
from anfora._source import current_place
from anfora._tensor import Tensor


class Result(NamedTuple):
    step: int
    requires_grad: bool
    may_stay: bool = False  # on the CPU, since the caller gets no new tensor


def result_of(trace: Gradients, x: Tensor | Number) -> Result:
    if isinstance(x, Number):
        return Result(trace.id_of_tensor(x.stored), False, may_stay=True)
    return Result(trace.id_of_tensor(x), x.requires_grad)


class _NewGrad(NamedTuple):
    owner: External
    is_set: bool | Result
    value: Result | External | None


@dataclass
class Ending:
    """What a trace has done to the world outside, up to some point."""

    n_steps: int
    externals: list[External]
    updates: list[tuple[External, Result]]
    grads: list[_NewGrad]
    freed: list[int]

    @staticmethod
    def of(trace: Gradients) -> "Ending":
        externals, grads = list(trace.externals.values()), []
        for owner in externals:
            if id(owner.stand_in) in trace.grads:
                is_set, value = trace.grads[id(owner.stand_in)][1]
                flag = result_of(trace, is_set) if isinstance(is_set, Number) else is_set
                if is_set is not False and value is not UNREAD:
                    value = trace.externals.get(id(trace.stand_in(value))) or result_of(
                        trace, value
                    )
                grads.append(_NewGrad(owner, flag, None if is_set is False else value))
        externals = list(trace.externals.values())
        updates = [
            (
                x,
                Result(
                    trace.id_of_tensor(x.stand_in),
                    x.stand_in.requires_grad and x.role != "leaf",
                    may_stay=True,
                ),
            )
            for x in externals
            if x.stand_in._value is not x.step
        ]
        return Ending(trace.steps.count(), externals, updates, grads, [*dict.fromkeys(trace.freed)])

    def result_for(self, trace: Gradients, x: Tensor) -> Result:
        """A tensor from outside is as it was at this point."""
        external = trace.externals.get(id(trace.stand_in(x)))
        if external is None:
            return result_of(trace, x)
        return dict(self.updates).get(external, Result(external.step.id, x.requires_grad))


def _as_raised(failure: AssertionError, raised: Raised) -> Exception:
    """The exception of the `raise` that a failed Assert stands for, if it does."""
    found = re.search(r"\braises (\S+): (.*?)(\n  at .*)?$", str(failure), re.DOTALL)
    if found is None or found[1] not in raised:
        return failure
    kind, attributes = raised[found[1]]
    error = kind.__new__(kind)
    vars(error).update(attributes)
    error.args, error.__notes__ = (found[2],) if found[2] else (), [(found[3] or "").strip("\n")]
    return error


def _has_changed(external: External, arguments: Sequence[Tensor]) -> bool:
    x = external.find(arguments)
    return (
        x._gradient_role != external.role
        or external.had_grad not in (None, x._grad is not None)
        or (external.seen is not None and external.seen != x.numpy().tobytes())
    )


def _rests_on_origin(external: External) -> bool:
    """Whether it can't have changed while its origin is the same, which has no history to keep."""
    return (
        isinstance(external.source, Tensor)
        and external.source._lens is None
        and external.role != "computed"
        and external.had_grad is None
        and external.seen is None
    )


class Linked:
    def __init__(
        self, trace: Gradients, results: list[Result], ending: Ending, is_whole: bool
    ) -> None:
        """With `is_whole` it takes every argument, and keeps the work that nothing reads."""
        self._ending, self._n_results, self._raised = ending, len(results), trace.raised
        extras = [x for grad in ending.grads for x in grad[1:] if isinstance(x, Result)]
        self._outputs = [*results, *extras, *(result for _, result in ending.updates)]
        goal = Goal([output.step for output in self._outputs], ending.n_steps, is_whole)
        updated = [x for x, _ in ending.updates]
        needed = {*trace.steps.find_inputs(goal), *(x.step.id for x in updated)}
        self.inputs = [
            x
            for x in trace.externals.values()
            if x.step.id in needed or (is_whole and isinstance(x.source, int))
        ]
        self._changed = [*updated, *(grad.owner for grad in ending.grads)]
        self._freed = {
            i
            for i, x in enumerate(self._outputs)
            if x.requires_grad and trace.steps.find_sources(x.step, ending.freed)
        }
        self._device = trace.requested_device
        self._may_stay = {i for i, x in enumerate(self._outputs) if x.may_stay}
        self._updated, is_written = [self.inputs.index(x) for x in updated], set(updated)
        self._executable = Executable(
            trace.steps,
            goal,
            [x.step.id for x in self.inputs],
            {i for i, x in enumerate(self._outputs) if x.requires_grad} - self._freed,
            [
                i
                for i, x in enumerate(self.inputs)
                if isinstance(x.source, Tensor) and x not in is_written
            ],
            self._updated,
        )
        # Mostly the inputs are the arguments, and then some tensors that are always the same.
        others = [x.source for x in self.inputs if not isinstance(x.source, int)]
        fixed = [x for x in others if isinstance(x, Tensor)]
        self._fixed = fixed if is_whole and len(fixed) == len(others) else None

        self._watched = [
            x for x in ending.externals if not isinstance(x.source, int) or x.had_grad is not None
        ]
        self.unprobed = [x for x in self._watched if not _rests_on_origin(x)]
        self.probes: list[_engine._Probe] = [
            (x.source, "_origin") for x in self._watched if _rests_on_origin(x)
        ]

    def find_change(self, arguments: Sequence[Tensor]) -> External | None:
        """One that is not as the trace took it to be. A grad is listed after its owner."""
        return next((x for x in self._watched if _has_changed(x, arguments)), None)

    def fits_unprobed(self, arguments: Sequence[Tensor]) -> bool:
        return not any(_has_changed(x, arguments) for x in self.unprobed)

    def _check_overlap(self, arguments: Sequence[Tensor]) -> None:
        """Under the trace, a change to one of them was not seen through the others."""
        tensors = {x: x.find(arguments) for x in {*self.inputs, *self._changed}}
        users: dict[int, list[External]] = {}
        for external, x in tensors.items():
            users.setdefault(id(_memory.root_of(x)), []).append(external)
        exposed = [x for x in tensors if _memory.root_of(tensors[x])._is_exposed]
        for changed in self._changed:
            root = _memory.root_of(tensors[changed])
            others = users[id(root)] + [
                x
                for x in exposed
                if root._is_exposed
                and np.may_share_memory(root.numpy(), _memory.root_of(tensors[x]).numpy())
            ]
            for other in others:
                if other is not changed:
                    raise _trace.ConversionError(
                        current_place().cite(
                            f"'{changed.name}' is changed, and shares its memory with "
                            f"'{other.name}', which can't be converted; pass a copy() of one"
                        )
                    )

    def captured(self) -> list[tuple[str, Tensor]]:
        """The tensors that the code has reached, other than through its arguments."""
        return [(x.name, x.source) for x in self._ending.externals if isinstance(x.source, Tensor)]

    def prepare(self, arguments: Sequence[Tensor]) -> Launch:
        return self._executable.prepare([x.find(arguments) for x in self.inputs], self._device)

    def run(
        self, arguments: Sequence[Tensor], device: str = _device.CPU, runner: Runner | None = None
    ) -> list[Tensor]:
        if self._changed:
            self._check_overlap(arguments)
        if self._fixed is None:
            tensors = [x.find(arguments) for x in self.inputs]
        else:
            tensors = [*arguments, *self._fixed]
        device = self._device if device == _device.CPU else device
        try:
            outputs = self._executable.run(tensors, device, self._may_stay, runner)
        except AssertionError as error:
            raise _as_raised(error, self._raised) from None
        for index in self._freed:
            outputs[index]._origin = _tape.Origin(_tape.Node([x._origin for x in tensors]), 0)
        return self._write_back(arguments, tensors, outputs) if self._changed else outputs

    def _write_back(
        self, arguments: Sequence[Tensor], tensors: list[Tensor], outputs: list[Tensor]
    ) -> list[Tensor]:
        """Gives the outputs that are results."""

        def take(x: Result | External) -> Tensor:
            return next(extras) if isinstance(x, Result) else x.find(arguments)

        extras, grads = iter(outputs[self._n_results :]), []
        for owner, flag, value in self._ending.grads:
            is_set = bool(take(flag)) if isinstance(flag, Result) else flag
            gradient = None if value is None else take(value)
            grads.append((owner.find(arguments), gradient if is_set else None))
        for position in self._updated:
            _memory.adopt(tensors[position], next(extras))
        for x, gradient in grads:
            x._grad = None if gradient is None else gradient.to(x.device)
        return outputs[: self._n_results]

    def _list_weights(self, kind: str) -> list[Tensor | None]:
        """By input, for a model that holds them as constants."""
        if self._changed:
            changed = self._changed[0]
            name = f"'{changed.name}'" if changed.name else "the state of af.random"
            is_argument = isinstance(changed.source, int)
            way_out = "write to a copy()" if is_argument else "call eval() on its modules first"
            cause = f"a {kind} model can't change {name}, as this one does; {way_out}"
            raise ValueError(current_place().cite(cause))
        return [x.source if isinstance(x.source, Tensor) else None for x in self.inputs]

    def save(self, path: bytes) -> None:
        self._executable.save(path, self._list_weights("saved"))

    def freeze(self) -> _engine.Program:
        """What `save` would write, to be quantised."""
        return self._executable.freeze(self._list_weights("quantised"))
