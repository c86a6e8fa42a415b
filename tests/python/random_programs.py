"""Writes random programs of branches, loops, jumps, calls, lists and writes."""

import random

N_FUNCTIONS = 2
_ALIASES = (
    "other = cells",
    "other = cells[::-1]",
    "other = other + 1",
    "cells, other = other, cells",
)


class Writer:
    """Only integers decide conditions, so rounding can't send two runs down different sides.

    `a`, `b` and `c` are tensors, `n` is a Python int, and `pair` holds one of each. `rows` is only
    read, `cells` is written, and `items` is a list. `maybe` is a tensor or None. `p` and `q` are
    floats, for the gradients. With `aliases`, `other` may share memory with `cells`, for which a
    program may be refused.
    """

    def __init__(self, seed, aliases=False):
        self.random = random.Random(seed)
        self.aliases = aliases
        self.n_written = 0
        self.n_loops = 0  # around the statement being written

    def pick(self, *makers):
        return self.random.choice(makers)()

    def one_of(self, *texts):
        return self.random.choice(texts)

    def tensor(self, depth=2):
        if depth == 0:
            return self.one_of("a", "b", "c", "pair[0]")
        x, y = self.tensor(depth - 1), self.tensor(self.random.randrange(depth))
        return self.pick(
            lambda: x,
            lambda: f"({x} {self.one_of(*'+-*')} {y})",
            lambda: f"({x} {self.one_of(*'+-*')} {self.number()})",
            lambda: f"({x} % 5 - 2)",
            lambda: f"({x} if maybe is None else maybe)",
            lambda: f"({x} if {self.condition(depth - 1)} else {y})",
            lambda: f"({x} {self.one_of('and', 'or')} {y})",
            lambda: f"{self.vector()}[{self.index()}]",
            lambda: self.one_of("items[-1]", f"items[{self.number()} % len(items)]"),
            lambda: f"{self.call(x, y)}[0]" if self.n_written else y,
        )

    def call(self, x, y):
        return f"f{self.random.randrange(self.n_written)}({x}, {y}, q, rows=rows)"

    def vector(self):
        return self.one_of("cells", "other")

    def index(self):
        return self.one_of("0", "-1", f"{self.tensor(0)} % 3", f"{self.number()} % 3")

    def number(self):
        return self.one_of("n", "pair[1]", "1", "-2", "3", "(n % 3)", "len(items)")

    def real(self):
        x, y = self.one_of(*"pq"), self.one_of(*"pq")
        return self.pick(
            lambda: f"ops.sin({x} * {y})",
            lambda: f"{x} + ops.cos({y}) * ({self.number()} % 3)",
            lambda: f"{x} * 0.5 if {self.condition(0)} else {y}",
            lambda: f"{self.call('b', 'c')}[2]" if self.n_written else f"{x}[::-1] - {y}",
        )

    def condition(self, depth=2):
        if depth == 0:
            left = self.pick(lambda: self.tensor(0), lambda: self.tensor(0), self.number)
            return f"{left} {self.one_of('<', '>=', '==', '!=')} {self.number()}"
        p, q = self.condition(depth - 1), self.condition(0)
        return self.one_of(p, q, self.tensor(0), f"not {p}", f"({p} and {q})", f"({p} or {q})")

    def block(self, depth):
        lines = [line for _ in range(self.random.randint(1, 3)) for line in self.statement(depth)]
        if self.random.random() < 0.15:
            lines.append(f"return {self.tensor()}, {self.number()}, q")
        elif self.n_loops and self.random.random() < 0.35:
            lines.append(self.one_of("break", "continue"))
        return ["    " + line for line in lines]

    def statement(self, depth):
        if depth > 0 and self.random.random() < 0.5:
            return self.random.choice([self.branch, self.loop])(depth - 1)
        return self.pick(
            lambda: [f"{self.one_of(*'abc')} = {self.tensor()}"],
            lambda: [f"a, b = {self.tensor(1)}, a"],
            lambda: [f"maybe = {self.one_of('None', self.tensor(1), self.tensor(1))}"],
            lambda: [f"c += {self.tensor(1)}"],
            lambda: [f"n = {self.number()} + 1"],
            lambda: [f"pair = {self.tensor(1)}, {self.number()}"],
            lambda: [f"{self.vector()}[{self.index()}] = {self.tensor(1)}"],
            lambda: [self.one_of(*_ALIASES) if self.aliases else "other = other + cells"],
            lambda: ["q = q * 1", f"q[{self.tensor(0)} % 2] = ops.sin(p[0])"],
            lambda: [f"items.append({self.tensor(1)})"],
            lambda: [f"{self.one_of(*'pq')} = {self.real()}"],
        )

    def loop(self, depth):
        x, left = self.tensor(0), f"left{self.n_loops}"
        countdown = [f"{left} = {x} % 4", f"while {left} > 0:", f"    {left} -= 1"]
        lines = self.one_of(
            ["for n in range(2):"],
            [f"for n in range({x} % 4):"],
            [f"for n in range({x} % 6, {self.number()} % 2, -2):"],
            ["for c in rows:"],
            ["for n, (a, c) in enumerate(zip(rows, rows[1:])):"],
            countdown,
            [countdown[0], f"while {left} and {self.condition(0)}:", countdown[2]],
        )
        self.n_loops += 1
        lines += self.block(depth)
        self.n_loops -= 1
        return lines + (["else:", *self.block(0)] if self.random.random() < 0.25 else [])

    def branch(self, depth):
        lines = [f"if {self.condition()}:", *self.block(depth)]
        if self.random.random() < 0.3:
            lines += [f"elif {self.condition()}:", *self.block(depth)]
        if self.random.random() < 0.6:
            lines += ["else:", *self.block(depth)]
        return lines

    def program(self):
        """Its last function is `main(a, b, p, rows)`."""
        lines = ["from anfora import ops"]
        for depth in range(1, N_FUNCTIONS + 1):
            name = "main" if depth == N_FUNCTIONS else f"f{self.n_written}"
            body = [
                "c, n, pair, maybe, q = a - b, 1, (b, 2), None, p * p",
                "cells, other, items = ops.stack([a, b, c]), ops.stack([c, a, b]), [a]",
                *([self.one_of(*_ALIASES)] if self.aliases else []),
                *self.branch(depth - 1),
                *self.loop(depth - 1),
                "c = c + (cells * 3 + other)[0] + cells @ other + (maybe or 0)",
                "return a + b * c - pair[0] + sum(items), n + pair[1], p + q",
            ]
            lines += [f"def {name}(a, b, p, rows):", *("    " + line for line in body)]
            self.n_written += 1
        return "\n".join(lines)
