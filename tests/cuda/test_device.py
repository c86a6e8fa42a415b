"""The commands, the examples and the Python package on the double."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from conftest import ROOT
from python.test_examples import digits  # noqa: F401

GROUP = """anfora-ir 1
graph @main(%x : f32[4,8]) {
  %a = Tanh(%x)
  %b = Mul(%a, %x)
  %found = NonZero(%b)
  %r = Return(%b, %found)
}
"""


def python(*args):
    process = subprocess.run([sys.executable, *args], capture_output=True, text=True, timeout=600)
    assert process.returncode == 0, process.stdout + process.stderr
    return process


def test_python(cuda_double):
    fallbacks = re.findall(
        r"(\w+) has no GPU kernel", python(ROOT / "tests/cuda/check_python.py").stderr
    )
    assert set(fallbacks) <= {"NonZero"} and cuda_double()["refusals"] == 0


def test_resnet18(cuda_double, anfora):
    python(ROOT / "examples/resnet18.py", "--seed", "0", "net.onnx")
    model = onnx.load("net.onnx")
    for dim in model.graph.input[0].type.tensor_type.shape.dim[2:]:
        dim.dim_value = 32
    onnx.save(model, "net.onnx")
    run = "run", "net.onnx"
    anfora(*run, "--out", "cpu")
    anfora(*run, "--out", "gpu", "--device", "cuda")
    expected = np.load("cpu/output_0.npy")
    np.testing.assert_allclose(
        np.load("gpu/output_0.npy"), expected, atol=1e-4 * abs(expected).max()
    )
    assert cuda_double()["downloaded_bytes"] == expected.nbytes


def test_a_dump_shows_copies_and_kernels_and_runs_anywhere(cuda_double, anfora, irview):
    Path("m.ir").write_text(GROUP)
    expected = anfora("run", "m.ir", "--device", "cuda", env={"SAVE_GRAPHS": "2"}).stdout
    stages = [row["stage"] for row in irview.json("ls", "ir")["snapshots"]]
    assert (
        stages[-4:] == ["place", "schedule", "memory_alloc", "execute"] and "layout" not in stages
    )
    [last] = Path("ir").glob("*_execute_*.ir")
    [kernel] = re.findall(r"Elementwise\(.* kernel (cuda-map-\w+)", last.read_text())
    assert "tanh" in Path(f"ir/kernels/{kernel}.cu").read_text()
    for options in (
        ["-O0"],
        ["--disable", "simplify"],
        ["--device", "cuda", "--disable", "simplify"],
    ):
        assert anfora("run", last, *options).stdout.splitlines()[1] == expected.splitlines()[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--device", "cuda:7"], "cuda:7"), (["--device", "cuda", "-O0"], "on the CPU alone")],
)
def test_what_cannot_run_is_refused(cuda_double, anfora, options, message):
    Path("m.ir").write_text(GROUP)
    assert message in anfora("run", "m.ir", *options, status=2).stderr


@pytest.mark.parametrize(
    "command",
    [
        "rnn.py --length 5 --input-size 8 --hidden-size 16 --batches 3",
        "mnist.py --data . --epochs 1 --batch-size 105 --mode program",
        pytest.param("cnn.py", marks=pytest.mark.peers),  # for its time
    ],
)
def test_an_example_needs_no_fallback(cuda_double, digits, monkeypatch, command):  # noqa: F811
    def numbers(*options):
        script, *args = command.split()
        process = python(ROOT / "examples" / script, *args, *options)
        return [float(x) for x in re.findall(r"\d+\.\d+", process.stdout + process.stderr)]

    expected = numbers()
    monkeypatch.setenv("SAVE_GRAPHS", "1")
    monkeypatch.setenv("SAVE_GRAPHS_DATA", "0")
    assert expected and numbers("--device", "cuda") == pytest.approx(expected, abs=2e-3)
    texts = [path.read_text() for path in Path("ir").glob("*_execute_*.ir")]
    assert texts and all("kernel cuda-" in text and 'to: "cpu"' not in text for text in texts)


def test_shapes_share_the_memory_of_their_arenas(cuda_double, monkeypatch):
    monkeypatch.setenv("CUDA_DOUBLE_MEMORY", str(48 << 20))
    Path("lengths.py").write_text(
        "import anfora as af\n"
        "f = af.to_static(lambda x: (x @ x.T)[-1, -1], [af.InputSpec([None, 1])])\n"
        "print(sum(f(af.ones((1400 + n, 1), device='cuda')).item() for n in range(8)))"
    )
    assert python("lengths.py").stdout == "8.0\n"


def test_a_failure_does_not_escape_to_another_device(cuda_double):
    Path("escape.py").write_text(
        "import anfora as af, pytest\n"
        "x = af.ones(20, device='cuda')[af.tensor([20], device='cuda')]\n"
        "pytest.raises(ValueError, x.to, 'cuda:1')\n"
        "print(x.to('cuda:1').device)"
    )
    assert python("escape.py").stdout == "cuda:1\n"
