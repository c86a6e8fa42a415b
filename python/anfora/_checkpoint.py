"""Tensors by name: in safetensors files, and into the tensors that a model already has."""

from collections.abc import Collection, Iterator, Mapping
from os import PathLike
from typing import Any, NamedTuple, Protocol

from numpy.typing import ArrayLike

from anfora import _engine, _memory, _tape, _trace, _tree
from anfora._operands import error, operand_as
from anfora._tensor import Tensor, as_tensor

_MOST_FAULTS = 10  # in one message


class Stateful(Protocol):
    def state_dict(self) -> Mapping[str, Tensor]: ...


def _refuse_if_traced(name: str) -> None:
    if _trace.active.get() is not None:
        _trace.refuse(f"{name} can't be called under to_static; call it outside")


def _flattened(name: str, item: Any, outer: tuple[object, ...] = ()) -> Iterator[tuple[str, Any]]:
    """Each value that is no dict, module or optimizer, with its dotted name."""
    if any(item is container for container in outer):
        raise error(ValueError, f"the dict '{name}' holds itself; leave that entry out")
    items = item.state_dict() if hasattr(item, "state_dict") else item
    if not isinstance(items, Mapping):
        yield name, items
        return
    for key in items:
        yield from _flattened(_tree.join_path(name, key), items[key], (*outer, item))


def save_checkpoint(state: Stateful | Mapping[str, Any], path: str | PathLike[str]) -> None:
    """Writes a module, an optimizer or a dict of tensors as a safetensors file.

    A dict may nest any of these; the names are then joined with dots.
    """
    _refuse_if_traced("save_checkpoint")
    if not isinstance(state, Mapping) and not hasattr(state, "state_dict"):
        kind = type(state).__name__
        raise error(TypeError, f"a checkpoint is of a module, an optimizer or a dict, not {kind}")
    arrays: dict[str, _engine.Array] = {}
    for name, item in _flattened("", state):
        if name in arrays:
            raise error(ValueError, f"two tensors are both named '{name}'; rename one")
        try:
            arrays[name] = _memory.array_of(as_tensor(item)).to("cpu")
        except (TypeError, ValueError) as cause:
            raise error(TypeError, f"'{name}' can't be saved: {cause}") from None
    _engine.write_safetensors(path, arrays)


def load_checkpoint(path: str | PathLike[str]) -> dict[str, Tensor]:
    """The tensors of a safetensors file. Those of bfloat16 become float32."""
    _refuse_if_traced("load_checkpoint")
    return {name: Tensor(array) for name, array in _engine.read_safetensors(path).items()}


class Mismatch(NamedTuple):
    missing_keys: list[str]
    unexpected_keys: list[str]


def _fault_of(name: str, target: Tensor, value: Tensor) -> str | None:
    if value._dims != target._dims:
        return f"'{name}' has the shape {value._dims}, but must have {target._dims}"
    if value.dtype.kind == "f" and target.dtype.kind != "f":
        return f"'{name}' is {value.dtype}, but must be {target.dtype}"
    if _memory.root_of(target)._is_read_only:
        return f"'{name}' would be written to a read-only array"
    return None


def load_into(
    targets: Mapping[str, Tensor],
    state: Mapping[str, ArrayLike],
    strict: bool,
    optional: Collection[str] = (),
) -> Mismatch:
    """Writes all of `state` in place, or nothing. A shared tensor needs only one of its names."""
    if not isinstance(state, Mapping):
        cause = (
            f"a state is a dict of tensors, as load_checkpoint gives, not {type(state).__name__}"
        )
        raise error(TypeError, cause)
    names = [name for name in targets if name in state]
    covered = {id(targets[name]) for name in [*names, *optional]}
    missing = [name for name, target in targets.items() if id(target) not in covered]
    unexpected = [name for name in state if name not in targets]

    found = (_fault_of(name, targets[name], as_tensor(state[name])) for name in names)
    faults = [fault for fault in found if fault is not None]
    if strict:
        faults += [f"'{name}' is missing" for name in missing]
        faults += [f"{name!r} is unexpected" for name in unexpected]
    if faults:
        n_more = len(faults) - _MOST_FAULTS
        lines = faults[:_MOST_FAULTS] + [f"and {n_more} more"] * (n_more > 0)
        if strict and (missing or unexpected):
            lines.append("strict=False skips what is missing or unexpected")
        raise error(ValueError, "\n  ".join(["the state does not fit; nothing is loaded:", *lines]))

    with _tape.recording(False):
        values = [operand_as(state[name], targets[name].dtype).copy() for name in names]
        for name, value in zip(names, values, strict=True):
            targets[name][...] = value
    return Mismatch(missing, unexpected)
