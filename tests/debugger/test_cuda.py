"""irview bisect on the emulated GPU."""

import re

import pytest
from cuda.conftest import cuda_double, cuda_env  # noqa: F401

from .dumps import control, convolutional, dump, edit, floats, snapshot
from .test_faults import beside_a_live_value

pytestmark = pytest.mark.usefixtures("cuda_double")


def dump_for_the_gpu(anfora, *model):
    dump(*model, folder="cpu")
    anfora("run", "cpu:0", "--device", "cuda", env={"SAVE_GRAPHS": "2"})


@pytest.mark.parametrize("model", [control, convolutional])
def test_a_clean_dump_on_either_device(anfora, irview, model):
    dump_for_the_gpu(anfora, *model())
    found = irview.json("bisect", "ir")
    assert (found["device"], found["notes"]) == ("cuda:0", [])
    for folder, device in ("ir", "cpu"), ("cpu", "cuda:0"):
        found = irview.json("bisect", folder, "--device", device)
        assert found["device"] == device
        assert "made again" in found["notes"][0]


def test_overlapping_buffers(anfora, irview):
    dump_for_the_gpu(anfora, beside_a_live_value, floats(8, 8))
    offset = re.search(r"= Softmax.* (offset \d+)", snapshot("execute").read_text())[1]
    node = edit("execute", r"(= Sin.*) offset \d+", rf"\1 {offset}")
    found = irview.json("bisect", "ir", status=1)
    assert (found["kind"], found["node"], found["device"]) == ("memory", node, "cuda:0")
    assert found["max_error"] > 0


def test_without_the_gpu(anfora, irview):
    dump_for_the_gpu(anfora, beside_a_live_value, floats(8, 8))
    assert "cuda:7" in irview("bisect", "ir", "--device", "cuda:7", status=2).stderr
    found = irview.json("bisect", "ir", env={"LD_LIBRARY_PATH": "", "CUDA_VISIBLE_DEVICES": ""})
    assert found["device"] is None
    assert "kernels were not checked" in found["notes"][0]
