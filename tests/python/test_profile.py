"""af.debug.profile. tests/test_profile.py has what it shares with the command."""

import json
import shutil
from pathlib import Path

import anfora as af
import pytest
from anfora import nn
from anfora.debug import profile


def test_a_module_and_its_saved_model():
    net, x = nn.Linear(16, 8, bias=False), af.ones((4, 16))
    af.save(net, "net.onnx", [af.InputSpec([4, 16])])
    for model in net, af.to_static(net), af.load("net.onnx"):
        found = profile(model, x, repeat=2)
        assert sum(node["flops"] for node in found.nodes) == 2 * 4 * 16 * 8
        assert found.seconds == pytest.approx(sum(node["seconds"] for node in found.nodes))
        assert "medians of 2 runs" in str(found)
        assert found.path is None
    found.save_trace("trace.json")
    assert json.loads(Path("trace.json").read_text())["traceEvents"][2]["ph"] == "B"
    with pytest.raises(OSError, match="missing"):
        found.save_trace("missing/trace.json")
    with pytest.raises(ValueError, match="repeat"):
        profile(net, x, repeat=0)


def test_it_has_no_effects(capsys):
    class Net(nn.Module):
        def __init__(self):
            self.fc, self.calls = nn.Linear(2, 2), 0

        def forward(self, x):
            self.calls += 1
            print("called")
            optimizer.minimize(nn.functional.dropout(self.fc(x), 0.5).sum())

    net = Net()
    optimizer, before = af.optim.SGD(net.parameters(), lr=1), net.fc.weight.tolist()
    af.random.seed(3)
    expected = af.random.uniform().item()
    af.random.seed(3)
    found = profile(net, af.ones((1, 2)))
    assert any(f"{__file__}:" in (node["source"] or "") for node in found.nodes)
    assert (net.fc.weight.tolist(), net.fc.weight.grad, net.calls) == (before, None, 0)
    assert (af.random.uniform().item(), capsys.readouterr().out) == (expected, "")


def test_each_shape_is_recorded_beside_its_own_snapshot(monkeypatch):
    monkeypatch.setenv("SAVE_GRAPHS", "1")
    f = af.to_static(lambda x: af.ops.softmax(x), [af.InputSpec([None])])
    f(af.ones(2))
    second, first = profile(f, af.ones(3)), profile(f, af.ones(2))
    assert Path(first.path).samefile("ir/19_execute_0001.profile.json")
    assert Path(second.path).samefile("ir/19_execute_0002.profile.json")
    assert json.loads(Path(first.path).read_text())["nodes"] == first.nodes

    shutil.rmtree("ir")
    af.to_static(lambda x: x + 1)(af.ones(2))
    assert profile(f, af.ones(2)).path is None
