"""Modules, eager and static."""

import copy
import re

import anfora as af
import numpy as np
import pytest
from anfora import nn

from .checks import assert_same

X = np.linspace(-1, 1, 12, dtype=np.float32).reshape(3, 4)


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(4, 5), nn.ReLU())
        self.heads = [nn.Linear(5, 2, bias=False)]
        self.gain = self.same_gain = af.tensor(2.0)

    def forward(self, x):
        y = self.heads[0](self.body(x))
        return y * self.gain if self.training else y

    def count_heads(self):
        return len(self.heads)


def test_parameters_have_pytorch_names():
    net = Net()
    names = ["body.0.weight", "body.0.bias", "heads.0.weight", "gain", "same_gain"]
    assert list(net.state_dict()) == names
    assert [p.shape for p in net.parameters()] == [(5, 4), (5,), (2, 5), ()]


def test_layers_match_numpy():
    net = Net()
    w, b, head, *_ = (p.numpy() for p in net.parameters())
    expected = np.maximum(X @ w.T + b, 0) @ head.T
    np.testing.assert_allclose(net(X).numpy(), expected * 2, atol=1e-6)
    np.testing.assert_allclose(net.eval()(X).numpy(), expected, atol=1e-6)
    assert not net.body[1].training


def test_a_static_module_shares_its_state(dump):
    net = Net()
    static = af.to_static(net)
    for mode in True, False, True, False:
        assert static.train(mode) is static and net.training is mode
        assert_same(static(X), net(X))
    assert len(dump("parse")) == 2
    assert static.state_dict().keys() == net.state_dict().keys()
    assert static.count_heads() == 1
    assert_same(copy.deepcopy(static).train()(X), net(X) * 2)
    assert not net.training
    assert "def forward(self, x):" in static.code


def test_a_static_module_has_the_items_of_the_original():
    layers = [nn.Linear(4, 2), nn.ReLU()]
    static = af.to_static(nn.Sequential(*layers))
    assert (len(static), list(static), list(reversed(static))) == (2, layers, layers[::-1])
    assert static[-1] is layers[1] and layers[0] in static
    assert af.to_static(nn.ReLU()) and not af.to_static(nn.Sequential())
    with pytest.raises(TypeError, match="'ReLU' has no len"):
        len(af.to_static(nn.ReLU()))


def test_weights_and_layers_are_named_in_the_graph(dump):
    af.to_static(Net())(X)
    [text] = dump("parse")
    weights = re.findall(r"const %\d+\((.+?)\)", text)
    assert sorted(weights) == ["body.0.bias", "body.0.weight", "gain", "heads.0.weight"]
    graphs = re.findall(r"graph @(.+)\(", text)
    assert graphs == ["Net.forward", "Net.body", "Net.heads.0", "Net.body.0", "Net.body.1"]
    assert 'scope "Net/body/0"' in text
    assert set(re.findall(r'at "(.+?)"', text)) == {__file__}


def test_a_replaced_weight_or_layer_is_seen():
    net = Net()
    static = af.to_static(net)
    static(X)
    net.body[0].bias = af.tensor(np.ones(5, np.float32))
    assert_same(static(X), net(X))
    net.heads[0].bias = af.tensor([1.0, 2.0])
    assert_same(static(X), net(X))
    for bias in 1.0, 2.0:
        net.heads[0].bias = bias
        assert_same(static(X), net(X))
    net.heads[0] = nn.Linear(5, 3)
    assert_same(static(X), net(X))


def test_a_layer_alone_and_a_static_sub_module():
    layer = nn.Linear(4, 2)
    assert_same(af.to_static(layer)(X), layer(X))
    outer = nn.Sequential(af.to_static(layer), nn.ReLU())
    assert list(outer.state_dict()) == ["0.weight", "0.bias"]
    assert_same(af.to_static(outer)(X), af.ops.relu(layer(X)))


def test_a_decorated_forward_serves_each_instance():
    class Base(nn.Module):
        def forward(self, x):
            return x + 1

    class Scale(Base):
        def __init__(self, factor):
            self.__factor = factor

        @af.to_static
        def forward(self, x):
            if x > 0:
                __scaled = super().forward(x) * self.__factor
            else:
                __scaled = x
            return __scaled

    assert [Scale(k)(af.tensor(x)).item() for k in (2, 3) for x in (1.0, -1.0)] == [4, -1, 6, -1]
    assert af.to_static(Scale(5))(af.tensor(1.0)).item() == 10
    assert "_anfora.if_(x > 0" in Scale(2).forward.code


def test_printing():
    net = nn.Sequential(nn.Linear(2, 3), nn.Sequential(nn.AdaptiveAvgPool2d((1, 2)), nn.Tanh()))
    net[1].parents = [net]
    expected = """Sequential(
  0: Linear(in_features=2, out_features=3)
  1: Sequential(
    0: AdaptiveAvgPool2d(output_size=(1, 2))
    1: Tanh()
    parents.0: ...
  )
)"""
    assert str(net.eval()) == expected
    assert str(af.to_static(net[0])) == str(net[0])


def test_initial_weights_follow_the_seed():
    af.random.seed(0)
    expected = np.random.default_rng(0).uniform(-0.5, 0.5, 10).astype(np.float32)
    weights = [weight.ravel() for weight in nn.Linear(4, 2).parameters()]
    assert af.ops.concatenate(weights).tolist() == expected.tolist()


def test_containers_grow_and_are_sliced():
    layers = [nn.ReLU(), nn.Linear(4, 2), nn.Tanh()]
    listed = nn.ModuleList(layers[:1]).extend(layers[1:])
    assert (list(listed), list(listed.state_dict())) == (layers, ["1.weight", "1.bias"])
    assert_same(nn.Sequential(*listed)[1:](X), layers[2](layers[1](X)))
    listed[-1] = layers[0]
    assert listed[2] is layers[0]
    with pytest.raises(TypeError, match="ModuleList takes modules"):
        listed.append(abs)
