"""Modules and layers, with PyTorch's names."""

import math
from collections.abc import Callable, Iterator
from typing import Any, Self

from numpy.typing import ArrayLike

from anfora import _dtypes, _trace, _tree, ops, random
from anfora._tensor import Tensor, tensor

__all__ = ["Linear", "Module", "ReLU", "Sequential"]


class Module:
    """A function with weights. Subclasses define `forward`.

    The tensors among its attributes are its parameters, and the modules are its sub-modules. Both
    may be inside tuples, lists and dicts.
    """

    training: bool = True
    forward: Callable[..., Any]

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        trace = _trace.active.get()
        return (self.forward if trace is None else trace.call(self.forward))(*args, **kwargs)

    def _members(
        self, prefix: str = "", ancestors: tuple["Module", ...] = ()
    ) -> Iterator[tuple[str, "Tensor | Module"]]:
        """Every parameter and sub-module at any depth, with its dotted path."""
        ancestors += (self,)
        for path, member in _tree.leaves(vars(self), prefix):
            if isinstance(member, Tensor):
                yield path, member
            elif isinstance(member, Module) and not any(member is other for other in ancestors):
                yield path, member
                yield from member._members(path, ancestors)

    def state_dict(self) -> dict[str, Tensor]:
        """The parameters by path, such as "layers.0.weight"."""
        return {path: member for path, member in self._members() if isinstance(member, Tensor)}

    def parameters(self) -> Iterator[Tensor]:
        """Each parameter once, even if it is shared."""
        return iter({id(weight): weight for weight in self.state_dict().values()}.values())

    def train(self, mode: bool = True) -> Self:
        """Sets `training` here and in every sub-module."""
        self.training = mode
        for _, member in self._members():
            if isinstance(member, Module):
                member.training = mode
        return self

    def eval(self) -> Self:
        return self.train(False)


class Linear(Module):
    """`x @ weight.T + bias`. Both start uniform within ±1/√in_features."""

    def __init__(self, in_features: int, out_features: int, bias: bool = True) -> None:
        def draw(*shape: int) -> Tensor:
            bound = 1 / math.sqrt(max(in_features, 1))
            return tensor(random._weights.uniform(-bound, bound, shape), _dtypes.float32)

        self.in_features = in_features
        self.out_features = out_features
        self.weight = draw(out_features, in_features)
        self.bias = draw(out_features) if bias else None

    def forward(self, x: ArrayLike) -> Tensor:
        product = ops.matmul(x, self.weight.T)
        return product if self.bias is None else product + self.bias


class ReLU(Module):
    def forward(self, x: ArrayLike) -> Tensor:
        return ops.relu(x)


class Sequential(Module):
    """Applies modules in turn. They are named "0", "1" and so on."""

    def __init__(self, *modules: Module) -> None:
        for index, module in enumerate(modules):
            if not isinstance(module, Module):
                raise TypeError(f"Sequential takes modules, not {type(module).__name__}")
            setattr(self, str(index), module)

    def __iter__(self) -> Iterator[Module]:
        return (member for member in vars(self).values() if isinstance(member, Module))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __getitem__(self, index: int) -> Module:
        return list(self)[index]

    def forward(self, x: Any) -> Any:
        for module in self:
            x = module(x)
        return x
