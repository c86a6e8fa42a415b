"""A function converted for one signature: its program, and the Python around the results."""

import inspect
from collections import Counter
from collections.abc import Callable, Container, Sequence
from typing import Any

from anfora import _engine, _trace, _tree
from anfora._convert.conversion import Conversion
from anfora._convert.executable import Runner
from anfora._convert.functions import Call, short_name
from anfora._convert.linked import Ending, Linked
from anfora._convert.results import Results, Run, picker
from anfora._convert.signature import Signature, is_input
from anfora._convert.snapshot import Snapshot
from anfora._convert.state import External
from anfora._device import CPU
from anfora._source import Place, place_of_function
from anfora._tensor import Tensor


def _trace_arguments(conversion: Conversion, signature: Signature) -> inspect.BoundArguments:
    """The arguments with a parameter of the entry in place of each tensor."""
    place, inputs = place_of_function(signature.function), []
    counts = Counter(path for path, _ in signature.inputs)
    conversion.arguments = signature.tensors
    for index, (path, x) in enumerate(signature.inputs):
        # Two keys may print alike, and sizes that share a symbol would have to agree.
        suffix = f"_{index}" if counts[path] > 1 else ""
        dims = tuple(
            f"{path}.{i}{suffix}" if dim is None else dim
            for i, dim in enumerate(signature.types[index][1])
        )
        external = conversion.add_external(index, path, x, dims, place)
        conversion.views[external.step.id] = {index}
        inputs.append(external.stand_in)
    remaining = iter(inputs)
    arguments = _tree.map_leaves(
        lambda leaf: next(remaining) if is_input(leaf) else leaf, signature.bound.arguments
    )
    for node in _tree.nodes(arguments):
        if isinstance(node, Tensor) or _tree.children(node) is not None:
            conversion.copied[id(node)] = node
    return inspect.BoundArguments(signature.bound.signature, arguments)


def _run(conversion: Conversion, signature: Signature) -> tuple[object, Place]:
    bound = _trace_arguments(conversion, signature)
    before = _tree.map_leaves(lambda leaf: leaf, bound.arguments)
    result, end = conversion.run_entry(Call(signature.function, bound.args, bound.kwargs))
    # The function was given copies of the caller's lists and dicts, so a change would be lost.
    for name, value in bound.arguments.items():
        if _tree.describe(value, id) != _tree.describe(before[name], id):
            cause = f"the argument '{name}' is changed, which can't be converted; change a copy"
            conversion.refuse(cause, conversion.stores.get(id(value), end))
    conversion.check_copies()
    conversion.check_escapes()
    return result, end


class Compiled:
    def __init__(self, signature: Signature, volatile: Container[int]) -> None:
        self.state = Snapshot([*signature.others, ("", signature.function)])
        name = short_name(signature.function)
        conversion = Conversion(name, self.state, volatile)
        try:
            self._convert(conversion, signature)
            return
        except Exception as error:
            if not conversion.could_unroll or self.state.find_change() is not None:
                raise
            first_error = error
        # What can't be done in a loop's body may well be possible once it is unrolled.
        conversion = Conversion(name, self.state, volatile, unrolls=True)
        try:
            self._convert(conversion, signature)
        except _trace.ConversionError:
            if conversion.is_too_deep:
                raise first_error from None
            raise

    def _convert(self, conversion: Conversion, signature: Signature) -> None:
        with _trace.using(conversion):
            result, end = _run(conversion, signature)
            with conversion.at(end):
                results = Results(conversion, result, end)
            ending = Ending.of(conversion)
        conversion.move_to(end)
        conversion.arguments = ()  # the trace is kept, and must not keep a batch
        self.result, self.updates = results.template, conversion.updates
        self.linked = Linked(conversion, results.outputs, ending, is_whole=True)
        self.types = [conversion.steps.type_of(output.step) for output in results.outputs]
        # A later call may find the state as it was, and must then change it as this one has.
        self._assignments = self.state.assignments()
        self._own_change = self.state.find_change() if self._assignments is None else None
        if conversion.makes_state:
            self._own_change = "a module or an optimizer that it makes"
        self._pick = picker(self.result)
        self._probes, self._unprobed = self.state.probes()
        self._probes += self.linked.probes
        self._guard: _engine.Guard | None = None  # made when nothing had changed

    def find_change(self, arguments: Sequence[Tensor]) -> str | External | None:
        return self._own_change or self.state.find_change() or self.linked.find_change(arguments)

    def fits(self, arguments: Sequence[Tensor]) -> bool:
        """Whether `find_change` would find none."""
        if not self._guard:
            guard = _engine.Guard(self._probes)  # first, lest it miss another thread's change
            if self.find_change(arguments) is not None:
                return False
            self._guard = guard
            return True
        for holds in self._unprobed:
            if not holds():
                return False
        return not self.linked.unprobed or self.linked.fits_unprobed(arguments)

    def run(self, signature: Signature, runner: Runner | None = None) -> Any:
        for index, place in self.updates.items():
            if signature.is_array[index]:
                raise _trace.ConversionError(
                    place.cite(
                        f"this may change the NumPy argument '{signature.inputs[index][0]}' in "
                        "place, which can't be converted; write `x = x + y`, or pass a tensor"
                    )
                )
        return self.run_on(signature.tensors, runner, signature.write_back)

    def run_on(
        self,
        arguments: Sequence[Tensor],
        runner: Runner | None = None,
        write_back: Callable[[], None] | None = None,
    ) -> Any:
        """Without the check that no NumPy array is among the `updates`."""
        for attributes, name, value in self._assignments or ():
            attributes[name] = value
        outputs = self.linked.run(arguments, CPU, runner)
        if write_back is not None:
            write_back()
        return self._pick(outputs) if self._pick else Run(outputs, arguments).fill(self.result)
