"""A function converted for one signature: its program, and the Python around the results."""

import inspect
from collections import Counter
from collections.abc import Container
from dataclasses import dataclass
from typing import Any

from anfora import _trace, _tree
from anfora._convert.conversion import Conversion
from anfora._convert.forms import Form
from anfora._convert.functions import Call, short_name
from anfora._convert.linked import Ending, Linked, Result, result_of
from anfora._convert.lists import TracedList
from anfora._convert.signature import Signature, is_input
from anfora._convert.snapshot import Snapshot
from anfora._convert.state import External
from anfora._number import Number
from anfora._source import Place, place_of_function
from anfora._tensor import Tensor


@dataclass(eq=False)
class Output:
    """Stands for outputs of the program in the function's result."""

    index: int
    is_number: bool = False
    same_as: External | None = None  # the tensor from outside that it is
    item: Form | None = None  # for a list, whose items' parts are the rows of several outputs

    def fill(self, outputs: list[Tensor], signature: Signature) -> object:
        source = self.same_as and self.same_as.source
        if isinstance(source, Tensor):
            return source
        if isinstance(source, int) and not signature.is_array[source]:
            return signature.tensors[source]
        if self.item is None:
            return outputs[self.index].item() if self.is_number else outputs[self.index]
        types = self.item.types()
        columns = [
            [row.item() if type.kinds else row.copy() for row in outputs[self.index + i]]
            for i, type in enumerate(types)
        ]
        return [_plain(self.item.build(iter(parts))) for parts in zip(*columns, strict=True)]


def _plain(tree: Any) -> Any:
    """Without our own class of lists."""
    items = _tree.children(tree)
    if items is None:
        return tree
    return _tree.rebuild([] if isinstance(tree, list) else tree, map(_plain, items.values()))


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
            results: list[Result] = []
            known: dict[int, object] = {}
            for _, leaf in _tree.leaves(result):
                if id(leaf) not in known:
                    known[id(leaf)] = self._set_aside(leaf, conversion, results, end)
            self.result = _plain(_tree.map_leaves(lambda leaf: known[id(leaf)], result))
            ending = Ending.of(conversion)
        conversion.move_to(end)
        self._updates = conversion.updates
        self.linked = Linked(conversion, results, ending, is_whole=True)
        self.types = [conversion.steps.type_of(result.step) for result in results]

    def _set_aside(
        self, leaf: Any, conversion: Conversion, results: list[Result], end: Place
    ) -> object:
        index = len(results)
        if isinstance(leaf, TracedList):
            rows = leaf.settled()
            results += [result_of(conversion, column) for column in rows.columns]
            return Output(index, item=rows.item)
        if isinstance(leaf, Tensor | Number):
            results.append(result_of(conversion, leaf.stored if isinstance(leaf, Number) else leaf))
            external = (
                None
                if isinstance(leaf, Number)
                else conversion.externals.get(id(conversion.stand_in(leaf)))
            )
            return Output(index, isinstance(leaf, Number), same_as=external)
        if not _tree.is_plain(leaf) and id(leaf) not in self.state.found:
            conversion.refuse(
                f"a new {type(leaf).__name__} can't be returned; return tensors, numbers and "
                "strings, in tuples, lists and dicts",
                end,
            )
        return leaf

    def find_change(self, signature: Signature) -> str | External | None:
        return self.state.find_change() or self.linked.find_change(signature.tensors)

    def run(self, signature: Signature) -> Any:
        for index, place in self._updates.items():
            if signature.is_array[index]:
                raise _trace.ConversionError(
                    place.cite(
                        f"this may change the NumPy argument '{signature.inputs[index][0]}' in "
                        "place, which can't be converted; write `x = x + y`, or pass a tensor"
                    )
                )
        outputs = self.linked(signature.tensors)
        signature.write_back()
        return _tree.map_leaves(
            lambda leaf: leaf.fill(outputs, signature) if isinstance(leaf, Output) else leaf,
            self.result,
        )
