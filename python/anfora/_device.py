"""Where a tensor's memory is."""

import re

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


def check(name: str) -> Device:
    """The device, if it can be used."""
    if name != CPU and Device(name) != CPU:
        cause = f"{name!r} can't be used, as this build has no CUDA backend; use 'cpu'"
        raise NotImplementedError(current_place().cite(cause))
    return CPU
