"""`profile`, which is `anfora run --profile` for a function."""

import json
import operator
import os
from collections.abc import Callable
from typing import Any

from anfora import _engine, _trace
from anfora._convert.static import as_static, entry_call
from anfora._load import Model
from anfora._source import hide_our_frames
from anfora._tensor import as_tensor
from anfora.debug._state import State

_MOST_REPEATS = 2**31 - 1


class Profile:
    """Printing it gives the slowest nodes."""

    __module__ = "anfora.debug"

    def __init__(self, record: str, table: str, trace: str, path: str | None) -> None:
        parsed = json.loads(record)
        self.seconds: float = parsed["seconds"]
        self.nodes: list[dict[str, Any]] = parsed["nodes"]
        self.path = path
        self._table, self._trace = table, trace

    def save_trace(self, path: str | os.PathLike[str]) -> None:
        """Writes a JSON file that ui.perfetto.dev opens."""
        _engine.write_file(os.fsencode(path), self._trace.encode())

    def __repr__(self) -> str:
        return self._table + (f"\nrecorded in {self.path}" if self.path else "")


def _prepare(
    function: Callable[..., Any], inputs: tuple[Any, ...]
) -> tuple[_engine.Program, list[_engine.Array], str]:
    if isinstance(function, Model):
        return function._prepare(list(map(as_tensor, inputs)))
    call, static = entry_call(function, *inputs), as_static(function)
    signature, state = static.signature_of(call), State(call, saves_tensors=False)
    try:
        compiled = static.converted_for(call, signature, keeps=True)
    finally:
        state.restore()
    return compiled.linked.prepare(signature.tensors)[:3]


def profile(function: Callable[..., Any], /, *inputs: Any, repeat: int | None = None) -> Profile:
    """Times each node of a function, module or loaded model, compiled for these inputs.

    It prints nothing and changes no state. If the compilation was dumped, the profile joins it.
    """
    if repeat is not None and not 1 <= operator.index(repeat) <= _MOST_REPEATS:
        raise ValueError(f"repeat must be from 1 to {_MOST_REPEATS}, or None, not {repeat}")
    if _trace.active.get() is not None:
        _trace.refuse("profile() can't be called under to_static")
    try:
        return Profile(*_engine.profile(*_prepare(function, inputs), repeat or 0))
    except Exception as error:
        hide_our_frames(error)
        raise
