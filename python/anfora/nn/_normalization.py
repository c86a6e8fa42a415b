"""Normalization by the statistics of a batch, or of each sample."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from anfora import _dtypes, ops
from anfora._autograd import no_grad
from anfora._operands import (
    dims_from,
    dtype_of,
    error,
    listed,
    operand,
    operand_as,
    real,
    size_along,
    vector,
)
from anfora._tensor import Tensor, apply, cast_to
from anfora.nn._module import Module, Parameter


def _with_weights(x: ArrayLike, *weights: ArrayLike | None) -> Tensor:
    """`x`, as wide as the widest of the weights."""
    given = [operand(weight) for weight in weights if weight is not None]
    x = real(x)
    return cast_to(x, dtype_of(x, *given))


def _or_filled(weight: ArrayLike | None, x: Tensor, shape: Any, value: float) -> Tensor:
    return ops.full(shape, value, x.dtype) if weight is None else operand_as(weight, x.dtype)


def _check_channels(x: Tensor, *vectors: ArrayLike | None) -> None:
    if x.ndim < 2:
        raise error(ValueError, f"the input must be [batch, channel, …], unlike {x._dims}")
    for given in (operand(item) for item in vectors if item is not None):
        if None not in (x._dims[1], *given._dims) and given._dims != x._dims[1:2]:
            cause = f"the input has {x._dims[1]} channels, but the weights are {given._dims}"
            raise error(ValueError, cause)


def _count_of(x: Tensor, axes: list[int]) -> Any:
    """How many values each channel has. One value would have no variance to track."""
    count = math.prod(size_along(x, axis) for axis in axes)
    cause = "BatchNorm needs over one value for each channel to train; use eval() or a larger batch"
    if isinstance(count, int):
        if count <= 1:
            raise error(ValueError, cause)
    elif all(x._dims[axis] in (None, 1) for axis in axes):
        apply("Assert", operand(count > 1), format=cause)
    return count


def batch_norm(
    x: ArrayLike,
    /,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    training: bool = False,
    momentum: float | Tensor = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """In training it uses the batch's statistics, and moves the running ones towards them."""
    x = _with_weights(x, weight, bias)
    _check_channels(x, running_mean, running_var, weight, bias)
    if training:
        axes = [0, *range(2, x.ndim)]
        count, centre = _count_of(x, axes), x.mean(axes, keepdims=True)
        mean, var = apply("Squeeze", centre, vector(axes)), ops.square(x - centre).mean(axes)
        with no_grad():
            if running_mean is not None:
                _move(running_mean, mean, momentum)
            if running_var is not None:
                _move(running_var, var * (count / (count - 1)), momentum)
    elif running_mean is None or running_var is None:
        raise error(ValueError, "outside training, batch_norm needs running_mean and running_var")
    else:
        mean, var = operand_as(running_mean, x.dtype), operand_as(running_var, x.dtype)
    n_channels = size_along(x, 1)
    scale, shift = _or_filled(weight, x, n_channels, 1), _or_filled(bias, x, n_channels, 0)
    return apply("BatchNormalization", x, scale, shift, mean, var, epsilon=float(eps))


def _move(running: Tensor, target: Tensor, momentum: float | Tensor) -> None:
    if not isinstance(running, Tensor):
        raise error(TypeError, "running statistics are updated in place, so they must be tensors")
    running[...] = (1 - momentum) * running + momentum * target


class BatchNorm(Module):
    """Normalizes each channel of [batch, channel, …]. A `momentum` of None averages all batches."""

    _ranks: Sequence[int] = range(2, 9)
    running_mean: Tensor | None
    running_var: Tensor | None
    num_batches_tracked: Tensor | None

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
    ) -> None:
        self.num_features = num_features
        self.eps = eps
        self.momentum = momentum
        self.affine = affine
        self.track_running_stats = track_running_stats
        zeros = np.zeros(num_features, _dtypes.float32)
        self.weight = Parameter(zeros + 1) if affine else None
        self.bias = Parameter(zeros) if affine else None
        starts = {
            "running_mean": zeros,
            "running_var": zeros + 1,
            "num_batches_tracked": np.array(0),
        }
        for name, start in starts.items():
            self.register_buffer(name, start if track_running_stats else None)

    def forward(self, x: ArrayLike) -> Tensor:
        x = operand(x)
        if x.ndim not in self._ranks:
            ranks = " or ".join(map(str, self._ranks))
            raise error(
                ValueError, f"{type(self).__name__} takes {ranks} dimensions, not {x._dims}"
            )
        running, counter = (self.running_mean, self.running_var), None
        if self.training and self.track_running_stats:
            counter = self.num_batches_tracked
        elif self.training:
            running = None, None
        momentum: float | Tensor = self.momentum or 0.0
        if self.momentum is None and counter is not None:
            momentum = 1 / (counter + 1).astype(x.dtype if x.dtype.kind == "f" else _dtypes.float32)
        uses_batch = self.training or self.running_mean is None
        y = batch_norm(x, *running, self.weight, self.bias, uses_batch, momentum, self.eps)
        if counter is not None:
            counter[...] = counter + 1
        return y


class BatchNorm1d(BatchNorm):
    _ranks = 2, 3


class BatchNorm2d(BatchNorm):
    _ranks = (4,)


def layer_norm(
    x: ArrayLike,
    /,
    normalized_shape: int | Sequence[int],
    weight: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """Normalizes over the last axes, which have the sizes `normalized_shape`."""
    x, shape = _with_weights(x, weight, bias), listed(normalized_shape)
    pairs = zip(x._dims[-len(shape) :], dims_from(shape), strict=False)
    if not 0 < len(shape) <= x.ndim or any(None not in (a, b) and a != b for a, b in pairs):
        cause = f"the shape {x._dims} does not end in normalized_shape {tuple(dims_from(shape))}"
        raise error(ValueError, cause)
    weights = [
        _or_filled(weight, x, shape, 1),
        *([] if bias is None else [operand_as(bias, x.dtype)]),
    ]
    return apply("LayerNormalization", x, *weights, axis=-len(shape), epsilon=float(eps))


class LayerNorm(Module):
    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
    ) -> None:
        self.normalized_shape = tuple(map(operator.index, listed(normalized_shape)))
        self.eps = eps
        self.elementwise_affine = elementwise_affine
        zeros = np.zeros(self.normalized_shape, _dtypes.float32)
        self.weight = Parameter(zeros + 1) if elementwise_affine else None
        self.bias = Parameter(zeros) if elementwise_affine and bias else None

    def forward(self, x: ArrayLike) -> Tensor:
        return layer_norm(x, self.normalized_shape, self.weight, self.bias, self.eps)
