"""Arithmetic and mathematical functions, element by element."""

import math
from collections.abc import Callable

from numpy.typing import ArrayLike

from anfora import _dtypes
from anfora._operands import operand, promote, real
from anfora._tensor import Tensor, apply, cast_to


def add(a: ArrayLike, b: ArrayLike, /) -> Tensor:
    return apply("Add", *promote(a, b))


def sub(a: ArrayLike, b: ArrayLike, /) -> Tensor:
    return apply("Sub", *promote(a, b))


def mul(a: ArrayLike, b: ArrayLike, /) -> Tensor:
    return apply("Mul", *promote(a, b))


def div(a: ArrayLike, b: ArrayLike, /) -> Tensor:
    """True division: integers give float32."""
    return apply("Div", *promote(a, b, at_least=float))


def _needs_wrapping(rest: Tensor, divisor: Tensor) -> Tensor:
    """Whether truncating division has left a remainder of the wrong sign."""
    return (rest != 0) & ((rest < 0) != (divisor < 0))


def floor_divide(a: ArrayLike, b: ArrayLike, /) -> Tensor:
    a, b = promote(a, b)
    if a.dtype.kind != "f":
        truncated = apply("Div", a, b)
        return truncated - _needs_wrapping(a - truncated * b, b)
    # Not floor(a / b), whose division may round up to a whole number: 1 // 0.1 is 9.
    a, b = a.detach(), b.detach()
    rest = apply("Mod", a, b, fmod=1)
    return where(b == 0, a / b, round((a - rest) / b) - _needs_wrapping(rest, b))


def remainder(a: ArrayLike, b: ArrayLike, /) -> Tensor:
    """It has the sign of `b`."""
    a, b = promote(a, b)
    if a.dtype.kind != "f":
        return apply("Mod", a, b)
    rest = apply("Mod", a, b, fmod=1)
    return where(_needs_wrapping(rest, b), rest + b, rest)


def fmod(a: ArrayLike, b: ArrayLike, /) -> Tensor:
    """The remainder with the sign of `a`."""
    return apply("Mod", *promote(a, b), fmod=1)


def pow(base: ArrayLike, exponent: ArrayLike, /) -> Tensor:
    return apply("Pow", *promote(base, exponent))


def maximum(a: ArrayLike, b: ArrayLike, /) -> Tensor:
    return apply("Max", *promote(a, b))


def minimum(a: ArrayLike, b: ArrayLike, /) -> Tensor:
    return apply("Min", *promote(a, b))


def clip(x: ArrayLike, low: ArrayLike | None, high: ArrayLike | None, /) -> Tensor:
    """A bound may be None."""
    if low is None:
        return operand(x).copy() if high is None else minimum(x, high)
    return maximum(x, low) if high is None else apply("Clip", *promote(x, low, high))


def where(condition: ArrayLike, a: ArrayLike, b: ArrayLike, /) -> Tensor:
    return apply("Where", cast_to(operand(condition), _dtypes.bool_), *promote(a, b))


def neg(x: ArrayLike, /) -> Tensor:
    return apply("Neg", operand(x))


def abs(x: ArrayLike, /) -> Tensor:
    return apply("Abs", operand(x))


def sign(x: ArrayLike, /) -> Tensor:
    return apply("Sign", operand(x))


def square(x: ArrayLike, /) -> Tensor:
    x = operand(x)
    return x * x


def _to_whole(op: str, x: Tensor) -> Tensor:
    return apply(op, x) if x.dtype.kind == "f" else x.copy()


def floor(x: ArrayLike, /) -> Tensor:
    return _to_whole("Floor", operand(x))


def ceil(x: ArrayLike, /) -> Tensor:
    return _to_whole("Ceil", operand(x))


def round(x: ArrayLike, /) -> Tensor:
    """Halves go to the even neighbour."""
    return _to_whole("Round", operand(x))


def of_reals(name: str, op: str) -> Callable[[ArrayLike], Tensor]:
    """The function that applies `op`, with integers as float32."""

    def function(x: ArrayLike, /) -> Tensor:
        return apply(op, real(x))

    function.__name__ = function.__qualname__ = name
    return function


exp = of_reals("exp", "Exp")
log = of_reals("log", "Log")
sqrt = of_reals("sqrt", "Sqrt")
reciprocal = of_reals("reciprocal", "Reciprocal")
erf = of_reals("erf", "Erf")
sin = of_reals("sin", "Sin")
cos = of_reals("cos", "Cos")
tan = of_reals("tan", "Tan")
sinh = of_reals("sinh", "Sinh")
cosh = of_reals("cosh", "Cosh")
tanh = of_reals("tanh", "Tanh")
arcsin = of_reals("arcsin", "Asin")
arccos = of_reals("arccos", "Acos")
arctan = of_reals("arctan", "Atan")
arcsinh = of_reals("arcsinh", "Asinh")
arccosh = of_reals("arccosh", "Acosh")
arctanh = of_reals("arctanh", "Atanh")


def log2(x: ArrayLike, /) -> Tensor:
    return log(x) / math.log(2)


def log10(x: ArrayLike, /) -> Tensor:
    return log(x) / math.log(10)


def log1p(x: ArrayLike, /) -> Tensor:
    """`log(1 + x)`, precise near 0 too."""
    x = real(x)
    is_small = abs(x) < 0.5
    small = where(is_small, x, 0)
    return where(is_small, 2 * arctanh(small / (2 + small)), log(1 + x))


def expm1(x: ArrayLike, /) -> Tensor:
    """`exp(x) - 1`, precise near 0 too."""
    x = real(x)
    is_small = abs(x) < 0.5
    half = tanh(where(is_small, x, 0) / 2)
    return where(is_small, 2 * half / (1 - half), exp(x) - 1)


def matmul(a: ArrayLike, b: ArrayLike, /) -> Tensor:
    return apply("MatMul", *promote(a, b))
