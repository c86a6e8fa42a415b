"""One step of a recurrent network. `foreach` or a Python loop runs it along a sequence."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from anfora import ops
from anfora._operands import check_dims, error, operand, size_along
from anfora._tensor import Tensor
from anfora.nn._dense import linear
from anfora.nn._module import Module, bound_for, drawn


class _Cell(Module):
    _n_gates = 1

    def __init__(self, input_size: int, hidden_size: int, bias: bool = True) -> None:
        self.input_size = input_size
        self.hidden_size = hidden_size
        self.bias = bias
        bound, n_rows = bound_for(hidden_size), self._n_gates * hidden_size
        self.weight_ih = drawn(bound, n_rows, input_size)
        self.weight_hh = drawn(bound, n_rows, hidden_size)
        self.bias_ih = drawn(bound, n_rows) if bias else None
        self.bias_hh = drawn(bound, n_rows) if bias else None


def _state(given: ArrayLike | None, x: Tensor, weight_hh: Tensor) -> Tensor:
    """Zeros, if none is given."""
    if x.ndim not in (1, 2):
        raise error(ValueError, f"a cell takes [batch, features] or [features], not {x._dims}")
    if given is None:
        batch = [size_along(x, 0)] if x.ndim == 2 else []
        return ops.zeros([*batch, weight_hh.shape[1]], weight_hh.dtype)
    state = operand(given)
    check_dims("the state", state, [*x._dims[:-1], weight_hh._dims[1]])
    return state


class RNNCell(_Cell):
    def __init__(
        self, input_size: int, hidden_size: int, bias: bool = True, nonlinearity: str = "tanh"
    ) -> None:
        if nonlinearity not in ("tanh", "relu"):
            raise error(ValueError, f"nonlinearity is 'tanh' or 'relu', not {nonlinearity!r}")
        super().__init__(input_size, hidden_size, bias)
        self.nonlinearity = nonlinearity

    def forward(self, x: ArrayLike, hx: ArrayLike | None = None) -> Tensor:
        x = operand(x)
        h = _state(hx, x, self.weight_hh)
        total = linear(x, self.weight_ih, self.bias_ih) + linear(h, self.weight_hh, self.bias_hh)
        return ops.tanh(total) if self.nonlinearity == "tanh" else ops.relu(total)


class GRUCell(_Cell):
    """The rows of its weights are those of the reset gate, the update gate and the new state."""

    _n_gates = 3

    def forward(self, x: ArrayLike, hx: ArrayLike | None = None) -> Tensor:
        x = operand(x)
        h = _state(hx, x, self.weight_hh)
        x_reset, x_update, x_new = ops.split(linear(x, self.weight_ih, self.bias_ih), 3, -1)
        h_reset, h_update, h_new = ops.split(linear(h, self.weight_hh, self.bias_hh), 3, -1)
        new = ops.tanh(x_new + ops.sigmoid(x_reset + h_reset) * h_new)
        return new + ops.sigmoid(x_update + h_update) * (h - new)


class LSTMCell(_Cell):
    """The rows of its weights are those of the input, forget, cell and output gates."""

    _n_gates = 4

    def forward(self, x: ArrayLike, hx: Sequence[ArrayLike] | None = None) -> tuple[Tensor, Tensor]:
        if hx is not None and not (isinstance(hx, tuple | list) and len(hx) == 2):
            raise error(TypeError, "the state of an LSTMCell is a pair (h, c)")
        x = operand(x)
        h, c = (_state(part, x, self.weight_hh) for part in hx or (None, None))
        gates = linear(x, self.weight_ih, self.bias_ih) + linear(h, self.weight_hh, self.bias_hh)
        admit, keep, new, show = ops.split(gates, 4, -1)
        c = ops.sigmoid(keep) * c + ops.sigmoid(admit) * ops.tanh(new)
        return ops.sigmoid(show) * ops.tanh(c), c
