"""The real window under Xvfb. Any GTK warning ends it, and so fails the test."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import BUILD, FIXTURES
from pixels import ADDED, DARK_CANVAS, ERROR, REMOVED, SELECTION
from screen import HEIGHT, WIDTH, Window, x_server

pytestmark = pytest.mark.skipif(
    not (BUILD / "tools" / "irview-gtk").exists(), reason="built without GTK"
)

# Parts of the window as it opens: left, top, right, bottom. GRAPH ends above the legend.
STAGES = (10, 60, 250, HEIGHT - 10)
GRAPH = (265, 60, WIDTH - 345, HEIGHT - 70)
INSPECTOR = (WIDTH - 325, 60, WIDTH - 10, HEIGHT - 10)

TEXT_TOLERANCE = 50  # thin strokes blend with what is behind them


@pytest.fixture(scope="module")
def display():
    with x_server() as name:
        yield name


@pytest.fixture
def open_window(irview, display):
    windows = []

    def start(*dumps, **env):
        windows.append(Window([irview.path, *dumps], display, env))
        windows[-1].focus(" — ")
        return windows[-1]

    yield start
    for window in windows:
        window.quit()


def shows(window, color, region=GRAPH):
    return len(window.screenshot().find(color, region)[0]) > 20


def ring(window):
    """The selection ring's left, top and right, or None. Its top is its first long row."""
    xs, ys = window.screenshot().find(SELECTION, GRAPH)
    rows = np.flatnonzero(np.bincount(ys) > 60)
    if len(rows) == 0:
        return None
    sides = xs[(ys >= rows[0]) & (ys < rows[0] + 22)]
    return sides.min(), rows[0], sides.max()


def wait_for_ring(window, condition=lambda left, top, right: True):
    return window.wait(lambda: (found := ring(window)) and condition(*found) and found)


def rows_of(window, color, region):
    """The middle of each line of text in the colour."""
    ys = np.unique(window.screenshot().find(color, region, TEXT_TOLERANCE)[1])
    return [band.mean() for band in np.split(ys, np.flatnonzero(np.diff(ys) > 4) + 1) if len(band)]


def select_first_node(window, stage, name):
    window.expect(stage)
    window.press("Down", *["Left"] * 3, *["Up"] * 8, expect=f"{stage} · {name}")


def test_keys_and_clicks_step_through_the_stages(irview, open_window, branch_dump):
    stages = [row["stage"] for row in irview.json("ls", branch_dump)["snapshots"]]
    window = open_window(branch_dump)
    window.press("bracketleft", expect=stages[0])
    for stage in stages[1:]:
        window.press("bracketright", expect=stage)
    window.press("bracketright", "Page_Up", expect=stages[-2])

    # The first count of removed nodes in the list is that of inline.
    window.click(100, window.wait(lambda: rows_of(window, ERROR, STAGES))[0], expect="inline")


def test_clicks_and_links_select(open_window):
    window = open_window(FIXTURES / "branch.ir")
    stage = window.subject
    select_first_node(window, stage, "%x")
    window.press("0", "Down", "Down", expect=f"{stage} · %b Add")
    window.wait(lambda: len(rows_of(window, SELECTION, INSPECTOR)) == 4)
    left, top, right = wait_for_ring(window)
    window.press("Escape", expect=stage)
    window.wait(lambda: ring(window) is None)
    window.click((left + right) / 2, top + 25, expect=f"{stage} · %b Add")

    # Its links are two inputs, then two users.
    window.wait(lambda: len(rows_of(window, SELECTION, INSPECTOR)) == 4 and ring(window))
    links = rows_of(window, SELECTION, INSPECTOR)
    window.click(INSPECTOR[0] + 80, links[3], expect=f"{stage} · %chosen If")
    window.press("Up", expect=f"{stage} · %nonzero Cast")
    window.click(GRAPH[2] - 20, GRAPH[1] + 10, expect=stage)


def test_selection_stays_in_place_through_fusions(irview, open_window, resnet18_dump):
    def first_cnode(stage):
        (path,) = resnet18_dump.glob(f"*_{stage}_*.ir")
        node = irview.json("show", path)["graphs"][0]["nodes"][0]
        return f"%{node['id']} {node['op']}"

    def press_and_check(keys, expect):
        before = window.screenshot().crop(GRAPH)
        window.press(*keys, expect=expect)
        window.wait(lambda: not np.array_equal(window.screenshot().crop(GRAPH), before))
        wait_for_ring(
            window, lambda x, y, end: abs(x + end - left - right) <= 4 and abs(y - top) <= 1
        )

    stages = [row["stage"] for row in irview.json("ls", resnet18_dump)["snapshots"]]
    folded, fused = stages.index("fold_batchnorm"), stages.index("fuse_epilogue")
    conv, fused_conv = first_cnode("fold_batchnorm"), first_cnode("fuse_epilogue")
    window = open_window(resnet18_dump)
    select_first_node(window, "parse", "%0")
    window.press("Down", "Down")
    window.wait(lambda: window.subject.endswith("BatchNormalization"))
    left, top, right = wait_for_ring(window, lambda left, top, right: top > 240)

    press_and_check(["bracketright"] * folded, f"fold_batchnorm · {conv}")
    press_and_check(["bracketright"] * (fused - folded), f"fuse_epilogue · {fused_conv}")
    press_and_check(["d"], f"{stages[fused - 1]} → fuse_epilogue · {fused_conv}")
    window.wait(lambda: shows(window, REMOVED))
    press_and_check(["d"] + ["bracketleft"] * (fused - folded), f"fold_batchnorm · {conv}")


def test_selection_returns_after_a_stage_without_it(open_window, branch_dump):
    window = open_window(branch_dump)
    window.press("bracketright")
    select_first_node(window, "infer", "%x")
    window.press(*["Down"] * 4, "Right", "Down", expect="infer · %quotient @func")
    window.press("Right", "Down", "Down", expect="infer · %func.result Return")
    window.press("bracketright", expect="inline")
    window.press("d", expect="infer → inline · %func.result Return")
    window.press("d", expect="inline")
    window.press("bracketleft", expect="infer · %func.result Return")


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


def test_pan_and_zoom(open_window, resnet18_dump):
    window = open_window(resnet18_dump)
    select_first_node(window, "parse", "%0")
    left, top, right = wait_for_ring(window, lambda left, top, right: top < 150)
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
    # Lines touch in some fonts, so the message is known by its height: more than two of them.
    window.wait(
        lambda: len(np.unique(window.screenshot().find(ERROR, INSPECTOR, TEXT_TOLERANCE)[1])) > 24
    )


def test_bad_file_shows_its_error_in_place(open_window, branch_dump):
    shutil.copytree(branch_dump, "ir")
    (path,) = Path("ir").glob("*_infer_*.ir")
    path.write_text(path.read_text().replace("Sub(", '"<b>&"('))
    window = open_window("ir")
    select_first_node(window, "parse", "%x")
    window.press("bracketright", expect="infer · unreadable")
    window.press("n", "f", "plus", "Escape", "bracketright", expect="inline")
    window.press("bracketright", expect="inline → simplify")


def test_odd_names_and_missing_data(open_window):
    Path("odd.ir").write_text(
        'anfora-ir 1\nstage "<i>&"\ngraph @"<b>"(%卷积("a\\xff\\x1b<u>") : f32[9] = file "gone.npy"'
        f' scope "{"x" * 100_000}" at "<f>":1 "\\xfe") {{ %r = Return(%卷积) }}'
    )
    window = open_window("odd.ir")
    select_first_node(window, window.subject, "%卷积")
    wait_for_ring(window)


def test_dark_and_shortcuts(open_window, branch_dump):
    window = open_window(branch_dump, ADW_DEBUG_COLOR_SCHEME="prefer-dark")
    window.wait(lambda: shows(window, DARK_CANVAS))
    window.press("question")
    window.focus("Shortcuts")
    window.press("Escape")
    window.wait(lambda: not window.named("Shortcuts"))
    window.focus(" — ")


def test_each_dump_gets_a_window(open_window, branch_dump, resnet18_dump):
    window = open_window(branch_dump, resnet18_dump)
    window.wait(lambda: len(window.named(" — ")) == 2)
    window.press("ctrl+w")
    window.wait(lambda: len(window.named(" — ")) == 1)
    window.focus(" — ")
    window.press("bracketright", expect="infer")
