"""af.debug.compare with a wrong kernel, which a process can't be rid of again."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import BUILD

# Python loads no plugins, so this lends one the extension's engine.
SCRIPT = """import ctypes, sys
import anfora as af

ctypes.CDLL(af._engine.__file__, ctypes.RTLD_GLOBAL)
assert ctypes.CDLL(sys.argv[1]).anf_plugin_init(None)

def f(x):
    y = af.ops.tanh(x) * 2
    return af.ops.sin(y) + x

found = af.debug.compare(f, af.tensor([0.5, 1.0, 2.0]))
print(found.cause, found.stage, found.line)
print(found)
"""


@pytest.mark.parametrize("fault", ["series", "nan", "error"])
def test_a_wrong_kernel(faulty_plugin, fault):
    Path("script.py").write_text(SCRIPT)
    env = {**os.environ, "FAULT": fault, "LD_LIBRARY_PATH": str(BUILD)}
    said = subprocess.check_output([sys.executable, "script.py", faulty_plugin], env=env, text=True)
    assert said.startswith("compiler execute 9\n") and "custom-sin" in said
