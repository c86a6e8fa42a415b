"""The anfora command: its inputs, outputs and refusals."""

import re
from pathlib import Path

import numpy as np
import pytest
from conftest import FIXTURES

BRANCH = FIXTURES / "branch.ir"


def write_identity(type_):
    Path("model.ir").write_text(f"anfora-ir 1 graph @g(%x : {type_}) {{ %r = Return(%x) }}")


@pytest.mark.parametrize("options", [[], ["-O0"], ["--disable", "inline,dce"], ["--threads", 3]])
def test_both_branches(anfora, options):
    assert anfora("run", BRANCH, *options).stdout == "output_0 : f32[] = 2.0\n"
    np.save("y.npy", np.float32(-2))
    assert anfora("run", BRANCH, "--input", "y=y.npy", *options).stdout.endswith("= 0.0\n")


@pytest.mark.parametrize("dtype", ["f4", "f8", "i1", "i2", "i4", "i8", "u1", "b1"])
@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("order", "CF")
def test_npy_files(anfora, dtype, byte_order, order):
    name = "bool" if dtype == "b1" else f"{dtype[0]}{8 * int(dtype[1])}"
    write_identity(f"{name}[2,?,N]")
    x = np.arange(24).reshape(2, 3, 4).astype(byte_order + dtype, order=order)
    np.save("输 入.npy", x)
    anfora("run", "model.ir", "--input", "x=输 入.npy", "--out", "输 出", env={"LC_ALL": "C"})
    np.testing.assert_array_equal(np.load("输 出/output_0.npy"), x.astype(dtype), strict=True)


def test_drawn_inputs(anfora):
    write_identity("f32[N,100]")
    assert "--shape x=" in anfora("run", "model.ir").stderr
    report = anfora.json("run", "model.ir", "--shape", "x=50,100", "--out", ".", "--repeat", 2)
    assert report["outputs"] == [{"name": "output_0", "type": "f32[50,100]"}]
    assert report["median_seconds"] >= 0
    assert np.load("output_0.npy").std() == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_text_as_editors_save_it(anfora, encoding, newline):
    text = BRANCH.read_text().replace('"a = x - 1"', '"a = x - 1  # 减一"').replace("  ", "\t")
    Path("MODEL.IR").write_text(text.rstrip(), encoding=encoding, newline=newline)
    assert anfora("run", "MODEL.IR").stdout.endswith("= 2.0\n")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--input", "z=a.npy"], "the inputs are: x : f32[], y : f32[]"),
        (["--input", "x=missing.npy"], "cannot read missing.npy"),
        (["--input", f"x={BRANCH}"], "not a .npy file"),
        (["--input", "x=doubles.npy"], "doubles.npy: the input 'x' must be f32[], not f64[2]; con"),
        (["--shape", "x=2;3"], "sizes with commas between"),
        (["--shape", "x=1000000,1000000"], "not enough memory"),
        (["--disable", "inlin"], "did you mean inline?"),
        (["--disable", "infer"], "can't be disabled"),
        (["--device", "cuda:63"], "CUDA"),
        (["--device", "tpu"], "there is no device 'tpu'"),
        (["--seed", "-1"], "--seed must be"),
        (["--threads", "100000"], "--threads must be"),
        (["--out", "doubles.npy"], "cannot create the folder"),
        (["--frobnicate"], "Unknown option"),
        (["second.ir"], "expected MODEL"),
    ],
)
def test_bad_usage(anfora, options, cause):
    np.save("doubles.npy", np.zeros(2))
    process = anfora("run", BRANCH, *options, status=2)
    assert cause in process.stderr
    assert process.stdout == ""


@pytest.mark.parametrize("level", ["-O0", "-O1"])
def test_errors_at_run_time_name_the_node(anfora, level):
    Path("model.ir").write_text("""anfora-ir 1
        graph @g(%x : f32[6], %shape : i64[2] = [4, 2]) {
          %y = Reshape(%x, %shape) at "net.py":3
          %r = Return(%y)
        }""")
    message = anfora("run", "model.ir", level, status=2).stderr
    assert "model.ir:3: %y = Reshape(f32[6], i64[2]): 6 elements don't fill" in message
    assert "net.py:3" in message


def test_opt(anfora):
    anfora("opt", BRANCH, "--passes", "inline,dce", "-o", "out.ir")
    assert "event cloned inline:inline-call(%div)" in Path("out.ir").read_text()
    assert anfora("run", "out.ir").stdout.endswith("= 2.0\n")
    before = Path("out.ir").read_text()
    anfora("opt", BRANCH, "--passes", "nonsense", "-o", "out.ir", status=2)
    assert Path("out.ir").read_text() == before


def test_help(anfora, irview):
    for program in (anfora, irview):
        name = program.path.name
        assert re.fullmatch(rf"{name} [\d.]+\n", program("--version").stdout)
        commands = re.findall(rf"^  {name} ([a-z]+)", program("--help").stdout, re.MULTILINE)
        assert len(commands) >= 3
        for command in commands:
            assert re.search(rf"Example:\n.*{name} {command}", program(command, "--help").stdout)


def test_inputs_that_share_a_symbol_must_agree(anfora):
    Path("model.ir").write_text(
        "anfora-ir 1 graph @g(%x : f32[N], %y : f32[N]) { %z = Add(%x, %y) %r = Return(%z) }"
    )
    assert "f32[3]" in anfora("run", "model.ir", "--shape", "y=3").stdout
    message = anfora("run", "model.ir", "--shape", "x=1", "--shape", "y=3", status=2).stderr
    assert "the size 'N' is 3 in axis 0 of the input 'y', but 1" in message
