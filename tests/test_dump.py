"""What SAVE_GRAPHS writes, and how it behaves when things go wrong."""

import os
import re
import resource
import shutil
import subprocess
import time
from pathlib import Path

import anfora as af
import numpy as np
import pytest
from conftest import FIXTURES

BRANCH = FIXTURES / "branch.ir"
ANSWER = "output_0 : f32[] = 2.0\n"
WEIGHTED = """anfora-ir 1
graph @main(%x : f32[N,20]) {
  const %w : f32[20,20] = 0.5
  const %bias : f32[2,1,1] = [0.125, 0.375]
  %a = MatMul(%x, %w)
  %b = Add(%a, %bias)
  %r = Return(%b)
}
"""
MISMATCHED = """anfora-ir 1
graph @main(%x : f32[2,3], %y : f32[4]) {
  %a = Relu(%x)
  %b = Add(%a, %y) at "net.py":7 "return a + y"
  %r = Return(%b)
}
"""


def names(folder="ir", pattern="*.ir"):
    return sorted((path.name for path in Path(folder).glob(pattern)), key=counter)


def counter(name):
    return int(re.search(r"_(\d+)\.\w+$", name)[1])


def stages(anfora):
    """Those of a model without a Grad or a Foreach, on the CPU."""
    rows = [
        row
        for row in anfora.json("passes")["passes"]
        if row["name"]
        not in ("grad", "calibrate", "quantize", "place", "lift_rows", "fuse_integer")
    ]
    return [f"{row['place']:02}_{row['name']}" for row in rows]


@pytest.mark.parametrize("env", [{}, {"SAVE_GRAPHS": "0", "MS_DEV_SAVE_GRAPHS": "2"}])
def test_off_writes_nothing(anfora, env):
    assert anfora("run", BRANCH, env=env).stderr == ""
    assert os.listdir() == []


def test_levels_and_the_counter(anfora):
    anfora("run", BRANCH, env={"SAVE_GRAPHS": "1"})
    assert names() == ["00_parse_0000.ir", "19_execute_0001.ir"]
    anfora("run", BRANCH, env={"MS_DEV_SAVE_GRAPHS": "2"})
    assert names()[2:] == [f"{stage}_{i:04}.ir" for i, stage in enumerate(stages(anfora), 2)]
    assert names(pattern="*.dot") == []
    anfora("run", BRANCH, env={"SAVE_GRAPHS": "3", "MS_DEV_SAVE_GRAPHS_PATH": "新 dir/ir"})
    assert names("新 dir/ir", "*.dot") == [name[:-2] + "dot" for name in names("新 dir/ir")]


def test_two_runs_write_the_same_text(anfora, branch_dump):
    for _ in range(2):
        anfora("run", BRANCH, env={"SAVE_GRAPHS": "3"})
    for pattern in ("*.ir", "*.dot"):
        expected = [(branch_dump / name).read_bytes() for name in names(branch_dump, pattern)]
        assert [Path("ir", name).read_bytes() for name in names("ir", pattern)] == expected * 2


def test_snapshots_print_back_and_run_after_a_move(anfora):
    Path("model.ir").write_text(WEIGHTED)
    answer = anfora("run", "model.ir", "--shape", "x=3,20", "--seed", 5, env={"SAVE_GRAPHS": "2"})
    assert len(os.listdir("ir/data")) == 2
    shutil.move("ir", "移 moved")
    for path in Path("移 moved").glob("*.ir"):
        assert anfora("run", path).stdout == answer.stdout
        assert anfora("run", path, "--seed", 5).stdout == answer.stdout
        assert anfora("run", path, "--seed", 6).stdout != answer.stdout
        anfora("opt", path, "-o", "copy.ir")
        assert Path("copy.ir").read_bytes() == path.read_bytes()
    assert anfora("run", "copy.ir").stdout == answer.stdout


def test_data_can_be_left_out(anfora, irview):
    Path("model.ir").write_text(WEIGHTED)
    anfora("run", "model.ir", env={"SAVE_GRAPHS": "3", "SAVE_GRAPHS_DATA": "0"})
    assert not Path("ir/data").exists()
    assert not any("0.375" in path.read_text() for path in Path("ir").glob("*_*"))
    irview("ls", "ir")
    assert "SAVE_GRAPHS_DATA=0" in anfora("run", "ir:0", status=2).stderr


@pytest.mark.parametrize("escape", ["../secret.npy", "link.npy", "{}/secret.npy"])
def test_data_must_lie_in_the_folder(anfora, escape):
    anfora("run", BRANCH, "--out", ".")
    os.rename("output_0.npy", "secret.npy")
    os.mkdir("dump")
    os.symlink("../secret.npy", "dump/link.npy")
    file = escape.format(os.getcwd())
    Path("dump/a.ir").write_text(
        f'anfora-ir 1 graph @g() {{ const %w : f32[] = file "{file}" %r = Return(%w) }}'
    )
    assert "lies outside the folder" in anfora("run", "dump/a.ir", status=2).stderr


def test_a_shape_error_leaves_the_failed_graph(anfora, irview):
    Path("model.ir").write_text(MISMATCHED)
    assert "SAVE_GRAPHS=1" in anfora("run", "model.ir", status=2).stderr
    message = anfora("run", "model.ir", env={"SAVE_GRAPHS": "2"}, status=2).stderr
    assert "model.ir:4: %b = Add(f32[2,3], f32[4])" in message
    assert "net.py:7: return a + y" in message
    assert "ir/analyze_fail_0001.ir" in message
    assert irview.json("show", "ir/analyze_fail_0001.ir")["failed_node"] == "b"
    rows = irview.json("ls", "ir")["snapshots"]
    assert [(row["stage"], row["compilation"]) for row in rows] == [
        ("parse", 0),
        ("analyze_fail", 0),
    ]


def assert_one_warning(process, cause):
    assert process.stdout == ANSWER
    assert len(process.stderr.splitlines()) == 1
    assert cause in process.stderr


@pytest.mark.parametrize("level", ["4", "-1", "yes", "2.0", "99999999999999999999"])
def test_a_wrong_level(anfora, level):
    assert_one_warning(anfora("run", BRANCH, env={"SAVE_GRAPHS": level}), "from 0 to 3")
    assert os.listdir() == []


@pytest.mark.parametrize("folder", ["/proc/self", "file", "file/ir"])
def test_an_unwritable_folder(anfora, folder):
    Path("file").touch()
    env = {"SAVE_GRAPHS": "3", "SAVE_GRAPHS_PATH": folder}
    assert_one_warning(anfora("run", BRANCH, env=env), folder)


def test_a_source_folder(anfora):
    os.mkdir("ir")
    Path("ir/meson.build").touch()
    assert_one_warning(anfora("run", BRANCH, env={"SAVE_GRAPHS": "3"}), "meson.build")
    assert os.listdir("ir") == ["meson.build"]


def test_running_out_of_room(anfora, irview, branch_dump):
    limit = (branch_dump / "00_parse_0000.ir").stat().st_size
    process = anfora(
        "run",
        BRANCH,
        env={"SAVE_GRAPHS": "2"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    assert_one_warning(process, "File too large")
    assert sorted(os.listdir("ir")) == ["00_parse_0000.ir", "timings.jsonl"]
    irview("ls", "ir")


def test_processes_share_a_folder(anfora, irview):
    Path("model.ir").write_text(WEIGHTED)
    env = {**os.environ, "SAVE_GRAPHS": "3"}
    models = [BRANCH, "model.ir"] * 4
    processes = [subprocess.Popen([anfora.path, "run", model], env=env) for model in models]
    assert [process.wait() for process in processes] == [0] * len(models)

    pipeline = [stage[3:] for stage in stages(anfora)]
    assert [counter(name) for name in names()] == list(range(len(models) * len(pipeline)))
    rows = irview.json("ls", "ir")["snapshots"]
    assert [(row["compilation"], row["stage"]) for row in rows] == [
        (compilation, stage) for compilation in range(len(models)) for stage in pipeline
    ]


def test_a_killed_process_leaves_whole_files(anfora, irview):
    chain = "".join(f"%v{i + 1} = Sin(%v{i})\n" for i in range(20000))
    Path("model.ir").write_text(
        f"anfora-ir 1 graph @g(%v0 : f32[100]) {{ {chain} %r = Return(%v20000) }}"
    )
    for attempt in range(5):
        count = len(names())
        process = subprocess.Popen(
            [anfora.path, "run", "model.ir"], env={**os.environ, "SAVE_GRAPHS": "2"}
        )
        while len(names()) == count and process.poll() is None:
            time.sleep(0.001)
        time.sleep(0.013 * attempt)
        process.kill()
        process.wait()
    assert {row["nodes"] for row in irview.json("ls", "ir")["snapshots"]} == {20001}


@pytest.mark.parametrize("ending", [b"", b"\x7e"], ids=["cut", "edited"])
@pytest.mark.parametrize("command", [["run"], ["opt", "-o", "ir/saved.ir"]])
def test_altered_data_is_kept_and_stored_again(anfora, command, ending):
    def store():
        return anfora(*command, "model.ir", env={"SAVE_GRAPHS": str(int(command == ["run"]))})

    Path("model.ir").write_text(WEIGHTED)
    store()
    clean = {path: path.read_bytes() for path in Path("ir/data").iterdir()}
    assert clean and "altered" not in store().stderr
    for path, contents in clean.items():
        path.write_bytes(contents[:-1] + ending)
    assert store().stderr.count("had been altered") == len(clean)
    for path, contents in clean.items():
        assert path.read_bytes() == contents
        assert Path(f"{path}.altered-1").read_bytes() == contents[:-1] + ending


def test_each_shape_is_a_series_with_ids_of_its_own(irview, monkeypatch):
    Path("model.ir").write_text(WEIGHTED.replace("%r = Return(%b)", "%c = Sin(%b) %r = Return(%c)"))
    monkeypatch.setenv("SAVE_GRAPHS", "1")
    model = af.load("model.ir")
    for rows in range(1, 12):
        model(np.ones((rows, 20), np.float32))
    assert len(names()) == 1 + 8
    assert "again, for f32[8,20]:" in irview("ls", "ir").stdout
    made = [re.findall(r"%(\d+)\(b\) = Elem", Path("ir", name).read_text()) for name in names()[1:]]
    assert len({node for [node] in made}) == 8


def test_failed_shapes_count_towards_the_limit(monkeypatch):
    Path("model.ir").write_text(MISMATCHED.replace("f32[4]", "f32[N]"))
    monkeypatch.setenv("SAVE_GRAPHS", "1")
    model = af.load("model.ir")
    for _ in range(12):
        with pytest.raises(ValueError, match="don't broadcast"):
            model(np.ones((2, 3), np.float32), np.ones(4, np.float32))
    assert len(names(pattern="analyze_fail*")) == 8
