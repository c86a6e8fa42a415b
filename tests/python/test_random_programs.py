"""Random programs give the same answers and gradients eagerly and compiled."""

import runpy

import anfora as af
import numpy as np
import pytest

from .checks import assert_same
from .random_programs import Writer


def outcome(function, a, b, rows):
    p = af.tensor([0.3, -0.7], af.float64, requires_grad=True)
    results = function(af.tensor(a), af.tensor(b), p, af.tensor(rows))
    results[2].sum().backward()
    return results, p.grad


def compare(writer, path, n_rows):
    path.write_text(writer.program())
    function = runpy.run_path(str(path))["main"]
    scalar = af.InputSpec([], af.int64)
    spec = [scalar, scalar, af.InputSpec([2], af.float64), af.InputSpec([n_rows], af.int64)]
    static = af.to_static(function, spec)
    for size in range(10):
        a, b, *rows = (writer.random.randint(-3, 3) for _ in range(2 + (n_rows or size % 5)))
        args = a, b, np.array(rows, np.int64)
        assert_same(outcome(static, *args), outcome(function, *args))


@pytest.mark.parametrize("seed", range(30))
def test_random_program(seed, tmp_path):
    compare(Writer(seed), tmp_path / "program.py", None if seed % 2 else 3)


def test_random_programs_with_aliases_are_right_or_refused(tmp_path):
    n_right = 0
    for seed in range(30):
        try:
            compare(Writer(seed, aliases=True), tmp_path / f"program_{seed}.py", 3)
            n_right += 1
        except af.ConversionError as error:
            assert "copy()" in str(error)
    assert n_right >= 10
