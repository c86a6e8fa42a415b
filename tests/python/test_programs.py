"""Explicit programs, and saved models."""

import anfora as af
import numpy as np
import onnx
import onnxruntime
import pytest
from anfora import nn, ops

from .checks import assert_same

X = np.float32([[1, 2], [3, -4], [0, 1]])


def test_a_program_trains_and_its_clone_does_not():
    def build(x, y):
        w = af.tensor([0.5, 0.5], requires_grad=True)
        return w, x @ w, lambda guess: ((guess - y) ** 2).mean()

    with af.static.Program() as program:
        w, guess, loss_of = build(af.static.data("x", [None, 2]), af.static.data("y", [None]))
        test = program.clone()
        loss = loss_of(guess)
        loss.backward()
        w[...] = w - 0.05 * w.grad
        w.grad = None

    executor, y = af.static.Executor(), X @ np.float32([2, -1])
    losses = [executor.run(program, {"x": X, "y": y}, [loss])[0] for _ in range(300)]
    assert losses[0] == pytest.approx(((X.sum(1) / 2 - y) ** 2).mean()) and losses[-1] < 1e-6
    trained = w.numpy().copy()
    guessed, weights = executor.run(test, feed={"x": [[1, 1]]}, fetch_list=[guess, w])
    np.testing.assert_allclose(guessed, [1], rtol=1e-3)
    assert weights.tolist() == w.numpy().tolist() == trained.tolist()


def test_a_program_with_control_flow_and_layers():
    class Net(nn.Module):
        def forward(self, x):
            while x.sum() < 100:
                x = abs(x) * 2
            return af.foreach(lambda row, s: (s, s + row), x, x[0])[0]

    with af.static.Program():
        y = Net()(af.static.data("x", [None, 2]))
    [value] = af.static.Executor("cpu").run({"x": X}, [y])
    np.testing.assert_array_equal(value, Net()(af.tensor(X)).numpy())


@pytest.mark.parametrize(
    ("feed", "message"),
    [
        ({}, "'x' must be fed"),
        ({"x": X, "z": X}, "there is no input 'z'; the inputs are x"),
        ({"x": X.T}, r"'x' is float32 of shape \(2, 3\)"),
    ],
)
def test_bad_feeds(feed, message):
    with af.static.Program() as program:
        y = af.static.data("x", [None, 2]) * 2
    with pytest.raises(ValueError, match=message):
        af.static.Executor().run(program, feed, [y])


class Looping(nn.Module):
    def __init__(self):
        self.fc = nn.Linear(2, 2)

    def forward(self, x, n):
        h, kept = x * 1, [x.sum(0)]
        for i in range(n):
            h = ops.tanh(self.fc(h))
            if h.sum() < -100:
                break
            kept.append(h[0] * i)
        rows, _ = af.foreach(lambda row, s: (s + row, s * 2), h, x[0])
        return rows if n > 1 else -rows, ops.stack(kept)


SPEC = [af.InputSpec([None, 2]), af.InputSpec([], af.int64)]


@pytest.mark.parametrize("path", ["my model.ir", "模型.onnx"])
def test_a_saved_model_keeps_control_flow_and_open_sizes(path):
    net = Looping()
    af.save(af.to_static(net, SPEC), path)
    runs = [af.load(path)]
    if path.endswith(".onnx"):
        onnx.checker.check_model(path, full_check=True)
        session = onnxruntime.InferenceSession(path)
        runs.append(lambda x, n: tuple(map(af.tensor, session.run(None, {"x": x, "n": n}))))
    for x, n in (X, 0), (X[:1], 3), (X, 2):
        for run in runs:
            assert_same(run(x, np.array(n)), net(af.tensor(x), af.tensor(n)))


def test_what_save_takes_its_inputs_from():
    class Net(nn.Module):
        @af.to_static
        def forward(self, x, k=2):
            return x * k

    net = Net()
    with pytest.raises(ValueError, match="give input_spec, or call the function first"):
        af.save(net, "m.ir")
    net(X, 3)
    for target, spec, k in (net, None, 3), (net.forward, None, 3), (net, SPEC[:1], 3):
        af.save(target, "m.ir", spec)
        assert_same(af.load("m.ir")(X), af.tensor(X * k))
    with pytest.raises(NotImplementedError, match="only .ir and .onnx"):
        af.save(net, "m.pt")


def test_a_model_that_changes_its_state_is_not_saved():
    count = af.tensor(0.0)

    def f(x):
        count[...] = count + x.sum()

    with pytest.raises(ValueError, match="can't change 'count'"):
        af.save(f, "m.ir", SPEC[:1])
