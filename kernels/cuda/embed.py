"""Writes the kernels' sources as C strings: embed.py OUT.c OUT.h SOURCE..."""

import sys
from pathlib import Path


def main(definitions: Path, declarations: Path, *sources: Path) -> None:
    names = [f"anf_cuda_source_{source.stem.replace('-', '_')}" for source in sources]
    declarations.write_text("".join(f"extern const char {name}[];\n" for name in names))
    with definitions.open("w") as out:
        for name, source in zip(names, sources, strict=True):
            print(f"const char {name}[] = {{ {str([*source.read_bytes(), 0])[1:-1]} }};", file=out)


main(*map(Path, sys.argv[1:]))
