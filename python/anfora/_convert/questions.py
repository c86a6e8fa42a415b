"""What Python answers without asking the object: identity, type, membership, a list's item."""

from abc import abstractmethod
from collections.abc import Callable, Container
from typing import Any, NoReturn, TypeVar

import numpy as np

from anfora import _tree
from anfora._convert import builtins
from anfora._convert.printing import Printing
from anfora._number import Number, is_number, step_of
from anfora._tensor import Tensor, tensor

_T = TypeVar("_T")


def _are_alike(a: object, b: object) -> bool:
    """Whether one could stand for the other."""
    numeric = Tensor | Number | np.ndarray | np.generic | int | float
    return type(a) is type(b) or (isinstance(a, numeric) and isinstance(b, numeric))


class Questions(Printing):
    def __init__(self, name: str, volatile: Container[int], unrolls: bool) -> None:
        super().__init__(name, volatile, unrolls)
        self.copied: dict[int, object] = {}  # by id, what stands for the caller's objects

    @abstractmethod
    def is_from_outside(self, value: object) -> bool: ...

    def subscript(self, items: Any, index: Any) -> Any:
        if step_of(index) is None:
            return items[index]
        if isinstance(items, tuple | list) and _tree.children(items) is not None:
            return builtins.item_at(self, items, index)
        return (tensor(items) if isinstance(items, np.ndarray) else items)[index]

    def equal(self, a: Any, b: Any) -> Any:
        if type(a) is not tuple or type(b) is not tuple or len(a) != len(b):
            return a == b
        return self.call(all)(x is y or x == y for x, y in zip(a, b, strict=True))

    def unequal(self, a: Any, b: Any) -> Any:
        return self.not_(self.equal(a, b)) if type(a) is type(b) is tuple else a != b

    def is_in(self, item: Any, items: Any) -> Any:
        if isinstance(items, Tensor):
            return self.truth((items == item).any())
        is_listed = isinstance(items, tuple | list) or (
            isinstance(items, set | frozenset) and isinstance(item, Number)
        )
        if not is_listed or not (self.is_traced(item) or any(map(self.is_traced, items))):
            return item in items
        return self.call(any)(x is item or x == item for x in items)

    def known(self, value: _T) -> _T:
        """For `match`, which can't be told that a number is traced."""
        self.insist_on(value)
        if isinstance(value, Number):
            value.refuse_reading()
        return value

    def is_(self, a: object, b: object) -> bool | Number:
        if a is None or b is None:
            return self.is_none(b if a is None else a)
        if a is not b and (self._may_be(a, b) or self._may_be(b, a)):
            self._refuse_identity()
        return a is b

    def is_not(self, a: object, b: object) -> bool | Number:
        return self.not_(self.is_(a, b))

    def _may_be(self, value: object, other: object) -> bool:
        """Whether two objects here could be one in an eager run."""
        if isinstance(value, Number) and is_number(other):
            value.refuse_reading()
        is_callers = id(other) in self.copied or self.is_from_outside(other)
        is_unknown = id(value) in self.chosen or (id(value) in self.copied and is_callers)
        return is_unknown and _are_alike(value, other)

    def id_(self, value: object) -> int:
        if id(self.known(value)) in self.chosen or id(value) in self.copied:
            self._refuse_identity()
        return id(value)

    def _refuse_identity(self) -> NoReturn:
        self.refuse(
            "the identity of an argument, or of what a tensor condition chose, is not known until "
            "the program runs; keep a flag instead"
        )

    def ask_type(self, question: Callable[..., object], value: object, *rest: object) -> object:
        self.insist_on(value)
        if not isinstance(value, Number):
            return question([] if isinstance(value, _tree.List) else value, *rest)
        answers = {question(kind(), *rest) for kind in value.kinds}
        return answers.pop() if len(answers) == 1 else value.refuse_reading()
