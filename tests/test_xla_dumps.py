"""XLA's dump folders and memory plans. xla/tiny is a part of what xla/dump_models.py makes."""

import json
import os
import random
import re
import shutil
import subprocess
import sys
from collections import Counter
from itertools import combinations
from pathlib import Path

import pytest
from conftest import ROOT

TINY = ROOT / "tests" / "xla" / "tiny"
LAST = "module_0000.jit_tiny.cpu_after_optimizations"
MODULE = "HloModule m\n\nENTRY e {\n  x = f32[] parameter(0)\n  ROOT y = f32[] negate(x)\n}\n"


def write(*names, folder="ir", text=MODULE, time=None):
    for name in names:
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        if time is not None:
            os.utime(path, (time, time))


def column(irview, key, folder="ir"):
    return [row.get(key) for row in irview.json("ls", folder)["snapshots"]]


def test_stages_are_named_for_their_passes(irview):
    rows = irview.json("ls", TINY)["snapshots"]
    assert [row["stage"] for row in rows] == [
        "before_optimizations",
        "start of async-collective",
        "start of simplification",
        "dot-library-rewriter",
        "fusion",
        "fusion-wrapper",
        "copy-insertion: adding_copies_to_resolve_interference",
        "start of HLO_passes_after_scheduling",
        "after_optimizations",
    ]
    assert [row["previous"] for row in rows] == [None] + [row["file"] for row in rows[:-1]]
    listing = irview("ls", TINY).stdout
    assert "Compilation 0, jit_tiny\n" in listing
    assert "  4  0014 fusion " in listing
    assert column(irview, "stage", TINY / rows[4]["file"]) == ["fusion"]


@pytest.mark.parametrize("stamp", ["", "1700000000000000."])
@pytest.mark.parametrize("name", ["jit_f", "cluster_0__.1234", "a.after_b.0001.c"])
@pytest.mark.parametrize("backend", ["", "cpu_", "sm_8.0_gpu_", "gfx90a_gpu_"])
def test_names_are_read_from_the_end(irview, stamp, name, backend):
    owner = f"{stamp}module_0007"
    files = [
        f"{owner}.{name}.before_optimizations.txt",
        f"{owner}.{name}.0002.p.after_cse.before_dce.txt",
        f"{owner}.9999.after_layout.after_dce.before_pipeline-end.txt",
        f"{owner}.{name}.10000.p.after_cse.before_dce.txt",
        f"{owner}.{name}.{backend}after_optimizations.txt",
    ]
    write(*files)
    rows = irview.json("ls", "ir")["snapshots"]
    assert [row["file"] for row in rows] == files
    assert [row["stage"] for row in rows][1:] == ["cse", "dce", "cse", "after_optimizations"]
    assert {(row["compilation"], row["program"]) for row in rows} == {(0, name)}


def test_largest_module_comes_first(irview):
    write("module_10000.b.before_optimizations.txt", "module_9999.a.before_optimizations.txt")
    shutil.copy(TINY / f"{LAST}.txt", "ir/module_10001.step.before_optimizations.txt")
    assert column(irview, "program") == ["step", "a", "b"]
    assert column(irview, "previous") == [None] * 3


def test_two_dumps_are_paired_by_module_and_pass(irview):
    stage = "module_000{}.{}.000{}.p.after_{}.before_x.txt".format
    write(stage(0, "f", 0, "cse"), stage(0, "f", 1, "cse"), stage(1, "g", 0, "cse"), folder="a")
    write(stage(0, "g", 0, "cse"), stage(1, "f", 3, "cse"), stage(1, "f", 5, "cse"), folder="b")
    pairs = irview.json("diff", "a", "b")["stages"]
    assert [pair["b"] for pair in pairs] == [
        stage(1, "f", 3, "cse"),
        stage(1, "f", 5, "cse"),
        stage(0, "g", 0, "cse"),
    ]


def test_stages_are_paired_only_within_their_modules(irview):
    stage = "module_000{}.{}.000{}.p.after_{}.before_x.txt".format
    f, again, g = stage(0, "f", 0, "cse"), stage(1, "f", 0, "cse"), stage(2, "g", 0, "cse")
    extras = stage(0, "f", 1, "cse"), stage(0, "f", 2, "dce"), stage(1, "f", 1, "dce")
    write(f, again, g, *extras[:2], folder="a")
    write(f, extras[2], folder="b")
    # It is listed first for its size, and the last module has another name.
    write(again, folder="b", text=MODULE + "\n")
    write(stage(2, "h", 0, "cse"), folder="b")
    pairs = irview.json("diff", "a", "b", status=1)["stages"]
    assert {(pair["a"], pair["b"]) for pair in pairs} == {
        (f, f),
        (again, again),
        (g, stage(2, "h", 0, "cse")),
        (extras[0], None),
        (extras[1], None),
        (None, extras[2]),
    }


def test_files_of_other_names_are_known_by_content_and_listed_by_name(irview):
    write("module_0000.f.before_optimizations.txt", "1_first.txt")
    write("2.hlo", text="// by hand\n\n" + MODULE)
    write("3_part.hlo", text=MODULE.removeprefix("HloModule m"))
    write("notes.txt", text="Nothing {\n}\n")
    assert column(irview, "file")[1:] == ["1_first.txt", "2.hlo", "3_part.hlo"]


def test_other_files_are_told_apart(irview):
    write("module_0000.f.before_optimizations.txt", "module_0000.f.after_spmd.txt", "mine.hlo")
    kinds = {
        "module_0000.f.before_optimizations.dot": "drawing",
        "module_0000.f.before_optimizations.hlo.pb": "protobuf file",
        "module_0000.f.0000.p.after_a.before_b.html": "web page",
        "module_0000.f.kernel.ir-no-opt.ll": "LLVM file",
        "module_0000.f.obj-file.kernel.o": "object file",
        "module_0000.f.debug_options": "option list",
        "module_0000.f.thunk_sequence.txt": "other file",
        "module_0000.f/module.mlir": "MLIR file",
        "shardy/module_0000.f/00.input_module.mlir": "MLIR file",
        "module_0000.": "other file",
        "module_0000..txt": "other file",
    }
    write(*kinds, text="digraph G {}\n")
    listing = irview.json("ls", "ir")
    assert {other["file"]: other["kind"] for other in listing["other_files"]} == kinds
    assert {row["stage"]: row["series"] for row in listing["snapshots"]} == {
        "before_optimizations": None,
        "after_spmd": "after_spmd",
        "mine": None,
    }


def test_damaged_stage_keeps_its_row(irview):
    shutil.copytree(TINY, "ir")
    next(Path("ir").glob("*.0014.*")).write_text("")
    rows = irview.json("ls", "ir", status=2)["snapshots"]
    assert [row["stage"] for row in rows if "error" in row] == ["fusion"]
    assert " is empty; " in rows[4]["error"]


def test_leftovers(irview):
    stage = "module_0000.f.000{}.p.after_{}.before_x.txt".format
    old = stage(0, "old"), stage(1, "old")
    write(*old, time=1000)
    write("module_0000.f.before_optimizations.txt", stage(0, "new"), time=2000)
    assert column(irview, "stage") == ["before_optimizations", "new", "old", "old"]
    assert column(irview, "caveat") == [None] * 2 + ["left over from an earlier run"] * 2
    write(*old, time=2000)
    assert column(irview, "caveat") == [None] + ["may be left over from an earlier run"] * 3


def alive_in(plan, step):
    return [buffer for buffer in plan["buffers"] if buffer["first"] <= step <= buffer["last"]]


def check_plan(irview, folder):
    """Against XLA's files, read here in another way, and against what JAX was told."""
    assert irview("mem", folder).stderr == ""
    plan = irview.json("mem", folder)
    stem = str(folder / plan["file"]).removesuffix("-buffer-assignment.txt")
    ranges = Path(f"{stem}-live-range.txt").read_text()
    lives = {m[0]: (int(m[1]), int(m[2])) for m in re.findall(r"(\S+\}):(\d+)-(\d+)", ranges)}
    places = {}
    for i, part in enumerate(Path(f"{stem}-buffer-assignment.txt").read_text().split("\nalloc")):
        for name, index, size, offset in re.findall(
            r"<\d+ ([^ {]+)(\{.*?\})?.*?> \(size=(\d+),offset=(\d+)", part
        ):
            if "thread-local" not in part:
                places[name + (index or "{}")] = i, offset, int(size)

    def total(names):
        return sum(size for *_, size in {places[name] for name in names})

    n_steps = int(re.search(r"max (\d+)", ranges)[1])
    spans = {name: lives.get(name, (0, n_steps)) for name in places}
    levels = [total(n for n, (a, b) in spans.items() if a <= step <= b) for step in range(n_steps)]
    assert [sum(b["bytes"] for b in alive_in(plan, step)) for step in range(n_steps)] == levels
    assert plan["lower_bound_bytes"] == max(levels)
    step = int(re.search(r"Live ranges at (\d+)", ranges)[1])
    listed = re.findall(r"(\S+\}): \d+ bytes", ranges)
    assert levels[step] == total([*listed, *(places.keys() - lives.keys())])

    for a, b in combinations(plan["buffers"], 2):
        if a["first"] <= b["last"] and b["first"] <= a["last"]:
            assert max(a["offset"], b["offset"]) >= min(x["offset"] + x["bytes"] for x in (a, b))
    sizes = Counter({region["name"]: region["bytes"] for region in plan["regions"]})
    assert sizes.total() == plan["arena_bytes"]
    if (folder / "memory.json").exists():
        donated = sizes["donated parameters"]
        assert json.loads((folder / "memory.json").read_text()) == {
            "argument": sizes["parameters"] + donated,
            "output": sizes["outputs"] + donated,
            "alias": donated,
            "temp": sizes["temporaries"],
        }
    return plan


def test_plan(irview):
    plan = check_plan(irview, TINY)
    assert [(b["node"], b["region"], b["shared_with"]) for b in plan["buffers"]] == [
        ("w.1", "parameters", []),
        ("x.1", "parameters", []),
        ("ynn_fusion.2", "outputs", ["wrapped_tanh"]),
        ("ynn_fusion.1", "temporaries", []),
        ("ynn_fusion", "outputs", ["broadcast_add_fusion"]),
    ]
    assert plan["peak"][0] == {"place": "(parameters)", "bytes": 384}
    assert plan["peak"][1]["place"].startswith("dump_models.py:")
    assert irview.json("mem", f"{TINY}:0")["buffers"] == plan["buffers"]


def test_live_ranges_may_follow_the_assignment(irview):
    shutil.copytree(TINY, "ir")
    ranges, assignment = Path(f"ir/{LAST}-live-range.txt"), Path(f"ir/{LAST}-buffer-assignment.txt")
    text = assignment.read_text().replace(": size", ": 0x55d0c8, size")
    text += "\nTotal bytes used: 640 (640B)\n\nUsed values:\n<15 x.1 @0>\n positions:\n\n"
    assignment.write_text(text + ranges.read_text(), newline="\r\n")
    ranges.unlink()
    assert irview("mem", "ir").stderr == ""
    assert irview.json("mem", "ir")["buffers"] == irview.json("mem", TINY)["buffers"]


@pytest.mark.parametrize(
    ("suffix", "old", "new", "warning"),
    [
        ("live-range", None, None, "each allocation counts as one buffer"),
        ("live-range", "ynn_fusion.1{}:4-5", "ynn_fusion.1{}:5-4", ":15: this live range is not"),
        ("live-range", "    ynn_fusion.1{}:4-5\n", "", "1 value is left out"),
        ("live-range", "3:wrapped", "9:wrapped", ":6: this step is not understood"),
        ("buffer-assignment", "size=256", "size=257", "this value lies outside its allocation"),
        ("buffer-assignment", "size=256", "size=big", "this value is not understood"),
        ("buffer-assignment", "size 256", "size " + "9" * 17, "this allocation is not understood"),
    ],
)
def test_damaged_plan_warns(irview, suffix, old, new, warning):
    shutil.copytree(TINY, "ir")
    path = Path(f"ir/{LAST}-{suffix}.txt")
    if old is None:
        path.unlink()
    else:
        path.write_text(path.read_text().replace(old, new))
    assert warning in irview("mem", "ir").stderr
    plan = irview.json("mem", "ir")
    assert 0 < plan["lower_bound_bytes"] <= plan["arena_bytes"]


@pytest.mark.parametrize(("n_cut", "is_whole"), [(1, True), (3, False)])
def test_a_plan_without_its_last_newline(irview, n_cut, is_whole):
    shutil.copytree(TINY, "ir")
    path = Path(f"ir/{LAST}-buffer-assignment.txt")
    path.write_bytes(path.read_bytes()[:-n_cut])
    assert ("cut short" not in irview("mem", "ir").stderr) == is_whole


def test_missing_plan_says_how_to_get_one(irview):
    write("module_0000.f.before_optimizations.txt")
    assert "-buffer-assignment.txt once a module is" in irview("mem", "ir", status=2).stderr


def test_folder_without_text_says_how_to_get_it(irview):
    write("module_0000.f.before_optimizations.hlo.pb", text="")
    assert "--xla_dump_hlo_as_text" in irview("ls", "ir", status=2).stderr


def test_unknown_file_gets_the_list_of_formats(irview):
    write("notes.txt", text="nothing\n")
    assert "XLA's HLO text, MindSpore's graphs" in irview("ls", "ir/notes.txt", status=2).stderr


def test_mutated_plans_never_crash(irview):
    shutil.copytree(TINY, "ir")
    chance = random.Random(0)
    for _ in range(40):
        name = f"{LAST}-{chance.choice(['live-range', 'buffer-assignment'])}.txt"
        data = bytearray((TINY / name).read_bytes())
        for _ in range(3):
            at = chance.randrange(max(len(data) - 600, 0), len(data))
            data[at : at + chance.choice([0, 1, 30])] = chance.choice(
                [b"", b"\n", b"999999999", b"{", b"\xff", b"-1"]
            )
        Path("ir", name).write_bytes(data)
        assert irview("mem", "ir", status=None).returncode in (0, 2)


def check_commands(irview, folder, op):
    rows = irview.json("ls", folder)["snapshots"]
    assert [row["file"] for row in rows if row["warnings"] or row["torn"]] == []
    own = [row for row in rows if row["compilation"] == 0]
    assert (own[0]["stage"], own[-1]["stage"]) == ("before_optimizations", "after_optimizations")
    first, last = f"{folder}:0", f"{folder}:{len(own) - 1}"
    node = check_plan(irview, folder)["buffers"][-1]["node"]
    for status, *command in [
        (0, "show", last),
        (1, "diff", first, last),
        (0, "diff", folder, folder),
        (0, "why", folder, f"%{node}"),
        (0, "find", folder, op),
        (0, "render", last, "--expand-all", "-o", "last.svg"),
        (0, "render", last, "--diff", first, "--expand-all", "-o", "diff.json"),
    ]:
        assert irview(*command, status=status).stderr == ""
    return rows


def test_commands_on_the_fixture(irview):
    check_commands(irview, TINY, "tanh")


@pytest.mark.parametrize(("name", "n_rows"), [("mlp_small", 34), ("transformer", 61)])
def test_corpus(irview, corpus, name, n_rows):
    assert len(check_commands(irview, corpus / "xla" / name, "tanh")) == n_rows


@pytest.mark.peers
@pytest.mark.parametrize(
    ("model", "op", "flags"),
    [
        ("convnet", "convolution", []),
        ("convnet", "convolution", ["--xla_dump_hlo_as_text"]),
        ("sharded", "dot", []),
        ("control", "conditional", []),
        (
            "tiny",
            "tanh",
            [
                "--xla_dump_include_timestamp",
                "--xla_dump_hlo_pass_re=fusion",
                *(f"--xla_dump_hlo_as_{form}" for form in ("text", "dot", "html", "proto")),
            ],
        ),
    ],
)
def test_fresh_dumps(irview, tmp_path, model, op, flags):
    folder = tmp_path / "ir"
    # JAX's newest releases need a newer Python than the tests' own.
    python = os.environ.get("ANFORA_JAX_PYTHON", sys.executable)
    subprocess.run([python, TINY.parent / "dump_models.py", model, folder, *flags], check=True)
    rows = check_commands(irview, folder, op)
    assert rows[0]["program"] in ("jit_train_step", f"jit_{model}")
    others = irview.json("ls", folder)["other_files"]
    assert [other["file"] for other in others if other["kind"] == "other file"] == ["memory.json"]
