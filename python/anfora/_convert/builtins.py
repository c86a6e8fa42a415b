"""The functions that must give a plain Python value, in forms that can give a traced one."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

from anfora import _dtypes, ops
from anfora._convert.flow import Flow
from anfora._convert.forms import Varying
from anfora._convert.lists import TracedList
from anfora._convert.sequences import count_of
from anfora._number import Number, storage_for
from anfora._tensor import Tensor, apply, cast_to, tensor


def _len(flow: Flow, x: Any) -> Any:
    if isinstance(x, TracedList):
        return x.length()
    return x.shape[0] if isinstance(x, Tensor) and x.ndim > 0 else NotImplemented


def _convert(kind: type, flow: Flow, x: Any) -> Any:
    if not flow.is_traced(x):
        return NotImplemented
    stored = x.stored if isinstance(x, Number) else flow.scalar(x, f"{kind.__name__}()")
    return Number(cast_to(stored, storage_for([kind])), [kind])


def _extreme(is_better: Callable[[Any, Any], Any], flow: Flow, *args: Any) -> Any:
    items = args[0] if len(args) == 1 and type(args[0]) in (list, tuple) else args
    if len(items) < 2 or not any(map(flow.is_traced, items)):
        return NotImplemented

    def better(best: Any, item: Any) -> Any:
        return flow.choose(is_better(item, best), lambda: item, lambda: best)

    return functools.reduce(better, items)


def item_at(flow: Flow, items: Sequence[Any], traced_index: Tensor | Number) -> Any:
    """A tree of branches, which finds an item of a list or a tuple by halves."""
    index, length = count_of(traced_index, "an index"), len(items)
    if length == 0:
        raise IndexError("the index is out of range, since there are no items")
    flow.refuse_if_caught(IndexError)
    assert isinstance(index, Number)
    is_inside = (index >= -length) & (index < length)
    message = f"the index {{}} is out of range for {length} items"
    apply("Assert", is_inside.stored, index.stored, format=message)
    position = index % length

    def among(start: int, stop: int) -> Any:
        middle = (start + stop) // 2
        if middle == start:
            return items[start]
        return flow.choose(
            position < middle, lambda: among(start, middle), lambda: among(middle, stop)
        )

    return among(0, length)


def _column(flow: Flow, items: TracedList) -> tuple[Tensor, Varying]:
    rows = items.settled()
    if not isinstance(rows.item, Varying):
        flow.refuse("this list's items are containers; keep a list for each of their tensors")
    return rows.columns[0], rows.item


def _numbers_as_default(column: Tensor, item: Varying) -> Tensor:
    is_python_float = item.kinds is not None and column.dtype == _dtypes.float64
    return column.astype(_dtypes.float32 if is_python_float else column.dtype)


def _sum(flow: Flow, items: Any, start: Any = 0) -> Any:
    if not isinstance(items, TracedList):
        return NotImplemented
    column, item = _column(flow, items)
    total = column.sum(0)
    if item.kinds is not None:
        return start + Number(total, [float if float in item.kinds else int])
    return start + (total if item.dtype.kind == "b" else cast_to(total, item.dtype))


def _stack(flow: Flow, tensors: Any, /, axis: int = 0) -> Any:
    if not isinstance(tensors, TracedList):
        return NotImplemented
    column = _numbers_as_default(*_column(flow, tensors))
    if not -column.ndim <= axis < column.ndim:
        raise ValueError(f"there is no axis {axis} in a result of {column.ndim} dimensions")
    order = list(range(1, column.ndim))
    order.insert(axis % column.ndim, 0)
    return column if order[0] == 0 else apply("Transpose", column, perm=tuple(order))


def _concatenate(flow: Flow, tensors: Any, /, axis: int = 0) -> Any:
    if not isinstance(tensors, TracedList):
        return NotImplemented
    rank = len(_column(flow, tensors)[1].dims)
    if not -rank <= axis < rank:
        raise ValueError(f"there is no axis {axis} in items of {rank} dimensions")
    axis %= rank
    stacked = _stack(flow, tensors, axis)
    shape = list(stacked.shape)
    shape[axis : axis + 2] = [shape[axis] * shape[axis + 1]]
    return stacked.reshape(shape).copy()


def _tensor(flow: Flow, data: Any, dtype: Any = None, *args: Any, **kwargs: Any) -> Any:
    if isinstance(data, TracedList):
        data = _stack(flow, data) if dtype is None else _column(flow, data)[0]
    elif isinstance(data, list | tuple) and any(map(flow.is_traced, data)):
        data = ops.stack(data if dtype is None else [tensor(x, dtype) for x in data])
    else:
        return NotImplemented
    return tensor(data, dtype, *args, **kwargs)


def _list(flow: Flow, items: Any = ()) -> Any:
    return items.copy() if isinstance(items, TracedList) else NotImplemented


_TRACED: dict[int, Callable[..., Any]] = {
    id(len): _len,
    id(bool): lambda flow, x=False: flow.truth(x),
    id(int): functools.partial(_convert, int),
    id(float): functools.partial(_convert, float),
    id(min): functools.partial(_extreme, operator.lt),
    id(max): functools.partial(_extreme, operator.gt),
    id(sum): _sum,
    id(list): _list,
    id(tensor): _tensor,
    id(ops.stack): _stack,
    id(ops.concatenate): _concatenate,
}


def in_place_of(flow: Flow, target: Callable[..., Any]) -> Callable[..., Any] | None:
    traced = _TRACED.get(id(target))
    if traced is None:
        return None

    def call(*args: Any, **kwargs: Any) -> Any:
        is_plain_call = target in (int, float, len, list) and (len(args) != 1 or kwargs)
        if is_plain_call or (kwargs and target in (min, max)):
            return target(*args, **kwargs)
        result = traced(flow, *args, **kwargs)
        return target(*args, **kwargs) if result is NotImplemented else result

    return call
