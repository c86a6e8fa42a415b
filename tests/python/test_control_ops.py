"""cond, while_loop and foreach, eager and compiled."""

import anfora as af
import numpy as np
import pytest
from anfora import ops

from .checks import agrees_in_loops, assert_same, cited_lines, ops_in

both_ways = pytest.mark.parametrize("wrap", [lambda f: f, af.to_static], ids=["eager", "static"])


@agrees_in_loops
def test_cond(n, x):
    return af.cond(n > 1, lambda: {"a": [x * 2, n]}, lambda: {"a": [x[:2], -n]})


@agrees_in_loops
def test_nested_foreach(n, x):
    def body(rows, states):
        (a, b), (total, extra) = rows, states
        products, last = af.foreach(lambda v, s: (v * s, s + v), a, extra["k"])
        return {"rows": [products, b], "none": None}, [total + b, {"k": last}]

    return af.foreach(body, [x[:n], x[:n] * 2], [x[0], {"k": 1.0}])


@agrees_in_loops
def test_while_loop(n, x):
    def body(i, total):
        return (total * 2, i), (i + 1, total + x[i] if i % 2 else total)

    return [
        af.while_loop(lambda i, _: i < n, body, [0, x[0]], limit) for limit in (None, 3, 0, n - 1)
    ]


@agrees_in_loops
def test_loops_without_outputs_or_states(n, x):
    doubled = af.while_loop(lambda y: y.sum() < n, lambda y: ([], y * 2), abs(x[0]) + 0.1)
    return doubled, af.foreach(lambda row, _: (row.max(), []), x, [])


@both_ways
def test_outputs_have_a_row_for_each_step(wrap, capsys):
    def count(n):
        def body(i):
            print("step")
            return ops.ones((2, 3)) * i, [i + 1]

        return af.while_loop(lambda i: i < n, body, [0], max_iterations=10)

    for n, rows in (0, 0), (3, 3), (50, 10):
        outputs, [i] = wrap(count)(af.tensor(n))
        assert (outputs.shape, outputs.dtype, i.item()) == ((rows, 2, 3), af.float32, rows)
        assert capsys.readouterr().out.count("step") == rows


@both_ways
@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda row, s: (row, s + row), "must keep its dtype and rank"),
        (lambda row, s: (row, s.astype(af.int8)), "must keep its dtype and rank"),
        (lambda row, s: (row, [s, s]), "returns 2 states for 1"),
        (lambda row, s: s, "must return a pair"),
    ],
)
def test_bad_bodies(wrap, body, message):
    def f(x):
        return af.foreach(body, x, 0.0)  # here

    with pytest.raises((ValueError, af.ConversionError), match=message) as caught:
        wrap(f)(ops.ones((3, 2)))
    assert cited_lines(caught.value)[-1].endswith("# here")


def test_a_loop_is_one_node(dump):
    def f(x):
        return af.foreach(lambda row, s: (s, s + row), x, x[0])

    x = af.tensor(np.ones((500, 2), np.float32))
    assert_same(af.to_static(f)(x), f(x))
    counts = ops_in(dump("execute")[0])
    assert (counts["Foreach"], counts["Add"]) == (1, 1)


@pytest.mark.parametrize("batch", [1, 6])
def test_a_recurrent_cell_trains_alike_when_its_input_product_is_lifted(batch):
    rows = np.random.default_rng(0).standard_normal((5, batch, 3), np.float32)

    def train(convert):
        af.random.seed(0)
        cell = af.nn.RNNCell(3, 4)
        optimizer = af.optim.SGD(cell.parameters(), lr=0.05)

        def read(row, state):
            state = cell(row, state)
            return state, state

        @convert
        def step(rows):
            loss = af.foreach(read, rows, af.zeros([batch, 4]))[0].sum()
            optimizer.minimize(loss)
            return loss

        return [step(af.tensor(rows)).item() for _ in range(3)]

    np.testing.assert_allclose(train(af.to_static), train(lambda step: step), rtol=1e-4, atol=1e-5)
