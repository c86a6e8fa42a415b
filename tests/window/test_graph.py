"""Selecting, moving, following calls, folding and searching in the drawing."""

from pathlib import Path

import numpy as np
from conftest import FIXTURES
from diff_speed import write_snapshot
from pixels import SELECTION
from x_screen import HEIGHT, WIDTH

from .dumps import chain, write_stages
from .looks import GRAPH_AREA, INSPECTOR_AREA, ring, rows_of, shows, wait_for_ring


def test_clicks_and_links_select(open_window):
    window = open_window(FIXTURES / "branch.ir")
    stage = window.subject
    window.select_first_node(stage, "%x")
    window.press("0", "Down", "Down", expect=f"{stage} · %b Add")
    window.wait(lambda: len(rows_of(window, SELECTION, INSPECTOR_AREA)) == 5)
    left, top, right = wait_for_ring(window)
    window.press("Escape", expect=stage)
    window.wait(lambda: ring(window) is None)
    window.click((left + right) / 2, top + 12, expect=f"{stage} · %b Add")

    # Its links are its graph, two inputs, then two users.
    window.wait(lambda: len(rows_of(window, SELECTION, INSPECTOR_AREA)) == 5 and ring(window))
    links = rows_of(window, SELECTION, INSPECTOR_AREA)
    window.click(INSPECTOR_AREA[0] + 80, links[4], expect=f"{stage} · %chosen If")
    window.press("Up", expect=f"{stage} · %nonzero Cast")
    window.click(GRAPH_AREA[2] - 2, GRAPH_AREA[1] + 4, expect=stage)


def test_pan_and_zoom(open_window, resnet18_dump):
    window = open_window(resnet18_dump)
    window.select_first_node("parse", "%0")
    left, top, right = wait_for_ring(window, lambda left, top, right: top < 220)
    window.xdotool(*"mousemove 900 400 mousedown 1 mousemove 950 500 mousemove 1000 600".split())
    window.xdotool("mouseup", 1)
    left, top, right = wait_for_ring(window, lambda x, y, _: (x, y) == (left + 100, top + 200))

    window.xdotool("mousemove", left, top, "keydown", "ctrl", "click", 4, "keyup", "ctrl")
    zoomed = wait_for_ring(window, lambda x, _, end: end - x > 1.15 * (right - left))
    assert abs(zoomed[0] - left) <= 3 and abs(zoomed[1] - top) <= 2
    window.xdotool("click", 5)
    wait_for_ring(window, lambda _, y, end: y < top - 50)
    window.press("f")
    window.wait(lambda: ring(window) is None and shows(window, SELECTION))
    assert window.subject == "parse · %0"


def test_odd_names_and_missing_data(open_window):
    Path("odd.ir").write_text(
        'anfora-ir 1\nstage "<i>&"\ngraph @"<b>"(%卷积("a\\xff\\x1b<u>") : f32[9] = file "gone.npy"'
        f' scope "{"x" * 100_000}" at "<f>":1 "\\xfe") {{ %r = Return(%卷积) }}'
    )
    window = open_window("odd.ir")
    window.select_first_node(window.subject, "%卷积")
    wait_for_ring(window)


def test_search_by_each_kind_of_thing(open_window, resnet18_dump):
    window = open_window(resnet18_dump)
    window.search("maxpool", "parse · %9 MaxPool")
    window.search("64x112x112", "parse · %2 Conv")
    window.press("Return", expect="parse · %7 BatchNormalization")
    window.press("shift+Return", "shift+Return", expect="parse · %8 Relu")
    window.search("Relu(Add(_, MaxPool))", "parse · %26 Relu")
    window.search("Relu(", "parse · %26 Relu")
    window.search("%0", "parse · %0")
    window.press("Escape", "bracketright", expect="infer · %0")


def test_calls_are_followed_and_left(open_window, branch_dump):
    window = open_window(branch_dump)
    window.search("branch.py:14", "parse · %nonzero Cast")
    window.press("Escape", "0")
    wait_for_ring(window)
    window.press("Escape", expect="parse")
    window.wait(lambda: ring(window) is None)
    window.search("@func", "parse · %quotient @func")
    window.press("Escape")
    left, top, right = wait_for_ring(window)
    window.click((left + right) / 2, top + 16, repeat=2, expect="parse · %func.x")
    window.press("alt+Left", expect="parse · %quotient @func")
    assert wait_for_ring(window, lambda *found: found == (left, top, right))
    window.press("alt+Right", expect="parse · %func.x")
    window.press("Return", expect="parse · %quotient @func")
    window.click(left, top, button=8, expect="parse · %func.x")


def test_focus_leaves_only_the_producers(open_window, resnet18_dump):
    window = open_window(resnet18_dump)
    window.search("%8", "parse · %8 Relu")
    window.press("Escape")
    before = window.screenshot().crop(GRAPH_AREA)
    window.press("i")
    window.wait(lambda: not np.array_equal(window.screenshot().crop(GRAPH_AREA), before))
    window.press("Down", "Up", expect="parse · %7 BatchNormalization")
    # A node outside the focus ends it.
    window.search("%9", "parse · %9 MaxPool")
    wait_for_ring(window)


def test_a_large_graph_opens_folded_and_search_unfolds_it(open_window):
    Path("large.ir").write_text(write_snapshot(3000, False, "plain")[0])
    window = open_window("large.ir")
    window.search("%v2000", "large · %v2000 Conv")
    left, top, right = wait_for_ring(window)
    window.press("Escape", "space")
    wait_for_ring(window, lambda x, y, end: end - x != right - left)
    window.press("space")
    wait_for_ring(window, lambda x, y, end: end - x == right - left)


def test_space_unfolds_and_folds_a_fused_group(open_window):
    window = open_window(
        write_stages(
            fused="graph @main(%x) { %op = Elementwise(@group, %x) %r = Return(%op) }\n"
            "graph @group(%p) { %neg = Neg(%p) %abs = Abs(%neg) %q = Return(%abs) }"
        )
    )
    window.search("%op", "fused · %op Elementwise")
    window.press("Escape", "space")
    window.rest()
    window.press("Right", expect="fused · %p")
    window.press("Left", expect="fused · %op Elementwise")
    window.press("space")
    window.rest()
    window.press("Right", "Down", expect="fused · %r Return")


def test_a_long_edge_is_jumped_along_and_the_minimap_pans(open_window):
    long_edge = chain(40).replace("Return(%40)", "Return(%40, %0)")
    window = open_window(write_stages(parse=long_edge))
    window.select_first_node("parse", "%0")
    left, top, right = wait_for_ring(window)

    # The selected edge ends in a stub, beside the chain.
    xs, ys = window.screenshot().find(
        SELECTION, (GRAPH_AREA[0], top + 40, GRAPH_AREA[2], top + 150)
    )
    stub = np.argmax(np.abs(xs - (left + right) / 2))
    window.click(xs[stub], ys[stub], expect="parse · %result Return")
    wait_for_ring(window)
    window.click(GRAPH_AREA[2] - 25, GRAPH_AREA[1] + 20)
    window.wait(lambda: ring(window) is None)
    window.press("alt+Left", expect="parse · %0")
    wait_for_ring(window, lambda *found: found == (left, top, right))


def test_a_finer_screen_gets_a_finer_drawing(open_window):
    """Pixels that were only doubled would come in pairs of equal rows."""
    window = open_window(write_stages(parse=chain(30)), GDK_SCALE="2")
    window.select_first_node("parse", "%0")
    xs, ys = window.screenshot().find(SELECTION, (0, 220, WIDTH, HEIGHT))
    rows = window.screenshot().crop((xs.min(), ys.min(), xs.max(), ys.min() + 40))
    assert sum(not np.array_equal(rows[i], rows[i + 1]) for i in range(39)) > 25
