"""examples/run_model.c, built as a user would: with the library's pkg-config file."""

import os
import shlex
import subprocess

import anfora as af
import pytest
from conftest import BUILD, FIXTURES, ROOT

SOURCE = ROOT / "examples" / "run_model.c"


@pytest.fixture(scope="module")
def run_model(tmp_path_factory):
    program = tmp_path_factory.mktemp("example") / "run_model"
    flags = subprocess.check_output(
        ["pkg-config", "--cflags", "--libs", "anfora"],
        env={**os.environ, "PKG_CONFIG_PATH": str(BUILD / "meson-uninstalled")},
        text=True,
    )
    strictly = ["-std=c11", "-Wall", "-Wextra", "-Werror", f"-I{ROOT / 'include'}"]
    subprocess.run(["cc", *strictly, SOURCE, *shlex.split(flags), "-o", program], check=True)
    env = {**os.environ, "LD_LIBRARY_PATH": str(BUILD)}
    return lambda model: subprocess.run([program, model], env=env, capture_output=True, text=True)


def test_it_is_short():
    assert len(SOURCE.read_text().splitlines()) <= 40


@pytest.mark.parametrize("suffix", ["ir", "onnx"])
def test_it_runs_a_loop_over_an_open_size(run_model, anfora, suffix):
    anfora("opt", FIXTURES / "loop.ir", "--passes", "infer", "-o", f"model.{suffix}")
    process = run_model(f"model.{suffix}")
    assert (process.returncode, process.stderr) == (0, "")
    assert process.stdout.splitlines() == ["0.5 2 1 4 1.5 6", "4"]


def test_it_runs_a_model_that_python_saved(run_model):
    weight = af.tensor([2.0, 3.0])

    def grow(x):
        n_steps = 0
        while x.sum() < 100:
            x = x * weight if n_steps % 2 else x + 1
            n_steps += 1
        return x, n_steps

    af.save(grow, "model.ir", [af.InputSpec([None, 2])])
    process = run_model("model.ir")
    assert (process.returncode, process.stderr) == (0, "")
    assert process.stdout.splitlines() == ["22 66 22 66 22 66", "6"]


def test_it_reports_a_failure(run_model):
    process = run_model("missing.ir")
    assert process.returncode == 1
    assert "missing.ir" in process.stderr
