"""The device cuda, played by the double in tests/cuda/double."""

import json

import pytest
from conftest import BUILD


@pytest.fixture(scope="session")
def cuda_env():
    """What to add to a child's environment. The loader reads its path only as a process starts."""
    folder = BUILD / "tests" / "cuda"
    if not (folder / "double" / "libcuda.so.1").exists():
        pytest.skip("the CUDA module wasn't built, for want of a toolkit")
    return {
        "LD_LIBRARY_PATH": str(folder / "double"),
        "XDG_CACHE_HOME": str(folder / "cache"),
        "CUDA_DOUBLE_SOURCES": str(folder / "sources"),
    }


@pytest.fixture
def cuda_double(cuda_env, monkeypatch, tmp_path):
    """Puts this test's children on the double. Calling it gives the counts of the last to end."""
    counts = tmp_path / "cuda-counts.jsonl"
    for name, value in {**cuda_env, "CUDA_DOUBLE_COUNTS": str(counts)}.items():
        monkeypatch.setenv(name, value)
    return lambda: json.loads(counts.read_text().splitlines()[-1])
