"""What a program is made for: the types of a call's tensors, and all else in its arguments."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from types import MethodType

import numpy as np
from numpy.typing import DTypeLike

from anfora import _dtypes, _tape, _tree
from anfora._convert.functions import Call
from anfora._exchange import asarray
from anfora._source import current_place
from anfora._tensor import Tensor, as_tensor


@dataclass(frozen=True, init=False)
class InputSpec:
    """The shape and dtype of an input. A dimension of None takes any size, in one program."""

    __module__ = "anfora"

    shape: tuple[int | None, ...]
    dtype: np.dtype

    def __init__(self, shape: Sequence[int | None], dtype: DTypeLike = _dtypes.float32) -> None:
        dims = tuple(None if dim is None else operator.index(dim) for dim in shape)
        if any(dim is not None and dim < 0 for dim in dims):
            raise ValueError(f"a dimension is a size, or None for any size; got {list(dims)}")
        object.__setattr__(self, "shape", dims)
        object.__setattr__(self, "dtype", _dtypes.check(dtype))


def is_input(value: object) -> bool:
    is_numeric_array = isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biuf"
    return is_numeric_array or isinstance(value, Tensor)


def _describe_leaf(value: object) -> object:
    if is_input(value):
        return Tensor
    return value if isinstance(value, MethodType) else _tree.identify(value)  # made anew each time


def check_input(path: str, x: Tensor, spec: InputSpec) -> None:
    if (
        x.dtype != spec.dtype
        or x.ndim != len(spec.shape)
        or any(dim not in (None, size) for dim, size in zip(spec.shape, x.shape, strict=True))
    ):
        raise ValueError(
            current_place().cite(
                f"'{path}' is {x.dtype} of shape {x.shape}, but its InputSpec asks for "
                f"{spec.dtype} of shape {spec.shape}"
            )
        )


class Signature:
    def __init__(self, call: Call, input_spec: Sequence[InputSpec] | None) -> None:
        self.function = call.function
        self.bound = call.bind()
        leaves = list(_tree.leaves(self.bound.arguments))
        self._given = [value for _, value in leaves if is_input(value)]
        self.is_array = [isinstance(value, np.ndarray) for value in self._given]
        self.tensors = [
            asarray(x) if isinstance(x, np.ndarray) else as_tensor(x) for x in self._given
        ]
        self.inputs = list(
            zip((path for path, x in leaves if is_input(x)), self.tensors, strict=True)
        )
        self.others = [(path, value) for path, value in leaves if not is_input(value)]
        self.types = self._input_types(input_spec)
        structure = _tree.describe(self.bound.arguments, _describe_leaf)
        self.key: object = (
            call.function,
            structure,
            _tape.is_recording.get(),
            *self.types,
            *((x._gradient_role, x.device) for x in self.tensors),
        )

    def write_back(self) -> None:
        """To the arrays that were written, if their memory could not be shared."""
        for given, x in zip(self._given, self.tensors, strict=True):
            if isinstance(given, np.ndarray) and x._version > 0 and not x._is_exposed:
                given[...] = x.numpy()

    def _input_types(
        self, input_spec: Sequence[InputSpec] | None
    ) -> list[tuple[np.dtype, tuple[int | None, ...]]]:
        if input_spec is None:
            return [(x.dtype, x._dims) for _, x in self.inputs]
        if len(input_spec) != len(self.inputs):
            raise ValueError(
                current_place().cite(
                    "input_spec needs an InputSpec for each tensor among the arguments, but it has "
                    f"{len(input_spec)} for {len(self.inputs)}"
                )
            )
        for (path, x), spec in zip(self.inputs, input_spec, strict=True):
            check_input(path, x, spec)
        return [(spec.dtype, spec.shape) for spec in input_spec]
