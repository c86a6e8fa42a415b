"""Rewrites a function's AST so that its branches, loops and calls go through a `Conversion`.

    if b:                       def _anfora_then_7():
        b = b * f(a)                nonlocal b
                                    b = b * _anfora.call(f)(a)
                                    _anfora.name(b=b)
                                _anfora.if_(b, _anfora_then_7, None, 'b')

Nodes keep their positions, so tracebacks and graphs cite the user's lines. Nested functions and
classes are left alone: a function is converted when it is called.
"""

import ast
import copy
from collections.abc import Iterable
from typing import Any

from anfora._convert.syntax import (
    RUNTIME,
    SCOPES,
    bound_names,
    can_defer,
    contains,
    deferred,
    hook,
    is_plain_index,
    load,
    may_be_shape,
    parse,
    placed,
    reads_frame,
    walk_scope,
)

_ITERATORS = {"range", "enumerate", "zip", "reversed"}
_CONSUMERS = {"sum", "list", "min", "max", "any", "all"}


def _compare(left: ast.expr, op: ast.cmpop, right: ast.expr, place: ast.AST) -> ast.expr:
    if isinstance(op, ast.Is | ast.IsNot):
        return hook("is_" if isinstance(op, ast.Is) else "is_not", place, left, right)
    if isinstance(op, ast.In | ast.NotIn):
        test = hook("is_in", place, left, right)
        return test if isinstance(op, ast.In) else hook("not_", place, test)
    if isinstance(op, ast.Eq | ast.NotEq) and (may_be_shape(left) or may_be_shape(right)):
        return hook("equal" if isinstance(op, ast.Eq) else "unequal", place, left, right)
    return ast.copy_location(ast.Compare(left, [op], [right]), place)


class _Test(ast.Expr):
    """The condition of a `while`, as the body of a function."""


class _Rewriter(ast.NodeTransformer):
    def __init__(self, function: ast.FunctionDef, owner: str | None) -> None:
        self._owner = owner
        self._positional = [arg.arg for arg in function.args.posonlyargs + function.args.args]
        self._outer_names = {
            name: type(node)
            for node in walk_scope(function.body)
            if isinstance(node, ast.Global | ast.Nonlocal)
            for name in node.names
        }
        self._moved_names: list[str] = []
        self._can_branch = True
        self._passing: set[ast.expr] = set()  # lists that are only written out as arguments
        self._in_loop = False  # of the function being written, which may be one side of an `if`
        self._jumps: set[str] = set()  # how that function may be left

    def rewrite(self, function: ast.FunctionDef) -> None:
        body = self._visit_block(function.body)
        parameters = {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}
        # An annotation makes a name local, for the sides' `nonlocal`, without giving it a value.
        annotations = [
            parse(f"{name}: object", function)
            for name in dict.fromkeys(self._moved_names)
            if name not in parameters
        ]
        function.body = self._declare(self._outer_names, function) + annotations + body

    def visit(self, node: ast.AST) -> Any:
        return node if isinstance(node, SCOPES) else super().visit(node)

    def _visit_block(self, block: list[ast.stmt]) -> list[ast.stmt]:
        holder = ast.Module(block, [])
        self.generic_visit(holder)
        return holder.body

    def _declare(self, names: Iterable[str], place: ast.AST) -> list[ast.stmt]:
        return [placed(self._outer_names.get(n, ast.Nonlocal)([n]), place) for n in names]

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
        names = bound_names(statement for block in blocks.values() for statement in block)
        variables = [name for name in names if name not in self._outer_names]
        self._moved_names += variables
        names = list(dict.fromkeys([*names, *self._outer_names]))
        outer, functions, jumps = (self._in_loop, self._jumps), [], []
        for header, block in blocks.items():
            name, _, parameters = header.partition(" ")
            self._in_loop, self._jumps = False, set()
            if block:
                functions.append(
                    parse(f"def _anfora{name}_{node.lineno}({parameters}): pass", node)
                )
                functions[-1].body = self._declare(names, node) + self._visit_block(block)
            jumps.append(self._jumps)
        self._in_loop, self._jumps = outer
        return functions, [ast.Constant(self._mangle(name)) for name in variables], jumps

    def _otherwise(self, node: ast.If | ast.For | ast.While) -> ast.expr:
        return load(f"_anfora_else_{node.lineno}") if node.orelse else ast.Constant(None)

    def visit_If(self, node: ast.If) -> ast.AST | list[ast.stmt]:
        if not self._can_branch or reads_frame(node):
            return self.generic_visit(node)
        sides, variables, jumps = self._sides(node, {"_then": node.body, "_else": node.orelse})
        then = load(f"_anfora_then_{node.lineno}")
        call = hook(
            "if_", node, self._condition(node.test), then, self._otherwise(node), *variables
        )
        return [*sides, self._follow_jumps(call, jumps[0] | jumps[1], node)]

    def _follow_jumps(self, call: ast.expr, jumps: set[str], place: ast.AST) -> ast.stmt:
        """Goes on with the return, break or continue that a side ended in."""
        if not jumps:
            return placed(ast.Expr(call), place)
        passed_on = jumps & {"return"} if self._in_loop else jumps
        self._jumps |= passed_on
        lines = [f"if _anfora_jump.kind == {kind!r}: {kind}" for kind in sorted(jumps - passed_on)]
        lines += ["return _anfora_jump"] if passed_on else []
        statement: ast.If = parse("\n ".join(["if _anfora_jump := 0:", *lines]), place)
        assert isinstance(statement.test, ast.NamedExpr)
        statement.test.value = call
        return statement

    def visit_Return(self, node: ast.Return) -> ast.AST:
        self._jumps.add("return")
        node.value = hook("return_", node, self.visit(node.value or ast.Constant(None)))
        return node

    def visit_Break(self, node: ast.Break | ast.Continue) -> ast.AST:
        if self._in_loop:
            return node
        kind = type(node).__name__.lower()
        self._jumps.add(kind)
        return placed(ast.Return(hook("jump", node, ast.Constant(kind))), node)

    visit_Continue = visit_Break

    # Loops

    def _keep_loop(self, node: ast.For | ast.While) -> ast.AST:
        outer, self._in_loop = self._in_loop, True
        node.body = self._visit_block(node.body)
        self._in_loop = outer
        node.orelse = self._visit_block(node.orelse)
        return node

    def visit_For(self, node: ast.For) -> ast.AST | list[ast.stmt]:
        if not self._can_branch or reads_frame(node) or not can_defer(node.iter):
            node.target, node.iter = self.visit(node.target), self.visit(node.iter)
            return self._keep_loop(node)
        body = [placed(ast.Assign([node.target], load("_anfora_item")), node), *node.body]
        sides, variables, jumps = self._sides(
            node, {"_body _anfora_item": body, "_else": node.orelse}
        )
        source, function = deferred(self._iterable(node.iter)), load(f"_anfora_body_{node.lineno}")
        call: Any = hook("for_", node, source, function, self._otherwise(node), *variables)
        if jumps[0] - {"continue"}:
            call.keywords = [placed(ast.keyword("may_end_early", ast.Constant(True)), node)]
        return [*sides, self._follow_jumps(call, jumps[0] & {"return"} | jumps[1], node)]

    def _iterable(self, node: ast.expr) -> ast.expr:
        if not isinstance(node, ast.Call) or getattr(node.func, "id", None) not in _ITERATORS:
            return self.visit(node)  # type: ignore[no-any-return]
        node.func = hook("iterable", node.func, node.func)
        node.args = [self._iterable(arg) for arg in node.args]
        node.keywords = [self.visit(keyword) for keyword in node.keywords]
        return node

    def visit_While(self, node: ast.While) -> ast.AST | list[ast.stmt]:
        if not self._can_branch or reads_frame(node):
            node.test = self.visit(node.test)
            return self._keep_loop(node)
        blocks: dict[str, list[ast.stmt]] = {"_test": [placed(_Test(node.test), node.test)]}
        sides, variables, jumps = self._sides(
            node, blocks | {"_body": node.body, "_else": node.orelse}
        )
        functions = load(f"_anfora_test_{node.lineno}"), load(f"_anfora_body_{node.lineno}")
        call = hook("while_", node, *functions, self._otherwise(node), *variables)
        return [*sides, self._follow_jumps(call, jumps[1] & {"return"} | jumps[2], node)]

    def visit__Test(self, node: _Test) -> ast.AST:
        return placed(ast.Return(self._condition(node.value)), node)

    def visit_List(self, node: ast.List) -> ast.AST:
        self.generic_visit(node)
        is_kept = isinstance(node.ctx, ast.Load) and node not in self._passing
        return hook("list_", node, node) if is_kept else node

    def visit_ListComp(self, node: ast.ListComp) -> ast.AST:
        return hook("list_", node, self._collect(node))

    def _collect(self, node: ast.ListComp | ast.GeneratorExp, is_lazy: bool = False) -> ast.expr:
        if not can_defer(node):
            self.generic_visit(node)
            return node
        first, last = node.generators[0], node.generators[-1]
        items, first.iter = self._iterable(first.iter), placed(load("_anfora_items"), node)
        tests, last.ifs = last.ifs, []
        self.generic_visit(node)
        if tests:
            test = tests[0] if len(tests) == 1 else placed(ast.BoolOp(ast.And(), tests), tests[0])
            node.elt = placed(
                ast.Tuple([self._condition(test), deferred(node.elt)], ast.Load()), node
            )
        kind = ast.GeneratorExp if tests or is_lazy else ast.ListComp
        produce = deferred(
            ast.copy_location(kind(node.elt, node.generators), node), "_anfora_items"
        )
        call: Any = hook("collect", node, items, produce)
        options = {"filters": bool(tests), "is_lazy": is_lazy}
        call.keywords = [
            placed(ast.keyword(name, ast.Constant(True)), node) for name in options if options[name]
        ]
        return call  # type: ignore[no-any-return]

    # Printing

    def _text(self, node: ast.expr, *consumer: ast.expr) -> ast.expr:
        """Of an expression that makes a message, in which tensors may be formatted."""

        def field(value: ast.expr) -> ast.expr:
            return hook("field", value, self.visit(value), *consumer)

        match node:
            case ast.JoinedStr():
                for part in node.values:
                    if isinstance(part, ast.FormattedValue):
                        is_padded_text = part.format_spec and part.conversion >= 0
                        part.value = self.visit(part.value) if is_padded_text else field(part.value)
            case ast.BinOp(ast.Constant(str()), ast.Mod()):
                return hook("percent", node, node.left, self.visit(node.right), *consumer)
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
        if not can_defer(node.msg or node.test):
            return self.generic_visit(node)
        is_plain = isinstance(node.msg, ast.Constant) and isinstance(node.msg.value, str)
        message = (
            [] if node.msg is None else [node.msg if is_plain else deferred(self._text(node.msg))]
        )
        call = placed(ast.Expr(hook("assert_", node, self._condition(node.test), *message)), node)
        return call if __debug__ else placed(ast.Pass(), node)

    # Exceptions

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        if (
            not isinstance(node.exc, ast.Call)
            or len(node.exc.args) != 1
            or getattr(node.exc.func, "id", "").islower()
        ):
            return self.generic_visit(node)
        message = self._text(node.exc.args.pop(), hook("raising", node))
        self.generic_visit(node)
        node.exc.args.append(message)
        return node

    def visit_Try(self, node: ast.Try | ast.TryStar) -> ast.AST:
        # Such a `finally` cancels a return, which a side that has already returned would miss.
        outer = self._can_branch
        cancels = contains(node.finalbody, ast.Return, ast.Break, ast.Continue)
        self._can_branch &= not cancels
        caught = [copy.deepcopy(handler.type) or load("BaseException") for handler in node.handlers]
        caught += [load("BaseException")] if cancels else []
        self.generic_visit(node)
        self._can_branch = outer
        if caught:
            kinds = deferred(placed(ast.Tuple(caught, ast.Load()), node))
            node.body = [
                placed(ast.With([ast.withitem(hook("try_", node, kinds))], node.body), node)
            ]
        if not node.finalbody:
            return node
        node.finalbody.insert(0, parse(f"{RUNTIME}.finally_()", node))
        return placed(ast.With([ast.withitem(hook("cleanup", node))], [node]), node)

    visit_TryStar = visit_Try

    def visit_withitem(self, node: ast.withitem) -> ast.AST:
        self.generic_visit(node)
        node.context_expr = hook("with_", node.context_expr, node.context_expr)
        return node

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> ast.AST:
        self.generic_visit(node)
        node.body.insert(0, parse(f"{RUNTIME}.except_()", node))
        return node

    def visit_Match(self, node: ast.Match) -> ast.AST:
        node.subject = hook("known", node.subject, self.visit(node.subject))
        for case in node.cases:
            case.body = self._visit_block(case.body)
        return node

    # Expressions

    def _condition(self, node: ast.expr) -> ast.expr:
        """Only truth matters here, so the operands of `and` and `or` need not be alike."""
        if not isinstance(node, ast.BoolOp) or not can_defer(node):
            return self.visit(node)  # type: ignore[no-any-return]
        operands = [hook("truth", value, self._condition(value)) for value in node.values]
        return self._short_circuit(node, operands)

    def _short_circuit(self, node: ast.BoolOp, operands: list[ast.expr]) -> ast.expr:
        first, *rest = operands
        if not rest:
            return first
        name = "and_" if isinstance(node.op, ast.And) else "or_"
        return hook(name, node, first, deferred(self._short_circuit(node, rest)))

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        if not can_defer(node):
            return self.generic_visit(node)
        return self._short_circuit(node, [self.visit(value) for value in node.values])

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        if not isinstance(node.op, ast.Not):
            return self.generic_visit(node)
        return hook("not_", node, self._condition(node.operand))

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        if not can_defer(node):
            return self.generic_visit(node)
        sides = [deferred(self.visit(side)) for side in (node.body, node.orelse)]
        return hook("choose", node, self._condition(node.test), *sides)

    def _chain(self, node: ast.Compare, left: ast.expr, start: int) -> ast.expr:
        """`a < b < c` is `a < b and b < c`, with `b` computed once."""
        op, right = node.ops[start], node.comparators[start]
        if start == len(node.ops) - 1:
            return _compare(placed(left, node), op, right, node)
        first = _compare(
            placed(load("_anfora_left"), node), op, placed(load("_anfora_right"), node), node
        )
        both = hook(
            "and_", node, first, deferred(self._chain(node, load("_anfora_right"), start + 1))
        )
        return placed(
            ast.Call(deferred(both, "_anfora_left, _anfora_right"), [left, right], []), node
        )

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        return self._chain(node, node.left, 0) if len(node.ops) == 1 or can_defer(node) else node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self._passing.update(arg for arg in node.args if getattr(arg, "elts", None))
        if isinstance(node.func, ast.Name) and node.func.id == "print":
            node.args = [self._text(arg, load("print")) for arg in node.args]
            node.keywords = [self.visit(keyword) for keyword in node.keywords]
        elif (name := getattr(node.func, "id", None)) in _CONSUMERS and (
            node.args and isinstance(node.args[0], ast.GeneratorExp)
        ):
            items = self._collect(node.args.pop(0), is_lazy=name in ("any", "all"))  # type: ignore[arg-type]
            self.generic_visit(node)
            node.args.insert(0, items)
        else:
            self.generic_visit(node)
        match node:
            case ast.Call(ast.Name("super"), []) if self._owner and self._positional:
                # Without arguments it would look for them in the function of a side.
                node.args = [placed(load(n), node) for n in ("__class__", self._positional[0])]
            case _:
                is_list = getattr(node.func, "id", None) == "list"
                node.func = hook("call", node.func, node.func)
                return hook("list_", node, node) if is_list else node
        return node

    # Stores

    def visit_Attribute(self, node: ast.Attribute | ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        if not isinstance(node.ctx, ast.Load):
            node.value = hook("changing", node.value, node.value)
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.visit_Attribute(node)
        if not isinstance(node.ctx, ast.Load) or is_plain_index(node.slice):
            return node
        return hook("subscript", node, node.value, node.slice)

    def visit_Assign(self, node: ast.Assign | ast.AugAssign) -> list[ast.AST]:
        names = bound_names(node.targets if isinstance(node, ast.Assign) else [node.target])
        naming = f"{RUNTIME}.name({', '.join(f'{name}={name}' for name in names)})"
        return [self.generic_visit(node), *([parse(naming, node)] if names else [])]

    visit_AugAssign = visit_Assign

    def visit_AnnAssign(self, node: ast.AnnAssign) -> list[ast.AST]:
        """Drops the annotation, which a nonlocal name can't have."""
        if node.value is None:
            return [parse("pass", node)]
        return self.visit_Assign(placed(ast.Assign([node.target], node.value), node))

    def visit_Global(self, node: ast.Global | ast.Nonlocal) -> ast.AST:
        """The function and each side declare these names at their start."""
        return placed(ast.Pass(), node)

    visit_Nonlocal = visit_Global


def rewrite(function: ast.FunctionDef, owner: str | None) -> None:
    """Changes `function` in place. `owner` names the class that it is written in."""
    _Rewriter(function, owner).rewrite(function)
