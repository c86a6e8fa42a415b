"""Activation functions, with PyTorch's names and defaults."""

import operator

from numpy.typing import ArrayLike

from anfora._operands import error, operand, real
from anfora._tensor import Tensor, apply
from anfora.ops._elementwise import clip, of_reals, tanh

sigmoid = of_reals("sigmoid", "Sigmoid")
silu = of_reals("silu", "Swish")
softplus = of_reals("softplus", "Softplus")
hardswish = of_reals("hardswish", "HardSwish")


def relu(x: ArrayLike, /) -> Tensor:
    return apply("Relu", operand(x))


def relu6(x: ArrayLike, /) -> Tensor:
    return clip(x, 0, 6)


def leaky_relu(x: ArrayLike, /, negative_slope: float = 0.01) -> Tensor:
    return apply("LeakyRelu", real(x), alpha=float(negative_slope))


def elu(x: ArrayLike, /, alpha: float = 1.0) -> Tensor:
    return apply("Elu", real(x), alpha=float(alpha))


def gelu(x: ArrayLike, /, approximate: str = "none") -> Tensor:
    if approximate not in ("none", "tanh"):
        raise error(ValueError, f"approximate is 'none' or 'tanh', not {approximate!r}")
    return apply("Gelu", real(x), approximate=approximate)


def hardsigmoid(x: ArrayLike, /) -> Tensor:
    return apply("HardSigmoid", real(x), alpha=1 / 6, beta=0.5)


def mish(x: ArrayLike, /) -> Tensor:
    x = real(x)
    return x * tanh(softplus(x))


def softmax(x: ArrayLike, /, axis: int = -1) -> Tensor:
    return apply("Softmax", real(x), axis=operator.index(axis))


def log_softmax(x: ArrayLike, /, axis: int = -1) -> Tensor:
    return apply("LogSoftmax", real(x), axis=operator.index(axis))
