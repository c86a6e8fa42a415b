"""The snapshots that Python programs leave, and loading them again."""

import os
import re
import subprocess
import sys
from pathlib import Path

import anfora as af
import numpy as np
import pytest

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "branch.py"


def run_example(folder, hash_seed="0"):
    env = {"SAVE_GRAPHS": "3", "SAVE_GRAPHS_PATH": str(folder), "PYTHONHASHSEED": hash_seed}
    return subprocess.check_output([sys.executable, EXAMPLE], env=os.environ | env, text=True)


@pytest.fixture(scope="module")
def example_dump(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example") / "ir"
    assert run_example(folder) == "2.0\n0.0\n"
    return folder


def test_the_example_is_compiled_once_into_four_graphs(example_dump, irview):
    [parse], [inline] = example_dump.glob("*_parse_*.ir"), example_dump.glob("*_inline_*.ir")
    names = ["Net.forward", "Net.forward.then", "Net.forward.else", "Net.func"]
    assert [graph["name"] for graph in irview.json("show", parse)["graphs"]] == names
    assert [graph["name"] for graph in irview.json("show", inline)["graphs"]] == names[:3]


def test_every_node_has_a_name_a_scope_and_its_line(example_dump):
    text = next(example_dump.glob("*_parse_*.ir")).read_text()
    nodes = re.findall(
        r'%\d+\((\w+)\) = (\S+)\(.*\n +scope "Net.*"\n +at "(.+)":(\d+) "(.+)"', text
    )
    assert len(nodes) == len(re.findall(r"\) = \S+\(", text)) == 11
    assert [node[:2] for node in nodes[:2]] == [("a", "Sub"), ("b", "Add")]
    for _, _, file, line, quoted in nodes:
        assert file == str(EXAMPLE)
        assert EXAMPLE.read_text().splitlines()[int(line) - 1].strip() == quoted
    ids = re.findall(r"^  (?:const )?%(\d+)", text, re.MULTILINE)
    assert ids == [str(i) for i in range(len(ids))]


def test_two_runs_write_the_same_text(example_dump, tmp_path):
    run_example(tmp_path / "ir", hash_seed="1")
    for path in [*example_dump.glob("*.ir"), *example_dump.glob("*.dot")]:
        assert (tmp_path / "ir" / path.name).read_text() == path.read_text()


def test_every_snapshot_loads_and_runs(example_dump):
    for path in example_dump.glob("*.ir"):
        model = af.load(path)
        assert [model(3.0, np.float32(y)).item() for y in (2, -2)] == [2, 0]
    with pytest.raises(ValueError, match="takes 2 inputs, not 1"):
        model(3.0)


def test_load_reports_bad_files(tmp_path):
    with pytest.raises(FileNotFoundError, match="missing.onnx"):
        af.load("missing.onnx")
    (tmp_path / "bad.ir").write_text("anfora-ir 1\ngraph")
    with pytest.raises(ValueError, match="bad.ir:2"):
        af.load(tmp_path / "bad.ir")


def test_load_reads_onnx():
    from onnx import TensorProto, helper, save

    x, y, z = (helper.make_tensor_value_info(name, TensorProto.FLOAT, ["N"]) for name in "xyz")
    nodes = [helper.make_node("Relu", ["x"], ["y"]), helper.make_node("Neg", ["x"], ["z"])]
    graph = helper.make_graph(nodes, "two", [x], [y, z])
    save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), "two.onnx")
    assert [out.numpy().tolist() for out in af.load("two.onnx")([1.0, -2.0])] == [[1, 0], [-1, 2]]


def load_cast(source, target):
    from onnx import TensorProto, helper, save

    source, target = getattr(TensorProto, source), getattr(TensorProto, target)
    x, y = (helper.make_tensor_value_info(*value, [2]) for value in [("x", source), ("y", target)])
    graph = helper.make_graph([helper.make_node("Cast", ["x"], ["y"], to=target)], "cast", [x], [y])
    save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), "cast.onnx")
    return af.load("cast.onnx")


def test_models_with_half_floats():
    half, single = np.float16([0.1, -3]), np.float32([0.1, -3])
    widened, narrowed = load_cast("FLOAT16", "FLOAT")(half), load_cast("FLOAT", "FLOAT16")(single)
    np.testing.assert_array_equal(widened.numpy(), half.astype(np.float32), strict=True)
    np.testing.assert_array_equal(narrowed.numpy(), half, strict=True)
    with pytest.raises(TypeError, match="NumPy has no bfloat16; cast to float32 in the model"):
        load_cast("FLOAT", "BFLOAT16")(single)
    with pytest.raises(ValueError, match="bf16"):
        load_cast("BFLOAT16", "FLOAT")(single)


def failed_node(irview):
    [path] = Path("ir").glob("analyze_fail_*.ir")
    shown = irview.json("show", path, status=None)
    nodes = [(graph["name"], node) for graph in shown["graphs"] for node in graph["nodes"]]
    return next((name, node["op"]) for name, node in nodes if node["id"] == shown["failed_node"])


def test_a_shape_error_in_a_callee_in_a_branch(dump, irview):
    def project(a, b):
        return a @ b

    @af.to_static
    def f(x):
        y = x * 2
        if x.sum() > 0:
            y = project(y + 1, x)
        return y

    with pytest.raises(ValueError, match=r"MatMul\(f32\[2,3\], f32\[2,3\]\)") as caught:
        f(np.ones((2, 3), np.float32))
    assert re.search(r"test_dumps.py:\d+: return a @ b", str(caught.value))
    assert "analyze_fail_0000.ir" in str(caught.value)
    assert failed_node(irview) == ("project", "MatMul")


def test_sides_that_disagree_mark_their_branch(dump, irview):
    with pytest.raises(af.ConversionError, match=r"f32\[2\] on one side"):
        af.to_static(lambda x: x if x.sum() else x.sum())(af.tensor([1.0, 2.0]))
    assert failed_node(irview) == ("lambda", "If")


def test_a_shape_error_that_waits_for_the_sizes(dump, irview):
    f = af.to_static(lambda x, y: x + y, input_spec=[af.InputSpec([None])] * 2)
    with pytest.raises(ValueError, match=r"(?s)Add\(f32\[2\], f32\[3\]\).*test_dumps.py"):
        f(af.tensor([1.0, 2.0]), af.tensor([1.0, 2.0, 3.0]))
    assert failed_node(irview) == ("lambda", "Add")
