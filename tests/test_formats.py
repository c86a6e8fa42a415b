"""Dumps that released versions wrote. Never regenerate these fixtures: add one for a new format."""

import re
from pathlib import Path

import numpy as np
import pytest
from conftest import FIXTURES

FORMAT_1 = FIXTURES / "format-1"


def expected_output():
    """The fixture's model, in NumPy."""
    image = np.pad((np.arange(18).reshape(2, 3, 3) / 8 - 1).sum(0), 1)
    conv = np.lib.stride_tricks.sliding_window_view(image, (3, 3)).sum((2, 3)) / 8
    stats = np.array([1, 4]).reshape(2, 1, 1)
    norm = (conv - stats) / np.sqrt(stats + 1e-5) * stats + stats
    state = np.where(norm < 0, norm / 4, norm).mean((1, 2))
    return np.tile(np.abs(np.abs(state + 0.5) - 1), (1, 2))


@pytest.mark.parametrize("path", sorted(FORMAT_1.glob("*.ir")), ids=lambda path: path.name)
def test_format_1_runs_and_loses_nothing(anfora, path):
    for level in ("-O0", "-O1"):
        anfora("run", path, level, "--out", ".")
        np.testing.assert_allclose(np.load("output_0.npy"), expected_output(), atol=1e-5)
    anfora("opt", path, "-o", "copy.ir")
    assert Path("copy.ir").read_bytes() == path.read_bytes()


@pytest.mark.parametrize("stage", ["quantize", "execute"])
def test_quantized_format_1_runs_and_loses_nothing(anfora, stage):
    (path,) = (FIXTURES / "format-1-quantized").glob(f"*_{stage}_*.ir")
    kernel, bias = np.array([[0.5, 1], [-0.75, 0.5]]), np.array([0.25, -0.5])
    relu = np.maximum((np.arange(18).reshape(2, 9).T / 8 - 1) @ kernel.T + bias, 0)
    both = (relu @ kernel + relu) * (1 + 1 / (1 + np.exp(-relu)))
    expected = both.mean(0) @ np.array([[1, -2], [0.5, 3]]) + bias
    first_result = [2.3821898, 0.92485017]
    assert np.square(first_result - expected).sum() < 1e-4 * np.square(expected).sum()
    for level in ("-O0", "-O1"):
        anfora("run", path, level, "--out", ".")
        np.testing.assert_allclose(np.load("output_0.npy")[0], first_result, 1e-6)
    anfora("opt", path, "-o", "copy.ir")
    assert Path("copy.ir").read_bytes() == path.read_bytes()


def test_format_1_opens(irview):
    rows = irview.json("ls", FORMAT_1)["snapshots"]
    assert [(row["stage"], row["compilation"]) for row in rows] == [("parse", 0), ("execute", 0)]
    diff = irview.json("diff", f"{FORMAT_1}:0", f"{FORMAT_1}:1", status=1)
    assert ["conv", "norm", "act"] in [merge["from"] for merge in diff["merged"]]
    assert irview.json("mem", FORMAT_1)["buffers"]


def test_torn_snapshot_opens_but_does_not_run(anfora, irview):
    whole = (FORMAT_1 / "19_execute_0001.ir").read_text()
    ids = re.findall(r"^  %([\w.]+)\S* = ", whole, re.MULTILINE)
    Path("torn.ir").write_text(whole[: whole.index(f"\n  %{ids[3]}") + 8])
    shown = irview.json("show", "torn.ir")
    assert [node["id"] for graph in shown["graphs"] for node in graph["nodes"]] == ids[:3]
    assert "but the file ends; is it cut short?" in shown["warnings"][0]
    assert shown["warnings"][0] in anfora("run", "torn.ir", status=2).stderr
    assert shown["warnings"][0] in anfora("opt", "torn.ir", "-o", "out.ir", status=2).stderr
