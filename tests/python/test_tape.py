"""Gradients of eager code."""

import anfora as af
import numpy as np
import pytest
from anfora import ops

from .checks import assert_same


def leaf(*values):
    return af.tensor(values, af.float32, requires_grad=True)


def test_gradients_gather_in_leaves():
    x, y, unused = leaf(1, 2), leaf(3), leaf(4)
    for times in 1, 2:
        (x * x * y + x.detach()).sum().backward()
        assert_same([x.grad, y.grad], [af.tensor([6.0, 12.0]) * times, af.tensor([5.0]) * times])
    assert unused.grad is None and not x.grad.requires_grad


def test_two_leaves_do_not_share_a_gradient():
    x, y = leaf(1), leaf(2)
    (x + y).backward(af.tensor([3.0]))
    x.grad[...] = 0
    assert y.grad.item() == 3


def test_a_write_does_not_change_what_the_tape_saved():
    x, k = leaf(2), af.tensor([3.0])
    y = x * k
    k[...] = 100
    y[...] = y * y
    y.backward()
    assert x.grad.item() == 36


def test_leaves_are_updated_in_place_without_gradients():
    x = alias = leaf(2)
    with af.no_grad():
        assert not (x * 2).requires_grad
        x -= 0.5
    assert x is alias and x.is_leaf and x.item() == 1.5


def test_backward_refuses_what_has_no_meaning():
    x = leaf(1, 2)
    with pytest.raises(ValueError, match=r"not of shape \(2,\)"):
        (x * 2).backward()
    with pytest.raises(RuntimeError, match="requires_grad=True"):
        af.tensor(1.0).backward()
    y = (x * x).sum()
    y.backward(retain_graph=True)
    y.backward()
    assert x.grad.numpy().tolist() == [4, 8]
    with pytest.raises(RuntimeError, match="retain_graph"):
        y.backward()


def test_grad_of_nested_arguments():
    def f(p, k, unused):
        return (p["w"] * p["b"][0] * k).sum()

    p = {"w": af.tensor([1.0, 2.0]), "b": [af.tensor(3.0)]}
    value, (dp, dunused) = af.value_and_grad(f, (0, 2))(p, 2, np.float32([1, 1]))
    assert value.item() == 18 and not dp["w"].requires_grad
    assert_same(dp, {"w": af.tensor([6.0, 6.0]), "b": [af.tensor(6.0)]})
    assert_same(dunused, af.tensor([0.0, 0.0]))


def test_higher_derivatives():
    third = af.grad(af.grad(af.grad(ops.sin)))
    assert third(0.5).item() == pytest.approx(-np.cos(0.5))
    assert af.grad(lambda x: x * af.grad(lambda y: x + y)(1.0))(5.0).item() == 1
    w = leaf(3)
    (af.grad(lambda x: (w * x * x).sum())(2.0) ** 2).backward()
    assert w.grad.item() == 96


def test_a_long_tape():
    x = y = leaf(1)
    for _ in range(5000):
        y = y + x
    y.backward()
    assert x.grad.item() == 5001
