"""The Text tab."""

import re
import shutil
from pathlib import Path

import pytest
from diff_speed import write_snapshot
from pixels import SELECTION
from x_screen import HEIGHT

from .dumps import MINDSPORE, chain, write_stages
from .looks import TEXT_TOLERANCE
from .panes import STAGES, TEXT, TEXT_PANE

MARK = (0x35, 0x84, 0xE4)


@pytest.fixture
def animates():
    """The text scrolls gradually, which must not disturb its paging."""
    return True


def test_text_selects_and_compares(read_window):
    edited = chain(40, lambda i: "Abs" if i == 20 else "Neg")
    renumbered = re.sub(r"%(\d+)", r"%n\1", edited)
    window = read_window(write_stages(parse=chain(40), edit=edited, renumber=renumbered))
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


def test_text_of_a_long_file_comes_in_pages(read_window):
    window = read_window(write_stages(parse=chain(20000, lambda i: "Abs" if i == 12345 else "Neg")))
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


def test_the_text_stays_on_a_node_far_down(open_window):
    Path("large.ir").write_text(write_snapshot(3000, False, "plain")[0])
    window = open_window("large.ir")
    window.search("%v2000", "large · %v2000 Conv")
    window.press("Escape", "3")
    gutter = (270, 160, 330, HEIGHT - 40)
    window.wait(lambda: len(window.screenshot().find(SELECTION, gutter, TEXT_TOLERANCE)[0]) > 20)


def test_the_marked_line_stays_in_place_while_its_page_fills(read_window):
    def find_mark():
        ys = window.screenshot().find(MARK, (left, top + 9, left + 20, top + height - 9), 30)[1]
        return len(ys) and ys.min()

    edited = chain(5000, lambda i: "Abs" if i == 3001 else "Neg")
    window = read_window(write_stages(parse=chain(5000), edit=edited))
    window.search("%3000")
    window.press("Escape", "3", expect="parse · %3000 Neg")
    window.lines("%2000 = Neg")
    left, top, _, height = window.place_of(TEXT_PANE, TEXT)
    y = window.wait(lambda: (y := find_mark()) and 200 < y - top < 300 and y)

    window.press("bracketright")
    window.lines("%3001 = Abs")
    lines = window.lines("%2000 = Neg")
    numbers = [int(line.split()[0][1:]) for line in lines[1:-1]]
    assert numbers == list(range(numbers[0], numbers[-1] + 1))
    window.line_at_cursor("%3000 = Neg")
    window.wait(lambda: find_mark() == y)


def test_binary_file_is_printed_without_its_weights(read_window, resnet18):
    window = read_window(resnet18)
    window.press("3")
    assert any(line.endswith("f32[64,3,7,7] = …") for line in window.lines("MaxPool("))
    window.press("ctrl+End", "Up")
    window.wait(lambda: window.subject.endswith(" Return"))


@pytest.mark.parametrize("animates", [False])
def test_text_is_drawn_before_it_has_been_highlighted(open_window):
    """Highlighting then resizes it in the middle of a frame, under the scrollbars."""
    window = open_window(MINDSPORE / "branch")
    for keys in [["3"], ["ctrl+d", "bracketright"], ["bracketright"], ["ctrl+d"]]:
        with window.held_up():
            window.press(*keys)
    window.expect("auto_monad")
