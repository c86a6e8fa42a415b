"""A module's state: naming it, loading it in place, and keeping it in files."""

import errno
from pathlib import Path

import anfora as af
import numpy as np
import pytest
from anfora import nn, optim

from .checks import assert_same

FIXTURE = Path(__file__).parent.parent / "fixtures" / "checkpoint.safetensors"


def network():
    return nn.Sequential(nn.Linear(2, 3), nn.BatchNorm1d(3))


def test_buffers_are_no_parameters():
    net = nn.ModuleList([network()])
    net.register_buffer("table", [1, 2], persistent=False)
    net[0][1].running_mean = af.ones(3)
    buffers = ["0.1.running_mean", "0.1.running_var", "0.1.num_batches_tracked"]
    parameters = ["0.0.weight", "0.0.bias", "0.1.weight", "0.1.bias"]
    assert list(dict(net.named_parameters())) == parameters
    assert list(dict(net.named_buffers())) == [*buffers, "table"]
    assert list(net.state_dict()) == parameters + buffers
    assert net.to("cpu") is net
    with pytest.raises(NotImplementedError, match="CUDA"):
        net.to("cuda:63")


def test_loading_is_in_place_and_casts():
    net = nn.Sequential({"a": nn.Linear(1, 1), "b": nn.Linear(1, 1, bias=False)})
    a, b, before = net.a.weight, net.b.weight, [net.a.weight.item(), net.b.weight.item()]
    net.load_state_dict({"a.weight": b, "b.weight": a, "a.bias": np.array([0.5])})
    assert [b.item(), a.item()] == before and net.a.weight is a and a.is_leaf
    assert_same(net.a.bias, af.tensor([0.5]))
    net.b.weight = a
    assert net.load_state_dict({"b.weight": [[2]], "c": 0}, strict=False) == (["a.bias"], ["c"])
    assert a == 2


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("1.bias", None, "'1.bias' is missing\n  strict=False"),
        ("2.bias", 0, "'2.bias' is unexpected"),
        ("1.bias", [0], r"'1.bias' has the shape \(1,\), but must have \(3,\)"),
        ("1.num_batches_tracked", 0.5, "is float32, but must be int64"),
    ],
)
def test_a_state_that_does_not_fit_changes_nothing(name, value, message):
    net, state = network(), network().state_dict() | {name: value}
    before = net[0].weight.copy()
    with pytest.raises(ValueError, match=message):
        net.load_state_dict({name: x for name, x in state.items() if x is not None})
    assert_same(net[0].weight, before)


def test_a_file_keeps_names_dtypes_and_values():
    net, x = network(), af.arange(6).reshape(2, 3)
    af.save_checkpoint({"net": net, "more": {"view": x.T, "flag": True}, "epoch": 3}, "all")
    expected = {f"net.{name}": value for name, value in net.state_dict().items()}
    expected |= {"more.view": x.T, "more.flag": af.tensor(True), "epoch": af.tensor(3)}
    loaded = af.load_checkpoint("all")
    assert_same(sorted(loaded.items()), sorted(expected.items()))
    loaded["epoch"][...] = 4
    assert af.load_checkpoint("all")["epoch"] == 3


def test_bad_checkpoints():
    with pytest.raises(TypeError, match="'note' can't be saved"):
        af.save_checkpoint({"note": "text"}, "file")
    with pytest.raises(ValueError, match="both named 'a.b'"):
        af.save_checkpoint({"a.b": 1, "a": {"b": 2}}, "file")
    cycle = {"inner": {}}
    cycle["inner"]["outer"] = cycle
    with pytest.raises(ValueError, match="'inner.outer' holds itself"):
        af.save_checkpoint(cycle, "file")
    with pytest.raises(TypeError, match="not str"):
        af.save_checkpoint("file", network())
    with pytest.raises(FileNotFoundError):
        af.load_checkpoint("file")
    Path("file").write_bytes(FIXTURE.read_bytes()[:-1])
    with pytest.raises(ValueError, match="file"):
        af.load_checkpoint("file")


def test_a_released_checkpoint_loads():
    """It holds one step of Adam from weights of 0.5. Never write it again."""
    net, saved = network(), af.load_checkpoint(FIXTURE)
    optimizer = optim.Adam(net.parameters())
    for prefix, owner in ("model.", net), ("adam.", optimizer):
        names = [name for name in saved if name.startswith(prefix)]
        owner.load_state_dict({name.removeprefix(prefix): saved[name] for name in names})
    assert (optimizer.lr, optimizer.state_dict()["state.3.step"]) == (0.25, 1)
    assert net[1].bias.tolist() == pytest.approx([0.25] * 3)
    assert net[1].running_mean.tolist() == pytest.approx([0.3] * 3)


def test_an_unexpected_name_stays_text():
    with pytest.raises(ValueError, match=r"'w\\x1b\[2J' is unexpected"):
        af.nn.Linear(1, 1).load_state_dict({"w\x1b[2J": af.ones([1])})


def test_a_file_error_has_its_errno():
    with pytest.raises(FileNotFoundError, match="^cannot read none.safetensors") as failure:
        af.load_checkpoint("none.safetensors")
    assert failure.value.errno == errno.ENOENT
