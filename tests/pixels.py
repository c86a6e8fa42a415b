"""Pictures and screenshots as arrays, read through ImageMagick."""

import re
import subprocess

import numpy as np

# From viewer/scene/palette.c.
LIGHT_CANVAS = (0xEE, 0xF0, 0xF3)
DARK_CANVAS = (0x18, 0x19, 0x1C)
SELECTION = (0x1C, 0x71, 0xD8)
ADDED = (0x1A, 0x8A, 0x42)
REMOVED = (0xD1, 0x34, 0x3F)
ERROR = (0xC0, 0x1C, 0x28)
COLDEST = (0xFF, 0xF8, 0xDC)
HOTTEST = (0xF6, 0x70, 0x52)
FLOAT32 = (0xFC, 0xB9, 0x6B)
INT8 = (0xA5, 0xDC, 0xD3)


class Picture:
    def __init__(self, command, env=None):
        ppm = subprocess.check_output([*command, "-depth", "8", "ppm:-"], env=env)
        header = re.match(rb"P6\s+(\d+)\s+(\d+)\s+255\s", ppm)
        self.width, self.height = map(int, header.groups())
        self.pixels = np.frombuffer(ppm[header.end() :], np.uint8)
        self.pixels = self.pixels.reshape(self.height, self.width, 3)

    @classmethod
    def read(cls, path):
        return cls(["convert", path])

    def at(self, x, y):
        return tuple(self.pixels[y, x])

    def crop(self, region):
        left, top, right, bottom = region
        return self.pixels[top:bottom, left:right]

    def find(self, color, region, tolerance=0):
        """The x and y of each pixel of this colour in the region."""
        pixels, matches = self.crop(region), True
        for i, level in enumerate(color):
            matches &= np.abs(pixels[:, :, i].astype(np.int16) - int(level)) <= tolerance
        ys, xs = np.nonzero(matches)
        return xs + region[0], ys + region[1]
