"""Opening dumps, and exporting pictures."""

from pathlib import Path

from conftest import FIXTURES
from pixels import ADDED, REMOVED, Picture


def choose_file(window, keys, title, path):
    window.press(keys)
    window.focus(title)
    window.press("ctrl+l", "ctrl+a")
    window.type(path)
    window.wait(lambda: window.press("Return") or window.rest() or not window.named(title))
    window.focus(" — ")


def test_each_of_three_dumps_gets_a_window(open_window, branch_dump, resnet18_dump):
    window = open_window(branch_dump, resnet18_dump, FIXTURES / "branch.ir")
    window.wait(lambda: len(window.named(" — ")) == 3)
    window.press("ctrl+w")
    window.wait(lambda: len(window.named(" — ")) == 2)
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
    window.click(80, 28)
    window.rest()
    window.press("Down", "Down", "Return", expect="parse")


def test_both_sides_of_a_diff_are_exported(open_window, branch_dump):
    window = open_window(branch_dump)
    window.press("bracketright", "bracketright", "s", expect="infer → inline")
    choose_file(window, "ctrl+e", "Export", Path("sides.png").absolute())
    window.wait(Path("sides.png").exists)
    picture = Picture.read("sides.png")
    below_legends = (0, 120, picture.width, picture.height)
    removed, added = (picture.find(color, below_legends)[0] for color in (REMOVED, ADDED))
    assert removed.max() < added.min()
