"""irview ls, show and diff."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import FIXTURES

BRANCH = (FIXTURES / "branch.ir").read_text()


def ids(snapshot):
    return {node["id"] for graph in snapshot["graphs"] for node in graph["nodes"]}


def diff_texts(irview, before, after, status):
    Path("a.ir").write_text(before)
    Path("b.ir").write_text(after)
    return irview.json("diff", "a.ir", "b.ir", status=status)


def renumber(text):
    """Gives every id to another node."""
    found = list(dict.fromkeys(re.findall(r"%[\w.]+", text)))
    swapped = dict(zip(found, found[3:] + found[:3], strict=True))
    return re.sub(r"%[\w.]+", lambda match: swapped[match[0]], text)


def test_ls(irview, branch_dump):
    rows = irview.json("ls", branch_dump)["snapshots"]
    changed = [row["stage"] for row in rows if row["changed"]]
    assert changed == ["parse", "infer", "inline", "fuse_elementwise", "memory_alloc", "execute"]
    assert re.search(
        r"2  03_inline_0002.ir .* 1 added, 3 removed", irview("ls", branch_dump).stdout
    )


def test_ls_goes_on_after_a_bad_file(irview, branch_dump):
    shutil.copytree(branch_dump, "ir")
    Path("ir/03_inline_0002.ir").write_text("anfora-ir 1\ngraph @g(]\n")
    process = irview("ls", "ir", status=2)
    assert "03_inline_0002.ir:2:10: expected '%'" in process.stderr
    assert "19_execute" in process.stdout
    assert {row["compilation"] for row in irview.json("ls", "ir", status=2)["snapshots"]} == {0}


def test_show(irview, branch_dump):
    parse = irview.json("show", f"{branch_dump}:0")
    assert parse["calls"] == [
        ["forward", "forward.then"],
        ["forward", "forward.else"],
        ["forward.then", "func"],
    ]
    branch = parse["graphs"][0]["nodes"][3]
    assert branch["inputs"] == ["nonzero", "@forward.then", "@forward.else", "a", "b"]
    assert (branch["op"], branch["scope"], branch["source"]) == ("If", "Net", ["branch.py:14"])
    assert (parse["failed_node"], parse["warnings"]) == (None, [])
    assert "@func" not in irview("show", f"{branch_dump}:2").stdout


def test_show_opens_a_broken_graph(irview):
    Path("a.ir").write_text(BRANCH.replace("Sub(%x, %one)", "Sub(%x)"))
    assert "Sub takes 2 arguments" in irview.json("show", "a.ir")["warnings"][0]


def test_names_stay_text(irview):
    fixture = FIXTURES / "every-construct.ir"
    assert "\x1b" not in irview("show", fixture).stdout + irview("ls", fixture).stdout
    Path("a.ir").write_text(BRANCH.replace("%a =", r'%a("\x1f\x1b\xc2\x9b\"") ='))
    assert irview("show", "a.ir", "--json").stdout.isascii()
    assert irview.json("show", "a.ir")["graphs"][0]["nodes"][0]["name"] == '\x1f\x1b\x9b"'


@pytest.mark.parametrize(
    ("operand", "cause"),
    [
        ("nowhere:0", "there is no folder or file"),
        (".:0", "holds no snapshots"),
        (".", "is a folder"),
    ],
)
def test_bad_operands(irview, operand, cause):
    assert cause in irview("show", operand, status=2).stderr


def test_diff_accounts_for_every_node(irview, resnet18_dump):
    rows = irview.json("ls", resnet18_dump)["snapshots"]
    shown = [ids(irview.json("show", resnet18_dump / row["file"])) for row in rows]
    for row in range(1, len(rows)):
        operands = f"{resnet18_dump}:{row - 1}", f"{resnet18_dump}:{row}"
        diff = irview.json("diff", *operands, status=int(rows[row]["changed"]))
        assert set(diff["added"]) == shown[row] - shown[row - 1]
        assert set(diff["removed"]) == shown[row - 1] - shown[row]
        assert len(diff["added"]) + len(diff["changed"]) + diff["unchanged"] == len(shown[row])


def test_diff_follows_merges_across_stages(irview, resnet18_dump):
    [first], [last] = resnet18_dump.glob("*_infer_*.ir"), resnet18_dump.glob("*_fuse_epi*.ir")
    diff = irview.json("diff", first, last, status=1)
    assert sorted(len(merge["from"]) for merge in diff["merged"]) == [2] * 3 + [3] * 9 + [4] * 8
    assert diff["changed"] == []


def test_renumbering_and_renaming_are_no_change(irview, resnet18_dump):
    diff_texts(irview, BRANCH, renumber(BRANCH).replace("@func", "@divide"), status=0)
    for path in resnet18_dump.glob("*.ir"):
        diff_texts(irview, path.read_text(), renumber(path.read_text()), status=0)


@pytest.mark.parametrize("disguise", [str, renumber])
@pytest.mark.parametrize(
    ("old", "new", "change"),
    [
        ("strides: [1, 1]", "strides: [1, 2]", "strides: [1, 1] -> [1, 2]"),
        ("= Relu(", "= Tanh(", "op: Relu -> Tanh"),
        ("= Add(", "= Sub(", "op: Add -> Sub"),
        ('f32[128] = file "data/', 'f32[128] = file "data/0', "input 2: file"),
    ],
)
def test_one_edit_is_one_changed_node(irview, resnet18_dump, disguise, old, new, change):
    text = next(resnet18_dump.glob("*_dce_*.ir")).read_text()
    diff = diff_texts(irview, text, disguise(text.replace(old, new, 1)), status=1)
    assert (diff["added"], diff["removed"], len(diff["changed"])) == ([], [], 1)
    assert diff["changed"][0]["changes"][0].startswith(change)


def test_an_inserted_node(irview):
    after = BRANCH.replace("%b = Add(%a, %y)", "%n = Neg(%y)\n%b = Add(%a, %n)")
    diff = diff_texts(irview, BRANCH, renumber(after), status=1)
    assert (len(diff["added"]), diff["removed"], len(diff["changed"])) == (1, [], 1)


def test_two_dumps(anfora, irview, branch_dump):
    shutil.copytree(branch_dump, "same")
    assert irview.json("diff", branch_dump, "same")["first_difference"] is None
    anfora("run", FIXTURES / "branch.ir", "--disable", "inline", env={"SAVE_GRAPHS": "2"})
    assert irview.json("diff", branch_dump, "ir", status=1)["first_difference"] == "inline"
    assert irview.json("diff", "ir", branch_dump, status=1)["first_difference"] == "inline"


def test_weights_in_files_of_one_name_are_compared(irview):
    text = 'anfora-ir 1 graph @g() { const %w : f32[2] = file "w.npy" %r = Return(%w) }'
    for folder, weights in [("a", [1, 2]), ("b", [1, 2]), ("c", [7, 8])]:
        Path(folder).mkdir()
        Path(folder, "m.ir").write_text(text)
        np.save(f"{folder}/w.npy", np.float32(weights))
    irview("diff", "a/m.ir", "b/m.ir", status=0)
    irview("diff", "a/m.ir", "c/m.ir", status=1)


def test_another_entry_is_a_change(irview):
    graphs = """
        graph @a(%x : f32[]) { %n = Neg(%x) %r = Return(%n) }
        graph @b(%y : f32[]) { %m = Abs(%y) %s = Return(%m) }"""
    diff_texts(irview, f"anfora-ir 1 entry @a {graphs}", f"anfora-ir 1 entry @b {graphs}", status=1)
