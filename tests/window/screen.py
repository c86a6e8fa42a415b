"""A window that is driven as a user would drive it."""

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path

from pixels import Picture
from x_screen import grab

PATIENCE = 120  # seconds, which only a failing test waits out
FRAME_PAUSE = 0.025  # seconds, more than a window sleeps between two frames
PARKING = (400, 25)  # in the header, where the pointer raises no tooltip


class Screenshot(Picture):
    def __init__(self, display):
        self.pixels = grab(display)
        self.height, self.width, _ = self.pixels.shape


def count_naps(pid):
    """How often each thread has gone to sleep, or None if one is awake or waits for a processor."""
    naps = []
    for thread in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            status = (thread / "status").read_text()
            if "State:\tS" not in status:
                return None
            naps.append(status.partition("\nvoluntary_ctxt_switches:")[2])
    return naps


class Window:
    def __init__(self, command, server, env):
        """It gets a bare environment: no session bus, and none of the user's settings."""
        self.server = server
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(Path.cwd()),
            "LANG": "C.UTF-8",
            "DISPLAY": server.display,
            "G_DEBUG": "fatal-warnings",
            "GDK_DEBUG": "gl-disable",
            "GSK_RENDERER": "cairo",
            **env,
        }
        self.naps, self.asleep_since = None, None
        self.log = Path("window.log")
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command, env=self.env, stderr=log)
        self.xdotool("mousemove", *PARKING)

    def xdotool(self, *args):
        command = ["xdotool", *map(str, args)]
        return subprocess.run(
            command, env=self.env, capture_output=True, text=True, timeout=PATIENCE
        ).stdout.strip()

    def wait(self, condition, describe=lambda: "timed out", pause=FRAME_PAUSE):
        """Returns the first true result of the condition."""
        deadline = time.monotonic() + PATIENCE
        while not (result := condition()):
            assert self.process.poll() is None, self.log.read_text()
            assert time.monotonic() < deadline, describe()
            time.sleep(pause)
        return result

    def rest(self):
        """Waits until it has acted on all input and drawn the outcome: the X server is asleep, and
        the window has been for longer than a frame. A busy machine only makes that later."""

        def has_slept():
            now = time.monotonic()
            naps = count_naps(self.server.pid) and count_naps(self.process.pid)
            if naps is None or naps != self.naps:
                self.naps, self.asleep_since = naps, time.monotonic()
            return now - self.asleep_since > FRAME_PAUSE

        self.wait(has_slept, lambda: "the window never rests", pause=FRAME_PAUSE / 4)

    @contextlib.contextmanager
    def held_up(self):
        """As on a busy machine, all the input of the block arrives before the next frame."""
        self.rest()
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)
        self.rest()

    def named(self, pattern):
        return self.xdotool("search", "--onlyvisible", "--name", pattern).split()

    def focus(self, pattern):
        self.id = self.wait(lambda: self.rest() or self.named(pattern))[0]
        self.xdotool("windowfocus", self.id)

    @property
    def subject(self):
        """The title, without the dump's name."""
        self.rest()
        return self.xdotool("getwindowname", self.id).partition(" — ")[0]

    def expect(self, subject):
        if subject is not None:
            self.wait(
                lambda: self.subject == subject, lambda: f"{self.subject!r} is not {subject!r}"
            )

    def press(self, *keys, expect=None):
        self.xdotool("key", "--delay", 1, *keys)
        self.expect(expect)

    def type(self, text):
        self.xdotool("type", "--delay", 1, text)

    def click(self, x, y, button=1, repeat=1, expect=None):
        clicks = ["click", "--repeat", repeat, "--delay", 1, button]
        self.xdotool("mousemove", int(x), int(y), *clicks, "mousemove", *PARKING)
        self.expect(expect)

    def search(self, text, expect=None):
        self.press("ctrl+f")
        self.type(text)
        self.press("Return", expect=expect)

    def select_first_node(self, stage, name):
        self.expect(stage)
        self.press("Down", *["Left"] * 3, *["Up"] * 8, expect=f"{stage} · {name}")

    def glance(self):
        """The screen as it is now, even if the window is at work."""
        return Screenshot(self.server.display)

    def screenshot(self):
        self.rest()
        return self.glance()

    def quit(self):
        try:
            self.press("ctrl+q")
            assert self.process.wait(PATIENCE) == 0, self.log.read_text()
        finally:
            self.process.kill()
        assert self.log.read_text() == ""
