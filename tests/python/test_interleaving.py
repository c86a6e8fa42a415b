"""Once a write has returned, every call sees it, wherever the threads took turns."""

import contextvars
import itertools
import sys
import threading

import anfora as af
import numpy as np
import pytest

CALLS_TO_FOLD = 40


def interrupted(work, other, at_line, patience=None):
    """Runs `work`, and `other` on a thread before one of its lines. Tells if it had that many."""
    lines, thread = itertools.count(), threading.Thread(target=other)

    def trace(frame, event, argument):
        if event == "line" and next(lines) == at_line:
            thread.start()
            thread.join(patience)  # it may have to wait for `work`
        return trace if frame.f_globals["__name__"].startswith("anfora") else None

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        work()
    finally:
        sys.settrace(before)
    if next(lines) <= at_line:
        return False
    thread.join()
    return True


def count_lines(attempt):
    return len(list(itertools.takewhile(attempt, itertools.count())))


def assign(x, value):
    x[...] = value


def assign_through_view(x, value):
    x[:2].reshape(2, 1)[...] = value


def assign_by_mask(x, value):
    x[af.tensor([True, True, True])] = value


def descend(x, value):
    x.grad = af.ones([3]) * -value
    af.optim.SGD([x], lr=1).step()


def lend(x, value):
    np.from_dlpack(x)[...] = value


@pytest.mark.parametrize("write", [assign, assign_through_view, assign_by_mask, descend, lend])
def test_a_weight_is_folded_in_the_middle_of_a_write(write):
    def attempt(line):
        weight = af.zeros([3])
        weight.requires_grad = write is descend
        f = af.to_static(lambda x: x * weight[:2])

        def settle():
            for _ in range(CALLS_TO_FOLD):
                f(af.ones([2]))

        if not interrupted(lambda: write(weight, 7), settle, line):
            return False
        assert f(af.ones([2])).tolist() == [7, 7], line
        return True

    assert count_lines(attempt) > 10


def test_a_view_is_read_in_the_middle_of_a_write():
    def attempt(line):
        root = af.zeros([3])
        view = root[:2]
        if not interrupted(lambda: assign(root, 7), view.tolist, line):
            return False
        assert view.tolist() == [7, 7], line
        return True

    assert count_lines(attempt) > 10


@pytest.mark.parametrize("take", [lambda x: x[:2], lambda x: x[::2], lambda x: x.reshape(3, 1)])
@pytest.mark.parametrize("is_made_first", [False, True])
def test_a_write_comes_while_a_view_is_made_or_read(take, is_made_first):
    def attempt(line):
        root = af.zeros([3])
        views = [take(root)]
        root[...] = 1
        work = views[0].tolist if is_made_first else lambda: views.append(take(root))
        if not interrupted(work, lambda: assign(root, 7), line):
            return False
        assert (views[-1].numpy() == 7).all(), line
        return True

    assert count_lines(attempt) > 3


def test_a_write_comes_while_a_weight_is_folded():
    weight = af.zeros([2])
    f = af.to_static(lambda x: x * weight)

    def attempt(line):
        weight[...] = -1
        for _ in range(32):
            f(af.ones([2]))
        if not interrupted(lambda: f(af.ones([2])), lambda: assign(weight, line), line):
            return False
        assert f(af.ones([2])).tolist() == [line, line]
        return True

    assert count_lines(attempt) > 50


def test_a_write_comes_between_two_reads_of_a_conversion():
    weight = af.tensor(1.0)

    def write():
        thread = threading.Thread(target=assign, args=[weight, 7])
        thread.start()
        thread.join()

    class Writer(float):
        def __float__(self):
            write()
            return 0.0

    between = Writer()
    f = af.to_static(lambda x: x * float(weight.numpy()) + float(between) + float(weight.numpy()))
    assert f(af.ones([1])).tolist() == [8]
    assert f(af.ones([1])).tolist() == [14]


def test_two_threads_write_different_elements():
    def attempt(line):
        x = af.zeros([2])
        if not interrupted(lambda: x.__setitem__(0, 1), lambda: x.__setitem__(1, 2), line, 0.02):
            return False
        assert x.tolist() == [1, 2], line
        return True

    assert count_lines(attempt) > 10


def test_a_copy_is_made_while_memory_is_lent():
    def attempt(line):
        x, copies, lent = af.zeros([2]), [], []
        if not interrupted(
            lambda: lent.append(np.from_dlpack(x)), lambda: copies.append(x.copy()), line
        ):
            return False
        lent[0][...] = 7
        assert (x.tolist(), copies[0].tolist()) == ([7, 7], [0, 0]), line
        return True

    assert count_lines(attempt) > 10


@pytest.mark.parametrize("write", [assign, assign_by_mask])
def test_ctrl_c_comes_in_the_middle_of_a_write(write):
    def attempt(line):
        root = af.zeros([3])
        view, lines = root[:2], itertools.count()

        def trace(frame, event, argument):
            if event == "line" and next(lines) == line:
                raise KeyboardInterrupt
            return trace if frame.f_globals["__name__"].startswith("anfora") else None

        def work():
            sys.settrace(trace)
            write(root, 7)
            sys.settrace(None)

        try:
            contextvars.copy_context().run(work)
        except KeyboardInterrupt:
            assert view.tolist() == root.tolist()[:2], line
            return True
        return False

    assert count_lines(attempt) > 10
