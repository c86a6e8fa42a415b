"""irview mem."""

from itertools import combinations
from pathlib import Path

from conftest import FIXTURES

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


def test_the_plan_and_its_peak(anfora, irview):
    Path("model.ir").write_text(MODEL)
    anfora("run", "model.ir", env={"SAVE_GRAPHS": "1"})
    report = irview.json("mem", "ir")
    assert [report[key] for key in ("arena_bytes", "lower_bound_bytes", "scratch_bytes")] == [
        2048,
        2048,
        1024,
    ]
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
    for a, b in combinations(report["buffers"], 2):
        if a["first"] <= b["last"] and b["first"] <= a["last"]:
            assert max(a["offset"], b["offset"]) >= min(c["offset"] + c["bytes"] for c in (a, b))


def test_without_a_plan(irview):
    assert "has no memory plan" in irview("mem", FIXTURES / "branch.ir", status=2).stderr
