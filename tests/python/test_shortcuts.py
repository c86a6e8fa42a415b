"""The shortcuts in C do just what the Python does, which is all that runs under a watcher."""

import contextlib
import functools
import gc
import itertools
import operator
import pickle
import sys
import threading
import warnings
import weakref
from collections import OrderedDict, namedtuple

import anfora as af
import numpy as np
import pytest
from anfora import _dtypes, _engine, _trace, nn, ops, optim

from .checks import assert_same

DTYPES = list(_dtypes.IR_NAMES)
NUMBERS = [True, 0, -1, 3, 128, 256, 2**31, 2**53 + 1, 2**60 + 2**36 + 1, -(2**63), 2**63, 10**400]
NUMBERS += [0.1, -0.0, 1e-50, 7e4, 3.5e38, float("inf"), float("nan"), np.float64(2), None, [1, 2]]
OPERATORS = "add sub mul truediv matmul pow floordiv mod and_ lt le gt ge eq ne".split()


class Deaf:
    def note_op(self, *what):
        pass

    note_write = note_op


@contextlib.contextmanager
def without_shortcuts():
    token = _trace.watcher.set(Deaf())
    try:
        yield
    finally:
        _trace.watcher.reset(token)


def exactly(x):
    if isinstance(x, tuple | list):
        return [exactly(item) for item in x]
    if not isinstance(x, af.Tensor):
        return x
    return type(x), x.dtype, x.shape, x.numpy().tobytes(), x.requires_grad, x.is_leaf


def outcome(function, *args):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = exactly(function(*args))
        except Exception as error:
            result = type(error), str(error)
    return result, [str(warning.message) for warning in caught]


def assert_alike(function, *args):
    fast = outcome(function, *args)
    with without_shortcuts():
        assert fast == outcome(function, *args), args


def sample(dtype, *shape):
    return af.tensor(np.arange(1, np.prod(shape, dtype=int) + 1).reshape(shape) % 5, dtype)


def python_calls(function):
    """The names of the package's functions that it runs."""
    names = []

    def note(frame, event, _):
        if event == "call" and frame.f_globals["__name__"].startswith("anfora"):
            names.append(frame.f_code.co_qualname)

    sys.setprofile(note)
    try:
        function()
    finally:
        sys.setprofile(None)
    return names


# Eager ops


def test_the_shortcuts_are_taken_but_not_under_a_watcher():
    x = sample(af.float32, 2, 2)
    assert python_calls(lambda: (x + x, 2.0 * x, x @ x, x < 1)) == []
    assert "_Index.__init__" not in python_calls(lambda: (x[0], x[:1]))
    with without_shortcuts():
        assert {"promote", "apply", "vector", "_Index.__init__"} <= {
            *python_calls(lambda: x[1:] + 1)
        }


@pytest.mark.parametrize("name", OPERATORS)
def test_operators(name):
    function = getattr(operator, name)
    for a, b in itertools.product(DTYPES, repeat=2):
        assert_alike(function, sample(a, 2, 2), sample(b, 2))
    for dtype, number in itertools.product(DTYPES, NUMBERS):
        assert_alike(function, sample(dtype, 2), number)
        assert_alike(function, number, sample(dtype, 2))
    for a, b in itertools.product([(), (0,), (3,), (2, 1), (3, 2), (200, 200)], repeat=2):
        assert_alike(function, sample(af.float32, *a), sample(af.float32, *b))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_functions(dtype):
    x = sample(dtype, 2, 3)
    for function in ops.relu, ops.tanh, ops.sum, ops.softmax, ops.zeros_like, ops.argmax:
        assert_alike(function, x)
    for a, b in itertools.product([1, 2.5, False, x, sample(af.int8, 3)], repeat=2):
        assert_alike(ops.clip, x, a, b)
        assert_alike(ops.where, x > 1, a, b)
        assert_alike(ops.stack, [x, a, b])
    for shape in -1, 6, (), [3, 2], (True, 6), (np.int8(3), 2), (2.0, 3), [2**63], [af.tensor(6)]:
        assert_alike(ops.reshape, x, shape)


@pytest.mark.parametrize("shape", [(), (0, 2), (4,), (4, 0), (1, 2), (4, 3, 2)], ids=str)
def test_rows_are_views_alike(shape):
    def use(key):
        x = sample(af.int16, *shape)
        part = x[key]
        seen = [part.copy(), part + 1]
        x[...] = x * 2
        seen += [part + 1, part[:1] if part.ndim else None]
        part[...] = 9
        seen += [x.copy(), part.copy()]
        np.from_dlpack(part)[...] = 7
        return [*seen, x, part + 1]

    ends = None, 0, 1, 3, -1, -9, 9, 2**70
    slices = itertools.starmap(slice, itertools.product(ends, ends, [None, 1, 2, -1]))
    for key in *range(-5, 6), True, 2**70, 1.0, np.int8(1), slice(0, 1, 0), slice(0.5), *slices:
        assert_alike(use, key)


def test_gradients_and_writes_that_come_between():
    def differentiate():
        w, x = af.tensor([[1.0, 2.0], [3.0, 4.0]], requires_grad=True), sample(af.float32, 2, 2)
        row = x[1]
        x[1] = w[0] * 2
        y = (ops.tanh(w @ x / 9) - row * w[1]).sum()
        with af.no_grad():
            unrecorded = w * 2, w[0]
            w[...] = 0
        y.backward()
        return y, w.grad, unrecorded, w < 1

    assert_alike(differentiate)


def test_subclasses():
    class Shy(af.Tensor):
        def __radd__(self, other):
            return "mine", super().__radd__(other)

    x = sample(af.float32, 2)
    shy = Shy(x._value)
    assert exactly([x + shy, shy + x, shy * 2]) == exactly([("mine", x + x), x + x, x * 2])
    assert af.to_static(lambda x: x * 2)(shy).tolist() == [2, 4]
    with pytest.raises(TypeError, match=r"anfora\.tensor"):
        af.Tensor([1.0])
    with pytest.raises(AttributeError):
        af.Tensor.__new__(af.Tensor) + x


def test_tensors_are_pickled_hashed_and_collected():
    x = sample(af.float32, 2) + 1
    assert exactly(pickle.loads(pickle.dumps(x))) == exactly(x)
    assert {x: 1}[x] == 1
    x.grad, alive = x, weakref.ref(x)
    del x
    gc.collect()
    assert alive() is None


def test_a_long_chain_of_tensors_is_freed():
    x = sample(af.float32, 2)
    alive = weakref.ref(x)
    for _ in range(100_000):
        earlier, x = x, x + 0
        x.grad = earlier
    del x, earlier
    assert alive() is None


def test_numpy_arrays_are_borrowed_alike():
    raw = np.zeros(17, np.uint8)
    arrays = [np.ones((2, 3), dtype) for dtype in [*DTYPES, ">f4", "u8", "c8", "q", "O", "M8[s]"]]
    arrays += [np.ones(()), np.ones((0, 2)), np.ones((2, 3)).T, np.ones(4)[::2], np.ones([1] * 9)]
    arrays += [raw[1:].view("f4"), np.frombuffer(b"abcd", "i2"), np.ones((3, 1)).T]

    def borrow(array, *dtype):
        x = af.asarray(array, *dtype)
        return x, np.shares_memory(x.numpy(), array), x._is_exposed, x._is_read_only

    for array in arrays:  # naming the dtype keeps off the shortcut
        assert outcome(borrow, array) == outcome(borrow, array, array.dtype), array


def test_nothing_leaks():
    x, array = af.tensor([[1.0, 2.0]] * 2, requires_grad=True), np.ones(2, np.float32)
    plain, f = x.detach().copy(), af.to_static(lambda a, b, scale: {"y": a * b["b"] * scale})

    def work():
        for _ in range(300):
            _ = x @ x + 1, plain[0] / 2, plain[:1].sum(0), ops.stack([x] * 4), plain == 1
            f(x, scale=2.5, b={"b": array})
            for bad in np.ones(3), af.ones([3]), 10**400, "text":
                with contextlib.suppress(ValueError, OverflowError, TypeError):
                    plain + bad
        gc.collect()
        return sys.getallocatedblocks(), [*map(sys.getrefcount, (x, array, af.Tensor, af.float32))]

    work()
    (before, references), (after, references_after) = work(), work()
    assert after - before < 100
    assert references == references_after


def test_only_tiny_ops_keep_the_gil():
    tiny, column, ticks, done = af.ones([4]), af.ones([2000, 1]), [], threading.Event()
    row, interval = af.ones([2000]), sys.getswitchinterval()

    def tick():
        while not done.wait(1e-4):
            ticks.append(None)

    sys.setswitchinterval(1000)  # so that it never gets the GIL unless that is let go
    thread = threading.Thread(target=tick)
    try:
        thread.start()
        before = len(ticks)
        for _ in range(20_000):
            tiny + tiny
        assert len(ticks) == before
        assert any(column + row is not None and len(ticks) > before for _ in range(2000))
    finally:
        done.set()
        thread.join()
        sys.setswitchinterval(interval)


# Repeated calls


def is_repeat(f, *args, **kwargs):
    return "Signature.__init__" not in python_calls(lambda: f(*args, **kwargs))


def weighed(a, b=1, *rest, c=0, **named):
    leaves = [x for _, x in af._tree.leaves((a, b, c, rest, sorted(named.items())))]
    numbers = [x for x in leaves if not isinstance(x, str | None)]
    return [x * 10**i for i, x in enumerate(numbers)], [repr(x) for x in leaves if type(x) is float]


def test_calls_that_differ_are_told_apart():
    x, y, point = af.tensor([1.0, 2.0]), af.tensor([3.0, 4.0]), namedtuple("Point", "x y")
    leaf = af.tensor([5.0, 6.0], requires_grad=True)
    values = [x, y, x.astype(af.int32), x[:1], x.reshape(2, 1), leaf, leaf * 2, 1, True, 1.0, 0.0]
    values += [-0.0, 2**70, None, "a", "b", [x, y], (y, x), [[x], y], [x, [y]], {"p": x, "q": y}]
    values += [{"q": x, "p": y}, OrderedDict(p=y), point(x, 2), point(y, 3), [], (), {x: y}]
    calls = [((x, value), {}) for value in values] + [((x,), {"c": value}) for value in values]
    calls += [
        ((), dict(pairs)) for pairs in itertools.permutations(zip("abc", (x, x, y), strict=True))
    ]
    calls += [
        ((), dict(pairs)) for pairs in itertools.permutations(zip("abc", (y, x, x), strict=True))
    ]
    calls += [((x, 1, y), {"k": x, "c": y}), ((x, 1, y), {"c": x, "k": y})]
    f = af.to_static(weighed)
    with warnings.catch_warnings(action="ignore"):  # of the many signatures
        for mode, (args, kwargs) in itertools.product(
            [contextlib.nullcontext, af.no_grad], calls * 2
        ):
            with mode():
                assert exactly(f(*args, **kwargs)) == exactly(weighed(*args, **kwargs))
    f(y, c=[x, 2])
    assert is_repeat(f, x, c=[y, 2])
    assert not is_repeat(f, x, c=[y, 3])


def test_numpy_arguments_of_repeated_calls():
    def write(x):
        x[0] = x[0] + 1

    def update(x):
        x += 1
        return x

    f, g = af.to_static(write), af.to_static(update)
    whole, gaps = np.zeros(2, np.float32), np.zeros(4, np.float32)[::2]
    for _ in range(3):
        f(whole), f(gaps), g(af.zeros([2]))
        with pytest.raises(ValueError, match="read-only"):
            f(np.frombuffer(bytes(8), np.float32))
        with pytest.raises(af.ConversionError, match="NumPy argument"):
            g(whole)
    assert whole.tolist() == gaps.tolist() == [3, 0]
    assert is_repeat(f, whole)


SCALE = 2.0


def test_a_repeated_call_sees_each_change(monkeypatch):
    items, table, ordered, digits = [1.0], {"k": 1.0}, OrderedDict(k=1.0), np.ones(1)
    shift, flag, base = 0.0, af.tensor(True), af.ones([2, 2])
    row = base[0]

    class Net(nn.Module):
        gain = 1.0

        def __init__(self):
            self.fc, self.unread = nn.Linear(2, 2), 0

        def forward(self, x, power=1):
            y = self.fc(x) ** power * SCALE * self.gain * sum(items) * table["k"] * ordered["k"]
            return y * float(digits[0]) + shift + row if flag else y

    class Louder(Net):
        gain = 4.0

    def set_shift():
        nonlocal shift
        shift = 1.0

    def other(self, x):
        return x * 3

    net, x = Net(), af.tensor([[1.0, 2.0]])
    f = af.to_static(net)
    changes = [
        lambda: setattr(net, "unread", 1),
        lambda: monkeypatch.setitem(globals(), "SCALE", 3.0),
        lambda: setattr(Net, "gain", 2.0),
        lambda: setattr(net, "__class__", Louder),
        lambda: setattr(net, "gain", 3.0),
        lambda: setattr(net, "__dict__", {**vars(net), "gain": 5.0}),
        lambda: items.append(2.0),
        lambda: table.update(k=2.0),
        lambda: ordered.update(k=2.0),
        lambda: digits.fill(2),
        set_shift,
        lambda: base.__setitem__(0, 5),
        lambda: net.fc.bias.__setitem__(0, 5),
        lambda: np.from_dlpack(net.fc.weight).fill(2),
        lambda: setattr(net.fc.weight, "requires_grad", False),
        lambda: setattr(net.fc.bias, "requires_grad", False),
        lambda: setattr(net, "fc", nn.Linear(2, 2)),
        lambda: setattr(Net.forward, "__defaults__", (2,)),
        lambda: flag.__setitem__(..., False),
        lambda: setattr(Net, "forward", other),
        lambda: setattr(net, "forward", functools.partial(weighed, b=2)),
        lambda: net.forward.keywords.update(b=3),
        lambda: setattr(Net, "__call__", other),
    ]
    with warnings.catch_warnings(action="ignore"):  # of the many conversions
        for change in changes:
            for _ in range(35):  # until the weights are folded again
                f(x)
            assert is_repeat(f, x)
            change()
            for _ in range(2):
                actual, expected = f(x), net(x)
                assert_same(actual, expected)
                assert getattr(actual, "requires_grad", 0) == getattr(expected, "requires_grad", 0)


def test_repeated_calls_count_as_recent(dump):
    f, x = af.to_static(lambda x, n: x + n), af.tensor(1.0)
    f(x, 0), f(x, 1), f(x, 0), f(x, 1), f(x, 0)
    assert [programs.others["n"] for programs in f._cache.values()] == [1, 0]
    assert len(dump("parse")) == 2


def test_threads_repeat_calls_while_a_weight_changes():
    weight, wrong = af.ones([2]), []
    f = af.to_static(lambda x: x * weight)

    def call(size):
        for _ in range(500):
            if f(af.zeros([size, 2])).tolist() != [[0, 0]] * size:
                wrong.append(size)

    threads = [threading.Thread(target=call, args=[size]) for size in (1, 2, 3)]
    for thread in threads:
        thread.start()
    for value in range(200):
        weight[...] = value
        assert f(af.ones([1, 2])).tolist() == [[value, value]]
    for thread in threads:
        thread.join()
    assert not wrong


def test_a_step_updates_weights_whoever_has_their_memory():
    weights = [af.tensor([1.0, 2.0], requires_grad=True) for _ in range(5)]
    optimizer = optim.SGD(weights, lr=1)

    @af.to_static
    def step():
        optimizer.minimize(ops.stack(weights).sum())
        return weights[0] + 0

    step()
    lent, shared = weights[1].numpy(), np.from_dlpack(weights[2])
    view, copy, product = weights[3].detach(), weights[3].copy(), (weights[4] * weights[4]).sum()
    results = [step(), step()]
    assert [x.tolist() for x in (*weights, lent, shared, view)] == [[-2, -1]] * 8
    assert [x.tolist() for x in (copy, *results)] == [[0, 1], [-1, 0], [-2, -1]]
    optimizer.zero_grad()
    product.backward()
    assert weights[4].grad.tolist() == [0, 2]


def test_a_guard_notices_order_and_absence():
    holder, table, items = Deaf(), {"a": 1, "b": 1}, [None]
    holder.x = 1
    guards = [_engine.Guard([probe]) for probe in (table, items, (holder, "x"), lambda: len(items))]
    assert all(guards)
    table["a"] = table.pop("a")
    items.append(None)
    del holder.x
    assert not any(guards)


def test_a_call_keeps_a_numpy_argument_for_its_gradient():
    weight, array = af.tensor([1.0], requires_grad=True), np.ones(1, np.float32)
    f = af.to_static(lambda x: x * weight)
    results = [f(array), f(array), f(af.asarray(array)[...])]
    array[0] = 100
    sum(results).sum().backward()
    assert weight.grad.tolist() == [3]
