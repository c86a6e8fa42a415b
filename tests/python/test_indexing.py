"""Indexing and assignment, against NumPy."""

import anfora as af
import numpy as np
import pytest
from anfora import _tree

from .checks import cited_lines


def assert_equal(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    np.testing.assert_array_equal(actual.numpy(), expected)


def random_part(rng, sizes):
    """One part of an index for the first of these axes, and how many of them it takes."""
    kind = rng.choice(["int", "slice", "slice", "none", "array", "list", "mask", "flag"])
    if kind == "flag" and rng.random() < 0.5:
        return bool(rng.random() < 0.8), 0
    if not sizes or kind == "none":
        return None, 0
    if kind == "mask":
        n = rng.integers(1, len(sizes) + 1)
        return rng.random(sizes[:n]) < 0.6, n
    if kind in ("slice", "flag") or sizes[0] == 0:
        start, stop = (None if rng.random() < 0.4 else int(rng.integers(-6, 7)) for _ in "ab")
        return slice(start, stop, [None, None, 1, 2, -1, -2, 5][rng.integers(7)]), 1
    shape = [(2,), (1,), (3, 1), (1, 2), (0,)][rng.integers(5)] if kind != "int" else ()
    places = rng.integers(-sizes[0], sizes[0], shape)
    return (places if kind == "array" else places.tolist()), 1


def random_case(rng):
    """An array, and an index that NumPy takes for it."""
    shape = tuple(rng.choice(5, rng.integers(5), p=[0.04, 0.16, 0.3, 0.3, 0.2]).tolist())
    array = rng.permutation(int(np.prod(shape))).astype(np.float64).reshape(shape)
    while True:
        index, sizes, has_ellipsis = [], shape, False
        while rng.random() < 0.75 and len(index) < 4:
            if not has_ellipsis and rng.random() < 0.15:
                part, n, has_ellipsis = ..., rng.integers(len(sizes) + 1), True
            else:
                part, n = random_part(rng, sizes)
            index.append(part)
            sizes = sizes[n:]
        index += [slice(None)] * len(sizes) * has_ellipsis
        try:
            if array[tuple(index)].ndim <= 7:
                return array, tuple(index)
        except IndexError:
            with pytest.raises(IndexError):
                af.tensor(array)[tuple(index)]


def random_value(rng, shape):
    shape = [1 if rng.random() < 0.2 else size for size in shape][rng.integers(len(shape) + 1) :]
    return -rng.random(shape)


def with_tensors(index):
    def convert(part):
        if isinstance(part, slice):
            return slice(*map(convert, (part.start, part.stop, part.step)))
        if part is None or part is ...:
            return part
        return af.tensor(part, None if np.size(part) or hasattr(part, "dtype") else af.int64)

    return tuple(map(convert, index))


@pytest.mark.parametrize("convert", [tuple, with_tensors])
def test_random_reads_and_writes(convert):
    rng = np.random.default_rng(0)
    for _ in range(400):
        array, index = random_case(rng)
        x, key = af.tensor(array), convert(index)
        part, expected = x[key], array[index]
        assert_equal(part, expected)

        value = random_value(rng, expected.shape)
        recorded = af.tensor(array, requires_grad=True).copy()  # so it is written with ops
        array[index] = x[key] = recorded[key] = value
        assert_equal(x, array)
        assert_equal(recorded, array)
        assert_equal(part, expected)  # a view has changed, and a copy has not


def test_random_gradients():
    rng = np.random.default_rng(1)
    for _ in range(150):
        array, index = random_case(rng)
        places = np.arange(array.size).reshape(array.shape)[index]
        weights = rng.random(places.shape)
        expected = np.bincount(places.ravel(), weights.ravel(), array.size).reshape(array.shape)
        x = af.tensor(array, requires_grad=True)
        (x[index] * weights).sum().backward()
        np.testing.assert_allclose(x.grad.numpy(), expected)
        if len(np.unique(places)) < places.size:
            continue

        x, value = af.tensor(array, requires_grad=True), af.tensor(weights, requires_grad=True)
        y = x.copy()
        y[index] = value
        (y * array).sum().backward()
        assert_equal(value.grad, array[index])
        array[index] = 0
        assert_equal(af.zeros_like(x) if x.grad is None else x.grad, array)


@pytest.mark.parametrize("is_recorded", [False, True])
def test_views_of_views_and_overlap(is_recorded):
    def scramble(x):
        x[1:] = x[:-1]
        x[:, ::-1] = x
        row = x.T[1]
        row[::2] += 100
        x.reshape(2, 2, 4)[1].swapaxes(0, 1)[None].squeeze(0)[-1] = row[1:3]
        x[0, 0], x[0, 1] = x[0, 1], x[0, 0]
        x[x > 105] *= 2
        x[[0, 0], 3] += 1
        x.flatten()[0] = x[[1]][0] = -1
        for line in x:
            line[2] -= line[0]
        return x, row

    array = np.arange(16.0).reshape(4, 4)
    results = scramble(af.tensor(array, requires_grad=is_recorded).copy())
    for pair in zip(results, scramble(array), strict=True):
        assert_equal(*pair)


def test_a_view_keeps_the_index_that_it_was_made_with():
    x, i = af.tensor([[1, 2], [3, 4]]), af.tensor(0)
    row, rows = x[i], x[i:]
    i[...] = 1
    x[...] *= 10
    assert (row.tolist(), rows.shape) == ([10, 20], (2, 2))


def test_values_are_cast():
    x, y = af.zeros(3, af.int8), af.zeros(2, af.float64)
    x[0], x[1:] = 2.9, af.tensor([[[True, False]]])
    y[:] = [0.1, 0.2]
    assert (x.tolist(), y.tolist()) == ([2, 1, 0], [0.1, 0.2])
    assert x[[x[2], 1]].tolist() == [2, 1]
    assert 2 in x and 3 not in x


@pytest.mark.parametrize(
    ("index", "kind", "message"),
    [
        (2, IndexError, "index 2 is out of range for axis 0 of size 2"),
        ((0, [1, -4]), IndexError, "index -4 is out of range for axis 1 of size 3"),
        (10**30, IndexError, "out of range"),
        (af.tensor(5), IndexError, "5"),
        ((0, af.tensor([0, 5])), IndexError, "5"),
        ((0, 0, 0), IndexError, "names 3 axes, but the tensor has 2"),
        ((..., ...), IndexError, "one ellipsis"),
        (1.0, IndexError, "not of float64"),
        ("a", IndexError, "an index is made of"),
        ([True], IndexError, r"mask of shape \(1,\) does not fit"),
        (([0, 1], [0, 1, 2]), IndexError, "must broadcast"),
        (slice(None, None, 0), ValueError, "step can't be 0"),
        (slice(0.5), TypeError, "must be an integer, not float"),
    ],
    ids=repr,
)
def test_bad_indexes(index, kind, message):
    for x in af.zeros((2, 3)), af.zeros((2, 3), requires_grad=True).copy():
        with pytest.raises(kind, match=message) as caught:
            x[index]  # here
        assert cited_lines(caught.value)[0].endswith("# here")
        with pytest.raises(kind, match=message):
            x[index] = 1
        assert not x.any()


@pytest.mark.parametrize("index", [0, (slice(None), slice(1)), af.tensor([True, False])], ids=repr)
def test_a_value_that_does_not_fit(index):
    for x in af.zeros((2, 3)), af.zeros((2, 3), requires_grad=True).copy():
        with pytest.raises(ValueError, match=r"\(2, 3\) can't be broadcast"):
            x[index] = af.ones((2, 3))


@pytest.mark.parametrize("is_open", [False, True])
def test_random_compiled_reads_and_writes(is_open):
    def read_and_write(x, index, value):
        y = x.copy()
        y[index] = value
        return x[index], y

    def with_bounds(x, parts, value):
        """A slice can't be an argument, so it comes as a dict."""
        index = [slice(*part.values()) if isinstance(part, dict) else part for part in parts]
        return read_and_write(x, tuple(index), value)

    rng = np.random.default_rng(2)
    for turn in range(60):
        array, index = random_case(rng)
        value = np.asarray(random_value(rng, array[index].shape))
        parts = [
            dict(enumerate([part.start, part.stop, part.step])) if isinstance(part, slice) else part
            for part in (with_tensors(index) if turn % 2 else index)
        ]
        args = array, parts, value
        inputs = [x for _, x in _tree.leaves(args) if isinstance(x, af.Tensor | np.ndarray)]
        specs = [af.InputSpec([None] * x.ndim if is_open else x.shape, x.dtype) for x in inputs]
        actual = af.to_static(with_bounds, specs)(*args)
        for pair in zip(actual, read_and_write(array, index, value), strict=True):
            assert_equal(*pair)
