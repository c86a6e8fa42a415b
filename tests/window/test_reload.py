"""A folder that changes under the window."""

import shutil
from pathlib import Path

from conftest import FIXTURES
from pixels import ERROR

from .looks import STAGES_AREA, ring, rows_of, wait_for_ring


def test_new_files_appear_and_the_view_stays(anfora, open_window, branch_dump):
    Path("ir").mkdir()
    window = open_window("ir", awaits_page=False)
    files = sorted(branch_dump.glob("*.ir"))
    shutil.copy(files[0], "ir")
    window.select_first_node("parse", "%x")
    place = wait_for_ring(window)
    for path in files[1:3]:
        shutil.copy(path, "ir")
    window.wait(lambda: rows_of(window, ERROR, STAGES_AREA))
    assert (window.subject, ring(window)) == ("parse · %x", place)
    window.press("bracketright", expect="infer · %x")

    # The script is edited and run again.
    shutil.rmtree("ir")
    Path("model.ir").write_text((FIXTURES / "branch.ir").read_text().replace("%x", "%renamed"))
    anfora("run", "model.ir", env={"SAVE_GRAPHS": "2"})
    window.expect("infer · %renamed")


def test_a_file_that_is_written_in_place_recovers_with_its_view(open_window, resnet18_dump):
    Path("ir").mkdir()
    path, _ = (Path(shutil.copy(f, "ir")) for f in sorted(resnet18_dump.glob("*.ir"))[:2])
    text = path.read_text()
    window = open_window("ir")
    window.search("%26", "parse · %26 Relu")
    window.press("Escape")
    place = wait_for_ring(window)
    path.write_text("")
    window.expect("parse · unreadable")
    path.write_text(text)
    window.expect("parse · %26 Relu")
    wait_for_ring(window, lambda *found: found == place)


def test_counts_follow_files_that_are_replaced(open_window, branch_dump):
    Path("ir").mkdir()
    first, _, inlined = sorted(branch_dump.glob("*.ir"))[:3]
    shutil.copy(first, "ir")
    shutil.copy(inlined, "ir")
    window = open_window("ir")
    window.wait(lambda: rows_of(window, ERROR, STAGES_AREA))
    shutil.copy(first, Path("ir", inlined.name))
    window.wait(lambda: not rows_of(window, ERROR, STAGES_AREA))


def test_a_deleted_stage_stays_until_a_failure_replaces_it(anfora, open_window, branch_dump):
    shutil.copytree(branch_dump, "ir")
    window = open_window("ir")
    window.press("bracketright", "bracketright", expect="inline")
    window.wait(lambda: rows_of(window, ERROR, STAGES_AREA))
    shutil.rmtree("ir")
    window.wait(lambda: not rows_of(window, ERROR, STAGES_AREA))
    window.press("d", expect="infer → inline")
    window.press("d", expect="inline")
    Path("model.ir").write_text(
        "anfora-ir 1\ngraph @g(%a : f32[2], %b : f32[3]) { %sum = Add(%a, %b) %r = Return(%sum) }"
    )
    anfora("run", "model.ir", env={"SAVE_GRAPHS": "2"}, status=2)
    window.expect("analyze_fail · %sum Add")
