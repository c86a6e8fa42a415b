"""Where a tensor's memory is."""

import contextlib
import re
from collections.abc import Iterable, Iterator
from contextvars import ContextVar

from anfora import _engine
from anfora._source import current_place


class Device(str):
    """A type and an id, spelled "cpu" or "cuda:0". It is that string."""

    __module__ = "anfora"
    __slots__ = ()

    def __new__(cls, name: str) -> "Device":
        match = (
            re.fullmatch(r"(cpu)(?::0)?|cuda(?::(\d+))?", name) if isinstance(name, str) else None
        )
        if match is None:
            raise ValueError(f"a device is 'cpu', 'cuda' or 'cuda:N', not {name!r}")
        return super().__new__(cls, match[1] or f"cuda:{int(match[2] or 0)}")

    @property
    def type(self) -> str:
        return self.partition(":")[0]

    @property
    def id(self) -> int:
        return int(self.partition(":")[2] or 0)


CPU = Device("cpu")


# Where the ops run that make a tensor of none but small ones, such as a shape.
CREATING_OPS = frozenset({"ConstantOfShape", "Expand", "Range", "Uniform"})
of_creation: ContextVar[str] = ContextVar("of_creation", default=CPU)


def check(name: str) -> Device:
    """The device, if it can be used."""
    if name == CPU:
        return CPU
    device = Device(name)
    try:
        _engine.check_device(device)
    except (NotImplementedError, ValueError) as error:
        raise type(error)(current_place().cite(error)) from None
    return device


def among(devices: Iterable[str]) -> str:
    """Where work on tensors of these runs."""
    return next((device for device in devices if device != CPU), CPU)


@contextlib.contextmanager
def creating_on(device: str) -> Iterator[None]:
    token = of_creation.set(device)
    try:
        yield
    finally:
        of_creation.reset(token)


def synchronize(device: str = "cuda") -> None:
    """Waits until the device has done all work so far, as for timing it."""
    _engine.synchronize(check(device))


def get_num_threads() -> int:
    """How many threads the CPU kernels use; at first, one for each CPU that the process may."""
    return _engine.threads()


def set_num_threads(count: int) -> None:
    """Sets that for the whole process, up to 256. Results don't depend on it."""
    if count < 1:
        raise ValueError(f"the number of threads must be at least 1, not {count}")
    _engine.threads(count)
