"""The real window under Xvfb. Any GTK warning ends it, and so fails the test. Each pytest process
has its own X server and accessibility bus."""

import contextlib

import pytest
from conftest import BUILD
from x_screen import x_server

from .panes import ReadWindow
from .screen import Window
from .screen_reader import accessibility_bus, desktop


@pytest.fixture(scope="session")
def server():
    if not (BUILD / "tools" / "irview-gtk").exists():
        pytest.skip("built without GTK")
    with x_server() as server:
        yield server


@pytest.fixture(scope="session")
def accessibility():
    with accessibility_bus() as bus, desktop(bus) as programs:
        yield bus, programs


@pytest.fixture
def animates():
    """Each fade has to be waited out, so only the tests of what GTK moves gradually have them."""
    return False


@pytest.fixture
def settings(tmp_path, animates):
    """A blinking cursor would keep the window from resting."""
    folder = tmp_path / ".config" / "gtk-4.0"
    folder.mkdir(parents=True)
    (folder / "settings.ini").write_text(
        f"[Settings]\ngtk-cursor-blink=0\ngtk-enable-animations={int(animates)}\n"
    )


@pytest.fixture
def show(settings):
    """Waits until a new window is ready, and quits it after the test."""
    with contextlib.ExitStack() as windows:

        def wait_for(window, awaits_page=True):
            windows.callback(window.quit)
            window.focus(" — ")
            window.wait(lambda: not awaits_page or window.subject not in ("irview", ""))
            window.rest()
            return window

        yield wait_for


@pytest.fixture
def open_window(server, irview, show):
    def start(*dumps, awaits_page=True, **env):
        return show(Window([irview.path, *dumps], server, env), awaits_page)

    return start


@pytest.fixture
def read_window(server, accessibility, irview, show):
    return lambda dump: show(ReadWindow([irview.path, dump], server, *accessibility))
