"""Views of tensors, writes to them, and lending their memory to NumPy and DLPack.

A tensor that is no view is a root. A view holds its own copy of the value, with a lens that says
how to read it again once its root has been written, and how to write through to that root. So
writes work alike on concrete and traced tensors, and gradients pass them.

Views and compiled programs tell by a root's version whether their copy is out of date. As threads
may take turns anywhere, a writer raises it after writing, and a reader notes it before reading.
The writer raises it beforehand too, in case Ctrl-C keeps it from getting that far.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from anfora import _engine, _tape, _trace
from anfora._device import CPU
from anfora._source import current_place

if TYPE_CHECKING:
    from anfora._tensor import Tensor

# A writer that took a root's memory while another was taking it would leave that one with a copy.
_taking = threading.RLock()


def _renew_lock() -> None:
    global _taking
    _taking = threading.RLock()


os.register_at_fork(after_in_child=_renew_lock)


class Lens:
    """Its subclasses have the three functions that `view` describes."""

    __slots__ = ("base", "is_recorded", "root", "seen")

    def __init__(self, base: Tensor) -> None:
        self.base = base
        self.root = root = base if base._lens is None else root_of(base)
        self.seen = root._version
        self.is_recorded = _tape.is_recording.get()

    def read(self, base: Tensor, /) -> Tensor:
        raise NotImplementedError

    def write(self, base: Tensor, value: Tensor, /) -> Tensor:
        raise NotImplementedError

    def select(self, array: np.ndarray, /) -> np.ndarray:
        raise NotImplementedError


class _OfFunctions(Lens):
    __slots__ = ("read", "select", "write")
    read: Any
    write: Any
    select: Any


def root_of(x: Tensor) -> Tensor:
    """A view that is made a leaf becomes a root, so a lens's root may be out of date."""
    while x._lens is not None:
        x = x._lens.base
    return x


def view(
    base: Tensor,
    read: Callable[[Tensor], Tensor],
    write: Callable[[Tensor, Tensor], Tensor],
    select: Callable[[np.ndarray], np.ndarray],
) -> Tensor:
    """`read(base)`, as a view. `read` makes a new tensor with ops, and no view.

    `write(base, value)` makes what `base` would be with `value` in the view's place. `select` is
    `read` for a NumPy array.
    """
    trace = _trace.active.get()
    base = base if trace is None else trace.stand_in(base)
    lens = _OfFunctions(base)
    lens.read, lens.write, lens.select = read, write, select
    result = read(base)
    result._lens = lens
    return result


def lenses_of(x: Tensor) -> list[Lens]:
    """From the root's outwards."""
    lenses = []
    while x._lens is not None:
        lenses.append(x._lens)
        x = x._lens.base
    return lenses[::-1]


def _along(root: Tensor, lenses: list[Lens]) -> list[Tensor]:
    """The root, and what each lens shows now."""
    values = [root]
    for lens in lenses:
        with _tape.recording(lens.is_recorded):
            values.append(lens.read(values[-1]))
    return values


def current(x: Tensor) -> Tensor:
    """`x`, or what stands for it, with the value that it has now."""
    lens = x._lens
    if lens is None:
        return x
    root = root_of(x)
    version = root._version
    if lens.root is root and lens.seen == version and not root._is_exposed:
        return x
    now = _along(root, lenses_of(x))[-1]
    if isinstance(now._value, _trace.Step):
        return now  # a branch may end before `x` does
    if root._version != version:
        return now  # the writer's thread may have given `x` a newer value
    x._value, x._origin, lens.root, lens.seen = now._value, now._origin, root, version
    return x


def array_of(x: Tensor) -> _engine.Array:
    """Outside a trace."""
    if not isinstance(x._value, _engine.Array):
        _trace.refuse_escaped(x._value)
    return x._value if x._lens is None else current(x)._value  # type: ignore[return-value]


def array_to_keep(x: Tensor) -> _engine.Array:
    """Likewise, but a copy if others may write its memory unnoticed."""
    array = array_of(x)
    return array.share().own() if root_of(x)._is_exposed else array


def as_numpy(array: _engine.Array, x: Tensor, is_writable: bool = False) -> np.ndarray:
    array = array if is_writable else array.to(CPU)
    return np.frombuffer(array.lend(is_writable), x._dtype).reshape(x.shape)


def _take(root: Tensor) -> _engine.Array:
    """The root's memory, which nothing else now takes its value from. See `raise_version`."""
    if root._is_read_only:
        cause = "this tensor shares the memory of a read-only array; write to a copy()"
        raise ValueError(current_place().cite(cause))
    root._value = array = array_of(root).hand_over()
    array.isolate()
    root._version += 1
    return array


def raise_version(x: Tensor) -> None:
    """Once its memory has been written in place."""
    root_of(x)._version += 1


def _open(root: Tensor) -> np.ndarray:
    with _taking:
        return as_numpy(_take(root), root, is_writable=True)


def _select(x: Tensor, memory: np.ndarray) -> np.ndarray | None:
    """The part of the root's memory that `x` shows, unless NumPy would need a copy."""
    part = memory
    for lens in lenses_of(x):
        part = lens.select(part)
    return part if isinstance(part, np.ndarray) and np.may_share_memory(part, memory) else None


def edit(x: Tensor, value: Tensor) -> np.ndarray | None:
    """The memory of `x`, to put `value` in before `raise_version`. None if it takes `store`."""
    root = root_of(x)
    if _trace.active.get() is not None:
        return None
    if not root.is_leaf and (root._origin or (_tape.is_recording.get() and value.requires_grad)):
        return None
    return _select(x, _open(root))


def replace(root: Tensor, array: _engine.Array) -> None:
    """Gives it other memory, which it shares with no library."""
    root._value, root._is_exposed, root._is_read_only = array, False, False
    root._version += 1


def store(x: Tensor, value: Tensor) -> None:
    """Gives `x` the elements of `value`, which has its dtype and shape."""
    trace = _trace.active.get()
    x = x if trace is None else trace.stand_in(x)
    root, lenses = root_of(x), lenses_of(x)
    bases = _along(root, lenses[:-1]) if lenses else []
    for lens, base in zip(reversed(lenses), reversed(bases), strict=True):
        value = lens.write(base, value)
    if trace is not None:
        trace.store(root, value)
        return
    device = array_of(root).device
    if device == CPU:
        elements = as_numpy(array_of(value), value)
        _open(root)[...] = elements
        raise_version(root)
    elif root._is_exposed:
        source = array_of(value).share()
        _take(root).assign(source)
        raise_version(root)
    else:
        replace(root, array_of(value.copy()).to(device))
    if not root.is_leaf:
        root._origin = value._origin if _tape.is_recording.get() else None


def adopt(x: Tensor, value: Tensor) -> None:
    """`store`, outside a trace, of a tensor that nothing else has or will read.

    If nothing could tell the difference, `x` takes its memory rather than a copy.
    """
    old, new = array_of(x), array_of(value)
    is_alone = x._lens is None and not (x._is_exposed or x._is_read_only) and old.is_private
    if not (is_alone and new.is_private and new.device == old.device):
        store(x, value)
        return
    replace(x, new)
    if not x.is_leaf:
        x._origin = value._origin if _tape.is_recording.get() else None


def expose(x: Tensor) -> np.ndarray:
    """The memory of `x`, for others to write whenever they like."""
    root = root_of(x)
    if root._is_read_only:
        return as_numpy(array_of(x), x)
    # First, so that a copy() in another thread shares no memory from here on.
    was_exposed, root._is_exposed = root._is_exposed, True
    memory = _open(root)
    part = _select(x, memory) if 0 not in x.shape else np.empty(x.shape, x.dtype)
    if part is None:
        root._is_exposed = was_exposed
        raise BufferError("strides can't describe this view of a tensor; share a copy() of it")
    return part


def expose_on_gpu(x: Tensor) -> _engine.Array | None:
    """Likewise its root's, if `x` has all of those elements in their order."""
    root = root_of(x)
    if x is not root:
        part = _select(x, np.empty(root.shape, np.bool_))  # of which no page is touched
        if part is None or part.size != root.size or not part.flags.c_contiguous:
            return None
    root._is_exposed = True
    return _take(root)
