"""The check with the real NVRTC finds what the double's compiler lets through."""

import subprocess
import sys

import pytest

from . import compile_kernels

pytestmark = pytest.mark.skipif(compile_kernels.open_nvrtc() is None, reason="there is no NVRTC")

KERNEL = """#define VALUE {value}
{qualifier} float value () {{ return VALUE; }}
extern "C" __global__ void kernel (float *out) {{ *out = value (); }}
"""


def run(folder):
    command = [sys.executable, compile_kernels.__file__, folder]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def test_one_bad_kernel_among_many_is_named(tmp_path):
    for value in [1, 2, 3, "sqrtf (2)"]:
        (tmp_path / f"{value}.cu").write_text(KERNEL.format(value=value, qualifier="__device__"))
    assert run(tmp_path).stdout.startswith("2 of 4 kernels compiled to sm_80 and sm_90")

    (tmp_path / "on-the-host.cu").write_text(KERNEL.format(value=4, qualifier="inline"))
    process = run(tmp_path)
    assert process.returncode == 1
    assert "on-the-host.cu(2): error" in process.stderr


def test_no_kernels_is_a_failure(tmp_path):
    assert "run the CUDA tests first" in run(tmp_path).stderr
