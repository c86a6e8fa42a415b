"""Convolution and pooling, of images that are [batch, channel, height, width] or lack the batch."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from numpy.typing import ArrayLike

from anfora import ops
from anfora._operands import (
    Size,
    error,
    is_single,
    promote,
    real,
    scalar,
    size_along,
    size_from,
    unsqueezed,
    vector,
)
from anfora._tensor import Tensor, apply
from anfora.nn._module import Module, bound_for, drawn, refuse_options

# For height and width, or one for both.
Pair: TypeAlias = int | Sequence[int]

_PADDING_MODES = {
    "zeros": "constant",
    "reflect": "reflect",
    "replicate": "edge",
    "circular": "wrap",
}


def _both(name: str, value: Any) -> list[Any]:
    items = [value, value] if is_single(value) else list(value)
    if len(items) != 2 or isinstance(value, str):
        raise error(ValueError, f"{name} is an integer or a pair of them, not {value!r}")
    return items


def _pair(name: str, value: Pair | str, least: int = 1) -> tuple[int, ...]:
    pair = tuple(map(operator.index, _both(name, value)))
    if min(pair) < least:
        raise error(ValueError, f"{name} must be at least {least}, not {value}")
    return pair


def _batched(function: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    if x.ndim == 4:
        return function(x)
    if x.ndim != 3:
        cause = f"images are [batch, channel, height, width] or lack the batch, unlike {x._dims}"
        raise error(ValueError, cause)
    return apply("Squeeze", function(unsqueezed(x, [0])), vector(0))


def _window(stride: Pair, pads: tuple[int, ...], dilation: Pair = 1) -> dict[str, Any]:
    """The attributes that differ from their defaults."""
    attrs = {"strides": _pair("stride", stride), "dilations": _pair("dilation", dilation)}
    return {name: pair for name, pair in attrs.items() if pair != (1, 1)} | (
        {"pads": pads} if any(pads) else {}
    )


# Convolution


def _pads(
    padding: Pair | str, kernel: Sequence[Any], stride: Pair, dilation: Pair
) -> tuple[int, ...]:
    """Top, left, bottom and right."""
    if not isinstance(padding, str):
        return _pair("padding", padding, 0) * 2
    if padding not in ("same", "valid"):
        raise error(ValueError, f"padding is 'same', 'valid' or in pixels, not {padding!r}")
    if padding == "valid":
        return 0, 0, 0, 0
    if _pair("stride", stride) != (1, 1):
        raise error(ValueError, "padding='same' needs a stride of 1; give the padding in pixels")
    totals = [
        gap * (size - 1) for gap, size in zip(_pair("dilation", dilation), kernel, strict=True)
    ]
    return *(total // 2 for total in totals), *(total - total // 2 for total in totals)


def _with_weights(x: ArrayLike, weight: ArrayLike, bias: ArrayLike | None) -> list[Tensor]:
    operands = promote(x, weight, *([] if bias is None else [bias]), at_least=float)
    if operands[1].ndim != 4:
        raise error(ValueError, f"the weight must have 4 dimensions, unlike {operands[1]._dims}")
    return operands


def conv2d(
    x: ArrayLike,
    /,
    weight: ArrayLike,
    bias: ArrayLike | None = None,
    stride: Pair = 1,
    padding: Pair | str = 0,
    dilation: Pair = 1,
    groups: int = 1,
) -> Tensor:
    x, *weights = _with_weights(x, weight, bias)
    attrs = _window(stride, _pads(padding, weights[0].shape[2:], stride, dilation), dilation)
    attrs |= {} if groups == 1 else {"group": operator.index(groups)}
    return _batched(lambda images: apply("Conv", images, *weights, **attrs), x)


def conv_transpose2d(
    x: ArrayLike,
    /,
    weight: ArrayLike,
    bias: ArrayLike | None = None,
    stride: Pair = 1,
    padding: Pair = 0,
    output_padding: Pair = 0,
    groups: int = 1,
    dilation: Pair = 1,
) -> Tensor:
    x, *weights = _with_weights(x, weight, bias)
    attrs = _window(stride, _pair("padding", padding, 0) * 2, dilation)
    attrs |= {} if groups == 1 else {"group": operator.index(groups)}
    extra = _pair("output_padding", output_padding, 0)
    limits = map(max, _pair("stride", stride), _pair("dilation", dilation))
    if any(map(operator.ge, extra, limits)):
        raise error(ValueError, "output_padding must be less than the stride or the dilation")
    attrs |= {"output_padding": extra} if any(extra) else {}
    return _batched(lambda images: apply("ConvTranspose", images, *weights, **attrs), x)


class _Convolution(Module):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Pair,
        stride: Pair,
        dilation: Pair,
        groups: int,
    ) -> None:
        if groups < 1 or in_channels % groups or out_channels % groups:
            cause = f"{in_channels} and {out_channels} channels don't divide into {groups} groups"
            raise error(ValueError, cause)
        self.in_channels = in_channels
        self.out_channels = out_channels
        self.kernel_size = _pair("kernel_size", kernel_size)
        self.stride = _pair("stride", stride)
        self.dilation = _pair("dilation", dilation)
        self.groups = groups

    def _draw(self, n_filters: int, n_channels: int, has_bias: bool) -> None:
        depth, (height, width) = n_channels // self.groups, self.kernel_size
        bound = bound_for(depth * height * width)
        self.weight = drawn(bound, n_filters, depth, height, width)
        self.bias = drawn(bound, self.out_channels) if has_bias else None


class Conv2d(_Convolution):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Pair,
        stride: Pair = 1,
        padding: Pair | str = 0,
        dilation: Pair = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
    ) -> None:
        super().__init__(in_channels, out_channels, kernel_size, stride, dilation, groups)
        if padding_mode not in _PADDING_MODES:
            modes = ", ".join(map(repr, _PADDING_MODES))
            raise error(ValueError, f"padding_mode is one of {modes}, not {padding_mode!r}")
        pads = _pads(padding, self.kernel_size, stride, dilation)
        self.padding = padding if isinstance(padding, str) else pads[:2]
        self.padding_mode = padding_mode
        self._draw(out_channels, in_channels, bias)

    def forward(self, x: ArrayLike) -> Tensor:
        padding: Pair | str = self.padding
        if self.padding_mode != "zeros":
            pads = _pads(padding, self.kernel_size, self.stride, self.dilation)
            widths, mode = [0, 0, pads[::2], pads[1::2]], _PADDING_MODES[self.padding_mode]
            x, padding = _batched(lambda images: ops.pad(images, widths, mode), real(x)), 0
        return conv2d(x, self.weight, self.bias, self.stride, padding, self.dilation, self.groups)


class ConvTranspose2d(_Convolution):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Pair,
        stride: Pair = 1,
        padding: Pair = 0,
        output_padding: Pair = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: Pair = 1,
    ) -> None:
        super().__init__(in_channels, out_channels, kernel_size, stride, dilation, groups)
        self.padding = _pair("padding", padding, 0)
        self.output_padding = _pair("output_padding", output_padding, 0)
        self._draw(in_channels, out_channels, bias)

    def forward(self, x: ArrayLike) -> Tensor:
        window = self.stride, self.padding, self.output_padding
        return conv_transpose2d(x, self.weight, self.bias, *window, self.groups, self.dilation)


# Pooling


def _pool(
    op: str,
    x: Tensor,
    kernel_size: Pair,
    stride: Pair | None,
    padding: Pair,
    dilation: Pair,
    **flags: bool,
) -> Tensor:
    kernel, pads = _pair("kernel_size", kernel_size), _pair("padding", padding, 0)
    strides = kernel if stride is None else _pair("stride", stride)
    sides = zip(x._dims[-2:], kernel, pads, strides, _pair("dilation", dilation), strict=False)
    for size, length, pad, step, gap in sides:
        if 2 * pad > length:
            raise error(ValueError, f"padding {pads} is over half of kernel_size {kernel}")
        slack = step - 1 if flags["ceil_mode"] else 0
        if size is not None and size + 2 * pad + slack <= gap * (length - 1):
            raise error(ValueError, f"a window of {kernel} does not fit in images of {x._dims}")
    attrs = _window(strides, pads * 2, dilation) | {name: 1 for name in flags if flags[name]}
    return _batched(lambda images: apply(op, images, kernel_shape=kernel, **attrs), x)


def max_pool2d(
    x: ArrayLike,
    /,
    kernel_size: Pair,
    stride: Pair | None = None,
    padding: Pair = 0,
    dilation: Pair = 1,
    ceil_mode: bool = False,
) -> Tensor:
    return _pool("MaxPool", real(x), kernel_size, stride, padding, dilation, ceil_mode=ceil_mode)


def avg_pool2d(
    x: ArrayLike,
    /,
    kernel_size: Pair,
    stride: Pair | None = None,
    padding: Pair = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Tensor:
    flags = {"ceil_mode": ceil_mode, "count_include_pad": count_include_pad}
    return _pool("AveragePool", real(x), kernel_size, stride, padding, 1, **flags)


def _averaged(x: Tensor, axis: int, count: Any) -> Tensor:
    """The means of `count` windows that cover an axis, and may differ in length."""
    size = size_along(x, axis)
    rows = unsqueezed(ops.arange(scalar(count)), [1])
    starts, ends = rows * size // count, ((rows + 1) * size + count - 1) // count
    places = starts + ops.arange(size // count + 2)
    is_inside = unsqueezed(places < ends, range(2, 5 - axis))
    windows = ops.where(is_inside, ops.take(x, ops.minimum(places, size - 1), axis), 0)
    return windows.sum(axis + 1) / is_inside.sum(1)


def adaptive_avg_pool2d(x: ArrayLike, /, output_size: Size | Sequence[Size | None]) -> Tensor:
    """Averages each image down to `output_size`, in which None keeps a size."""
    counts = [n if n is None else size_from(n) for n in _both("output_size", output_size)]
    known = [n for n in counts if isinstance(n, int)]
    if min(known, default=1) < 1:
        raise error(ValueError, f"output_size must be at least 1, not {output_size}")

    def pool(images: Tensor) -> Tensor:
        if known == [1, 1]:
            return apply("GlobalAveragePool", images)
        pairs = zip(images._dims[2:], known, strict=False)
        kernel = [size // n for size, n in pairs if size and size % n == 0]
        if len(kernel) == 2:
            return avg_pool2d(images, kernel)
        for axis, count in enumerate(counts, 2):
            images = images.copy() if count is None else _averaged(images, axis, count)
        return images

    return _batched(pool, real(x))


class MaxPool2d(Module):
    def __init__(
        self,
        kernel_size: Pair,
        stride: Pair | None = None,
        padding: Pair = 0,
        dilation: Pair = 1,
        return_indices: bool = False,
        ceil_mode: bool = False,
    ) -> None:
        refuse_options(return_indices=return_indices)
        self.kernel_size = kernel_size
        self.stride = kernel_size if stride is None else stride
        self.padding = padding
        self.dilation = dilation
        self.ceil_mode = ceil_mode

    def forward(self, x: ArrayLike) -> Tensor:
        window = self.kernel_size, self.stride, self.padding
        return max_pool2d(x, *window, self.dilation, self.ceil_mode)


class AvgPool2d(Module):
    def __init__(
        self,
        kernel_size: Pair,
        stride: Pair | None = None,
        padding: Pair = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
    ) -> None:
        self.kernel_size = kernel_size
        self.stride = kernel_size if stride is None else stride
        self.padding = padding
        self.ceil_mode = ceil_mode
        self.count_include_pad = count_include_pad

    def forward(self, x: ArrayLike) -> Tensor:
        window = self.kernel_size, self.stride, self.padding
        return avg_pool2d(x, *window, self.ceil_mode, self.count_include_pad)


class AdaptiveAvgPool2d(Module):
    def __init__(self, output_size: int | Sequence[int | None]) -> None:
        self.output_size = output_size

    def forward(self, x: ArrayLike) -> Tensor:
        return adaptive_avg_pool2d(x, self.output_size)
