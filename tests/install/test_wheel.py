"""What a wheel would hold. scripts/check-install builds one, which takes minutes, and uses it."""

import json
import subprocess
import tomllib

from conftest import ROOT


def test_the_plan_has_the_package_and_the_commands():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    options = project["tool"]["meson-python"]["args"]["setup"]
    subprocess.run(["meson", "setup", "build", ROOT, *options], check=True)
    plan = json.loads(subprocess.check_output(["meson", "introspect", "build", "--install-plan"]))
    places = {file["destination"] for files in plan.values() for file in files.values()}

    sources = [path.relative_to(ROOT / "python") for path in ROOT.glob("python/anfora/**/*.py*")]
    package = [str(path) for path in sources if path.suffix != ".pyc"]
    package += ["anfora/py.typed", "anfora/_engine.abi3.so"]
    assert {f"{{py_platlib}}/{name}" for name in package} <= places
    assert {"{bindir}/anfora", "{bindir}/irview", "{datadir}/share/man/man1/irview.1"} <= places
    # A wheel has no place for headers or shared libraries of the system's.
    assert {place.partition("/")[0] for place in places} == {
        "{bindir}",
        "{datadir}",
        "{py_platlib}",
    }
