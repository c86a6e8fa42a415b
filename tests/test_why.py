"""irview why."""

import shutil
from pathlib import Path

import pytest
from conftest import FIXTURES

MINDSPORE = FIXTURES / "mindspore" / "2.10.0"

SHARED = """anfora-ir 1
graph @main(%x : f32[1,1,2,2]) {
  const %w : f32[1,1,1,1] = 2
  const %four : f32[] = 4
  %conv = Conv(%x, %w) at "dir/net.py":3
  %relu = Relu(%conv) at "dir/net.py":4
  %root = Sqrt(%four) at "dir/net.py":5
  %first = Pow(%conv, %root) at "dir/net.py":6
  %again = Pow(%conv, %root) at "dir/net.py":7
  %unread = Sin(%x) at "C:\\\\dir\\\\other.py":8
  %r = Return(%relu, %first, %again)
}"""


def outline(story, *kinds):
    """Without the small changes of the late stages, unless they are asked for."""
    return [
        (event["stage"], event["kind"], event["rule"])
        for event in story["events"]
        if event["kind"] in (kinds or ("created", "cloned", "merged", "fused", "folded", "removed"))
    ]


@pytest.fixture
def dump(anfora):
    Path("model.ir").write_text(SHARED)
    anfora("run", "model.ir", env={"SAVE_GRAPHS": "2"})
    return "ir"


def test_forwards_and_backwards_agree(irview, resnet18_dump):
    forwards = irview.json("why", resnet18_dump, "bn1")
    assert outline(forwards) == [
        ("parse", "created", None),
        ("fold_batchnorm", "folded", "into-conv"),
        ("fuse_epilogue", "fused", "activation"),
    ]
    assert all(event["exact"] for event in forwards["events"]) and forwards["in_first_snapshot"]
    [last] = forwards["last_nodes"]
    backwards = irview.json("why", resnet18_dump, last)
    assert outline(backwards) == outline(forwards)
    assert set(forwards["nodes"]) < set(backwards["events"][0]["nodes"])


def test_a_fusion_in_steps_is_one_event(irview, resnet18_dump):
    events = irview.json("why", resnet18_dump, "Add")["events"]
    fusions = [event for event in events if event["kind"] == "fused"]
    assert [(len(e["from"]), e["rules"]) for e in fusions] == [(3, ["residual", "activation"])] * 8


@pytest.mark.parametrize(
    ("node", "ending", "survives"),
    [
        ("net.py:5", ("fold_constants", "folded", "evaluate"), True),
        ("./dir/net.py:7", ("cse", "merged", "same-value"), True),
        ("%first", ("cse", "merged", "same-value"), True),
        ("dir/other.py:8", ("dce", "removed", "unread"), False),
    ],
)
def test_each_kind_of_ending(irview, dump, node, ending, survives):
    story = irview.json("why", dump, node)
    assert outline(story)[1] == ending
    assert bool(story["last_nodes"]) == survives


def test_a_rule_that_declined_says_why(irview, dump):
    for node in ("conv", "relu"):
        remarks = irview.json("why", dump, node)["remarks"]
        assert [r["text"] for r in remarks if r["stage"] == "fuse_epilogue"] == [
            "not fused: %conv is also read by %first"
        ]
    assert "declined by fuse_epilogue:activation" in irview("why", dump, "relu").stdout


def test_a_node_that_a_pass_made(irview, resnet18_dump):
    story = irview.json("why", resnet18_dump, "ToLayout")
    assert not story["in_first_snapshot"]
    assert {event[:2] for event in outline(story)} == {("layout", "created")}
    assert "not there in the first snapshot" in irview("why", resnet18_dump, "ToLayout").stdout


@pytest.mark.parametrize("node", ["nothing", "et.py:3", "net.py:99", "net.py:3x", ":3", ""])
def test_a_node_that_is_nowhere(irview, dump, node):
    assert "not there in the first snapshot" in irview("why", dump, node, status=1).stderr
    assert irview.json("why", dump, node, status=1)["events"] == []


def test_at(irview, dump):
    assert irview.json("why", dump, "conv", "--at", 5)["file"].endswith("_0005.ir")
    assert "no node in" in irview("why", dump, "unread", "--at", 9, status=1).stderr
    assert "its rows are 0 to" in irview("why", dump, "conv", "--at", 99, status=2).stderr


def test_two_snapshots_still_name_each_stage(anfora, irview, dump):
    anfora("run", "model.ir", env={"SAVE_GRAPHS": "1", "SAVE_GRAPHS_PATH": "brief"})
    assert outline(irview.json("why", "brief", "again")) == outline(
        irview.json("why", dump, "again")
    )


def test_an_inlined_node_is_cloned_and_not_lost(irview, branch_dump):
    story = irview.json("why", branch_dump, "Div")
    assert outline(story)[1] == ("inline", "cloned", "inline-call")
    assert outline(story, "removed") == [] and story["last_nodes"]


def test_the_story_goes_past_a_bad_file(irview, resnet18_dump):
    shutil.copytree(resnet18_dump, "ir", ignore=shutil.ignore_patterns("data", "*.dot"))
    next(Path("ir").glob("*_fold_batchnorm_*.ir")).write_bytes(b"\0")
    story = irview.json("why", "ir", "bn1", status=2)
    assert [(e["stage"], e["exact"]) for e in story["events"] if e["kind"] == "fused"] == [
        ("merge_linear", False),
        ("fuse_epilogue", True),
    ]


def test_mindspore_from_the_backend_to_the_first_typed_graph(irview):
    rows = irview.json("ls", MINDSPORE / "branch")["snapshots"]
    row = next(i for i, row in enumerate(rows) if row["file"].startswith("graph_build_0"))
    story = irview.json("why", MINDSPORE / "branch", "Sub", "--at", row)
    assert outline(story)[0] == ("type_inference", "created", None)
    assert not story["in_first_snapshot"] and not any(e["exact"] for e in story["events"])


def test_a_line_of_lenet_reaches_its_kernels(irview, corpus):
    """The line calls a layer whose graph three layers share, and whose nodes don't name it."""
    lenet = corpus / "mindspore" / "nolzhou__LeNet"
    story = irview.json("why", lenet, "lenet.py:50")
    [graph] = irview.json("show", lenet / story["last_file"])["graphs"]
    nodes = [node for node in graph["nodes"] if node["id"] in story["last_nodes"]]
    assert {node["op"] for node in nodes} == {"Load", "MatMul", "BiasAdd"}
    assert all("(32, 84)" in node["type"] for node in nodes if node["op"] != "Load")


def test_a_full_name_from_a_memory_table(irview, corpus):
    lenet = corpus / "mindspore" / "nolzhou__LeNet"
    story = irview.json("why", lenet, "Conv2D-op182")
    assert [kind for _, kind, _ in outline(story)] == ["created", "cloned"]


def test_an_edit_by_hand_is_told(irview, dump):
    assert all(event["exact"] for event in irview.json("why", dump, "relu")["events"])
    [path] = Path(dump).glob("*_simplify_*.ir")
    path.write_text(path.read_text().replace("%relu = Relu(", "%relu(relu) = Tanh("))
    events = irview.json("why", dump, "relu")["events"]
    assert [(event["stage"], event["changes"]) for event in events if not event["exact"]] == [
        ("simplify", ["op: Relu -> Tanh"]),
        ("fold_constants", ["op: Tanh -> Relu"]),
    ]


def test_a_fusion_in_very_many_steps(irview):
    count = 30_000
    start = "anfora-ir 1 stage {} compilation c graph @g(%a0 : f32[2]) {{ {} %r = Return(%{}) }} "
    chain = " ".join(f"%a{i + 1} = Neg(%a{i})" for i in range(count))
    steps = [f"event fused fuse:step(%a{i}, %f{i - 1}) to (%f{i})" for i in range(2, count + 1)]
    Path("ir").mkdir()
    Path("ir/00_parse_0000.ir").write_text(start.format("parse", chain, f"a{count}"))
    Path("ir/01_fuse_0001.ir").write_text(
        start.format("fuse", f"%f{count} = Abs(%a0)", f"f{count}")
        + "\n".join(steps).replace("%f1)", "%a1)")
    )
    _, fused = irview.json("why", "ir", "a1")["events"]
    assert (len(fused["from"]), fused["into"], fused["rules"]) == (count, [f"f{count}"], ["step"])


def test_a_return_is_no_copy_of_any_other(irview):
    story = irview.json("why", MINDSPORE / "while", "Return", "--at", 0)
    assert not [
        e for e in story["events"] if e["kind"] == "cloned" and e["stage"] == "type_inference"
    ]
