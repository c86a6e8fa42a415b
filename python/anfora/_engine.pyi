from collections.abc import Callable, Iterable
from os import PathLike
from typing import Any, TypeAlias, TypeVar, final

import numpy as np
from numpy.typing import ArrayLike

from anfora._memory import Lens
from anfora._tape import Origin
from anfora._tensor import Tensor
from anfora._trace import Birth, Step

# NumPy's code for the dtype, such as "f4", and the dimensions. None is unknown; a str is a symbol.
_Type: TypeAlias = tuple[str, tuple[int | None, ...]]
_DeclaredType: TypeAlias = tuple[str, tuple[int | str | None, ...]]
_Attrs: TypeAlias = dict[str, int | float | str | tuple[int, ...]]
# A constant, or an op on earlier values.
_RecipeStep: TypeAlias = Array | tuple[str, list[int | None], _Attrs]
# The results, the step before which effects are kept, and whether unread work is kept too.
_Goal: TypeAlias = tuple[list[int], int, bool]
# A tensor that a rule gets: its type, its value if it is a constant, its op and its attributes.
_Matched: TypeAlias = tuple[_Type, Array | None, str | None, _Attrs]
# Steps that are numbered on from the rule's arguments, and the result; or why it declines.
_Verdict: TypeAlias = tuple[list[_RecipeStep], int] | str | None
_Print: TypeAlias = Callable[[str, list[Array], int], None]
# A file and a line, with the trip of the loop there, or else -1.
_Visit: TypeAlias = tuple[str, int, int]
# The op, its attributes, arguments and result, the way to its line, and whether it's backward.
_Evaluated: TypeAlias = tuple[str, _Attrs, list[Array | None], Array, list[_Visit], bool]
# The count of wrong elements, and the largest absolute and relative error. Then the index and both
# values of the element with the latter.
_Deviation: TypeAlias = tuple[int, float, float, int, float, float]
# It finds the contents of a dict or list, an object's attribute, or a function's result.
_Probe: TypeAlias = dict[Any, Any] | list[Any] | tuple[object, str] | Callable[[], object]
_Function = TypeVar("_Function", bound=Callable[..., Any])

version: str

@final
class Array:
    def __new__(cls, type: _DeclaredType, data: np.ndarray, borrows: bool = False, /) -> Array: ...
    @property
    def type(self) -> _Type: ...
    @property
    def is_private(self) -> bool:
        """Whether no other Array, no program and no loan has its memory."""
    def share(self) -> Array:
        """Another on the same memory, which doesn't own it."""
    def own(self) -> Array:
        """Itself, moved to a copy unless it owns its memory."""
    def hand_over(self) -> Array:
        """Another on the same memory, which owns it if this one did."""
    def isolate(self) -> None:
        """Makes it the only one on its memory, so that it can be written."""
    def lend(self, is_writable: bool, /) -> memoryview: ...
    @property
    def device(self) -> str: ...
    def to(self, device: str, /) -> Array:
        """Itself if it is there."""
    def assign(self, source: Array, /) -> None:
        """Writes its memory, whoever shares that."""
    def export(self) -> object:
        """A DLPack capsule."""

class TensorBase:
    """Its buffer is that of `self._buffer(is_writable)`."""

    _value: Array | Step
    _dtype: np.dtype
    _dims: tuple[int | None, ...]
    _origin: Origin | None
    _grad: Tensor | None
    _birth: Birth | None
    _lens: Lens | None
    _version: int  # counts the writes
    _is_exposed: bool  # others may write its memory
    _is_read_only: bool  # we may not
    def __init__(self, value: Array | Step, origin: Origin | None = None) -> None:
        """For a value that is no Array, it calls `self._describe_step()`."""
    # Unless they can take the shortcut, these call `self._operate(name, other, reflected)`.
    def __add__(self, other: ArrayLike, /) -> Tensor: ...
    def __radd__(self, other: ArrayLike, /) -> Tensor: ...
    def __sub__(self, other: ArrayLike, /) -> Tensor: ...
    def __rsub__(self, other: ArrayLike, /) -> Tensor: ...
    def __mul__(self, other: ArrayLike, /) -> Tensor: ...
    def __rmul__(self, other: ArrayLike, /) -> Tensor: ...
    def __truediv__(self, other: ArrayLike, /) -> Tensor: ...
    def __rtruediv__(self, other: ArrayLike, /) -> Tensor: ...
    def __matmul__(self, other: ArrayLike, /) -> Tensor: ...
    def __rmatmul__(self, other: ArrayLike, /) -> Tensor: ...
    def __lt__(self, other: ArrayLike, /) -> Tensor: ...
    def __le__(self, other: ArrayLike, /) -> Tensor: ...
    def __gt__(self, other: ArrayLike, /) -> Tensor: ...
    def __ge__(self, other: ArrayLike, /) -> Tensor: ...
    def __eq__(self, other: ArrayLike, /) -> Tensor: ...  # type: ignore[override]
    def __ne__(self, other: ArrayLike, /) -> Tensor: ...  # type: ignore[override]

@final
class Guard:
    """True while each probe finds the very objects that it found when the guard was made."""

    def __new__(cls, probes: Iterable[_Probe], /) -> Guard: ...
    def __bool__(self) -> bool: ...

@final
class Program:
    def run(
        self, inputs: list[Array], device: str, print: _Print, poll: Callable[[], None] = ..., /
    ) -> list[Array]:
        """`poll` is called now and then in loops, and may raise."""
    def call(self, inputs: Iterable[Tensor], print: _Print, /) -> list[Tensor] | None:
        """The same on the CPU. None if an input is not there."""
    def save(self, path: bytes, /) -> None:
        """The model as it was given."""

@final
class Quantizer:
    def __new__(cls, program: Program, /, **options: object) -> Quantizer:
        """It needs every option, with NaN for a number that is not given."""
    def input_names(self) -> list[str]: ...
    def batch_size(self, types: list[_Type], /) -> int:
        """How many rows to feed at a time, of data that has these types as a whole."""
    def feed(self, data: list[Array], total: int, /) -> None: ...
    def finish(self) -> tuple[Program, str, str]:
        """With the report as JSON and as a table."""

@final
class Trace:
    def __new__(cls, name: str, /) -> Trace: ...
    def set_place(self, scope: str, file: bytes, line: int, text: str | None, /) -> None: ...
    def sees(self, value: int, /) -> bool: ...
    def type_of(self, value: int, /) -> _Type: ...
    def add_input(self, type: _DeclaredType, /) -> int: ...
    def add_constant(self, value: Array, /) -> int: ...
    def add_op(self, op: str, args: list[int | None], attrs: _Attrs, /) -> int: ...
    def add_failure(self, like: int, message: bytes, /) -> int: ...
    def add_call(self, name: str, /) -> int: ...
    def add_branch(self, condition: int, then_name: str, else_name: str, /) -> int: ...
    def add_join(self, branch: int, taken: int, otherwise: int, /) -> int: ...
    def add_loop(self, name: str, /) -> int: ...
    def add_state(self, loop: int, initial: int, type: _DeclaredType, /) -> int: ...
    def end_state(self, state: int, next: int, /) -> int: ...
    def add_row(self, loop: int, sequence: int, /) -> int: ...
    def add_stack(self, loop: int, row: int, /) -> int: ...
    def find_sources(self, subject: int, candidates: list[int], /) -> list[int]: ...
    def add_grad(self, name: str, subject: int, sources: list[int], /) -> list[int]: ...
    def discard(self, site: int, /) -> None: ...
    def make_optional(self, step: int, /) -> None: ...
    def enter(self, site: int, body: int, /) -> None: ...
    def leave(self) -> None: ...
    def name(self, value: int, name: str, is_parameter: bool, /) -> None: ...
    def label(self, value: int, name: str, /) -> None: ...
    def count(self) -> int: ...
    def allow_retry(self) -> None:
        """From now on, a failure leaves no analyze_fail file."""
    def find_inputs(self, goal: _Goal, /) -> list[int]: ...
    def compile(
        self, goal: _Goal, inputs: list[int], constants: dict[int, Array], attrs: _Attrs, /
    ) -> Program: ...
    def save(
        self, path: bytes, what: tuple[_Goal, list[int], dict[int, Array], _Attrs], /
    ) -> None: ...
    def report_failure(self, message: bytes, failed: int | None, /) -> str: ...

def bind(
    tensor: type[Tensor],
    ndarray: type[np.ndarray],
    dtypes: dict[str, np.dtype],
    array_of: Callable[[Tensor], Array],
    record: Callable[[list[Origin | None], str, list[Array | None], _Attrs, Array], Origin | None],
    creating_ops: frozenset[str],
    get_trace: Callable[[], object],
    get_watcher: Callable[[], object],
    /,
) -> None: ...
def arrays_of(tensors: Iterable[Tensor], read: Callable[[Tensor], Array], /) -> list[Array]:
    """`read` is asked only about those that are views, exposed or traced."""

def evaluate(op: str, args: list[Array | None], attrs: _Attrs, /) -> Array: ...
def apply(
    op: str, args: tuple[Tensor | None, ...], attrs: _Attrs, device: str = "cpu", /
) -> Tensor:
    """`evaluate` for tensors. The result's origin is what `record` gives."""

def with_shortcut(function: _Function, /) -> _Function:
    """Does the common case of `apply`, `promote` or `vector` in C, and calls it for the others."""

# These give None for all but the common case.

def rows(x: Tensor, key: object, /) -> Tensor | None:
    """A copy of `x[key]`."""

def borrow(values: object, /) -> Tensor | None: ...
def describe(
    args: tuple[Any, ...], kwargs: dict[str, Any], is_recording: bool, /
) -> tuple[bytes, list[Tensor]] | None:
    """A key that only calls of one signature share, and their tensors.

    It has the addresses of the other objects and their classes, but for ints and floats.
    """

def check_device(device: str, /) -> None: ...
def synchronize(device: str, /) -> None: ...
def threads(count: int = 0, /) -> int: ...
def import_array(capsule: object, /) -> Array: ...
def recipe(
    op: str, args: list[Array | None], attrs: _Attrs, result: _Type, wanted: list[bool], /
) -> tuple[list[_RecipeStep], list[int | None]]:
    """The steps, and each argument's gradient. See ir/gradient.h."""

def prepare(program: Program, inputs: list[Array], device: str, /) -> None: ...
def is_ready(program: Program, inputs: list[Array], device: str, /) -> bool: ...
def profile(
    program: Program, inputs: list[Array], device: str, repeat: int, /
) -> tuple[str, str, str, str | None]:
    """The record, the table, the trace, and where the first was saved."""

def write_file(path: bytes, contents: bytes, /) -> None: ...
def divert_dumps(folder: bytes | None, /) -> None:
    """See anf_dumper_divert()."""

def deviation(expected: Array, actual: Array, tolerance: float, /) -> _Deviation | None:
    """None if the types differ. A negative tolerance is the dtype's."""

def contrast(expected: Array, actual: Array, tolerance: float, /) -> list[tuple[str, str]]:
    """The same in words, each with a label."""

def replay(
    dump: bytes,
    inputs: list[Array],
    print: _Print,
    poll: Callable[[], None],
    replace: Callable[[_Evaluated], Array],
    /,
) -> list[Array]:
    """Interprets the first snapshot, going on from each op with what `replace` gives."""

def bisect(dump: bytes, tolerance: float, timeout: float, /) -> dict[str, Any] | None: ...
def add_pass(name: str, is_after: bool, anchor: str, /) -> None: ...
def remove_pass(name: str, /) -> None: ...
def list_passes() -> list[str]: ...
def list_variables(pattern: str, /) -> list[str]: ...
def add_rule(
    pass_name: str,
    name: str,
    pattern: str,
    variables: tuple[str | None, ...],
    apply: Callable[[list[_Matched | None]], _Verdict],
    /,
) -> None:
    """`apply` gets what `variables` stand for. None among them is the root."""

def restrict_passes(disabled: list[str], most_rewrites: int, /) -> None:
    """There is no limit if it is negative."""

def transform(model: bytes, passes: list[str], output: bytes, /) -> None: ...
def load(path: str | PathLike[str], /) -> Program: ...
def read_safetensors(path: str | PathLike[str], /) -> dict[str, Array]: ...
def write_safetensors(path: str | PathLike[str], tensors: dict[str, Array], /) -> None: ...
