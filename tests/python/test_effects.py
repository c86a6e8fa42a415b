"""Writes to tensors, print and assert under to_static, and stopping a program."""

import subprocess
import sys
import textwrap

import anfora as af
import numpy as np
import pytest
from anfora import ops

from .checks import agrees_in_loops, assert_same, cited_lines, ops_in, refused


@agrees_in_loops
def test_writes_in_loops_and_branches(n, x):
    out, first = ops.zeros((5, 2)), x[0]
    for i in range(n):
        out[i] = x[i] + out[i - 1]
        if x[i, 0] > 0:
            x[0][1] += 1
            continue
        out[i, 0] = 9
    return out, first * 1


@agrees_in_loops
def test_a_write_before_an_early_return(n, x):
    x[0] = 1
    if n > 1:
        x[1] = 2
        return x[:2] * 1
    x.T[0] = 3
    return x[1:3] * 1


@agrees_in_loops
def test_a_write_to_what_a_branch_or_a_loop_chose(n, x):
    y = x * 2 if n > 1 else x * 3
    y[0] = 5
    for _ in range(n):
        y[1] = y[0]
        y = y + 1
    y[2] = 7
    return y


def test_rows_that_are_written():
    def f(x):
        for i, row in enumerate(x):
            row[0] = i
            x[-1] += row
        return x

    x, expected = af.tensor(np.ones((3, 2))), af.tensor(np.ones((3, 2)))
    assert af.to_static(f)(x) is x
    assert_same(x, f(expected))


@refused("may be the one that is written at")
def test_a_tensor_that_may_have_been_written(x, y):
    a, b = x * 2, y * 2
    chosen = a if x > 0 else b
    chosen[...] = 0
    return a + 1  # here


@refused("this may write to 'x'")
def test_a_write_that_may_reach_an_argument(x, y):
    chosen = x if x > 0 else y * 2
    chosen[...] = 0  # here


@refused("a later trip of this loop writes under another name")
def test_a_list_of_one_buffer(x, y):
    buffer, items = x * 1, []
    while buffer < y:  # here
        buffer[...] = buffer + 1
        items.append(buffer)
    return items


def test_a_tensor_from_outside_is_updated_in_place(dump):
    count = af.tensor([0, 10])
    view = count.numpy()

    @af.to_static
    def step(k):
        count[0] += k
        return count[0] * 2

    assert [step(af.tensor(k)).item() for k in (1, 2, 3)] == [2, 6, 12]
    assert view.tolist() == [6, 10]
    [text] = dump("parse")
    assert "{updates: [1]}" in text


def test_arrays_are_written_through():
    @af.to_static
    def clear(x):
        x[0] = 0

    array = np.ones((2, 2))
    clear(array)
    clear(array.T)
    assert array.tolist() == [[0, 0], [0, 1]]


def test_a_written_argument_that_another_shares():
    @af.to_static
    def f(a, b):
        a[0] = 1
        return b * 1

    x, array = af.tensor([0, 0]), np.zeros(2, np.int64)
    for args in (x, x), (x[:], x), (array, array[:]):
        with pytest.raises(af.ConversionError, match="'a' is changed, and shares its memory"):
            f(*args)


def test_a_weight_is_folded_only_while_it_stays_as_it_is(dump):
    w = af.tensor([1.0, 2.0])
    f, x = af.to_static(lambda x: x * ops.exp(w)), af.tensor([1.0, 1.0])
    f(x)
    assert ops_in(dump("dce")[0])["Exp"] == 0
    for value in range(5):
        w[0] = value
        assert_same(f(x), x * ops.exp(w))
    assert len(dump("parse")) == 2
    for _ in range(40):
        f(x)
    assert len(dump("parse")) == 3
    shared = np.from_dlpack(w)
    for value in range(40):
        shared[1] = value / 10
        assert_same(f(x), x * ops.exp(w))


def test_a_tensor_that_the_conversion_has_read(dump):
    flag, axis = af.tensor(True), af.tensor(0)
    f = af.to_static(lambda x: x.sum(axis) if flag else -x.sum(axis))
    x = af.tensor([[1.0, 2.0], [3.0, 4.0]])
    for flag[...], axis[...] in (1, 0), (0, 0), (1, 0), (0, 0), (0, 1):
        assert_same(f(x), f.__wrapped__(x))


def test_print_happens_on_each_run_and_trip(capsys):
    def f(n, x):
        print("start {}", 1, [x, n], sep="|")
        for i in range(n):
            print(i, f"{x[i]:.2f} {x!r}", "%5.1f%% of %d" % (x[0] * i, n), end=";")  # noqa: UP031
            if x[i] > 1:
                print("big: " + str(x[i]), "{:>4}".format(i), file=sys.stderr)  # noqa: UP032

    static, args = af.to_static(f), (af.tensor(2), af.tensor([0.5, 1.25]))
    f(*args)
    expected = capsys.readouterr()
    for _ in range(2):
        static(*args)
        assert capsys.readouterr() == expected


def test_assert(capsys):
    @af.to_static
    def f(x):
        print("before")
        for i, value in enumerate(x):
            assert value > 0, f"item {i} is {value:.1f}"  # here
        assert x.sum() < 10
        print("after")
        return x

    f(af.tensor([1.0, 2.0]))
    with pytest.raises(AssertionError, match="item 1 is -2.0") as caught:
        f(af.tensor([1.0, -2.0]))
    assert cited_lines(caught.value)[0].endswith("# here")
    with pytest.raises(AssertionError, match="assert x.sum"):
        f(af.tensor([9.0, 2.0]))
    assert capsys.readouterr().out.split() == ["before", "after", "before", "before"]


@refused("may raise AssertionError when the program runs")
def test_an_assert_that_would_be_caught(x, y):
    try:
        assert x > y  # here
    except AssertionError:
        return y
    return x


def test_a_failed_run_writes_nothing():
    total = af.tensor(0)

    @af.to_static
    def add(k):
        total[...] = total + k
        assert k > 0

    add(af.tensor(2))
    with pytest.raises(AssertionError):
        add(af.tensor(-5))
    assert total.item() == 2


def test_effects_of_a_snapshot_outside_python(dump, anfora):
    af.to_static(lambda x: print(f"x: {x} \x1b{{{x[0]:.3f}}}"))(af.tensor([0.5, 2.0]))
    assert anfora("run", "ir:0").stdout.startswith("x: [0.5, 2.0] \\x1b{0.500}\n")


def test_ctrl_c_stops_an_endless_loop_while_other_threads_run(tmp_path):
    """The signal comes from a thread, which runs only if the program has let go of the GIL."""
    script = """
        import signal, threading
        import anfora as af

        @af.to_static
        def spin(x):
            while x > 0:
                x = x + 0
            return x

        spin(af.tensor(0.0))
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
        try:
            spin(af.tensor(1.0))
        except KeyboardInterrupt:
            print("stopped", spin(af.tensor(-1.0)))
    """
    (tmp_path / "spin.py").write_text(textwrap.dedent(script))
    assert (
        subprocess.check_output([sys.executable, "spin.py"], text=True, timeout=120)
        == "stopped -1.0\n"
    )
