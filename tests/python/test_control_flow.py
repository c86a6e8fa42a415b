"""What to_static converts. Each function is run on every mix of signs, beside its eager self."""

import collections
import contextlib
import functools

import anfora as af
import numpy as np
from anfora import ops

from .checks import agrees, assert_same

Pair = collections.namedtuple("Pair", "low high")


def clamp(value, *, limit=1.0):
    if value > limit:
        return ops.minimum(value, limit)
    return value


@agrees
def test_elif_with_several_variables(x, y):
    if x > 1:
        a, b = x, y * 2
    elif x < 0:
        a: af.Tensor = -x
        b = y
        if y:
            b += 1
    else:
        a = b = x + y
    return a, b


@agrees
def test_early_returns(x, y):
    if x < 0:
        return y
    z = x * 2
    if y > 0:
        z = z + 1
    else:
        return z - y
    return z * y


@agrees
def test_returns_that_may_not_happen(x, y):
    z = x
    if x > 0:
        if y > 0:
            return x + y, 1
        z = z * 3
    elif y < 0:
        if x:
            return y, 2
    else:
        z = y - 5
    return z * 2, 3


@agrees
def test_return_from_a_python_loop(x, y):
    for i in range(4):
        if i == 1:
            continue
        x = x + y
        if x > 3:
            return x, i
        if i == 2:
            break
    else:
        raise AssertionError
    return -x, -1


@agrees
def test_python_loops_inside_a_side(x, y):
    if x > 0:
        terms, n = [], 0
        while True:
            n += 1
            if n > 3:
                break
            terms.append(y * n)
        x = sum(terms)
    return x


@agrees
def test_local_objects_change_after_an_early_return(x, y):
    terms = [x]
    if y > 0:
        return [y]
    terms.append(y)
    return [ops.stack(terms).sum()]


@agrees
def test_containers(x, y):
    if x > y:
        out = {"pair": Pair(y, x), "rest": [1.5, "same", None]}
    else:
        out = {"pair": Pair(x, y), "rest": [2.5, "same", None]}
    out["rest"].append(x)
    return out


@agrees
def test_numbers_that_differ_stay_python_numbers(x, y):
    n, flag = 7, False
    if x > 0:
        n, flag = -3, True
    scale = 0.1 if y > 0 else 0.3
    small, wide = af.tensor([1, 2], af.int8), af.tensor(1.0, af.float64)
    exact = (wide * scale == 0.1) | (wide * scale == 0.3)
    return small * n, exact, n // 2, n % 4, n / 2, n**2, flag + flag, n < scale, isinstance(n, int)


@agrees
def test_an_int_or_a_float_scales_a_float(x, y):
    return y * (1 if x > 0 else 0.5)


@agrees
def test_a_number_joins_a_scalar(x, y):
    total = 0
    if x > 0:
        total = y * 2
    return total + x


@agrees
def test_boolean_operators(x, y):
    z = x * 0
    if x and not y > 0 or x < -1:
        z = z + 1
    if [] or y > 0 and "text":
        z = z + 2
    return z, x and y, x or y, not x, 0 < x + 0 <= y < 3, None or x


@agrees
def test_the_right_side_runs_only_if_needed(x, y):
    n = x.astype(af.int32)
    return n != 0 and 7 // n > 1


@agrees
def test_a_variable_that_is_never_read_may_differ(x, y):
    if x > 0:
        scratch, only_here = ops.stack([x, y]), x
        x = scratch.sum() + only_here
    else:
        scratch = "unused"
    return x


@agrees
def test_shapes_may_differ_between_sides(x, y):
    z = ops.stack([x, y]) if x > 0 else ops.stack([y, y, x])
    return z * 2, z.shape[0]


@agrees
def test_calls_closures_and_lambdas(x, y):
    def shifted(value, by=1):
        return value + by + y if value > 0 else value

    first, second = lambda v: v if v > 0 else y, lambda v: -v if y else v
    partial = functools.partial(clamp, limit=0.25)
    return shifted(x), shifted(by=x, value=y), first(x), second(x), partial(x), clamp(y)


@agrees
def test_comprehensions_and_library_callbacks(x, y):
    parts = {i: clamp(v * i) for i, v in enumerate([x, y, x])}
    return functools.reduce(lambda a, b: a + b, (v if y else -v for v in parts.values()))


@agrees
def test_a_callee_hands_values_out_through_a_list(x, y):
    found, count = [], 0

    def collect(value):
        nonlocal count
        count += 1
        found.append(value * count)

    collect(x)
    collect(y)
    return found[0] - found[1] if x else found[1]


@agrees
def test_recursion_that_python_ends(x, y):
    def halve(value, depth):
        if depth and value > 0.3:
            return halve(value / 2, depth - 1)
        return value

    return halve(x + y, 3)


@agrees
def test_exceptions_that_do_not_depend_on_tensors(x, y):
    def fail(value):
        raise KeyError(value * 2)

    if x > 0:
        try:
            fail(y)
        except KeyError as error:
            x = error.args[0]
    with contextlib.suppress(KeyError):
        fail(x)
    return x


@agrees
def test_branches_without_results(x, y):
    if x > 0:
        _ = y * 2
    return "nothing"


@agrees
def test_inputs_and_constants_as_results(x, y):
    return x, x, af.tensor([1, 2]), af.tensor(1.0) if y else af.tensor(2.0)


def test_python_conditions_stay_python(dump):
    @af.to_static
    def f(x, double):
        if double:
            return x * 2
        return x.no_such_method()

    assert f(af.tensor(2.0), True).item() == 4
    assert "If(" not in dump("parse")[0]


def test_nested_and_keyword_arguments():
    def f(batch, *more, scale=2, **named):
        return {"sum": batch["a"][0] * scale + batch["a"][1] + more[0] - named["z"]}

    x = af.tensor([1.0, 2.0])
    args = {"a": (x, np.float32([3, 4]))}, x
    assert_same(af.to_static(f)(*args, z=x, scale=3), f(*args, z=x, scale=3))


def test_a_condition_of_one_element_may_have_any_rank():
    f = af.to_static(lambda x: x * 2 if x else x - 1)
    assert [f(af.tensor([[v]])).item() for v in (3, 0)] == [6, -1]
    assert np.isnan(f(af.tensor(np.nan)).item())


def test_a_long_elif_chain(tmp_path):
    chain = "".join(f"    elif x == {i}:\n        return x * {i}\n" for i in range(40))
    path = tmp_path / "chain.py"
    path.write_text(f"def f(x):\n    if x < 0:\n        return x\n{chain}    return -x\n")
    scope = {}
    exec(compile(path.read_text(), path, "exec"), scope)
    f = af.to_static(scope["f"])
    assert [f(af.tensor(v)).item() for v in (-1, 7, 39, 40)] == [-1, 49, 1521, -40]
