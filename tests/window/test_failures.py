"""Failed compilations and unreadable files."""

import shutil
from pathlib import Path

from pixels import ERROR

from .dumps import MINDSPORE
from .looks import INSPECTOR_AREA, ring, rows_of, shows
from .panes import INSPECTOR, STAGES


def test_failure_opens_on_its_node(anfora, open_window):
    Path("model.ir").write_text(
        "anfora-ir 1\ngraph @g(%a : f32[2], %b : f32[3]) {\n"
        + "".join(f"%n{i} = Relu({f'%n{i - 1}' if i else '%a'})\n" for i in range(40))
        + "%sum = Add(%n39, %b) %r = Return(%sum) }"
    )
    anfora("run", "model.ir", env={"SAVE_GRAPHS": "2"}, status=2)
    window = open_window()
    window.expect("analyze_fail · %sum Add")
    window.wait(lambda: shows(window, ERROR) and ring(window))
    window.wait(lambda: rows_of(window, ERROR, INSPECTOR_AREA))


def test_mindspores_failure_opens_on_its_node(open_window):
    window = open_window(MINDSPORE / "mismatch")
    window.wait(lambda: window.subject.startswith("analyze_fail · "))
    window.wait(lambda: shows(window, ERROR) and ring(window))
    window.wait(lambda: rows_of(window, ERROR, INSPECTOR_AREA))


def test_failure_has_its_error_and_calls(read_window):
    window = read_window(MINDSPORE / "mismatch")
    window.shows(STAGES, "analyze_fail", "failed")
    labels = window.shows(INSPECTOR, "Call stack", "%3 in @project_9")
    assert labels[1].startswith("For 'MatMul' the input dimensions must be equal")
    window.press("3")
    window.line_at_cursor("%3(CNode_20) = %2(")
    window.click_on(INSPECTOR, next(label for label in labels if label.startswith("%4 in @")))
    window.line_at_cursor("%4(")


def test_bad_file_shows_its_error_in_place(open_window, branch_dump):
    shutil.copytree(branch_dump, "ir")
    (path,) = Path("ir").glob("*_infer_*.ir")
    path.write_text(path.read_text().replace("Sub(", '"<b>&"('))
    window = open_window("ir")
    window.select_first_node("parse", "%x")
    window.press("bracketright", expect="infer · unreadable")
    window.press("n", "f", "plus", "Escape", "bracketright", expect="inline")
    window.press("bracketright", expect="inline → simplify")
