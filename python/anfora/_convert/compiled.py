"""A function converted for one signature: its program, and the Python around the results."""

import inspect
from typing import Any

from anfora import _dtypes, _trace, _tree
from anfora._convert.conversion import Conversion
from anfora._convert.functions import Call, short_name
from anfora._convert.signature import Signature, is_input
from anfora._convert.snapshot import Snapshot
from anfora._number import Number
from anfora._source import Place, place_of_function
from anfora._tensor import Tensor, array_of


class _Output:
    """Stands for an output of the program in the function's result."""

    def __init__(self, index: int, is_number: bool) -> None:
        self.index = index
        self.is_number = is_number


def _trace_arguments(conversion: Conversion, signature: Signature) -> inspect.BoundArguments:
    """The arguments with a parameter of the entry in place of each tensor."""
    place, inputs = place_of_function(signature.function), []
    for (path, _), (dtype, dims) in zip(signature.inputs, signature.types, strict=True):
        symbolic = tuple(f"{path}.{axis}" if dim is None else dim for axis, dim in enumerate(dims))
        step = _trace.Step(
            conversion, conversion.steps.add_input((_dtypes.code(dtype), symbolic)), place
        )
        conversion.steps.name(step.id, path, False)
        inputs.append(Tensor(step))
    remaining = iter(inputs)
    arguments = _tree.map_leaves(
        lambda leaf: next(remaining) if is_input(leaf) else leaf, signature.bound.arguments
    )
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
        outputs = self._program.run([array_of(x, "a program") for _, x in signature.inputs])

        def fill(leaf: object) -> object:
            if not isinstance(leaf, _Output):
                return leaf
            output = Tensor(outputs[leaf.index])
            return output.item() if leaf.is_number else output

        return _tree.map_leaves(fill, self._result)
