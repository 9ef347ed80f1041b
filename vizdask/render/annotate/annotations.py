"""The title, the stamp, the panels' captions and the legends."""

import functools
import math
import re
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from vizdask._util.arrays import Array
from vizdask.render.annotate.font import FAINT_INK, INK, LIGHT_INKS, font
from vizdask.render.colour.palettes import Colour
from vizdask.render.colour.scales import Scale
from vizdask.render.layout import Captions, Layout, text_unit


class Annotations:
    """Everything but the stamp is drawn once, so it is the same in every frame."""

    def __init__(
        self, layout: Layout, scales: Sequence[Scale], captions: Captions, background: Colour
    ) -> None:
        self._background, is_dark = background, np.dot(background, (0.3, 0.59, 0.11)) < 128
        self._ink, self._faint_ink = LIGHT_INKS if is_dark else (INK, FAINT_INK)
        self._layout, self._unit, self._title = layout, text_unit(*layout.size), captions.title
        self._backdrops = functools.lru_cache(4)(self._backdrop)
        self._image = image = Image.new("RGB", layout.size, self._background)
        for box, text in zip(layout.panels, captions.panels, strict=False):
            at = (box.left + box.right) / 2, box.top - 12 * self._unit
            self._write(image, at, text, 26, "ms", box.right - box.left)
        spans = [((n + 0.5) / len(scales), 1 / len(scales)) for n in range(len(scales))]
        if len(layout.panels) == 3:  # they stand under the two cases, and under their delta
            spans = [(0.336, 0.62), (0.823, 0.36)]
        for scale, label, (centre, part) in zip(scales, captions.legends, spans, strict=True):
            self._draw_legend(image, scale, label, int(centre * image.width), part * image.width)

    def frame(self, stamp: str) -> Array:
        """A frame whose panels are still to be painted."""
        left, top, right, bottom = self._layout.inner
        backdrop, width = self._backdrops(re.sub(r"\d", "0", stamp))
        if len(self._layout.panels) > 1:
            frame = backdrop.copy()
        else:
            frame = np.empty_like(backdrop)
            for band in (np.s_[:top], np.s_[bottom:], np.s_[:, :left], np.s_[:, right:]):
                frame[band] = backdrop[band]
        image = Image.new("RGB", (width, top), self._background)
        ImageDraw.Draw(image).text(
            (0, top / 2), stamp, self._faint_ink, font(30 * self._unit), "lm"
        )
        frame[:top, right - width : right] = np.asarray(image.convert("RGBX"))
        return frame

    def _backdrop(self, stamp: str) -> tuple[Array, int]:
        """With the title fitted beside stamps of this length, and the width that they get."""
        left, top, right, _ = self._layout.inner
        width = min(math.ceil(font(30 * self._unit).getlength(stamp)) + 1, right)
        image, room = self._image.copy(), right - left - width - 40 * self._unit
        self._write(image, (left, top / 2), self._title, 34, "lm", room)
        return np.asarray(image.convert("RGBX")), width

    def _draw_legend(
        self, image: Image.Image, scale: Scale, label: str, centre: int, room: float
    ) -> None:
        unit = self._unit
        length = round(min(900 * unit, 0.7 * room))
        left, top = centre - length // 2, self._layout.inner.bottom + round(62 * unit)
        bottom = top + max(round(24 * unit), 2)
        levels = (np.arange(length) + 0.5) * len(scale.colours) // length
        bar = scale.colours[levels.astype(int)][None].repeat(bottom - top, axis=0)
        image.paste(Image.fromarray(bar), (left, top))
        draw = ImageDraw.Draw(image)
        draw.rectangle((left - 1, top - 1, left + length, bottom), outline=self._faint_ink)
        self._write(image, (centre, top - 14 * unit), label, 28, "ms", 0.9 * room)

        def place(value: float) -> int:
            return left - 1 + round(float(scale.fractions(np.array(value))) * (length + 1))

        for value in scale.lines:
            if scale.low < value < scale.high:
                draw.line((place(value), top, place(value), bottom), self._ink)

        def fits(ticks: list[tuple[float, str]], size: float) -> bool:
            edges = [centre - room / 2]
            for value, text in ticks:
                reach = font(size).getlength(text) / 2 + 0.375 * size
                edges += [place(value) - reach, place(value) + reach]
            return edges == sorted(edges) and edges[-1] <= centre + room / 2

        # The text shrinks only if not even two labels would fit.
        choices = ((ticks, size * unit) for size in (24, 20, 16, 12, 8) for ticks in scale.ticks())
        first, *_, last = next(scale.ticks())
        ticks, size = next((each for each in choices if fits(*each)), ([first, last], 8 * unit))
        for value, text in ticks:
            x = place(value)
            draw.line((x, bottom, x, bottom + 7 * unit), self._faint_ink)
            draw.text((x, bottom + 10 * unit), text, self._ink, font(size), "ma")

    def _write(
        self,
        image: Image.Image,
        at: tuple[float, float],
        text: str,
        size: float,
        anchor: str,
        room: float,
    ) -> None:
        """One line, made smaller if it would not fit."""
        text = " ".join(text.split())
        needed = font(size * self._unit).getlength(text)
        fitting = font(size * self._unit * min(1, room / max(needed, 1)))
        ImageDraw.Draw(image).text(at, text, self._ink, fitting, anchor)
