"""Random tensors. Eager and compiled code draw the same numbers from the same seed."""

import math
import operator

import numpy as np
from numpy.typing import ArrayLike

from anfora import _dtypes, _trace, ops
from anfora._number import is_number
from anfora._operands import (
    Dims,
    Size,
    Sizes,
    dims_from,
    listed,
    operand,
    settled,
    shape_of,
    spread,
    vector,
)
from anfora._tensor import Tensor, apply, tensor

__all__ = ["normal", "permutation", "seed", "uniform"]

_key = tensor([0, 0])  # the seed, and how many draws there have been

# For the initial weights of layers, so that two runs of a script dump the same ones.
_weights = np.random.default_rng(0)


def seed(value: Size) -> None:
    """Starts the draws anew. Outside `to_static`, the initial weights of later layers too."""
    global _weights
    if isinstance(value, int | np.integer):
        value = (int(value) + 2**63) % 2**64 - 2**63  # the key is signed
    if _trace.active.get() is None:
        _weights = np.random.default_rng(operator.index(value) % 2**64)
    _key[...] = vector([value, 0])


def _draw(sizes: Tensor, dims: Dims) -> Tensor:
    numbers = apply("Uniform", _key, sizes)
    _key[...] = _key + vector([0, 1])
    return settled(numbers, dims)


def _shape(size: Sizes | None, a: ArrayLike, b: ArrayLike) -> tuple[Tensor, Dims]:
    """Of a draw with the parameters `a` and `b`."""
    arrays = [operand(x) for x in (a, b) if not is_number(x)]
    if size is None:
        like = ops.add(a, b) if arrays else tensor(0)
        return shape_of(like), like._dims
    sizes, dims = vector(listed(size)), dims_from(size)
    for x in arrays:
        spread(x, dims, lambda: sizes)  # refuses one that would enlarge the result
    return sizes, dims


def _scaled(x: Tensor, offset: ArrayLike, scale: ArrayLike) -> Tensor:
    x = x if isinstance(scale, int | float) and scale == 1 else x * scale
    return x if isinstance(offset, int | float) and offset == 0 else x + offset


def uniform(low: ArrayLike = 0.0, high: ArrayLike = 1.0, size: Sizes | None = None) -> Tensor:
    """Numbers from `low` up to `high`, with 24 random bits each."""
    span = high - low if is_number(high) and is_number(low) else ops.sub(high, low)
    return _scaled(_draw(*_shape(size, low, high)), low, span)


def normal(loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Sizes | None = None) -> Tensor:
    """Numbers with the mean `loc` and the standard deviation `scale`."""
    shape = _shape(size, loc, scale)
    radius = ops.sqrt(-2 * ops.log(1 - _draw(*shape)))  # the Box-Muller transform
    return _scaled(radius * ops.cos(2 * math.pi * _draw(*shape)), loc, scale)


def permutation(n: Size) -> Tensor:
    """The integers below `n`, shuffled."""
    shape = vector([n]), dims_from([n])
    high, low = (_draw(*shape).astype(_dtypes.float64) for _ in range(2))
    return ops.argsort(high + low * 2.0**-24)  # with 24 bits, ties would be common
