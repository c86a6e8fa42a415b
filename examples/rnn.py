"""Trains an RNN with `foreach` to recall what it read one step before.

The loop is one node of the graph, however long the sequence is, and so is its gradient.
"""

import argparse
from typing import Any

import anfora as af
from anfora import nn, optim


class Echo(nn.Module):
    def __init__(self, input_size: int, hidden_size: int) -> None:
        self.cell = nn.RNNCell(input_size, hidden_size)
        self.head = nn.Linear(hidden_size, input_size)

    def forward(self, sequence: af.Tensor) -> Any:
        """Both the sequence and the result are [step, batch, input_size]."""

        def read(row: af.Tensor, state: af.Tensor) -> tuple[af.Tensor, af.Tensor]:
            state = self.cell(row, state)
            return state, state

        start = af.zeros((sequence.shape[1], self.cell.hidden_size))
        states, _ = af.foreach(read, sequence, start)
        return self.head(states)


parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("--length", type=int, default=100, help="steps in a sequence (%(default)s)")
parser.add_argument("--input-size", type=int, default=256, help="(%(default)s)")
parser.add_argument("--hidden-size", type=int, default=512, help="(%(default)s)")
parser.add_argument("--batches", type=int, default=100, help="how many to train on (%(default)s)")
parser.add_argument("--device", default="cpu", help="(%(default)s)")
args = parser.parse_args()
if min(args.length - 1, args.input_size, args.hidden_size, args.batches) < 1:
    parser.error("--length must be at least 2, and the other numbers at least 1")

model = Echo(args.input_size, args.hidden_size).to(args.device)
optimizer = optim.Adam(model.parameters(), lr=3e-3)


@af.to_static
def step(sequence: af.Tensor) -> af.Tensor:
    loss = nn.functional.mse_loss(model(sequence)[1:], sequence[:-1])
    optimizer.minimize(loss)
    return loss


for batch in range(1, args.batches + 1):
    loss = step(af.random.normal(size=(args.length, 8, args.input_size)))
    if batch % 10 == 1 or batch == args.batches:
        print(f"batch {batch}: loss {loss:.3f}")
