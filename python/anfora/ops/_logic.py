"""Comparisons, logic and bits."""

import math

import numpy as np
from numpy.typing import ArrayLike

from anfora import _dtypes
from anfora._operands import operand, operand_as, promote, real
from anfora._tensor import Tensor, apply


def less(a: ArrayLike, b: ArrayLike, /) -> Tensor:
    return apply("Less", *promote(a, b))


def less_equal(a: ArrayLike, b: ArrayLike, /) -> Tensor:
    return apply("LessOrEqual", *promote(a, b))


def greater(a: ArrayLike, b: ArrayLike, /) -> Tensor:
    return apply("Greater", *promote(a, b))


def greater_equal(a: ArrayLike, b: ArrayLike, /) -> Tensor:
    return apply("GreaterOrEqual", *promote(a, b))


def equal(a: ArrayLike, b: ArrayLike, /) -> Tensor:
    return apply("Equal", *promote(a, b))


def not_equal(a: ArrayLike, b: ArrayLike, /) -> Tensor:
    return apply("Not", equal(a, b))


def isnan(x: ArrayLike, /) -> Tensor:
    return apply("IsNaN", real(x))


def isinf(x: ArrayLike, /) -> Tensor:
    return equal(apply("Abs", real(x)), math.inf)


def isfinite(x: ArrayLike, /) -> Tensor:
    return less(apply("Abs", real(x)), math.inf)


def _truth(x: ArrayLike) -> Tensor:
    return operand_as(x, _dtypes.bool_)


def logical_not(x: ArrayLike, /) -> Tensor:
    return apply("Not", _truth(x))


def logical_and(a: ArrayLike, b: ArrayLike, /) -> Tensor:
    return apply("And", _truth(a), _truth(b))


def logical_or(a: ArrayLike, b: ArrayLike, /) -> Tensor:
    return apply("Or", _truth(a), _truth(b))


def logical_xor(a: ArrayLike, b: ArrayLike, /) -> Tensor:
    return not_equal(_truth(a), _truth(b))


def bitwise_and(a: ArrayLike, b: ArrayLike, /) -> Tensor:
    a, b = promote(a, b)
    return apply("And" if a.dtype.kind == "b" else "BitwiseAnd", a, b)


def bitwise_or(a: ArrayLike, b: ArrayLike, /) -> Tensor:
    a, b = promote(a, b)
    return apply("Or" if a.dtype.kind == "b" else "BitwiseOr", a, b)


def bitwise_xor(a: ArrayLike, b: ArrayLike, /) -> Tensor:
    a, b = promote(a, b)
    return not_equal(a, b) if a.dtype.kind == "b" else apply("BitwiseXor", a, b)


def invert(x: ArrayLike, /) -> Tensor:
    x = operand(x)
    if x.dtype.kind == "b":
        return apply("Not", x)
    return bitwise_xor(x, np.iinfo(x.dtype).max if x.dtype.kind == "u" else -1)
