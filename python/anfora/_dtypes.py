"""The dtypes, which are NumPy's own objects, and how they combine."""

import numpy as np
from numpy.typing import DTypeLike

bool_ = np.dtype(np.bool_)
uint8 = np.dtype(np.uint8)
uint16 = np.dtype(np.uint16)
uint32 = np.dtype(np.uint32)
int8 = np.dtype(np.int8)
int16 = np.dtype(np.int16)
int32 = np.dtype(np.int32)
int64 = np.dtype(np.int64)
float16 = np.dtype(np.float16)
float32 = np.dtype(np.float32)
float64 = np.dtype(np.float64)

IR_NAMES: dict[np.dtype, str] = {
    bool_: "bool",
    uint8: "u8",
    uint16: "u16",
    uint32: "u32",
    int8: "i8",
    int16: "i16",
    int32: "i32",
    int64: "i64",
    float16: "f16",
    float32: "f32",
    float64: "f64",
}

BY_CODE = {dtype.str[1:]: dtype for dtype in IR_NAMES}

_DEFAULTS: dict[type, np.dtype] = {bool: bool_, int: int64, float: float32}
_RANKS = {"b": 0, "u": 1, "i": 1, "f": 2}


def check(dtype: DTypeLike) -> np.dtype:
    native = np.dtype(dtype).newbyteorder("=")
    if native not in IR_NAMES:
        raise TypeError(f"a tensor can't hold {native}; use one of {', '.join(map(str, IR_NAMES))}")
    return np.dtype(native.name)


def code(dtype: np.dtype) -> str:
    """How the engine spells a dtype: "f4"."""
    return dtype.str[1:]


def promote(a: np.dtype, b: np.dtype) -> np.dtype:
    """As in NumPy, except that an integer never widens a float."""
    if _RANKS[a.kind] == _RANKS[b.kind]:
        return np.promote_types(a, b)
    return max(a, b, key=lambda dtype: _RANKS[dtype.kind])


def promote_with_number(dtype: np.dtype, kind: type) -> np.dtype:
    """A Python bool, int or float takes the tensor's dtype, unless that is of a lower kind."""
    default = _DEFAULTS[kind]
    return default if _RANKS[default.kind] > _RANKS[dtype.kind] else dtype
