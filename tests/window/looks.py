"""What a window shows, by the colours of its pixels."""

import numpy as np
from pixels import SELECTION
from x_screen import HEIGHT, WIDTH

# Parts of the window as it opens: left, top, right, bottom. The graph begins below the tabs.
STAGES_AREA = (10, 60, 270, HEIGHT - 220)
GRAPH_AREA = (285, 104, WIDTH - 345, HEIGHT - 10)
INSPECTOR_AREA = (WIDTH - 325, 60, WIDTH - 10, HEIGHT - 10)

TEXT_TOLERANCE = 50  # thin strokes blend with what is behind them


def shows(window, color, region=GRAPH_AREA):
    return len(window.screenshot().find(color, region)[0]) > 20


def ring(window):
    """The selection ring's left, top and right, or None. Its top is its first long row."""
    xs, ys = window.screenshot().find(SELECTION, GRAPH_AREA)
    rows = np.flatnonzero(np.bincount(ys) > 60)
    if len(rows) == 0:
        return None
    sides = xs[(ys >= rows[0]) & (ys < rows[0] + 22)]
    return sides.min(), rows[0], sides.max()


def wait_for_ring(window, condition=lambda left, top, right: True):
    return window.wait(lambda: (found := ring(window)) and condition(*found) and found)


def rows_of(window, color, region):
    """The middle of each line of text in the colour."""
    ys = np.unique(window.screenshot().find(color, region, TEXT_TOLERANCE)[1])
    return [band.mean() for band in np.split(ys, np.flatnonzero(np.diff(ys) > 4) + 1) if len(band)]
