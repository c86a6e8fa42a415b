"""A private X server, and quick screenshots of it."""

import contextlib
import ctypes
import functools
import subprocess
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

WIDTH, HEIGHT = 1400, 900
Z_PIXMAP = 2

Region = tuple[int, int, int, int]  # left, top, right, bottom


class XServer(NamedTuple):
    display: str
    pid: int


@contextlib.contextmanager
def x_server() -> Iterator[XServer]:
    """Xvfb picks a free display, so several can run at once."""
    screen = f"{WIDTH}x{HEIGHT}x24"
    command = ["Xvfb", "-displayfd", "1", "-noreset", "-nolisten", "tcp", "-screen", "0", screen]
    command += ["-dumbSched"]  # or a timer keeps waking it while it is idle
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            assert server.stdout is not None
            yield XServer(f":{int(server.stdout.readline())}", server.pid)
        finally:
            server.terminate()


class XImage(ctypes.Structure):
    """As far as its pixels."""

    _fields_ = (("shape", ctypes.c_int * 4), ("data", ctypes.c_void_p))


@functools.cache
def load_xlib() -> ctypes.CDLL:
    xlib = ctypes.CDLL("libX11.so.6")
    xlib.XOpenDisplay.restype = ctypes.POINTER(ctypes.c_char)
    xlib.XDefaultRootWindow.restype = ctypes.c_ulong
    xlib.XGetImage.restype = ctypes.POINTER(XImage)
    return xlib


def grab(display: str, region: Region = (0, 0, WIDTH, HEIGHT)) -> npt.NDArray[np.uint8]:
    """Rows of red, green and blue."""
    left, top, right, bottom = region
    width, height, xlib = right - left, bottom - top, load_xlib()
    connection = xlib.XOpenDisplay(display.encode())
    assert connection, f"there is no display {display}"
    root, all_planes = ctypes.c_ulong(xlib.XDefaultRootWindow(connection)), ctypes.c_ulong(-1)
    image = xlib.XGetImage(connection, root, left, top, width, height, all_planes, Z_PIXMAP)
    pixels = ctypes.string_at(image.contents.data, 4 * width * height)
    xlib.XDestroyImage(image)
    xlib.XCloseDisplay(connection)
    return np.frombuffer(pixels, np.uint8).reshape(height, width, 4)[:, :, 2::-1]
