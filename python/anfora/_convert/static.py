"""`to_static` itself: the callables that it gives, and their cache of programs."""

import ast
import functools
import itertools
import operator
import threading
import warnings
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from types import FunctionType, MethodType
from typing import Any, cast, overload

import numpy as np

from anfora import _engine, _tape, _trace, _tree
from anfora._convert import functions
from anfora._convert.compiled import Compiled
from anfora._convert.functions import Call, Unconvertible, short_name
from anfora._convert.signature import InputSpec, Signature, is_input
from anfora._convert.state import External
from anfora._source import hide_our_frames, is_library_function, place_of_function
from anfora._tensor import Tensor, tensor
from anfora.nn import Module

_MOST_SIGNATURES = 256
_MOST_STATES = 4  # for each signature, so that switching between train() and eval() is free
_WARNING_AT = 10  # conversions for one signature
_SIGNATURES_AT_WARNING = 32  # that have the same types of tensors


@dataclass
class _Programs:
    """Those of one signature, for different states of what the function reads."""

    types: object
    others: dict[str, object]  # the arguments that are no tensors
    recent: list[Compiled] = field(default_factory=list)
    n_conversions: int = 0


@dataclass(slots=True)
class _Repeat:
    """What a call has shown about all that `_engine.describe` gives the same key."""

    signature_key: object
    programs: _Programs
    entry: Call  # without the caller's arguments
    is_entry: _engine.Guard  # whether the target still leads there
    order: list[int] | None  # of the tensors in the signature, if keywords may change that
    has_arrays: bool
    others: object  # whose addresses are in the key

    def sort(self, tensors: list[Tensor]) -> list[Tensor]:
        return [tensors[place] for place in self.order or ()]


def _way_to_entry(target: Any) -> Iterator["_engine._Probe"]:
    """All that `entry_call` looks at, and that could change."""
    if isinstance(target, MethodType):
        yield from _way_to_entry(target.__func__)
    elif isinstance(target, functools.partial):
        yield target.keywords
        yield from _way_to_entry(target.func)
    elif not isinstance(target, FunctionType):
        yield functools.partial(type, target)
        yield type(target), "__call__"
    call = functions.resolve(target)
    if (
        call is not None
        and call.args
        and call.function in (Module.__call__, StaticFunction.__call__)
    ):
        name = "forward" if call.function is Module.__call__ else "__wrapped__"
        inner = getattr(call.args[0], name)
        parts = [".__func__", ".__self__"] if isinstance(inner, MethodType) else [""]
        for part in parts:  # a method is made anew each time
            yield functools.partial(operator.attrgetter(name + part), call.args[0])
        yield from _way_to_entry(inner)


def _order_of_inputs(entry: Call, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[int]:
    """For each tensor of the signature, its place among those of the call."""
    places = itertools.count()
    marked = _tree.map_leaves(lambda x: next(places) if is_input(x) else None, (args, kwargs))
    blank = Call(entry.function, (None,) * len(entry.args), dict.fromkeys(entry.kwargs))
    bound = blank.extended(*marked).bind()
    return [place for _, place in _tree.leaves(bound.arguments) if place is not None]


def entry_call(target: object, /, *args: Any, **kwargs: Any) -> Call:
    """Looks through modules and other static functions, to the function that does the work."""
    call = functions.resolve(target, *args, **kwargs)
    if call is None:
        raise TypeError(f"to_static takes a Python function, method or module, not {target!r}")
    if call.function is Module.__call__:
        return entry_call(call.args[0].forward, *call.args[1:], **call.kwargs)
    if call.function is StaticFunction.__call__:
        return entry_call(call.args[0].__wrapped__, *call.args[1:], **call.kwargs)
    return call


def as_static(target: Any) -> "StaticFunction":
    """The static function that calling `target` goes through first, or else a new one."""
    call = functions.resolve(target)
    if call is not None and call.function is Module.__call__:
        return as_static(call.args[0].forward)
    if call is not None and call.function is StaticFunction.__call__:
        return cast(StaticFunction, call.args[0])
    return StaticFunction(target, None)


def with_inputs(call: Call | None, inputs: list[Tensor]) -> Call | None:
    """The call with these in place of its tensors, if it has as many."""
    if call is None:
        return None
    bound, remaining = call.bind(), iter(inputs)
    if sum(is_input(leaf) for _, leaf in _tree.leaves(bound.arguments)) != len(inputs):
        return None
    bound.arguments = _tree.map_leaves(
        lambda x: next(remaining) if is_input(x) else x, bound.arguments
    )
    return Call(call.function, bound.args, bound.kwargs)


def _definition(function: FunctionType) -> ast.FunctionDef:
    try:
        return functions.rewritten(function).definition
    except Unconvertible as reason:
        cause = f"{short_name(function)} can't be converted: {reason}"
        raise _trace.ConversionError(place_of_function(function).cite(cause)) from None


class StaticFunction:
    """Converts a function when it is called with a new signature, and runs the program."""

    def __init__(self, target: Callable[..., Any], input_spec: Sequence[InputSpec] | None) -> None:
        functools.update_wrapper(self, target, updated=())
        self.__wrapped__ = target
        self._input_spec = input_spec
        self._cache: OrderedDict[object, _Programs] = OrderedDict()
        self._volatile: dict[int, Tensor] = {}  # those that were read at conversion, and changed
        self._lock = threading.Lock()
        self._repeats: dict[bytes, _Repeat] = {}
        self._last_repeated: _Repeat | None = None  # if that was the last call
        self._last_call: tuple[Call, tuple[Any, ...], dict[str, Any]] | None = None

    @property
    def _latest(self) -> Call | None:
        return self._last_call and Call.extended(*self._last_call)

    @property
    def code(self) -> str:
        """The function's source, as it is rewritten."""
        return ast.unparse(_definition(entry_call(self.__wrapped__).function))

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        is_method = instance is not None and isinstance(self.__wrapped__, FunctionType)
        return MethodType(self, instance) if is_method else self

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        trace = _trace.active.get()
        if trace is not None:
            return trace.call(self.__wrapped__)(*args, **kwargs)
        if _trace.watcher.get() is not None:
            return self.__wrapped__(*args, **kwargs)
        try:
            described = _engine.describe(args, kwargs, _tape.is_recording.get())
            if described is not None and (repeat := self._repeats.get(described[0])) is not None:
                tensors = described[1] if repeat.order is None else repeat.sort(described[1])
                if (compiled := self._find_repeated(repeat, tensors)) is not None:
                    self._last_call = repeat.entry, args, kwargs
                    return compiled.run_on(tensors)

            call = entry_call(self.__wrapped__, *args, **kwargs)
            signature, self._last_call = Signature(call, self._input_spec), (call, (), {})
            with self._lock:
                compiled = self._look_up(call, signature)
                # A tensor that is a dict's key is no input.
                if described is not None and len(described[1]) == len(signature.tensors):
                    self._learn(described[0], signature, args, kwargs)
            return compiled.run(signature)
        except Exception as error:
            hide_our_frames(error)
            raise

    def _learn(
        self, key: bytes, signature: Signature, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> None:
        guard, entry = _engine.Guard(_way_to_entry(self.__wrapped__)), entry_call(self.__wrapped__)
        bound = *entry.args, *entry.kwargs.values()  # which the key knows nothing of
        if entry.function is not signature.function or any(
            is_input(x) or _tree.children(x) is not None for x in bound
        ):
            return
        if len(self._repeats) == _MOST_SIGNATURES:
            self._repeats.clear()
        order = _order_of_inputs(entry, args, kwargs) if kwargs else None
        programs, others = self._cache[signature.key], (signature.others, [*kwargs])
        has_arrays = any(signature.is_array)
        self._repeats[key] = _Repeat(
            signature.key, programs, entry, guard, order, has_arrays, others
        )

    def _find_repeated(self, repeat: _Repeat, tensors: list[Tensor]) -> Compiled | None:
        recent = repeat.programs.recent if repeat.is_entry else []
        for compiled in recent:
            if compiled.fits(tensors):
                if repeat is not self._last_repeated or compiled is not recent[0]:
                    self._note_repeated(repeat, compiled)
                return None if repeat.has_arrays and compiled.updates else compiled
        return None

    def _note_repeated(self, repeat: _Repeat, compiled: Compiled) -> None:
        """It doesn't wait for another thread's conversion."""
        if self._lock.acquire(blocking=False):
            try:
                if self._cache.get(repeat.signature_key) is repeat.programs:
                    self._note_use(repeat.signature_key, repeat.programs, compiled)
                    self._last_repeated = repeat
            finally:
                self._lock.release()

    def bound_to(self, instance: object) -> "StaticFunction":
        method = StaticFunction(MethodType(self.__wrapped__, instance), self._input_spec)
        if self._latest is not None and self._latest.args[:1] and self._latest.args[0] is instance:
            method._last_call = self._last_call
        return method

    def program_for(self, input_spec: Sequence[InputSpec] | None) -> Compiled:
        """For `af.save`: converted for tensors of these types, or else as it was last called."""
        input_spec = self._input_spec if input_spec is None else input_spec
        if input_spec is not None and (self._latest is None or input_spec is not self._input_spec):
            samples = [tensor(np.zeros([dim or 0 for dim in x.shape], x.dtype)) for x in input_spec]
            call = with_inputs(self._latest, samples) or entry_call(self.__wrapped__, *samples)
        elif self._latest is not None:
            call = self._latest
        else:
            raise ValueError(
                "the types of the inputs are not known; give input_spec, or call the function first"
            )
        with self._lock:
            return self._look_up(call, Signature(call, input_spec))

    def signature_of(self, call: Call) -> Signature:
        return Signature(call, self._input_spec)

    def converted_for(self, call: Call, signature: Signature, keeps: bool) -> Compiled:
        """What such a call would run. Unless it `keeps` that, the cache stays as it is."""
        with self._lock:
            if keeps:
                return self._look_up(call, signature)
            programs = self._cache.get(signature.key)
            for compiled in programs.recent if programs else ():
                if compiled.fits(signature.tensors):
                    return compiled
            return self._convert(call, signature, _Programs(signature.types, {}))

    def _look_up(self, call: Call, signature: Signature) -> Compiled:
        programs = self._cache.get(signature.key) or self._add_signature(signature)
        current = (old for old in programs.recent if old.fits(signature.tensors))
        compiled = next(current, None) or self._convert(call, signature, programs)
        self._note_use(signature.key, programs, compiled)
        return compiled

    def _note_use(self, key: object, programs: _Programs, compiled: Compiled) -> None:
        others = [old for old in programs.recent if old is not compiled]
        programs.recent = [compiled, *others][:_MOST_STATES]
        self._cache[key], self._last_repeated = programs, None
        self._cache.move_to_end(key)
        if len(self._cache) > _MOST_SIGNATURES:
            self._cache.popitem(last=False)
            self._repeats.clear()

    def _add_signature(self, signature: Signature) -> _Programs:
        others = dict(signature.others)
        alike = [old for old in self._cache.values() if old.types == signature.types]
        if len(alike) + 1 == _SIGNATURES_AT_WARNING:
            changed = (
                k for k, x in alike[-1].others.items() if not _tree.is_same(x, others.get(k))
            )
            warnings.warn(
                f"{short_name(signature.function)} has been compiled "
                f"{_SIGNATURES_AT_WARNING} times with tensors of the same types, because "
                f"'{next(changed, 'an argument')}' differs; pass what changes as tensors",
                RuntimeWarning,
                stacklevel=4,
            )
        return _Programs(signature.types, others)

    def _convert(self, call: Call, signature: Signature, programs: _Programs) -> Compiled:
        if not is_library_function(call.function):
            _definition(call.function)  # a callee may go unconverted, but not the entry
        change = programs.recent[0].find_change(signature.tensors) if programs.recent else None
        if isinstance(change, External) and isinstance(change.source, Tensor) and change.seen:
            self._volatile[id(change.source)] = change.source
        if programs.n_conversions + 1 == _WARNING_AT:
            warnings.warn(
                f"{short_name(call.function)} is being compiled for the {_WARNING_AT}th time with "
                f"the same signature, because '{getattr(change, 'name', change)}' has "
                "changed; pass what changes as a tensor argument",
                RuntimeWarning,
                stacklevel=4,
            )
        compiled = Compiled(signature, self._volatile)
        programs.n_conversions += 1
        return compiled


class StaticModule(Module):
    """A module with a static `forward`. It shares its attributes with the original."""

    __slots__ = ("__wrapped__", "forward")

    def __init__(self, module: Module, input_spec: Sequence[InputSpec] | None) -> None:
        self.__dict__ = vars(module)
        self.__wrapped__: Any = module
        self.forward: StaticFunction = StaticFunction(module, input_spec)

    @property
    def code(self) -> str:
        return self.forward.code

    def __reduce__(self) -> tuple[object, ...]:
        return StaticModule, (self.__wrapped__, self.forward._input_spec)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "__wrapped__"), name)

    def __getattribute__(self, name: str) -> Any:
        """The original's class may override what `Module` defines."""
        if name == "forward" or name.startswith("_") or not callable(vars(Module).get(name)):
            return object.__getattribute__(self, name)
        original = self.__wrapped__

        def method(*args: Any, **kwargs: Any) -> Any:
            result = getattr(original, name)(*args, **kwargs)
            return self if result is original else result

        return method

    def __setattr__(self, name: str, value: object) -> None:
        if name in ("__dict__", *StaticModule.__slots__):
            object.__setattr__(self, name, value)
        else:
            setattr(self.__wrapped__, name, value)

    # Python looks these up on the class, without asking `__getattr__`.

    def __bool__(self) -> bool:
        return bool(self.__wrapped__)

    def __len__(self) -> int:
        return len(self.__wrapped__)

    def __iter__(self) -> Any:
        return iter(self.__wrapped__)

    def __reversed__(self) -> Any:
        return reversed(self.__wrapped__)

    def __contains__(self, item: object) -> bool:
        return item in self.__wrapped__

    def __getitem__(self, key: object) -> Any:
        return self.__wrapped__[key]


@overload
def to_static(target: Module, input_spec: Sequence[InputSpec] | None = None) -> StaticModule: ...  # type: ignore[overload-overlap]
@overload
def to_static(
    target: Callable[..., Any], input_spec: Sequence[InputSpec] | None = None
) -> StaticFunction: ...
@overload
def to_static(
    *, input_spec: Sequence[InputSpec] | None = None
) -> Callable[[Callable[..., Any]], StaticFunction]: ...
def to_static(target: Any = None, input_spec: Sequence[InputSpec] | None = None) -> Any:
    """Compiles a function, method or module when it is called. It is also a decorator.

    The result gives the answers that `target` gives, or raises `ConversionError`. `input_spec`
    describes each tensor among the arguments, in order; without it, each new shape is converted.
    """
    if input_spec is not None:
        input_spec = list(input_spec) if isinstance(input_spec, Iterable) else input_spec
        if not isinstance(input_spec, list) or not all(
            isinstance(spec, InputSpec) for spec in input_spec
        ):
            raise TypeError("input_spec must be a list of InputSpec")
    if target is None:
        return functools.partial(to_static, input_spec=input_spec)
    if isinstance(target, type):
        raise TypeError(f"to_static takes an instance of {target.__name__}, or its forward method")
    entry_call(target)
    return (StaticModule if isinstance(target, Module) else StaticFunction)(target, input_spec)
