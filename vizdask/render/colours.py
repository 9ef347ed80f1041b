"""From a picture's samples to its pixels."""

import numpy as np

from vizdask.arrays import Array, Real
from vizdask.kernels import kernel
from vizdask.render.isolines import darken_lines, soften_bands
from vizdask.render.layout import text_unit
from vizdask.render.scales import Scale
from vizdask.render.viewmap import ViewMap

BACKGROUND = (255, 255, 255)

_BLENDS = 16  # colours from one band's to the next one's, for smooth borders


class Painter:
    def __init__(self, scale: Scale, frame_size: tuple[int, int]) -> None:
        self._scale = scale
        self._line_width = max(1.4 * text_unit(*frame_size), 1.0)
        self._lines = scale.fractions(np.array(scale.lines, np.float64)).astype(np.float32)
        colours: Array = scale.colours
        if scale.bands:
            steps = np.arange((scale.bands - 1) * _BLENDS + 1) / _BLENDS
            blends = [np.interp(steps, np.arange(scale.bands), channel) for channel in colours.T]
            colours = np.round(np.column_stack(blends))
        table = np.zeros((len(colours) + 1, 4), np.uint8)
        table[:-1, :3], table[-1, :3] = colours, BACKGROUND
        self._table = table.view("<u4").ravel()

    def paint(self, frame: Array, view_map: ViewMap, samples: Array, gain: Array) -> None:
        """Fills the frame's viewport. `gain` is empty, or has 0 for black, 1 as is, 2 for white."""
        scale, levels = self._scale, len(self._table) - 1
        low, factor = scale.low, levels / (scale.high - scale.low)
        if scale.log or scale.bands or scale.lines:
            samples, low, factor = scale.fractions(samples), 0.0, levels
        if scale.lines:
            gain = gain.copy() if len(gain) else np.ones(len(samples), np.float32)
            darken_lines(view_map.picture(samples), self._lines, self._line_width, gain)
        if scale.bands:
            bands = np.floor(samples * scale.bands).clip(0, scale.bands - 1)
            soften_bands(view_map.picture(samples), scale.bands, bands)
            samples, low, factor = bands, -0.5 / _BLENDS, _BLENDS
        mapping = (self._table, np.float32(low), np.float32(factor))
        _, _, left, top, right, bottom = view_map.lens.viewport
        _paint(frame.reshape(len(frame), -1), left, top, right, bottom, samples, gain, *mapping)
        extra = slice(view_map.pixel_count, None)
        colours = np.empty((1, 3 * len(samples[extra])), np.uint8)
        _paint(colours, 0, 0, len(samples[extra]), 1, samples[extra], gain[extra], *mapping)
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
    colours, blank = np.empty(count, np.uint32), np.float32(len(table) - 1)
    last = blank - np.float32(1)
    for row in range(top, bottom):
        # Short loops over slices, so that each one is vectorised.
        start = row * width + left
        values, out = samples[start : start + count], rows[row, 3 * left : 3 * right]
        for i in range(count):
            level = (values[i] - low) * scale
            level = level if level > 0 else np.float32(0)
            level = level if level < last else last
            colours[i] = np.int32(level if values[i] == values[i] else blank)
        for i in range(count):
            colours[i] = table[colours[i]]
        for i in range(count):
            colour = colours[i]
            out[3 * i], out[3 * i + 1], out[3 * i + 2] = colour, colour >> 8, colour >> 16
        if len(gain):
            gains = gain[start : start + count]
            for i in range(count):
                light = abs(gains[i]) if values[i] == values[i] or gains[i] < 0 else np.float32(1)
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
