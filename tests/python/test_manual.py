"""The Python in the manual runs as it stands."""

import re
import runpy
from pathlib import Path

import anfora as af
import numpy as np

ROOT = Path(__file__).parents[2]


def run(page, folder):
    blocks = re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    (folder / "page.py").write_text("\n".join(blocks))
    return runpy.run_path(str(folder / "page.py"), {"af": af, "ops": af.ops})


def test_readme(tmp_path, capsys):
    run("README.md", tmp_path)
    assert capsys.readouterr().out == "[2. 4.]\n"


def test_python(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COOLING", "2")
    names = run("docs/python.md", tmp_path)
    shown = re.sub(r"\S*page\.py:\d+", "", str(names["found"]))
    assert shown in re.sub(r"cool\.py:\d+", "", (ROOT / "docs/python.md").read_text())
    assert af.load("net.onnx")(np.ones((3, 10), np.float32)).shape == (3, 2)
    assert (names["guesses"].item() - 1) ** 2 < names["value"]


def test_control_flow(tmp_path, capsys):
    names = run("docs/control-flow.md", tmp_path)
    assert names["collatz"](af.tensor(6)).tolist() == [6, 3, 10, 5, 16, 8, 4, 2, 1]
    assert len(names["collatz"](af.tensor(27))) == 36
    assert capsys.readouterr().out == "gave up after 36 steps\n"
    assert (names["sums"].tolist(), names["total"].item()) == ([0, 1, 3, 6], 6)


def test_quantization(tmp_path):
    assert run("docs/quantization.md", tmp_path)["worst"]["layerwise"]["noise"] > 0
    assert af.load("int8.onnx")(np.ones((3, 1, 8, 8), np.float32)).shape == (3, 10)


def test_profiling(tmp_path):
    assert run("docs/profiling.md", tmp_path)["slowest"]["runs"] == 1
    assert (tmp_path / "linear.json").exists()
