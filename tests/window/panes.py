"""A window whose panes are read as a screen reader reads them, so no test depends on a font."""

import contextlib

from .screen import Window
from .screen_reader import Gone

STAGES, GRAPHS, INSPECTOR = "AnfStageList", "AnfGraphTree", "AnfInspector"
TEXT_PANE, TEXT = "AnfTextView", "Text of the snapshot"
MEMORY, CHART = "AnfMemoryView", "Buffers by offset and step"


class ReadWindow(Window):
    def __init__(self, command, server, bus, programs):
        env = {"AT_SPI_BUS_ADDRESS": bus, "DBUS_SESSION_BUS_ADDRESS": bus}
        super().__init__(command, server, env)
        self.programs = programs
        self.panes = {}

    def read(self, pane, look):
        """The first true result of looking at the pane."""

        def attempt():
            self.rest()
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
        """Its bounds, once it has them."""

        def look(widget):
            found = widget.find(name)
            return found and (bounds := found.bounds)[2] > 0 and bounds

        return self.read(pane, look)

    def click_on(self, pane, name, button=1, expect=None):
        left, top, width, height = self.place_of(pane, name)
        self.click(left + min(width // 2, 30), top + height // 2, button, expect=expect)
