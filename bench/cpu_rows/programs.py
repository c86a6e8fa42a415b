"""Programs written in Python, beside PyTorch, NumPy and ONNX Runtime."""

import tempfile
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any

import anfora as af

from cpu_rows.first_run import open_session
from cpu_rows.race import (
    Race,
    Row,
    Sample,
    Turn,
    import_torch,
    normal,
    repeated,
    time_calls,
    within,
)


def rnn(batch: int, threads: int) -> Race:
    torch, length, inputs, hidden = import_torch(threads), 100, 256, 512
    cell = af.nn.RNNCell(inputs, hidden)
    peer_cell, peer = torch.nn.RNNCell(inputs, hidden), torch.nn.RNN(inputs, hidden).eval()
    weights = peer_cell.state_dict()
    cell.load_state_dict({name: x.numpy() for name, x in weights.items()})
    peer.load_state_dict({f"{name}_l0": x for name, x in weights.items()})
    rows = normal(length, batch, inputs)
    sequence, start = af.tensor(rows), af.zeros([batch, hidden])
    peer_sequence, peer_start = torch.tensor(rows), torch.zeros(1, batch, hidden)

    def step(row: af.Tensor, state: af.Tensor) -> tuple[af.Tensor, af.Tensor]:
        state = cell(row, state)
        return state, state

    def read(sequence: af.Tensor, start: af.Tensor) -> Any:
        return af.foreach(step, sequence, start)[0]

    def read_in_peer() -> Any:
        states = [peer_start[0]]
        for row in peer_sequence:
            states.append(peer_cell(row, states[-1]))
        return torch.stack(states[1:])

    compiled = af.to_static(read)
    work, flops = (
        f"RNN by `foreach`, batch {batch}",
        2 * length * batch * hidden * (inputs + hidden),
    )
    whole = repeated(lambda: peer(peer_sequence, peer_start)[0])
    turns = {
        "`nn.RNN`": within(torch.inference_mode, whole),
        "Anfora": within(af.no_grad, repeated(lambda: compiled(sequence, start))),
    }
    table = [Row(work, "Anfora", "`nn.RNN`", 0.5 if batch == 1 else 0.8, flops)]
    if batch == 1:
        turns["our eager loop"] = within(af.no_grad, repeated(lambda: read(sequence, start)))
        turns["PyTorch's loop"] = within(torch.inference_mode, repeated(read_in_peer))
        table.append(Row(work, "Anfora", "our eager loop", 1 / 1.8, flops))
        table.append(Row("The eager loop", "our eager loop", "PyTorch's loop", 1, flops))
    return Race(turns, table)


def epoch(threads: int) -> Race:
    torch, n_images, batch, sizes = import_torch(threads), 60_000, 100, (784, 256, 100, 10)

    def build(nn: Any) -> Any:
        layers = [x for pair in pairwise(sizes) for x in (nn.Linear(*pair), nn.ReLU())]
        return nn.Sequential(*layers[:-1])

    model, peer = build(af.nn), build(torch.nn)
    first_weights = {name: x.clone() for name, x in peer.state_dict().items()}
    optimizer = af.optim.SGD(model.parameters(), lr=0.01)
    peer_optimizer = torch.optim.SGD(peer.parameters(), lr=0.01)
    images = normal(n_images // batch, batch, sizes[0])
    labels = images[..., : sizes[-1]].argmax(-1)

    @af.to_static
    def step(images: af.Tensor, labels: af.Tensor) -> af.Tensor:
        loss = af.nn.functional.cross_entropy(model(images), labels)
        optimizer.minimize(loss)
        return loss

    def peer_step(images: Any, labels: Any) -> Any:
        peer_optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(peer(images), labels)
        loss.backward()
        peer_optimizer.step()
        return loss

    def train(model: Any, step: Callable[..., Any], tensor: Callable[..., Any]) -> Turn:
        batches = [(tensor(x), tensor(y)) for x, y in zip(images, labels, strict=True)]

        def turn() -> Sample:
            """Each starts from the same weights, so that rounding can't drive the two apart."""
            model.load_state_dict({name: tensor(x.numpy()) for name, x in first_weights.items()})
            return time_calls(lambda: [step(x, y).item() for x, y in batches], 1)

        return turn

    # Each layer has three products, but the first needs no gradient for its input.
    flops = 2 * n_images * (3 * sum(a * b for a, b in pairwise(sizes)) - sizes[0] * sizes[1])
    turns = {
        "PyTorch": train(peer, peer_step, torch.tensor),
        "Anfora": train(model, step, af.tensor),
    }
    row = Row("An epoch of 784-256-100-10, batch 100, SGD", "Anfora", "PyTorch", 0.6, flops)
    return Race(turns, [row], tolerance=1e-3)


def ten_ops(x: Any) -> Any:
    return (abs(((x * 2.0 + 1.0) * x - 3.0) * 0.5 + x) - 0.25) * x + 4.0


def chain(threads: int) -> Race:
    array = normal(4 << 20)
    x, compiled = af.tensor(array), af.to_static(ten_ops)
    turns = {"NumPy": repeated(lambda: ten_ops(array)), "Anfora": repeated(lambda: compiled(x))}
    work = "Ten chained elementwise ops on 4M floats"
    return Race(turns, [Row(work, "Anfora", "NumPy", 0.25, traffic=2 * array.nbytes)])


def tiny_op(threads: int) -> Race:
    torch, array = import_torch(threads), normal(4)
    x, peer_x = af.tensor(array), torch.tensor(array)
    turns = {
        "PyTorch": within(torch.inference_mode, repeated(lambda: peer_x + peer_x)),
        "Anfora": repeated(lambda: x + x),
    }
    return Race(turns, [Row("An eager op on a tiny tensor", "Anfora", "PyTorch", 1)])


def tiny_call(threads: int) -> Race:
    array = normal(4)
    x, compiled = af.tensor(array), af.to_static(lambda x: x * 2.0 + 1.0)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "tiny.onnx")
        af.save(compiled, path, [af.InputSpec([4], af.float32)])
        session = open_session(path, threads)
    feed, names = {session.get_inputs()[0].name: array}, [session.get_outputs()[0].name]
    turns = {
        "ONNX Runtime": repeated(lambda: session.run(names, feed)[0]),
        "Anfora": repeated(lambda: compiled(x)),
    }
    return Race(turns, [Row("A call of a tiny compiled function", "Anfora", "ONNX Runtime", 1)])
