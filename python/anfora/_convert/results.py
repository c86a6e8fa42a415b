"""A function's result, with places in it for the outputs of each run."""

import contextlib
import dataclasses
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, cast

from anfora import _memory, _tape, _trace, _tree
from anfora._convert.conversion import Conversion
from anfora._convert.forms import Form
from anfora._convert.linked import Result, result_of
from anfora._convert.lists import TracedList
from anfora._number import Number
from anfora._source import Place
from anfora._tensor import Tensor


@dataclass
class Run:
    outputs: list[Tensor]
    arguments: Sequence[Tensor]
    made: dict[int, object] = dataclasses.field(default_factory=dict)  # by the id of the blank

    def fill(self, tree: object) -> Any:
        return _tree.map_leaves(self._fill_leaf, tree)

    def _fill_leaf(self, leaf: object) -> object:
        if isinstance(leaf, Blank) and id(leaf) not in self.made:
            self.made[id(leaf)] = leaf.fill(self)
        return self.made.get(id(leaf), leaf)


class Blank(ABC):
    @abstractmethod
    def fill(self, run: Run) -> object: ...


@dataclass(eq=False)
class Output(Blank):
    index: int
    is_number: bool = False

    def fill(self, run: Run) -> object:
        return run.outputs[self.index].item() if self.is_number else run.outputs[self.index]


@dataclass(eq=False)
class _Argument(Blank):
    position: int

    def fill(self, run: Run) -> object:
        return run.arguments[self.position]


@dataclass(eq=False)
class _Itself(Blank):
    container: object

    def fill(self, run: Run) -> object:
        return self.container


@dataclass(eq=False)
class _View(Blank):
    """Of a tensor that the caller has, or gets too."""

    root: object
    lenses: list[_memory.Lens]
    copy: Output

    def fill(self, run: Run) -> object:
        x = run.fill(self.root)
        with contextlib.suppress(_trace.ConversionError):  # a lens may need a traced index
            for lens in self.lenses:
                with _tape.recording(lens.is_recorded):
                    x = _memory.view(x, lens.read, lens.write, lens.select)
            return x
        return self.copy.fill(run)


@dataclass(eq=False)
class _List(Blank):
    """The parts of its items are the rows of several outputs."""

    index: int
    item: Form

    def fill(self, run: Run) -> object:
        columns = [
            [row.item() if type.kinds else row.copy() for row in run.outputs[self.index + i]]
            for i, type in enumerate(self.item.types())
        ]
        return [_plain(self.item.build(iter(parts))) for parts in zip(*columns, strict=True)]


@dataclass(eq=False)
class _Record(Blank):
    kind: type
    fields: dict[str, object]

    def fill(self, run: Run) -> object:
        record: object = object.__new__(self.kind)
        for name, value in run.fill(self.fields).items():
            object.__setattr__(record, name, value)
        return record


def _plain(tree: Any) -> Any:
    """Without our own class of lists."""
    items = _tree.children(tree)
    if items is None:
        return tree
    return _tree.rebuild([] if isinstance(tree, list) else tree, map(_plain, items.values()))


def picker(template: object) -> Callable[[list[Tensor]], Any] | None:
    """What makes the result from the outputs without a `Run`, if its blanks are all tensors."""
    if isinstance(template, Blank):
        is_tensor = isinstance(template, Output) and not template.is_number
        return operator.itemgetter(cast(Output, template).index) if is_tensor else None
    items = _tree.children(template)
    if items is None:
        return lambda outputs: template
    pickers: list[Any] = [*map(picker, items.values())]
    if None in pickers:
        return None
    return lambda outputs: _tree.rebuild(template, [pick(outputs) for pick in pickers])


class Results:
    def __init__(self, conversion: Conversion, returned: object, end: Place) -> None:
        self._conversion, self._end = conversion, end
        self._returned = {id(leaf) for _, leaf in _tree.leaves(returned)}
        self._blanks: dict[int, object] = {}  # by the id of what they stand for
        self._pending: list[_View] = []
        self.outputs: list[Result] = []
        self.template = self._set_aside(returned)
        for view in self._pending:  # last, so that the outputs are in the result's order
            view.root = self._set_aside(view.root)

    def _set_aside(self, tree: object) -> Any:
        for _, leaf in _tree.leaves(tree):
            if id(leaf) not in self._blanks:
                self._blanks[id(leaf)] = self._blank_for(leaf)
        return self._with_blanks(tree)

    def _with_blanks(self, tree: Any) -> Any:
        items = _tree.children(tree)
        if items is None:
            return self._blanks[id(tree)]
        if self._conversion.is_from_outside(tree):
            return _Itself(tree)
        return _tree.rebuild(
            [] if isinstance(tree, list) else tree, map(self._with_blanks, items.values())
        )

    def _add(self, x: Tensor | Number) -> int:
        self.outputs.append(result_of(self._conversion, x))
        return len(self.outputs) - 1

    def _blank_for(self, leaf: Any) -> object:
        if isinstance(leaf, TracedList):
            rows = leaf.settled()
            return _List([*map(self._add, rows.columns)][0], rows.item)
        if isinstance(leaf, Number):
            return Output(self._add(leaf), is_number=True)
        if isinstance(leaf, Tensor):
            return self._blank_for_tensor(self._conversion.stand_in(leaf))
        if _tree.is_plain(leaf) or self._conversion.is_from_outside(leaf):
            return leaf
        if dataclasses.is_dataclass(leaf) and type(leaf).__new__ is object.__new__:
            fields = {field.name: getattr(leaf, field.name) for field in dataclasses.fields(leaf)}
            return _Record(type(leaf), self._set_aside(getattr(leaf, "__dict__", {}) | fields))
        self._conversion.refuse(
            f"a new {type(leaf).__name__} can't be returned; return tensors, numbers and strings, "
            "in tuples, lists, dicts and dataclasses",
            self._end,
        )

    def _blank_for_tensor(self, x: Tensor) -> object:
        output, root = Output(self._add(x)), _memory.root_of(x)
        source = getattr(self._conversion.externals.get(id(root)), "source", None)
        outside = _Argument(source) if isinstance(source, int) else source
        if isinstance(outside, Tensor | _Argument):
            return outside if root is x else _View(outside, _memory.lenses_of(x), output)
        if root is x or id(root) not in self._returned:
            return output
        self._pending.append(_View(root, _memory.lenses_of(x), output))
        return self._pending[-1]
