"""Following an eager run with the converted graph, to the first op in which the two part.

The graph has other ops besides the user's, and may run them in another order. So ops are matched by
their line and their arguments' contents. The graph goes on with the eager op's result, which keeps
rounding from growing: whatever then differs, the conversion has changed.
"""

import hashlib
import itertools
import operator
from collections import defaultdict, deque
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from anfora import _engine
from anfora._source import Place
from anfora._tensor import Tensor
from anfora.debug._eager import MOST_OPS, Frame, Log, Op
from anfora.debug._outcome import is_tolerable

# A backward pass may add its terms up in another order.
_ROUNDING = {"f4": 1e-6, "f8": 1e-14}
_MOST_CANDIDATES = 32

_by_time = operator.attrgetter("time")


class Parting(NamedTuple):
    """One run may have no op there."""

    eager: Op | None
    compiled: Op | None


def _digest(array: _engine.Array) -> bytes:
    """Of its bytes alone, since a loop stacks rows that eager code first gives another shape."""
    return hashlib.sha256(array.lend(False)).digest()


def _largest(arrays: Iterable[_engine.Array | None]) -> float:
    sizes = (np.abs(Tensor(x.share()).numpy()) for x in arrays if x and x.type[0] in _ROUNDING)
    return max((float(np.max(x, initial=0, where=np.isfinite(x))) for x in sizes), default=0)


class Replay:
    def __init__(self, log: Log, tolerance: float) -> None:
        self.wrong_kernel: Parting | None = None  # an eager op, and the reference's
        self.backward: Op | None = None  # the first op of a backward pass
        self._log, self._tolerance = log, tolerance
        arrays = {x for op in log.ops for x in (*op.args, op.result) if x is not None}
        self._digests = {x: _digest(x) for x in arrays}
        self._seen: set[bytes] = set()  # in the graph
        self._twins: dict[object, deque[Op]] = defaultdict(deque)
        self._unmatched: dict[tuple[Place, str], dict[Op, None]] = defaultdict(dict)
        self._extra: list[Op] = []  # the graph's that have no match
        self._time = -1.0
        for op in log.ops:
            self._twins[self._identify(op)].append(op)
            self._unmatched[op.place, op.name][op] = None

    def _digest(self, array: _engine.Array) -> bytes:
        return self._digests.get(array) or _digest(array)

    def _identify(self, op: Op) -> tuple[Place, str, object, tuple[tuple[object, bytes], ...]]:
        args = tuple((x.type, self._digest(x)) if x else (None, b"") for x in op.args)
        return op.place, op.name, frozenset(op.attrs.items()), args

    def follow(self, evaluated: "_engine._Evaluated") -> _engine.Array:
        """Gives what the graph is to go on with."""
        name, attrs, args, result, visits, is_backward = evaluated
        *outer, last = visits or [("<unknown>", 0, -1)]
        path = tuple(Frame(file, line, None if trip < 0 else trip) for file, line, trip in outer)
        op = Op(name, attrs, args, result, Place(*last[:2]), path, self._time + 0.5)
        if is_backward and self.backward is None:
            self.backward = op
        identity = self._identify(op)
        match = self._find_twin(identity, op) or self._find_rounded(op, is_backward)
        if match is not None:
            self._unmatched[op.place, name].pop(match, None)
            self._time, result = max(self._time, match.time), match.result
        elif len(self._extra) < MOST_OPS:
            self._extra.append(op)
        else:
            return result
        self._seen |= {self._digest(result), *(digest for _, digest in identity[3])}
        return result

    def _find_twin(self, identity: object, op: Op) -> Op | None:
        """The last stays, since a Grad may compute the forward pass again."""
        twins = self._twins.get(identity)
        if not twins:
            return None
        twin = twins.popleft() if len(twins) > 1 else twins[0]
        if self.wrong_kernel is None and not self._is_rounding(twin, op):
            self.wrong_kernel = Parting(twin, op)
        return twin

    def _is_rounding(self, a: Op, b: Op) -> bool:
        """Where terms cancel, it is large beside the result, but not beside the arguments."""
        deviation = _engine.deviation(a.result, b.result, self._tolerance)
        if deviation is None or deviation[0] == 0:
            return deviation is not None
        return deviation[1] <= 100 * _ROUNDING.get(a.result.type[0], 0) * _largest(a.args)

    def _is_near(self, a: _engine.Array | None, b: _engine.Array | None) -> bool:
        if a is None or b is None:
            return a is b
        tolerance = _ROUNDING.get(a.type[0], 0)
        return is_tolerable(
            a, b, tolerance if self._tolerance < 0 else min(tolerance, self._tolerance)
        )

    def _find_rounded(self, op: Op, is_backward: bool) -> Op | None:
        """By its result alone, a forward op might match one of another iteration."""
        alike = (x for x in self._unmatched[op.place, op.name] if x.result.type == op.result.type)
        for other in itertools.islice(alike, _MOST_CANDIDATES):
            if self._is_near(other.result, op.result) and (
                is_backward or all(map(self._is_near, other.args, op.args))
            ):
                return other
        return None

    def _is_pythons_number(self, op: Op) -> bool:
        """Eagerly, that took no op."""
        is_scalar = op.result.type[1] == ()
        return is_scalar and (op.place, bytes(op.result.lend(False))) in self._log.numbers

    def _differ(self, a: Op, b: Op) -> bool:
        return not is_tolerable(a.result, b.result, self._tolerance)

    def _pair_up(self) -> list[tuple[Op, Op]]:
        """The ops that both runs have at a line, but with other values."""
        left = {key: iter(ops) for key, ops in self._unmatched.items()}
        pairs = [(next(left[op.place, op.name], None), op) for op in self._extra]
        return sorted(((a, b) for a, b in pairs if a), key=lambda pair: pair[0].time)

    def _trace_back(
        self, ops: list[Op], values: Iterable[_engine.Array | None], shared: set[bytes]
    ) -> Op | None:
        """Where `values` first came to be something that the other run never had. Of several ops
        in a row on that line, it is the last."""
        wanted, found = {self._digest(x) for x in values if x} - shared, None
        for op in reversed(ops):
            if self._digest(op.result) in wanted:
                wanted |= {self._digest(x) for x in op.args if x} - shared
                is_same_line = found and (found.place, found.path) == (op.place, op.path)
                found = found if is_same_line else op
        return found

    def find_parting(
        self, eager_values: list[_engine.Array], compiled_values: list[_engine.Array]
    ) -> Parting | None:
        """After the replay, with the results and states that differ."""
        first = next((pair for pair in self._pair_up() if self._differ(*pair)), None)
        if not self._log.is_whole:
            return first and Parting(*first)
        unmatched = sorted(itertools.chain(*self._unmatched.values()), key=_by_time)
        in_graph = self._seen | set(map(self._digest, compiled_values))
        in_log = {*self._digests.values(), *map(self._digest, eager_values)}
        extra = self._extra
        if first is not None:
            unmatched, extra = (
                unmatched[: unmatched.index(first[0])],
                extra[: extra.index(first[1])],
            )
        extra = [op for op in extra if not self._is_pythons_number(op)]
        eager = self._trace_back(unmatched, first[0].args if first else eager_values, in_graph)
        compiled = self._trace_back(extra, first[1].args if first else compiled_values, in_log)
        return Parting(eager, compiled) if eager or compiled else first and Parting(*first)
