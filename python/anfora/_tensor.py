"""Tensors, and the one way that ops are applied to them."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

import anfora  # for the modules that import this one, and so are looked up late
from anfora import _device, _dtypes, _engine, _memory, _tape, _trace
from anfora._source import current_place
from anfora._trace import Attr, Step

if TYPE_CHECKING:
    from anfora._operands import Size, Sizes

Axes: TypeAlias = int | Sequence[int] | None
_Operator: TypeAlias = Callable[["Tensor", ArrayLike], "Tensor"]

_DTYPE_NAMES = frozenset(map(str, _dtypes.IR_NAMES))


def _operator(name: str, *, reflected: bool = False) -> _Operator:
    """The method that calls `ops.<name>`."""

    def method(self: Tensor, other: ArrayLike) -> Any:
        return self._operate(name, other, reflected)

    return method


def _operators(name: str) -> tuple[_Operator, _Operator]:
    return _operator(name), _operator(name, reflected=True)


def _update(name: str) -> _Operator:
    """`x += y` makes a new tensor, as `x + y` does, but for a leaf under `no_grad()`."""

    def method(self: Tensor, other: ArrayLike) -> Any:
        if not _tape.is_recording.get() and self.is_leaf:
            self[...] = getattr(self, f"__{name}__")(other)
            return self
        if isinstance(self._value, Step):  # it may stand for a NumPy array, which would change
            self._value.trace.note_update(self._value)
        return NotImplemented

    return method


def _unpacked(args: tuple[Any, ...]) -> Any:
    """For a method that takes one sequence, or its items."""
    return args[0] if len(args) == 1 else args


class Tensor(_engine.TensorBase):
    """An array. Make one with `anfora.tensor`."""

    __module__ = "anfora"
    __slots__ = ("__weakref__",)
    __array_priority__ = 1000  # so that `array + tensor` is left to the tensor

    def _describe_step(self) -> None:
        """Ends `__init__`, for a value that is no Array."""
        value = self._value
        if not isinstance(value, Step):
            raise TypeError("make tensors with anfora.tensor()")
        code, self._dims = value.trace.steps.type_of(value.id)
        self._dtype, self._birth = _dtypes.BY_CODE[code], value.trace.now

    @property
    def device(self) -> _device.Device:
        """A traced tensor's is the one that the function runs on, as far as that is known."""
        if isinstance(self._value, Step):
            return _device.Device(self._value.trace.device)
        return (
            _device.CPU if self._value.device == _device.CPU else _device.Device(self._value.device)
        )

    def to(self, device: DTypeLike | None = None, dtype: DTypeLike | None = None) -> Tensor:
        """This tensor on a device and in a dtype, which may come alone; itself if it already is."""
        is_device = isinstance(device, str) and device not in _DTYPE_NAMES
        if dtype is None and not is_device:
            device, dtype = None, device
        moved = self if device is None else _moved(self, _device.check(cast(str, device)))
        return moved if dtype is None else cast_to(moved, _dtypes.check(dtype))

    @property
    def dtype(self) -> np.dtype:
        return self._dtype

    @property
    def ndim(self) -> int:
        return len(self._dims)

    @property
    def shape(self) -> tuple[int, ...]:
        """Under `to_static`, a size that is only known at run time is a traced number."""
        if None not in self._dims:
            return cast(tuple[int, ...], self._dims)
        size_of = anfora._number.size_of
        sizes = [size_of(self, axis) if dim is None else dim for axis, dim in enumerate(self._dims)]
        return cast(tuple[int, ...], tuple(sizes))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    # Gradients

    @property
    def requires_grad(self) -> bool:
        return _current(self)._origin is not None

    @requires_grad.setter
    def requires_grad(self, wanted: bool) -> None:
        if wanted == self.requires_grad:
            return
        if wanted and self.dtype.kind != "f":
            raise TypeError(f"only a float tensor can require a gradient, not one of {self.dtype}")
        if not wanted and not self.is_leaf:
            raise RuntimeError("this tensor was computed from others that require it; use detach()")
        trace = _trace.active.get()
        if trace is not None:
            trace.set_requires_grad(self, wanted)
            return
        self._value, self._lens = _memory.array_of(self), None
        self._origin = _tape.Origin(_tape.Leaf(self), 0) if wanted else None
        self._version += 1

    @property
    def is_leaf(self) -> bool:
        """Whether it was asked to require a gradient, and so gathers it in `grad`."""
        node = self._origin and self._origin.node
        return isinstance(node, _tape.Leaf) and node.tensor() is self

    @property
    def _gradient_role(self) -> str | None:
        return "leaf" if self.is_leaf else "computed" if self.requires_grad else None

    @property
    def grad(self) -> Tensor | None:
        trace = _trace.active.get()
        return self._grad if trace is None else trace.grad_of(self)

    @grad.setter
    def grad(self, value: ArrayLike | None) -> None:
        gradient = None if value is None else as_tensor(value)
        if gradient is not None and (gradient.dtype, gradient.ndim) != (self.dtype, self.ndim):
            raise ValueError(
                f"a gradient needs its tensor's dtype and shape: {self.dtype}, {self._dims}"
            )
        trace = _trace.active.get()
        if trace is None:
            self._grad = gradient
        else:
            trace.set_grad(self, gradient)

    def backward(self, gradient: ArrayLike | None = None, retain_graph: bool = False) -> None:
        """Adds this tensor's gradient to the `grad` of each leaf that it was computed from."""
        anfora._autograd.backward(self, gradient, retain_graph)

    def detach(self) -> Tensor:
        """A view of the whole tensor, which no gradient passes."""
        with _tape.recording(False):
            return _memory.view(self, _copy, lambda _, value: value, lambda array: array)

    def copy(self) -> Tensor:
        return _copy(self)

    # Reading

    def _read(self, reader: str) -> np.ndarray:
        trace = _trace.active.get()
        array = _memory.array_of(self) if trace is None else trace.read(self, reader)
        return _memory.as_numpy(array.own() if self._lens is None else array, self)

    def _buffer(self, is_writable: bool) -> np.ndarray:
        if not is_writable:
            return self._read("NumPy")
        if _trace.active.get() is not None:
            _trace.refuse("a tensor's memory can't be shared under to_static")
        return _memory.expose(self)

    def __dlpack__(self, **options: Any) -> Any:
        if self.device != _device.CPU:
            return anfora._exchange.export_from_gpu(self, **options)
        return (self.numpy() if options.get("copy") else self._buffer(True)).__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return anfora._exchange.DLPACK_DEVICES[self.device.type], self.device.id

    def _read_element(self, reader: str) -> Any:
        values = self._read(reader)
        if values.size != 1:
            cause = f"{reader} needs a tensor of one element, not one of shape {self.shape}"
            raise ValueError(current_place().cite(cause))
        return values.item()

    def numpy(self) -> np.ndarray:
        """A read-only view of the elements, or from a GPU a copy."""
        return self._read(".numpy()")

    def item(self) -> Any:
        """The only element, as a Python bool, int or float."""
        trace = _trace.active.get()
        return self._read_element(".item()") if trace is None else trace.item(self)

    def tolist(self) -> Any:
        return self._read(".tolist()").tolist()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        if copy is False and self.device != _device.CPU:
            raise ValueError(
                f"NumPy can't have the elements of a tensor on {self.device} without a copy"
            )
        values = self._read("NumPy")
        return values.astype(self.dtype if dtype is None else dtype, copy=bool(copy))

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        """NumPy's functions work on the elements. They would call our methods as if an array's."""

        def plain(x: object) -> object:
            needs_elements = function not in (np.shape, np.ndim, np.size)
            return np.asarray(x) if needs_elements and isinstance(x, Tensor) else x

        undispatched = getattr(function, "__wrapped__", function)
        return undispatched(*map(plain, args), **{name: plain(x) for name, x in kwargs.items()})

    def __bool__(self) -> bool:
        return bool(self._read_element("bool()"))

    def __int__(self) -> int:
        return int(self._read_element("int()"))

    def __float__(self) -> float:
        return float(self._read_element("float()"))

    def __round__(self, ndigits: int | None = None) -> Any:
        return round(self._read_element("round()"), ndigits)

    def __index__(self) -> int:
        return operator.index(self._read("an index or a range"))

    def __len__(self) -> int:
        if self.ndim == 0:
            raise TypeError("a tensor with no dimensions has no len()")
        return self.shape[0]

    def __repr__(self) -> str:
        if isinstance(self._value, Step):
            _trace.check_repr()
            return f"<traced tensor, shape={self._dims}, dtype={self.dtype}>"
        elements = np.array2string(self.numpy(), separator=", ", prefix="tensor(")
        shape = f", shape={self.shape}" if math.prod(self.shape) == 0 else ""
        flag = ", requires_grad=True" if self.requires_grad else ""
        device = "" if self.device == _device.CPU else f", device='{self.device}'"
        return f"tensor({elements}{shape}, dtype={self.dtype}{device}{flag})"

    def __str__(self) -> str:
        return str(self._read("printing"))

    def __format__(self, spec: str) -> str:
        return format(self._read("printing"), spec) if spec else str(self)

    def __reduce__(self) -> tuple[object, ...]:
        return tensor, (self._read("copying or pickling"), None, self.device, self.is_leaf)

    def astype(self, dtype: DTypeLike) -> Tensor:
        dtype = _dtypes.check(dtype)
        return self.copy() if dtype == self.dtype else cast_to(self, dtype)

    # Indexing

    def __getitem__(self, index: Any) -> Tensor:
        return anfora._indexing.get_item(self, index)

    def __setitem__(self, index: Any, value: ArrayLike) -> None:
        anfora._indexing.set_item(self, index, value)

    def __iter__(self) -> Iterator[Tensor]:
        if self.ndim == 0:
            raise TypeError("a tensor with no dimensions has no rows to go through")
        return (self[row] for row in range(self.shape[0]))

    def __contains__(self, value: ArrayLike) -> bool:
        return bool(anfora.ops.equal(self, value).any())

    # The functions of `ops` that NumPy's arrays have as methods

    def reshape(self, *shape: Sizes) -> Tensor:
        return anfora.ops.reshape(self, _unpacked(shape))

    def transpose(self, *axes: Axes) -> Tensor:
        return anfora.ops.transpose(self, _unpacked(axes) if axes else None)

    @property
    def T(self) -> Tensor:
        return anfora.ops.transpose(self)

    def ravel(self) -> Tensor:
        return anfora.ops.reshape(self, -1)

    def flatten(self, start_axis: int = 0, end_axis: int = -1) -> Tensor:
        return anfora.ops.flatten(self, start_axis, end_axis)

    def squeeze(self, axis: Axes = None) -> Tensor:
        return anfora.ops.squeeze(self, axis)

    def swapaxes(self, axis1: int, axis2: int) -> Tensor:
        return anfora.ops.swapaxes(self, axis1, axis2)

    def repeat(self, repeats: Size, axis: int | None = None) -> Tensor:
        return anfora.ops.repeat(self, repeats, axis)

    def take(self, indices: ArrayLike, axis: int | None = None) -> Tensor:
        return anfora.ops.take(self, indices, axis)

    def nonzero(self) -> tuple[Tensor, ...]:
        return anfora.ops.nonzero(self)

    def clip(self, min: ArrayLike | None = None, max: ArrayLike | None = None) -> Tensor:
        return anfora.ops.clip(self, min, max)

    def round(self) -> Tensor:
        return anfora.ops.round(self)

    def sum(self, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
        return anfora.ops.sum(self, axis, keepdims=keepdims)

    def prod(self, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
        return anfora.ops.prod(self, axis, keepdims=keepdims)

    def mean(self, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
        return anfora.ops.mean(self, axis, keepdims=keepdims)

    def max(self, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
        return anfora.ops.max(self, axis, keepdims=keepdims)

    def min(self, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
        return anfora.ops.min(self, axis, keepdims=keepdims)

    def any(self, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
        return anfora.ops.any(self, axis, keepdims=keepdims)

    def all(self, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
        return anfora.ops.all(self, axis, keepdims=keepdims)

    def var(self, axis: Axes = None, *, ddof: Size = 0, keepdims: bool = False) -> Tensor:
        return anfora.ops.var(self, axis, ddof=ddof, keepdims=keepdims)

    def std(self, axis: Axes = None, *, ddof: Size = 0, keepdims: bool = False) -> Tensor:
        return anfora.ops.std(self, axis, ddof=ddof, keepdims=keepdims)

    def argmax(self, axis: int | None = None, *, keepdims: bool = False) -> Tensor:
        return anfora.ops.argmax(self, axis, keepdims=keepdims)

    def argmin(self, axis: int | None = None, *, keepdims: bool = False) -> Tensor:
        return anfora.ops.argmin(self, axis, keepdims=keepdims)

    def argsort(self, axis: int | None = -1, *, descending: bool = False) -> Tensor:
        return anfora.ops.argsort(self, axis, descending=descending)

    def cumsum(self, axis: int | None = None) -> Tensor:
        return anfora.ops.cumsum(self, axis)

    # Operators. The base has +, -, *, /, @ and the comparisons.

    def _operate(self, name: str, other: ArrayLike, reflected: bool) -> Any:
        if not isinstance(other, int | float | list | tuple) and not hasattr(other, "__array__"):
            return NotImplemented
        function = getattr(anfora.ops, name)
        return function(other, self) if reflected else function(self, other)

    def __pos__(self) -> Tensor:
        return self.copy()

    def __neg__(self) -> Tensor:
        return anfora.ops.neg(self)

    def __abs__(self) -> Tensor:
        return anfora.ops.abs(self)

    def __invert__(self) -> Tensor:
        return anfora.ops.invert(self)

    def __divmod__(self, other: ArrayLike) -> tuple[Tensor, Tensor]:
        return self // other, self % other

    def __rdivmod__(self, other: ArrayLike) -> tuple[Tensor, Tensor]:
        return anfora.ops.floor_divide(other, self), anfora.ops.remainder(other, self)

    __floordiv__, __rfloordiv__ = _operators("floor_divide")
    __mod__, __rmod__ = _operators("remainder")
    __pow__, __rpow__ = _operators("pow")
    __and__, __rand__ = _operators("bitwise_and")
    __or__, __ror__ = _operators("bitwise_or")
    __xor__, __rxor__ = _operators("bitwise_xor")
    __lshift__, __rlshift__ = _operators("left_shift")
    __rshift__, __rrshift__ = _operators("right_shift")

    def __hash__(self) -> int:
        if isinstance(self._value, Step):
            _trace.refuse(
                "a traced tensor can't be a key: its identity is not known until run time"
            )
        return object.__hash__(self)

    __iadd__, __isub__, __imul__ = _update("add"), _update("sub"), _update("mul")
    __itruediv__, __ifloordiv__ = _update("truediv"), _update("floordiv")
    __imod__, __ipow__, __imatmul__ = _update("mod"), _update("pow"), _update("matmul")
    __iand__, __ior__, __ixor__ = _update("and"), _update("or"), _update("xor")
    __ilshift__, __irshift__ = _update("lshift"), _update("rshift")


def tensor(
    data: ArrayLike,
    dtype: DTypeLike | None = None,
    device: str | None = None,
    requires_grad: bool = False,
) -> Tensor:
    """A tensor with a copy of `data`, on its device unless one is given.

    Arrays keep their dtype; Python floats become float32.
    """
    if isinstance(data, Tensor):
        source = data.detach() if requires_grad else data
        result = source.astype(data.dtype if dtype is None else dtype)
    elif isinstance(data, anfora._number.Number):
        result = (
            anfora._operands.operand(data).copy() if dtype is None else data.stored.astype(dtype)
        )
    else:
        result = _from_numpy(data, dtype)
        trace = _trace.active.get()
        if trace is not None:
            result._birth = trace.now
    if device is not None:
        result = _moved(result, _device.check(device))
    if requires_grad:
        result.requires_grad = True
    return result


def _from_numpy(data: ArrayLike, dtype: DTypeLike | None) -> Tensor:
    values = np.asarray(data, None if dtype is None else _dtypes.check(dtype))
    if dtype is None:
        is_python_float = values.dtype == _dtypes.float64 and not hasattr(data, "__array__")
        dtype = _dtypes.float32 if is_python_float else values.dtype
    values = np.asarray(values, _dtypes.check(dtype), order="C")
    return Tensor(_engine.Array((_dtypes.code(values.dtype), values.shape), values))


def as_tensor(data: ArrayLike) -> Tensor:
    """For a value that is only read, so a tensor need not be copied."""
    return data if isinstance(data, Tensor) else tensor(data)


def cast_to(x: Tensor, dtype: np.dtype) -> Tensor:
    """Likewise."""
    return x if dtype == x._dtype else apply("Cast", x, to=_dtypes.IR_NAMES[dtype])


class _Moved(_tape.Node):
    __slots__ = ("_device",)

    def __init__(self, x: Tensor) -> None:
        super().__init__([x._origin])
        self._device = x.device

    def pull_back(self, seeds: dict[int, Tensor], wanted: list[bool]) -> _tape.Gradients:
        return [seeds[0].to(self._device)]


def _moved(x: Tensor, device: str) -> Tensor:
    """A program runs on one device, so under a trace this only says which."""
    trace = _trace.active.get()
    if trace is not None:
        if trace.device == _device.CPU and x.device != device:
            trace.device = trace.requested_device = device
        return x
    array = _memory.array_of(x)
    if array.device == device:
        return x
    is_recorded = x._origin is not None and _tape.is_recording.get()
    return Tensor(array.to(device), _tape.Origin(_Moved(x), 0) if is_recorded else None)


def _current(x: Tensor) -> Tensor:
    trace = _trace.active.get()
    return _memory.current(x) if trace is None else trace.current(x)


def _copy(x: Tensor) -> Tensor:
    """It shares the memory until one of the two is written, unless that may go unnoticed."""
    trace = _trace.active.get()
    if trace is not None:
        return trace.copy(x)
    array = _memory.array_of(x).share()
    origin = x._origin if _tape.is_recording.get() else None
    return Tensor(array.own() if _memory.root_of(x)._is_exposed else array, origin)


@_engine.with_shortcut
def apply(op: str, *args: Tensor | None, **attrs: Attr) -> Tensor:
    """Runs a row of the op table, or records it in a trace. None leaves an argument out."""
    trace = _trace.active.get()
    if trace is not None:
        return trace.apply(op, args, attrs)
    try:
        if op in _device.CREATING_OPS:
            result = _engine.apply(op, args, attrs, _device.of_creation.get())
        else:
            result = _engine.apply(op, args, attrs)
    except (ValueError, NotImplementedError) as error:
        raise type(error)(current_place().cite(error)) from None
    if (watcher := _trace.watcher.get()) is not None:
        watcher.note_op(op, args, attrs, _memory.array_of(result))
    return result


_engine.bind(
    Tensor,
    np.ndarray,
    _dtypes.BY_CODE,
    _memory.array_of,
    _tape.record,
    _device.CREATING_OPS,
    _trace.active.get,
    _trace.watcher.get,
)
