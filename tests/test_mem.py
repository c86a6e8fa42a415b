"""irview mem."""

import re
import shutil
from itertools import combinations
from pathlib import Path

import pytest
from conftest import FIXTURES

MINDSPORE = FIXTURES / "mindspore" / "2.10.0"
LENET_TABLE = MINDSPORE / "lenet-planned" / "CPU_somas_tensor_offset_0.ir"

MODEL = """anfora-ir 1
graph @main(%x : f32[16,16]) {
  %a = Transpose(%x) at "net.py":3 "a = x.T"
  %b = MatMul(%a, %x) scope "Net/block"
  %c = Sub(%b, %a)
  %flat = Flatten(%c) {axis: 0}
  %indices = NonZero(%flat)
  %r = Return(%indices)
}
"""


def assert_no_overlap(report):
    for a, b in combinations(report["buffers"], 2):
        if a["first"] <= b["last"] and b["first"] <= a["last"]:
            assert max(a["offset"], b["offset"]) >= min(c["offset"] + c["bytes"] for c in (a, b))


def assert_same_plan(irview, table, expected):
    assert irview("mem", table).stderr == ""
    assert {**irview.json("mem", table), "file": ""} == {**irview.json("mem", expected), "file": ""}


def test_the_plan_and_its_peak(anfora, irview):
    Path("model.ir").write_text(MODEL)
    anfora("run", "model.ir", env={"SAVE_GRAPHS": "1"})
    report = irview.json("mem", "ir")
    assert (report["arena_bytes"], report["lower_bound_bytes"]) == (2048, 2048)
    assert [(b["node"], b["first"], b["last"], b["shared_with"]) for b in report["buffers"]] == [
        ("a", 0, 2, []),
        ("b", 1, 4, ["c", "flat"]),
    ]
    text = irview("mem", "ir:1").stdout
    assert "1024  50%  net.py:3  a = x.T" in text
    assert "1024  50%  Net/block" in text
    assert "1 value of a size that depends on data" in text


def test_resnet18(irview, resnet18_dump):
    report = irview.json("mem", resnet18_dump)
    assert report["arena_bytes"] == report["lower_bound_bytes"] <= 4.3e6
    assert_no_overlap(report)


def test_without_a_plan(irview):
    assert "has no memory plan" in irview("mem", FIXTURES / "branch.ir", status=2).stderr
    assert "memory_optimize_level" in irview("mem", MINDSPORE / "branch", status=2).stderr


def test_tables_of_several_graphs(irview):
    folder = MINDSPORE / "branch-planned"
    report = irview.json("mem", folder)
    [buffer] = report["buffers"]
    [graph] = irview.json("show", report["snapshot"])["graphs"]
    assert (report["file"], report["arena_bytes"]) == ("CPU_somas_tensor_offset_1.ir", 512)
    assert (buffer["node"], buffer["name"]) == (graph["nodes"][0]["id"], "Default/Div-op0")
    assert report["peak"] == [{"place": "/models/dump_models.py:26  return a / b", "bytes": 512}]
    assert [other["file"] for other in report["other_plans"]] == ["CPU_somas_tensor_offset_0.ir"]
    assert "Compilation 0, backend graph 0" in irview("mem", folder).stdout

    [first_graph] = folder.glob("somas_input_graph_0_*")
    for operand in [f"{folder}:0", first_graph, folder / "CPU_somas_tensor_offset_0.ir"]:
        report = irview.json("mem", operand)
        assert (report["file"], report["other_plans"]) == ("CPU_somas_tensor_offset_0.ir", [])


def test_a_table_goes_with_the_graph_before_its_nodes_are_renumbered(irview):
    shutil.copytree(MINDSPORE / "branch-planned", "ir")
    [planned] = Path("ir").glob("somas_input_graph_1_*")
    Path("ir/graph_build_1_9000.ir").write_text(planned.read_text().replace("Div-op0", "Div-op7"))
    assert irview.json("mem", "ir")["snapshot"] == str(planned)


def test_a_table_without_its_graph(irview):
    shutil.copy(LENET_TABLE, "计划 1.ir")
    for operand in [LENET_TABLE.parent, "计划 1.ir"]:
        report = irview.json("mem", operand)
        assert (report["arena_bytes"], report["lower_bound_bytes"]) == (2516992, 2049024)
        assert report["peak"][0]["place"].endswith("/1-ReLU")
        assert_no_overlap(report)
    pooled, reshaped = [buffer for buffer in report["buffers"] if buffer["shared_with"]]
    assert (pooled["bytes"], pooled["first"], pooled["last"]) == (51200, 5, 31)
    assert (reshaped["first"], reshaped["last"]) == (28, 31)
    assert sum(buffer["workspace"] for buffer in report["buffers"]) == 6


def test_the_tables_of_the_corpus(irview, corpus):
    folder = corpus / "mindspore" / "nolzhou__LeNet"
    assert irview.json("mem", folder)["file"] == "somas_allocate_info_0.ir"
    for name in ["somas_allocate_info_1.ir", "somas_mem_info_1.ir"]:
        report = irview.json("mem", folder / name)
        assert report["arena_bytes"] == report["lower_bound_bytes"] == 2 * 602624
        assert len(report["buffers"]) == 19
        assert all(buffer["node"] != buffer["name"] for buffer in report["buffers"])
        assert report["peak"][0]["place"].endswith("lenet.py:41  x = self.conv1(x)")
    for name, cause in [("initial_info", "before its tensors had"), ("solver_input", "no table")]:
        assert cause in irview("mem", folder / f"somas_{name}_1.ir", status=2).stderr


def edited_table(old, new):
    text = LENET_TABLE.read_text()
    assert old in text
    Path("table.ir").write_text(text.replace(old, new, 1))
    return "table.ir"


@pytest.mark.parametrize(
    ("lifelong", "life"), [("All", (0, 44)), ("Start", (0, 4)), ("End", (3, 44))]
)
def test_lifelong_tensors(irview, lifelong, life):
    table = edited_table("LifeLongNone\t3\t4", f"LifeLongGraph{lifelong}\t3\t4")
    buffer = irview.json("mem", table)["buffers"][3]
    assert (buffer["first"], buffer["last"]) == life


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("%0T\t#602112S", "%0T\t#99999999999999999999999S"),
        ("%0T\t#602112S", "%0T\t#-1S"),
        ("%0T\t#602112S", "%0T"),
        ("LifeLongNone\t0\t1", "LifeLongNone\t2\t1"),
    ],
)
def test_a_bad_row_is_a_warning(irview, old, new):
    process = irview("mem", edited_table(old, new))
    assert re.search(r"table.ir:38: this tensor is not understood", process.stderr)
    assert "2516992" in process.stdout


def test_a_torn_table_says_so(irview):
    text = LENET_TABLE.read_text()
    Path("table.ir").write_text(text[: text.index("%5T")])
    assert "cut short" in irview("mem", "table.ir").stderr
    assert len(irview.json("mem", "table.ir")["buffers"]) == 5


def test_a_table_from_windows(irview):
    Path("table.ir").write_text(LENET_TABLE.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert irview.json("mem", "table.ir")["buffers"] == irview.json("mem", LENET_TABLE)["buffers"]


@pytest.mark.parametrize("width", [1, 4, 8])
def test_tabs_turned_into_spaces(irview, width):
    Path("table.ir").write_text(LENET_TABLE.read_text().expandtabs(width))
    assert_same_plan(irview, "table.ir", LENET_TABLE)


@pytest.mark.parametrize("name", ["somas_allocate_info_1.ir", "somas_mem_info_1.ir"])
def test_tabs_turned_into_spaces_in_release_1(irview, corpus, name):
    table = shutil.copy(corpus / "mindspore" / "nolzhou__LeNet" / name, "tabs.ir")
    Path("table.ir").write_text(Path(table).read_text().expandtabs())
    assert_same_plan(irview, "table.ir", table)


def test_a_name_with_spaces_in_a_table_without_tabs(irview):
    text = LENET_TABLE.read_text().replace("0-Conv2d", "first conv")
    Path("tabs.ir").write_text(text)
    Path("table.ir").write_text(text.expandtabs())
    assert_same_plan(irview, "table.ir", "tabs.ir")


def test_a_tensor_beyond_the_total(irview):
    table = edited_table("#602112S\t&0", "#602112S\t&9000000")
    last_line = len(LENET_TABLE.read_text().splitlines())
    assert f"table.ir:{last_line}: a tensor ends beyond" in irview("mem", table).stderr
    assert irview.json("mem", table)["arena_bytes"] == 9000000 + 602112


def test_scratch_is_the_most_that_a_kernel_needs(anfora, irview):
    Path("model.ir").write_text(MODEL.replace("f32", "f64"))
    anfora("run", "model.ir", env={"SAVE_GRAPHS": "1"})
    needs = re.findall(r"scratch (\d+)", Path("ir/19_execute_0001.ir").read_text())
    assert irview.json("mem", "ir")["scratch_bytes"] == max(map(int, needs)) > 0
