"""What the layers compute, as functions that take the weights."""

from numpy.typing import ArrayLike

from anfora import ops
from anfora._tensor import Tensor
from anfora.nn._attention import scaled_dot_product_attention
from anfora.nn._dense import dropout, embedding, linear
from anfora.nn._images import adaptive_avg_pool2d, avg_pool2d, conv2d, conv_transpose2d, max_pool2d
from anfora.nn._losses import cross_entropy, mse_loss
from anfora.nn._normalization import batch_norm, layer_norm
from anfora.ops import (
    elu,
    gelu,
    hardsigmoid,
    hardswish,
    leaky_relu,
    mish,
    relu,
    relu6,
    sigmoid,
    silu,
    softplus,
    tanh,
)

__all__ = [
    "adaptive_avg_pool2d",
    "avg_pool2d",
    "batch_norm",
    "conv2d",
    "conv_transpose2d",
    "cross_entropy",
    "dropout",
    "elu",
    "embedding",
    "gelu",
    "hardsigmoid",
    "hardswish",
    "layer_norm",
    "leaky_relu",
    "linear",
    "log_softmax",
    "max_pool2d",
    "mish",
    "mse_loss",
    "relu",
    "relu6",
    "scaled_dot_product_attention",
    "sigmoid",
    "silu",
    "softmax",
    "softplus",
    "tanh",
]


def softmax(x: ArrayLike, /, dim: int) -> Tensor:
    return ops.softmax(x, dim)


def log_softmax(x: ArrayLike, /, dim: int) -> Tensor:
    return ops.log_softmax(x, dim)
