"""irview find."""

import shutil
from pathlib import Path

import pytest

MODEL = """anfora-ir 1
graph @main(%x : f32[N,3]) {
  %copy = Identity(%x) at "net.py":1
  %gate = Sigmoid(%copy) at "net.py":2
  %swish = Mul(%gate, %x) at "net.py":3
  %r = Return(%swish)
}
"""
SWISH = "Mul(?x, Sigmoid(?x))"


@pytest.fixture
def model():
    Path("net.ir").write_text(MODEL)
    return "net.ir"


@pytest.fixture
def dump(anfora, model):
    anfora("run", model, "--shape", "x=2,3", env={"SAVE_GRAPHS": "2"})
    return Path("ir")


def test_a_match_appears_and_vanishes(irview, dump):
    stages = {row["stage"]: row for row in irview.json("find", dump, SWISH)["snapshots"]}
    (match,) = stages["simplify"]["matches"]
    assert match == {
        "graph": "main",
        "nodes": ["swish", "gate"],
        "source": ["net.py:3", "net.py:2"],
        "new": True,
        "bindings": {"x": "x"},
    }
    assert stages["infer"]["matches"] == stages["fuse_patterns"]["matches"] == []
    assert stages["dce"]["matches"] == [{**match, "new": False}]
    assert {stage: row["vanished"] for stage, row in stages.items() if row["vanished"]} == {
        "fuse_patterns": ["swish"]
    }


def test_text_prints_a_match_once(irview, dump):
    text = irview("find", dump, SWISH).stdout
    assert text.count("+ %swish = Mul(%gate, %x)") == text.count("  - %swish\n") == 1
    assert "# net.py:2" in text
    assert "?x is %x" in text


def test_one_row_of_a_dump(irview, dump):
    (row,) = irview.json("find", f"{dump}:0", "Identity")["snapshots"]
    assert (row["stage"], len(row["matches"])) == ("parse", 1)


def test_a_graph_with_a_type_error(irview):
    Path("bad.ir").write_text(MODEL.replace("f32", "bool"))
    irview("find", "bad.ir", "Sigmoid(Identity(param : bool[_,3]))")


def test_no_match(irview, model):
    assert irview("find", model, "Relu", status=1).stderr == ""
    assert "did you mean Sigmoid?" in irview("find", model, "Sigmod", status=1).stderr


def test_paths(irview, model):
    def find(*args):
        (row,) = irview.json("find", model, *args)["snapshots"]
        return [match["nodes"] for match in row["matches"]], row["covered"]

    assert find("param", "--to", "Mul") == ([["x", "swish"]], ["x", "copy", "gate", "swish"])
    assert find("Return", "--up", "--via", "Mul | Sigmoid", "--to", "Identity")[0] == [
        ["r", "swish", "gate", "copy"]
    ]
    irview("find", model, "Identity", "--via", "Relu", "--to", "Return", status=1)


def test_a_long_path_is_cut_short(irview):
    chain = " ".join(f"%{i + 1} = Neg(%{i})" for i in range(200))
    Path("long.ir").write_text(f"anfora-ir 1 graph @g(%0) {{ {chain} %r = Return(%200) }}")
    query = ["find", "long.ir", "param", "--to", "Return"]
    (match,) = irview.json(*query)["snapshots"][0]["matches"]
    assert (match["length"], len(match["nodes"]), match["nodes"][-1]) == (202, 100, "r")
    assert "and 102 more" in irview(*query).stdout


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["Mul(_ _)"], "column 7 of the pattern: expected ',' or ')'\n  Mul(_ _)\n        ^"),
        (["Mul", "--to", "("], "column 2"),
        (["Mul", "--up"], "need --to"),
        ([], "expected DUMP PATTERN"),
    ],
)
def test_bad_usage(irview, model, args, message):
    assert message in irview("find", model, *args, status=2).stderr


def test_it_goes_on_after_a_bad_file(irview, dump):
    shutil.copytree(dump, "broken")
    with next(Path("broken").glob("*_cse_*.ir")).open("a") as file:
        file.write("graph ) )")
    stages = {
        row["stage"]: row for row in irview.json("find", "broken", SWISH, status=2)["snapshots"]
    }
    assert "error" in stages["cse"]
    assert [match["new"] for match in stages["dce"]["matches"]] == [False]


def test_very_many_paths_are_listed_more_briefly(irview):
    count = 10_000
    chain = " ".join(f"%{i + 1} = Neg(%{i})" for i in range(count))
    values = ", ".join(f"%{i}" for i in range(count, 0, -1))
    Path("chain.ir").write_text(f"anfora-ir 1 graph @g(%0) {{ {chain} %r = Return(%{count}) }}")
    Path("wide.ir").write_text(f"anfora-ir 1 graph @g(%0) {{ {chain} %r = Return({values}) }}")
    [row] = irview.json("find", "chain.ir", "Neg", "--to", "Return")["snapshots"]
    assert max(len(match["nodes"]) for match in row["matches"]) == 10
    assert max(match["length"] for match in row["matches"]) == count + 1
    assert "%9969, and 9968 more)" in irview("find", "wide.ir", "Neg", "--to", "Return").stdout
