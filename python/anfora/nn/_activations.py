"""The activation functions of `ops`, as layers."""

from numpy.typing import ArrayLike

from anfora import ops
from anfora._tensor import Tensor
from anfora.nn._dense import delivered
from anfora.nn._module import Module


class _MayWorkInPlace(Module):
    inplace = False

    def __init__(self, inplace: bool = False) -> None:
        self.inplace = inplace


class ReLU(_MayWorkInPlace):
    def forward(self, x: ArrayLike) -> Tensor:
        return delivered(ops.relu(x), x, self.inplace)


class ReLU6(_MayWorkInPlace):
    def forward(self, x: ArrayLike) -> Tensor:
        return delivered(ops.relu6(x), x, self.inplace)


class SiLU(_MayWorkInPlace):
    def forward(self, x: ArrayLike) -> Tensor:
        return delivered(ops.silu(x), x, self.inplace)


class Mish(_MayWorkInPlace):
    def forward(self, x: ArrayLike) -> Tensor:
        return delivered(ops.mish(x), x, self.inplace)


class Hardswish(_MayWorkInPlace):
    def forward(self, x: ArrayLike) -> Tensor:
        return delivered(ops.hardswish(x), x, self.inplace)


class Hardsigmoid(_MayWorkInPlace):
    def forward(self, x: ArrayLike) -> Tensor:
        return delivered(ops.hardsigmoid(x), x, self.inplace)


class Sigmoid(Module):
    def forward(self, x: ArrayLike) -> Tensor:
        return ops.sigmoid(x)


class Tanh(Module):
    def forward(self, x: ArrayLike) -> Tensor:
        return ops.tanh(x)


class Softplus(Module):
    def forward(self, x: ArrayLike) -> Tensor:
        return ops.softplus(x)


class LeakyReLU(Module):
    def __init__(self, negative_slope: float = 0.01, inplace: bool = False) -> None:
        self.negative_slope = negative_slope
        self.inplace = inplace

    def forward(self, x: ArrayLike) -> Tensor:
        return delivered(ops.leaky_relu(x, self.negative_slope), x, self.inplace)


class ELU(Module):
    def __init__(self, alpha: float = 1.0, inplace: bool = False) -> None:
        self.alpha = alpha
        self.inplace = inplace

    def forward(self, x: ArrayLike) -> Tensor:
        return delivered(ops.elu(x, self.alpha), x, self.inplace)


class GELU(Module):
    def __init__(self, approximate: str = "none") -> None:
        self.approximate = approximate

    def forward(self, x: ArrayLike) -> Tensor:
        return ops.gelu(x, self.approximate)


class Softmax(Module):
    def __init__(self, dim: int) -> None:
        self.dim = dim

    def forward(self, x: ArrayLike) -> Tensor:
        return ops.softmax(x, self.dim)


class LogSoftmax(Softmax):
    def forward(self, x: ArrayLike) -> Tensor:
        return ops.log_softmax(x, self.dim)
