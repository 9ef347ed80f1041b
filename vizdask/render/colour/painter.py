"""From a picture's samples to its pixels, which have four bytes: RGB, and one unused."""

import numpy as np

from vizdask._util import simd
from vizdask._util.arrays import Array, Real
from vizdask._util.jit import inner_kernel
from vizdask.render.colour.palettes import BACKGROUND
from vizdask.render.colour.scales import Scale
from vizdask.render.layout import text_unit
from vizdask.render.raster.spans import LONGEST, Replay, Source, replay_stretch
from vizdask.render.raster.viewmap import ViewMap
from vizdask.render.shading.isolines import darken_lines, soften_bands

_BLENDS = 16  # colours from one band's to the next one's, for smooth borders

Mapping = tuple[Array, Real, Real]  # the colours, the value of the first, and colours per unit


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

    def paint(self, frame: Array, view_map: ViewMap, replay: Replay, gain: Array) -> None:
        """Fills the frame's viewport. `gain` is empty, or has 0 for black, 1 as is, 2 for white."""
        viewport = view_map.projection.viewport
        width, height, box = viewport[0], viewport[1], viewport[2:]
        # Unless they are needed as a whole, samples are made row by row and stay in the cache.
        is_whole = self.needs_picture or self.scale.log or len(replay.masked)
        samples = replay[:] if is_whole else np.empty(0, np.float32)
        samples, gain, mapping = self._mapped(samples, gain, (height, width))
        extras = np.empty(len(view_map.edges) * view_map.edge_samples, np.uint32)
        pixels = frame.view(np.uint32)[..., 0]
        both = np.empty((2, width + 2 * LONGEST), np.float32)
        _paint(pixels, box, extras, samples, *replay.sources(), gain, mapping, both)
        _average(pixels.reshape(-1), view_map.edges, extras)

    @property
    def needs_picture(self) -> bool:
        """Lines and the borders of bands are found in it."""
        return bool(self.scale.lines or self.scale.bands)

    def colours(self, samples: Array, shape: tuple[int, ...] = (0, 0)) -> Array:
        """As 32-bit words. The first samples may be a picture of this shape."""
        samples, gain, mapping = self._mapped(samples, np.empty(0, np.float32), shape)
        _paint_row(colours := np.empty(len(samples), np.uint32), samples, gain, mapping)
        return colours

    def _mapped(
        self, samples: Array, gain: Array, shape: tuple[int, ...]
    ) -> tuple[Array, Array, Mapping]:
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


@inner_kernel
def _paint(
    rows: Array,
    box: tuple[int, int, int, int],
    extras: Array,
    samples: Array,
    ours: Source,
    theirs: Source,
    gain: Array,
    mapping: Mapping,
    both: Array,  # room for a row of each source
) -> None:
    """The rows of the box, and then the further samples. Without `samples`, it replays them."""
    (left, top, right, bottom), width, spans = box, rows.shape[1], (0, 0)
    for row in range(top, bottom + -(-len(extras) // width)):
        if row < bottom:
            start, out = row * width + left, rows[row, left:right]
        else:
            done = (row - bottom) * width
            start, out = rows.size + done, extras[done : done + width]
        end = start + len(out)
        values = samples[start:end] if len(samples) else both[0, LONGEST:]
        if not len(samples):
            spans = (
                replay_stretch(ours, spans[0], start, end, both[0]),
                replay_stretch(theirs, spans[1], start, end, both[1]),
            )
            subtracted = both[1, LONGEST:]
            for i in range(len(out) if len(theirs[1]) else 0):
                values[i] -= subtracted[i]
        _paint_row(out, values, gain[start:end], mapping)


@inner_kernel
def _levels(values: simd.Lanes, low: Real, scale: Real, blank: Real) -> simd.Lanes:
    levels = (values - low) * scale
    levels = simd.where(levels > 0, levels, 0)
    levels = simd.where(levels < blank - 1, levels, blank - 1)
    return simd.astype(simd.where(values == values, levels, blank), np.int32)


@inner_kernel
def _paint_row(colours: Array, samples: Array, gain: Array, mapping: Mapping) -> None:
    (table, low, scale), real = mapping, np.float32
    blank, whole = real(len(table) - 1), len(colours) // 8 * 8
    for first in range(0, whole, 8):
        levels = _levels(simd.load(samples, first, 8), low, scale, blank)
        # Neighbours mostly lie within eight levels, which one instruction chooses among.
        least = min(levels[0], levels[7], len(table) - 8)
        if least >= 0 and not simd.bits((levels - least) >> 3 != 0):
            simd.store(colours, first, simd.permute(simd.load(table, least, 8), levels - least))
        else:
            simd.store(colours, first, simd.gather(table, levels))
    for i in range(whole, len(colours)):
        colours[i] = table[_levels(simd.load(samples, i, 1), low, scale, blank)[0]]
    for i in range(len(gain)):
        light = abs(gain[i]) if (samples[i] == samples[i]) | (gain[i] < 0) else real(1)
        keep = light if light < 1 else real(2) - light
        white = real(255) * max(light - real(1), real(0)) + real(0.5)
        r, g = np.int32(colours[i] & 255), np.int32(colours[i] >> 8 & 255)
        b = np.int32(colours[i] >> 16)
        r, g = np.int32(real(r) * keep + white), np.int32(real(g) * keep + white)
        colours[i] = r | g << 8 | np.int32(real(b) * keep + white) << 16


@inner_kernel
def _average(pixels: Array, edges: Array, colours: Array) -> None:
    """Each edge has eight colours. Red and blue are summed in one word, and green in another."""
    for edge in range(len(edges)):
        outer, green = 0x040004, 0x0400
        for sample in range(8):
            outer += colours[8 * edge + sample] & 0xFF00FF
            green += colours[8 * edge + sample] & 0xFF00
        pixels[edges[edge]] = outer >> 3 & 0xFF00FF | green >> 3 & 0xFF00
