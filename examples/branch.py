"""A module with a branch on a tensor. To see it compiled:

SAVE_GRAPHS=3 python examples/branch.py && irview ./ir
"""

import anfora as af
from anfora import nn


class Net(nn.Module):
    def func(self, a: af.Tensor, b: af.Tensor) -> af.Tensor:
        return a / b

    def forward(self, x: af.Tensor, y: af.Tensor) -> af.Tensor:
        a = x - 1
        b = a + y
        if b:
            b = b * self.func(a, b)
        return b


net = af.to_static(Net())
print(net(af.tensor(3.0), af.tensor(2.0)))  # 2.0
print(net(af.tensor(3.0), af.tensor(-2.0)))  # 0.0: the same program takes the other branch
