"""Functions on tensors, with NumPy's meanings. They take arrays and Python numbers too."""

import functools
import itertools
import operator
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from anfora import _dtypes, _trace
from anfora._number import Number, is_number, kinds_of, number_as_tensor
from anfora._source import current_place
from anfora._tensor import Axes, Tensor, apply, cast_to, tensor

__all__ = [
    "abs",
    "add",
    "clip",
    "concatenate",
    "cos",
    "div",
    "exp",
    "log",
    "matmul",
    "max",
    "maximum",
    "mean",
    "min",
    "minimum",
    "mul",
    "neg",
    "pow",
    "relu",
    "reshape",
    "sigmoid",
    "sin",
    "softmax",
    "sqrt",
    "stack",
    "sub",
    "sum",
    "tanh",
    "transpose",
    "where",
]


def _promote(*operands: ArrayLike, at_least: type = bool) -> list[Tensor]:
    """The operands in one dtype, of the kind `at_least` or a higher one."""
    values = [x if isinstance(x, Tensor) or is_number(x) else tensor(x) for x in operands]
    dtypes: list[np.dtype] = [x.dtype for x in values if isinstance(x, Tensor)]
    widest = functools.reduce(_dtypes.promote, dtypes, np.dtype(bool))
    choices = {
        functools.reduce(_dtypes.promote_with_number, kinds, widest)
        for kinds in itertools.product([at_least], *(kinds_of(x) for x in values if is_number(x)))
    }
    if len(choices) > 1:
        _trace.refuse(
            "the dtype here would depend on a tensor condition, which chose between Python numbers "
            "of different types; give them one type"
        )
    dtype = choices.pop()
    return [
        cast_to(x, dtype) if isinstance(x, Tensor) else number_as_tensor(x, dtype) for x in values
    ]


def _tensor(x: ArrayLike) -> Tensor:
    return _promote(x)[0]


def _indexes(values: int | Iterable[int]) -> list[int]:
    return list(map(operator.index, values if isinstance(values, Iterable) else [values]))


def _index_vector(values: int | Iterable[int]) -> Tensor:
    return tensor(_indexes(values), _dtypes.int64)


# Elementwise


def add(a: ArrayLike, b: ArrayLike, /) -> Tensor:
    return apply("Add", *_promote(a, b))


def sub(a: ArrayLike, b: ArrayLike, /) -> Tensor:
    return apply("Sub", *_promote(a, b))


def mul(a: ArrayLike, b: ArrayLike, /) -> Tensor:
    return apply("Mul", *_promote(a, b))


def div(a: ArrayLike, b: ArrayLike, /) -> Tensor:
    """True division: integers give float32."""
    return apply("Div", *_promote(a, b, at_least=float))


def pow(base: ArrayLike, exponent: ArrayLike, /) -> Tensor:
    return apply("Pow", *_promote(base, exponent))


def maximum(a: ArrayLike, b: ArrayLike, /) -> Tensor:
    return apply("Max", *_promote(a, b))


def minimum(a: ArrayLike, b: ArrayLike, /) -> Tensor:
    return apply("Min", *_promote(a, b))


def clip(x: ArrayLike, low: ArrayLike, high: ArrayLike, /) -> Tensor:
    return apply("Clip", *_promote(x, low, high))


def where(condition: ArrayLike, a: ArrayLike, b: ArrayLike, /) -> Tensor:
    return apply("Where", _tensor(condition).astype(bool), *_promote(a, b))


def neg(x: ArrayLike, /) -> Tensor:
    return apply("Neg", _tensor(x))


def abs(x: ArrayLike, /) -> Tensor:
    return apply("Abs", _tensor(x))


def relu(x: ArrayLike, /) -> Tensor:
    return apply("Relu", _tensor(x))


def exp(x: ArrayLike, /) -> Tensor:
    return apply("Exp", *_promote(x, at_least=float))


def log(x: ArrayLike, /) -> Tensor:
    return apply("Log", *_promote(x, at_least=float))


def sqrt(x: ArrayLike, /) -> Tensor:
    return apply("Sqrt", *_promote(x, at_least=float))


def sin(x: ArrayLike, /) -> Tensor:
    return apply("Sin", *_promote(x, at_least=float))


def cos(x: ArrayLike, /) -> Tensor:
    return apply("Cos", *_promote(x, at_least=float))


def tanh(x: ArrayLike, /) -> Tensor:
    return apply("Tanh", *_promote(x, at_least=float))


def sigmoid(x: ArrayLike, /) -> Tensor:
    return apply("Sigmoid", *_promote(x, at_least=float))


# Products and reductions


def matmul(a: ArrayLike, b: ArrayLike, /) -> Tensor:
    return apply("MatMul", *_promote(a, b))


def softmax(x: ArrayLike, /, axis: int = -1) -> Tensor:
    return apply("Softmax", *_promote(x, at_least=float), axis=operator.index(axis))


def _reduce(op: str, x: Tensor, axis: Axes, keepdims: bool) -> Tensor:
    if axis is None:
        return apply(op, x, keepdims=int(keepdims))
    return apply(op, x, _index_vector(axis), keepdims=int(keepdims)) if _indexes(axis) else x.copy()


def sum(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """Bools and integers are summed as int64."""
    x = _tensor(x)
    return _reduce("ReduceSum", x.astype(_dtypes.promote(x.dtype, _dtypes.int64)), axis, keepdims)


def mean(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    return _reduce("ReduceMean", _promote(x, at_least=float)[0], axis, keepdims)


def max(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    return _reduce("ReduceMax", _tensor(x), axis, keepdims)


def min(x: ArrayLike, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    return _reduce("ReduceMin", _tensor(x), axis, keepdims)


# Shapes


def reshape(x: ArrayLike, /, shape: int | Sequence[int]) -> Tensor:
    """One size may be -1, for whatever is left."""
    sizes = list(shape) if isinstance(shape, Iterable) else [shape]
    is_traced = any(isinstance(size, Number) for size in sizes)
    return apply(
        "Reshape", _tensor(x), stack(sizes) if is_traced else _index_vector(sizes), allowzero=1
    )


def transpose(x: ArrayLike, /, axes: Sequence[int] | None = None) -> Tensor:
    """Puts the axes in the given order, or reverses them."""
    x = _tensor(x)
    order = range(x.ndim)[::-1] if axes is None else _indexes(axes)
    return apply("Transpose", x, perm=tuple(i + x.ndim if i < 0 else i for i in order))


def concatenate(tensors: Iterable[ArrayLike], /, axis: int = 0) -> Tensor:
    return apply("Concat", *_promote(*tensors), axis=operator.index(axis))


def stack(tensors: Iterable[ArrayLike], /, axis: int = 0) -> Tensor:
    axes = _index_vector(axis)
    return concatenate([apply("Unsqueeze", x, axes) for x in _promote(*tensors)], axis)


# What only Tensor's operators reach


def _less(a: ArrayLike, b: ArrayLike) -> Tensor:
    return apply("Less", *_promote(a, b))


def _less_or_equal(a: ArrayLike, b: ArrayLike) -> Tensor:
    return apply("LessOrEqual", *_promote(a, b))


def _greater(a: ArrayLike, b: ArrayLike) -> Tensor:
    return apply("Greater", *_promote(a, b))


def _greater_or_equal(a: ArrayLike, b: ArrayLike) -> Tensor:
    return apply("GreaterOrEqual", *_promote(a, b))


def _equal(a: ArrayLike, b: ArrayLike) -> Tensor:
    return apply("Equal", *_promote(a, b))


def _not_equal(a: ArrayLike, b: ArrayLike) -> Tensor:
    return ~_equal(a, b)


def _and(a: ArrayLike, b: ArrayLike) -> Tensor:
    return apply("And", *_promote(a, b))


def _or(a: ArrayLike, b: ArrayLike) -> Tensor:
    return apply("Or", *_promote(a, b))


def _xor(a: ArrayLike, b: ArrayLike) -> Tensor:
    return _or(a, b) & ~_and(a, b)


def _floor_divide(a: ArrayLike, b: ArrayLike) -> Tensor:
    a, b = _promote(a, b)
    if a.dtype.kind == "f":
        raise NotImplementedError(current_place().cite(f"// and % take integers, not {a.dtype}"))
    truncated = apply("Div", a, b)
    return truncated - ((truncated * b != a) & ((a < 0) != (b < 0)))


def _remainder(a: ArrayLike, b: ArrayLike) -> Tensor:
    return a - _floor_divide(a, b) * b
