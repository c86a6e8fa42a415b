"""Compile the kernels that the tests have used to machine code, with the real NVRTC.

python tests/cuda/compile_kernels.py build/release/tests/cuda/sources

The double leaves the sources there. Many differ only in a constant or two, so by default a sample
is compiled that has every line of them all, and every template with each of its element types.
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
OPTIONS = "--std=c++17", "--fmad=false"  # as in cuda/compiler.c
BATCH_SIZE = 32


def open_nvrtc() -> ctypes.CDLL | None:
    """By its path, since the double has the same name."""
    for toolkit in os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), "/usr/local/cuda":
        for path in sorted(Path(toolkit).glob("lib*/libnvrtc.so.1[23]")) if toolkit else []:
            for builtins in path.parent.glob("libnvrtc-builtins.so.*.*"):
                ctypes.CDLL(str(builtins))
            return ctypes.CDLL(str(path))
    return None


def compile_source(source: str, architecture: str) -> str:
    """Gives the log of a failure, or else nothing."""
    nvrtc = open_nvrtc()
    program, size = ctypes.c_void_p(), ctypes.c_size_t()
    options = [option.encode() for option in (*OPTIONS, f"--gpu-architecture={architecture}")]
    assert not nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.encode(), b"k", 0, None, None)
    try:
        array = (ctypes.c_char_p * len(options))(*options)
        if nvrtc.nvrtcCompileProgram(program, len(options), array) == 0:
            assert not nvrtc.nvrtcGetCUBINSize(program, ctypes.byref(size))
            return "" if size.value else "there is no machine code"
        assert not nvrtc.nvrtcGetProgramLogSize(program, ctypes.byref(size))
        log = ctypes.create_string_buffer(size.value)
        assert not nvrtc.nvrtcGetProgramLog(program, log)
        return f"for {architecture}:\n{log.value.decode(errors='replace')}"
    finally:
        nvrtc.nvrtcDestroyProgram(ctypes.byref(program))


def combine(paths: list[Path]) -> str:
    """One program, since starting NVRTC costs more than a small kernel does."""
    parts = []
    for i, path in enumerate(paths):
        source = path.read_text()
        macros = ["kernel", *re.findall(r"^\s*#\s*define\s+(\w+)", source, re.MULTILINE)]
        parts += [f"namespace part{i} {{", f"#define kernel kernel{i}", f'#line 1 "{path}"', source]
        parts += [*(f"#undef {macro}" for macro in macros), "}"]
    return "\n".join(parts)


def features(source: str) -> set[object]:
    """Its lines, whatever their numbers, and its last lines with each type that it defines."""
    lines = [
        re.sub(r"(?<![\w.])\d+\b|(?<=\b[a-hj-tv-z])\d+\b", "0", line)
        for line in source.splitlines()
    ]
    ending = "\n".join(lines[-8:])
    return {*lines, *((ending, line) for line in lines if line.startswith(("typedef", "using")))}


def sample(paths: list[Path]) -> list[Path]:
    missing = {path: features(path.read_text()) for path in paths}
    chosen = []
    while missing:
        chosen.append(max(missing, key=lambda path: len(missing[path])))
        covered = missing[chosen[-1]]
        missing = {path: rest for path, old in missing.items() if (rest := old - covered)}
    return chosen


def compile_all(paths: list[Path]) -> list[str]:
    batches = [combine(paths[i : i + BATCH_SIZE]) for i in range(0, len(paths), BATCH_SIZE)]
    with ProcessPoolExecutor() as pool:
        jobs = [pool.submit(compile_source, text, to) for text in batches for to in ARCHITECTURES]
        return [job.result() for job in jobs if job.result()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--all", action="store_true", help="every source, and not a sample")
    args = parser.parse_args()

    paths = sorted(args.folder.glob("*.cu"))
    if open_nvrtc() is None:
        print("skipped: there is no NVRTC in CUDA_HOME, CUDA_PATH or /usr/local/cuda")
        return
    if not paths:
        sys.exit(f"there are no kernels in {args.folder}; run the CUDA tests first")

    start = time.monotonic()
    chosen = paths if args.all else sample(paths)
    if failures := compile_all(chosen):
        sys.exit("\n".join(failures))
    targets, seconds = " and ".join(ARCHITECTURES), time.monotonic() - start
    print(f"{len(chosen)} of {len(paths)} kernels compiled to {targets} in {seconds:.0f} s")


if __name__ == "__main__":
    main()
