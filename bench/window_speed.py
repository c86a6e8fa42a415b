"""Time steps in the real window, under Xvfb: scripts/bench window_speed [DUMP]...

A step lasts from the key until the middle of the window has changed for the last time, so it
includes highlighting and scrolling. The default dumps are those of step_speed.py.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import numpy.typing as npt
from step_speed import generate_dumps
from x_screen import grab, x_server

TABS = {"Graph": "1", "Text": "3"}
WATCHED = (280, 110, 580, 460)  # with the Text tab's name of the file
POLL_SECONDS, QUIET_SECONDS = 0.008, 0.3


class Window:
    def __init__(self, dump: Path, display: str, home: str) -> None:
        self.display = display
        self.env = {"PATH": os.environ["PATH"], "DISPLAY": display, "HOME": home}
        self.env |= {"LANG": "C.UTF-8", "GSK_RENDERER": "cairo"}
        self.process = subprocess.Popen(["irview", dump], env=self.env)
        self.xdotool("search", "--sync", "--onlyvisible", "--name", " — ", "windowfocus", "--sync")
        self.watch(0, grab(display, WATCHED))

    def xdotool(self, *args: str) -> None:
        subprocess.run(["xdotool", *args], env=self.env, check=True, timeout=60)

    def count_ticks(self) -> int:
        """Of processor time so far."""
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return int(fields[11]) + int(fields[12])

    def watch(self, start: float, pixels: npt.NDArray[np.uint8]) -> float:
        """Waits until the window is at rest, and has done its work behind the scenes too. Returns
        how long after the start it last changed, or 0."""
        changed, ticks = start, None
        while ticks != (ticks := self.count_ticks()):
            end = time.perf_counter() + QUIET_SECONDS
            while time.perf_counter() < end:
                time.sleep(POLL_SECONDS)
                if not np.array_equal(pixels, pixels := grab(self.display, WATCHED)):
                    changed = time.perf_counter()
        return changed - start

    def time_key(self, key: str) -> float:
        pixels, start = grab(self.display, WATCHED), time.perf_counter()
        self.xdotool("key", "--delay", "0", key)
        return self.watch(start, pixels)


def find_middle_node(dump: Path) -> str:
    graphs = json.loads(subprocess.check_output(["irview", "show", f"{dump}:0", "--json"]))[
        "graphs"
    ]
    nodes = max((graph["nodes"] for graph in graphs), key=len)
    return f"%{nodes[len(nodes) // 2]['id']}"


def measure(dump: Path, display: str, home: str) -> None:
    listing = json.loads(subprocess.check_output(["irview", "ls", dump, "--json"]))
    n_steps = len(listing["snapshots"]) - 1
    window = Window(dump, display, home)
    try:
        window.xdotool("key", "ctrl+f", "type", find_middle_node(dump))
        window.time_key("Return")
        window.time_key("Escape")
        for tab, key in TABS.items():
            window.time_key(key)
            keys = ["bracketright"] * n_steps + ["bracketleft"] * n_steps
            steps = [seconds for key in keys if (seconds := window.time_key(key)) > 0]
            if not steps:
                print(f"{dump.name:24}{tab:10}no step changed that part of the window")
                continue
            median, slowest = statistics.median(steps) * 1e3, max(steps) * 1e3
            print(f"{dump.name:24}{tab:10}{median:7.0f} ms{slowest:7.0f} ms", flush=True)
    finally:
        window.process.terminate()
        window.process.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dumps", nargs="*", type=Path)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch, x_server() as server:
        print(f"{'dump':24}{'tab':10}{'median':>10}{'slowest':>10}")
        for dump in options.dumps or generate_dumps(Path(scratch, "generated")):
            measure(dump, server.display, scratch)


if __name__ == "__main__":
    main()
