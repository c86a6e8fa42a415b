"""What a run returns, raises, prints and leaves behind, and how two of those differ."""

import contextlib
import io
import itertools
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from anfora import _engine, _tree
from anfora._convert.snapshot import UNSET
from anfora._source import Place, current_place
from anfora.debug._state import Change, State, freeze

DEFAULT_TOLERANCE = -1.0  # the engine's word for that of the dtype
RESULT, RAISED, PRINTED = "result", "what is raised", "what is printed"

_NUMBER = re.compile(r"([-+]?\d+\.\d*(?:e[-+]?\d+)?|[-+]?\d+e[-+]?\d+)")
_FLOAT_TOLERANCE = 1e-14
USUAL_TOLERANCE = 1e-4  # float32's, for what doesn't tell its dtype


class Transcript(io.TextIOBase):
    def __init__(self) -> None:
        self.lines: list[tuple[str, Place]] = []

    def write(self, text: str, /) -> int:
        for part in text.splitlines(keepends=True):
            if self.lines and not self.lines[-1][0].endswith("\n"):
                start, place = self.lines.pop()
                self.lines.append((start + part, place))
            else:
                self.lines.append((part, current_place()))
        return len(text)


@dataclass
class Outcome:
    result: object = None
    error: Exception | None = None
    printed: list[tuple[str, Place]] = field(default_factory=list)
    tensor_changes: dict[str, Change] = field(default_factory=dict)
    other_changes: dict[str, Change] = field(default_factory=dict)

    @staticmethod
    def of(run: Callable[[], object], state: State) -> "Outcome":
        """Leaves the state as it has found it."""
        transcript = Transcript()
        outcome = Outcome(printed=transcript.lines)
        try:
            with contextlib.redirect_stdout(transcript), contextlib.redirect_stderr(transcript):
                outcome.result = freeze(run())
            outcome.tensor_changes = state.tensor_changes()
            outcome.other_changes = state.other_changes()
        except Exception as error:
            outcome.error = error
        finally:
            state.restore()
        return outcome


class Difference(NamedTuple):
    name: str
    eager: Any
    compiled: Any
    place: Place | None = None


def is_tolerable(a: _engine.Array, b: _engine.Array, tolerance: float) -> bool:
    deviation = _engine.deviation(a, b, tolerance)
    return deviation is not None and deviation[0] == 0


def _leaves_agree(a: Any, b: Any, tolerance: float) -> bool:
    if isinstance(a, _engine.Array) or isinstance(b, _engine.Array):
        return type(a) is type(b) and is_tolerable(a, b, tolerance)
    if isinstance(a, float | np.floating) and isinstance(b, float | np.floating | int):
        # It may be a clock's, so it gets no slack here. The replay will tell if it is rounding.
        is_close = math.isclose(a, b, rel_tol=_FLOAT_TOLERANCE if tolerance < 0 else tolerance)
        return is_close or (math.isnan(a) and math.isnan(b))
    if _tree.is_plain(a) or _tree.is_plain(b) or isinstance(a, frozenset):
        return bool(a == b)
    return type(a) is type(b) and (a is UNSET) == (b is UNSET)  # each run may make its own


def _compare(name: str, a: Any, b: Any, tolerance: float) -> Iterator[Difference]:
    items, others = _tree.children(a), _tree.children(b)
    if items is None or others is None:
        if not _leaves_agree(a, b, tolerance):
            yield Difference(name, a, b)
    elif items.keys() != others.keys():
        yield Difference(name, a, b)
    else:
        for key, item in items.items():
            yield from _compare(_tree.join_path(name, key), item, others[key], tolerance)


def _last_digit(number: str) -> float:
    digits, _, exponent = number.partition("e")
    return 10.0 ** min(int(exponent or 0) - len(digits.partition(".")[2]), 308)


def _lines_agree(a: str, b: str, tolerance: float) -> bool:
    """Rounding may change a last digit, and NumPy's padding with it."""
    parts, others = _NUMBER.split(a), _NUMBER.split(b)
    if [x.split() for x in parts[::2]] != [x.split() for x in others[::2]]:
        return False
    pairs = list(zip(parts[1::2], others[1::2], strict=True))
    scale = max((abs(float(x)) for x, _ in pairs), default=0)
    slack = scale * (USUAL_TOLERANCE if tolerance < 0 else tolerance)
    return all(
        math.isclose(float(x), float(y), abs_tol=slack + 1.5 * min(map(_last_digit, (x, y))))
        for x, y in pairs
    )


def find_differences(eager: Outcome, compiled: Outcome, tolerance: float) -> list[Difference]:
    """A compiled run that fails changes nothing, so after an error only its kind counts."""
    if eager.error is not None or compiled.error is not None:
        if isinstance(eager.error, type(compiled.error)):  # a run raises only the plainer kinds
            return []
        return [Difference(RAISED, eager.error or eager.result, compiled.error or compiled.result)]
    found = list(_compare(RESULT, eager.result, compiled.result, tolerance))
    changes = [x.tensor_changes | x.other_changes for x in (eager, compiled)]
    for name, either in (changes[0] | changes[1]).items():
        after = [x[name].after if name in x else either.before for x in changes]
        found += _compare(name, after[0], after[1], tolerance)
    lines = itertools.zip_longest(eager.printed, compiled.printed, fillvalue=("", None))
    for (a, place), (b, _) in lines:
        if not _lines_agree(a, b, tolerance):
            return [*found, Difference(PRINTED, a, b, place)]
    return found
