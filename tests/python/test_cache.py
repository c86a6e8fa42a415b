"""When a static function is converted again, and when it is not."""

import array
import collections
import importlib
import re
import sys
import textwrap
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from types import MappingProxyType, ModuleType, SimpleNamespace

import anfora as af
import numpy as np
import pytest
from anfora import nn, ops

from .checks import assert_same

ONE = af.tensor(1.0)
SCALE = 2
settings = ModuleType("settings")


def scaled(x):
    return x * SCALE


def test_signatures_are_compared_by_equality(dump):
    def f(x, axis):
        return ops.sum(x, axis)

    static, x = af.to_static(f), af.tensor([[1.0, 2.0], [3.0, 5.0]])
    assert hash(-1) == hash(-2)
    for axis in -1, -2, -1:
        assert_same(static(x, axis), f(x, axis))
    static(axis=-2, x=x.numpy() * 2)
    assert len(dump("parse")) == 2
    assert_same(static(x.astype(af.int32), -1), f(x.astype(af.int32), -1))


def test_equal_numbers_of_other_types_or_signs_differ():
    def f(x, k):
        return x * k, 1 / (x * k)

    static = af.to_static(f)
    for k in 1, 1.0, True, 0.0, -0.0:
        assert_same(static(af.tensor(3), k), f(af.tensor(3), k))


def test_globals_of_callees(monkeypatch):
    static = af.to_static(lambda x: scaled(x) + settings.shift)
    monkeypatch.setattr(settings, "shift", 0, raising=False)
    assert static(ONE).item() == 2
    monkeypatch.setitem(globals(), "SCALE", 5)
    assert static(ONE).item() == 5
    settings.shift = 10
    assert static(ONE).item() == 15
    monkeypatch.setitem(globals(), "scaled", ops.neg)
    assert static(ONE).item() == 9


def test_closure_variables_and_their_contents():
    k, table, array = 1, {"items": [10]}, np.float32([100])

    def f(x):
        return x * k + sum(table["items"]) + array

    static = af.to_static(f)
    assert static(ONE).item() == 111
    k = 2
    assert static(ONE).item() == 112
    table["items"].append(10)
    assert static(ONE).item() == 122
    array[0] = 200
    assert static(ONE).item() == 222


@pytest.mark.parametrize(
    "statement",
    [
        "import shop.prices; k = shop.prices.scale",
        "import shop.prices as prices; k = prices.scale",
        "from shop.prices import scale as k",
        "from . import prices; k = prices.scale",
        "from .prices import scale as k",
    ],
)
def test_imports_inside_the_function(statement, tmp_path, monkeypatch):
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop/prices.py").write_text("scale = 2")
    (tmp_path / "shop/model.py").write_text(f"def f(x):\n    {statement}\n    return x * k")
    monkeypatch.syspath_prepend(tmp_path)
    try:
        static = af.to_static(importlib.import_module("shop.model").f)
        for scale in 2, 3, 4:
            assert static(ONE).item() == scale
            sys.modules["shop.prices"].scale += 1
    finally:
        for name in "shop", "shop.model", "shop.prices":
            sys.modules.pop(name, None)


def test_globals_read_by_a_computed_name():
    scope = {"ONE": ONE, "K1": 2}
    exec("def read(i): return globals()[f'K{i}']", scope)
    read = scope["read"]
    static = af.to_static(lambda x: x * read(1))
    assert static(ONE).item() == 2
    scope["K1"] = 3
    assert static(ONE).item() == 3


@pytest.mark.parametrize("mapping", [dict, collections.OrderedDict, collections.UserDict])
@pytest.mark.parametrize(
    ("show", "read"),
    [
        (lambda d: d, lambda d: d["a"]),
        (collections.ChainMap, lambda d: d["a"]),
        (MappingProxyType, lambda d: d["a"]),
        (lambda d: d.values(), sum),
        (lambda d: d.items(), lambda items: dict(items)["a"]),
    ],
)
def test_mappings_and_their_views(mapping, show, read, dump):
    table = mapping(a=2)
    shown = show(table)
    static = af.to_static(lambda x: x * read(shown))
    for value in 2, 2, 3, 3:
        table["a"] = value
        assert static(ONE).item() == value
    assert len(dump("parse")) == 2


@pytest.mark.parametrize(
    "items",
    [
        collections.UserList([0, 0]),
        array.array("i", [0, 0]),
        bytearray(2),
        memoryview(bytearray(2)),
        np.zeros(100_000)[::-3],
        np.zeros(2, object),
        np.zeros(2, "m8"),
        np.ma.zeros(2),
    ],
    ids=lambda items: type(items).__name__,
)
def test_sequences_and_arrays(items, dump):
    static = af.to_static(lambda x: x * int(items[-1]))
    for value in 2, 2, 3, 3:
        items[-1] = value
        assert static(ONE).item() == value
    assert len(dump("parse")) == 2


def test_watched_arrays_are_not_copied():
    big = np.zeros((2000, 1000))
    data = SimpleNamespace(k=2, whole=big, turned=big.T, scattered=big[:, ::2])
    static = af.to_static(lambda x, name: x * getattr(data, name))
    tracemalloc.start()
    try:
        assert [static(ONE, "k").item() for _ in range(2)] == [2, 2]
        assert tracemalloc.get_traced_memory()[1] < big.nbytes / 4
    finally:
        tracemalloc.stop()


def test_attributes_of_every_kind(dump):
    @dataclass(slots=True)
    class Options:
        shift: int = 0

    class Net(nn.Module):
        factor = 2

        def __init__(self):
            self.options, self.hidden, self.n_calls = Options(), 0, 0

        @property
        def extra(self):
            return self.hidden

        def forward(self, x):
            return x * self.factor + self.options.shift + self.extra

    net = Net()
    static = af.to_static(net)
    changes = (Net, "factor"), (net, "factor"), (net.options, "shift"), (net, "hidden")
    for value, (owner, name) in enumerate(changes, start=3):
        static(ONE)
        setattr(owner, name, value)
        assert_same(static(ONE), net(ONE))
    net.n_calls += 1
    static(ONE)
    assert len(dump("parse")) == 5


def test_a_function_that_changes_what_it_reads_is_converted_each_time():
    class Counter(nn.Module):
        n = 0

        def forward(self, x):
            self.n += 1
            return x * self.n

    static = af.to_static(Counter())
    with pytest.warns(RuntimeWarning, match="because 'self.n' has changed"):
        assert [static(ONE).item() for _ in range(12)] == list(range(1, 13))


def test_dynamic_dimensions_share_a_program(dump):
    def f(x):
        rows = x.reshape(x.shape[0], 2, -1).sum(-1) / x.shape[0]
        return rows * 2 if x.shape[0] > 2 else rows, x.shape, af.tensor(x.shape[0])

    static = af.to_static(input_spec=[af.InputSpec([None, 10], af.float32)])(f)
    for n in 1, 3, 7:
        x = af.tensor(np.arange(n * 10).reshape(n, 10), af.float32)
        assert_same(static(x), f(x))
    assert len(dump("parse")) == 1


def test_dynamic_dimensions_are_independent(dump):
    static = af.to_static(lambda d: d[1].sum() + d["1"].sum(), [af.InputSpec([None, None])] * 2)
    assert static({1: np.ones((1, 2), "f"), "1": np.ones((3, 4), "f")}).item() == 14
    assert len(set(re.findall(r"d\.1\.\w+", dump("parse")[0]))) == 4


def test_inputs_must_fit_their_spec():
    static = af.to_static(lambda x, y=1: x * y, input_spec=[af.InputSpec([None, 2])])
    for x in np.zeros((1, 3), np.float32), np.zeros(2, np.float32), np.zeros((1, 2)):
        with pytest.raises(ValueError, match="'x' is .* but its InputSpec asks for"):
            static(x)
    with pytest.raises(ValueError, match="it has 1 for 2"):
        static(ONE, ONE)
    with pytest.raises(ValueError, match="None for any size"):
        af.InputSpec([-1])


def test_threads_share_one_program(dump):
    static = af.to_static(lambda x: x * 2 if x > 20 else -x)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda i: static(af.tensor(i)).item(), range(200)))
    assert results == [i * 2 if i > 20 else -i for i in range(200)]
    assert len(dump("parse")) == 1


def test_a_result_outlives_later_calls():
    static = af.to_static(lambda x: x + 1)
    first = static(ONE).numpy()
    static(af.tensor(5.0))
    del static
    assert first == 2


def test_an_installed_package_is_watched_as_far_as_it_is_used(tmp_path, monkeypatch, dump):
    folder = tmp_path / "site-packages"
    folder.mkdir()
    source = """
        import itertools
        SCALE, counter = 2, itertools.count()
        def scaled(x): return x * SCALE
        def unused(): return next(counter)
        class Config:
            _offset = 1
            offset = property(lambda self: self._offset)
    """
    (folder / "installed_for_a_test.py").write_text(textwrap.dedent(source))
    monkeypatch.syspath_prepend(folder)
    package = importlib.import_module("installed_for_a_test")
    config, x = package.Config(), af.tensor(1)
    f = af.to_static(lambda x: package.scaled(x) + config.offset if config else package.unused())
    assert [f(x).item(), f(x).item(), len(dump("parse"))] == [3, 3, 1]
    package.SCALE = 5
    assert f(x).item() == 6
    config._offset = 10
    assert f(x).item() == 15
