"""The linker takes a function from the first library that has it, without a word about others."""

import collections
import subprocess

from conftest import BUILD


def test_no_two_libraries_define_one_name():
    owners = collections.defaultdict(list)
    for library in BUILD.rglob("libanfora-*.a"):
        listing = subprocess.run(
            ["nm", "--extern-only", "--defined-only", "--just-symbols", library],
            capture_output=True,
            text=True,
            check=True,
        )
        for name in listing.stdout.split():
            if name.startswith("anf_"):
                owners[name].append(library.name)
    assert len({library for libraries in owners.values() for library in libraries}) >= 4
    assert {name: libraries for name, libraries in owners.items() if len(libraries) > 1} == {}
