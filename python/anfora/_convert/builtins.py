"""The functions that must give a plain Python value, in forms that can give a traced one."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from anfora import _dtypes, ops
from anfora._convert.flow import Flow
from anfora._convert.forms import Varying
from anfora._convert.lists import TracedList
from anfora._convert.sequences import count_of
from anfora._number import Number, number_as_tensor, storage_for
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


def _real(function: Callable[..., Tensor], flow: Flow, *args: Any) -> Any:
    """A function of `math`."""
    if not any(map(flow.is_traced, args)):
        return NotImplemented
    numbers = (_convert(float, flow, x) if flow.is_traced(x) else float(x) for x in args)
    result = function(*(number_as_tensor(x, _dtypes.float64) for x in numbers))
    return Number(result, [bool if result.dtype.kind == "b" else float])


def _whole(op: str, flow: Flow, x: Any) -> Any:
    if not flow.is_traced(x):
        return NotImplemented
    return (x if isinstance(x, Number) else _convert(float, flow, x)).whole(op)


def _search(sought: bool, flow: Flow, items: Any) -> Any:
    """`any` or `all`. Items after a traced one are computed, even on runs that would stop there."""
    if isinstance(items, TracedList):
        column = _column(flow, items)[0]
        items = column if column.ndim == 1 else column.reshape(items.length())
    if isinstance(items, Tensor) and items.ndim == 1 and flow.is_traced(items):
        return flow.truth(items.any() if sought else items.all())
    found: Any = False
    n_effects = flow.n_effects
    for item in items:
        if found is not False and flow.n_effects != n_effects:
            flow.refuse("any() or all() may stop before this print or write; write it as a loop")
        is_found = flow.truth(item) if sought else flow.not_(item)
        n_effects = flow.n_effects
        if is_found is True:
            return sought
        if is_found is not False:
            found = is_found if found is False else found | is_found
    return found if sought else flow.not_(found)


def _extreme(sought: str, flow: Flow, *args: Any, key: Any = None, **others: Any) -> Any:
    """`min` or `max`."""
    items = args[0] if len(args) == 1 else args
    if others or not isinstance(items, list | tuple | Tensor):
        return NotImplemented
    if isinstance(items, TracedList):
        column, item = _column(flow, items)
        if key is not None or item.dims:
            return NotImplemented
        best = column[getattr(column, f"arg{sought}")()]
        return best if item.kinds is None else Number(best, item.kinds)
    if isinstance(items, Tensor) and items.ndim == 1 and key is None and flow.is_traced(items):
        return items[getattr(items, f"arg{sought}")()]
    pairs = [(item,) if key is None else (flow.call(key)(item), item) for item in items]
    is_better = operator.lt if sought == "min" else operator.gt

    def better(best: Any, pair: Any) -> Any:
        return flow.choose(is_better(pair[0], best[0]), lambda: pair, lambda: best)

    return functools.reduce(better, pairs)[-1] if pairs else NotImplemented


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


_MATH: dict[str, Callable[..., Tensor]] = {
    **{
        name: getattr(ops, name)
        for name in ("sqrt", "exp", "sin", "cos", "tan", "tanh", "erf", "pow")
    },
    **{name: getattr(ops, name) for name in ("isnan", "isinf", "isfinite", "log2", "log10")},
    "fabs": ops.abs,
    "log": lambda x, base=None: ops.log(x) if base is None else ops.log(x) / ops.log(base),
}

_TRACED: dict[int, Callable[..., Any]] = {
    id(len): _len,
    id(bool): lambda flow, x=False: flow.truth(x),
    id(int): functools.partial(_convert, int),
    id(float): functools.partial(_convert, float),
    id(any): functools.partial(_search, True),
    id(all): functools.partial(_search, False),
    id(math.floor): functools.partial(_whole, "Floor"),
    id(math.ceil): functools.partial(_whole, "Ceil"),
    id(math.trunc): functools.partial(_convert, int),
    **{id(getattr(math, name)): functools.partial(_real, op) for name, op in _MATH.items()},
    id(min): functools.partial(_extreme, "min"),
    id(max): functools.partial(_extreme, "max"),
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
        if is_plain_call:
            return target(*args, **kwargs)
        result = traced(flow, *args, **kwargs)
        return target(*args, **kwargs) if result is NotImplemented else result

    return call
