"""What real MindSpore releases dump. Their environments are cached outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import pytest
from conftest import ROOT

pytestmark = pytest.mark.peers

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "anfora", "mindspore")
OLDEST = (2, 6, 0)
MODELS = ["branch", "while", "lenet", "resnet50", "transformer"]

# How a CNode begins in each form, by a rule that shares nothing with the readers.
TEXT_CNODE = re.compile(rb"^  (%\d+\(.*\) = |Return\()", re.MULTILINE)
DRAWN_CNODE = re.compile(rb"bgcolor='cornsilk'")


def list_releases():
    command = [sys.executable, "-m", "pip", "index", "versions", "mindspore"]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return sorted({tuple(map(int, v)) for v in re.findall(r" (\d+)\.(\d+)\.(\d+)\b", listing)})


@pytest.fixture(scope="module", params=["oldest", "newest"])
def python(request):
    releases = [release for release in list_releases() if release >= OLDEST]
    version = ".".join(map(str, releases[0 if request.param == "oldest" else -1]))
    if request.param == "oldest" and releases[0] != OLDEST:
        warnings.warn(f"the registry lacks MindSpore 2.6.0, so {version} stands in", stacklevel=1)
    environment = CACHE / version
    python, ready = environment / "bin" / "python", environment / "ready"
    if not ready.exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", environment], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", f"mindspore=={version}"], check=True)
        ready.touch()
    return python


@pytest.fixture
def dump(python):
    def dump(*arguments):
        script = ROOT / "tests" / "mindspore" / "dump_models.py"
        subprocess.run([python, script, *map(str, arguments), "--out", "ir"], check=True)

    yield dump
    shutil.rmtree("ir", ignore_errors=True)  # up to a gigabyte


def check_counts(irview, folder, cnode):
    rows = irview.json("ls", folder)["snapshots"]
    for row in rows:
        count = len(cnode.findall(Path(folder, row["file"]).read_bytes()))
        assert (row["nodes"], row["warnings"], row["caveat"]) == (count, 0, None), row["file"]
    return rows


@pytest.mark.parametrize("level", [2, 3])
@pytest.mark.parametrize("model", MODELS)
def test_every_file_loads_whole(irview, dump, model, level):
    dump(model, "--level", level)
    rows = check_counts(irview, "ir", TEXT_CNODE)
    twins = [twin for row in rows for twin in row["twins"]]
    numbered = [path for path in Path("ir").rglob("*") if re.search(r"_\d{4}$", path.stem)]
    assert len(rows) + len(twins) == len(numbered)
    assert {row["compilation"] for row in rows} == {0}
    assert "backend graph 0" in {row["series"] for row in rows}

    assert bool(twins) == (level == 3)
    if twins:
        Path("drawings").mkdir()
        for twin in twins:
            Path("drawings", Path(twin).name).symlink_to(Path("ir", twin).resolve())
        check_counts(irview, "drawings", DRAWN_CNODE)
        assert irview.json("show", Path("ir", twins[-1]))["warnings"] == []


def test_a_failure_over_the_files_of_an_earlier_run(irview, dump):
    dump("branch")
    dump("mismatch")
    rows = irview.json("ls", "ir")["snapshots"]
    assert [row["stage"] for row in rows if row["caveat"] is None] == ["bootstrap", "analyze_fail"]
    assert irview.json("show", "ir:1")["failed_node"] is not None


@pytest.mark.parametrize("model", ["lenet", "transformer"])
def test_the_memory_plan_names_the_graphs_nodes(irview, dump, model):
    dump(model, "--plan-memory")
    plan = irview.json("mem", "ir")
    graphs = irview.json("show", plan["snapshot"])["graphs"]
    ops = {node["id"]: node["op"] for graph in graphs for node in graph["nodes"]}
    assert 0 < plan["lower_bound_bytes"] <= plan["arena_bytes"]
    for buffer in plan["buffers"]:
        assert f"/{ops[buffer['node']]}-op" in buffer["name"]
