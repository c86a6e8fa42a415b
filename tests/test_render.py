"""irview render, and irview without a window."""

import itertools
import json
import shutil
import struct
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from conftest import BUILD, FIXTURES
from pixels import ADDED, COLDEST, DARK_CANVAS, HOTTEST, LIGHT_CANVAS, REMOVED, Picture

BRANCH = FIXTURES / "branch.ir"
NO_DISPLAY = {"DISPLAY": "", "WAYLAND_DISPLAY": ""}


@pytest.fixture
def geometry(irview):
    def render(*args):
        irview("render", *args, "-o", "out.json", env=NO_DISPLAY)
        return json.loads(Path("out.json").read_text())["nodes"]

    return render


def snapshot(dump, stage):
    (path,) = dump.glob(f"*_{stage}_*.ir")
    return path


def overlap(a, b):
    return all(
        a[start] < b[start] + b[size] and b[start] < a[start] + a[size]
        for start, size in [("x", "width"), ("y", "height")]
    )


def test_every_stage_has_a_box_for_each_cnode(irview, geometry, branch_dump, resnet18_dump):
    for path in [*branch_dump.glob("*.ir"), *resnet18_dump.glob("*.ir")]:
        boxes = geometry(path, "--expand-all")
        tops = {box["id"]: box["y"] for box in boxes}
        assert len(tops) == len(boxes)
        assert not any(overlap(a, b) for a, b in itertools.combinations(boxes, 2))
        for graph in irview.json("show", path)["graphs"]:
            assert {node["id"] for node in graph["nodes"]} <= tops.keys()


def test_the_geometry_on_stdout(irview):
    alone = irview("render", BRANCH, "--json").stdout
    assert list(Path().iterdir()) == []
    assert irview("render", BRANCH, "--json", "-o", "out.svg").stdout == alone
    assert "<svg" in Path("out.svg").read_text()
    irview("render", BRANCH, "-o", "out.json")
    assert Path("out.json").read_text() == alone


def test_a_diff_with_a_torn_file_warns(irview):
    text = BRANCH.read_text()
    Path("torn.ir").write_text(text[: text.rindex("Return")])
    for files in ("torn.ir", BRANCH), (BRANCH, "torn.ir"):
        drawn = irview("render", files[0], "--diff", files[1], "-o", "out.json")
        assert "torn.ir: the file seems to be cut short" in drawn.stderr


def test_resnet_has_a_straight_main_chain(geometry, resnet18_dump):
    boxes = geometry(snapshot(resnet18_dump, "infer"))
    axis = boxes[0]["x"] + boxes[0]["width"] / 2
    aside = [box for box in boxes if abs(box["x"] + box["width"] / 2 - axis) > 1]
    assert len(aside) == 6  # three shortcuts, each a Conv and a BatchNormalization


def test_color_by(irview, geometry):
    def hottest_and_coldest(*args):
        boxes = geometry(*args)
        irview("render", *args, "-o", "a.png")
        picture = Picture.read("a.png")
        fills = {
            box["id"]: picture.at(int(box["x"] + box["width"] / 2), int(box["y"]) + 3)
            for box in boxes
        }
        return [[id for id in fills if fills[id] == color] for color in (HOTTEST, COLDEST)]

    graph = """anfora-ir 1
        graph @f(%x : f32[64] = [{}]) {{
          %a = Neg(%x) : f32[64]
          %b = {}(%a) : f32[64]
          %c = ReduceMax(%b) : f32[1]
          %r = Return(%c) }}"""
    Path("ir").mkdir()
    Path("ir/00_parse_0000.ir").write_text(graph.format(", ".join("1" * 64), "Neg"))
    Path("ir/01_dce_0001.ir").write_text(graph.format(", ".join("1" * 64), "Identity"))
    assert hottest_and_coldest("ir:0", "--color-by", "bytes") == [["a", "b"], ["c"]]
    assert hottest_and_coldest("ir:1", "--color-by", "error") == [["b", "c", "r"], ["x", "a"]]
    irview("render", "ir:0", "--color-by", "time", "-o", "a.png")
    assert len(Picture.read("a.png").find(HOTTEST, (0, 100, 1000, 1000))[0]) > 500
    refusal = irview("render", "ir:0", "--color-by", "error", "-o", "a.png", status=2).stderr
    assert "against the stage before" in refusal


def test_formats(irview):
    for name in ["a.png", "a.svg", "a.PDF", "a.dot"]:
        process = irview("render", BRANCH, "-o", name, env=NO_DISPLAY)
        assert process.stdout == process.stderr == ""
    picture = Picture.read("a.png")
    assert ElementTree.parse("a.svg").getroot().get("width") == f"{picture.width}px"
    assert Path("a.PDF").read_bytes().startswith(b"%PDF")
    assert "digraph" in Path("a.dot").read_text()


def test_pictures_repeat_and_match_the_geometry(irview, geometry):
    irview("render", BRANCH, "-o", "a.png")
    irview("render", BRANCH, "-o", "b.png")
    assert Path("a.png").read_bytes() == Path("b.png").read_bytes()
    picture = Picture.read("a.png")
    background = picture.at(24, picture.height // 3)
    for box in geometry(BRANCH):
        assert picture.at(box["x"] + 4, box["y"] + 15) != background
        assert picture.at(box["x"] - 4, box["y"] + 15) == background


def test_dark(irview):
    irview("render", BRANCH, "-o", "light.png")
    irview("render", BRANCH, "--dark", "-o", "dark.png")
    assert Picture.read("light.png").at(1, 1) == LIGHT_CANVAS
    assert Picture.read("dark.png").at(1, 1) == DARK_CANVAS


def test_diff_marks_what_irview_diff_lists(irview, geometry, resnet18_dump):
    before, after = snapshot(resnet18_dump, "dce"), snapshot(resnet18_dump, "fold_batchnorm")
    boxes = geometry(after, "--diff", before)
    listed = irview.json("diff", before, after, status=1)
    assert not any(overlap(a, b) for a, b in itertools.combinations(boxes, 2))
    irview("render", after, "--diff", before, "-o", "diff.png")
    picture = Picture.read("diff.png")
    for change, color in [("added", ADDED), ("removed", REMOVED)]:
        marked = [box for box in boxes if box["change"] == change]
        assert {box["id"] for box in marked} == set(listed[change]) != set()
        assert all(picture.at(box["x"] + 3, box["y"] - 5) == color for box in marked)


@pytest.mark.parametrize("node", ["div", "%div", "branch.py:9"])
def test_around(geometry, node):
    ids = {box["id"] for box in geometry(BRANCH, "--around", node)}
    assert ids == {"func.x", "func.y", "div", "func.result"}


def test_around_a_name_or_a_removed_node(geometry, resnet18_dump):
    before, after = snapshot(resnet18_dump, "dce"), snapshot(resnet18_dump, "fold_batchnorm")
    assert len(geometry(before, "--around", "bn1")) == 5
    boxes = geometry(after, "--diff", before, "--around", "bn1")
    assert {box["change"] for box in boxes} == {"added", "removed", "unchanged"}


@pytest.mark.parametrize("node", ["nothing", "ranch.py:9", "branch.py:1"])
def test_around_nothing(irview, node):
    assert node in irview("render", BRANCH, "--around", node, "-o", "a.png", status=1).stderr
    assert not Path("a.png").exists()


@pytest.mark.parametrize(
    ("reach", "ids"),
    [("producers", {"x", "y", "a", "b"}), ("users", {"b", "nonzero", "chosen", "result"})],
)
def test_reach(geometry, reach, ids):
    assert {box["id"] for box in geometry(BRANCH, "--around", "b", "--reach", reach)} == ids


def test_changes_only(geometry, resnet18_dump):
    before, after = snapshot(resnet18_dump, "dce"), snapshot(resnet18_dump, "fold_batchnorm")
    whole = geometry(after, "--diff", before)
    part = geometry(after, "--diff", before, "--changes-only")
    left_out = {box["id"] for box in whole} - {box["id"] for box in part}
    assert {box["change"] for box in whole if box["id"] in left_out} == {"unchanged"}


@pytest.mark.parametrize("style", ["compact", "anf"])
def test_edges_run_from_box_to_box(irview, style):
    irview("render", BRANCH, "--style", style, "-o", "out.json")
    drawing = json.loads(Path("out.json").read_text())
    boxes = {box["id"]: box for box in drawing["nodes"]}
    assert {(edge["from"], edge["to"], edge["input"]) for edge in drawing["edges"]} == {
        (source, node["id"], i)
        for graph in irview.json("show", BRANCH)["graphs"]
        for node in graph["nodes"]
        for i, source in enumerate(node["inputs"], 1)
        if source in boxes
    }
    for edge in drawing["edges"]:
        for end, (x, y) in [("from", edge["points"][0]), ("to", edge["points"][-1])]:
            assert overlap(boxes[edge[end]], {"x": x - 1, "y": y - 1, "width": 2, "height": 2})


def test_geometry_holds_any_id(irview):
    Path("a.dot").write_text('digraph { "a\\"\t卷" -> b }')
    irview("render", "a.dot", "-o", "out.json")
    (edge,) = json.loads(Path("out.json").read_text())["edges"]
    assert edge["from"] == irview.json("show", "a.dot")["graphs"][0]["nodes"][0]["id"]


def test_pictures_fold_and_geometry_only_if_asked(irview, geometry):
    nodes = "".join(f"%{i + 1} = Add(%{i}, %0)\n" for i in range(1000))
    Path("chain.ir").write_text(f"anfora-ir 1\ngraph @g(%0) {{\n{nodes}%r = Return(%1000) }}")
    assert len(geometry("chain.ir")) == 1002
    assert any(edge["cut"] for edge in json.loads(Path("out.json").read_text())["edges"])
    folded = geometry("chain.ir", "--fold")
    assert len(folded) <= 150 and any("folded" in box for box in folded)
    assert "--expand-all" in irview("render", "chain.ir", "-o", "a.png").stderr
    bottom = max(box["y"] + box["height"] for box in folded)
    assert bottom < Picture.read("a.png").height < bottom + 100


def test_hide_bookkeeping(geometry):
    Path("loop.ir").write_text(
        "anfora-ir 1\n"
        "graph @g(%x) { %t = @two(%x) %a = TupleGetItem(%t) {index: 1} %r = Return(%a) }\n"
        "graph @two(%p) { %q = Return(%p, %p) }"
    )
    assert "a" in {box["id"] for box in geometry("loop.ir")}
    assert "a" not in {box["id"] for box in geometry("loop.ir", "--hide-bookkeeping")}
    edges = json.loads(Path("out.json").read_text())["edges"]
    assert ("t", "r") in {(edge["from"], edge["to"]) for edge in edges}


def test_huge_drawing_is_scaled_to_fit(irview):
    nodes = "".join(f"%{i + 1} = Relu(%{i})\n" for i in range(100_000))
    Path("chain.ir").write_text(f"anfora-ir 1\ngraph @g(%0) {{\n{nodes}%r = Return(%100000) }}")
    assert "scaled" in irview("render", "chain.ir", "--expand-all", "-o", "a.png").stderr
    width, height = struct.unpack(">II", Path("a.png").read_bytes()[16:24])
    assert 0 < width < height < 32768


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([BRANCH], "-o"),
        ([BRANCH, "-o", "a.gif"], ".png"),
        ([BRANCH, "-o", "a.dot", "--diff", BRANCH], "--diff"),
        ([BRANCH, "-o", "a.dot", "--style", "anf"], "--style"),
        ([BRANCH, "-o", "a.png", "--style", "fancy"], "compact, anf"),
        ([BRANCH, "-o", "a.png", "--reach", "users"], "--around"),
        ([BRANCH, "-o", "a.png", "--around", "a", "--reach", "up"], "producers"),
        ([BRANCH, "-o", "a.png", "--changes-only"], "--diff"),
        ([BRANCH, "-o", "a.png", "--fold", "--expand-all"], "not both"),
        ([BRANCH, "-o", "missing/a.png"], "missing"),
        ([BRANCH, "-o", "old.png", "--diff", "bad.ir"], "bad.ir:2"),
        (["bad.ir", "-o", "old.png"], "bad.ir:2"),
    ],
)
def test_bad_input_changes_no_file(irview, args, message):
    Path("bad.ir").write_text("anfora-ir 1\ngraph @g( {")
    Path("old.png").write_text("old")
    assert message in irview("render", *args, status=2).stderr
    assert sorted(path.name for path in Path().iterdir()) == ["bad.ir", "old.png"]
    assert Path("old.png").read_text() == "old"


def test_irview_links_no_gtk(irview):
    libraries = subprocess.run(["ldd", irview.path], capture_output=True, text=True).stdout
    assert "libcairo" in libraries and "libgtk" not in libraries


def test_without_a_display_the_stages_are_listed(irview, branch_dump):
    shutil.copytree(branch_dump, "ir")
    process = irview(env=NO_DISPLAY)
    assert process.stdout == irview("ls", "ir").stdout
    assert "irview render" in process.stderr


@pytest.mark.skipif(not (BUILD / "tools" / "irview-gtk").exists(), reason="built without GTK")
def test_a_display_that_is_gone_counts_as_none(irview, branch_dump):
    process = irview(branch_dump, env={**NO_DISPLAY, "DISPLAY": "gone"})
    assert process.stdout == irview("ls", branch_dump).stdout
    assert process.stderr.startswith("irview: warning: cannot open the display")


def test_missing_dump_is_refused(irview):
    assert "nowhere" in irview("nowhere", status=2).stderr


def test_missing_window_says_how_to_build_it(irview):
    alone = type(irview)("irview")
    alone.path = shutil.copy(irview.path, Path.cwd())
    assert "-Dgtk=enabled" in alone(BRANCH, status=2, env={"DISPLAY": "unused"}).stderr
    listing = alone(BRANCH, env=NO_DISPLAY)
    assert "branch.ir" in listing.stdout and "-Dgtk=enabled" in listing.stderr
