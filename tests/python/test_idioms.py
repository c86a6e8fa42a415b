"""Everyday Python around tensors: placeholders, comprehensions, builtins and raise."""

import dataclasses
import functools
import math
import warnings

import anfora as af
import numpy as np
import pytest
from anfora import nn, ops

from .checks import agrees, agrees_in_loops, assert_same, cited_lines, ops_in, refused

TABLE = np.float32([3, 1, 4, 1, 5])
CELL = nn.LSTMCell(2, 2)


@agrees_in_loops
def test_a_state_that_starts_as_none(n, x):
    state, past = None, None
    for i in range(n):
        state = CELL(x[i : i + 1], state)
        past = x[i : i + 1] if past is None else ops.concatenate([past, state[0]])
    return x[:1] if state is None else state[1] + past.sum()


@agrees_in_loops
def test_a_sum_of_rows_that_starts_as_zero(n, x):
    total = 0
    for row in x:
        total += row
        if n < 2 and row[0] < 0:
            break
    else:
        total = -total
    return total


@agrees_in_loops
def test_a_search_that_may_find_nothing(n, x):
    found = best = None
    while n > 0:
        n = n - 1
        if best is None or x[n, 1] > best:
            best = x[n, 1]
        if x[n, 0] < 0:
            found = x[n]
            break
    return found if found is not None else x[0], best * 2 if best else x[0, 0]


def test_none_where_a_tensor_is_used():
    @af.to_static
    def f(x):
        y = None
        if x > 0:  # here
            y = x * 2
        return y + 1

    assert f(af.tensor(1)).item() == 3
    with pytest.raises(ValueError, match="'y' is read, but it is None on this run") as caught:
        f(af.tensor(-1))
    assert cited_lines(caught.value)[0].endswith("# here")


@agrees_in_loops
def test_comprehensions(n, x):
    doubled = [row * 2 for row in x]
    kept = [(i, row) for i, row in enumerate(x) if row[0] > 0 if i != n]
    grid = [i * j for i in range(n) for j in (1, 2)]
    return ops.stack(doubled), kept, grid, x[0] + sum(row for row in x if row[1] < 0)


@agrees_in_loops
def test_any_all_min_and_max(n, x):
    firsts = [row[0] for row in x]
    tests = any(v > 0.9 for v in firsts), all(x[i, 1] < 0.5 for i in range(n)), any(x[:, 0] > 1)
    return tests, max(firsts), min(x[:, 1]), max([x[0], x[1]], key=lambda row: row.sum())


@agrees_in_loops
def test_math_on_traced_numbers(n, x):
    size = len(x) + int(n)
    halves = math.ceil(size / 2), math.floor(-size / 2), round(size / 2), divmod(size, 3), ~size
    return x / math.sqrt(size) + math.log(size, 2), halves, math.isnan(x[0, 0])


@agrees_in_loops
def test_shapes_and_membership(n, x):
    shapes = x.shape == (5, 2), x[1:].shape != x[:-1].shape, x.shape[:1] == (7,)
    return shapes, n in (1, 5), len(x) not in {3, 5}, n in af.arange(2), x[0] * TABLE[n % 5]


@agrees_in_loops
def test_a_list_of_unknown_length_as_a_stack(n, x):
    items = [x[0]] * 2 + [x[1]]
    for i in range(n):
        items.insert(0, x[i])
        if x[i, 0] > 0:
            items.append(items.pop(1) + items.pop())
    items.reverse()
    return [x[2]] + items, list(reversed(items))


@agrees
def test_a_conditional_append(x, y):
    items = [x]
    if x > 0:
        items.append(y)
    return items


@agrees
def test_the_rewriters_names_are_its_own(x, y):
    _item, _left, _right, _jump = 3, -1, 1, 5
    for _ in range(2):
        if _left < x < _right:
            y = (lambda k=(_jump := _jump + 1): y + k * _item)()  # noqa: B023
    return y, _jump


def test_raise_waits_for_the_run(dump):
    class TooBig(Exception):
        pass

    def check(x):
        if x.sum() > 10:
            raise TooBig(f"{x.sum():.1f} in {x.shape}")  # here
        return x

    @af.to_static(input_spec=[af.InputSpec([None])])
    def f(x):
        if len(x) == 0:
            raise ValueError
        for _ in x:
            x = check(x * 2)
        return x

    assert f(af.tensor([1.0, 1.0])).tolist() == [4, 4]
    with pytest.raises(TooBig) as caught:
        f(af.tensor([1.0, 2.0]))
    assert str(caught.value) == "12.0 in (2,)"
    assert cited_lines(*caught.value.__notes__)[0].endswith("# here")
    with pytest.raises(ValueError) as caught:
        f(af.zeros(0))
    assert caught.value.args == () and ops_in(*dump("parse"))["If"] == 2


def test_an_int_that_would_wrap():
    @af.to_static
    def factorial(n):
        product = 1
        for k in range(2, n + 1):
            product *= k
        return product

    assert factorial(af.tensor(18)) == math.factorial(18)
    with pytest.raises(AssertionError, match="'product' outgrows a traced int"):
        factorial(af.tensor(21))


def test_a_cache_keeps_real_tensors():
    @functools.cache
    def positions(n):
        return ops.sin(af.arange(n) * 0.1)

    def f(x):
        return x + positions(2)

    for x in af.ones(2), af.ones((3, 2)):
        assert_same(af.to_static(f)(x), f(x))
    assert positions.cache_info().misses == 1


def test_unconverted_code_sees_a_traced_int_as_an_int():
    class Size:
        def __init__(self, size):
            self.pair = (size, size) if isinstance(size, int) else size

    f = af.to_static(lambda x: Size(len(x)).pair, [af.InputSpec([None])])
    assert f(af.ones(3)) == (3, 3)


def test_results_keep_what_they_share():
    @dataclasses.dataclass(frozen=True)
    class Result:
        whole: af.Tensor
        parts: tuple

    names = ["a"]

    @af.to_static
    def f(x):
        y = x * 2
        return x.T[0], Result(y, (len(y), names)), y, y[1:]

    x = af.zeros((2, 2))
    column, result, y, rest = f(x)
    column[1], rest[...] = 5, 7
    assert (x.tolist(), y.tolist()) == ([[0, 0], [5, 0]], [[0, 0], [7, 7]])
    assert result.whole is y and result.parts[0] == 2 and result.parts[1] is names


@refused("an item of a list of unknown length is changed")
def test_a_change_to_an_item(x, y):
    items = []
    for i in range(int(y)):
        items.append({"a": x * i})
    items[0]["a"] = y  # here
    return items


@refused("changes the list that it goes through")
def test_a_list_that_grows_under_its_loop(x, y):
    items = [x * i for i in range(int(y))]
    for item in items:  # here
        if len(items) < 5:
            items.append(item)
    return items


@refused("may be the one that is written")
def test_a_write_to_what_a_loop_has_appended(x, y):
    items, z = [], ops.stack([x, y])
    for _ in range(int(y)):
        items.append(z)
    z[0] = 0
    return items  # here


@refused("can't pass this `finally`")
def test_a_finally_that_changes_the_result(x, y):
    items = [x]
    try:
        if x > 0:
            return items  # here
    finally:
        items[0] = y
    return items


@refused("only print")
def test_a_warning_under_a_condition(x, y):
    if x > 100:
        warnings.warn("big", stacklevel=1)  # here
    return x


@refused("this text needs a value")
def test_repr(x, y):
    return repr([x])  # here
