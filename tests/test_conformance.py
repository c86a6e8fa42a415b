"""ONNX's conformance data: each case is right at -O0 and optimised, or is refused by name."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from conftest import ROOT
from onnx import TensorProto, helper, numpy_helper

DEBIAN = Path("/usr/share/libonnx-testdata/data")
PITFALLS = ROOT / "tests" / "onnx"
REFUSALS = (
    "unsupported op",
    "not supported",
    "supported, not",
    "only inference",
    "only that is",
    "must agree in count, dtype and rank",
)
BFLOAT16 = helper.tensor_dtype_to_np_dtype(TensorProto.BFLOAT16)

# ONNX Runtime judges these, as their recorded outputs go against it and the specification.
DISPUTED = {
    # ONNX has corrected these two since Debian's release.
    "test_resize_downsample_scales_cubic_align_corners",
    "test_resize_downsample_scales_linear_align_corners",
    # This one counts what a window covers beyond the padding.
    "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True",
}


def read(path, value):
    """Older data holds bfloat16 as its bits, and beside it gives CastLike a misshapen `like`."""
    array, declared = numpy_helper.to_array(onnx.load_tensor(path)), value.type.tensor_type
    if value.name == "like":
        array = np.resize(array, [dim.dim_value for dim in declared.shape.dim])
    return array.view(BFLOAT16) if declared.elem_type == TensorProto.BFLOAT16 else array


def check(found, expected, name):
    """16-bit floats may be two units in the last place off, as they round at other steps."""
    if expected.dtype.kind in "biu":
        np.testing.assert_array_equal(found, expected, name, strict=True)
    elif expected.dtype == BFLOAT16:
        wide = expected.astype(np.float32)
        np.testing.assert_allclose(found, wide, 2**-6, err_msg=name, strict=True)
    elif expected.dtype == np.float16:
        np.testing.assert_allclose(found, expected, 2**-9, 1e-4, err_msg=name, strict=True)
    else:
        np.testing.assert_allclose(found, expected, 1e-3, 1e-5, err_msg=name, strict=True)


def passes(anfora, case):
    """Whether the case runs. If it does, its results must be right; if not, it must say why."""
    data, out = case / "test_data_set_0", Path("out", case.name)
    out.mkdir(parents=True)
    model = onnx.load(case / "model.onnx")
    weights = {initializer.name for initializer in model.graph.initializer}
    inputs = [value for value in model.graph.input if value.name not in weights]
    files = {value.name: data / f"input_{i}.pb" for i, value in enumerate(inputs)}
    for value in inputs:
        if "BFLOAT16" in case.name and case.is_relative_to(DEBIAN):
            tensor = numpy_helper.from_array(read(files[value.name], value))
            files[value.name] = out / files[value.name].name
            onnx.save_tensor(tensor, files[value.name])
    options = [f"--input={name}={file}" for name, file in files.items()]

    for level in ("-O0", "-O1"):
        process = anfora("run", case / "model.onnx", level, *options, "--out", out, status=None)
        is_refused = process.returncode == 2 and any(words in process.stderr for words in REFUSALS)
        if is_refused and level == "-O0":
            return False
        assert process.returncode == 0, f"{case.name} {level}: {process.stderr}"
        expected = [read(data / f"output_{i}.pb", v) for i, v in enumerate(model.graph.output)]
        if case.name in DISPUTED:
            feeds = {value.name: read(files[value.name], value) for value in inputs}
            expected = onnxruntime.InferenceSession(case / "model.onnx").run(None, feeds)
        for i, array in enumerate(expected):
            check(np.load(out / f"output_{i}.npy"), array, f"{case.name} {level}")
    return True


def count_passes(anfora, suite):
    cases = sorted(suite.iterdir())
    with ThreadPoolExecutor(4) as pool:
        runs = [pool.submit(passes, anfora, case) for case in cases]
    faults = [str(run.exception()) for run in runs if run.exception()]
    assert not faults, "\n".join(faults)
    n_passed = sum(run.result() for run in runs)
    print(f"{suite.name}: {n_passed} of {len(cases)} pass")
    return n_passed


@pytest.mark.parametrize(
    ("suite", "least"),
    [
        (DEBIAN / "node", 717),
        (DEBIAN / "pytorch-converted", 82),
        (DEBIAN / "pytorch-operator", 35),
        (PITFALLS, 13),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_each_case_is_right_or_refused(anfora, suite, least):
    assert count_passes(anfora, suite) >= least


def write_case(case, folder):
    """In the layout of Debian's data. Sequences and optionals, which we refuse, are left out."""
    data = folder / "test_data_set_0"
    data.mkdir(parents=True)
    onnx.save(case.model, folder / "model.onnx")
    for role, values in zip(("input", "output"), case.data_sets[0], strict=True):
        for i, value in enumerate(values):
            if isinstance(value, np.ndarray | np.generic | float | int):
                value = numpy_helper.from_array(np.asarray(value))
            if isinstance(value, TensorProto):
                onnx.save_tensor(value, data / f"{role}_{i}.pb")


@pytest.mark.peers
def test_the_cases_of_the_onnx_package(anfora):
    with warnings.catch_warnings(action="ignore"):
        from onnx.backend.test.case.node import collect_testcases

        cases = collect_testcases(None)
    for case in cases:
        write_case(case, Path("current", case.name))
    assert count_passes(anfora, Path("current")) >= 1490
