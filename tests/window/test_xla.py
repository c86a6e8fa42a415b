"""The window on one of XLA's dumps."""

from conftest import ROOT

from .panes import MEMORY


def test_memory_has_parameters_and_regions(read_window):
    window = read_window(ROOT / "tests" / "xla" / "tiny")
    window.press("3")
    window.rest()
    window.press("4")
    window.click_on(MEMORY, "Go to after_optimizations", expect="after_optimizations")
    window.shows(MEMORY, "60% · (parameters)")
    window.read(MEMORY, lambda pane: any("temporaries 128" in label for label in pane.labels))
    window.press("Right")
    window.wait(lambda: " · %w.1" in window.subject)
