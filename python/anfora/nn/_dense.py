"""Layers that work on the last axis, or on no axis in particular."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from anfora import _device, ops, random
from anfora._operands import error, operand, promote, real, shape_of, size_along, unsqueezed
from anfora._selections import OutOfRange
from anfora._tensor import Tensor, apply
from anfora.nn._module import Module, Parameter, bound_for, drawn
from anfora.ops._picking import places_from


def linear(x: ArrayLike, /, weight: ArrayLike, bias: ArrayLike | None = None) -> Tensor:
    """`x @ weight.T + bias`."""
    x, weight = promote(x, weight)
    if x.ndim != 2 or weight.ndim != 2 or x.dtype.kind != "f":
        product = x @ weight.T
    elif isinstance(bias, Tensor) and (bias.dtype, bias._dims) == (x.dtype, weight._dims[:1]):
        return apply("Gemm", x, weight, bias, transB=1)
    else:
        product = apply("Gemm", x, weight, transB=1)
    return product if bias is None else product + bias


class Linear(Module):
    """`x @ weight.T + bias`. Both start uniform within ±1/√in_features."""

    def __init__(self, in_features: int, out_features: int, bias: bool = True) -> None:
        self.in_features = in_features
        self.out_features = out_features
        self.weight = drawn(bound_for(in_features), out_features, in_features)
        self.bias = drawn(bound_for(in_features), out_features) if bias else None

    def forward(self, x: ArrayLike) -> Tensor:
        return linear(x, self.weight, self.bias)


def from_the_front(places: Tensor, size: Any) -> Tensor:
    """Indices that are out of range where they were negative, and so don't count from the end."""
    return ops.where(places < 0, places - size, places)


def embedding(indices: ArrayLike, /, weight: ArrayLike, padding_idx: int | None = None) -> Tensor:
    """The rows of `weight` at `indices`. The row at `padding_idx` gets no gradient."""
    places, weight = places_from(indices), operand(weight)
    if weight.ndim != 2:
        raise error(ValueError, f"the weight must be a matrix, not of shape {weight._dims}")
    n_rows = size_along(weight, 0)
    try:
        rows = ops.take(weight, from_the_front(places, n_rows), 0)
    except OutOfRange:
        cause = f"the indices go from {places.min()} to {places.max()}, but there are {n_rows} rows"
        raise error(OutOfRange, cause) from None
    if padding_idx is None:
        return rows
    is_padding = places == (padding_idx + n_rows if padding_idx < 0 else padding_idx)
    return ops.where(unsqueezed(is_padding, [-1]), rows.detach(), rows)


class Embedding(Module):
    """A table of rows, which start normally distributed, but for zeros at `padding_idx`."""

    def __init__(
        self, num_embeddings: int, embedding_dim: int, padding_idx: int | None = None
    ) -> None:
        rows = random._weights.standard_normal((num_embeddings, embedding_dim), np.float32)
        if padding_idx is not None:
            if not -num_embeddings <= padding_idx < num_embeddings:
                cause = f"padding_idx is {padding_idx}, but there are {num_embeddings} rows"
                raise error(ValueError, cause)
            padding_idx %= num_embeddings
            rows[padding_idx] = 0
        self.num_embeddings = num_embeddings
        self.embedding_dim = embedding_dim
        self.padding_idx = padding_idx
        self.weight = Parameter(rows)

    def forward(self, indices: ArrayLike) -> Tensor:
        return embedding(indices, self.weight, self.padding_idx)


def probability(p: float) -> float:
    if not 0 <= p <= 1:
        raise error(ValueError, f"a probability is from 0 to 1, not {p}")
    return p


def dropout(x: ArrayLike, /, p: float = 0.5, training: bool = True) -> Tensor:
    """In training, zeroes each element with the probability `p`, and scales up the others."""
    if probability(p) == 0 or not training:
        return operand(x).copy()
    x = real(x)
    with _device.creating_on(x.device):
        is_kept = random._draw(shape_of(x), x._dims) >= p
    return ops.where(is_kept, x * (1 / (1 - p)) if p < 1 else x, 0)


def delivered(result: Tensor, x: ArrayLike, inplace: bool) -> Tensor:
    """A layer's result, which takes the place of its input if the layer works `inplace`."""
    if not inplace:
        return result
    if not isinstance(x, Tensor) or x.dtype != result.dtype:
        raise error(TypeError, f"inplace=True needs a tensor of {result.dtype} to write to")
    x[...] = result
    return x


class Dropout(Module):
    def __init__(self, p: float = 0.5, inplace: bool = False) -> None:
        self.p = probability(p)
        self.inplace = inplace

    def forward(self, x: ArrayLike) -> Tensor:
        return delivered(dropout(x, self.p, self.training), x, self.inplace)


class Flatten(Module):
    def __init__(self, start_dim: int = 1, end_dim: int = -1) -> None:
        self.start_dim = start_dim
        self.end_dim = end_dim

    def forward(self, x: ArrayLike) -> Tensor:
        return ops.flatten(x, self.start_dim, self.end_dim)


class Identity(Module):
    def forward(self, x: Any) -> Any:
        return x
