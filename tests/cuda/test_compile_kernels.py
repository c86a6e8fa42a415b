"""The check with the real NVRTC finds what the double's compiler lets through."""

import subprocess
import sys

import pytest

from . import compile_kernels

pytestmark = pytest.mark.skipif(compile_kernels.open_nvrtc() is None, reason="there is no NVRTC")

KERNEL = """#define ONE 1
template <typename T> __device__ T only_if_used (T x) {{ return x.nothing; }}
__device__ inline float
compute ()
{{
  return {formula};
}}
extern "C" __global__ void kernel (float *out) {{ *out = compute () + {term}; }}
"""


def run(folder):
    command = [sys.executable, compile_kernels.__file__, folder]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


@pytest.mark.parametrize("part, line", [("formula", 6), ("term", 8)])
def test_one_bad_kernel_among_many_is_named(tmp_path, part, line):
    for formula in [1, 2, 3, "sqrtf (2)"]:
        (tmp_path / f"{formula}.cu").write_text(KERNEL.format(formula=formula, term=0))
    assert run(tmp_path).stdout.startswith("Of 4 kernels, 1 and the formulas of 1 more compiled")

    parts = {"formula": 1, "term": 0, part: "only_if_used (ONE)"}
    (tmp_path / "wrong.cu").write_text(KERNEL.format(**parts))
    process = run(tmp_path)
    assert process.returncode == 1
    assert "wrong.cu(2): error" in process.stderr
    assert f"at line {line}" in process.stderr


def test_no_kernels_is_a_failure(tmp_path):
    assert "run the CUDA tests first" in run(tmp_path).stderr
