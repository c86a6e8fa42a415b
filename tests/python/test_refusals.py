"""What to_static refuses, and the line that it blames."""

import collections
import contextlib
import heapq
import importlib
import os
import random
import re
import runpy
import subprocess
import sys
import traceback
from types import SimpleNamespace

import anfora as af
import numpy as np
import pytest
from anfora import ops

from .checks import agrees, assert_same, cited_lines, refused

counter = 0
state = SimpleNamespace()


@refused("'z' is read, but it is set on only one side")
def test_a_variable_set_on_one_side(x, y):
    if x > 0:
        z = y
    return z  # here


@refused("'z' is read, but it is set on only one side")
def test_a_missing_variable_cannot_be_caught(x, y):
    if x > 0:
        z = y
    try:
        return z  # here
    except NameError:
        return x


@refused(r"'z' is read, but it is f32\[\] on one side .* and i32\[\] on the other")
def test_a_variable_with_two_dtypes(x, y):
    z = x.astype(af.int32)
    if x > 0:
        z = y
    return z  # here


@refused(r"the result is f32\[\] on one side .* and None on the other")
def test_a_return_on_one_side_only(x, y):
    if x > 0:  # here
        return y


@refused("a tuple of length 2 on one side")
def test_results_of_two_structures(x, y):
    return (x, y) if x else (x,)  # here


@refused(r"\.numpy\(\) needs a value")
def test_a_refusal_cannot_be_caught(x, y):
    try:
        return x.numpy()  # here
    except RuntimeError:
        return y


@refused("NumPy needs a value")
def test_numpy_functions(x, y):
    return np.sin(x)  # here


@refused("printing needs a value")
def test_formatting(x, y):
    return f"{x}"  # here


@refused("needs the value of a number")
def test_a_traced_number_as_an_index_of_a_string(x, y):
    return "xy"[0 if x else 1]  # here


@refused("needs the value of a number")
def test_the_identity_of_a_traced_bool(x, y):
    return (not x) is True  # here


@refused("the dtype here would depend on a tensor condition")
def test_an_int_or_a_float_scales_an_int(x, y):
    return af.tensor(3) * (1 if x else 0.5)  # here


@refused("recursion on a tensor condition")
def test_recursion(x, y):
    def count_down(n):
        return count_down(n - 1) if n > 0 else n  # here

    return count_down(x)


@refused("may raise ValueError when the program runs, where the handler")
def test_raise(x, y):
    try:
        if x < 0:
            raise ValueError("negative")  # here
    except ValueError:
        return y
    return x


@refused("a change to 'state' is a side effect")
def test_an_attribute_store(x, y):
    if x > 0:
        state.seen = True  # here
    return x


@refused("a change to 'items' is a side effect")
def test_append_in_a_callee(x, y):
    def add(items):
        items.append(y)  # here

    items = collections.deque([x])
    if x > 0:
        add(items)
    return items


@refused("a change to 'state' is a side effect")
def test_a_store_after_an_early_return(x, y):
    if x > 0:
        return y
    state.seen = True  # here
    return x


@refused("a change to 'counter' is a side effect")
def test_a_global_store(x, y):
    global counter
    if x > 0:  # here
        counter += 1
    return x


@refused("a change to 'heap' is a side effect")
def test_a_change_made_by_c_code(x, y):
    heap = sorted([1])
    if x > 0:  # here
        heapq.heappush(heap, 0)
    return x * heap[0]


@refused("a change to 'numbers' is a side effect")
def test_advancing_an_iterator(x, y):
    numbers = iter([1, 2])
    if x > 0:  # here
        y = y * next(numbers)
    return y * next(numbers)


@refused("it may have other names")
def test_a_change_to_a_chosen_list(x, y):
    first, second = [x], [y]
    chosen = first if x > 0 else second  # here
    chosen[0] = x + y
    return first


@refused("a traced tensor escapes through 'state.last'")
def test_a_tensor_that_escapes(x, y):
    z = x + y
    state.last = z  # here
    return z


@refused("a new SimpleNamespace can't be returned")
def test_returning_an_object(x, y):
    return SimpleNamespace(z=x + y)  # here


@refused("drawn only once")
def test_random(x, y):
    return x * random.random()  # here


@refused("drawn only once")
def test_numpy_random(x, y):
    return x * np.random.rand()  # here


@refused(r"a condition needs a tensor of one element, not one of shape \(2,\)", ValueError)
def test_a_condition_of_many_elements(x, y):
    return x if ops.stack([x, y]) else y  # here


@refused(r"what eval\(\) reads can't be watched")
def test_eval(x, y):
    return x * eval("counter")  # here


@refused(r"what import_module\(\) reads can't be watched")
def test_an_import_by_name(x, y):
    return x * importlib.import_module("math").pi  # here


@refused("the identity of")
def test_the_identity_of_a_chosen_tensor(x, y):
    z = x
    if x > 0:
        z = x * 2
    return z is x  # here


@refused("the identity of")
def test_the_identity_of_a_chosen_list(x, y):
    first = [x]
    return None is not first is not (first if x > 0 else [y])  # here


@refused("the identity of")
def test_the_identity_of_two_arguments(x, y):
    return x is y  # here


@refused("the identity of")
def test_the_id_of_an_argument(x, y):
    return id(x) == id(y)  # here


@refused("can't be a key")
def test_a_tensor_as_a_key(x, y):
    return (x if x > 0 else y) in {x}  # here


@agrees
def test_identities_that_are_known(x, y):
    same, new, chosen = x, x * 2, x if x > 0 else y
    return same is x, new is x, new is not y, chosen is None, chosen is state, x is state


@refused("catches an op's error")
def test_a_caught_shape_error(x, y):
    try:
        return x @ y  # here
    except ValueError:
        return x


@refused("catches an op's error")
def test_a_suppressed_shape_error(x, y):
    with contextlib.suppress(ValueError):
        x = x @ y  # here
    return x + 1


@refused("MatMul", ValueError)
def test_a_shape_error_that_passes_a_handler(x, y):
    try:
        return x @ y  # here
    except KeyError:
        return x


@refused("may raise ZeroDivisionError when the program runs")
def test_a_handler_for_a_traced_number(x, y):
    try:
        return 1 / (0 if x else 2)  # here
    except ArithmeticError:
        return 0


def test_handlers_for_errors_at_run_time():
    def handled(x, y, kind):
        try:
            return x + y  # here
        except kind:
            return x

    def suppressed(x, y, kind):
        with contextlib.suppress(kind):
            x + y  # here
        return x

    x = af.tensor([1.0, 2.0])
    for f in handled, suppressed:
        static = af.to_static(f, [af.InputSpec([None])] * 2)
        with pytest.raises(af.ConversionError, match="may raise ValueError") as caught:
            static(x, x, Exception)
        assert cited_lines(caught.value)[0].endswith("# here")
        assert_same(static(x, x, KeyError), f(x, x, KeyError))
        assert_same(af.to_static(f)(x, x, Exception), f(x, x, Exception))


def test_updating_an_array_argument():
    def direct(x):
        x += 1  # here
        return x

    def through_a_view(x):
        y = x.T if x.sum() > 0 else -x
        y *= 2  # here
        return y

    def own(x):
        x = x * 2
        x += 1
        return x

    array = np.ones(2, np.float32)
    for f in direct, through_a_view:
        static = af.to_static(f)
        assert_same(static(af.tensor(array)), f(af.tensor(array)))
        with pytest.raises(af.ConversionError, match="NumPy argument 'x' in place") as caught:
            static(array)
        assert cited_lines(caught.value)[0].endswith("# here")
    assert_same(af.to_static(own)(array), af.tensor(own(array)))


def test_an_escaped_tensor_cannot_be_used():
    def leak(x):
        raise KeyError(x * 2)

    with pytest.raises(KeyError) as caught:
        af.to_static(leak)(af.tensor(1.0))
    for use in (lambda x: x + 1), af.to_static(lambda x: x + 1):
        with pytest.raises(af.ConversionError, match="has escaped"):
            use(caught.value.args[0])


def test_changing_an_argument():
    with pytest.raises(af.ConversionError, match="the argument 'items' is changed"):
        af.to_static(lambda items: items.append(1))([af.tensor(1.0)])


def test_no_source():
    with pytest.raises(af.ConversionError, match="source is not available"):
        af.to_static(eval("lambda x: x"))(af.tensor(1.0))


def test_a_file_edited_after_its_import(tmp_path):
    path = tmp_path / "edited.py"
    path.write_text("def f(x):\n    return x + 1\n")
    f = runpy.run_path(str(path))["f"]
    path.write_text("def f(x):\n    return x - 1\n")
    with pytest.raises(af.ConversionError, match="source has changed"):
        af.to_static(f)(af.tensor(1.0))


def test_what_is_not_a_function():
    for target in 3, len, af.nn.ReLU:
        with pytest.raises(TypeError, match="to_static takes"):
            af.to_static(target)


def test_a_traceback_shows_the_users_lines():
    def inner(x):
        return x.missing

    def outer(x):
        return inner(x)

    with pytest.raises(AttributeError) as caught:
        af.to_static(outer)(af.tensor(1.0))
    frames = traceback.extract_tb(caught.value.__traceback__)[-2:]
    assert [(f.name, f.line) for f in frames] == [
        ("outer", "return inner(x)"),
        ("inner", "return x.missing"),
    ]


def test_a_refusal_shows_none_of_our_frames():
    def f(x):
        if x > 0:
            y = x
        return y

    with pytest.raises(af.ConversionError) as caught:
        af.to_static(f)(af.tensor(1.0))
    shown = "".join(traceback.format_exception(caught.value))
    assert set(re.findall(r'File "(.*)", line', shown)) == {__file__}


def test_ipython(tmp_path):
    cells = [
        "import anfora as af",
        "@af.to_static\ndef f(x):\n    while x < 10:\n        x = x * 2\n    return x",
        "print(f(af.tensor(1.0)), 'while_' in f.code)",
        "def g(x):\n    if x > 0:\n        y = x\n    return y",
        "af.to_static(g)(af.tensor(1.0))",
    ]
    shell = "from IPython import InteractiveShell as Shell; shell = Shell.instance()"
    shown = subprocess.check_output(
        [sys.executable, "-c", f"{shell}; [shell.run_cell(cell, True) for cell in {cells}]"],
        env=os.environ | {"IPYTHONDIR": str(tmp_path)},
        text=True,
    )
    assert shown.startswith("16.0 True\n")
    assert re.search(r"'y' is read, .*\n  at .*:4: return y", shown)
