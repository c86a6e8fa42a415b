"""The rule of to_static: it gives eager's answer, or refuses with the user's line."""

import re
from collections import Counter
from pathlib import Path

import anfora as af
import numpy as np
import pytest


def assert_same(actual, expected):
    assert type(actual) is type(expected)
    if isinstance(expected, af.Tensor):
        np.testing.assert_allclose(actual.numpy(), expected.numpy(), rtol=1e-5, atol=1e-6)
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    elif isinstance(expected, dict):
        assert_same(list(actual.items()), list(expected.items()))
    elif isinstance(expected, tuple | list):
        for pair in zip(actual, expected, strict=True):
            assert_same(*pair)
    else:
        assert actual == expected


def agrees(function):
    """Makes a test of a function of two scalars: static and eager agree, whatever their signs."""

    def test(dump):
        static = af.to_static(function)
        for x in -2.0, 0.0, 0.5, 3.0:
            for y in -1.0, 0.0, 2.0:
                args = af.tensor(x), af.tensor(y)
                assert_same(static(*args), function(*args))
        assert len(dump("parse")) == 1

    return test


def cited_lines(error):
    """The lines that a message cites, read from their files."""
    places = re.findall(r"^  at (.+?):(\d+)", str(error), re.MULTILINE)
    return [Path(file).read_text().splitlines()[int(line) - 1] for file, line in places]


def refused(message, kind=af.ConversionError):
    """Makes a test of a function of two scalars: it is refused at its line marked `# here`."""

    def decorate(function):
        def test():
            with pytest.raises(kind, match=message) as caught:
                af.to_static(function)(af.tensor(1.0), af.tensor(2.0))
            assert cited_lines(caught.value)[0].endswith("# here"), caught.value

        return test

    return decorate


def agrees_in_loops(function):
    """Makes a test of a function of a count and a matrix, of known and of open size."""

    def test():
        spec = [af.InputSpec([], af.int64), af.InputSpec([None, 2])]
        for static in af.to_static(function), af.to_static(function, spec):
            for n in 0, 1, 2, 5:
                for rows in 5, 7:
                    x = np.sin(np.arange(rows * 2, dtype=np.float32) + n).reshape(rows, 2)
                    given, expected = [(af.tensor(n), af.tensor(x)) for _ in range(2)]
                    assert_same(static(*given), function(*expected))
                    assert_same(given, expected)

    return test


def ops_in(text):
    """How often each op stands in a snapshot."""
    return Counter(re.findall(r"\) = (\w+)\(", text))
