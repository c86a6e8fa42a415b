"""Python numbers that are only known at run time: a dynamic size, or one that a branch chose."""

from __future__ import annotations

import itertools
import operator
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn, TypeGuard

import numpy as np

from anfora import _dtypes, _trace
from anfora._source import is_ours
from anfora._tensor import Tensor, apply, cast_to, tensor

# From narrowest to widest.
_STORAGE: dict[type, np.dtype] = {bool: _dtypes.bool_, int: _dtypes.int64, float: _dtypes.float64}


def is_number(value: object) -> TypeGuard[Number | float]:
    """NumPy's scalars don't count: they have a dtype of their own."""
    return isinstance(value, Number | int | float) and not isinstance(value, np.generic)


def kinds_of(number: Number | float) -> frozenset[type]:
    if isinstance(number, Number):
        return number.kinds
    return frozenset([next(kind for kind in _STORAGE if isinstance(number, kind))])


def storage_for(kinds: Iterable[type]) -> np.dtype:
    return _STORAGE[max(kinds, key=list(_STORAGE).index)]


def number_as_tensor(number: Number | float, dtype: np.dtype) -> Tensor:
    return cast_to(number.stored, dtype) if isinstance(number, Number) else tensor(number, dtype)


def _compute(function: Callable[..., Any], *operands: Number | float) -> Number:
    """Python's arithmetic. Trying it on samples tells whether it gives a bool, int or float."""
    samples = [[kind(1) for kind in x.kinds] if isinstance(x, Number) else [x] for x in operands]
    kinds = frozenset(type(function(*sample)) for sample in itertools.product(*samples))
    if function is operator.pow and isinstance(operands[1], Number) and kinds != {float}:
        _trace.refuse("an int to a traced power may be an int or a float; make the base a float")
    step = step_of(operands[-1])
    if step is not None and function in (operator.truediv, operator.floordiv, operator.mod):
        step.trace.refuse_if_caught(ZeroDivisionError)
    dtype = storage_for(kinds.union(*map(kinds_of, operands)))
    result = Number(function(*(number_as_tensor(x, dtype) for x in operands)), kinds)
    result.may_soar = kinds == {int} and _may_soar(function, operands)
    return result


def _may_soar(function: Callable[..., Any], operands: Sequence[Number | float]) -> bool:
    traced = [x for x in operands if isinstance(x, Number)]
    if function in (operator.add, operator.sub, operator.neg, operator.abs):
        return len(traced) > 1 or traced[0].may_soar
    return function in (operator.mul, operator.pow, operator.lshift)


def _operator(function: Callable[..., Any], *, reflected: bool = False) -> Callable[..., Any]:
    def method(*operands: Any) -> Any:
        if any(isinstance(x, np.ndarray | np.generic) for x in operands):
            _trace.refuse("NumPy can't compute with a number that is not known until run time")
        if not all(map(is_number, operands)):
            return NotImplemented
        return _compute(function, *(reversed(operands) if reflected else operands))

    return method


def _operators(function: Callable[..., Any]) -> tuple[Callable[..., Any], Callable[..., Any]]:
    return _operator(function), _operator(function, reflected=True)


class Number:
    """Unlike a tensor, it computes as Python does, and adapts to the dtype of a tensor it meets."""

    __slots__ = ("kinds", "may_soar", "stored")
    __array_priority__ = 1000

    def __init__(self, stored: Tensor, kinds: Iterable[type]) -> None:
        self.stored = stored
        self.kinds = frozenset(kinds)  # several, after `1 if x else 0.5`
        self.may_soar = False  # whether it could pass 64 bits if a loop fed it back

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """For `isinstance` in code that runs unconverted."""
        if is_ours(sys._getframe(1).f_globals.get("__name__")):
            return Number
        return next(iter(self.kinds)) if len(self.kinds) == 1 else self.refuse_reading()

    def __repr__(self) -> str:
        _trace.check_repr()
        return f"<traced {' or '.join(sorted(kind.__name__ for kind in self.kinds))}>"

    def refuse_reading(self, *args: object, **kwargs: object) -> NoReturn:
        _trace.refuse(
            "this needs the value of a number that is not known until the program runs, because "
            "it depends on a tensor or a None dimension; use Python's operators, `math` or `ops`"
        )

    __bool__ = __int__ = __float__ = __index__ = __array__ = refuse_reading
    __str__ = __format__ = __hash__ = refuse_reading

    def __round__(self, digits: int | None = None) -> Number:
        return self.whole("Round") if digits is None else self.refuse_reading()

    def __divmod__(self, other: Any) -> tuple[Number, Number]:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> tuple[Number, Number]:
        return other // self, other % self

    def __invert__(self) -> Any:
        return self ^ -1

    def whole(self, op: str) -> Number:
        stored = apply(op, self.stored) if float in self.kinds else self.stored
        return Number(cast_to(stored, _dtypes.int64), [int])

    __pos__ = _operator(operator.pos)
    __neg__ = _operator(operator.neg)
    __abs__ = _operator(operator.abs)
    __add__, __radd__ = _operators(operator.add)
    __sub__, __rsub__ = _operators(operator.sub)
    __mul__, __rmul__ = _operators(operator.mul)
    __truediv__, __rtruediv__ = _operators(operator.truediv)
    __floordiv__, __rfloordiv__ = _operators(operator.floordiv)
    __mod__, __rmod__ = _operators(operator.mod)
    __pow__, __rpow__ = _operators(operator.pow)
    __and__, __rand__ = _operators(operator.and_)
    __or__, __ror__ = _operators(operator.or_)
    __xor__, __rxor__ = _operators(operator.xor)
    __lshift__, __rlshift__ = _operators(operator.lshift)
    __rshift__, __rrshift__ = _operators(operator.rshift)
    __lt__ = _operator(operator.lt)
    __le__ = _operator(operator.le)
    __gt__ = _operator(operator.gt)
    __ge__ = _operator(operator.ge)
    __eq__ = _operator(operator.eq)
    __ne__ = _operator(operator.ne)


def size_of(x: Tensor, axis: int) -> Number:
    return Number(apply("Shape", x, start=axis, end=axis + 1).reshape(), [int])


def step_of(value: object) -> _trace.Step | None:
    """What stands for a traced tensor or number; None for anything else."""
    if isinstance(value, Number):
        value = value.stored
    if isinstance(value, Tensor) and isinstance(value._value, _trace.Step):
        return value._value
    return None
