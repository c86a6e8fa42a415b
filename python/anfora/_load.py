"""Models from files."""

from collections.abc import Callable
from os import PathLike
from typing import Any

from numpy.typing import ArrayLike

from anfora import _engine, _trace
from anfora._memory import array_of
from anfora._tensor import Tensor, as_tensor


def load(path: str | PathLike[str]) -> Callable[..., Any]:
    """Reads an .onnx or .ir model, as a function that gives a tensor or a tuple of them."""
    program = _engine.load(path)

    def model(*inputs: ArrayLike) -> Tensor | tuple[Tensor, ...]:
        if _trace.active.get() is not None:
            _trace.refuse("a loaded model can't be called under to_static")
        outputs = program.run([array_of(as_tensor(x)) for x in inputs])
        return Tensor(outputs[0]) if len(outputs) == 1 else tuple(map(Tensor, outputs))

    return model
