"""Passes of your own, made of patterns and replacements, and ways to experiment with the pipeline.

The pipeline belongs to the process. A compiled function is compiled again once it changes.
"""

import contextlib
import functools
import inspect
import operator
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Self, TypeVar

from numpy.typing import ArrayLike

from anfora import _engine, _rules, _tensor, _trace
from anfora._tensor import Tensor
from anfora._trace import Attr

__all__ = [
    "Pass",
    "add",
    "apply",
    "attrs",
    "decline",
    "is_constant",
    "names",
    "op_name",
    "opt",
    "remove",
    "restricted",
]

_Rule = TypeVar("_Rule", bound=Callable[..., object])

_restriction: tuple[list[str], int] = [], -1


class Pass:
    """What `add` returns. At the end of a `with`, it is removed."""

    def __init__(self, name: str) -> None:
        self.name = name

    def rule(self, pattern: str, name: str | None = None) -> Callable[[_Rule], _Rule]:
        """Decorates a function that returns what replaces each match, or None to leave it.

        Its parameters are named after the pattern's variables, or `root` for the node to replace.
        """
        if not isinstance(pattern, str):
            raise TypeError('rule() takes a pattern, as in @my_pass.rule("Neg(Neg(?x))")')
        variables = _engine.list_variables(pattern)

        def add_rule(function: _Rule) -> _Rule:
            rule_name = name or str(getattr(function, "__name__", "rule"))
            parameters = _list_parameters(rule_name, function, variables)
            wanted = tuple(p if p in variables else None for p in parameters)
            run = functools.partial(_rules.run_rule, rule_name, function, parameters)
            _engine.add_rule(self.name, rule_name, pattern, wanted, run)
            return function

        return add_rule

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        if self.name in names():
            remove(self.name)


def _list_parameters(name: str, function: Callable[..., object], variables: list[str]) -> list[str]:
    known, found = list(dict.fromkeys([*variables, "root"])), []
    for parameter in inspect.signature(function).parameters.values():
        by_name = parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
        if by_name and parameter.name in known:
            found.append(parameter.name)
        elif parameter.default is parameter.empty:
            raise TypeError(
                f"the rule {name} has a parameter '{parameter}' that its pattern can't fill; "
                f"it may take these by name: {', '.join(known)}"
            )
    return found


def add(name: str, *, after: str | None = None, before: str | None = None) -> Pass:
    """Puts a new pass beside another, anywhere between `infer` and `memory_alloc`."""
    if (after is None) == (before is None):
        raise TypeError("say where the pass goes, with either after= or before=")
    _engine.add_pass(name, after is not None, after or before or "")
    return Pass(name)


def remove(name: str) -> None:
    """Takes a pass of your own out of the pipeline."""
    _engine.remove_pass(name)


def names() -> list[str]:
    """All passes, in the order of the pipeline."""
    return _engine.list_passes()


def _listed(passes: str | Iterable[str]) -> list[str]:
    return [passes] if isinstance(passes, str) else list(passes)


@contextlib.contextmanager
def restricted(
    *, disable: str | Iterable[str] = (), max_rewrites: int | None = None
) -> Iterator[None]:
    """Within it, all threads compile as with `--disable` and `--max-rewrites`."""
    global _restriction
    if max_rewrites is not None and operator.index(max_rewrites) < 0:
        raise ValueError(f"max_rewrites must be 0 or more, or None, not {max_rewrites}")
    outer = _restriction
    inner = [*outer[0], *_listed(disable)], outer[1] if max_rewrites is None else max_rewrites
    _engine.restrict_passes(*inner)
    _restriction = inner
    try:
        yield
    finally:
        _restriction = [name for name in outer[0] if name in names()], outer[1]
        _engine.restrict_passes(*_restriction)


def opt(
    model: str | os.PathLike[str], passes: str | Iterable[str], output: str | os.PathLike[str]
) -> None:
    """As `anfora opt MODEL --passes A,B -o OUTPUT`, with the passes of this process."""
    _engine.transform(os.fsencode(model), _listed(passes), os.fsencode(output))


# Within a rule


def _rule_trace(function: str) -> _rules.RuleTrace:
    trace = _trace.active.get()
    if not isinstance(trace, _rules.RuleTrace):
        raise RuntimeError(f"passes.{function}() works only while a rule is being applied")
    return trace


def _producer(function: str, x: Tensor) -> tuple[str | None, dict[str, Attr]]:
    trace = _rule_trace(function)
    return trace.producers.get(trace.current(x)._value, (None, {}))


def decline(reason: str) -> _rules.Declined:
    """Return this to leave the match as it is, with a remark in the snapshot."""
    return _rules.Declined(str(reason))


def is_constant(x: Tensor) -> bool:
    """Whether the elements of `x` can be read."""
    return not _rule_trace("is_constant").is_traced(x)


def op_name(x: Tensor) -> str | None:
    """The op that gives `x`; None for a constant, a parameter or a call."""
    return _producer("op_name", x)[0]


def attrs(x: Tensor) -> dict[str, Attr]:
    """The attributes that the node of `x` states. Those left to their defaults are missing."""
    return dict(_producer("attrs", x)[1])


def apply(op: str, /, *args: ArrayLike | None, **attributes: Attr | list[int]) -> Tensor:
    """Applies an op by its name in the IR. None leaves an argument out."""
    return _tensor.apply(
        op,
        *(None if x is None else _tensor.as_tensor(x) for x in args),
        **{key: tuple(x) if isinstance(x, list) else x for key, x in attributes.items()},
    )
