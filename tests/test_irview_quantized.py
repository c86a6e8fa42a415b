"""What irview's commands say of platforms, configs and noise."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from conftest import FIXTURES
from pixels import COLDEST, FLOAT32, HOTTEST, INT8, Picture
from test_irview import diff_texts, renumber

FILE = FIXTURES / "quantized.ir"
TEXT = FILE.read_text()
SCALES = "scale [0.01, 0.02, 0.04]"


def without(*clauses):
    return re.sub(rf"^ +({'|'.join(clauses)}) .*\n", "", TEXT, flags=re.M)


def with_scales(scales):
    return TEXT.replace(SCALES, f"scale {scales}")


def changes(irview, before, after):
    """The lines that the text has under its one changed node."""
    assert len(diff_texts(irview, before, after, 1)["changed"]) == 1
    return re.findall(r"^    +(.*)", irview("diff", "a.ir", "b.ir", status=1).stdout, re.M)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (
            'float32 cpu "Sin has',
            'int8 cpu "has',
            "platform: float32 -> int8 (has no integer form)",
        ),
        ("float32 cpu", "float32 cuda", "device: cpu -> cuda"),
        ("0.02 offset 100", "0.020000001 offset 100", "in1: scale 0.02 -> 0.020000001"),
        ("offset 100", "offset 101", "in1: offset 100 -> 101"),
        (SCALES, "scale [0.01, 0.02, 0.05]", "in2: scale 0.04 -> 0.05 in channel 2"),
        ("bits 8 min -127 max 127", "bits 4 min -7 max 7", "in2: bits 8 -> 4"),
        ("min -127", "min -128", "in2: min and max -127 to 127 -> -128 to 127"),
        ("half-even scale 0.02 ", "up scale 0.02 ", "in1: rounding half-even -> up"),
        (
            "axis 1 bits",
            "axis 0 bits",
            "in2: symmetric, per channel on axis 1 -> symmetric, per channel on axis 0",
        ),
        (
            "out overlapped by %relu",
            "out overlapped by %product",
            "out: overlapped by %relu out -> overlapped by %product out",
        ),
    ],
)
def test_diff_says_what_changed(irview, old, new, said):
    assert changes(irview, TEXT, TEXT.replace(old, new)) == [said]


def test_diff_is_brief_about_many_channels(irview):
    before, after = (with_scales([(i + 1) / step for i in range(2048)]) for step in (8, 4))
    said = "in2: scale 0.125 -> 0.25 in channel 0, and 2047 more of 2048"
    assert changes(irview, before, after) == [said]
    said = "in2: scale 0.01 to 0.04 in 3 channels -> 0.25 to 512 in 2048 channels"
    assert changes(irview, TEXT, after) == [said]


def test_other_ids_words_and_measurements_are_no_change(irview):
    for other in [renumber(TEXT), without("layerwise"), TEXT.replace("no integer", "no int8")]:
        assert diff_texts(irview, TEXT, other, 0)["changed"] == []


def test_ls_and_why_follow_the_decisions(irview):
    Path("ir").mkdir()
    stages = {
        "parse": without("platform", "config", "layerwise", "cumulative"),
        "dispatch": without("config", "layerwise", "cumulative"),
        "calibrate": TEXT,
    }
    for i, (stage, text) in enumerate(stages.items()):
        Path(f"ir/{i:02}_{stage}_{i:04}.ir").write_text(text.replace("quantize\n", f"{stage}\n"))
    assert re.search(r"dispatch.* 3 changed\n.*calibrate.* 2 changed", irview("ls", "ir").stdout)
    story = irview("why", "ir", "product").stdout
    assert "platform: none -> int8 (it is a <product>)" in story
    assert "in2: none -> active, 8 bits, scale 0.01 to 0.04 in 3 channels, offset 0" in story


def test_show(irview):
    nodes = {node["id"]: node for node in irview.json("show", FILE)["graphs"][0]["nodes"]}
    product, sin = nodes["product"], nodes["sin"]
    assert [sin[key] for key in ("platform", "device", "configs")] == ["float32", "cpu", []]
    assert sin["reason"] == "Sin has no integer form" and "layerwise" not in sin
    assert "platform" not in nodes["x.q"]
    assert product["configs"][1] == {
        **{"port": "in2", "state": "active", "symmetric": True, "axis": 1, "power_of_two": False},
        **{"bits": 8, "min": -127, "max": 127, "rounding": "half-even", "offsets": [0, 0, 0]},
        "scales": pytest.approx([0.01, 0.02, 0.04]),
    }
    assert product["configs"][2]["governor"] == {"node": "relu", "port": "out"}
    assert product["layerwise"] == pytest.approx({"noise": 0.004, "cosine": 0.998})

    Path("a.ir").write_text(with_scales([0.5] * 2048))
    text = irview("show", "a.ir").stdout
    assert 'int8 on cpu: "it is a <product>"\n' in text
    assert "in2: active, 8 bits, scale 0.5 in 2048 channels, offset 0; symmetric, per" in text
    assert "layerwise noise 0.004, cosine 0.998\n" in text


def test_colors_need_no_run(irview):
    def having(coloring, *colors):
        for out in ["a.json", "a.png"]:
            irview("render", "a.ir", "--expand-all", "--color-by", coloring, "-o", out)
        picture = Picture.read("a.png")
        fills = {
            box["id"]: picture.at(int(box["x"] + box["width"] / 2), int(box["y"]) + 3)
            for box in json.loads(Path("a.json").read_text())["nodes"]
        }
        return [[id for id in fills if fills[id] == color] for color in colors]

    Path("a.ir").write_text(TEXT.replace(" = [0.3, -1.2]", ""))
    assert having("platform", INT8, FLOAT32) == [["product", "relu"], ["sin"]]
    assert having("layerwise", HOTTEST, COLDEST) == [["product"], ["relu"]]
    assert having("cumulative", HOTTEST, COLDEST) == [["relu"], ["product"]]


@pytest.mark.parametrize("coloring", ["platform", "layerwise", "cumulative"])
def test_missing_colors_are_explained(irview, coloring):
    command = ["render", FIXTURES / "branch.ir", "--color-by", coloring, "-o", "a.png"]
    assert "anfora quantize records" in irview(*command, status=2).stderr
    assert not Path("a.png").exists()


def test_dot_names_the_platform_and_reads_back(irview):
    irview("render", FILE, "-o", "a.dot")
    drawn = subprocess.run(["dot", "-Tsvg", "a.dot"], capture_output=True, text=True, check=True)
    assert ">int8<" in drawn.stdout and ">float32<" in drawn.stdout and drawn.stderr == ""
    irview("diff", FILE, "a.dot")
