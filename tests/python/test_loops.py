"""Loops under to_static give eager's answer, or are refused at the user's line."""

import itertools

import anfora as af
import numpy as np
import pytest
from anfora import ops

from .checks import agrees_in_loops, assert_same, cited_lines, ops_in, refused

seen = []


@agrees_in_loops
def test_while(n, x):
    i, total = 0, x[0]
    while i < n:
        total = total * 2 + x[i]
        i += 1
    return i, total


@agrees_in_loops
def test_a_condition_that_becomes_a_tensor(n, x):
    k = 0
    while k < 3:
        k = k + 1 + n
    return k


@agrees_in_loops
def test_ranges_with_steps(n, x):
    up, down, by = [], [], []
    for i in range(1, n, 2):
        up.append(i)
    for i in range(n, 0, -2):
        down.append(i)
    for i in range(7, -3, -n - 1):
        by.append(i)
    return up, down, by


@agrees_in_loops
def test_the_loop_variable_keeps_its_last_value(n, x):
    i = -1
    for i in range(n):  # noqa: B007
        pass
    return i


def test_a_variable_that_only_a_loop_sets():
    @af.to_static
    def f(n, m):
        for i in range(m):  # noqa: B007
            pass
        for i in range(n):  # noqa: B007  # here
            pass
        return i

    assert [f(af.tensor(n), af.tensor(m)) for n, m in [(5, 0), (0, 3), (2, 9)]] == [4, 2, 1]
    with pytest.raises(ValueError, match="'i' is read, but it is set only in this loop") as caught:
        f(af.tensor(0), af.tensor(0))
    assert cited_lines(caught.value)[0].endswith("# here")


def test_a_number_assigned_to_a_tensor_in_a_loop_that_never_runs():
    @af.to_static
    def f(n, y):
        for _ in range(n):
            y = 1.0
        return y

    for y in af.tensor(7.0), af.tensor([7.0, 8.0]):
        assert_same(f(af.tensor(0), y), y)
    assert f(af.tensor(2), af.tensor(7.0)).item() == 1
    with pytest.raises(ValueError, match=r"'y' is read, but it is f32\[2\] before a trip"):
        f(af.tensor(2), af.tensor([7.0, 8.0]))


@agrees_in_loops
def test_an_inner_break_does_not_leak(n, x):
    count = 0
    for i in range(n):
        for j in range(n):
            if j > i:
                break
            if j == 1:
                continue
            count += 10 * i + j
        else:
            count += 1000
        count += 1
    return count


@agrees_in_loops
def test_return_from_nested_loops(n, x):
    for i, row in enumerate(x):
        j = 0
        while j < n:
            if row.sum() * j > 2:
                return row * i, j
            j += 1
    else:
        x = -x
    return x[0], -1


@agrees_in_loops
def test_while_true(n, x):
    y = abs(x[0]) + 0.1
    while True:
        y = y * 2
        if y.sum() > n * 10:
            break
    while True:
        y = y - 1
        if y.max() < 0:
            return y


@agrees_in_loops
def test_while_else_and_walrus(n, x):
    k = n
    while (k := k - 2) > 0:
        if k == 1:
            break
    else:
        k = k * 10
    return k


@agrees_in_loops
def test_jumps_in_python_loops(n, x):
    total, weights = x[0], [1, 2, 3]
    for i, name in enumerate("abc"):
        if x[i, 0] < -0.5:
            continue
        if n <= i:
            break
        total = total + weights[i] * ord(name)
    else:
        total = -total
    return total, i


@agrees_in_loops
def test_a_long_python_range_that_a_tensor_ends(n, x):
    for i in range(10**9):
        if i * i > n * 7:
            break
    return i


@agrees_in_loops
def test_enumerate_zip_and_reversed(n, x):
    total = x[0] * 0
    for i, (a, b) in enumerate(zip(x, x[1:], strict=False), start=1):
        total = total + i * a * b
    for k, row in zip(range(n), reversed(x), strict=False):
        total = total * 0.5 + row * k
    for k, row in zip(range(n), x, strict=False):
        total = total * 0.5 + row * k
    return total


@agrees_in_loops
def test_lists_that_grow(n, x):
    every, some, sums = [x[0]], [], [x[0]]
    for i in range(n):
        every.append(x[i] * 2)
        if x[i, 0] > 0:
            some.append((x[i], i))
        sums += [sums[-1] + x[i]]
    total = x[0] * len(some)
    for row, i in some:
        total = total + row * i
    return ops.stack(every, 1), ops.concatenate(sums), some, total, sum(every), bool(some)


@agrees_in_loops
def test_lists_of_rows_of_open_size(n, x):
    outer = []
    for i in range(n):
        inner = [x.sum()]
        for j in range(i):
            outer.append(x[:, 0] * j)
            inner = inner + [x[j, 1]]
        outer.append(x[:, 1] * ops.stack(inner).sum())
    return outer


@agrees_in_loops
def test_a_state_that_grows(n, x):
    tokens = x[:1]
    while len(tokens) < n:
        tokens = ops.concatenate([tokens, tokens[-1:] * 2])
    return tokens, tokens.shape


@agrees_in_loops
def test_local_containers_change_in_a_loop(n, x):
    cache, layers, pair = {"k": x[0], "steps": 0}, [x[0], x[1]], (x[0], 1)
    for _ in range(n):
        cache["k"] = cache["k"] + 1
        cache["steps"] += 1
        for depth in range(2):
            layers[depth] = layers[depth] * layers[depth - 1]
        pair = pair[0] * 2, pair[1] + 1
    return cache, layers, pair


@agrees_in_loops
def test_closures_and_callees_in_a_loop(n, x):
    def scaled(row):
        return row * scale if row.sum() > 0 else -row

    total, scale = x[0], 1
    for row in x:
        scale = scale + 1
        total = total + scaled(row)
    return total


@agrees_in_loops
def test_a_temporary_may_change_its_rank(n, x):
    t, total = x, x[0, 0]
    for i in range(n):
        t = x[i]
        t = t.sum()
        total = total + t
    return total


@agrees_in_loops
def test_numbers_from_tensors(n, x):
    k = int(x[0, 0] * 10) + len(x) + min(n.item(), 3) + max(1, int(n))
    return k, float(x[1, 1]) * 2, bool(n), x[k % 5], af.tensor([k, 1])


def test_what_a_loop_cannot_do_is_unrolled(dump):
    def f(x):
        total, previous, names = 0, None, "abcde"
        for i, row in enumerate(x):
            if previous is not None:
                total = total + row * previous * ord(names[i])
            previous = row
        return total

    x = af.tensor(np.arange(8.0).reshape(4, 2))
    assert_same(af.to_static(f)(x), f(x))
    assert len(dump("parse")) == 1 and not dump("analyze_fail")


def test_a_loop_is_one_node_that_stacks_what_it_appends(dump):
    def f(x):
        h, outputs = x[0], []
        for row in x:
            h = ops.tanh(h + row)
            outputs.append(h)
        return ops.stack(outputs)

    x = af.tensor(np.ones((1000, 3), np.float32))
    assert_same(af.to_static(f)(x), f(x))
    assert ops_in(dump("dce")[0]) == {
        "Gather": 1,
        "Foreach": 1,
        "TupleGetItem": 1,
        "Add": 1,
        "Tanh": 1,
        "Return": 2,
    }


def test_the_right_side_of_a_false_and_does_not_run():
    @af.to_static
    def first_negative(x):
        i = 0
        while i < x.shape[0] and x[i] >= 0:
            i += 1
        return i

    assert [first_negative(af.tensor(x)) for x in ([1, 2, 3], [1, -2, 3])] == [3, 1]


@refused(r"'x' is read, but it is f32\[\] before a trip of this loop and i64\[\] after it")
def test_a_state_that_changes_dtype(x, y):
    while y > 0:
        y = y - 1
        x = x.astype(af.int64)  # here
    return x


@refused(r"'z' is read, but it is f32\[\] before a trip of this loop and f32\[2\] after it")
def test_a_state_that_changes_rank(x, y):
    z = x
    while y > 0:
        y = y - 1
        z = ops.stack([x, y])
    return z  # here


@refused("a change to 'seen' is a side effect")
def test_a_global_list(x, y):
    while y > 0:
        y = y - 1
        seen.append(1)  # here
    return x


@refused("the length of this list is not known")
def test_unpacking_a_list_of_unknown_length(x, y):
    items = []
    while y > 0:
        y = y - 1
        items.append(y)
    return (*items, x)  # here


@refused("too many to unroll")
def test_an_endless_iterator(x, y):
    for i in itertools.count():
        if x < i:  # here
            break
    return i


@refused("a change to 'numbers' is a side effect")
def test_an_iterator_that_a_tensor_stops(x, y):
    numbers = iter([1, 2, 3])
    for i in numbers:
        if x < i:  # here
            break
    return next(numbers)


@refused("can't pass this `finally`")
def test_a_break_through_finally(x, y):
    for _ in range(2):
        try:
            if x > 0:
                break  # here
        finally:
            y = y + 1
    return y


@agrees_in_loops
def test_a_list_or_tuple_indexed_by_a_traced_number(n, x):
    rows, scales, total = [x[0], x[1] * 2, x[2]], (1, 0.5, -2, 4, 3), x[3]
    for i in range(n):
        total = total + rows[i % 3] * scales[-1 - i]
    return total


def test_an_index_past_the_end_of_a_list():
    pick = af.to_static(lambda i: [1, 2, 3][i])
    assert [pick(af.tensor(i)) for i in (-3, -1, 1)] == [1, 3, 2]
    for i in 3, -4:
        with pytest.raises(AssertionError, match=f"the index {i} is out of range for 3 items"):
            pick(af.tensor(i))


@agrees_in_loops
def test_an_append_after_a_loop_that_may_return(n, x):
    items = [x[0]]
    if x[0, 0] > 0:
        for i in range(n - 1):
            return x[i]
        items.append(x[1] * 2)
    return sum(items)


@agrees_in_loops
def test_a_write_on_the_side_that_did_not_choose(n, x):
    y = x[0] + 1
    if n > 0:
        if n > 1:
            y = y + x[1]
    else:
        y[0] = 5
    return y
