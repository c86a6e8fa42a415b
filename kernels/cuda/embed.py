"""Writes the kernels' sources as C strings: embed.py OUT.c OUT.h SOURCE..."""

import re
import sys
from pathlib import Path


def expand(source: Path) -> bytes:
    """NVRTC is given no files, so each include is replaced by its text."""
    return re.sub(
        rb'(?m)^#include "(.+)"\n',
        lambda include: expand(source.with_name(include[1].decode())),
        source.read_bytes(),
    )


def main(definitions: Path, declarations: Path, *sources: Path) -> None:
    names = [f"anf_cuda_source_{source.stem.replace('-', '_')}" for source in sources]
    declarations.write_text("".join(f"extern const char {name}[];\n" for name in names))
    with definitions.open("w") as out:
        for name, source in zip(names, sources, strict=True):
            print(f"const char {name}[] = {{ {str([*expand(source), 0])[1:-1]} }};", file=out)


main(*map(Path, sys.argv[1:]))
