"""From a picture's samples to its pixels."""

import numpy as np

from vizdask.arrays import Array, Real, kernel
from vizdask.render.palettes import LEVELS
from vizdask.render.viewmap import ViewMap

BACKGROUND = (255, 255, 255)


class ColourScale:
    def __init__(self, palette: bytes, low: float, high: float) -> None:
        self.colours = np.frombuffer(palette, np.uint8).reshape(LEVELS, 3)
        self.low, self.high = low, high
        table = np.zeros((LEVELS + 1, 4), np.uint8)
        table[:LEVELS, :3], table[LEVELS, :3] = self.colours, BACKGROUND
        self._table = table.view("<u4").ravel()

    def paint(self, frame: Array, view_map: ViewMap, samples: Array, gain: Array) -> None:
        """Fills the frame's viewport. `gain` is empty, or has 0 for black, 1 as is, 2 for white."""
        scale = (np.float32(self.low), np.float32(LEVELS / (self.high - self.low)))
        _, _, left, top, right, bottom = view_map.lens.viewport
        rows = frame.reshape(len(frame), -1)
        _paint(rows, left, top, right, bottom, samples, gain, self._table, *scale)
        extra = slice(view_map.pixel_count, None)
        colours = np.empty((1, 3 * len(samples[extra])), np.uint8)
        _paint(
            colours, 0, 0, len(samples[extra]), 1, samples[extra], gain[extra], self._table, *scale
        )
        _average(frame.reshape(-1, 3), view_map.edges, colours.reshape(-1, 3))


@kernel
def _paint(
    rows: Array,
    left: int,
    top: int,
    right: int,
    bottom: int,
    samples: Array,
    gain: Array,
    table: Array,
    low: Real,
    scale: Real,
) -> None:
    width, count = rows.shape[1] // 3, right - left
    colours = np.empty(count, np.uint32)
    for row in range(top, bottom):
        # Short loops over slices, so that each one is vectorised.
        start = row * width + left
        values, out = samples[start : start + count], rows[row, 3 * left : 3 * right]
        for i in range(count):
            level = (values[i] - low) * scale
            level = level if level > 0 else np.float32(0)
            level = level if level < LEVELS - 1 else np.float32(LEVELS - 1)
            colours[i] = np.int32(level if values[i] == values[i] else np.float32(LEVELS))
        for i in range(count):
            colours[i] = table[colours[i]]
        for i in range(count):
            colour = colours[i]
            out[3 * i], out[3 * i + 1], out[3 * i + 2] = colour, colour >> 8, colour >> 16
        if len(gain):
            gains = gain[start : start + count]
            for i in range(count):
                light = gains[i] if values[i] == values[i] else np.float32(1)
                keep = light if light < 1 else np.float32(2) - light
                white = np.float32(255) * max(light - np.float32(1), np.float32(0))
                for channel in range(3):
                    mixed = np.float32(out[3 * i + channel]) * keep + white + np.float32(0.5)
                    out[3 * i + channel] = np.int32(mixed)


@kernel
def _average(pixels: Array, edges: Array, colours: Array) -> None:
    count = len(colours) // max(len(edges), 1)
    for edge in range(len(edges)):
        for channel in range(3):
            total = count // 2
            for sample in range(count):
                total += colours[edge * count + sample, channel]
            pixels[edges[edge], channel] = total // count
