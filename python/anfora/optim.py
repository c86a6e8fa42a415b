"""Optimizers, with PyTorch's names, defaults and formulas. They update weights in place."""

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from anfora import _dtypes, _trace, ops
from anfora._autograd import no_grad
from anfora._checkpoint import Mismatch, load_into
from anfora._exchange import asarray
from anfora._number import Number, step_of
from anfora._operands import error
from anfora._tensor import Tensor, cast_to, tensor

__all__ = ["SGD", "Adam", "AdamW", "Optimizer"]

_State = dict[str, Tensor]
_SETTINGS = {"params", "momentum", "nesterov", "weight_decay", "betas", "eps"}


def _checked(name: str, value: float, limit: float = math.inf) -> float:
    if not 0 <= value < limit:
        bound = "finite" if limit == math.inf else f"below {limit}"
        raise error(ValueError, f"{name} must be at least 0 and {bound}, not {value}")
    return float(value)


def _weights_from(params: Iterable[Tensor]) -> tuple[Tensor, ...]:
    if isinstance(params, Tensor) or not isinstance(params, Iterable):
        kind = type(params).__name__
        raise error(TypeError, f"params is a list of tensors, such as parameters(), not a {kind}")
    weights = tuple(params)
    if not weights:
        raise error(ValueError, "there are no parameters to optimize")
    for i, weight in enumerate(weights):
        if not isinstance(weight, Tensor):
            cause = f"parameter {i} is a {type(weight).__name__}, not a tensor"
            raise error(TypeError, f"{cause}; for groups of parameters, make an optimizer each")
        if weight.requires_grad and not weight.is_leaf:
            cause = f"parameter {i} is computed from other tensors; optimize those instead"
            raise error(ValueError, cause)
    if len(set(map(id, weights))) < len(weights):
        raise error(ValueError, "a parameter is listed twice, and would be updated twice")
    return weights


class Optimizer(ABC):
    """What the optimizers share. Of their settings, only `lr` can be changed later."""

    def __init__(self, params: Iterable[Tensor], lr: float) -> None:
        self.params = _weights_from(params)
        rate, trace = np.array(_checked("lr", lr)), _trace.active.get()
        is_traced = trace is not None and any(map(step_of, self.params))
        with _trace.using(trace) if is_traced else _trace.making_state():
            # Shared memory is never folded into a program, so a schedule compiles nothing.
            self._lr = tensor(rate) if is_traced else asarray(rate)
            self._states = [self._new_state(weight) for weight in self.params]

    def __setattr__(self, name: str, value: object) -> None:
        if name in vars(self) and name in _SETTINGS:
            cause = f"{name} can't be changed, as compiled steps hold it; make a new optimizer"
            raise error(AttributeError, cause)
        super().__setattr__(name, value)

    @property
    def lr(self) -> Any:
        """The learning rate, a float. Compiled steps see a new one without being compiled again."""
        return self._lr.item() if _trace.active.get() is None else Number(self._lr.copy(), [float])

    @lr.setter
    def lr(self, value: Any) -> None:
        with no_grad():
            self._lr[...] = value if isinstance(value, Tensor | Number) else _checked("lr", value)

    def zero_grad(self) -> None:
        """Sets each parameter's `grad` to None."""
        for weight in self.params:
            weight.grad = None

    def step(self) -> None:
        """Updates each parameter that has a `grad`."""
        with no_grad():
            for weight, state in zip(self.params, self._states, strict=True):
                _trace.if_present(weight.grad, functools.partial(self._update, weight, state))

    def _update(self, weight: Tensor, state: _State, gradient: Tensor) -> None:
        weight[...] = self._updated(weight, gradient, state)

    def minimize(self, loss: Tensor) -> None:
        """`zero_grad()`, `loss.backward()` and `step()`."""
        self.zero_grad()
        loss.backward()
        self.step()

    def state_dict(self) -> dict[str, Tensor]:
        """The tensors themselves: "lr", and such as "state.0.exp_avg" for each parameter."""
        states = enumerate(self._states)
        named = {f"state.{i}.{name}": x for i, state in states for name, x in state.items()}
        return {"lr": self._lr, **named}

    def load_state_dict(self, state_dict: Mapping[str, ArrayLike], strict: bool = True) -> Mismatch:
        return load_into(self.state_dict(), state_dict, strict)

    @abstractmethod
    def _new_state(self, weight: Tensor) -> _State: ...

    @abstractmethod
    def _updated(self, weight: Tensor, gradient: Tensor, state: _State) -> Tensor:
        """The weight's next value. It updates `state` in place."""


class SGD(Optimizer):
    def __init__(
        self,
        params: Iterable[Tensor],
        lr: float = 1e-3,
        momentum: float = 0.0,
        *,
        weight_decay: float = 0.0,
        nesterov: bool = False,
    ) -> None:
        if nesterov and not momentum:
            raise error(ValueError, "nesterov needs a momentum")
        self.momentum = _checked("momentum", momentum)
        self.weight_decay = _checked("weight_decay", weight_decay)
        self.nesterov = nesterov
        super().__init__(params, lr)

    def _new_state(self, weight: Tensor) -> _State:
        return {"momentum_buffer": ops.zeros_like(weight)} if self.momentum else {}

    def _updated(self, weight: Tensor, gradient: Tensor, state: _State) -> Tensor:
        if self.weight_decay:
            gradient = gradient + self.weight_decay * weight
        if self.momentum:
            velocity = self.momentum * state["momentum_buffer"] + gradient
            state["momentum_buffer"][...] = velocity
            gradient = gradient + self.momentum * velocity if self.nesterov else velocity
        return weight - cast_to(self._lr, weight.dtype) * gradient


class Adam(Optimizer):
    _decays_apart = False  # whether the decay goes to the weight rather than to its gradient

    def __init__(
        self,
        params: Iterable[Tensor],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.0,
    ) -> None:
        first, second = betas
        self.betas = _checked("betas[0]", first, 1), _checked("betas[1]", second, 1)
        self.eps = _checked("eps", eps)
        self.weight_decay = _checked("weight_decay", weight_decay)
        super().__init__(params, lr)

    def _new_state(self, weight: Tensor) -> _State:
        """Each weight counts its own steps, as it sits out those that give it no gradient."""
        return {
            "step": tensor(0, _dtypes.float64),
            "exp_avg": ops.zeros_like(weight),
            "exp_avg_sq": ops.zeros_like(weight),
        }

    def _updated(self, weight: Tensor, gradient: Tensor, state: _State) -> Tensor:
        (first, second), dtype = self.betas, weight.dtype
        if self.weight_decay and self._decays_apart:
            weight = weight * cast_to(1 - self._lr * self.weight_decay, dtype)
        elif self.weight_decay:
            gradient = gradient + self.weight_decay * weight
        state["step"][...] = step = state["step"] + 1
        state["exp_avg"][...] = mean = first * state["exp_avg"] + (1 - first) * gradient
        square = second * state["exp_avg_sq"] + (1 - second) * gradient * gradient
        state["exp_avg_sq"][...] = square

        # Both averages start at 0, and are scaled up to make good for that.
        rate = cast_to(self._lr / (1 - first**step), dtype)
        scale = cast_to((1 - second**step) ** -0.5, dtype)
        return weight - rate * mean / (ops.sqrt(square) * scale + self.eps)


class AdamW(Adam):
    _decays_apart = True

    def __init__(
        self,
        params: Iterable[Tensor],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
    ) -> None:
        super().__init__(params, lr, betas, eps, weight_decay)
