"""Dumps to open."""

from pathlib import Path

from conftest import FIXTURES

MINDSPORE = FIXTURES / "mindspore" / "2.10.0"


def write_stages(**bodies):
    Path("ir").mkdir()
    for i, (stage, body) in enumerate(bodies.items()):
        Path(f"ir/{i % 100:02}_{stage}_{i:04}.ir").write_text(f"anfora-ir 1\nstage {stage}\n{body}")
    return "ir"


def chain(length, op_at=lambda i: "Neg"):
    nodes = "".join(f"  %{i} = {op_at(i)}(%{i - 1})\n" for i in range(1, length + 1))
    return f"graph @main(%0 : f32[2]) {{\n{nodes}  %result = Return(%{length})\n}}\n"


def fan_of_calls(n_graphs):
    calls = "".join(f"%c{k} = @g{k}(%x)\n" for k in range(n_graphs))
    graphs = "".join(f"graph @g{k}(%y{k}) {{ %r{k} = Return(%y{k}) }}\n" for k in range(n_graphs))
    return f"graph @main(%x) {{ {calls} %r = Return(%x) }}\n{graphs}"
