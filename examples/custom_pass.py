"""A pass of your own. Run this with SAVE_GRAPHS=2, and see what it did with `irview ls ir`."""

import anfora as af
from anfora import Tensor, ops, passes

stable = passes.add("stable", after="simplify")


@stable.rule("Log(?softmax=Softmax!(?x))")
def log_softmax(softmax: Tensor, x: Tensor) -> Tensor:
    """A probability that is rounded to 0 has no logarithm."""
    return passes.apply("LogSoftmax", x, **passes.attrs(softmax))


@af.to_static
def surprise(logits: Tensor) -> Tensor:
    return -ops.log(ops.softmax(logits))


if __name__ == "__main__":
    logits = af.tensor([200.0, 1.0])
    print("with the pass:", surprise(logits)[1])
    with passes.restricted(disable="stable"):
        print("without it:", surprise(logits)[1])
