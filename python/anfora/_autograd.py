"""Asking for gradients, eagerly or in a trace."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from numpy.typing import ArrayLike

from anfora import _device, _memory, _tape, _trace, _tree
from anfora._source import current_place
from anfora._tensor import Tensor, apply, as_tensor, tensor


class no_grad:
    """Within this context, or a function that it decorates, nothing is recorded for gradients."""

    __module__ = "anfora"

    def __init__(self) -> None:
        self._modes_outside: list[bool] = []

    def __enter__(self) -> None:
        self._modes_outside.append(_tape.is_recording.get())
        _tape.is_recording.set(False)

    def __exit__(self, *error: object) -> None:
        _tape.is_recording.set(self._modes_outside.pop())

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def unrecorded(*args: Any, **kwargs: Any) -> Any:
            with _tape.recording(False):
                return _trace.callee(function)(*args, **kwargs)

        return unrecorded


def filled(like: Tensor, value: float) -> Tensor:
    shape = apply("Shape", like) if None in like._dims else tensor(like.shape, "int64")
    with _device.creating_on(like.device):
        return apply("ConstantOfShape", shape, tensor(value, like.dtype))


def _check_scalar(y: object, way_out: str) -> Tensor:
    if not isinstance(y, Tensor) or y.dtype.kind != "f":
        kind = y.dtype if isinstance(y, Tensor) else type(y).__name__
        raise TypeError(current_place().cite(f"only a float tensor has a gradient, not {kind}"))
    if any(dim != 1 for dim in y._dims):
        cause = f"a gradient is that of one number, not of shape {y._dims}; {way_out}"
        raise ValueError(current_place().cite(cause))
    return y


def backward(y: Tensor, gradient: ArrayLike | None, retain_graph: bool) -> None:
    if not y.requires_grad:
        raise RuntimeError(
            current_place().cite(
                "this tensor was not computed from one with requires_grad=True, or was computed "
                "under no_grad(), so backward() has nothing to do"
            )
        )
    if gradient is None:
        total = _check_scalar(y, "sum it first, or pass backward() a gradient of that shape")
    else:
        seed = as_tensor(gradient).detach().astype(y.dtype)
        if seed.ndim != y.ndim or any(
            None not in (a, b) and a != b for a, b in zip(seed._dims, y._dims, strict=True)
        ):
            cause = f"the gradient has the shape {seed._dims}, but the tensor has {y._dims}"
            raise ValueError(current_place().cite(cause))
        with _tape.recording(True):
            total = y * seed

    trace = _trace.active.get()
    with no_grad():
        if trace is not None:
            trace.backward(total, retain_graph)
            return
        for leaf, new in _of_leaves(total, retain_graph):
            new = new.to(leaf.device)
            leaf.grad = new.copy() if leaf.grad is None else leaf.grad + new


def _of_leaves(y: Tensor, retain_graph: bool) -> list[tuple[Tensor, Tensor]]:
    origin = _memory.current(y)._origin
    assert origin is not None
    nodes = _tape.history(origin)
    leaves: dict[_tape.Node, Tensor] = {
        node: x
        for node in nodes
        if isinstance(node, _tape.Leaf) and (x := node.tensor()) is not None and x.is_leaf
    }
    found = _tape.pull_back(origin, filled(y, 1), nodes, leaves, frees=not retain_graph)
    return [(leaves[node], gradient) for node, gradient in found.items()]


def _watch(x: ArrayLike) -> Tensor:
    """The value of `x`, with an origin of its own to take the gradient at."""
    x = as_tensor(x)
    if x.dtype.kind != "f":
        cause = f"only a float tensor has a gradient, not {x.dtype}; convert the argument"
        raise TypeError(current_place().cite(cause))
    trace = _trace.active.get()
    if trace is not None:
        return trace.watch(x)
    watched = apply("Identity", x)
    watched._origin = watched._origin or _tape.Origin(_tape.Node(), 0)
    return watched


def _of_watched(y: Tensor, watched: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
    origin, found = _memory.current(y)._origin, {}
    targets = [x._origin.node for x in watched if x._origin is not None]
    nodes = [] if origin is None else _tape.history(origin)
    # Someone else's gradient may have to pass through this one.
    is_nested = any(not node.inputs for node in set(nodes).difference(targets))
    with _tape.recording(is_nested and _tape.is_recording.get()):
        if origin is not None:
            found = _tape.pull_back(origin, filled(y, 1), nodes, targets, frees=False)
        pairs = zip(watched, targets, strict=True)
        return y.copy(), [
            found[t].to(x.device).copy() if t in found else filled(x.detach(), 0) for x, t in pairs
        ]


def value_and_grad(
    function: Callable[..., Any], argnums: int | Sequence[int] = 0
) -> Callable[..., tuple[Tensor, Any]]:
    """Like `grad`, but what it makes gives the function's value too, first."""
    positions = [argnums] if isinstance(argnums, int) else list(argnums)

    @functools.wraps(function)
    def differentiated(*args: Any, **kwargs: Any) -> tuple[Tensor, Any]:
        if any(not -len(args) <= i < len(args) for i in positions):
            cause = f"argnums is {argnums}, but there are {len(args)} positional arguments"
            raise TypeError(current_place().cite(cause))
        chosen = {i % len(args): args[i] for i in positions}
        chosen = _tree.map_leaves(_watch, chosen)
        watched = [x for _, x in _tree.leaves(chosen)]
        trace = _trace.active.get()
        with _tape.recording(True):
            given = _tree.map_leaves(Tensor.copy, chosen)  # the function may write to them
            y = _trace.callee(function)(
                *(given.get(i, arg) for i, arg in enumerate(args)), **kwargs
            )
        y = _check_scalar(y, "make the function return a sum")
        y, gradients = _of_watched(y, watched) if trace is None else trace.gradients(y, watched)
        remaining = iter(gradients)
        chosen = _tree.map_leaves(lambda _: next(remaining), chosen)
        results = tuple(chosen[i % len(args)] for i in positions)
        return y, results[0] if isinstance(argnums, int) else results

    return differentiated


def grad(function: Callable[..., Any], argnums: int | Sequence[int] = 0) -> Callable[..., Any]:
    """Makes a function that gives the gradient of `function`, whose result is one number.

    The gradient is by the argument at `argnums`, which may nest tensors in tuples, lists and dicts.
    Several `argnums` give a tuple. No `.grad` is changed.
    """
    both = value_and_grad(function, argnums)

    @functools.wraps(function)
    def differentiated(*args: Any, **kwargs: Any) -> Any:
        return both(*args, **kwargs)[1]

    return differentiated
