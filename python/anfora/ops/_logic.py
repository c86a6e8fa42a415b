"""Comparisons, logic and bits."""

import math

import numpy as np
from numpy.typing import ArrayLike

from anfora import _dtypes
from anfora._operands import error, operand, operand_as, promote, real
from anfora._tensor import Tensor, apply
from anfora.ops._elementwise import clip, where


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


def _shift_operands(a: ArrayLike, b: ArrayLike) -> tuple[Tensor, Tensor, int]:
    """With the number of bits in their dtype."""
    a, b = promote(a, b)
    if a.dtype.kind not in "iu":
        raise error(TypeError, f"only integers can be shifted, not {a.dtype}")
    return a, b, 8 * a.dtype.itemsize


def left_shift(a: ArrayLike, b: ArrayLike, /) -> Tensor:
    """A count that is negative or too large shifts all bits out."""
    a, b, n_bits = _shift_operands(a, b)
    count = clip(b, 0, n_bits - 1)
    half = count // 2  # since 2**count itself may not fit
    return where(count == b, a * 2**half * 2 ** (count - half), 0)


def right_shift(a: ArrayLike, b: ArrayLike, /) -> Tensor:
    """Likewise. The sign stays."""
    a, b, n_bits = _shift_operands(a, b)
    count = where(b < 0, n_bits, clip(b, None, n_bits))
    half = count // 2
    return a // 2**half // 2 ** (count - half)


def invert(x: ArrayLike, /) -> Tensor:
    x = operand(x)
    if x.dtype.kind == "b":
        return apply("Not", x)
    return bitwise_xor(x, np.iinfo(x.dtype).max if x.dtype.kind == "u" else -1)
