"""Losses."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from anfora import ops
from anfora._operands import (
    check_dims,
    error,
    held_to,
    operand,
    operand_as,
    real,
    size_along,
    unsqueezed,
    vector,
)
from anfora._selections import OutOfRange, look_up
from anfora._tensor import Tensor, apply
from anfora.nn._dense import from_the_front, probability
from anfora.nn._module import Module
from anfora.ops._picking import places_from


def _checked(reduction: str) -> str:
    if reduction not in ("mean", "sum", "none"):
        raise error(ValueError, f"reduction is 'mean', 'sum' or 'none', not {reduction!r}")
    return reduction


def _reduced(losses: Tensor, reduction: str) -> Tensor:
    if _checked(reduction) == "none":
        return losses
    return losses.mean() if reduction == "mean" else losses.sum()


def _fitted(name: str, target: Tensor, x: Tensor, axes: Sequence[int]) -> Tensor:
    """`target`, which must have the sizes of these axes of `x`."""
    dims = [x._dims[axis] for axis in axes]
    check_dims(name, target, dims)
    if None not in dims and None not in target._dims:
        return target
    return held_to(target, vector([size_along(x, axis) for axis in axes]), dims)


def mse_loss(x: ArrayLike, /, target: ArrayLike, *, reduction: str = "mean") -> Tensor:
    """Shapes that differ are refused: broadcasting [n, 1] with [n] would compare all pairs."""
    x, target = real(x), operand(target)
    target = _fitted("the target", target, x, range(x.ndim))
    return _reduced(ops.square(x - target), reduction)


def _pick(scores: Tensor, classes: Tensor, axis: int) -> Tensor:
    n_classes = size_along(scores, axis)
    places = unsqueezed(from_the_front(classes, n_classes), [axis])
    try:
        return apply("Squeeze", look_up("GatherElements", scores, places, axis=axis), vector(axis))
    except OutOfRange:
        cause = f"the targets go from {classes.min()} to {classes.max()}"
        raise error(OutOfRange, f"{cause}, but there are {n_classes} classes") from None


def cross_entropy(
    logits: ArrayLike,
    /,
    target: ArrayLike,
    weight: ArrayLike | None = None,
    *,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """`logits` are [batch, class, …] or [class]. `target` holds classes, or their probabilities."""
    logits, target, smoothing = real(logits), operand(target), probability(label_smoothing)
    axis = 1 if logits.ndim > 1 else 0
    scores = ops.log_softmax(logits, axis)
    if weight is not None:
        weight = operand_as(weight, logits.dtype)
        check_dims("the weight", weight, [logits._dims[axis]])
        scores = scores * unsqueezed(weight, range(1, logits.ndim - axis))

    if target.dtype.kind == "f":
        target = _fitted("a target of probabilities", target, logits, range(logits.ndim))
        if smoothing:
            target = target * (1 - smoothing) + smoothing / size_along(logits, axis)
        return _reduced(-(scores * target).sum(axis), reduction)

    classes = places_from(target)
    classes = _fitted("the target", classes, logits, [i for i in range(logits.ndim) if i != axis])
    counts = classes != ignore_index
    classes = ops.where(counts, classes, 0)
    picked = _pick(scores, classes, axis)
    if smoothing:
        picked = picked * (1 - smoothing) + scores.mean(axis) * smoothing
    losses = ops.where(counts, -picked, 0)
    if reduction != "mean":
        return _reduced(losses, reduction)
    shares = counts if weight is None else ops.where(counts, ops.take(weight, classes, 0), 0)
    return losses.sum() / operand_as(shares, logits.dtype).sum()


class MSELoss(Module):
    def __init__(self, *, reduction: str = "mean") -> None:
        self.reduction = _checked(reduction)

    def forward(self, x: ArrayLike, target: ArrayLike) -> Tensor:
        return mse_loss(x, target, reduction=self.reduction)


class CrossEntropyLoss(Module):
    weight: Tensor | None

    def __init__(
        self,
        weight: ArrayLike | None = None,
        *,
        ignore_index: int = -100,
        reduction: str = "mean",
        label_smoothing: float = 0.0,
    ) -> None:
        self.register_buffer("weight", weight)
        self.ignore_index = ignore_index
        self.reduction = _checked(reduction)
        self.label_smoothing = probability(label_smoothing)

    def forward(self, logits: ArrayLike, target: ArrayLike) -> Tensor:
        return cross_entropy(
            logits,
            target,
            self.weight,
            ignore_index=self.ignore_index,
            reduction=self.reduction,
            label_smoothing=self.label_smoothing,
        )
