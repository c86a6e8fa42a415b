"""A real network, end to end."""

import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import onnxruntime
import pytest


def assert_close(actual, expected):
    assert actual.shape == expected.shape
    assert np.abs(actual - expected).max() <= 1e-4 * np.abs(expected).max()


def graph_of(irview, dump, stage):
    [path] = dump.glob(f"*_{stage}_*.ir")
    return irview.json("show", path)["graphs"][0]


@pytest.mark.parametrize(
    ("options", "env"),
    [
        ([], {}),
        ([], {"ANFORA_ISA": "avx2"}),
        ([], {"ANFORA_ISA": "portable"}),
        (["-O0"], {}),
        (["--disable", "fold_batchnorm,fuse_epilogue"], {}),
    ],
)
def test_matches_onnx_runtime(anfora, resnet18, options, env):
    image = np.random.default_rng(0).standard_normal((1, 3, 224, 224), np.float32)
    np.save("image.npy", image)
    anfora("run", resnet18, "--input", "input=image.npy", "--out", ".", *options, env=env)
    [expected] = onnxruntime.InferenceSession(resnet18).run(None, {"input": image})
    assert_close(np.load("output_0.npy"), expected)


def test_the_dump_shows_each_optimisation(irview, resnet18_dump):
    def ops(stage):
        return Counter(node["op"] for node in graph_of(irview, resnet18_dump, stage)["nodes"])

    assert ops("dce")["BatchNormalization"] == 20
    assert ops("fold_batchnorm")["BatchNormalization"] == 0
    assert (ops("fold_batchnorm")["Relu"], ops("fold_batchnorm")["Add"]) == (17, 8)
    assert (ops("fuse_epilogue")["Relu"], ops("fuse_epilogue")["Add"]) == (0, 0)

    executed = graph_of(irview, resnet18_dump, "execute")
    *intermediates, logits, _ = executed["nodes"]
    assert {node["storage"] for node in intermediates} == {"arena"}
    assert executed["arena_bytes"] == 4 * 64 * (112 * 112 + 56 * 56)
    assert logits["kernel"].startswith("gemm-")
    kernels = Counter(node.get("kernel", "").split("-")[0] for node in intermediates)
    assert (kernels["conv"], kernels["winograd"]) == (7, 13)


def test_every_snapshot_prints_back_and_runs(anfora, resnet18_dump):
    expected = np.load(resnet18_dump.parent / "output_0.npy")
    shutil.copytree(resnet18_dump, "moved")
    for path in sorted(Path("moved").glob("*.ir")):
        for level in ("-O0", "-O1"):
            anfora("run", path, level, "--out", ".")
            assert_close(np.load("output_0.npy"), expected)
        anfora("opt", path, "-o", "copy.ir")
        assert Path("copy.ir").read_bytes() == path.read_bytes()


@pytest.mark.parametrize("setting, warns", [("0", False), ("off", True)])
def test_winograd_can_be_turned_off(anfora, resnet18, resnet18_dump, setting, warns):
    env = {"ANFORA_WINOGRAD": setting, "SAVE_GRAPHS": "1", "SAVE_GRAPHS_DATA": "0"}
    process = anfora("run", resnet18, "--out", ".", env=env)
    assert ("must be 0 or 1" in process.stderr) == warns
    assert "winograd" not in Path("ir/19_execute_0001.ir").read_text()
    direct, usual = np.load("output_0.npy"), np.load(resnet18_dump.parent / "output_0.npy")
    assert 0 < abs(direct - usual).max() < 1e-5 * abs(direct).max()
