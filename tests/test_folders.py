"""How a folder becomes series of snapshots."""

import os
import re
import shutil
from itertools import groupby
from pathlib import Path

import pytest
from conftest import FIXTURES

MINDSPORE = FIXTURES / "mindspore"
LEFT_OVER = "left over from an earlier run"
IN_DOUBT = f"may be {LEFT_OVER}"

GRAPH = """# IR entry: @{entry}
# Total subgraphs: 1

# Total params: 1
# Params:
%para1_x: <Tensor[Float32], (4)>

subgraph attr:
subgraph instance: {entry} : 0x10
subgraph @{entry}() {{
  %0(y) = {op}(%para1_x)
      : (<Tensor[Float32], (4)>) -> (<Tensor[Float32], (4)>)
  Return(%0)
      : (<Tensor[Float32], (4)>)
}}
"""


def write(name, entry, op="Neg", time=None):
    path = Path("ir", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(GRAPH.format(entry=entry, op=op))
    if time is not None:
        os.utime(path, (time, time))


def write_run(*stages, start=0, folder=".", time=1000):
    """Each stage is 'name entry'. They are numbered and written in order, within a second."""
    for counter, stage in enumerate(stages, start):
        name, entry = stage.split()
        write(f"{folder}/{name}_{counter:04}.ir", entry, time=time + counter % 100 / 100)


def short_run(net):
    return [f"00_parse {net}_1", f"01_infer 1_{net}_2", f"02_execute 1_{net}_2"]


def rows(irview, folder="ir", status=0):
    return irview.json("ls", folder, status=status)["snapshots"]


def column(irview, key, folder="ir"):
    return [row.get(key) for row in rows(irview, folder)]


def links(irview, folder="ir"):
    """For each row, the row that it started from."""
    listed = rows(irview, folder)
    numbers = {row["file"]: number for number, row in enumerate(listed)}
    return [numbers.get(row["previous"]) for row in listed]


def sections(listed):
    runs = groupby(listed, lambda row: (row["compilation"], row["series"]))
    return [(*section, len(list(run))) for section, run in runs]


@pytest.fixture
def lenet(corpus):
    return corpus / "mindspore" / "nolzhou__LeNet"


def test_a_real_folder(irview):
    folder = MINDSPORE / "2.10.0" / "branch"
    listing = irview.json("ls", folder)
    listed = listing["snapshots"]
    assert sections(listed) == [
        (0, None, 5),
        (0, "backend graph 0", 4),
        (0, "backend graph 1", 1),
        (0, None, 1),
    ]
    assert links(irview, folder) == [None, 0, 1, 2, 3, 4, 5, 6, 7, 4, 4]
    assert [number for number, row in enumerate(listed) if row["part"]] == [5, 9]
    assert listed[6]["file"].startswith("verbose_ir_files/hwopt_common_pm_4_")
    assert (listed[8]["stage"], listed[8]["changed"]) == ("trace_code_graph", False)
    assert [other["kind"] for other in listing["other_files"]] == ["actor set"]

    text = irview("ls", folder).stdout
    assert re.search(r"Compilation 0, backend graph 1\n  9 .*taken from row 4", text)
    assert text.endswith("Also in the folder: 1 actor set\n")
    assert irview.json("show", f"{folder}:6")["entry"] == "kernel_graph0"


@pytest.mark.parametrize("folder", sorted(MINDSPORE.glob("*/[bw]*")), ids=lambda path: path.name)
def test_the_fixtures_load_without_warnings(irview, folder):
    assert set(column(irview, "warnings", folder)) == {0}


def test_the_corpus_series(irview, lenet):
    listing = irview.json("ls", lenet)
    listed = listing["snapshots"]
    assert sections(listed) == [
        (compilation, series, length)
        for compilation in (0, 1)
        for series, length in [(None, 28), (f"backend graph {compilation}", 27), (None, 2)]
    ]
    assert listed[0]["twins"] == ["00_parse_0001.dat", "00_parse_0002.dot"]
    assert listed[56]["twins"][-1] == "ModelDigraph_0117.dot"
    assert {row["caveat"] for row in listed} == {None}
    assert {other["kind"] for other in listing["other_files"]} == {"memory table"}
    accounted = [name for row in listed for name in [row["file"], *row["twins"]]]
    accounted += [other["file"] for other in listing["other_files"]]
    files = [str(path.relative_to(lenet)) for path in lenet.rglob("*") if path.is_file()]
    assert sorted(accounted) == sorted(files)


@pytest.mark.parametrize("extension", ["dat", "dot"])
def test_a_folder_of_one_lesser_form(irview, lenet, extension):
    Path("ir").mkdir()
    for path in lenet.glob(f"*.{extension}"):
        Path("ir", path.name).symlink_to(path)
    assert sections(rows(irview)) == [(0, None, 30), (1, None, 30)]


def test_every_failure_in_the_corpus_opens_as_a_folder(irview, corpus):
    for folder in (corpus / "mindspore-analyze-fail").iterdir():
        assert column(irview, "stage", folder) == ["analyze_fail"] * len(list(folder.iterdir()))


def test_counters_sort_as_numbers(irview):
    write_run("09_b net_1", "opt_pass_10_c net_1", "10_a net_1", start=9999)
    assert column(irview, "stage") == ["b", "opt_pass_10_c", "a"]
    assert links(irview) == [None, 0, 1]


def test_names_without_counters_sort_by_place(irview):
    for name in ["12_execute.ir", "00_parse.ir", "mine.ir"]:
        write(name, "net")
    assert column(irview, "stage") == ["parse", "execute", "mine"]
    assert links(irview) == [None, 0, None]


def test_twins(irview):
    listed = rows(irview, MINDSPORE / "2.10.0" / "branch-drawn")
    assert [row["twins"] for row in listed] == [
        ["00_bootstrap_0001.dot"],
        ["21_validate_0553.dot"],
        ["24_execute_0662.dot", "ModelDigraph_0663.dot"],
    ]


def test_a_twin_goes_to_the_file_that_it_was_written_with(irview):
    write_run("00_parse net_1", start=1)
    for counter in (2, 4):
        write(f"opt_a.r1.inline_{counter:04}.ir", "net_1")
    for name in ["00_parse_0000", "opt_a.r1.inline_0003", "opt_a.r1.inline_0005"]:
        Path("ir", f"{name}.dot").write_text("digraph mindspore {}")
    for path in Path("ir").iterdir():
        os.utime(path, (1000, 1000))
    assert [twin[-8:-4] for [twin] in column(irview, "twins")] == ["0000", "0003", "0005"]


def test_only_drawings(irview, branch_dump):
    for name, source in [("theirs", MINDSPORE / "2.10.0" / "branch-drawn"), ("ours", branch_dump)]:
        shutil.copytree(source, name, ignore=shutil.ignore_patterns("*.ir"))
        assert column(irview, "stage", name) == column(irview, "stage", source)
        assert links(irview, name) == links(irview, source)


def test_other_graphs_stay_off_the_main_line(irview):
    write_run(
        "00_bootstrap net_5",
        "01_type_inference 1_net_45",
        "opt_substep_opt_a_r1_j0_0_cse 1_net_45",
        "opt_substep_opt_resolve_r1_j0_0_resolve bprop_load_50",
        "opt_substep_opt_resolve_r1_j0_1_renormalize 2_bprop_load_51",
        "opt_substep_view_inplace_r1_j0_0_replace 13_inner_net_52",
        "opt_substep_opt_a_r1_j0_1_renormalize 17_1_net_62",
        "opt_substep_opt_a_r2_j0_1_renormalize 20_17_1_net_70",
        "02_optimize 20_17_1_net_70",
    )
    assert links(irview) == [None, 0, 1, None, 3, None, 2, 6, 7]
    assert column(irview, "series")[3:6] == ["graph bprop_load_50"] * 2 + ["graph 13_inner_net_52"]


def test_a_closure_dumped_alone_is_whole(irview):
    closure = GRAPH.format(entry="inner_2", op="Neg").replace("(%para1_x)", "($(@net_1:para2_w))")
    Path("closure.ir").write_text(
        closure.replace("subgraphs: 1", "subgraphs: 2") + "subgraph @net_1(%para2_w) {\n}\n"
    )
    assert column(irview, "warnings", "closure.ir") == [0]


def test_backend_graphs_start_from_the_graph_that_was_lowered(irview):
    write_run(
        "00_bootstrap net_5",
        "hwopt_before_mindrt_unify_mindir_graph_net_5 net_5",
        "hwopt_before_mindrt_unify_mindir_graph_then_6 then_6",
        "hwopt_end_mindrt_unify_mindir_graph_then_6 then_6",
        "graph_build_0 kernel_graph0",
        "01_task_emit net_5",
        "opt_backward bprop_builder_76",
        "hwopt_before_mindrt_unify_mindir_graph_bprop_builder_76 bprop_builder_76",
        "hwopt_end_mindrt_unify_mindir_graph_bprop_builder_76 bprop_builder_76",
        "graph_build_1 kernel_graph1",
        "primal_graph net_9",
    )
    assert links(irview) == [None, 0, 1, 2, 1, 1, None, 6, 7, 8, 5]
    assert [number for number, part in enumerate(column(irview, "part")) if part] == [2, 4, 9]


def test_a_compilation_inside_another(irview):
    outer = short_run("outer")
    write_run(outer[0], *short_run("inner"), *outer[1:])
    assert column(irview, "compilation") == [0, 0, 0, 1, 1, 1]
    assert links(irview) == [None, 0, 1, None, 3, 4]
    assert set(column(irview, "caveat")) == {None}


def test_ranks(irview):
    for rank in (10, 2):
        write_run(*short_run("net"), folder=f"rank_{rank}", time=1000 * rank)
    write("rank_2/verbose_ir_files/hwopt_pm_0_0003.ir", "kernel_graph0", time=2000.5)
    assert column(irview, "rank") == [2] * 4 + [10] * 3
    assert column(irview, "compilation") == [0] * 4 + [1] * 3
    assert set(column(irview, "caveat")) == {None}
    assert "Compilation 1, rank 10\n" in irview("ls", "ir").stdout


def test_a_dump_inside_another_is_kept_apart(irview):
    write_run(*short_run("net"))
    write_run(*short_run("net"), folder="last week")
    assert links(irview) == [None, 0, 1, None, 3, 4]
    assert set(column(irview, "caveat")) == {None}


def test_a_failure_ends_its_compilation(irview):
    shutil.copytree(MINDSPORE / "2.10.0" / "mismatch", "ir", copy_function=shutil.copy)
    write_run(*short_run("net"), start=1, time=Path("ir").stat().st_mtime + 10)
    assert column(irview, "stage")[:3] == ["bootstrap", "analyze_fail", "parse"]
    assert links(irview) == [None, 0, None, 2, 3]


def test_a_failure_alone(irview):
    shutil.copytree(MINDSPORE / "2.10.0" / "mismatch" / "rank_0", "ir/rank_0")
    for folder in ["ir", "ir/rank_0", "ir/rank_0/om"]:
        assert "failed: " in irview("ls", folder).stdout


def test_leftovers_are_kept_apart(irview):
    write("rank_0/om/analyze_fail.ir", "oldest_1", time=500)
    write_run("00_parse old_1", "opt_pass_0_a old_1", *short_run("old")[1:], *short_run("old"))
    write_run("00_parse new_1", "01_infer 1_new_2", time=2000)
    assert column(irview, "caveat") == [None] * 2 + [LEFT_OVER] * 7
    assert links(irview) == [None, 0, None, 2, 3, None, 5, 6, None]
    assert f"Compilation 1 ({LEFT_OVER})" in irview("ls", "ir").stdout


@pytest.mark.parametrize(
    ("old", "new", "n_sure"),
    [
        (["00_parse a_1", "step a_1", "step a_1", "step a_1", "02_execute a_1"], short_run("b"), 1),
        ([*short_run("a")[:2], "02_other 1_a_2", "02_execute 1_a_2"], short_run("a"), 2),
        ([*short_run("a"), *short_run("c")], [*short_run("a"), "00_parse b_1"], 4),
    ],
)
def test_leftovers_are_flagged_when_times_are_lost(irview, old, new, n_sure):
    write_run(*old)
    write_run(*new)
    for path in Path("ir").iterdir():
        os.utime(path, (1000, 1000))
    caveats = column(irview, "caveat")
    assert caveats == [None] * n_sure + [IN_DOUBT] * (len(caveats) - n_sure)
    assert IN_DOUBT in caveats


@pytest.mark.parametrize("times", [[1000.2, 1000.1, 1000], [1000, 5000, 1000.1], [0, 60, 120]])
def test_copying_editing_and_slow_stages_make_no_leftovers(irview, times):
    write_run(*short_run("net"))
    for path, time in zip(sorted(Path("ir").iterdir()), times, strict=True):
        os.utime(path, (time, time))
    assert links(irview) == [None, 0, 1]
    assert set(column(irview, "caveat")) == {None}


def test_a_bad_file_keeps_its_place(irview):
    write_run(*short_run("net"), "hwopt_a kernel_graph0", "hwopt_b x", "hwopt_c kernel_graph0")
    for name in ["01_infer_0001.ir", "hwopt_b_0004.ir"]:
        Path("ir", name).write_bytes(b"")
    listed = rows(irview, status=2)
    assert [number for number, row in enumerate(listed) if "error" in row] == [1, 4]
    assert sections(listed) == [(0, None, 3), (0, "backend graph 0", 3)]


def test_warnings_and_changes_are_counted(irview):
    for counter, op in enumerate(["Neg", "Neg", "Abs"]):
        write(f"0{counter}_stage_000{counter}.ir", "net", op)
    last = Path("ir/02_stage_0002.ir")
    last.write_text(last.read_text().replace("  Return", "  what is this\n  Return"))
    assert column(irview, "changed") == [True, False, True]
    assert column(irview, "warnings") == [0, 0, 1]
    assert irview("ls", "ir").stdout.endswith("; 1 warning\n")


def test_links_and_special_files(irview):
    write_run(*short_run("网络"))
    Path("ir/01_infer_0001.ir").rename("elsewhere.ir")
    Path("ir/01_infer_0001.ir").symlink_to("../elsewhere.ir")
    Path("ir/verbose_ir_files").mkdir()
    for name, target in [
        ("rank_0", "."),
        ("verbose_ir_files/om", ".."),
        ("a_0007.ir", "a_0007.ir"),
    ]:
        Path("ir", name).symlink_to(target)
    os.mkfifo("ir/03_pipe_0003.ir")
    assert links(irview) == [None, 0, 1]


def test_a_dump_in_a_projects_folder(irview):
    write_run(*short_run("net"))
    Path("ir/data/cats").mkdir(parents=True)
    for name in ["train.py", "data/labels_0001.dat", "data/cats/00_parse_0000.ir"]:
        Path("ir", name).touch()
    listing = irview.json("ls", "ir")
    assert len(listing["snapshots"]) == 3
    assert [other["file"] for other in listing["other_files"]] == ["train.py"]
    assert "holds no snapshots" in irview("ls", ".", status=2).stderr


def test_our_folders_stay_flat(irview, branch_dump):
    shutil.copytree(branch_dump, "ir")
    shutil.copytree(branch_dump, "ir/rank_0")
    listing = irview.json("ls", "ir")
    assert listing == irview.json("ls", branch_dump)
    assert listing["snapshots"][0]["twins"] == ["00_parse_0000.dot"]
    assert listing["other_files"] == []


def test_two_compilers_in_one_folder(irview, branch_dump):
    shutil.copytree(branch_dump, "ir")
    write_run("00_bootstrap net_1", "01_type_inference 1_net_2")
    n_ours = len(rows(irview, branch_dump))
    assert sections(rows(irview)) == [(0, None, n_ours), (1, None, 2)]


def test_stages_named_after_renumbered_graphs_are_compared(irview):
    for folder, n in [("a", 7), ("b", 12)]:
        stages = ["00_parse net_1", f"before_lift_{n}_net_{n} side_{n}", "01_execute net_1"]
        write_run(*stages, folder=folder)
    assert irview.json("diff", "ir/a", "ir/b")["first_difference"] is None


def test_an_extra_stage_that_changes_nothing_is_not_where_dumps_part(irview):
    write_run("00_parse net_1", "01_infer net_1", "02_execute net_1", folder="a")
    write_run(
        "00_parse net_1", "opt_pass_0 net_1", "01_infer net_1", "02_execute net_1", folder="b"
    )
    assert "but only one has opt_pass_0" in irview("diff", "ir/a", "ir/b", status=1).stdout
    write("b/02_execute_0003.ir", "net_1", op="Abs", time=1000.03)
    assert irview.json("diff", "ir/a", "ir/b", status=1)["first_difference"] == "execute"


@pytest.mark.parametrize("torn", ["01_infer_0001.ir", "02_execute_0002.ir"])
def test_what_a_torn_file_lacks_was_not_removed(irview, torn):
    for folder in ("whole", "torn"):
        write_run(*short_run("net"), folder=folder)
    path = Path("ir/torn", torn)
    path.write_text(path.read_text().split("  %0(y)")[0])
    os.utime(path, (1000.02, 1000.02))

    assert [row["file"] for row in rows(irview, "ir/torn") if row["torn"]] == [torn]
    assert "; torn" in irview("ls", "ir/torn").stdout
    assert torn in irview("diff", "ir/whole", "ir/torn", status=1).stderr
    assert torn in irview("why", "ir/torn", "y").stderr
    story = irview.json("why", "ir/torn", "y")
    assert [event["kind"] for event in story["events"]] == ["created"] and story["last_nodes"]
    assert torn in irview("find", "ir/torn", "Neg").stderr
    first, *later = irview.json("find", "ir/torn", "Neg")["snapshots"]
    assert not any(row["vanished"] or any(m["new"] for m in row["matches"]) for row in later)


def test_a_graph_dumped_alone_is_not_in_the_first_snapshot(irview):
    write_run("00_parse net_1", "expand_Abs alone_5", "01_execute net_1")
    write("expand_Abs_0001.ir", "alone_5", op="Abs", time=1000.01)
    assert not irview.json("why", "ir", "Abs")["in_first_snapshot"]
    assert "there in the first snapshot of graph alone_5" in irview("why", "ir", "Abs").stdout
