"""Random programs of branches, returns and calls give the same answers eagerly and compiled."""

import random
import runpy

import anfora as af
import pytest

from .checks import assert_same

N_FUNCTIONS = 3


class Writer:
    """Tensors are integers, so rounding can't send eager and compiled code down different sides.

    `a`, `b` and `c` are tensors, `n` is a Python int, and `pair` holds one of each.
    """

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.n_written = 0

    def pick(self, *makers):
        return self.random.choice(makers)()

    def tensor(self, depth=2):
        if depth == 0:
            return self.random.choice(["a", "b", "c", "pair[0]"])
        x, y = self.tensor(depth - 1), self.tensor(self.random.randrange(depth))
        return self.pick(
            lambda: x,
            lambda: f"({x} {self.random.choice('+-*')} {y})",
            lambda: f"({x} {self.random.choice('+-*')} {self.number()})",
            lambda: f"({x} % 5 - 2)",
            lambda: f"({x} if {self.condition(depth - 1)} else {y})",
            lambda: f"({x} {self.random.choice(['and', 'or'])} {y})",
            lambda: (
                f"f{self.random.randrange(self.n_written)}({x}, b={y})[0]" if self.n_written else y
            ),
        )

    def number(self):
        return self.random.choice(["n", "pair[1]", "1", "-2", "3", "(n % 3)"])

    def condition(self, depth=2):
        if depth == 0:
            left = self.pick(lambda: self.tensor(0), lambda: self.tensor(0), self.number)
            return f"{left} {self.random.choice(['<', '>=', '==', '!='])} {self.number()}"
        p, q = self.condition(depth - 1), self.condition(0)
        return self.random.choice(
            [p, q, self.tensor(0), f"not {p}", f"({p} and {q})", f"({p} or {q})"]
        )

    def block(self, depth):
        lines = [line for _ in range(self.random.randint(1, 3)) for line in self.statement(depth)]
        if self.random.random() < 0.25:
            lines.append(f"return {self.tensor()}, {self.number()}")
        return ["    " + line for line in lines]

    def statement(self, depth):
        if depth > 0 and self.random.random() < 0.5:
            return self.pick(*[lambda: self.branch(depth - 1)] * 4, lambda: self.loop(depth - 1))
        return self.pick(
            lambda: [f"{self.random.choice('abc')} = {self.tensor()}"],
            lambda: [f"a, b = {self.tensor(1)}, a"],
            lambda: [f"c += {self.tensor(1)}"],
            lambda: [f"n = {self.number()} + 1"],
            lambda: [f"pair = {self.tensor(1)}, {self.number()}"],
        )

    def loop(self, depth):
        return ["for n in range(2):", *self.block(depth)]

    def branch(self, depth):
        lines = [f"if {self.condition()}:", *self.block(depth)]
        if self.random.random() < 0.3:
            lines += [f"elif {self.condition()}:", *self.block(depth)]
        if self.random.random() < 0.6:
            lines += ["else:", *self.block(depth)]
        return lines

    def program(self):
        lines = []
        for depth in range(1, N_FUNCTIONS + 1):
            lines += [f"def f{self.n_written}(a, b):", "    c, n, pair = a - b, 1, (b, 2)"]
            lines += ["    " + line for line in self.branch(depth - 1) + self.statement(depth)]
            lines.append("    return a + b * c - pair[0], n + pair[1]")
            self.n_written += 1
        return "\n".join(lines)


@pytest.mark.parametrize("seed", range(60))
def test_random_program(seed, tmp_path):
    writer, path = Writer(seed), tmp_path / "program.py"
    path.write_text(writer.program())
    function = runpy.run_path(str(path))[f"f{N_FUNCTIONS - 1}"]
    static = af.to_static(function)
    for _ in range(20):
        args = [af.tensor(writer.random.randint(-3, 3)) for _ in range(2)]
        assert_same(static(*args), function(*args))
