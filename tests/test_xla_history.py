"""What diff and why infer from one HLO file to the next."""

import random
import re
from pathlib import Path

import match_hlo
import pytest
from conftest import BUILD

SUM = "%sum { %l = f32[] parameter(0); %r = f32[] parameter(1); ROOT %s = f32[] add(%l, %r) }"


def hlo(body, more=""):
    """A module whose entry reads %x and %y. Semicolons end lines, and V is a vector's shape."""
    entry = f"ENTRY %main {{ %x = V parameter(0); %y = V parameter(1); {body} }}"
    text = re.sub(r"\bV\b", "f32[6]{0}", f"HloModule m\n\n{more} {entry}")
    return re.sub(r" \} ?", "\n}\n\n", text.replace("{ ", "{\n  ").replace("; ", "\n  "))


def write_dump(*stages):
    Path("dump").mkdir()
    for i, text in enumerate(stages):
        Path(f"dump/module_0000.m.{i:04}.p.after_pass{i}.before_pass{i + 1}.txt").write_text(text)


def compare(irview, before, after, status=1):
    Path("a.txt").write_text(before)
    Path("b.txt").write_text(after)
    return irview.json("diff", "a.txt", "b.txt", "--pairs", status=status)


def merges(diff):
    return {merge["into"]: (merge["kind"], sorted(merge["from"])) for merge in diff["merged"]}


def tell(story):
    """The events after the first, with the number of each one's file."""
    assert not any(event["exact"] for event in story["events"][1:])
    return [
        (event["file"].split(".")[2], event["kind"], event["from"], event["into"])
        for event in story["events"][1:]
    ]


PLAIN = hlo(
    "%n = V negate(%x); %t = V tanh(%n); %e = V exponential(%n); ROOT %d = V divide(%t, %e)"
)
FUSED = hlo(
    "%a = V fusion(%x), kind=kLoop, calls=%f; %b = V fusion(%x), kind=kLoop, calls=%g; "
    "ROOT %d = V divide(%a, %b)",
    "%f { %p = V parameter(0); %n.1 = V negate(%p); ROOT %t.1 = V tanh(%n.1) } "
    "%g { %q = V parameter(0); %n.2 = V negate(%q); ROOT %e.1 = V exponential(%n.2) }",
)


def test_names_that_come_back_for_other_instructions_are_no_change(irview):
    before = "%a = V tanh(%x); %b = V tanh(%y); ROOT %d = V divide(%a, %b)"
    after = "%a = V tanh(%y); %b = V tanh(%x); ROOT %d = V divide(%b, %a)"
    assert ["a", "b"] in compare(irview, hlo(before), hlo(after), status=0)["pairs"]


@pytest.mark.parametrize(
    "old, new, changed",
    [
        ("dimensions={1,0}", "dimensions={0,1}", "t"),
        ("f32[2,3]{1,0} reshape", "f32[2,3]{0,1} reshape", "r"),
        ("f32[2,3]{1,0} reshape", "f32[3,2]{1,0} reshape", "r"),
        ("divide(%x, %y)", "divide(%y, %x)", "d"),
    ],
)
def test_an_edit_shows_through_a_disguise(irview, old, new, changed):
    text = hlo(
        "%d = V divide(%x, %y); %r = f32[2,3]{1,0} reshape(%d); "
        "ROOT %t = f32[3,2]{1,0} transpose(%r), dimensions={1,0}"
    )
    copy = match_hlo.disguise(text.replace(old, new), random.Random(1), True)
    diff = compare(irview, text, copy.text)
    assert (diff["added"], diff["removed"]) == ([], [])
    assert [node["from"] for node in diff["changed"]] == [changed]


def test_control_predecessors_follow_a_renaming(irview):
    def order(first, second, waited_for):
        return hlo(
            f"%{first} = V tanh(%x); %{second} = V negate(%y); "
            f"ROOT %d = V divide(%{first}, %{second}), control-predecessors={{%{waited_for}}}"
        )

    compare(irview, order("a", "b", "a"), order("c", "e", "c"), status=0)
    diff = compare(irview, order("a", "b", "a"), order("a", "b", "b"))
    assert [node["id"] for node in diff["changed"]] == ["d"]


def test_a_constants_type_is_part_of_it(irview):
    before = hlo("%c = s32[] constant(1); ROOT %v = f32[] convert(%c)")
    [node] = compare(irview, before, before.replace("s32", "s64"))["changed"]
    assert node["changes"] == ["input 1: 1 : s32[] -> 1 : s64[]"]


def test_a_producer_is_fused_into_each_fusion_that_copies_it(irview):
    diff = compare(irview, PLAIN, FUSED)
    assert merges(diff) == {"a": ("fused", ["n", "t"]), "b": ("fused", ["e", "n"])}
    assert (diff["changed"], diff["cloned"]) == ([], [])


def test_why_follows_an_op_into_its_expansion(irview):
    items = (
        "%v = V get-tuple-element(%k), index=0; %w = V get-tuple-element(%k), index=1; "
        "ROOT %d = V divide(%v, %w)"
    )
    write_dump(
        hlo(f"%n = V negate(%x); %dead = V sine(%y); %k = (V, V) topk(%n); {items}"),
        hlo(
            "%n = V negate(%x); %other = V iota(); %s = V sort(%n); %a = V slice(%s); "
            f"%b = V reverse(%s); %t = (V, V) tuple(%a, %b); {items.replace('%k', '%t')}"
        ),
    )
    story = irview.json("why", "dump", "k")
    assert sorted(story["last_nodes"]) == ["a", "b", "s"]
    assert [kind for _, kind, *_ in tell(story)] == ["created"] * 3 + ["removed"]
    assert irview.json("why", "dump", "dead")["last_nodes"] == []


def test_why_follows_an_op_that_is_replaced_before_it_is_removed(irview):
    new = "%c = V custom-call(%x); ROOT %d = V divide(%c, %y)"
    write_dump(
        hlo("%s = V sort(%x); ROOT %d = V divide(%s, %y)"),
        hlo(f"%s = V sort(%x); {new}"),
        hlo(new),
    )
    story = irview.json("why", "dump", "s")
    assert tell(story) == [("0001", "created", [], ["c"]), ("0002", "removed", ["s"], [])]
    assert story["last_nodes"] == ["c"]


def test_why_follows_an_instruction_into_a_fusion_and_from_there_to_another(irview):
    whole = hlo(
        "ROOT %c = V fusion(%x), kind=kLoop, calls=%h",
        "%h { %o = V parameter(0); %n.3 = V negate(%o); %t.2 = V tanh(%n.3); "
        "%e.2 = V exponential(%n.3); ROOT %d.1 = V divide(%t.2, %e.2) }",
    )
    write_dump(PLAIN, FUSED, whole)
    for spec in ("t", "%t", "tanh"):
        story = irview.json("why", "dump", spec)
        assert tell(story)[0] == ("0001", "fused", ["t"], ["a"])
        assert sorted(story["last_nodes"]) == ["c", "t.2"]
    story = irview.json("why", "dump", "t.2")
    assert story["events"][0]["into"] == ["t"]
    assert tell(story) == [("0001", "fused", ["t"], ["a"]), ("0002", "fused", ["t.1"], ["c"])]


def test_each_inlined_call_has_its_own_copies(irview):
    before = hlo(
        "%a = V call(%x), to_apply=%f; %b = V call(%a), to_apply=%f; ROOT %d = V divide(%a, %b)",
        "%f { %p = V parameter(0); %t = V tanh(%p); ROOT %u = V tanh(%t) }",
    )
    after = hlo(
        "%u = V tanh(%x); %t = V tanh(%u); %v = V tanh(%t); %w = V tanh(%v); "
        "ROOT %d = V divide(%t, %w)"
    )
    diff = compare(irview, before, after)
    copies = {cloning["from"]: sorted(cloning["into"]) for cloning in diff["cloned"]}
    assert (copies, diff["changed"]) == ({"t": ["u", "v"], "u": ["t", "w"]}, [])


def test_a_dot_in_another_shape_is_the_same_dot(irview):
    after = hlo(
        "%a = f32[6,1] reshape(%x); %b = f32[1,6] reshape(%y); "
        "%new = f32[6,6] dot(%a, %b), lhs_contracting_dims={1}, rhs_contracting_dims={0}; "
        "ROOT %r = f32[6,6] transpose(%new), dimensions={0,1}"
    )
    assert ["old", "new"] in compare(irview, hlo("ROOT %old = f32[6,6] dot(%x, %y)"), after)[
        "pairs"
    ]


def test_collectives_that_are_combined_are_merged(irview):
    before = (
        "%a = V all-reduce(%x), to_apply=%sum; %b = V all-reduce(%y), to_apply=%sum; "
        "ROOT %d = V divide(%a, %b)"
    )
    after = (
        "%c = (V, V) all-reduce(%x, %y), to_apply=%sum; %i = V get-tuple-element(%c), index=0; "
        "%j = V get-tuple-element(%c), index=1; ROOT %d = V divide(%i, %j)"
    )
    diff = compare(irview, hlo(before, SUM), hlo(after, SUM))
    heirs = match_hlo.follow(diff)
    assert heirs["a"] == heirs["b"] == {"c"}


def test_duplicates_are_told_apart_by_their_shapes(irview):
    kept = "%a = f32[2,3] reshape(%x); %b = f32[3,2] reshape(%x); "
    root = "ROOT %t = (f32[2,3], f32[3,2], f32[3,2]) tuple(%a, %b, {})"
    before = kept + "%c = f32[3,2] reshape(%x); " + root.format("%c")
    diff = compare(irview, hlo(before), hlo(kept + root.format("%b")))
    assert (merges(diff), diff["changed"]) == ({"b": ("merged", ["c"])}, [])


def diff_stage(irview, dump, number, status=1):
    files = [next(dump.glob(f"*.{n:04}.*")) for n in (number - 1, number)]
    return irview.json("diff", *files, status=status)


@pytest.mark.parametrize("spec", ["tanh", "tanh.1", "%tanh.0", "tanh.2", "transformer.py:32"])
def test_gelus_tanh_is_inlined_and_then_fused(irview, corpus, spec):
    story = irview.json("why", corpus / "xla" / "transformer", spec)
    events = [event for event in story["events"] if any("tanh." in old for old in event["from"])]
    assert [(event["stage"], event["kind"], event["exact"]) for event in events] == [
        ("call-inliner", "cloned", False),
        ("fusion", "fused", False),
    ]
    assert [event["file"].split(".")[2] for event in events] == ["0008", "0050"]
    assert events[1]["into"] == ["multiply_tanh_fusion"]
    assert story["last_file"].endswith("after_optimizations.txt")
    assert {"tanh.2", "multiply_tanh_fusion"} <= set(story["last_nodes"])


def test_softmaxs_exp_is_fused_by_the_library_rewriter(irview, corpus):
    story = irview.json("why", corpus / "xla" / "transformer", "exponential")
    fused = [event for event in story["events"] if event["kind"] == "fused"]
    assert [(event["file"].split(".")[2], event["stage"]) for event in fused] == [
        ("0047", "dot-library-rewriter")
    ]
    assert "exp.2" in story["last_nodes"]


def test_scheduling_only_reorders(irview, corpus):
    diff_stage(irview, corpus / "xla" / "transformer", 58, status=0)


def test_a_widened_loop_is_as_small_a_change_as_it_really_is(irview, corpus):
    diff = diff_stage(irview, corpus / "xla" / "transformer", 25)
    assert len(diff["added"]) + len(diff["removed"]) + len(diff["changed"]) <= 12


def test_cse_merges_the_two_tanh(irview, corpus):
    diff = diff_stage(irview, corpus / "xla" / "mlp_small", 14)
    [(kind, [gone])] = [merge for into, merge in merges(diff).items() if into.startswith("tanh")]
    assert kind == "merged" and gone.startswith("tanh") and not diff["changed"]


def test_no_costly_instruction_is_lost(corpus, monkeypatch):
    monkeypatch.setenv("PATH", str(BUILD / "tools"), prepend=":")
    for before, after in match_hlo.list_steps(corpus / "xla" / "transformer"):
        assert match_hlo.score_step(before, after, verbose=True)["costly"] == 0
