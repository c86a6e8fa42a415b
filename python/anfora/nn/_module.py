"""Modules, their parameters, and the modules that hold others."""

import functools
import math
import reprlib
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from typing import Any, Self, overload

from numpy.typing import ArrayLike

from anfora import _device, _dtypes, _memory, _trace, _tree, random
from anfora._checkpoint import Mismatch, load_into
from anfora._operands import error
from anfora._tensor import Tensor, tensor

# The modules whose `train` is running, since a sub-module may refer to its owner.
_being_set: ContextVar[tuple[int, ...]] = ContextVar("being_set", default=())


def Parameter(data: ArrayLike, requires_grad: bool = True) -> Tensor:
    """A tensor to train, with a copy of `data`."""
    trace = _trace.active.get()
    if isinstance(data, Tensor) and isinstance(data._value, _trace.Step):
        if trace is None or trace.keeps_modules:
            _trace.refuse("a parameter can't be made of a traced tensor; make it beforehand")
        return tensor(data.detach(), requires_grad=requires_grad)
    with _trace.making_state():
        source = data.detach() if isinstance(data, Tensor) else data
        return tensor(source, requires_grad=requires_grad)


def drawn(bound: float, *shape: int) -> Tensor:
    """A parameter that starts uniform within ±bound."""
    return Parameter(random._weights.uniform(-bound, bound, shape).astype(_dtypes.float32))


def bound_for(n_inputs: int) -> float:
    return 1 / math.sqrt(max(n_inputs, 1))


def refuse_options(**options: object) -> None:
    """For PyTorch's arguments that we lack, and take only so that later ones keep their place."""
    for name, value in options.items():
        if value is not None and value is not False:
            raise error(NotImplementedError, f"{name}={value!r} is not supported; leave it out")


def _once_each(named: Iterable[tuple[str, Tensor]]) -> Iterator[tuple[str, Tensor]]:
    firsts: dict[int, tuple[str, Tensor]] = {}
    for path, x in named:
        firsts.setdefault(id(x), (path, x))
    return iter(firsts.values())


def _is_setting(value: object) -> bool:
    items = value if isinstance(value, tuple) else [value]
    return all(isinstance(item, int | float | str) for item in items)


def _outside_programs(initialize: Callable[..., None]) -> Callable[..., None]:
    """A module that is made in a Program's block is made once, not on each run."""

    @functools.wraps(initialize)
    def wrapper(*args: Any, **kwargs: Any) -> None:
        trace = _trace.active.get()
        with _trace.using(None if trace is None or trace.keeps_modules else trace):
            initialize(*args, **kwargs)

    return wrapper


class Module:
    """A function with weights. Subclasses define `forward`.

    The tensors among its attributes are its parameters, unless they are registered as buffers, and
    the modules are its sub-modules. Both may be inside tuples, lists and dicts.
    """

    training: bool = True
    forward: Callable[..., Any]
    _buffer_is_saved: Mapping[str, bool] = {}

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "__init__" in vars(cls):
            cls.__init__ = _outside_programs(cls.__init__)  # type: ignore[method-assign]

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        trace = _trace.active.get()
        return (self.forward if trace is None else trace.call(self.forward))(*args, **kwargs)

    @reprlib.recursive_repr()
    def __repr__(self) -> str:
        """Its plain settings, and then a line for each sub-module."""
        settings = ", ".join(
            f"{name}={value!r}"
            for name, value in vars(self).items()
            if _is_setting(value) and name != "training" and not name.startswith("_")
        )
        lines = [
            textwrap.indent(f"{path}: {member!r}", "  ")
            for path, member in _tree.leaves(vars(self))
            if isinstance(member, Module)
        ]
        kind = type(getattr(self, "__wrapped__", self)).__name__
        return "\n".join([f"{kind}({settings}", *lines, ")"]) if lines else f"{kind}({settings})"

    def _members(
        self, prefix: str = "", ancestors: tuple["Module", ...] = ()
    ) -> Iterator[tuple[str, "Tensor | Module"]]:
        """Every tensor and sub-module at any depth, with its dotted path."""
        ancestors += (self,)
        for path, member in _tree.leaves(vars(self), prefix):
            if isinstance(member, Tensor):
                yield path, member
            elif isinstance(member, Module) and not any(member is other for other in ancestors):
                yield path, member
                yield from member._members(path, ancestors)

    def _tensors(self) -> Iterator[tuple[str, Tensor, bool | None]]:
        """Each with its path, and for a buffer whether it is saved."""
        buffers = dict(self._buffer_is_saved)
        for path, member in self._members():
            if isinstance(member, Tensor):
                yield path, member, buffers.get(path)
            else:
                buffers |= {
                    f"{path}.{name}": is_saved for name, is_saved in member._buffer_is_saved.items()
                }

    def register_buffer(self, name: str, tensor: ArrayLike | None, persistent: bool = True) -> None:
        """Sets an attribute to a tensor that is no parameter, and is saved if `persistent`."""
        if not name or "." in name:
            raise error(ValueError, f"a buffer needs a name without dots, not {name!r}")
        is_ready = tensor is None or isinstance(tensor, Tensor)
        setattr(self, name, tensor if is_ready else Parameter(tensor, requires_grad=False))  # type: ignore[arg-type]
        self._buffer_is_saved = {**self._buffer_is_saved, name: persistent}

    def named_parameters(self) -> Iterator[tuple[str, Tensor]]:
        """Each parameter once, under the first of its paths."""
        return _once_each((path, x) for path, x, is_saved in self._tensors() if is_saved is None)

    def parameters(self) -> Iterator[Tensor]:
        return (x for _, x in self.named_parameters())

    def named_buffers(self) -> Iterator[tuple[str, Tensor]]:
        return _once_each(
            (path, x) for path, x, is_saved in self._tensors() if is_saved is not None
        )

    def buffers(self) -> Iterator[Tensor]:
        return (x for _, x in self.named_buffers())

    def state_dict(self) -> dict[str, Tensor]:
        """The parameters and buffers themselves, by path, such as "layers.0.weight"."""
        return {path: x for path, x, is_saved in self._tensors() if is_saved is not False}

    def load_state_dict(self, state_dict: Mapping[str, ArrayLike], strict: bool = True) -> Mismatch:
        """Writes every tensor in place, or none. Unless `strict`, names may be missing or extra."""
        targets = self.state_dict()
        # PyTorch's older checkpoints lack these.
        counts = [path for path in targets if path.rpartition(".")[2] == "num_batches_tracked"]
        return load_into(targets, state_dict, strict, optional=counts)

    def zero_grad(self) -> None:
        """Sets each parameter's `grad` to None."""
        for weight in self.parameters():
            weight.grad = None

    def to(self, device: str) -> Self:
        """Moves its tensors and their gradients to `device`. They stay the same objects."""
        device = _device.check(device)
        weights = [x for _, x, _ in self._tensors()]
        if _trace.active.get() is not None and any(x.device != device for x in weights):
            _trace.refuse("a module can't be moved under to_static; move it beforehand")
        roots = [
            _memory.root_of(x) for x in (*weights, *(x._grad for x in weights)) if x is not None
        ]
        # All are copied first, so that running out of memory moves none.
        moved = [(x, _memory.array_of(x).to(device)) for x in roots if x.device != device]
        for x, array in moved:
            _memory.replace(x, array)
        return self

    def train(self, mode: bool = True) -> Self:
        """Sets `training` here and in every sub-module."""
        self.training = mode
        token = _being_set.set((*_being_set.get(), id(vars(self))))
        try:
            for _, member in _tree.leaves(vars(self)):
                if isinstance(member, Module) and id(vars(member)) not in _being_set.get():
                    member.train(mode)
        finally:
            _being_set.reset(token)
        return self

    def eval(self) -> Self:
        return self.train(False)


class _Series(Module):
    """Modules in order. They are named "0", "1" and so on."""

    def _names(self) -> list[str]:
        return [name for name, member in vars(self).items() if isinstance(member, Module)]

    def _put(self, name: str, module: Module) -> None:
        if not isinstance(module, Module):
            raise TypeError(f"{type(self).__name__} takes modules, not {type(module).__name__}")
        setattr(self, name, module)

    def append(self, module: Module) -> Self:
        taken = [int(name) for name in self._names() if name.isdecimal()]
        self._put(str(max([len(self) - 1, *taken]) + 1), module)
        return self

    def extend(self, modules: Iterable[Module]) -> Self:
        for module in list(modules):
            self.append(module)
        return self

    def __iter__(self) -> Iterator[Module]:
        return (getattr(self, name) for name in self._names())

    def __len__(self) -> int:
        return len(self._names())

    @overload
    def __getitem__(self, index: int) -> Module: ...
    @overload
    def __getitem__(self, index: slice) -> "_Series": ...
    def __getitem__(self, index: int | slice) -> Module:
        if not isinstance(index, slice):
            return list(self)[index]
        return (Sequential if isinstance(self, Sequential) else ModuleList)().extend(
            list(self)[index]
        )

    def __setitem__(self, index: int, module: Module) -> None:
        self._put(self._names()[index], module)


class ModuleList(_Series):
    """Holds modules, for another's `forward` to call."""

    def __init__(self, modules: Iterable[Module] | None = None) -> None:
        for index, module in enumerate(() if modules is None else modules):
            self._put(str(index), module)


class Sequential(_Series):
    """Applies modules in turn. They are numbered, unless they come in one dict of names."""

    def __init__(self, *modules: Module | Mapping[str, Module]) -> None:
        named: Any = enumerate(modules)
        if len(modules) == 1 and isinstance(modules[0], Mapping):
            named = modules[0].items()
        for name, module in named:
            self._put(str(name), module)

    def forward(self, x: Any) -> Any:
        for module in self:
            x = module(x)
        return x
