"""Rewrites a function's AST so that its branches, loops and calls go through a `Conversion`.

    if b:                       def _then_7():
        b = b * f(a)                nonlocal b
                                    b = b * _anfora.call(f)(a)
                                    _anfora.name(b=b)
                                _anfora.if_(b, _then_7, None, 'b')

Nodes keep their positions, so tracebacks and graphs cite the user's lines. Nested functions and
classes are left alone: a function is converted when it is called.
"""

import ast
import copy
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

RUNTIME = "_anfora"

_Node = TypeVar("_Node", bound=ast.AST)
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
_ITERATORS = {"range", "enumerate", "zip", "reversed"}
_FRAME_READERS = {"locals", "eval", "exec"}


def _walk_scope(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Skips what binds its own names: nested scopes, and the targets of comprehensions."""
    for node in nodes:
        yield node
        if isinstance(node, ast.comprehension):
            yield from _walk_scope([node.iter, *node.ifs])
        elif not isinstance(node, _SCOPES):
            yield from _walk_scope(ast.iter_child_nodes(node))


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


def _bound_names(nodes: Iterable[ast.AST]) -> list[str]:
    return list(dict.fromkeys(filter(None, map(_bound_name, _walk_scope(nodes)))))


def _contains(nodes: Iterable[ast.AST], *kinds: type) -> bool:
    return any(isinstance(node, kinds) for node in _walk_scope(nodes))


def _reads_frame(node: ast.AST) -> bool:
    return any(isinstance(n, ast.Name) and n.id in _FRAME_READERS for n in _walk_scope([node]))


def _can_defer(node: ast.expr) -> bool:
    """Whether an expression means the same inside a lambda."""
    return not _contains([node], ast.NamedExpr) and not _reads_frame(node)


def _is_plain_index(node: ast.expr) -> bool:
    """Whether it can't be a traced number."""
    node = node.operand if isinstance(node, ast.UnaryOp) else node
    return isinstance(node, ast.Constant | ast.Slice | ast.Tuple)


def _placed(node: _Node, place: Any) -> _Node:
    """Puts new nodes where `place` starts. Python would blame a longer method call on its end."""
    if not hasattr(node, "lineno"):
        if "lineno" in node._attributes:
            vars(node).update(lineno=place.lineno, col_offset=place.col_offset)
            vars(node).update(end_lineno=place.lineno, end_col_offset=place.col_offset)
        for child in ast.iter_child_nodes(node):
            _placed(child, place)
    return node


def _parse(text: str, place: ast.AST) -> Any:
    statement = ast.parse(text).body[0]
    for node in ast.walk(statement):
        vars(node).pop("lineno", None)
    return _placed(statement, place)


def _load(name: str) -> ast.expr:
    return ast.Name(name, ast.Load())


def _hook(name: str, place: ast.AST, *args: ast.expr) -> ast.expr:
    call = _placed(ast.Call(ast.Attribute(_load(RUNTIME), name, ast.Load()), [*args], []), place)
    return ast.copy_location(call, place) if isinstance(place, ast.expr) else call


def _compare(left: ast.expr, op: ast.cmpop, right: ast.expr, place: ast.AST) -> ast.expr:
    is_none = isinstance(right, ast.Constant) and right.value is None
    if isinstance(op, ast.Is | ast.IsNot) and not is_none:
        return _hook("is_" if isinstance(op, ast.Is) else "is_not", place, left, right)
    return ast.copy_location(ast.Compare(left, [op], [right]), place)


def _lambda(body: ast.expr, parameters: str = "") -> ast.expr:
    function: ast.Lambda = _parse(f"lambda {parameters}: 0", body).value
    function.body = body
    return function


class _Test(ast.Expr):
    """The condition of a `while`, as the body of a function."""


class _Rewriter(ast.NodeTransformer):
    def __init__(self, function: ast.FunctionDef, owner: str | None) -> None:
        self._owner = owner
        self._positional = [arg.arg for arg in function.args.posonlyargs + function.args.args]
        self._outer_names = {
            name: type(node)
            for node in _walk_scope(function.body)
            if isinstance(node, ast.Global | ast.Nonlocal)
            for name in node.names
        }
        self._moved_names: list[str] = []
        self._can_branch = True
        self._has_loops = _contains(function.body, ast.For, ast.While)
        self._in_loop = False  # of the function being written, which may be one side of an `if`
        self._jumps: set[str] = set()  # how that function may be left

    def rewrite(self, function: ast.FunctionDef) -> None:
        body = self._visit_block(function.body)
        parameters = {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}
        # An annotation makes a name local, for the sides' `nonlocal`, without giving it a value.
        annotations = [
            _parse(f"{name}: object", function)
            for name in dict.fromkeys(self._moved_names)
            if name not in parameters
        ]
        function.body = self._declare(self._outer_names, function) + annotations + body

    def visit(self, node: ast.AST) -> Any:
        return node if isinstance(node, _SCOPES) else super().visit(node)

    def _visit_block(self, block: list[ast.stmt]) -> list[ast.stmt]:
        holder = ast.Module(block, [])
        self.generic_visit(holder)
        return holder.body

    def _declare(self, names: Iterable[str], place: ast.AST) -> list[ast.stmt]:
        return [_placed(self._outer_names.get(n, ast.Nonlocal)([n]), place) for n in names]

    def _mangle(self, name: str) -> str:
        owner = (self._owner or "").lstrip("_")
        is_private = name.startswith("__") and not name.endswith("__")
        return f"_{owner}{name}" if owner and is_private else name

    # Branches

    def _sides(
        self, node: ast.stmt, blocks: dict[str, list[ast.stmt]]
    ) -> tuple[list[ast.stmt], list[ast.expr], list[set[str]]]:
        """A function for each block, the variables that they assign, and how each may be left.

        A block's key is its function's name, and may go on with its parameters.
        """
        names = _bound_names(statement for block in blocks.values() for statement in block)
        variables = [name for name in names if name not in self._outer_names]
        self._moved_names += variables
        names = list(dict.fromkeys([*names, *self._outer_names]))
        outer, functions, jumps = (self._in_loop, self._jumps), [], []
        for header, block in blocks.items():
            name, _, parameters = header.partition(" ")
            self._in_loop, self._jumps = False, set()
            if block:
                functions.append(_parse(f"def {name}_{node.lineno}({parameters}): pass", node))
                functions[-1].body = self._declare(names, node) + self._visit_block(block)
            jumps.append(self._jumps)
        self._in_loop, self._jumps = outer
        return functions, [ast.Constant(self._mangle(name)) for name in variables], jumps

    def _otherwise(self, node: ast.If | ast.For | ast.While) -> ast.expr:
        return _load(f"_else_{node.lineno}") if node.orelse else ast.Constant(None)

    def visit_If(self, node: ast.If) -> ast.AST | list[ast.stmt]:
        if not self._can_branch or _reads_frame(node):
            return self.generic_visit(node)
        sides, variables, jumps = self._sides(node, {"_then": node.body, "_else": node.orelse})
        then = _load(f"_then_{node.lineno}")
        call = _hook(
            "if_", node, self._condition(node.test), then, self._otherwise(node), *variables
        )
        return [*sides, self._follow_jumps(call, jumps[0] | jumps[1], node)]

    def _follow_jumps(self, call: ast.expr, jumps: set[str], place: ast.AST) -> ast.stmt:
        """Goes on with the return, break or continue that a side ended in."""
        if not jumps:
            return _placed(ast.Expr(call), place)
        passed_on = jumps & {"return"} if self._in_loop else jumps
        self._jumps |= passed_on
        lines = [f"if _jump.kind == {kind!r}: {kind}" for kind in sorted(jumps - passed_on)]
        lines += ["return _jump"] if passed_on else []
        statement: ast.If = _parse("\n ".join(["if _jump := 0:", *lines]), place)
        assert isinstance(statement.test, ast.NamedExpr)
        statement.test.value = call
        return statement

    def visit_Return(self, node: ast.Return) -> ast.AST:
        self._jumps.add("return")
        node.value = _hook("return_", node, self.visit(node.value or ast.Constant(None)))
        return node

    def visit_Break(self, node: ast.Break | ast.Continue) -> ast.AST:
        if self._in_loop:
            return node
        kind = type(node).__name__.lower()
        self._jumps.add(kind)
        return _placed(ast.Return(_hook("jump", node, ast.Constant(kind))), node)

    visit_Continue = visit_Break

    # Loops

    def _keep_loop(self, node: ast.For | ast.While) -> ast.AST:
        outer, self._in_loop = self._in_loop, True
        node.body = self._visit_block(node.body)
        self._in_loop = outer
        node.orelse = self._visit_block(node.orelse)
        return node

    def visit_For(self, node: ast.For) -> ast.AST | list[ast.stmt]:
        if not self._can_branch or _reads_frame(node) or not _can_defer(node.iter):
            node.target, node.iter = self.visit(node.target), self.visit(node.iter)
            return self._keep_loop(node)
        body = [_placed(ast.Assign([node.target], _load("_item")), node), *node.body]
        sides, variables, jumps = self._sides(node, {"_body _item": body, "_else": node.orelse})
        source, function = _lambda(self._iterable(node.iter)), _load(f"_body_{node.lineno}")
        call: Any = _hook("for_", node, source, function, self._otherwise(node), *variables)
        if jumps[0] - {"continue"}:
            call.keywords = [_placed(ast.keyword("may_end_early", ast.Constant(True)), node)]
        return [*sides, self._follow_jumps(call, jumps[0] & {"return"} | jumps[1], node)]

    def _iterable(self, node: ast.expr) -> ast.expr:
        if not isinstance(node, ast.Call) or getattr(node.func, "id", None) not in _ITERATORS:
            return self.visit(node)  # type: ignore[no-any-return]
        node.func = _hook("iterable", node.func, node.func)
        node.args = [self._iterable(arg) for arg in node.args]
        node.keywords = [self.visit(keyword) for keyword in node.keywords]
        return node

    def visit_While(self, node: ast.While) -> ast.AST | list[ast.stmt]:
        if not self._can_branch or _reads_frame(node):
            node.test = self.visit(node.test)
            return self._keep_loop(node)
        blocks: dict[str, list[ast.stmt]] = {"_test": [_placed(_Test(node.test), node.test)]}
        sides, variables, jumps = self._sides(
            node, blocks | {"_body": node.body, "_else": node.orelse}
        )
        functions = _load(f"_test_{node.lineno}"), _load(f"_body_{node.lineno}")
        call = _hook("while_", node, *functions, self._otherwise(node), *variables)
        return [*sides, self._follow_jumps(call, jumps[1] & {"return"} | jumps[2], node)]

    def visit__Test(self, node: _Test) -> ast.AST:
        return _placed(ast.Return(self._condition(node.value)), node)

    def visit_List(self, node: ast.List | ast.ListComp) -> ast.AST:
        self.generic_visit(node)
        is_made = self._has_loops and isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        return _hook("list_", node, node) if is_made else node

    visit_ListComp = visit_List

    # Printing

    def _text(self, node: ast.expr, *consumer: ast.expr) -> ast.expr:
        """Of an expression that makes a message, in which tensors may be formatted."""

        def field(value: ast.expr) -> ast.expr:
            return _hook("field", value, self.visit(value), *consumer)

        match node:
            case ast.JoinedStr():
                for part in node.values:
                    if isinstance(part, ast.FormattedValue):
                        is_padded_text = part.format_spec and part.conversion >= 0
                        part.value = self.visit(part.value) if is_padded_text else field(part.value)
            case ast.BinOp(ast.Constant(str()), ast.Mod()):
                return _hook("percent", node, node.left, self.visit(node.right), *consumer)
            case ast.BinOp(op=ast.Add()):
                node.left, node.right = (
                    self._text(node.left, *consumer),
                    self._text(node.right, *consumer),
                )
            case ast.Call(ast.Attribute(ast.Constant(str()), "format") | ast.Name("str" | "repr")):
                node.args = [
                    self.visit(x) if isinstance(x, ast.Starred) else field(x) for x in node.args
                ]
                for keyword in node.keywords:
                    keyword.value = field(keyword.value)
            case _:
                return self.visit(node)  # type: ignore[no-any-return]
        return node

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        if not _can_defer(node.msg or node.test):
            return self.generic_visit(node)
        is_plain = isinstance(node.msg, ast.Constant) and isinstance(node.msg.value, str)
        message = (
            [] if node.msg is None else [node.msg if is_plain else _lambda(self._text(node.msg))]
        )
        call = _placed(ast.Expr(_hook("assert_", node, self._condition(node.test), *message)), node)
        return call if __debug__ else _placed(ast.Pass(), node)

    # Exceptions

    def visit_Try(self, node: ast.Try | ast.TryStar) -> ast.AST:
        # Such a `finally` cancels a return, which a side that has already returned would miss.
        outer = self._can_branch
        cancels = _contains(node.finalbody, ast.Return, ast.Break, ast.Continue)
        self._can_branch &= not cancels
        caught = [
            copy.deepcopy(handler.type) or _load("BaseException") for handler in node.handlers
        ]
        caught += [_load("BaseException")] if cancels else []
        self.generic_visit(node)
        self._can_branch = outer
        if caught:
            kinds = _lambda(_placed(ast.Tuple(caught, ast.Load()), node))
            node.body = [
                _placed(ast.With([ast.withitem(_hook("try_", node, kinds))], node.body), node)
            ]
        if not node.finalbody:
            return node
        node.finalbody.insert(0, _parse(f"{RUNTIME}.finally_()", node))
        return _placed(ast.With([ast.withitem(_hook("cleanup", node))], [node]), node)

    visit_TryStar = visit_Try

    def visit_withitem(self, node: ast.withitem) -> ast.AST:
        self.generic_visit(node)
        node.context_expr = _hook("with_", node.context_expr, node.context_expr)
        return node

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> ast.AST:
        self.generic_visit(node)
        node.body.insert(0, _parse(f"{RUNTIME}.except_()", node))
        return node

    def visit_Match(self, node: ast.Match) -> ast.AST:
        node.subject = _hook("known", node.subject, self.visit(node.subject))
        for case in node.cases:
            case.body = self._visit_block(case.body)
        return node

    # Expressions

    def _condition(self, node: ast.expr) -> ast.expr:
        """Only truth matters here, so the operands of `and` and `or` need not be alike."""
        if not isinstance(node, ast.BoolOp) or not _can_defer(node):
            return self.visit(node)  # type: ignore[no-any-return]
        operands = [_hook("truth", value, self._condition(value)) for value in node.values]
        return self._short_circuit(node, operands)

    def _short_circuit(self, node: ast.BoolOp, operands: list[ast.expr]) -> ast.expr:
        first, *rest = operands
        if not rest:
            return first
        name = "and_" if isinstance(node.op, ast.And) else "or_"
        return _hook(name, node, first, _lambda(self._short_circuit(node, rest)))

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        if not _can_defer(node):
            return self.generic_visit(node)
        return self._short_circuit(node, [self.visit(value) for value in node.values])

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        if not isinstance(node.op, ast.Not):
            return self.generic_visit(node)
        return _hook("not_", node, self._condition(node.operand))

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        if not _can_defer(node):
            return self.generic_visit(node)
        sides = [_lambda(self.visit(side)) for side in (node.body, node.orelse)]
        return _hook("choose", node, self._condition(node.test), *sides)

    def _chain(self, node: ast.Compare, left: ast.expr, start: int) -> ast.expr:
        """`a < b < c` is `a < b and b < c`, with `b` computed once."""
        op, right = node.ops[start], node.comparators[start]
        if start == len(node.ops) - 1:
            return _compare(_placed(left, node), op, right, node)
        first = _compare(_placed(_load("_left"), node), op, _placed(_load("_right"), node), node)
        both = _hook("and_", node, first, _lambda(self._chain(node, _load("_right"), start + 1)))
        return _placed(ast.Call(_lambda(both, "_left, _right"), [left, right], []), node)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        return self._chain(node, node.left, 0) if len(node.ops) == 1 or _can_defer(node) else node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if isinstance(node.func, ast.Name) and node.func.id == "print":
            node.args = [self._text(arg, _load("print")) for arg in node.args]
            node.keywords = [self.visit(keyword) for keyword in node.keywords]
        else:
            self.generic_visit(node)
        match node:
            case ast.Call(ast.Name("super"), []) if self._owner and self._positional:
                # Without arguments it would look for them in the function of a side.
                node.args = [_placed(_load(n), node) for n in ("__class__", self._positional[0])]
            case _:
                is_list = self._has_loops and getattr(node.func, "id", None) == "list"
                node.func = _hook("call", node.func, node.func)
                return _hook("list_", node, node) if is_list else node
        return node

    # Stores

    def visit_Attribute(self, node: ast.Attribute | ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        if not isinstance(node.ctx, ast.Load):
            node.value = _hook("changing", node.value, node.value)
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.visit_Attribute(node)
        if not isinstance(node.ctx, ast.Load) or _is_plain_index(node.slice):
            return node
        return _hook("subscript", node, node.value, node.slice)

    def visit_Assign(self, node: ast.Assign | ast.AugAssign) -> list[ast.AST]:
        names = _bound_names(node.targets if isinstance(node, ast.Assign) else [node.target])
        naming = f"{RUNTIME}.name({', '.join(f'{name}={name}' for name in names)})"
        return [self.generic_visit(node), *([_parse(naming, node)] if names else [])]

    visit_AugAssign = visit_Assign

    def visit_AnnAssign(self, node: ast.AnnAssign) -> list[ast.AST]:
        """Drops the annotation, which a nonlocal name can't have."""
        if node.value is None:
            return [_parse("pass", node)]
        return self.visit_Assign(_placed(ast.Assign([node.target], node.value), node))

    def visit_Global(self, node: ast.Global | ast.Nonlocal) -> ast.AST:
        """The function and each side declare these names at their start."""
        return _placed(ast.Pass(), node)

    visit_Nonlocal = visit_Global


def rewrite(function: ast.FunctionDef, owner: str | None) -> None:
    """Changes `function` in place. `owner` names the class that it is written in."""
    _Rewriter(function, owner).rewrite(function)
