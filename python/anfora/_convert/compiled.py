"""A function converted for one signature: its program, and the Python around the results."""

import inspect
from collections import Counter
from typing import Any

from anfora import _dtypes, _trace, _tree
from anfora._convert.conversion import Conversion
from anfora._convert.functions import Call, short_name
from anfora._convert.signature import Signature, is_input
from anfora._convert.snapshot import Snapshot
from anfora._memory import array_of
from anfora._number import Number
from anfora._source import Place, place_of_function
from anfora._tensor import Tensor


class _Output:
    """Stands for an output of the program in the function's result."""

    def __init__(self, index: int, is_number: bool) -> None:
        self.index = index
        self.is_number = is_number


def _trace_arguments(conversion: Conversion, signature: Signature) -> inspect.BoundArguments:
    """The arguments with a parameter of the entry in place of each tensor."""
    place, inputs = place_of_function(signature.function), []
    counts = Counter(path for path, _ in signature.inputs)
    for index, (path, _) in enumerate(signature.inputs):
        dtype, dims = signature.types[index]
        # Two keys may print alike, and sizes that share a symbol would have to agree.
        suffix = f"_{index}" if counts[path] > 1 else ""
        symbolic = tuple(
            f"{path}.{i}{suffix}" if dim is None else dim for i, dim in enumerate(dims)
        )
        step = _trace.Step(
            conversion, conversion.steps.add_input((_dtypes.code(dtype), symbolic)), place
        )
        conversion.steps.name(step.id, path, False)
        conversion.views[step.id] = {index}
        inputs.append(Tensor(step))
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
    call = Call(signature.function, bound.args, bound.kwargs)
    result, end = conversion.run(call, short_name(call.function))
    # The function was given copies of the caller's lists and dicts, so a change would be lost.
    for name, value in bound.arguments.items():
        if _tree.describe(value, id) != _tree.describe(before[name], id):
            cause = f"the argument '{name}' is changed, which can't be converted; change a copy"
            conversion.refuse(cause, conversion.stores.get(id(value), end))
    conversion.check_copies()
    conversion.check_escapes()
    return result, end


class Compiled:
    def __init__(self, call: Call, signature: Signature) -> None:
        self.state = Snapshot([*signature.others, ("", call.function)])
        conversion = Conversion(call, self.state)
        token = _trace.active.set(conversion)
        try:
            result, end = _run(conversion, signature)
            outputs: list[int] = []
            self._result = _tree.map_leaves(
                lambda leaf: self._set_aside(leaf, conversion, outputs, end), result
            )
        finally:
            _trace.active.reset(token)
        conversion.move_to(end)
        self._updates = conversion.updates
        self._program = conversion.steps.end(outputs)

    def _set_aside(self, leaf: Any, conversion: Conversion, ids: list[int], end: Place) -> object:
        if isinstance(leaf, Tensor | Number):
            ids.append(conversion.id_of((leaf.stored if isinstance(leaf, Number) else leaf)._value))
            return _Output(len(ids) - 1, isinstance(leaf, Number))
        if not _tree.is_plain(leaf) and id(leaf) not in self.state.found:
            conversion.refuse(
                f"a new {type(leaf).__name__} can't be returned; return tensors, numbers and "
                "strings, in tuples, lists and dicts",
                end,
            )
        return leaf

    def run(self, signature: Signature) -> Any:
        for index, place in self._updates.items():
            if signature.is_array[index]:
                raise _trace.ConversionError(
                    place.cite(
                        f"this may change the NumPy argument '{signature.inputs[index][0]}' in "
                        "place, which can't be converted; write `x = x + y`, or pass a tensor"
                    )
                )
        outputs = self._program.run([array_of(x) for _, x in signature.inputs])

        def fill(leaf: object) -> object:
            if not isinstance(leaf, _Output):
                return leaf
            output = Tensor(outputs[leaf.index])
            return output.item() if leaf.is_number else output

        return _tree.map_leaves(fill, self._result)
