"""Optimizers against their formulas, and training steps compiled against eager."""

from functools import partial

import anfora as af
import numpy as np
import pytest
from anfora import nn, optim

from .checks import assert_same
from .layers import CLASSES, MODELS, ROWS, mlp, randomized

START = np.array([1.0, -2.0, 0.5])


def descend(optimizer, **options):
    """Where three steps down the sum of cubes lead."""
    weight = nn.Parameter(START)
    optimizer = optimizer([weight], lr=0.1, **options)
    for _ in range(3):
        optimizer.minimize((weight**3).sum())
    return weight.numpy()


@pytest.mark.parametrize(("momentum", "nesterov"), [(0, False), (0.9, False), (0.5, True)])
def test_sgd(momentum, nesterov):
    w, velocity = START, 0
    for _ in range(3):
        gradient = 3 * w**2 + 0.2 * w
        velocity = momentum * velocity + gradient
        w = w - 0.1 * (gradient + momentum * velocity if nesterov else velocity)
    actual = descend(optim.SGD, momentum=momentum, nesterov=nesterov, weight_decay=0.2)
    np.testing.assert_allclose(actual, w, rtol=1e-12)


@pytest.mark.parametrize(
    ("optimizer", "inner", "outer"), [(optim.Adam, 0.2, 0), (optim.AdamW, 0, 0.2)]
)
def test_adam(optimizer, inner, outer):
    w, m, v = START, 0, 0
    for t in 1, 2, 3:
        gradient = 3 * w**2 + inner * w
        m, v = 0.9 * m + 0.1 * gradient, 0.999 * v + 0.001 * gradient**2
        w = w - 0.1 * (outer * w + m / (1 - 0.9**t) / (np.sqrt(v / (1 - 0.999**t)) + 1e-8))
    np.testing.assert_allclose(descend(optimizer, weight_decay=0.2), w, rtol=1e-10)


def test_a_parameter_without_a_gradient_sits_the_step_out():
    used, idle, frozen = nn.Parameter(1.0), nn.Parameter(1.0), af.tensor(1.0)
    optimizer = optim.AdamW([used, idle, frozen], lr=0.5)
    optimizer.minimize(used * frozen)
    assert used < 1 and idle == frozen == 1
    first = used.item()
    optimizer.minimize(idle * frozen)
    assert used == first == idle


def training(build, make_optimizer=optim.Adam):
    model, x = build(nn)
    optimizer = make_optimizer(randomized(model).parameters(), lr=0.02)

    def step(x=x, classes=CLASSES):
        loss = nn.functional.cross_entropy(model(x), classes)
        optimizer.minimize(loss)
        return loss

    return model, optimizer, step


def with_dropout(nn):
    model, x = mlp(nn)
    return model.extend([nn.BatchNorm1d(4, momentum=None), nn.Dropout(0.25)]), x


@pytest.mark.parametrize("is_open", [False, True], ids=["fixed", "open"])
@pytest.mark.parametrize(
    ("build", "make_optimizer"),
    [
        *((build, partial(optim.Adam, eps=1e-4)) for build in MODELS),
        (with_dropout, partial(optim.AdamW, eps=1e-4)),
        (with_dropout, partial(optim.SGD, momentum=0.9, nesterov=True, weight_decay=0.1)),
    ],
    ids=lambda x: getattr(x, "func", x).__name__,
)
def test_a_compiled_step_trains_alike_under_a_schedule(build, make_optimizer, is_open, dump):
    data, runs = (build(nn)[1], CLASSES), []
    specs = [af.InputSpec([None, *x.shape[1:]], x.dtype) for x in data] if is_open else None
    for wrap in (lambda step: step), partial(af.to_static, input_spec=specs):
        af.random.seed(0)
        model, optimizer, step = training(build, make_optimizer)
        step, losses = wrap(step), []
        for size in 5, 3, 5, 3:
            losses.append(step(*(x[: size if is_open else 5] for x in data)))
            optimizer.lr *= 0.5
        runs.append([losses, model.state_dict(), optimizer.state_dict()])
        assert losses[2] != losses[0]
    assert_same(*runs)
    assert len(dump("parse")) == 1


def one_step_for_all_batches(model, optimizer, step, batches, classes):
    def read(x, states):
        return nn.functional.cross_entropy(model(x), classes), states

    optimizer.minimize(af.foreach(read, batches, [])[0].sum())


def a_step_for_each_batch(model, optimizer, step, batches, classes):
    for x in batches:
        step(x, classes)


@pytest.mark.parametrize("train", [one_step_for_all_batches, a_step_for_each_batch])
def test_statistics_draws_and_updates_in_a_compiled_loop(train):
    batches, runs = np.stack([ROWS, -ROWS, ROWS[::-1]]), []
    specs = [af.InputSpec([None, None, 4], af.float64), af.InputSpec([None], af.int64)]
    for function in train, af.to_static(train, specs):
        af.random.seed(0)
        model, optimizer, step = training(with_dropout, partial(optim.Adam, eps=1e-4))
        function(model, optimizer, step, batches, CLASSES)
        runs.append([model.state_dict(), optimizer.state_dict()])
    assert_same(*runs)


def test_a_program_trains_alike():
    runs = []
    for is_program in False, True:
        af.random.seed(0)
        model, optimizer, step = training(with_dropout, partial(optim.Adam, eps=1e-4))
        if is_program:
            with af.static.Program():
                loss = step(af.static.data("x", [None, 4], af.float64))
            step = partial(af.static.Executor().run, {"x": ROWS}, [loss])
        for _ in range(3):
            step()
            optimizer.lr *= 0.5
        runs.append([model.state_dict(), optimizer.state_dict()])
    assert_same(*runs)


def test_training_resumes_from_checkpoints():
    model, optimizer, step = training(mlp)
    optimizer.lr = 0.05
    step()
    af.save_checkpoint(model, "model.safetensors")
    af.save_checkpoint(optimizer, "optimizer.safetensors")
    expected = [step().item() for _ in range(3)]

    model, optimizer, step = training(mlp)
    model.load_state_dict(af.load_checkpoint("model.safetensors"))
    optimizer.load_state_dict(af.load_checkpoint("optimizer.safetensors"))
    assert [step().item() for _ in range(3)] == expected


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda w: optim.SGD([]), ValueError, "no parameters"),
        (lambda w: optim.SGD(w), TypeError, "list of tensors"),
        (lambda w: optim.SGD([{"params": [w]}]), TypeError, "an optimizer each"),
        (lambda w: optim.SGD([w, w]), ValueError, "listed twice"),
        (lambda w: optim.SGD([w * 2]), ValueError, "computed from other"),
        (lambda w: optim.SGD([w], nesterov=True), ValueError, "needs a momentum"),
        (lambda w: optim.SGD([w], dampening=0.5), TypeError, "dampening"),
        (lambda w: optim.Adam([w], lr=-1), ValueError, "lr must be at least 0"),
        (lambda w: optim.Adam([w], betas=(0.9, 1)), ValueError, "below 1"),
        (lambda w: setattr(optim.Adam([w]), "lr", np.nan), ValueError, "not nan"),
        (lambda w: setattr(optim.Adam([w]), "eps", 1), AttributeError, "can't be changed"),
    ],
)
def test_bad_arguments(call, kind, message):
    with pytest.raises(kind, match=message):
        call(nn.Parameter(START))
