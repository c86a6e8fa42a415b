"""The Memory tab."""

import shutil
from pathlib import Path

from .dumps import MINDSPORE
from .panes import CHART, MEMORY


def test_memory_plan_is_reached_and_picked_from(irview, read_window, resnet18_dump):
    plan = irview.json("mem", resnet18_dump)
    first = min(plan["buffers"], key=lambda buffer: buffer["first"])
    window = read_window(resnet18_dump)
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
    window.click(x, y)
    window.wait(lambda: window.subject.startswith(f"memory_alloc · %{largest['node']} "))


def test_memory_of_mindspore_and_of_no_plan(irview, read_window):
    shutil.copytree(MINDSPORE / "branch-planned", "ir")
    plan = irview.json("mem", "ir/somas_input_graph_1_0179.ir")
    window = read_window("ir")
    window.press("bracketright", "4", expect="somas_input_graph_1")
    count = f" {len(plan['buffers'])} buffer"
    window.read(MEMORY, lambda pane: any(count in label for label in pane.labels))
    window.press("Right")
    window.wait(lambda: " · %" in window.subject)
    for table in Path("ir").glob("CPU_somas*"):
        table.unlink()
    window.read(MEMORY, lambda pane: any("memory_optimize_level" in label for label in pane.labels))
