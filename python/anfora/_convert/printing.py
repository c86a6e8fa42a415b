"""`print`, `assert` and `raise`, which become the effects Print and Assert.

A tensor or a traced number that is formatted for one of them leaves a mark in the text, which
becomes a field of the op's format.
"""

import re
import sys
from collections.abc import Callable, Container
from typing import Any

from anfora import _tape, _tree
from anfora._convert.loops import Loops
from anfora._number import Number, step_of
from anfora._source import is_raised_by_user, place_of_error
from anfora._tensor import Tensor, apply, tensor

_FIRST_MARK = 0xF0000  # Unicode's planes for private use
_MARKS = re.compile("[\U000f0000-\U0010fffd]")
_PERCENT = re.compile(r"%([-+ 0]*)(\d*(?:\.\d+)?)([srdiefgEFG%])|%")


class _Field:
    """Stands for a value, or a container of values, while it is being formatted."""

    def __init__(self, owner: "Printing", value: Any) -> None:
        self._owner, self._value = owner, value

    def __format__(self, spec: str) -> str:
        return self._owner.mark(self._value, f":{spec}") if spec else str(self)

    def __str__(self) -> str:
        return self._owner.mark(self._value, "")

    def __repr__(self) -> str:
        return self._owner.mark(self._value, "!r" if isinstance(self._value, Tensor) else "")


class _Unknown:
    """Stands for a traced value in the message of an exception that no run is needed for."""

    def __format__(self, spec: str = "") -> str:
        return "?"

    __repr__ = __format__


class Printing(Loops):
    def __init__(self, name: str, volatile: Container[int], unrolls: bool) -> None:
        super().__init__(name, volatile, unrolls)
        self._fields: dict[str, tuple[Tensor, str]] = {}  # by mark

    def mark(self, value: Tensor | Number, how: str) -> str:
        x = value.stored if isinstance(value, Number) else value
        if how.startswith(":"):  # so that a bad one raises now, as it would eagerly
            format(x.dtype.type(0).item() if x.ndim == 0 else self, how[1:])
        mark = chr(_FIRST_MARK + len(self._fields))
        with _tape.recording(False):
            self._fields[mark] = x.copy(), how
        return mark

    def _fields_for(self, value: object) -> Any:
        def replace(leaf: object) -> object:
            return _Field(self, leaf) if isinstance(leaf, Tensor | Number) else leaf

        return _tree.map_leaves(replace, value)

    def _emit(self, op: str, text: str, *first: Tensor, **attrs: int) -> None:
        if "<traced " in text:
            self.refuse("this object can't be printed until the program runs; print its tensors")
        values: list[Tensor] = []

        def field(mark: re.Match[str]) -> str:
            if mark[0] not in self._fields:
                return mark[0]
            values.append(self._fields[mark[0]][0])
            return f"{{{self._fields[mark[0]][1]}}}"

        escaped = text.replace("{", "{{").replace("}", "}}").replace("\0", "\\0")
        format = _MARKS.sub(field, escaped.encode(errors="backslashreplace").decode())
        self.n_effects += 1
        apply(op, *first, *values, format=format, **attrs)

    # What rewritten code calls

    def field(self, value: object, consumer: object = print) -> object:
        """For a value that is formatted for `consumer`: `print`, unless that is shadowed."""
        if consumer is None and any(step_of(leaf) for _, leaf in _tree.leaves(value)):
            return _tree.map_leaves(lambda x: _Unknown() if step_of(x) else x, value)
        return self._fields_for(value) if consumer is print else value

    def percent(self, format: str, values: Any, consumer: object = print) -> str:
        remaining = list(values) if isinstance(values, tuple) else [values]
        specs = list(_PERCENT.finditer(format))
        if (
            consumer is not print
            or any(spec[3] is None for spec in specs)
            or len(remaining) != sum(spec[3] != "%" for spec in specs)
        ):
            return str(format % values)

        def convert(spec: re.Match[str]) -> str:
            value = () if spec[3] == "%" else remaining.pop(0)
            if not isinstance(value, Tensor | Number) or (spec[3] in "sr" and not spec[2]):
                return spec[0] % (() if spec[3] == "%" else (self._fields_for(value),))
            if spec[3] in "sr":
                return spec[0] % value
            number = self.call(int if spec[3] in "di" else float)(value)
            flags = ("<" if "-" in spec[1] else "") + "".join(f for f in "+ 0" if f in spec[1])
            return f"{self._fields_for(number):{flags}{spec[2]}{spec[3].replace('i', 'd')}}"

        return _PERCENT.sub(convert, format)

    def print_(
        self,
        *values: object,
        sep: str | None = " ",
        end: str | None = "\n",
        file: Any = None,
        flush: bool = False,
    ) -> None:
        text = (" " if sep is None else sep).join(str(self._fields_for(x)) for x in values)
        text += "\n" if end is None else end
        if file is None or file is sys.stdout or file is sys.stderr:
            self._emit("Print", text, **({"stderr": 1} if file is sys.stderr else {}))
        elif self.conditions or any(mark in self._fields for mark in _MARKS.findall(text)):
            self.refuse("a program can print only to sys.stdout and sys.stderr")
        else:
            print(text, end="", file=file, flush=flush)

    def raising(self) -> object:
        """The consumer of an exception's message."""
        return print if self.conditions else None

    def defer(self, error: BaseException) -> bool:
        has_message = len(error.args) <= 1 and all(isinstance(x, str) for x in error.args)
        if not isinstance(error, Exception) or not has_message or not is_raised_by_user(error):
            return False
        self.refuse_if_caught(type(error), place_of_error(error))
        name = f"{type(error).__module__}.{type(error).__qualname__}".removeprefix("builtins.")
        self.raised[name] = type(error), vars(error)
        with self.at(place_of_error(error)):
            self._emit("Assert", f"raises {name}: {''.join(error.args)}", tensor(False))
        return True

    def assert_(self, test: object, message: Callable[[], object] | str = "") -> None:
        """`message` is a function unless it is a plain string."""
        holds = self.truth(test)
        if holds is False and not self.conditions:
            text = message() if callable(message) else message
            if not _MARKS.search(str(self._fields_for(text))):
                raise AssertionError(text) if message else AssertionError()
        if holds is True:
            return
        self.refuse_if_caught(AssertionError)
        if isinstance(message, str):
            self._emit(
                "Assert", message, holds.stored if isinstance(holds, Number) else tensor(False)
            )
        else:
            self.choose(
                holds,
                lambda: None,
                lambda: self._emit("Assert", str(self._fields_for(message())), tensor(False)),
            )
