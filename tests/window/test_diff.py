"""The Diff tab, overlaid and side by side."""

import re
from pathlib import Path

import numpy as np
from conftest import FIXTURES
from diff_speed import write_snapshot
from pixels import ADDED, REMOVED, SELECTION

from .looks import (
    GRAPH_AREA,
    shows,
)


def test_diff_and_its_changes(open_window, branch_dump):
    def next_change():
        earlier = window.subject
        window.press("n")
        return window.wait(lambda: (subject := window.subject) != earlier and subject)

    window = open_window(branch_dump)
    window.press("bracketright", "bracketright", expect="inline")
    window.press("d", expect="infer → inline")
    window.press("f")
    window.wait(lambda: shows(window, ADDED) and shows(window, REMOVED))
    visited = [next_change() for _ in range(7)]
    assert visited[0] == visited[6] and len(set(visited)) == 6
    assert "infer → inline · %quotient @func" in visited
    window.press("p", expect=visited[5])
    window.press("Escape", "d", expect="inline")
    window.wait(lambda: not shows(window, ADDED) and not shows(window, REMOVED))


def test_any_two_stages_side_by_side(open_window, resnet18_dump):
    window = open_window(resnet18_dump)
    window.press(*["bracketright"] * 12, "w")
    window.expect("specialize → fuse_epilogue")
    window.type("_parse_")
    window.press("Return", expect="parse → fuse_epilogue")
    window.press("s", "n")
    window.wait(lambda: window.subject.endswith("FusedConv"))
    middle = (GRAPH_AREA[0] + GRAPH_AREA[2]) // 2
    halves = [(GRAPH_AREA[0], GRAPH_AREA[1], middle, GRAPH_AREA[3]), (middle, *GRAPH_AREA[1:])]

    def ring_tops():
        picture = window.screenshot()
        found = [picture.find(SELECTION, half)[1] for half in halves]
        tops = [np.flatnonzero(np.bincount(ys) > 60) for ys in found]
        return all(map(len, tops)) and tops[0][0] == tops[1][0] and tops[0][0]

    top = window.wait(ring_tops)
    window.wait(lambda: shows(window, REMOVED, halves[0]) and shows(window, ADDED, halves[1]))
    window.xdotool("mousemove", GRAPH_AREA[0] + 10, 500, "click", 4)
    window.wait(lambda: ring_tops() > top)


def test_two_dumps_are_compared_stage_by_stage(anfora, open_window, branch_dump):
    anfora("run", FIXTURES / "branch.ir", "--disable", "inline", env={"SAVE_GRAPHS": "2"})
    window = open_window("ir", branch_dump)
    window.expect("parse → parse")
    window.press("bracketright", "bracketright", expect="inline")
    window.press("bracketright", expect="simplify → simplify")
    window.press("n")
    window.wait(lambda: window.subject.endswith("Div"))


def test_search_in_a_diff_finds_what_is_gone(open_window, resnet18_dump):
    window = open_window(resnet18_dump)
    window.press(*["bracketright"] * 7, "d", expect="dce → fold_batchnorm")
    window.search("%16", "dce → fold_batchnorm · %16 BatchNormalization")


def test_the_next_change_is_found_inside_a_fold(open_window):
    Path("a.ir").write_text(write_snapshot(3000, False, "plain")[0])
    Path("b.ir").write_text(write_snapshot(3000, False, "edited")[0])
    [edited] = re.findall(r"(%\w+).*group: 2", Path("b.ir").read_text())
    window = open_window("a.ir", "b.ir")
    window.expect("a → b")
    window.press("shift+e", "n", expect=f"a → b · {edited} Conv")
