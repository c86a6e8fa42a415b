"""Attention."""

import math

import numpy as np
from numpy.typing import ArrayLike

from anfora import _dtypes, ops
from anfora._operands import (
    check_dims,
    error,
    operand,
    promote,
    size_along,
    transposed,
    unsqueezed,
    vector,
)
from anfora._tensor import Tensor, apply, cast_to, tensor
from anfora.nn._dense import Linear, dropout, linear, probability
from anfora.nn._module import Module, Parameter, drawn, refuse_options
from anfora.ops._creation import offsets


def _as_addend(mask: Tensor, dtype: np.dtype, hides: bool) -> Tensor:
    """What to add to the scores. Where a mask of bools is `hides`, that is -inf."""
    if mask.dtype.kind == "f":
        return cast_to(mask, dtype)
    if mask.dtype.kind != "b":
        raise error(TypeError, f"a mask holds bools or floats, not {mask.dtype}")
    hidden, shown = tensor(-math.inf, dtype), tensor(0, dtype)
    return ops.where(mask, hidden, shown) if hides else ops.where(mask, shown, hidden)


def _causal(query: Tensor, key: Tensor) -> Tensor:
    is_later = offsets(size_along(query, -2), size_along(key, -2)) > 0
    return _as_addend(is_later, query.dtype, hides=True)


def _weights(
    query: Tensor, key: Tensor, addend: Tensor | None, p: float, scale: float | None
) -> Tensor:
    scores = query @ key.swapaxes(-1, -2)
    scores = scores * (size_along(query, -1) ** -0.5 if scale is None else scale)
    weights = ops.softmax(scores if addend is None else scores + addend)
    return dropout(weights, p) if p else weights


def scaled_dot_product_attention(
    query: ArrayLike,
    key: ArrayLike,
    value: ArrayLike,
    attn_mask: ArrayLike | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
) -> Tensor:
    """A mask of bools is true where a query may attend. A query that may not at all gives zeros."""
    query, key, value = promote(query, key, value, at_least=float)
    if min(query.ndim, key.ndim, value.ndim) < 2:
        raise error(ValueError, "the query, key and value must be [..., length, features]")
    if attn_mask is None:
        addend = _causal(query, key) if is_causal else None
        return _weights(query, key, addend, dropout_p, scale) @ value
    if is_causal:
        raise error(ValueError, "give either attn_mask or is_causal, not both")
    addend = _as_addend(operand(attn_mask), query.dtype, hides=False)
    is_blind = addend.max(-1, keepdims=True) == -math.inf
    weights = _weights(query, key, ops.where(is_blind, 0, addend), dropout_p, scale)
    return ops.where(is_blind, 0, weights @ value)


def _xavier(n_rows: int, n_columns: int) -> Tensor:
    return drawn(math.sqrt(6 / (n_rows + n_columns)), n_rows, n_columns)


def _split_heads(x: Tensor, n_heads: int, batch_first: bool) -> Tensor:
    """To [batch, head, length, features]. To Reshape, a 0 means the size that is there."""
    x = apply("Reshape", x, vector([0, 0, n_heads, size_along(x, -1) // n_heads]))
    return transposed(x, (0, 2, 1, 3) if batch_first else (1, 2, 0, 3))


def _join_heads(x: Tensor, width: int, batch_first: bool) -> Tensor:
    x = transposed(x, (0, 2, 1, 3) if batch_first else (2, 0, 1, 3))
    return apply("Reshape", x, vector([0, 0, width]))


def _joined_masks(
    query: Tensor, key: Tensor, attn_mask: ArrayLike | None, padding: Tensor | None, is_causal: bool
) -> Tensor | None:
    """What the masks of MultiheadAttention add to the scores."""
    (n_samples, n_heads, n_queries, _), n_keys = query._dims, key._dims[2]
    addend = _causal(query, key) if is_causal and attn_mask is None else None
    if attn_mask is not None:
        addend = _as_addend(operand(attn_mask), query.dtype, hides=True)
        stack = [n_samples and n_heads and n_samples * n_heads] if addend.ndim > 2 else []
        check_dims("attn_mask", addend, [*stack, n_queries, n_keys])
        if stack:
            addend = apply("Reshape", unsqueezed(addend, [0]), vector([-1, query.shape[1], 0, 0]))
    if padding is not None:
        check_dims("key_padding_mask", padding, [n_samples, n_keys])
        padding = unsqueezed(_as_addend(padding, query.dtype, hides=True), [1, 2])
        addend = padding if addend is None else addend + padding
    return addend


class MultiheadAttention(Module):
    """Its inputs are [length, batch, features], or [batch, length, features] if `batch_first`."""

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        add_bias_kv: bool = False,
        add_zero_attn: bool = False,
        kdim: int | None = None,
        vdim: int | None = None,
        batch_first: bool = False,
    ) -> None:
        refuse_options(add_bias_kv=add_bias_kv, add_zero_attn=add_zero_attn)
        if min(embed_dim, num_heads) < 1 or embed_dim % num_heads:
            raise error(ValueError, f"embed_dim {embed_dim} can't be split into {num_heads} heads")
        self.embed_dim = embed_dim
        self.num_heads = num_heads
        self.dropout = probability(dropout)
        self.kdim = embed_dim if kdim is None else kdim
        self.vdim = embed_dim if vdim is None else vdim
        self.batch_first = batch_first

        is_packed = self.kdim == self.vdim == embed_dim
        self.in_proj_weight = _xavier(3 * embed_dim, embed_dim) if is_packed else None
        if not is_packed:
            self.q_proj_weight = _xavier(embed_dim, embed_dim)
            self.k_proj_weight = _xavier(embed_dim, self.kdim)
            self.v_proj_weight = _xavier(embed_dim, self.vdim)
        zeros = np.zeros(3 * embed_dim, _dtypes.float32)
        self.in_proj_bias = Parameter(zeros) if bias else None
        self.out_proj = Linear(embed_dim, embed_dim, bias=False)
        self.out_proj.bias = Parameter(zeros[:embed_dim]) if bias else None

    def forward(
        self,
        query: ArrayLike,
        key: ArrayLike,
        value: ArrayLike,
        key_padding_mask: ArrayLike | None = None,
        need_weights: bool = True,
        attn_mask: ArrayLike | None = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> tuple[Tensor, Tensor | None]:
        """The output and the attention weights. Masks of bools are true where they hide."""
        inputs = [operand(x) for x in (query, key, value)]
        if {x.ndim for x in inputs} not in ({2}, {3}):
            shapes = ", ".join(str(x._dims) for x in inputs)
            raise error(
                ValueError, f"the inputs need 3 dimensions each, or 2 each, unlike {shapes}"
            )
        is_batched = inputs[0].ndim == 3
        new_axes, batch_first = [] if is_batched else [0], self.batch_first or not is_batched

        if self.in_proj_weight is None:
            matrices = [self.q_proj_weight, self.k_proj_weight, self.v_proj_weight]
        else:
            matrices = ops.split(self.in_proj_weight, 3)
        biases = [None] * 3 if self.in_proj_bias is None else ops.split(self.in_proj_bias, 3)
        q, k, v = (
            _split_heads(unsqueezed(linear(*parts), new_axes), self.num_heads, batch_first)
            for parts in zip(inputs, matrices, biases, strict=True)
        )
        check_dims("the keys' [batch, head, length, features]", k, [*q._dims[:2], *v._dims[2:]])
        check_dims("the values' [batch, head, length, features]", v, k._dims)

        padding = (
            None if key_padding_mask is None else unsqueezed(operand(key_padding_mask), new_axes)
        )
        addend = _joined_masks(q, k, attn_mask, padding, is_causal)
        p, weights = self.dropout if self.training else 0.0, None
        if need_weights:
            weights = _weights(q, k, addend, p, None)
            mixed = weights @ v
            weights = weights.mean(1) if average_attn_weights else weights
        else:
            mixed = scaled_dot_product_attention(q, k, v, addend, p)
        output = self.out_proj(_join_heads(mixed, self.embed_dim, batch_first))
        if is_batched:
            return output, weights
        return output[0], None if weights is None else weights[0]
