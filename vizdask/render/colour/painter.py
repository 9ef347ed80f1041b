"""From a picture's samples to its pixels, which have four bytes: RGB, and one unused."""

import numpy as np

from vizdask._util.arrays import Array, Real
from vizdask._util.jit import kernel
from vizdask.render.colour.palettes import BACKGROUND
from vizdask.render.colour.scales import Scale
from vizdask.render.layout import text_unit
from vizdask.render.raster.viewmap import ViewMap
from vizdask.render.shading.isolines import darken_lines, soften_bands

_BLENDS = 16  # colours from one band's to the next one's, for smooth borders


class Painter:
    def __init__(self, scale: Scale, frame_size: tuple[int, int]) -> None:
        self.scale = scale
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
        samples, gain, mapping = self._mapped(samples, gain, view_map.picture(samples).shape)
        _, _, left, top, right, bottom = view_map.projection.viewport
        _paint(frame.view(np.uint32)[..., 0], left, top, right, bottom, samples, gain, *mapping)
        extra = slice(view_map.pixel_count, None)
        colours = np.empty((1, len(samples[extra])), np.uint32)
        _paint(colours, 0, 0, len(samples[extra]), 1, samples[extra], gain[extra], *mapping)
        _average(frame.reshape(-1, 4), view_map.edges, colours.view(np.uint8).reshape(-1, 4))

    @property
    def needs_picture(self) -> bool:
        """Lines and the borders of bands are found in it."""
        return bool(self.scale.lines or self.scale.bands)

    def colours(self, samples: Array, shape: tuple[int, ...] = (0, 0)) -> Array:
        """As 32-bit words. The first samples may be a picture of this shape."""
        samples, gain, mapping = self._mapped(samples, np.empty(0, np.float32), shape)
        colours = np.empty((1, len(samples)), np.uint32)
        _paint(colours, 0, 0, len(samples), 1, samples, gain, *mapping)
        return colours[0]  # type: ignore[no-any-return]

    def _mapped(
        self, samples: Array, gain: Array, shape: tuple[int, ...]
    ) -> tuple[Array, Array, tuple[Array, Real, Real]]:
        scale, levels, count = self.scale, len(self._table) - 1, shape[0] * shape[1]
        low, factor = scale.low, levels / (scale.high - scale.low)
        if scale.log or scale.bands or scale.lines:
            samples, low, factor = scale.fractions(samples), 0.0, levels
        if scale.lines:
            gain = gain.copy() if len(gain) else np.ones(len(samples), np.float32)
            darken_lines(samples[:count].reshape(shape), self._lines, self._line_width, gain)
        if scale.bands:
            bands = np.floor(samples * scale.bands).clip(0, scale.bands - 1)
            soften_bands(samples[:count].reshape(shape), scale.bands, bands)
            samples, low, factor = bands, -0.5 / _BLENDS, _BLENDS
        return samples, gain, (self._table, np.float32(low), np.float32(factor))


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
    width, count, real = rows.shape[1], right - left, np.float32
    levels, blank = np.empty(count, np.uint32), real(len(table) - 1)
    last = blank - real(1)
    for row in range(top, bottom):
        # Short loops over slices, so that each one is vectorised.
        start = row * width + left
        values, out = samples[start : start + count], rows[row, left:right]
        for i in range(count):
            level = (values[i] - low) * scale
            level = level if level > 0 else real(0)
            level = level if level < last else last
            levels[i] = np.int32(level if values[i] == values[i] else blank)
        for i in range(count):
            out[i] = table[levels[i]]
        if len(gain):
            gains = gain[start : start + count]
            for i in range(count):
                light = abs(gains[i]) if (values[i] == values[i]) | (gains[i] < 0) else real(1)
                keep = light if light < 1 else real(2) - light
                white = real(255) * max(light - real(1), real(0)) + real(0.5)
                r = np.int32(out[i] & 255)
                g = np.int32(out[i] >> 8 & 255)
                b = np.int32(out[i] >> 16)
                r, g = np.int32(real(r) * keep + white), np.int32(real(g) * keep + white)
                out[i] = r | g << 8 | np.int32(real(b) * keep + white) << 16


@kernel
def _average(pixels: Array, edges: Array, colours: Array) -> None:
    count = len(colours) // max(len(edges), 1)
    for edge in range(len(edges)):
        for channel in range(3):
            total = count // 2
            for sample in range(count):
                total += colours[edge * count + sample, channel]
            pixels[edges[edge], channel] = total // count
