"""Tensors, and the one way that ops are applied to them."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

import anfora  # for `ops` and `_number`, which import this module and so are looked up late
from anfora import _dtypes, _engine, _trace
from anfora._source import current_place
from anfora._trace import Attr, Step

Axes: TypeAlias = int | Sequence[int] | None
_Operator: TypeAlias = Callable[["Tensor", ArrayLike], "Tensor"]


def _operator(name: str, *, reflected: bool = False) -> _Operator:
    """The method that calls `ops.<name>`."""

    def method(self: Tensor, other: ArrayLike) -> Any:
        if not isinstance(other, int | float | list | tuple) and not hasattr(other, "__array__"):
            return NotImplemented
        function = getattr(anfora.ops, name)
        return function(other, self) if reflected else function(self, other)

    return method


def _operators(name: str) -> tuple[_Operator, _Operator]:
    return _operator(name), _operator(name, reflected=True)


class Tensor:
    """An immutable array. Make one with `anfora.tensor`."""

    __module__ = "anfora"
    __slots__ = ("_dims", "_dtype", "_value")
    __array_priority__ = 1000  # so that `array + tensor` is left to the tensor

    def __init__(self, value: _engine.Array | Step) -> None:
        if isinstance(value, _engine.Array):
            code, self._dims = value.type
        elif isinstance(value, Step):
            code, self._dims = value.trace.steps.type_of(value.id)
        else:
            raise TypeError("make tensors with anfora.tensor()")
        self._dtype = np.dtype(code)
        self._value = value

    @property
    def dtype(self) -> np.dtype:
        return self._dtype

    @property
    def ndim(self) -> int:
        return len(self._dims)

    @property
    def shape(self) -> tuple[int, ...]:
        """Under `to_static`, a size that is only known at run time is a traced number."""
        if None not in self._dims:
            return cast(tuple[int, ...], self._dims)
        size_of = anfora._number.size_of
        sizes = [size_of(self, axis) if dim is None else dim for axis, dim in enumerate(self._dims)]
        return cast(tuple[int, ...], tuple(sizes))

    def _read(self, reader: str) -> np.ndarray:
        return np.frombuffer(memoryview(array_of(self, reader)), self.dtype).reshape(self.shape)

    def _read_element(self, reader: str) -> Any:
        values = self._read(reader)
        if values.size != 1:
            cause = f"{reader} needs a tensor of one element, not one of shape {self.shape}"
            raise ValueError(current_place().cite(cause))
        return values.item()

    def numpy(self) -> np.ndarray:
        """A read-only view of the elements."""
        return self._read(".numpy()")

    def item(self) -> Any:
        """The only element, as a Python bool, int or float."""
        return self._read_element(".item()")

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        values = self._read("NumPy")
        return values.astype(self.dtype if dtype is None else dtype, copy=bool(copy))

    def __bool__(self) -> bool:
        return bool(self._read_element("bool()"))

    def __int__(self) -> int:
        return int(self._read_element("int()"))

    def __float__(self) -> float:
        return float(self._read_element("float()"))

    def __index__(self) -> int:
        return operator.index(self._read("an index or a range"))

    def __len__(self) -> int:
        if self.ndim == 0:
            raise TypeError("a tensor with no dimensions has no len()")
        return self.shape[0]

    def __repr__(self) -> str:
        if isinstance(self._value, Step):
            return f"<traced tensor, shape={self._dims}, dtype={self.dtype}>"
        elements = np.array2string(self.numpy(), separator=", ", prefix="tensor(")
        shape = f", shape={self.shape}" if math.prod(self.shape) == 0 else ""
        return f"tensor({elements}{shape}, dtype={self.dtype})"

    def __str__(self) -> str:
        return str(self._read("printing"))

    def __format__(self, spec: str) -> str:
        return format(self._read("printing"), spec) if spec else str(self)

    def __reduce__(self) -> tuple[object, ...]:
        return tensor, (self._read("copying or pickling"),)

    def astype(self, dtype: DTypeLike) -> Tensor:
        dtype = _dtypes.check(dtype)
        return self if dtype == self.dtype else apply("Cast", self, to=_dtypes.IR_NAMES[dtype])

    def reshape(self, *shape: int | Sequence[int]) -> Tensor:
        is_packed = len(shape) == 1 and isinstance(shape[0], Sequence)
        return anfora.ops.reshape(self, cast(Sequence[int], shape[0] if is_packed else shape))

    @property
    def T(self) -> Tensor:
        return anfora.ops.transpose(self)

    def sum(self, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
        return anfora.ops.sum(self, axis, keepdims=keepdims)

    def mean(self, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
        return anfora.ops.mean(self, axis, keepdims=keepdims)

    def max(self, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
        return anfora.ops.max(self, axis, keepdims=keepdims)

    def min(self, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
        return anfora.ops.min(self, axis, keepdims=keepdims)

    def __pos__(self) -> Tensor:
        return self

    def __neg__(self) -> Tensor:
        return anfora.ops.neg(self)

    def __abs__(self) -> Tensor:
        return anfora.ops.abs(self)

    def __invert__(self) -> Tensor:
        return apply("Not", self)

    __add__, __radd__ = _operators("add")
    __sub__, __rsub__ = _operators("sub")
    __mul__, __rmul__ = _operators("mul")
    __truediv__, __rtruediv__ = _operators("div")
    __floordiv__, __rfloordiv__ = _operators("_floor_divide")
    __mod__, __rmod__ = _operators("_remainder")
    __pow__, __rpow__ = _operators("pow")
    __matmul__, __rmatmul__ = _operators("matmul")
    __and__, __rand__ = _operators("_and")
    __or__, __ror__ = _operators("_or")
    __xor__, __rxor__ = _operators("_xor")
    __lt__ = _operator("_less")
    __le__ = _operator("_less_or_equal")
    __gt__ = _operator("_greater")
    __ge__ = _operator("_greater_or_equal")
    __eq__ = _operator("_equal")  # type: ignore[assignment]
    __ne__ = _operator("_not_equal")  # type: ignore[assignment]

    def __hash__(self) -> int:
        if isinstance(self._value, Step):
            _trace.refuse(
                "a traced tensor can't be a key: its identity is not known until run time"
            )
        return object.__hash__(self)

    def _update(self, other: ArrayLike) -> Any:
        """`x += y` is left to `x + y`, but a traced `x` may stand for a mutable array."""
        if isinstance(self._value, Step):
            self._value.trace.note_update(self._value)
        return NotImplemented

    __iadd__ = __isub__ = __imul__ = __itruediv__ = __ifloordiv__ = __imod__ = _update
    __ipow__ = __imatmul__ = __iand__ = __ior__ = __ixor__ = _update


def tensor(
    data: ArrayLike,
    dtype: DTypeLike | None = None,
    device: str = "cpu",
    requires_grad: bool = False,
) -> Tensor:
    """A tensor with a copy of `data`. Arrays keep their dtype; Python floats become float32."""
    if device != "cpu":
        raise NotImplementedError(f"the only device is 'cpu', not {device!r}")
    if requires_grad:
        raise NotImplementedError("gradients are not supported, so requires_grad must be False")
    if isinstance(data, Tensor):
        return data if dtype is None else data.astype(dtype)
    if isinstance(data, anfora._number.Number):
        return anfora.ops._tensor(data) if dtype is None else data.stored.astype(dtype)
    values = np.asarray(data, None if dtype is None else _dtypes.check(dtype))
    if dtype is None:
        is_python_float = values.dtype == _dtypes.float64 and not hasattr(data, "__array__")
        dtype = _dtypes.float32 if is_python_float else values.dtype
    values = np.asarray(values, _dtypes.check(dtype), order="C")
    return Tensor(_engine.Array((_dtypes.code(values.dtype), values.shape), values))


def array_of(x: Tensor, reader: str) -> _engine.Array:
    if isinstance(x._value, _engine.Array):
        return x._value
    if x._value.trace is not _trace.active.get():
        _trace.refuse_escaped(x._value)
    _trace.refuse(f"{reader} needs a value that is not known until the program runs")


def apply(op: str, *args: Tensor, **attrs: Attr) -> Tensor:
    """Runs a row of the op table, or records it if a function is being converted."""
    trace = _trace.active.get()
    if trace is not None:
        return Tensor(trace.record(op, [arg._value for arg in args], attrs))
    arrays = [array_of(arg, op) for arg in args]
    try:
        return Tensor(_engine.evaluate(op, arrays, attrs))
    except (ValueError, NotImplementedError) as error:
        raise type(error)(current_place().cite(error)) from None
