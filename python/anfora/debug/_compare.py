"""`compare`: whether a function gives the same eagerly and compiled, and if not, why not."""

import contextlib
import math
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import Any

from anfora import _engine, _trace
from anfora._convert.compiled import Compiled
from anfora._convert.executable import Launch, Runner, print_values
from anfora._convert.static import as_static, entry_call, with_inputs
from anfora._load import Model
from anfora.debug._blame import Blame
from anfora.debug._comparison import Comparison
from anfora.debug._eager import Log
from anfora.debug._outcome import (
    DEFAULT_TOLERANCE,
    RAISED,
    USUAL_TOLERANCE,
    Difference,
    Outcome,
    find_differences,
)
from anfora.debug._replay import Replay
from anfora.debug._state import State

_INTERPRETER_SLOWNESS = 10  # against an eager run that is being logged
_NOWHERE = b""


@contextlib.contextmanager
def _dumping(folder: bytes, afterwards: bytes | None) -> Iterator[None]:
    _engine.divert_dumps(folder)
    try:
        yield
    finally:
        _engine.divert_dumps(afterwards)


def _time_limit(seconds: float) -> Callable[[], None]:
    """It counts from its first call, so that compiling doesn't."""
    deadline = math.inf

    def poll() -> None:
        nonlocal deadline
        deadline = min(deadline, time.monotonic() + seconds)
        if time.monotonic() > deadline:
            raise TimeoutError(
                f"it was stopped in a loop after {seconds:.3g} s; if it needs more, raise timeout"
            )

    return poll


class _Hunt:
    def __init__(
        self,
        function: Callable[..., Any],
        inputs: tuple[Any, ...],
        tolerance: float,
        timeout: float,
    ) -> None:
        self._call, self._static = entry_call(function, *inputs), as_static(function)
        self._static.signature_of(self._call)  # arguments that don't fit are the caller's mistake
        self._tolerance, self._timeout = tolerance, timeout
        self._state, self._log = State(self._call), Log()
        self._blame = Blame(self._log, self._state, tolerance)
        self._converted: Compiled | None = None
        self._launch: Launch | None = None

    def _run_program(self, program: _engine.Program, launch: Launch) -> list[_engine.Array]:
        return program.run(launch.inputs, launch.device, print_values, _time_limit(self._timeout))

    def _run_as_the_user_would(self, launch: Launch) -> list[_engine.Array]:
        """Whatever the user's own program compiled now would be missing from the user's dump."""
        self._launch = launch
        is_ready = _engine.is_ready(launch.program, launch.inputs, launch.device)
        return self._run_program(launch.program if is_ready else launch.make_program(), launch)

    def _convert_and_run(self) -> object:
        signature = self._static.signature_of(self._call)
        self._converted = self._static.converted_for(self._call, signature, keeps=False)
        for name, x in self._converted.linked.captured():
            self._state.add_tensor(name or "a tensor from outside", x)
        return self._converted.run(signature, self._run_as_the_user_would)

    def _run_eagerly(self) -> object:
        signature = self._static.signature_of(self._call)
        function, args, kwargs = with_inputs(self._call, signature.tensors) or self._call
        self._state.cut_histories()
        with self._log.recording():
            result = function(*args, **kwargs)
        signature.write_back()
        return result

    def _run_again(self, runner: Runner, first: Outcome) -> Outcome:
        """It is not converted again, so what that did to Python's state is the `first` run's."""
        converted, signature = self._converted, self._static.signature_of(self._call)
        assert converted is not None
        outcome = Outcome.of(lambda: converted.run(signature, runner), self._state)
        outcome.other_changes = first.other_changes
        return outcome

    def run(self) -> Comparison:
        compiled = Outcome.of(self._convert_and_run, self._state)
        start = time.monotonic()
        eager = Outcome.of(self._run_eagerly, self._state)
        self._timeout += _INTERPRETER_SLOWNESS * (time.monotonic() - start)
        differences = find_differences(eager, compiled, self._tolerance)
        if not differences:
            both = f": both raise {type(eager.error).__name__}" if eager.error else ""
            return Comparison(_explanation=both)
        if self._launch is None:
            comparison = self._blame.outcome("conversion", "the conversion fails", differences[0])
        else:
            with tempfile.TemporaryDirectory(prefix="anfora-") as folder:
                program = _compile_into(folder, self._launch)
                comparison = self._find_cause(program, folder, eager, compiled, differences)
        if comparison.agrees:
            differences = self._find_plain_differences(eager, compiled)
            grown = (
                f" op by op, though rounding has grown in {differences[0].name}"
                if differences
                else ""
            )
            comparison = Comparison(_explanation=grown)
        comparison.differences = tuple(x.name for x in differences)
        return comparison

    def _find_plain_differences(self, a: Outcome, b: Outcome) -> list[Difference]:
        """Without those of Python floats that may well have come from float32."""
        return find_differences(a, b, USUAL_TOLERANCE if self._tolerance < 0 else self._tolerance)

    def _find_cause(
        self,
        program: _engine.Program,
        folder: str,
        eager: Outcome,
        compiled: Outcome,
        differences: list[Difference],
    ) -> Comparison:
        names, first = {RAISED, *(x.name for x in differences)}, differences[0]
        dump, replay, blame = os.fsencode(folder), Replay(self._log, self._tolerance), self._blame

        def interpret(launch: Launch) -> list[_engine.Array]:
            poll = _time_limit(self._timeout)
            return _engine.replay(dump, launch.inputs, print_values, poll, replay.follow)

        replayed = self._run_again(interpret, compiled)
        if left := [
            x for x in find_differences(eager, replayed, self._tolerance) if x.name in names
        ]:
            return blame.conversion(replay, left)
        if eager.error is not None and compiled.error is None:
            explanation = "the passes remove an op that would fail, if no result needs it"
            return blame.outcome("compiler", explanation, first)
        if finding := _engine.bisect(dump, self._tolerance, self._timeout):
            return blame.compiler(finding, folder, first)
        fresh = self._run_again(lambda launch: self._run_program(program, launch), compiled)
        if any(x.name in names for x in self._find_plain_differences(fresh, compiled)):
            explanation = "the program is stale: compiled anew, it gives another answer"
            return blame.outcome("compiler", explanation, first)
        if replay.wrong_kernel is not None:
            explanation = "an eager kernel differs from the reference interpreter"
            return blame.op("eager", explanation, replay.wrong_kernel)
        if first.name == RAISED:
            return blame.outcome("compiler", "no stage is at fault, but the program fails", first)
        return Comparison()


def _compile_into(folder: str, launch: Launch) -> _engine.Program:
    program = launch.make_program()
    with _dumping(os.fsencode(folder), _NOWHERE), contextlib.suppress(Exception):
        _engine.prepare(program, launch.inputs, launch.device)  # a failure is in the dump too
    if not any(name.endswith(".ir") for name in os.listdir(folder)):
        raise OSError(f"no snapshots could be written to {folder}; set TMPDIR to another place")
    return program


def compare(
    function: Callable[..., Any],
    /,
    *inputs: Any,
    tolerance: float | None = None,
    timeout: float = 120,
) -> Comparison:
    """Runs a function or module eagerly and compiled, and finds the first line where they part.

    Both runs start from the present state, which is put back afterwards. `tolerance` is relative,
    and by default follows the dtype. A compiled loop is stopped after `timeout` seconds.
    """
    if tolerance is not None and not 0 <= tolerance < math.inf:
        raise ValueError(f"tolerance must be finite and 0 or more, or None, not {tolerance}")
    if not timeout > 0:
        raise ValueError(f"timeout must be more than 0 seconds, not {timeout}")
    if isinstance(function, Model):
        raise TypeError("a loaded model has no eager run; dump it, and use 'irview bisect'")
    if _trace.active.get() is not None or _trace.watcher.get() is not None:
        _trace.refuse("compare() can't be called under to_static, or by a function that it runs")
    tolerance = DEFAULT_TOLERANCE if tolerance is None else tolerance
    with _dumping(_NOWHERE, None):
        return _Hunt(function, inputs, tolerance, timeout).run()
