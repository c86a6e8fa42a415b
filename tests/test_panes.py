"""The panes around the graph, in the real window. They are read as a screen reader reads them, so
no test depends on a font. Any GTK warning ends the window, and so fails the test."""

import contextlib
import re
import shutil
from pathlib import Path

import pytest
from conftest import BUILD, FIXTURES
from screen import Window
from screen_reader import Gone, accessibility_bus, desktop
from x_screen import x_server

pytestmark = pytest.mark.skipif(
    not (BUILD / "tools" / "irview-gtk").exists(), reason="built without GTK"
)

MINDSPORE = FIXTURES / "mindspore" / "2.10.0"
STAGES, GRAPHS, INSPECTOR = "AnfStageList", "AnfGraphTree", "AnfInspector"
TEXT_PANE, TEXT = "AnfTextView", "Text of the snapshot"
MEMORY, CHART = "AnfMemoryView", "Buffers by offset and step"
MARK = (0x35, 0x84, 0xE4)


class ReadWindow(Window):
    def __init__(self, command, display, bus, programs):
        super().__init__(
            command, display, {"AT_SPI_BUS_ADDRESS": bus, "DBUS_SESSION_BUS_ADDRESS": bus}
        )
        self.programs = programs
        self.panes = {}
        self.focus(" — ")
        self.wait(lambda: self.subject not in ("irview", ""))

    def read(self, pane, look):
        """The first true result of looking at the pane."""

        def attempt():
            with contextlib.suppress(Gone):
                self.panes[pane] = self.panes.get(pane) or self.programs.find(pane)
                return self.panes[pane] and look(self.panes[pane])

        return self.wait(attempt, lambda: f"{pane} has {self.panes[pane].labels}")

    def shows(self, pane, *wanted):
        """Waits for these labels in a row, and returns all."""

        def look(widget):
            labels = widget.labels
            return "\0".join(["", *wanted, ""]) in "\0".join(["", *labels, ""]) and labels

        return self.read(pane, look)

    def lines(self, wanted):
        """Waits for a part of the text, and returns all its lines."""
        return self.read(TEXT, lambda view: wanted in (text := view.text) and text.split("\n"))

    def line_at_cursor(self, wanted):
        def look(view):
            text, caret = view.text, view.caret
            return wanted in text[text.rfind("\n", 0, caret) + 1 :].partition("\n")[0]

        self.read(TEXT, look)

    def place_of(self, pane, name):
        """Its bounds, once it has them and they are at rest."""

        def look(widget):
            found = widget.find(name)
            bounds = found and found.bounds
            return bounds and bounds[2] > 0 and widget.find(name) == found and bounds

        return self.wait(
            lambda: (bounds := self.read(pane, look)) == self.read(pane, look) and bounds
        )

    def click_on(self, pane, name, button=1, expect=None):
        left, top, width, height = self.place_of(pane, name)
        self.xdotool("mousemove", left + min(width // 2, 30), top + height // 2, "click", button)
        if expect is not None:
            self.expect(expect)

    def type(self, text):
        self.xdotool("type", text)


@pytest.fixture(scope="module")
def session():
    with x_server() as display, accessibility_bus() as bus, desktop(bus) as programs:
        yield display, bus, programs


@pytest.fixture
def open_window(irview, session):
    windows = []

    def start(dump):
        windows.append(ReadWindow([irview.path, dump], *session))
        return windows[-1]

    yield start
    for window in windows:
        window.quit()


def write_stages(**bodies):
    Path("ir").mkdir()
    for i, (stage, body) in enumerate(bodies.items()):
        Path(f"ir/{i:02}_{stage}_{i:04}.ir").write_text(f"anfora-ir 1\nstage {stage}\n{body}")
    return "ir"


def chain(length, op_at=lambda i: "Neg"):
    nodes = "".join(f"  %{i} = {op_at(i)}(%{i - 1})\n" for i in range(1, length + 1))
    return f"graph @main(%0 : f32[2]) {{\n{nodes}  %result = Return(%{length})\n}}\n"


def test_stages_are_counted_filtered_and_hidden(open_window):
    longer = chain(3)
    window = open_window(write_stages(parse=chain(2), infer=chain(2), grow=longer, cse=longer))
    window.shows(STAGES, "Compilation 0", "parse", "3 nodes", "infer", "grow", "+1")
    window.click_on(STAGES, "Hide unchanged stages")
    window.shows(STAGES, "3 nodes", "grow")
    window.press("bracketright", expect="grow")

    # New files join the list, which keeps its filter and its selection.
    Path("ir/04_dce_0004.ir").write_text(f"anfora-ir 1\nstage dce\n{chain(1)}")
    Path("ir/05_bad_0005.ir").write_text("anfora-ir 1\nstage bad\ngraph ? }")
    assert "infer" not in window.shows(STAGES, "bad", "unreadable")
    window.press("bracketright", expect="dce")

    window.press("ctrl+k")
    window.type("GRO")
    window.press("Return", expect="grow")
    assert "parse" not in window.shows(STAGES, "Compilation 0", "grow")
    window.press("ctrl+k", "Escape")
    window.shows(STAGES, "Compilation 0", "parse")
    window.click_on(STAGES, "dce", expect="dce")
    window.click_on(STAGES, "parse", button=3)
    window.shows(STAGES, "Compare With This Stage")
    window.press("Return", expect="parse → dce")


def test_tree_follows_calls_and_the_selection(open_window):
    window = open_window(
        write_stages(
            parse="graph @main(%x : f32[]) { %a = @ping(%x) %r = Return(%a) }\n"
            "graph @ping(%y) { %b = @pong(%y) %s = Return(%b) }\n"
            "graph @pong(%z) { %c = @ping(%z) %d = Neg(%c) %t = Return(%d) }\n"
            'graph @"<b>&"(%w) { %u = Return(%w) }\n'
        )
    )
    window.shows(GRAPHS, "main", "2", "ping", "2", "<b>&", "no caller", "1")
    window.click_on(GRAPHS, "ping", expect="parse · %y")
    window.shows(GRAPHS, "Called by", "%a in @main", "%c in @pong")
    window.click_on(GRAPHS, "%c in @pong", expect="parse · %c @ping")
    window.shows(GRAPHS, "ping", "2", "pong", "3")
    window.click_on(GRAPHS, "pong")
    window.press("Right")
    window.shows(GRAPHS, "pong", "3", "ping", "recursive")


def test_inspector_links_and_shows_source_and_history(open_window, branch_dump):
    source = ["# <b>"] * 11 + ["a = x - 1", "b = a + y", "if edited_since:"]
    Path("branch.py").write_text("\n".join(source))
    window = open_window(branch_dump)
    window.shows(INSPECTOR, "Ops", "4 ×", "Return")
    window.click_on(INSPECTOR, "Add", expect="parse · %b Add")
    window.shows(INSPECTOR, "Inputs", "0", "Add", "1", "%a Sub")
    window.read(
        INSPECTOR,
        lambda pane: (
            (view := pane.find("Source lines")) and "12 a = x - 1\n13▸b = a + y" in view.text
        ),
    )

    # The file no longer has the line that was recorded.
    window.click_on(INSPECTOR, "%nonzero Cast", expect="parse · %nonzero Cast")
    window.shows(INSPECTOR, "branch.py:14", "if b:", "Attributes", "to", '"bool"')
    window.click_on(INSPECTOR, "%b Add")
    window.click_on(INSPECTOR, "%a Sub", expect="parse · %a Sub")
    window.click_on(INSPECTOR, "%one")
    window.shows(INSPECTOR, "Value", "1.0")
    window.click_on(INSPECTOR, "%a Sub", expect="parse · %a Sub")
    window.shows(INSPECTOR, "History", "parse", "%a from the start")
    window.click_on(INSPECTOR, "memory_alloc")
    window.wait(lambda: window.subject.startswith("memory_alloc · %"))


def test_inspector_folds_long_sections(open_window):
    users = "".join(f"%u{i} = Neg(%x)\n" for i in range(30))
    window = open_window(write_stages(parse=f"graph @f(%x : f32[]) {{\n{users}%r = Return(%u0) }}"))
    window.click_on(INSPECTOR, "Neg")
    window.click_on(INSPECTOR, "%x", expect="parse · %x")
    assert "%u8 Neg" not in window.shows(INSPECTOR, "%u7 Neg", "Show 22 more")
    window.click_on(INSPECTOR, "Show 22 more")
    window.shows(INSPECTOR, "%u29 Neg")


def test_failure_has_its_error_and_calls(open_window):
    window = open_window(MINDSPORE / "mismatch")
    window.shows(STAGES, "analyze_fail", "failed")
    labels = window.shows(INSPECTOR, "Call stack", "%3 in @project_9")
    assert labels[1].startswith("For 'MatMul' the input dimensions must be equal")
    window.press("3")
    window.line_at_cursor("%3(CNode_20) = %2(")
    window.click_on(INSPECTOR, next(label for label in labels if label.startswith("%4 in @")))
    window.line_at_cursor("%4(")


def test_text_selects_and_compares(open_window):
    edited = chain(40, lambda i: "Abs" if i == 20 else "Neg")
    renumbered = re.sub(r"%(\d+)", r"%n\1", edited)
    window = open_window(write_stages(parse=chain(40), edit=edited, renumber=renumbered))
    window.press("3")
    window.lines("%40 = Neg(%39)")
    window.click_on(TEXT_PANE, TEXT)
    window.wait(lambda: window.subject.endswith(" Neg"))
    window.press("ctrl+Home", *["Down"] * 4, expect="parse · %2 Neg")

    # The window's keys get past the text.
    window.press("bracketright", expect="edit · %2 Neg")
    window.lines("Abs")
    window.line_at_cursor("%2 = Neg(%1)")
    window.press("Escape", expect="edit")
    window.press("ctrl+d")
    lines = window.lines("lines unchanged")
    assert lines[0] == "⋯ 19 lines unchanged"
    assert lines[4:6] == ["  %20 = Neg(%19)", "  %20 = Abs(%19)"]
    window.press(*["Down"] * 4)
    window.wait(lambda: " · %20 " in window.subject)
    window.press("ctrl+Home", "Return")
    window.lines("%1 = Neg(%0)")

    # A new file leaves the folds as they are.
    shutil.copy("ir/02_renumber_0002.ir", "ir/03_copy_0003.ir")
    window.read(
        STAGES,
        lambda pane: len([name for name in pane.labels if name in ("renumber", "copy")]) == 2,
    )
    window.lines("%1 = Neg(%0)")
    window.press("bracketright")
    window.shows(TEXT_PANE, "No node differs from edit")


def test_text_of_a_long_file_comes_in_pages(open_window):
    window = open_window(write_stages(parse=chain(20000, lambda i: "Abs" if i == 12345 else "Neg")))
    window.press("3")
    assert window.lines("%1 = Neg(%0)")[-1].endswith("lines below")
    window.press("ctrl+End")
    assert window.lines("Return")[0].endswith("lines above")
    window.press("ctrl+f")
    window.type("abs")
    window.expect("parse · %12345 Abs")
    window.line_at_cursor("%12345 = Abs(%12344)")

    # The bar beside the marked line is in sight.
    left, top, _, height = window.place_of(TEXT_PANE, TEXT)
    window.wait(
        lambda: len(
            window.screenshot().find(MARK, (left, top + 9, left + 20, top + height - 9), 30)[0]
        )
    )


def test_the_marked_line_stays_in_place_while_its_page_fills(open_window):
    def find_mark():
        ys = window.screenshot().find(MARK, (left, top + 9, left + 20, top + height - 9), 30)[1]
        return len(ys) and ys.min()

    edited = chain(5000, lambda i: "Abs" if i == 3001 else "Neg")
    window = open_window(write_stages(parse=chain(5000), edit=edited))
    window.press("ctrl+f")
    window.type("%3000")
    window.press("Return", "Escape", "3", expect="parse · %3000 Neg")
    window.lines("%2000 = Neg")
    left, top, _, height = window.place_of(TEXT_PANE, TEXT)
    y = window.wait(lambda: (y := find_mark()) and 200 < y - top < 300 and y == find_mark() and y)

    window.press("bracketright")
    window.lines("%3001 = Abs")
    lines = window.lines("%2000 = Neg")
    numbers = [int(line.split()[0][1:]) for line in lines[1:-1]]
    assert numbers == list(range(numbers[0], numbers[-1] + 1))
    window.line_at_cursor("%3000 = Neg")
    window.wait(lambda: find_mark() == y)


def test_binary_file_is_printed_without_its_weights(open_window, resnet18):
    window = open_window(resnet18)
    window.press("3")
    assert any(line.endswith("f32[64,3,7,7] = …") for line in window.lines("MaxPool("))
    window.press("ctrl+End", "Up")
    window.wait(lambda: window.subject.endswith(" Return"))


def test_memory_plan_is_reached_and_picked_from(irview, open_window, resnet18_dump):
    plan = irview.json("mem", resnet18_dump)
    first = min(plan["buffers"], key=lambda buffer: buffer["first"])
    window = open_window(resnet18_dump)
    window.press("4")
    window.shows(MEMORY, "This Snapshot Has No Memory Plan")
    window.click_on(MEMORY, "Go to memory_alloc", expect="memory_alloc")
    size = f"{plan['lower_bound_bytes'] / 1e6:.1f}\xa0MB"
    window.shows(MEMORY, f"{size} alive at the peak, step {plan['peak_step']}")
    window.press("Right")
    window.wait(lambda: window.subject.startswith(f"memory_alloc · %{first['node']} "))
    assert f"at offset {first['offset']}," in window.read(CHART, lambda chart: chart.description)

    # The largest buffer is at the bottom of the peak. The chart's margins are in memory-plot.c.
    largest = max(plan["buffers"], key=lambda buffer: buffer["bytes"])
    left, top, width, height = window.place_of(MEMORY, CHART)
    n_steps = max(buffer["last"] for buffer in plan["buffers"]) + 1
    x = left + 76 + (width - 90) * (largest["first"] + largest["last"] + 1) / 2 / n_steps
    y = (
        top
        + 26
        + (height - 132) * (1 - (largest["offset"] + largest["bytes"] / 2) / plan["arena_bytes"])
    )
    window.xdotool("mousemove", int(x), int(y), "click", 1)
    window.wait(lambda: window.subject.startswith(f"memory_alloc · %{largest['node']} "))


def test_memory_of_mindspore_and_of_no_plan(irview, open_window):
    shutil.copytree(MINDSPORE / "branch-planned", "ir")
    plan = irview.json("mem", "ir/somas_input_graph_1_0179.ir")
    window = open_window("ir")
    window.press("bracketright", "4", expect="somas_input_graph_1")
    count = f" {len(plan['buffers'])} buffer"
    window.read(MEMORY, lambda pane: any(count in label for label in pane.labels))
    window.press("Right")
    window.wait(lambda: " · %" in window.subject)
    for table in Path("ir").glob("CPU_somas*"):
        table.unlink()
    window.read(MEMORY, lambda pane: any("memory_optimize_level" in label for label in pane.labels))
