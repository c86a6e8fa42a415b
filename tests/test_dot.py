"""The .dot files, as Graphviz itself reads and renders them."""

import json
import re
import struct
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from conftest import BUILD, ROOT

sys.path.append(str(ROOT / "bench"))
import dot_shapes  # noqa: E402

SVG = "{http://www.w3.org/2000/svg}"
XLINK = "{http://www.w3.org/1999/xlink}"
SPACES = {0xA0: " "}  # Graphviz hardens runs of them

BRANCH = """anfora-ir 1
stage parse
graph @main(%x(input) : f32[], %y : f32[]) arena 128 {
  const %one : f32[] = 1.0
  const %unused(table) : f32[1000] = file "data/table.npy"
  %a(difference) = Sub(%x, %one) : f32[] offset 64 kernel sub-avx2
      scope "Net" at "branch.py":12 "a = x - 1" at "lib.py":3
  %b = Clip(%a, none, %y)
  %c = Cast(%b) {to: "bool"} : bool[]
  %d = If(%c, @then, @else, %a, %a) : f32[]
  %e = Return(%d)
}
graph @then(%p, %q) {
  %f = @func(%p, %q)
  %g = @func(%f, %q)
  %h = Return(%g)
}
graph @else(%r, %s) {
  %i = Return(%s)
}
graph @func(%t, %u) {
  %j = Div(%t, %u)
  %k = Return(%j)
}
"""


def run(*command, input=None):
    result = subprocess.run(command, input=input, capture_output=True, timeout=120)
    assert (result.returncode, result.stderr) == (0, b"")
    return result.stdout


def draw(text):
    Path("module.ir").write_text(text)
    return run(BUILD / "tests" / "ir-to-dot", "module.ir")


def words(label):
    return re.sub("<[^>]*>", " ", label).split()


class Drawing:
    """A .dot file, parsed by Graphviz."""

    def __init__(self, dot):
        parsed = json.loads(run("dot", "-Tdot_json", input=dot))
        objects = parsed["objects"]
        self.frames = {o["name"]: o for o in objects if o["name"].startswith("cluster")}
        self.shapes = [o for o in objects if "class" in o]
        self.arrows = [
            (objects[edge["tail"]], objects[edge["head"]], edge)
            for edge in parsed.get("edges", [])
            if edge.get("style") != "invis"
        ]
        self.frame_of = {k: f for f in self.frames.values() for k in f["nodes"]}

    def of_class(self, name):
        return [shape for shape in self.shapes if shape["class"] == name]

    def inputs(self):
        """(CNode, input, value) for each arrow into an input, going by the labels."""
        return sorted(
            (shown_name(head), int(edge["headport"].split(":")[0]), shown_name(tail))
            for tail, head, edge in self.arrows
            if "headport" in edge
        )

    def calls(self):
        """(what the green node says, what the frame says) for each blue arrow."""
        return sorted(
            (shown_name(tail), shown_name(self.frame_of[head["_gvid"]]))
            for tail, head, edge in self.arrows
            if edge["color"] == "blue"
        )


def shown_name(shape):
    shown = words(shape["label"])
    return next((word for word in shown if word[0] in "%@"), shown[0])


def inputs_of(text):
    """What Drawing.inputs() must find."""
    return sorted(
        (node, k, value)
        for node, applied, args in re.findall(r"(%[\w.]+)(?:\(.*?\))? = (@?[\w.]+)\((.*?)\)", text)
        for k, value in enumerate([applied, *args.split(", ")])
        if value not in ("", "none")
    )


def render_svg(dot):
    """Each shape's lines of text and its tooltip, and then the other text."""
    root = ElementTree.fromstring(run("dot", "-Tsvg", input=dot))

    def text_of(element):
        return "".join(text.text for text in element.iter(SVG + "text")).translate(SPACES)

    links = root.iter(SVG + "a")
    return [(text_of(a), a.get(XLINK + "title").translate(SPACES)) for a in links], text_of(root)


def longest_side(dot):
    """Of the PNG. One that dot had to shrink has 32,640 pixels."""
    return max(struct.unpack(">II", run("dot", "-Tpng", input=dot)[16:24]))


def quote(data):
    return '"' + "".join(f"\\x{byte:02x}" for byte in data) + '"'


def test_shapes_and_colours():
    drawing = Drawing(draw(BRANCH))
    assert {(s["class"], s["shape"], s["fillcolor"]) for s in drawing.shapes} == {
        ("parameters", "box", "lightblue"),
        ("parameter", "hexagon", "lightblue"),
        ("cnode", "box", "lightyellow"),
        ("primitive", "box", "mediumpurple1"),
        ("callee", "box", "palegreen"),
        ("constant", "box", "gray92"),
    }
    assert [frame["color"] for frame in drawing.frames.values()] == ["black"] * 4
    assert len(drawing.of_class("parameters")) == 4
    assert len(drawing.of_class("parameter")) == 8
    for tail, _, edge in drawing.arrows:
        if "headport" in edge:
            assert edge["color"] == "black"
            assert (edge.get("style") == "dashed") == (edge["headport"] == "0:n")
        else:
            assert (tail["class"], edge["color"]) == ("callee", "blue")
            assert shown_name(drawing.frames[edge["lhead"]]) == shown_name(tail)


def test_labels_and_tooltips():
    dot = draw(BRANCH)
    drawing = Drawing(dot)
    labels = {" ".join(words(o["label"])) for o in [*drawing.shapes, *drawing.frames.values()]}
    assert labels >= {
        "@main entry arena 128",
        "2 parameters %x input : f32[] %y : f32[]",
        "%one f32[] = 1.0",
        "%unused table f32[1000]",
        "0 1 2 %a difference Sub f32[] offset 64 kernel sub-avx2",
        "0 1 2 none 3 %b Clip",
        "0 1 %c Cast bool[] to=&quot;bool&quot;",
    }
    tooltip = "branch.py:12: a = x - 1\nlib.py:3\nin Net\n%a(difference) = Sub(%x, %one) : f32[]"
    assert tooltip in [tooltip for _, tooltip in render_svg(dot)[0]]


@pytest.mark.parametrize(
    "text",
    [BRANCH, dot_shapes.training(60), dot_shapes.wide(30), dot_shapes.many_calls(20)],
    ids=["branch", "training", "wide", "calls"],
)
def test_small_graphs_have_every_arrow(text):
    dot = draw(text)
    drawing = Drawing(dot)
    assert drawing.inputs() == inputs_of(text)
    assert drawing.of_class("from") == []
    assert drawing.calls() == sorted((v, v) for _, _, v in inputs_of(text) if v[0] == "@")
    run("dot", "-Tpng", input=dot)


@pytest.mark.parametrize("shape", dot_shapes.SHAPES, ids=lambda shape: shape.__name__)
def test_large_graphs_lose_no_edge_and_fit_a_bitmap(shape):
    text = shape(dot_shapes.SHAPES[shape])
    dot = draw(text)
    drawing = Drawing(dot)
    assert drawing.inputs() == inputs_of(text)
    assert set(drawing.calls()) == {(v, v) for _, _, v in inputs_of(text) if v[0] == "@"}

    # The two ends of the cut arrows agree.
    arrivals = {
        (shown_name(t), shown_name(h)) for t, h, _ in drawing.arrows if t["class"] == "from"
    }
    departures = {
        (shown_name(tail), reader)
        for tail, head, _ in drawing.arrows
        if head["class"] == "to"
        for reader in re.findall(r"%\w+", head["tooltip"])
    }
    cut_short = {shown_name(t) for t, h, _ in drawing.arrows if "+" in h["tooltip"]}
    assert departures <= arrivals
    assert {value for value, _ in arrivals - departures} == cut_short

    _, scale, width, height = run("dot", "-Tplain", input=dot).split()[:4]
    assert float(scale) == 1
    assert max(float(width), float(height)) * 96 < 32767


def test_large_graph_renders_at_full_scale():
    dot = draw(dot_shapes.training(1000))
    assert Drawing(dot).of_class("from") != []
    assert longest_side(dot) < 32000


def test_every_stage_of_a_dump_is_drawn_whole(branch_dump):
    snapshots = sorted(branch_dump.glob("*.ir"))
    assert snapshots != []
    for snapshot in snapshots:
        dot = snapshot.with_suffix(".dot").read_bytes()
        assert Drawing(dot).inputs() == inputs_of(snapshot.read_text())
        run("dot", "-Tpng", input=dot)


def test_resnet18_is_drawn_whole_at_full_scale(resnet18_dump):
    snapshots = sorted(resnet18_dump.glob("*.ir"))
    for snapshot in (snapshots[0], snapshots[-1]):
        dot = snapshot.with_suffix(".dot").read_bytes()
        drawing = Drawing(dot)
        assert drawing.inputs() == inputs_of(snapshot.read_text())
        assert drawing.of_class("from") == []
        assert longest_side(dot) < 32000


def test_columns_run_from_left_to_right():
    plain = run("dot", "-Tplain", input=draw(dot_shapes.chain(350))).decode()
    boxes = re.findall(r"^node cnode_(\d+) (\S+) (\S+)", plain, re.MULTILINE)
    top = max(float(y) for _, _, y in boxes)
    first_boxes = sorted((float(x), int(k)) for k, x, y in boxes if float(y) == top)
    assert len(first_boxes) == 4
    assert first_boxes == sorted(first_boxes, key=lambda box: box[1])


def test_every_process_writes_the_same_text():
    assert len({draw(dot_shapes.nested_ifs(30)) for _ in range(10)}) == 1


def test_failed_and_unfinished_graphs():
    dot = draw("""anfora-ir 1
        error "Add can't broadcast\\nf32[2] and f32[3]"
        graph @main(%x) { %a = @empty() %b = Add(%x, %a) failed }
        graph @empty() {}""")
    [failed] = [shape for shape in Drawing(dot).shapes if shape.get("color") == "red"]
    assert words(failed["label"]) == ["0", "1", "2", "%b", "Add", "failed"]
    assert "Add can't broadcast f32[2] and f32[3]" in render_svg(dot)[1]
    run("dot", "-Tpng", input=dot)


def module_saying(data):
    text = quote(data)
    return f"""anfora-ir 1
        stage {text} error {text}
        graph @{text}(%x({text})) {{
          const %c({text}) : f32[] = 1.0
          %a({text}) = Cast(%x, %c) {{to: {text}}} kernel {text} scope {text} at {text}:1 {text}
          %b = @{text}(%a)
        }}"""


# Each with how a source line shows it, and how a name does: as in the .ir.
@pytest.mark.parametrize(
    ("data", "as_source", "as_name"),
    [
        (b'say "hi"', 'say "hi"', r'"say \"hi\""'),
        (rb"\N\G\E\n\l", r"\N\G\E\n\l", r'"\\N\\G\\E\\n\\l"'),
        (b"end\\", "end\\", r'"end\\"'),
        (b"</b><a>]]>", "</b><a>]]>", '"</b><a>]]>"'),
        (b"a&b &amp; &#65; &x;", "a&b &amp; &#65; &x;", '"a&b &amp; &#65; &x;"'),
        (b"{a|b} -> c;", "{a|b} -> c;", '"{a|b} -> c;"'),
        (b"one\ntwo", "one\ntwo", r'"one\ntwo"'),
        (b"\x01\t\r\x1b\x7f", r"\x01\x09\x0d\x1b\x7f", r'"\x01\x09\x0d\x1b\x7f"'),
        (b"\xff\xc3(\xed\xa0\x80", r"\xff\xc3(\xed\xa0\x80", r'"\xff\xc3(\xed\xa0\x80"'),
        ("a\uffff".encode(), "a\ufffd", "a\ufffd"),
        ("卷积层".encode(), "卷积层", "卷积层"),
        (b" ", " ", '" "'),
        (b"", "", '""'),
    ],
)
def test_users_text_stays_text(data, as_source, as_name):
    dot = draw(module_saying(data))
    shapes, everything = render_svg(dot)
    [tooltip] = [tooltip for text, tooltip in shapes if text.startswith(f"012%a {as_name}")]
    assert tooltip.startswith(f"{as_source}:1: {as_source}\nin {as_source}\n%a({as_name})")
    assert (f"@{as_name}", f"@{as_name}") in shapes
    assert f"@{as_name} entry" in everything
    run("dot", "-Tpng", input=dot)


@pytest.mark.parametrize("piece", ["x", '"', "\\", "&", "\n", "卷", "😀", "a "])
def test_long_text_is_cut(piece):
    dot = draw(module_saying(piece.encode() * 20_000))
    shapes, _ = render_svg(dot)
    assert any(tooltip.endswith("…") for _, tooltip in shapes)
    assert max(len(text) for text, _ in shapes) < 250
    assert longest_side(dot) < 3000
