"""The window's style, size and list of keys."""

import numpy as np
from pixels import DARK_CANVAS, LIGHT_CANVAS
from x_screen import HEIGHT, WIDTH

from .looks import shows


def test_dark_and_shortcuts(open_window, branch_dump):
    window = open_window(branch_dump, ADW_DEBUG_COLOR_SCHEME="prefer-dark")
    window.wait(lambda: shows(window, DARK_CANVAS))
    window.press("question")
    window.focus("Shortcuts")
    window.press("Escape")
    window.wait(lambda: not window.named("Shortcuts"))
    window.focus(" — ")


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


def test_every_button_has_a_name(read_window, branch_dump):
    """GTK reads out the class of one that has none."""
    window = read_window(branch_dump)
    window.search("Div", "parse · %div Div")
    window.press("Escape", "o", "2", "ctrl+f")
    names = window.read(
        "irview", lambda program: "Around %div" in (names := program.names_of("button")) and names
    )
    assert {"Next match", "Next change", "Wrap", "Show the whole plan"} <= set(names)
    assert [name for name in names if name[:3] in ("", "Gtk", "Adw")] == []
