"""From a callable to its function, its source, and the rewritten code."""

import __future__

import ast
import contextlib
import copy
import dis
import functools
import inspect
import linecache
from collections.abc import Callable, Iterator
from types import CellType, CodeType, FunctionType, MethodType
from typing import Any, NamedTuple

from anfora._convert.rewrite import rewrite
from anfora._convert.syntax import RUNTIME

_SUSPENDS = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_JUMPS = {*dis.hasjrel, *dis.hasjabs}
_PLUMBING = {"PUSH_NULL", "EXTENDED_ARG", "NOP"}


class Unconvertible(Exception):
    """Says why a function can't be rewritten."""


class Call(NamedTuple):
    function: Any  # a FunctionType, which mypy would bind like a method
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    def extended(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> "Call":
        return Call(self.function, (*self.args, *args), self.kwargs | kwargs)

    def bind(self) -> inspect.BoundArguments:
        signature = inspect.signature(self.function, follow_wrapped=False)
        try:
            return signature.bind(*self.args, **self.kwargs)
        except TypeError as error:
            raise TypeError(f"{short_name(self.function)}(): {error}") from None


def resolve(target: object, /, *args: Any, **kwargs: Any) -> Call | None:
    """The call of a Python function that calling `target` comes down to, if there is one."""
    if isinstance(target, FunctionType):
        return Call(target, args, kwargs)
    if isinstance(target, MethodType):
        return resolve(target.__func__, target.__self__, *args, **kwargs)
    if isinstance(target, functools.partial):
        return resolve(target.func, *target.args, *args, **target.keywords | kwargs)
    method = inspect.getattr_static(type(target), "__call__", None)
    return Call(method, (target, *args), kwargs) if isinstance(method, FunctionType) else None


def short_name(function: FunctionType) -> str:
    """Its name and class, without the functions that it is nested in."""
    return function.__code__.co_qualname.rpartition("<locals>.")[2].strip("<>")


def nested_codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_codes(constant)


@functools.lru_cache(maxsize=16)
def _definitions(source: str) -> dict[tuple[str, int], list[tuple[ast.FunctionDef, str | None]]]:
    """A file's functions by name and first line, each with the class that it is written in."""
    found: dict[tuple[str, int], list[tuple[ast.FunctionDef, str | None]]] = {}
    pending: list[tuple[ast.AST, str | None]] = [(ast.parse(source), None)]
    for node, owner in pending:
        if isinstance(node, ast.FunctionDef):
            line = node.decorator_list[0].lineno if node.decorator_list else node.lineno
            found.setdefault((node.name, line), []).append((node, owner))
        elif isinstance(node, ast.Lambda):
            found.setdefault(("<lambda>", node.lineno), []).append((_as_definition(node), owner))
        owner = node.name if isinstance(node, ast.ClassDef) else owner
        pending += [(child, owner) for child in ast.iter_child_nodes(node)]
    return found


def _as_definition(node: ast.Lambda) -> ast.FunctionDef:
    definition = ast.parse("def _lambda(): pass").body[0]
    assert isinstance(definition, ast.FunctionDef)
    definition.args = node.args
    definition.body = [ast.copy_location(ast.Return(node.body), node.body)]
    return ast.copy_location(definition, node)


def _compile(definition: ast.FunctionDef, owner: str | None, like: CodeType) -> CodeType:
    """Compiles it in a scope with the same free variables, and a class to mangle names alike."""
    header = f"def _scope({', '.join([*like.co_freevars, RUNTIME])}): pass"
    module: Any = ast.parse(f"class {owner}:\n {header}" if owner else header)
    renamed = copy.copy(definition)
    renamed.name = "_converted"  # or calls to itself would find it in that scope
    (module.body[0].body if owner else module.body)[0].body = [renamed]
    flags = like.co_flags & __future__.annotations.compiler_flag
    outer = compile(module, like.co_filename, "exec", flags, dont_inherit=True)
    code = next(code for code in nested_codes(outer) if code.co_name == renamed.name)
    return code.replace(co_name=like.co_name, co_qualname=like.co_qualname)


def _behaviour(code: CodeType) -> list[tuple[str, object]]:
    """The instructions, less what depends on the code around the function."""
    return [
        (
            step.opname.replace("LOAD_METHOD", "LOAD_ATTR"),
            None if step.opcode in _JUMPS or isinstance(step.argval, CodeType) else step.argval,
        )
        for nested in nested_codes(code)
        if nested.co_flags & inspect.CO_OPTIMIZED
        for step in dis.get_instructions(nested)
        if step.opname not in _PLUMBING
    ]


def _is_source_of(code: CodeType, definition: ast.FunctionDef, owner: str | None) -> bool:
    """Tells apart lambdas on one line, and notices a file that was edited after its import."""
    if any("@pytest_ar" in nested.co_names for nested in nested_codes(code)):
        return True  # pytest has rewritten its asserts
    return _behaviour(_compile(definition, owner, code)) == _behaviour(code)


def _find_source(code: CodeType) -> tuple[ast.FunctionDef, str | None]:
    with contextlib.suppress(SyntaxError):
        definitions = _definitions("".join(linecache.getlines(code.co_filename)))
        for definition, owner in definitions.get((code.co_name, code.co_firstlineno), []):
            if _is_source_of(code, definition, owner):
                return definition, owner
    raise Unconvertible("its source has changed since it was imported")


class Rewritten(NamedTuple):
    definition: ast.FunctionDef
    code: CodeType


@functools.lru_cache(maxsize=1024)
def _rewrite_code(code: CodeType, file: str) -> Rewritten:
    """`file` is part of the key because code objects compare without it."""
    if code.co_flags & _SUSPENDS:
        raise Unconvertible("it is a generator or a coroutine")
    definition, owner = _find_source(code)
    definition = copy.deepcopy(definition)
    definition.decorator_list = []
    rewrite(definition, owner)
    return Rewritten(definition, _compile(definition, owner, code))


def rewritten(function: FunctionType) -> Rewritten:
    file = function.__code__.co_filename
    if not linecache.getlines(file, function.__globals__):
        raise Unconvertible("its source is not available; define it in a file")
    return _rewrite_code(function.__code__, file)


def closure_of(function: Any) -> dict[str, CellType]:
    return dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))


def convert(function: FunctionType, runtime: object) -> Callable[..., Any]:
    """The rewritten function, sharing the original's globals, closure and defaults."""
    code = rewritten(function).code
    cells = closure_of(function) | {RUNTIME: CellType(runtime)}
    closure = tuple(cells[name] for name in code.co_freevars)
    converted = FunctionType(code, function.__globals__, None, function.__defaults__, closure)
    converted.__kwdefaults__ = function.__kwdefaults__
    return converted
