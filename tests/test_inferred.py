"""Diffs of snapshots that have no lineage between them."""

import random
import re
import shutil
from pathlib import Path

import match_quality
import pytest
from conftest import BUILD, FIXTURES
from diff_speed import write_snapshot
from disguise import disguise

MINDSPORE = FIXTURES / "mindspore" / "2.10.0"


@pytest.fixture(autouse=True)
def commands_on_path(monkeypatch):
    monkeypatch.setenv("PATH", str(BUILD / "tools"), prepend=":")


def diff_bodies(irview, before, after, more_before="", more_after=""):
    for name, body, more in [("a.ir", before, more_before), ("b.ir", after, more_after)]:
        Path(name).write_text(f"anfora-ir 1 graph @main(%x : f32[2]) {{ {body} }} {more}")
    diff = irview.json("diff", "a.ir", "b.ir", status=1)
    assert diff["inferred"]
    return diff


@pytest.mark.parametrize("model", match_quality.MODELS)
def test_precision_and_recall(model, tmp_path):
    dump = match_quality.make_dump(model, tmp_path / model)
    for keeps_labels in (True, False):
        counts = match_quality.score(dump, keeps_labels, seed=7)
        for prefix in ("", "replaced "):
            precision, recall = match_quality.precision_and_recall(counts, prefix)
            assert precision >= 0.99 and recall >= 0.95, (keeps_labels, counts)


@pytest.mark.parametrize("keeps_labels", [True, False])
@pytest.mark.parametrize("train", [False, True])
def test_one_edit_among_ten_thousand_nodes(irview, train, keeps_labels):
    generator = random.Random(0)
    for name, kind in [("a.ir", "plain"), ("b.ir", "edited"), ("c.ir", "plain")]:
        text = write_snapshot(10_000, train, kind)[0]
        Path(name).write_text(disguise(text, generator, keeps_labels).text)
    diff = irview.json("diff", "a.ir", "b.ir", status=1)
    assert (diff["added"], diff["removed"]) == ([], [])
    assert [node["changes"] for node in diff["changed"]] == [["group: 1 -> 2"]]
    irview("diff", "a.ir", "c.ir")


def test_names_that_have_shifted_do_not_mislead(irview):
    def chain(first_name, edited):
        lines = [
            f"%v{i + 1}(CNode_{first_name + i}) = LeakyRelu(%v{i}) {{alpha: {1 + (i == edited)}}}"
            for i in range(50)
        ]
        return " ".join(["%v0 = Neg(%x)", *lines, "%r = Return(%v50)"])

    diff = diff_bodies(irview, chain(0, None), chain(3, 10))
    assert ([node["id"] for node in diff["changed"]], diff["added"]) == (["v11"], [])


def test_fusion_is_many_to_one(irview):
    diff = diff_bodies(
        irview,
        "%n = Neg(%x) %s = Sigmoid(%n) %m = Mul(%n, %s) %e = Exp(%m) %r = Return(%e)",
        "%1 = Neg(%x) %2 = Swish(%1) %3 = Exp(%2) %4 = Return(%3)",
    )
    assert diff["merged"] == [{"from": ["s", "m"], "into": "2", "kind": "fused"}]
    assert (diff["added"], diff["removed"], diff["changed"]) == (["2"], ["s", "m"], [])


def test_duplicates_merge_and_constants_fold(irview):
    diff = diff_bodies(
        irview,
        """const %c : f32[] = 4  %k = Sqrt(%c) %j = Neg(%k)
        %a = Exp(%x) %b = Exp(%x) %m = Mul(%a, %b) %s = Add(%m, %j) %r = Return(%s)""",
        "const %0 : f32[] = -2 %1 = Exp(%x) %2 = Mul(%1, %1) %3 = Add(%2, %0) %4 = Return(%3)",
    )
    assert {(*merge["from"], merge["into"], merge["kind"]) for merge in diff["merged"]} == {
        ("k", "j", "0", "folded"),
        ("b", "1", "merged"),
    }
    assert diff["changed"] == []


def test_inlining_is_one_to_many(irview):
    diff = diff_bodies(
        irview,
        "%a = @f(%x) %n = Neg(%a) %b = @f(%n) %r = Return(%b)",
        "%1 = Exp(%x) %2 = Sin(%1) %3 = Neg(%2) %4 = Exp(%3) %5 = Sin(%4) %6 = Return(%5)",
        more_before="graph @f(%p) { %e = Exp(%p) %s = Sin(%e) %fr = Return(%s) }",
    )
    assert diff["cloned"] == [{"from": "e", "into": ["1", "4"]}, {"from": "s", "into": ["2", "5"]}]
    assert (diff["changed"], diff["merged"], diff["unchanged"]) == ([], [], 2)


def test_a_dropped_node_is_no_fusion_and_its_reader_has_not_changed(irview):
    diff = diff_bodies(
        irview,
        "%a = Exp(%x) %i = Identity(%a) %b = Sin(%i) %r = Return(%b)",
        "%1 = Exp(%x) %2 = Sin(%1) %3 = Return(%2)",
    )
    assert (diff["removed"], diff["added"], diff["changed"], diff["merged"]) == (["i"], [], [], [])


def test_a_rewired_input_is_a_change(irview):
    body = "%a = Exp(%x) %b = Sin(%x) %c = Sub(%a, {}) %r = Return(%c, %b)"
    diff = diff_bodies(irview, body.format("%b"), body.format("%a"))
    assert [node["changes"] for node in diff["changed"]] == [["input 2: %b -> %a"]]


def test_recorded_lineage_is_labelled_and_lists_clones(irview, branch_dump):
    diff = irview.json("diff", f"{branch_dump}:1", f"{branch_dump}:2", status=1)
    assert not diff["inferred"]
    assert [clone["into"] for clone in diff["cloned"]] == [diff["added"]]
    assert "inferred" not in irview("diff", f"{branch_dump}:1", f"{branch_dump}:2", status=1).stdout


def rerun(text):
    """As another run would write it: other addresses, counters, and order of attributes."""
    text = re.sub(r"0x[0-9a-f]+", lambda match: hex(int(match[0], 16) + 4096), text)
    text = re.sub(r"(?<=[a-zA-Z]_)\d+\b", lambda match: str(int(match[0]) + 2), text)
    return re.sub(r'unique_id: "(\d+)"', r'unique_id: "9\1"', text)


@pytest.mark.parametrize("model", ["branch", "while"])
def test_another_run_of_mindspore_is_no_change(irview, model):
    shutil.copytree(MINDSPORE / model, "again")
    for path in Path("again").glob("[0-9o]*.ir"):
        path.write_text(rerun(path.read_text()))
    assert irview.json("diff", MINDSPORE / model, "again")["first_difference"] is None


def test_two_ranks_part_where_one_differs(irview):
    for rank in (0, 1):
        shutil.copytree(MINDSPORE / "branch", f"ir/rank_{rank}")
    for path in [*Path("ir/rank_1").glob("2*.ir")]:
        path.write_text(path.read_text().replace("PrimFunc_Sub(", "PrimFunc_Add("))
    Path("ir/rank_1/03_auto_monad_0003.ir").write_bytes(b"\0\1")
    process = irview("diff", "ir/rank_0", "ir/rank_1", status=2)
    assert "03_auto_monad_0003.ir" in process.stderr
    assert "first part at validate" in process.stdout and "op: Sub -> Add" in process.stdout


def test_mindspores_inlining_is_followed(irview):
    before, after = (next((MINDSPORE / "branch").glob(name)) for name in ("03_*", "opt_pass_2_*"))
    ops = [
        {node["id"]: node["op"] for graph in shown["graphs"] for node in graph["nodes"]}
        for shown in (irview.json("show", before), irview.json("show", after))
    ]
    diff = irview.json("diff", before, after, "--pairs", status=1)
    ties = [*diff["pairs"], *((c["from"], new) for c in diff["cloned"] for new in c["into"])]
    unlike = {(ops[0][old], ops[1][new]) for old, new in ties if ops[0][old] != ops[1][new]}
    assert all(old[0] in "%@" and new[0] in "%@" for old, new in unlike)
    assert {"Sub", "Add", "Div", "Mul"} <= {ops[1][new] for _, new in ties}


def test_graphs_that_mindspore_combines_are_merged(irview, corpus):
    lenet = corpus / "mindspore" / "nolzhou__LeNet"
    diff = irview.json("diff", f"{lenet}:1", f"{lenet}:2", status=1)
    shown = irview.json("show", f"{lenet}:2")["graphs"]
    [matmul] = (node["id"] for graph in shown for node in graph["nodes"] if node["op"] == "MatMul")
    assert [len(merge["from"]) for merge in diff["merged"] if merge["into"] == matmul] == [2]


def test_find_follows_matches_through_renumbering(irview, corpus):
    lenet = corpus / "mindspore" / "nolzhou__LeNet"
    rows = irview.json("find", lenet, "Conv2D")["snapshots"]
    rows = [row for row in rows if row["compilation"] == 0]
    assert [row["stage"] for row in rows if any(m["new"] for m in row["matches"])] == [
        "symbol_resolve"
    ]
    assert not any(row["vanished"] for row in rows)
    assert "did you mean Conv2D" in irview("find", lenet, "Conv2d", status=1).stderr


def test_patterns_fit_mindspores_numbers_and_spellings(irview):
    stage = next((MINDSPORE / "branch").glob("21_*"))
    for pattern, status in [("Sub(_, 1)", 0), ("PrimFunc_Sub(param, const)", 0), ("Sub(_, 2)", 1)]:
        irview("find", stage, pattern, status=status)


def test_an_edited_duplicate_was_not_merged(irview):
    body = "%a = Tanh(%x) %b = {}(%x) %r = Return(%a, %b)"
    diff = diff_bodies(irview, body.format("Tanh"), body.format("Neg").replace("%b", "%c"))
    assert (diff["added"], diff["removed"], diff["merged"]) == ([], [], [])
    assert [node["changes"] for node in diff["changed"]] == [["op: Tanh -> Neg"]]


def test_a_new_node_is_no_copy_from_a_graph_that_is_still_called(irview):
    other = 'graph @g(%p) { %n = Neg(%p) at "net.py":3 %gr = Return(%n) }'
    diff = diff_bodies(
        irview,
        "%c = @g(%x) %r = Return(%c)",
        '%c = @g(%x) %new = Neg(%c) at "net.py":3 %r = Return(%new)',
        other,
        other,
    )
    assert (diff["added"], diff["cloned"]) == (["new"], [])


def test_the_declared_type_of_a_weight_is_compared(irview):
    body = f'const %w : f32[{{}}] = file "data/{"0" * 32}.npy" %r = Return(%w)'
    [changed] = diff_bodies(irview, body.format("2,3"), body.format("3,2"))["changed"]
    assert re.fullmatch(r"input 1: .* : f32\[2,3\] -> .* : f32\[3,2\]", changed["changes"][0])


def test_outlining_into_a_very_wide_call(irview):
    """Each argument's vote crosses the call, which must not look at all the others."""
    count = 50_000
    values, parameters = (", ".join(f"%{name}{i}" for i in range(count)) for name in "vp")
    nodes = " ".join(f"%v{i} = Relu(%x)" for i in range(count))
    diff = diff_bodies(
        irview,
        f"{nodes} %all = Concat({values}) %r = Return(%all)",
        f"{nodes} %call = @g({values}) %r = Return(%call)".replace("%v", "%w"),
        more_after=f"graph @g({parameters}) {{ %in = Concat({parameters}) %gr = Return(%in) }}",
    )
    assert diff["cloned"] == [{"from": "all", "into": ["in"]}]


CLOSURE = """# IR entry: @main
# Total subgraphs: 2

# Total params: 1
# Params:
%para1_x: <Tensor[Float32], (4)>

subgraph attr:
subgraph instance: main : 0x10
subgraph @main() {{
  %0(y) = {}(%para1_x)
  %1(y) = {}(%para1_x)
  %2(z) = call @inner(%{}, %{})
      : (<Tensor[Float32], (4)>, <Tensor[Float32], (4)>) -> (<Ref[Tensor[Int32]], (), ref_key={}>)
  Return(%2)
}}

subgraph attr:
subgraph instance: inner : 0x20
subgraph @inner parent: [subgraph @main](%para2_a, %para3_b) {{
  %0(w) = Print($(@main:y))
  Return(%0)
}}
"""


@pytest.mark.parametrize(
    ("other", "status"),
    [
        (("Abs", "Neg", 1, 0, "0x7efe780499e00"), 0),
        (("Neg", "Abs", 0, 1, "0x7fa1c00b2d100"), 0),
        (("Neg", "Abs", 0, 1, "weight"), 1),
    ],
    ids=["order of namesakes", "address in a type", "key in a type"],
)
def test_what_is_a_change_in_mindspores_text(irview, other, status):
    Path("a.ir").write_text(CLOSURE.format("Neg", "Abs", 0, 1, "0x7efe780499e00"))
    Path("b.ir").write_text(CLOSURE.format(*other))
    assert irview("diff", "a.ir", "b.ir", status=status).stderr == ""
