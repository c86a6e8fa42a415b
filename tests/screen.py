"""A window that is driven as a user would drive it."""

import os
import subprocess
import time
from pathlib import Path

from pixels import Picture
from x_screen import grab

PATIENCE = 120  # seconds, which only a failing test waits out


class Screenshot(Picture):
    def __init__(self, display):
        self.pixels = grab(display)
        self.height, self.width, _ = self.pixels.shape


class Window:
    def __init__(self, command, display, env):
        """It gets a bare environment: no session bus, and none of the user's settings."""
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(Path.cwd()),
            "LANG": "C.UTF-8",
            "DISPLAY": display,
            "G_DEBUG": "fatal-warnings",
            "GSK_RENDERER": "cairo",
            **env,
        }
        self.log = Path("window.log")
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command, env=self.env, stderr=log)

    def xdotool(self, *args):
        command = ["xdotool", *map(str, args)]
        return subprocess.run(command, env=self.env, capture_output=True, text=True).stdout.strip()

    def wait(self, condition, describe=lambda: "timed out"):
        """Returns the first true result of the condition."""
        deadline = time.monotonic() + PATIENCE
        while not (result := condition()):
            assert self.process.poll() is None, self.log.read_text()
            assert time.monotonic() < deadline, describe()
            time.sleep(0.03)
        return result

    def named(self, pattern):
        return self.xdotool("search", "--onlyvisible", "--name", pattern).split()

    def focus(self, pattern):
        self.id = self.wait(lambda: self.named(pattern))[0]
        self.xdotool("windowfocus", "--sync", self.id)

    @property
    def subject(self):
        """The title, without the dump's name."""
        return self.xdotool("getwindowname", self.id).partition(" — ")[0]

    def expect(self, subject):
        self.wait(lambda: self.subject == subject, lambda: f"{self.subject!r} is not {subject!r}")

    def press(self, *keys, expect=None):
        self.xdotool("key", *keys)
        if expect is not None:
            self.expect(expect)

    def click(self, x, y, expect):
        self.xdotool("mousemove", int(x), int(y), "click", 1)
        self.expect(expect)

    def screenshot(self):
        return Screenshot(self.env["DISPLAY"])

    def quit(self):
        try:
            self.press("ctrl+q")
            assert self.process.wait(PATIENCE) == 0, self.log.read_text()
        finally:
            self.process.kill()
        assert self.log.read_text() == ""
