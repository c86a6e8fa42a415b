"""Compile the kernels that the tests have used to machine code, with the real NVRTC.

python tests/cuda/compile_kernels.py build/release/tests/cuda/sources

The double leaves the sources there. Many differ only in a constant or two, so by default a sample
is compiled that has every line of them all, with few optimizations.
"""

import argparse
import ctypes
import os
import re
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

ARCHITECTURES = "sm_80", "sm_90"
OPTIONS = ["--std=c++17", "--fmad=false"]  # as in cuda/compiler.c
BATCH_SIZE = 32

# The generated part of an elementwise kernel, and a kernel that makes NVRTC emit just that.
FORMULA = re.compile(r"^__device__ inline \w+\ncompute \(.*?^}\n", re.MULTILINE | re.DOTALL)
FORMULA_KEEPER = "__global__ void kernel (decltype (&compute) *out) { *out = compute; }"


def open_nvrtc() -> ctypes.CDLL | None:
    """By its path, since the double has the same name."""
    for toolkit in os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), "/usr/local/cuda":
        for path in sorted(Path(toolkit).glob("lib*/libnvrtc.so.1[23]")) if toolkit else []:
            for builtins in path.parent.glob("libnvrtc-builtins.so.*.*"):
                ctypes.CDLL(str(builtins))
            return ctypes.CDLL(str(path))
    return None


def compile_source(source: str, options: list[str]) -> str:
    """Gives the log of a failure, or else nothing."""
    nvrtc = open_nvrtc()
    program, size = ctypes.c_void_p(), ctypes.c_size_t()
    assert not nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.encode(), b"k", 0, None, None)
    try:
        array = (ctypes.c_char_p * len(options))(*map(str.encode, options))
        if nvrtc.nvrtcCompileProgram(program, len(options), array) == 0:
            assert not nvrtc.nvrtcGetCUBINSize(program, ctypes.byref(size))
            return "" if size.value else "there is no machine code"
        assert not nvrtc.nvrtcGetProgramLogSize(program, ctypes.byref(size))
        log = ctypes.create_string_buffer(size.value)
        assert not nvrtc.nvrtcGetProgramLog(program, log)
        return f"with {options[0]}:\n{log.value.decode(errors='replace')}"
    finally:
        nvrtc.nvrtcDestroyProgram(ctypes.byref(program))


def combine(sources: list[tuple[Path, str]]) -> str:
    """One program, since starting NVRTC costs more than a small kernel does."""
    parts = []
    for i, (path, source) in enumerate(sources):
        macros = ["kernel", *re.findall(r"^\s*#\s*define\s+(\w+)", source, re.MULTILINE)]
        parts += [f"namespace part{i} {{", f"#define kernel kernel{i}", f'#line 1 "{path}"', source]
        parts += [*(f"#undef {macro}" for macro in macros), "}"]
    return "\n".join(parts)


def lines_of(source: str) -> set[str]:
    """Whatever their numbers are, and those of their variables."""
    return set(re.sub(r"(?:(?<=\bx)|(?<![\w.]))\d+\b", "0", source).splitlines())


def cover(features: dict[Path, set[str]]) -> list[Path]:
    """Few paths that have all the features between them."""
    chosen = []
    while features:
        chosen.append(max(features, key=lambda path: len(features[path])))
        covered = features[chosen[-1]]
        features = {path: rest for path, old in features.items() if (rest := old - covered)}
    return chosen


def sample(sources: dict[Path, str]) -> tuple[dict[Path, str], dict[Path, str]]:
    """Whole kernels for the templates, and bare formulas for the expressions that those lack."""
    whole = cover({path: lines_of(FORMULA.sub("", text)) for path, text in sources.items()})
    covered = set().union(*(lines_of(sources[path]) for path in whole))
    missing = {path: rest for path, text in sources.items() if (rest := lines_of(text) - covered)}
    formulas = {
        path: sources[path][: FORMULA.search(sources[path]).end()] + FORMULA_KEEPER
        for path in cover(missing)
    }
    return {path: sources[path] for path in whole}, formulas


def compile_all(sources: dict[Path, str], options: list[str]) -> list[str]:
    items = list(sources.items())
    batches = [combine(items[i : i + BATCH_SIZE]) for i in range(0, len(items), BATCH_SIZE)]
    with ProcessPoolExecutor() as pool:
        jobs = [
            pool.submit(compile_source, batch, [f"--gpu-architecture={architecture}", *options])
            for batch in batches
            for architecture in ARCHITECTURES
        ]
        return [job.result() for job in jobs if job.result()]


def quick_options() -> list[str]:
    """Optimizing takes three quarters of the time, and finds no errors."""
    major, minor = ctypes.c_int(), ctypes.c_int()
    assert not open_nvrtc().nvrtcVersion(ctypes.byref(major), ctypes.byref(minor))
    return ["--Ofast-compile=max", "--no-cache"] if major.value >= 13 else []


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--all", action="store_true", help="every kernel, just as the module would")
    args = parser.parse_args()

    paths = sorted(args.folder.glob("*.cu"))
    if open_nvrtc() is None:
        print("skipped: there is no NVRTC in CUDA_HOME, CUDA_PATH or /usr/local/cuda")
        return
    if not paths:
        sys.exit(f"there are no kernels in {args.folder}; run the CUDA tests first")

    start = time.monotonic()
    sources = {path: path.read_text() for path in paths}
    whole, formulas = (sources, {}) if args.all else sample(sources)
    if failures := compile_all(whole | formulas, OPTIONS + ([] if args.all else quick_options())):
        sys.exit("\n".join(failures))
    print(
        f"Of {len(paths)} kernels, {len(whole)} and the formulas of {len(formulas)} more compiled",
        f"to {' and '.join(ARCHITECTURES)} in {time.monotonic() - start:.0f} s",
    )


if __name__ == "__main__":
    main()
