"""A pass that is right on paper, and wrong on some inputs. docs/debugging.md hunts it down.

SAVE_GRAPHS=2 python hunt.py
irview bisect ir
"""

import anfora as af
from anfora import nn, ops

cheaper = af.passes.add("cheaper", after="simplify")


@cheaper.rule("Sqrt(Mul!(?x, ?x))")
def root_of_square(x: af.Tensor) -> af.Tensor:
    return x


class Smoother(nn.Module):
    """Follows a signal, the more slowly the larger its error is."""

    def __init__(self) -> None:
        super().__init__()
        self.read = nn.Linear(4, 4)

    def forward(self, signal: af.Tensor) -> af.Tensor:
        state = af.zeros(4)
        for t in af.arange(4):
            error = signal[t] - state
            size = ops.sqrt(error * error)
            state = state + error / (2 + size)
        return ops.tanh(self.read(state))


def main() -> None:
    af.random.seed(0)
    model = Smoother()
    signal = af.tensor([[1, 2, 3, 4], [2, 3, 4, 5], [3, 0, 5, 6], [4, 5, 6, 7]], dtype=af.float32)
    print("eager:   ", model(signal))
    print("compiled:", af.to_static(model)(signal))


if __name__ == "__main__":
    main()
