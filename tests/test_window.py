"""The real window under Xvfb. Any GTK warning ends it, and so fails the test."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import BUILD, FIXTURES
from diff_speed import write_snapshot
from pixels import ADDED, DARK_CANVAS, ERROR, LIGHT_CANVAS, REMOVED, SELECTION, Picture
from screen import Window
from x_screen import HEIGHT, WIDTH, x_server

pytestmark = pytest.mark.skipif(
    not (BUILD / "tools" / "irview-gtk").exists(), reason="built without GTK"
)

# Parts of the window as it opens: left, top, right, bottom. GRAPH begins below the tabs.
STAGES = (10, 60, 270, HEIGHT - 220)
GRAPH = (285, 104, WIDTH - 345, HEIGHT - 10)
INSPECTOR = (WIDTH - 325, 60, WIDTH - 10, HEIGHT - 10)

TEXT_TOLERANCE = 50  # thin strokes blend with what is behind them


@pytest.fixture(scope="module")
def display():
    with x_server() as name:
        yield name


@pytest.fixture
def open_window(irview, display):
    windows = []

    def start(*dumps, awaits_page=True, **env):
        windows.append(Window([irview.path, *dumps], display, env))
        windows[-1].focus(" — ")
        if awaits_page:
            windows[-1].wait(lambda: windows[-1].subject not in ("irview", ""))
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
    window.wait(lambda: len(rows_of(window, SELECTION, INSPECTOR)) == 5)
    left, top, right = wait_for_ring(window)
    window.press("Escape", expect=stage)
    window.wait(lambda: ring(window) is None)
    window.click((left + right) / 2, top + 12, expect=f"{stage} · %b Add")

    # Its links are its graph, two inputs, then two users.
    window.wait(lambda: len(rows_of(window, SELECTION, INSPECTOR)) == 5 and ring(window))
    links = rows_of(window, SELECTION, INSPECTOR)
    window.click(INSPECTOR[0] + 80, links[4], expect=f"{stage} · %chosen If")
    window.press("Up", expect=f"{stage} · %nonzero Cast")
    window.click(GRAPH[2] - 2, GRAPH[1] + 4, expect=stage)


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
    left, top, right = wait_for_ring(window, lambda left, top, right: top > 280)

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
    window.wait(lambda: rows_of(window, ERROR, INSPECTOR))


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


def test_each_of_three_dumps_gets_a_window(open_window, branch_dump, resnet18_dump):
    window = open_window(branch_dump, resnet18_dump, FIXTURES / "branch.ir")
    window.wait(lambda: len(window.named(" — ")) == 3)
    window.press("ctrl+w")
    window.wait(lambda: len(window.named(" — ")) == 2)
    window.focus(" — ")


def search(window, text, expect):
    window.press("ctrl+f")
    window.xdotool("type", text)
    window.press("Return", expect=expect)


def test_search_by_each_kind_of_thing(open_window, resnet18_dump):
    window = open_window(resnet18_dump)
    search(window, "maxpool", "parse · %9 MaxPool")
    search(window, "64x112x112", "parse · %2 Conv")
    window.press("Return", expect="parse · %7 BatchNormalization")
    window.press("shift+Return", "shift+Return", expect="parse · %8 Relu")
    search(window, "Relu(Add(_, MaxPool))", "parse · %26 Relu")
    search(window, "Relu(", "parse · %26 Relu")
    search(window, "%0", "parse · %0")
    window.press("Escape", "bracketright", expect="infer · %0")


def test_calls_are_followed_and_left(open_window, branch_dump):
    window = open_window(branch_dump)
    search(window, "branch.py:14", "parse · %nonzero Cast")
    window.press("Escape", "0")
    wait_for_ring(window)
    window.press("Escape", expect="parse")
    window.wait(lambda: ring(window) is None)
    search(window, "@func", "parse · %quotient @func")
    window.press("Escape")
    left, top, right = wait_for_ring(window)
    window.xdotool("mousemove", (left + right) // 2, top + 16, "click", "--repeat", 2, 1)
    window.expect("parse · %func.x")
    window.press("alt+Left", expect="parse · %quotient @func")
    assert wait_for_ring(window, lambda *found: found == (left, top, right))
    window.press("alt+Right", expect="parse · %func.x")
    window.press("Return", expect="parse · %quotient @func")
    window.xdotool("click", 8)
    window.expect("parse · %func.x")


def test_stepping_back_retraces_a_fusion(open_window, resnet18_dump):
    window = open_window(resnet18_dump)
    search(window, "%7", "parse · %7 BatchNormalization")
    window.press("Escape", *["bracketright"] * 7)
    window.wait(lambda: window.subject.startswith("fold_batchnorm") and "Conv" in window.subject)
    window.press(*["bracketleft"] * 7, expect="parse · %7 BatchNormalization")


def test_focus_leaves_only_the_producers(open_window, resnet18_dump):
    window = open_window(resnet18_dump)
    search(window, "%8", "parse · %8 Relu")
    before = window.press("Escape") or window.screenshot().crop(GRAPH)
    window.press("i")
    window.wait(lambda: not np.array_equal(window.screenshot().crop(GRAPH), before))
    window.press("Down", "Up", expect="parse · %7 BatchNormalization")
    # A node outside the focus ends it.
    search(window, "%9", "parse · %9 MaxPool")
    wait_for_ring(window)


def test_a_large_graph_opens_folded_and_search_unfolds_it(open_window):
    Path("large.ir").write_text(write_snapshot(3000, False, "plain")[0])
    window = open_window("large.ir")
    search(window, "%v2000", "large · %v2000 Conv")
    left, top, right = wait_for_ring(window)
    window.press("Escape", "space")
    wait_for_ring(window, lambda x, y, end: end - x != right - left)
    window.press("space")
    wait_for_ring(window, lambda x, y, end: end - x == right - left)


def test_the_text_stays_on_a_node_far_down(open_window):
    def rests_on_it():
        gutter = (270, 160, 330, HEIGHT - 40)
        first, second = window.screenshot(), window.screenshot()
        is_marked = len(first.find(SELECTION, gutter, TEXT_TOLERANCE)[0]) > 20
        return is_marked and np.array_equal(first.crop(gutter), second.crop(gutter))

    Path("large.ir").write_text(write_snapshot(3000, False, "plain")[0])
    window = open_window("large.ir")
    search(window, "%v2000", "large · %v2000 Conv")
    window.press("Escape", "3")
    window.wait(rests_on_it)


def test_any_two_stages_side_by_side(open_window, resnet18_dump):
    window = open_window(resnet18_dump)
    window.press(*["bracketright"] * 12, "w")
    window.expect("specialize → fuse_epilogue")
    window.xdotool("type", "--delay", 50, "_parse_")
    window.press("Return", expect="parse → fuse_epilogue")
    window.press("s", "n")
    window.wait(lambda: window.subject.endswith("FusedConv"))
    middle = (GRAPH[0] + GRAPH[2]) // 2
    halves = [(GRAPH[0], GRAPH[1], middle, GRAPH[3]), (middle, *GRAPH[1:])]

    def ring_tops():
        picture = window.screenshot()
        found = [picture.find(SELECTION, half)[1] for half in halves]
        tops = [np.flatnonzero(np.bincount(ys) > 60) for ys in found]
        return all(map(len, tops)) and tops[0][0] == tops[1][0] and tops[0][0]

    top = window.wait(ring_tops)
    window.wait(lambda: shows(window, REMOVED, halves[0]) and shows(window, ADDED, halves[1]))
    window.xdotool("mousemove", GRAPH[0] + 10, 500, "click", 4)
    window.wait(lambda: ring_tops() > top)


def test_two_dumps_are_compared_stage_by_stage(anfora, open_window, branch_dump):
    anfora("run", FIXTURES / "branch.ir", "--disable", "inline", env={"SAVE_GRAPHS": "2"})
    window = open_window("ir", branch_dump)
    window.expect("parse → parse")
    window.press("bracketright", "bracketright", expect="inline")
    window.press("bracketright", expect="simplify → simplify")
    window.press("n")
    window.wait(lambda: window.subject.endswith("Div"))


def test_new_files_appear_and_the_view_stays(anfora, open_window, branch_dump):
    Path("ir").mkdir()
    window = open_window("ir", awaits_page=False)
    files = sorted(branch_dump.glob("*.ir"))
    shutil.copy(files[0], "ir")
    select_first_node(window, "parse", "%x")
    place = wait_for_ring(window)
    for path in files[1:3]:
        shutil.copy(path, "ir")
    window.wait(lambda: rows_of(window, ERROR, STAGES))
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
    search(window, "%26", "parse · %26 Relu")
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
    window.wait(lambda: rows_of(window, ERROR, STAGES))
    shutil.copy(first, Path("ir", inlined.name))
    window.wait(lambda: not rows_of(window, ERROR, STAGES))


def test_a_deleted_stage_stays_until_a_failure_replaces_it(anfora, open_window, branch_dump):
    shutil.copytree(branch_dump, "ir")
    window = open_window("ir")
    window.press("bracketright", "bracketright", expect="inline")
    window.wait(lambda: rows_of(window, ERROR, STAGES))
    shutil.rmtree("ir")
    window.wait(lambda: not rows_of(window, ERROR, STAGES))
    window.press("d", expect="infer → inline")
    window.press("d", expect="inline")
    Path("model.ir").write_text(
        "anfora-ir 1\ngraph @g(%a : f32[2], %b : f32[3]) { %sum = Add(%a, %b) %r = Return(%sum) }"
    )
    anfora("run", "model.ir", env={"SAVE_GRAPHS": "2"}, status=2)
    window.expect("analyze_fail · %sum Add")


def choose_file(window, keys, title, path):
    window.press(keys)
    window.focus(title)
    window.press("ctrl+l", "ctrl+a")
    window.xdotool("type", path)
    window.wait(lambda: window.press("Return") or not window.named(title))
    window.focus(" — ")


def test_open_dialog_recent_dumps_and_export(open_window, branch_dump):
    window = open_window(branch_dump)
    choose_file(window, "ctrl+shift+o", "Open a Dump", FIXTURES / "branch.ir")
    window.expect("branch")
    for name, start in [("a.png", b"\x89PNG"), ("a.svg", b"<?xml"), ("a.pdf", b"%PDF")]:
        choose_file(window, "ctrl+e", "Export", Path(name).absolute())
        window.wait(Path(name).exists)
        assert Path(name).read_bytes().startswith(start)

    # The menu has "Open a File", this dump, and then the one before.
    window.xdotool("mousemove", 80, 28, "click", 1, "sleep", 1, "key", "Down", "Down", "Return")
    window.expect("parse")


def test_both_sides_of_a_diff_are_exported(open_window, branch_dump):
    window = open_window(branch_dump)
    window.press("bracketright", "bracketright", "s", expect="infer → inline")
    choose_file(window, "ctrl+e", "Export", Path("sides.png").absolute())
    window.wait(Path("sides.png").exists)
    picture = Picture.read("sides.png")
    below_legends = (0, 120, picture.width, picture.height)
    removed, added = (picture.find(color, below_legends)[0] for color in (REMOVED, ADDED))
    assert removed.max() < added.min()


def test_side_panes_make_way_in_a_narrow_window(open_window, branch_dump):
    def expect_sides(has_sidebar, has_inspector, width):
        def look():
            xs = window.screenshot().find(LIGHT_CANVAS, (0, 150, width, HEIGHT - 10))[0]
            filled = np.flatnonzero(np.bincount(xs) > 300)
            return len(filled) and (filled[0] > 260, filled[-1] < width - 260)

        window.wait(lambda: look() == (has_sidebar, has_inspector))

    window = open_window(branch_dump)
    for width, has_sidebar, has_inspector in [
        (920, True, False),
        (800, False, False),
        (WIDTH, True, True),
    ]:
        window.xdotool("windowsize", window.id, width, HEIGHT)
        expect_sides(has_sidebar, has_inspector, width)

    # What the user hid stays hidden.
    window.press("F9")
    window.xdotool("windowsize", window.id, 800, HEIGHT)
    expect_sides(False, False, 800)
    window.xdotool("windowsize", window.id, WIDTH, HEIGHT)
    expect_sides(False, True, WIDTH)


def test_lists_scroll_while_their_rows_are_replaced(open_window):
    Path("ir").mkdir()
    for i, n_graphs in enumerate([60, 25, 70]):
        calls = "".join(f"%c{k} = @g{k}(%x)\n" for k in range(n_graphs))
        graphs = "".join(
            f"graph @g{k}(%y{k}) {{ %r{k} = Return(%y{k}) }}\n" for k in range(n_graphs)
        )
        Path(f"ir/{i:02}_s{i}_{i:04}.ir").write_text(
            f"anfora-ir 1\nstage s{i}\ngraph @main(%x) {{ {calls} %r = Return(%x) }}\n{graphs}"
        )
    window = open_window("ir")
    window.xdotool("mousemove", 100, HEIGHT - 100)
    for key, stage in [
        ("bracketright", "s1"),
        ("bracketright", "s2"),
        ("bracketleft", "s1"),
        ("bracketleft", "s0"),
    ]:
        window.xdotool(
            "key",
            "--delay",
            0,
            key,
            *"click --repeat 6 --delay 2 5 click --repeat 6 --delay 2 4".split() * 4,
        )
        window.expect(stage)


def test_a_slow_load_can_be_cancelled(open_window, branch_dump):
    def look():
        return window.screenshot().crop(GRAPH)

    Path("ir").mkdir()
    shutil.copy(next(branch_dump.glob("00_*.ir")), "ir")
    Path("ir/01_infer_0001.ir").write_text(write_snapshot(400_000, True, "plain")[0])
    window = open_window("ir")
    # The title comes before the first frame does.
    select_first_node(window, "parse", "%x")
    window.wait(lambda: shows(window, SELECTION))
    window.press("Escape", expect="parse")
    window.wait(lambda: not shows(window, SELECTION))
    before = look()
    window.press("e", "bracketright", "a", "s")
    window.wait(lambda: (look() < 90).mean() > (before < 90).mean() + 0.005)
    window.press("Escape")
    window.wait(lambda: np.array_equal(look(), before))

    # The Diff tab has gone with its bar. So has the ANF style, or this key would change nothing.
    window.press("a")
    window.wait(lambda: not np.array_equal(look(), before))
    select_first_node(window, "parse", "%x")


def test_the_selection_follows_mindspores_renumbering(open_window):
    window = open_window(FIXTURES / "mindspore" / "2.10.0" / "branch")
    window.press("bracketright", expect="type_inference")
    window.press("ctrl+f")
    window.xdotool("type", "Div")
    window.press("Return", "Escape")
    window.wait(lambda: window.subject.endswith(" Div"))
    for key in ["bracketright", "b", "a", "bracketright", "d", "c", "s", "bracketright"]:
        window.press(key)
    window.wait(lambda: "→ validate" in window.subject and window.subject.endswith(" Div"))


def test_mindspores_failure_opens_on_its_node(open_window):
    window = open_window(FIXTURES / "mindspore" / "2.10.0" / "mismatch")
    window.wait(lambda: window.subject.startswith("analyze_fail · "))
    window.wait(lambda: shows(window, ERROR) and ring(window))
    window.wait(lambda: rows_of(window, ERROR, INSPECTOR))


def test_search_in_a_diff_finds_what_is_gone(open_window, resnet18_dump):
    window = open_window(resnet18_dump)
    window.press(*["bracketright"] * 7, "d", expect="dce → fold_batchnorm")
    search(window, "%16", "dce → fold_batchnorm · %16 BatchNormalization")


def test_the_next_change_is_found_inside_a_fold(open_window):
    Path("a.ir").write_text(write_snapshot(3000, False, "plain")[0])
    Path("b.ir").write_text(write_snapshot(3000, False, "edited")[0])
    [edited] = re.findall(r"(%\w+).*group: 2", Path("b.ir").read_text())
    window = open_window("a.ir", "b.ir")
    window.expect("a → b")
    window.press("shift+e", "n", expect=f"a → b · {edited} Conv")
