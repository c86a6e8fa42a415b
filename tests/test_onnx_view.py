"""Any valid ONNX file can be looked at, though it can't be compiled."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import onnx
import pytest
from onnx import TensorProto, helper
from onnx_checks import CONFORMANCE, parse

FOREIGN = """
g (float[2,2] x, bool c, string[1] s, float[] any) => (float[2] y, string[1] t, float[] z) {
  a, b = own.Pair<weights = [0.5, 2.0], tags = ["p", "q"], k = 3>(x)
  y = If(c) <then_branch = t () => (float[2] u) { u = Det(a) },
             else_branch = e () => (float[2] v) { v = Relu(b) }>
  t = Identity(s)
  z = Relu(any)
}"""


def nodes_by_op(report):
    return {node["op"]: node for graph in report["graphs"] for node in graph["nodes"]}


def test_opaque_nodes_keep_attributes_graphs_and_outputs(irview):
    onnx.save(parse(FOREIGN), "a.onnx")
    report = irview.json("show", "a.onnx")
    nodes = nodes_by_op(report)
    assert nodes["own.Pair"]["attributes"] == {"k": 3, "tags": ["p", "q"], "weights": "0.5, 2.0"}
    assert [n["name"] for n in report["graphs"][0]["nodes"] if n["op"] == "TupleGetItem"] == [*"ab"]
    assert nodes["If"]["inputs"][1:3] == ["@then_branch", "@else_branch"]
    assert "Det" in nodes
    assert report["failed_node"] is None

    onnx.save(parse(FOREIGN.replace("k = 3", "k = 4")), "b.onnx")
    irview("diff", "a.onnx", "a.onnx")
    assert len(irview.json("diff", "a.onnx", "b.onnx", status=1)["changed"]) == 1


@pytest.mark.parametrize("command", [["run"], ["opt", "-o", "x.ir"], ["opt", "-o", "x.onnx"]])
def test_one_message_lists_all_that_is_unsupported(anfora, command):
    onnx.save(parse(FOREIGN), "a.onnx")
    message = anfora(*command, "a.onnx", status=2).stderr
    for part in ["own.Pair (first", "Det (first", "'s': the type string", "'any': it must state"]:
        assert part in message


@pytest.mark.parametrize(
    ("body", "marked", "cause"),
    [
        ("y = Add(x, w)", "Add", "Add(f32[2,3], f32[4])"),
        ("y = own.Thing(x)", "own.Thing", "unsupported op: own.Thing"),
        (
            """y = If(c) <then_branch = t () => (float[2,3] u) { u = Mul(x, w) },
                          else_branch = e () => (float[2,3] v) { v = Neg(x) }>""",
            "Mul",
            "Mul(f32[2,3], f32[4])",
        ),
    ],
    ids=["shapes", "op", "in-a-branch"],
)
def test_a_fault_is_marked_in_the_failed_graph(anfora, irview, body, marked, cause):
    text = f"g (float[2,3] x, float[4] w, bool c) => (float[2,3] z) {{ {body}  z = Relu(y) }}"
    onnx.save(parse(text), "bad.onnx")
    assert cause in anfora("run", "bad.onnx", status=2, env={"SAVE_GRAPHS": "1"}).stderr
    (failed,) = Path("ir").glob("analyze_fail_*.ir")
    report = irview.json("show", failed)
    assert report["failed_node"] == nodes_by_op(report)[marked]["id"]
    assert "Relu" in nodes_by_op(irview.json("show", "bad.onnx"))
    anfora("opt", failed, "--passes", "dce", "-o", "x.ir", status=2)


def test_a_sparse_initializer(anfora, irview):
    model = parse("g (float[4] x) => (float[4] y) { y = Add(x, w) }")
    values = helper.make_tensor("w", TensorProto.FLOAT, [1], [2])
    indices = helper.make_tensor("i", TensorProto.INT64, [1], [3])
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [4]))
    onnx.save(model, "a.onnx")
    assert "Add" in nodes_by_op(irview.json("show", "a.onnx"))
    assert "sparse initializers are not supported" in anfora("run", "a.onnx", status=2).stderr


def failures(irview, commands):
    def attempt(command):
        process = subprocess.run([irview.path, *command], capture_output=True, errors="replace")
        return f"{command}: {process.stderr}" if process.returncode != 0 else None

    with ThreadPoolExecutor(2) as pool:
        return [failure for failure in pool.map(attempt, commands) if failure]


@pytest.mark.parametrize("stride", [20, pytest.param(1, marks=pytest.mark.peers)])
def test_every_conformance_model_opens(irview, stride):
    models = sorted(CONFORMANCE.rglob("*.onnx"))
    assert len(models) > 1000
    commands = [["show", model] for model in models]
    for i, model in enumerate(models[::stride]):
        commands += [["ls", model], ["diff", model, model]]
        commands += [["render", model, "-o", f"{i}.{kind}"] for kind in ("svg", "dot")]
    assert failures(irview, commands) == []
