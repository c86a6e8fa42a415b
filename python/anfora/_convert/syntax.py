"""Questions about a function's AST, and new nodes that cite the user's lines."""

import ast
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

RUNTIME = "_anfora"

_Node = TypeVar("_Node", bound=ast.AST)
SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
_FRAME_READERS = {"locals", "eval", "exec"}


def walk_scope(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Skips what binds its own names: nested scopes, and the targets of comprehensions."""
    for node in nodes:
        yield node
        if isinstance(node, ast.comprehension):
            yield from walk_scope([node.iter, *node.ifs])
        elif isinstance(node, SCOPES):
            heading = [x for x in ast.iter_child_nodes(node) if isinstance(x, ast.arguments)]
            yield from walk_scope([*heading, *getattr(node, "decorator_list", [])])
        else:
            yield from walk_scope(ast.iter_child_nodes(node))


def _bound_name(node: ast.AST) -> str | None:
    match node:
        case ast.Name(ctx=ast.Store() | ast.Del()):
            return node.id
        case ast.alias():
            return node.asname or node.name.partition(".")[0]
        case ast.MatchMapping():
            return node.rest
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return node.name
        case ast.ExceptHandler() | ast.MatchAs() | ast.MatchStar():
            return node.name
    return None


def bound_names(nodes: Iterable[ast.AST]) -> list[str]:
    return list(dict.fromkeys(filter(None, map(_bound_name, walk_scope(nodes)))))


def contains(nodes: Iterable[ast.AST], *kinds: type) -> bool:
    return any(isinstance(node, kinds) for node in walk_scope(nodes))


def reads_frame(node: ast.AST) -> bool:
    return any(isinstance(n, ast.Name) and n.id in _FRAME_READERS for n in walk_scope([node]))


def can_defer(node: ast.expr) -> bool:
    """Whether an expression means the same inside a lambda."""
    return not contains([node], ast.NamedExpr) and not reads_frame(node)


def is_plain_index(node: ast.expr) -> bool:
    """Whether it can't be a traced number."""
    node = node.operand if isinstance(node, ast.UnaryOp) else node
    return isinstance(node, ast.Constant | ast.Slice | ast.Tuple)


def placed(node: _Node, place: Any) -> _Node:
    """Puts new nodes where `place` starts. Python would blame a longer method call on its end."""
    if not hasattr(node, "lineno"):
        if "lineno" in node._attributes:
            vars(node).update(lineno=place.lineno, col_offset=place.col_offset)
            vars(node).update(end_lineno=place.lineno, end_col_offset=place.col_offset)
        for child in ast.iter_child_nodes(node):
            placed(child, place)
    return node


def parse(text: str, place: ast.AST) -> Any:
    statement = ast.parse(text).body[0]
    for node in ast.walk(statement):
        vars(node).pop("lineno", None)
    return placed(statement, place)


def load(name: str) -> ast.expr:
    return ast.Name(name, ast.Load())


def hook(name: str, place: ast.AST, *args: ast.expr) -> ast.expr:
    call = placed(ast.Call(ast.Attribute(load(RUNTIME), name, ast.Load()), [*args], []), place)
    return ast.copy_location(call, place) if isinstance(place, ast.expr) else call


def may_be_shape(node: ast.expr) -> bool:
    while isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Slice):
        node = node.value
    return isinstance(node, ast.Tuple) or getattr(node, "attr", None) == "shape"


def deferred(body: ast.expr, parameters: str = "") -> ast.expr:
    function: ast.Lambda = parse(f"lambda {parameters}: 0", body).value
    function.body = body
    return function
