"""Layers, optimizers and whole models against PyTorch's, eager and compiled."""

import anfora as af
import numpy as np
import pytest
from anfora import nn, optim

from .layers import CLASSES, LAYERS, MODELS, as_tensors, mlp, randomized, tensors_in, weighted_sum

pytestmark = pytest.mark.peers

MODES = pytest.mark.parametrize("wrap", [lambda f: f, af.to_static], ids=["eager", "compiled"])


@pytest.fixture(scope="module")
def torch():
    import torch

    return torch


def assert_close(ours, theirs, tolerance=1e-6):
    for a, b in zip(ours, theirs, strict=True):
        assert (a is None) == (b is None)
        if a is not None:
            np.testing.assert_allclose(
                a.numpy(), b.detach().numpy(), tolerance, tolerance, strict=True
            )


def assert_same_state(ours, theirs, tolerance=1e-6):
    assert list(ours.state_dict()) == list(theirs.state_dict())
    assert_close(ours.state_dict().values(), theirs.state_dict().values(), tolerance)


def cosines(shape):
    return np.cos(np.arange(np.prod(shape)) + 1.0).reshape(shape)


def copy_state(ours, theirs):
    from safetensors.torch import load_file

    af.save_checkpoint(ours, "ours.safetensors")
    theirs.load_state_dict(load_file("ours.safetensors"))


@MODES
@pytest.mark.parametrize("case", LAYERS)
def test_layer(torch, case, wrap):
    name, args, options, inputs, call = case
    ours = getattr(nn, name)(*args, **options)
    options = {k: torch.tensor(v) if k == "weight" else v for k, v in options.items()}
    theirs = getattr(torch.nn, name)(*args, **options).double()
    copy_state(randomized(ours), theirs)
    assert [name for name, _ in ours.named_parameters()] == [*dict(theirs.named_parameters())]

    ours = wrap(ours)
    for is_training in True, True, False:
        found = []
        for layer, make in (ours, af.tensor), (theirs, torch.tensor):
            given, keywords = as_tensors((inputs, call), make)
            layer.train(is_training).zero_grad()
            outputs = layer(*given, **keywords)
            weighted_sum(outputs, lambda y, make=make: make(cosines(y.shape))).backward()
            leaves = [*tensors_in(given), *layer.parameters()]
            found.append([*tensors_in(outputs), *(x.grad for x in leaves)])
        assert_close(*found)
        assert_same_state(ours, theirs)


def train_both(torch, wrap, build, name, options, *, is_wide):
    from safetensors.torch import save_file

    torch.manual_seed(0)
    (ours, x), (theirs, _) = build(nn), build(torch.nn)
    if is_wide:
        ours, theirs = randomized(ours), theirs.double()
    elif x.dtype.kind == "f":
        x = x.astype(np.float32)
    save_file(theirs.state_dict(), "theirs.safetensors")
    ours.load_state_dict(af.load_checkpoint("theirs.safetensors"))
    our_optimizer = getattr(optim, name)(ours.parameters(), **options)
    their_optimizer = getattr(torch.optim, name)(theirs.parameters(), **options)

    @wrap
    def step(x, y):
        logits = ours(x)
        loss = nn.functional.cross_entropy(logits, y)
        our_optimizer.minimize(loss)
        return logits, loss, [weight.grad for weight in ours.parameters()]

    tolerance = 1e-6 if is_wide else 1e-4
    for _ in range(6):
        logits = theirs(torch.tensor(x))
        loss = torch.nn.functional.cross_entropy(logits, torch.tensor(CLASSES))
        their_optimizer.zero_grad()
        loss.backward()
        expected = [logits, loss, *(weight.grad.clone() for weight in theirs.parameters())]
        their_optimizer.step()
        assert_close(tensors_in(step(af.tensor(x), af.tensor(CLASSES))), expected, tolerance)
        assert_same_state(ours, theirs, tolerance)
        our_optimizer.lr *= 0.8
        their_optimizer.param_groups[0]["lr"] *= 0.8
    assert_close([wrap(ours.eval())(af.tensor(x))], [theirs.eval()(torch.tensor(x))], tolerance)


@MODES
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("SGD", {}),
        ("SGD", {"lr": 0.1, "momentum": 0.9, "weight_decay": 0.1}),
        ("SGD", {"lr": 0.1, "momentum": 0.5, "nesterov": True}),
        ("Adam", {}),
        ("Adam", {"lr": 0.05, "betas": (0.5, 0.7), "eps": 1e-3, "weight_decay": 0.1}),
        ("AdamW", {"lr": 0.05}),
    ],
    ids=str,
)
def test_optimizer(torch, wrap, name, options):
    train_both(torch, wrap, mlp, name, options, is_wide=True)


@MODES
@pytest.mark.parametrize("build", MODELS)
def test_model(torch, wrap, build):
    train_both(torch, wrap, build, "SGD", {"lr": 0.1, "momentum": 0.9}, is_wide=False)
    train_both(torch, wrap, build, "AdamW", {"lr": 0.01}, is_wide=True)
