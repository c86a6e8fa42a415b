"""Gradients through compiled functions, and within them."""

import anfora as af
import numpy as np
import pytest
from anfora import ops

from .checks import assert_same, ops_in, refused


def branches(w, x, n):
    y = x @ w
    return ops.sqrt(y).sum() if n > 1 and y.min() > 0 else (y * y.detach()).sum()


def recurrence(w, x, n):
    h, outputs = x[0], []
    for row in x:
        h = ops.tanh(h @ w + row)
        outputs.append(h)
    return (ops.stack(outputs) * x).sum() + h.sum()


def early_exit(w, x, n):
    h, kept = x[0], [x[1]]
    for i in range(n):
        h = ops.sin(h @ w) + x[i]
        if h.sum() > 1.5:
            break
        kept.append(h * kept[-1])
    return ops.stack(kept).sum() * h.sum()


def writes(w, x, n):
    out = ops.zeros((4, 2), x.dtype)
    for i in range(n):
        with af.no_grad():
            scale = w.sum()
        out[i] = out[i - 1] @ w + x[i] * scale
    return (out * out).sum()


def operators(w, x, n):
    outputs, h = af.foreach(lambda row, h: (h * row, ops.tanh(h @ w + row)), x[:n], x[0])
    more, (_, h) = af.while_loop(lambda i, h: i < n, lambda i, h: (h, (i + 1, h @ w)), (0, h))
    return outputs.sum() + more.sum() + af.cond(n > 2, h.sum, w.sum)


def arguments(n):
    rng = np.random.default_rng(n)
    w, x = (af.tensor(rng.uniform(0.1, 1, shape), requires_grad=True) for shape in [(2, 2), (4, 2)])
    return w, x, af.tensor(n)


def by_backward(f):
    def gradients(w, x, n):
        y = f(w, x, n)
        (y + 0 * w.sum() + 0 * x.sum()).backward()
        return y.detach(), (w.grad, x.grad)

    return gradients


@pytest.mark.parametrize("f", [branches, recurrence, early_exit, writes, operators])
@pytest.mark.parametrize("is_open", [False, True])
def test_every_way_gives_eagers_gradients(f, is_open):
    spec = [af.InputSpec([2, 2], "f8"), af.InputSpec([None, 2], "f8"), af.InputSpec([], "i8")]
    spec = spec if is_open else None
    static = af.to_static(f, spec)
    ways = [
        by_backward(static),
        af.to_static(by_backward(f), spec),
        af.value_and_grad(static, (0, 1)),
        af.to_static(af.value_and_grad(f, (0, 1)), spec),
    ]
    only_x = af.to_static(af.grad(f, 1), spec)
    for n in 0, 1, 4:
        expected = af.value_and_grad(f, (0, 1))(*arguments(n))
        for way in ways:
            assert_same(way(*arguments(n)), expected)
        assert_same(only_x(*arguments(n)), expected[1][1])


def test_an_untaken_branch_gives_exact_zeros():
    def f(x, y):
        return ops.log(x).sum() if x.min() > 0 else y.sum()

    args = af.tensor([0.0, -1.0]), af.tensor([2.0])
    for way in af.grad(f), af.grad(af.to_static(f)), af.to_static(af.grad(f)):
        assert way(*args).numpy().tobytes() == bytes(8)


def test_second_derivatives():
    def f(x):
        y = x
        while y < 20:
            y = y * x
        return y

    static = af.to_static(f)
    for way in af.grad(af.grad(static)), af.to_static(af.grad(af.grad(f))):
        assert way(af.tensor(3.0)).item() == 18


def test_a_compiled_function_is_one_op_whose_effects_happen_once(capsys):
    w, unused = af.tensor(2.0, requires_grad=True), af.tensor(1.0, requires_grad=True)

    @af.to_static
    def f(x):
        print("called")
        return x * w, x * unused, (x * w).detach()

    x = af.tensor(3.0)
    y, _, detached = f(x)
    x[...] = w[...] = 100
    (y * y).backward()
    assert (w.grad.item(), unused.grad, detached.requires_grad) == (36, None, False)
    assert capsys.readouterr().out == "called\n"


def make_step():
    w = af.tensor([[1.0, -1.0], [0.5, 2.0]], requires_grad=True)

    def update(loss):
        loss.backward()
        with af.no_grad():
            w[...] = w - 0.1 * w.grad
        w.grad = None

    def step(x):
        loss = ops.tanh(x @ w).sum()  # forward
        if loss > -1.5:
            update(loss)
        return loss

    return w, step


def test_a_training_step_is_one_graph(dump, irview):
    (w, step), (expected_w, expected_step) = make_step(), make_step()
    static, x, memory = af.to_static(step), af.tensor([[1.0, 0.5]]), w.numpy()
    for _ in range(30):
        assert_same(static(x), expected_step(x))
    assert_same(af.tensor(memory), expected_w)
    assert len(dump("parse")) == 1 and ops_in(dump("parse")[0])["Grad"] == 1
    assert "Grad" not in ops_in(dump("grad")[0])
    assert "# forward" in dump("grad")[0].split("Gradients")[1]


def test_training_steps_in_a_loop():
    def train(n):
        w = af.tensor([1.0, 2.0], requires_grad=True)
        for i in range(n):
            w.grad = None
            (w * w * i).sum().backward()
            with af.no_grad():
                w -= 0.01 * w.grad
        return w.detach()

    for n in 0, 5:
        assert_same(af.to_static(train)(af.tensor(n)), train(af.tensor(n)))


def test_gradients_gather_across_calls_and_trips():
    w = af.tensor([1.0, 2.0], requires_grad=True)

    @af.to_static
    def gather(x, n):
        for i in range(n):
            (w * x[i]).sum().backward()

    x = af.tensor([[1.0, 2.0], [10.0, 20.0]])
    gather(x, af.tensor(0))
    assert w.grad is None
    for n in 2, 0, 1:
        gather(x, af.tensor(n))
    assert w.grad.numpy().tolist() == [12, 24]


@refused("would go into another trip")
def test_backward_into_an_earlier_trip(x, y):
    w = af.tensor(x, requires_grad=True)
    h = w * 2
    while y > 0:
        y, h = y - 1, h * w
        h.backward(retain_graph=True)  # here


def test_backward_that_would_leave_the_function():
    x = af.tensor(1.0, requires_grad=True) * 2
    with pytest.raises(af.ConversionError, match="through 'x', which was computed outside"):
        af.to_static(lambda x: (x * x).backward())(x)
