"""Run, Bisect and Find NaN, and the colours that they bring."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

from conftest import FIXTURES, ROOT
from pixels import ERROR, HOTTEST

from .dumps import MINDSPORE, write_stages
from .looks import GRAPH_AREA, ring, shows
from .panes import INSPECTOR, STAGES
from .screen_reader import Gone

REPORT, CONTROLS = "AnfReport", "AnfRunControls"
ABOVE_THE_LEGEND = (*GRAPH_AREA[:3], GRAPH_AREA[3] - 70)

COUNTING = """graph @main(%x : f32[] = 0, %limit : f32[] = 3) {
  %loop = While(@test, @body, %x, %limit) {states: 1}
  %r = Return(%loop)
}
graph @test(%t.i, %t.limit) {
  %more = Less(%t.i, %t.limit)
  %t.r = Return(%more)
}
graph @body(%i, %unread) {
  const %one : f32[] = 1
  %next = Add(%i, %one)
  %body.r = Return(%next)
}
"""
ENDLESS = COUNTING.replace("Add(", "Mul(")


def blocks(n_blocks, odd=None):
    """Enough nodes, in scopes of ten, that the graph opens folded."""
    nodes = "".join(
        f'  %{i} = {"Abs" if i == odd else "Neg"}(%{i - 1}) scope "Net/block{(i - 1) // 10}"\n'
        for i in range(1, 10 * n_blocks + 1)
    )
    return (
        f"graph @main(%0 : f32[4] = [-1, 0, 1, 4]) {{\n{nodes}  %r = Return(%{10 * n_blocks})\n}}\n"
    )


def set_in_menu(window, setting, text):
    """Tab leads from Find NaN to the settings, while there is no verdict."""
    window.click_on(CONTROLS, "More ways to run")
    window.rest()
    window.press(*["Tab"] * (1 + setting), "ctrl+a")
    window.type(text)
    window.press("Return")
    window.rest()


def find_while_busy(window, name):
    def look():
        with contextlib.suppress(Gone):
            return window.programs.find(name)

    return window.wait(look)


def test_bisect_opens_the_guilty_node_until_it_is_mended(read_window):
    window = read_window(write_stages(parse=blocks(30), cse=blocks(30), dce=blocks(30, odd=255)))
    window.press("ctrl+b", expect="cse → dce · %255 Abs")
    labels = window.shows(REPORT, "dce changes the result")
    assert any("%255 = Abs(%254)" in label for label in labels)
    window.wait(lambda: shows(window, ERROR) and ring(window))
    window.read(STAGES, lambda stages: stages.names_of("image").count("At fault") == 1)

    window.press("shift+v", "Escape", "1", "bracketleft", "bracketleft", "shift+e", expect="parse")
    window.press("v", expect="cse → dce · %255 Abs")
    window.wait(lambda: shows(window, ERROR) and ring(window))

    Path("ir/02_dce_0002.ir").write_text(f"anfora-ir 1\nstage dce\n{blocks(30)}")
    window.read(STAGES, lambda stages: "At fault" not in stages.names_of("image"))
    window.click_on(CONTROLS, "Bisect")
    window.shows(REPORT, "No stage changes the result")


def test_a_pass_of_the_users_own(read_window):
    env = {**os.environ, "SAVE_GRAPHS": "2"}
    subprocess.run([sys.executable, ROOT / "examples" / "hunt.py"], env=env, check=True)
    window = read_window("ir")
    window.press("ctrl+b", expect="simplify → cheaper · %16 Sub")
    window.shows(REPORT, "cheaper changes the result")
    window.press("ctrl+r")
    window.shows(INSPECTOR, "too far from simplify")
    window.press("bracketright", expect="cheaper → fold_constants · %16 Sub")


def test_a_finding_is_shown_against_its_own_dump(open_window, branch_dump):
    window = open_window(branch_dump, write_stages(parse=blocks(1), dce=blocks(1, odd=5)))
    window.press("ctrl+b", expect="parse → dce · %5 Abs")


def test_run_gives_values_errors_and_colors(read_window):
    window = read_window(write_stages(parse=blocks(1), dce=blocks(1, odd=5)))
    window.press("bracketright", "h", "h", "h", expect="dce")
    window.click_on("irview", "Run This Stage")
    window.wait(lambda: shows(window, HOTTEST, ABOVE_THE_LEGEND))
    window.shows(INSPECTOR, "Too far from parse")
    window.click_on(INSPECTOR, "%5 Abs", expect="dce · %5 Abs")
    window.shows(INSPECTOR, "too far from parse", "elements", "4", "range", "0 to 4", "mean", "1.5")
    window.shows(INSPECTOR, "NaN", "0", "zero", "1 (25%)", "first", "[1, 0, 1, 4]")
    window.shows(INSPECTOR, "Run time in the interpreter", "own")
    bins = window.read(
        INSPECTOR, lambda pane: (found := pane.find("Histogram")) and found.description
    )
    assert bins == "1 from 0 to 0.1667, 2 from 1 to 1.167, 1 from 3.833 to 4"

    # Only that stage has run.
    window.press("bracketleft")
    window.shows(INSPECTOR, "Values", "Run the stage (Ctrl+R) to see them.")
    window.shows("irview", "Errors are against the stage before, and this stage has none.")


def test_a_recorded_profile_shows_without_a_run(anfora, read_window):
    anfora("run", FIXTURES / "branch.ir", "--profile", env={"SAVE_GRAPHS": "1"})
    window = read_window("ir")
    window.press("bracketright", "h", expect="execute")
    window.shows(INSPECTOR, "in all")
    window.wait(lambda: shows(window, HOTTEST, ABOVE_THE_LEGEND))


def test_find_nan(read_window):
    window = read_window(write_stages(parse=blocks(1).replace("%3 = Neg", "%3 = Sqrt")))
    window.press("ctrl+n", expect="parse · %3 Sqrt")
    window.press("ctrl+r")
    window.shows(INSPECTOR, "NaN", "1 (25%)")


def test_a_snapshot_that_cannot_be_read_is_a_finding(read_window):
    window = read_window(write_stages(parse=blocks(1), dce=blocks(1).replace("Neg(", '"<b>&"(')))
    window.press("ctrl+b", expect="dce · unreadable")
    window.read(REPORT, lambda report: any("01_dce_0001.ir:" in label for label in report.labels))


def test_the_tolerance_can_be_set(read_window):
    graph = (
        "graph @f(%x : f32[] = 1) {{\nconst %k : f32[] = {}\n%y = Mul(%x, %k)\n%r = Return(%y) }}"
    )
    window = read_window(write_stages(parse=graph.format(1), dce=graph.format(1.05)))
    set_in_menu(window, 0, "a tenth")
    window.shows(CONTROLS, "The tolerance is a relative error, such as 1e-3.")
    window.press("ctrl+a")
    window.type("0.1")
    window.press("Return")
    window.rest()
    window.press("ctrl+b")
    window.shows(REPORT, "No stage changes the result")


def test_an_endless_loop_stops_at_the_limit_that_is_set(read_window):
    window = read_window(write_stages(parse=COUNTING, dce=ENDLESS))
    set_in_menu(window, 1, "77")
    window.press("ctrl+b")
    window.read(REPORT, lambda report: any("77" in label for label in report.labels))
    assert window.subject.startswith("parse → dce")


def test_a_bisect_can_be_cancelled_or_left(read_window):
    window = read_window(write_stages(parse=COUNTING, dce=ENDLESS))
    set_in_menu(window, 1, "1e15")

    # The window only comes to rest once the thread has stopped.
    window.press("ctrl+b")
    find_while_busy(window, "Bisecting: dce, 2 of 2")
    window.press("ctrl+period", expect="parse")
    assert window.programs.find(REPORT) is None

    window.press("ctrl+b")
    find_while_busy(window, "Bisecting: dce, 2 of 2")
    for path in Path("ir").iterdir():
        path.unlink()
    window.shows("irview", "No Snapshots Yet")

    # The test ends by quitting in the middle of one.
    Path("ir").rmdir()
    write_stages(parse=COUNTING, dce=ENDLESS)
    window.shows(STAGES, "dce")
    window.press("ctrl+b")
    find_while_busy(window, "Bisecting: dce, 2 of 2")


def test_another_compilers_dump_says_why_it_cannot_run(read_window):
    window = read_window(MINDSPORE / "mismatch")
    window.press("ctrl+b")
    assert "MindSpore" in window.shows(REPORT, "This dump can’t be run")[-1]
