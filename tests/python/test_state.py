"""Modules, optimizers and other objects whose state a compiled function makes or changes."""

import gc
import weakref

import anfora as af
import numpy as np
import onnxruntime
import pytest
from anfora import nn, optim

from .checks import assert_same

X = np.float32([[1, 2], [3, -4], [0, 1]])


def alike(scenario):
    """Makes a test of a scenario that takes a wrapper: to_static changes nothing in its result."""

    def test():
        results = []
        for wrap in af.to_static, lambda function: function:
            af.random.seed(0)
            results.append(scenario(wrap))
        assert_same(*results)

    return test


@alike
def test_a_position_that_is_reset(wrap):
    class Decoder(nn.Module):
        position = 0

        def forward(self, x):
            self.position += 1
            return x * self.position

    decoder, results = wrap(Decoder()), []
    for _ in range(3):
        decoder.position = 0
        results += [decoder(af.tensor(1)) for _ in range(3)]
    return results


@alike
def test_a_mode_and_a_log_that_are_changed_back(wrap):
    net, log, seen = nn.Sequential(nn.Dropout()), [], []
    evaluate, note = wrap(lambda x: net.eval()(x)), wrap(lambda x: log.append("x"))
    for _ in range(3):
        net.train()
        log.clear()
        seen.append((evaluate(af.tensor(X)), note(X), net.training, net[0].training, len(log)))
    return seen


@alike
def test_what_is_made_inside_is_made_on_each_call(wrap):
    @wrap
    def fit(x):
        z = af.zeros(2, requires_grad=True)
        optimizer = optim.Adam([z], lr=0.1)
        for _ in range(3):
            optimizer.minimize(((x - z) ** 2).sum())
        return z.detach()

    project = wrap(lambda x: nn.Linear(2, 2)(x))
    return [f(af.tensor(X)) for f in (fit, fit, project, project)]


@alike
def test_gradients_gathered_in_a_loop_and_a_rate_that_falls(wrap):
    net = nn.Linear(2, 1)
    optimizer = optim.AdamW(net.parameters(), lr=0.1)

    @wrap
    def step(x, n):
        optimizer.zero_grad()
        for i in range(n):
            net(x[i]).sum().backward()
        optimizer.step()
        if net.bias.grad is not None and n > 2:
            optimizer.lr = optimizer.lr / 2

    for n in 2, 0, 3, 1:
        step(af.tensor(X), af.tensor(n))
    return net.state_dict(), optimizer.lr


@alike
def test_results_that_are_differentiated_apart(wrap):
    first, second = nn.Linear(2, 2), nn.Linear(2, 1)
    optimizer = optim.SGD(second.parameters(), lr=0.1)

    @wrap
    def step(x):
        fake = first(x)
        optimizer.minimize(second(fake.detach()).sum())
        return fake, first(x * 2)

    for result in step(af.tensor(X)):
        result.sum().backward()
    return first.weight.grad


def test_a_static_module_follows_its_classs_overrides(tmp_path):
    class Frozen(nn.Module):
        def __init__(self):
            self.norm, self._scale = nn.BatchNorm(2), 1

        scale = property(lambda self: self._scale, lambda self, k: setattr(self, "_scale", k * 2))

        def train(self, mode=True):
            super().train(mode)
            self.norm.eval()
            return self

        def __call__(self, x):
            return super().__call__(x) * self.scale

        def forward(self, x):
            return x

    frozen = Frozen()
    static = af.to_static(frozen)
    assert static.train() is static and not frozen.norm.training
    assert not nn.Sequential(frozen).train()[0].norm.training
    static.scale = 3
    af.save(frozen, tmp_path / "m.ir", [af.InputSpec([3, 2])])
    assert static(X).tolist() == af.load(tmp_path / "m.ir")(X).tolist() == (X * 6).tolist()


def test_a_module_that_is_made_in_a_program():
    class Counter(nn.Module):
        def __init__(self):
            self.register_buffer("n", af.zeros(()))
            self.n[...] = 10

        def forward(self):
            self.n[...] += 1
            return self.n

    with af.static.Program():
        count = Counter()() + 0
    assert [af.static.Executor().run({}, [count])[0] for _ in range(2)] == [11, 12]


def test_a_trainers_other_attributes_are_not_watched(dump):
    class Trainer:
        def __init__(self):
            self.net, self.losses = nn.Linear(2, 1), []

        @af.to_static
        def loss(self, x):
            scale = getattr(self, "scale", 1)
            return self.net(x).sum() * scale + sum(w.sum() for w in self.net.parameters())

    trainer = Trainer()
    for _ in range(3):
        trainer.losses.append(trainer.loss(X).item())
    assert len(dump("parse")) == 1
    before, trainer.scale = trainer.losses[0], 0
    assert trainer.loss(X).item() != before


def test_a_counter_as_an_argument_is_warned_of():
    f = af.to_static(lambda x, step: x * step)
    with pytest.warns(RuntimeWarning, match="because 'step' differs"):
        for step in range(32):
            f(X, step)


def test_a_program_does_not_keep_its_first_arguments():
    f, x = af.to_static(lambda x: x + 1), af.ones(3)
    f(x)
    f(af.ones(3))
    kept = weakref.ref(x)
    del x
    gc.collect()
    assert kept() is None


def test_a_gradient_is_exported(tmp_path):
    af.save(af.grad(lambda x: (x**3).sum()), tmp_path / "m.onnx", [af.InputSpec([None, 2])])
    [result] = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, {"args.0": X})
    np.testing.assert_allclose(result, 3 * X**2)


def test_an_eager_loop_without_steps_needs_no_conversion():
    log = []
    outputs, total = af.foreach(lambda row, s: (log.append(row), s), af.zeros((0, 2)), 5)
    assert (outputs, total.item(), log) == ([], 5, [])
