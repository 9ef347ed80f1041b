"""The title, the time stamp and the legend."""

import functools
import math
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from vizdask.arrays import Array
from vizdask.render.camera import Viewport
from vizdask.render.colours import BACKGROUND, ColourScale
from vizdask.render.layout import text_unit

_FONT = Path(__file__).parent / "fonts" / "DejaVuSans.ttf"
_INK, _FAINT_INK = (28, 32, 38), (84, 90, 98)
_MOST_TICKS = 8


class Annotations:
    """Everything but the time is drawn once, so it is the same in every frame."""

    def __init__(
        self, viewport: Viewport, scale: ColourScale, title: str, label: str, longest_time: int
    ) -> None:
        self._viewport = viewport
        self._unit = text_unit(viewport.width, viewport.height)
        self._time_width = min(
            math.ceil(_font(30 * self._unit).getlength(f"t = {'0' * longest_time}")) + 1,
            viewport.right,
        )
        image = Image.new("RGB", (viewport.width, viewport.height), BACKGROUND)
        room = viewport.right - viewport.left - self._time_width - 40 * self._unit
        self._write(image, (viewport.left, viewport.top / 2), title, 34, "lm", room)
        self._draw_legend(image, scale, label)
        self._backdrop = np.asarray(image)

    def frame(self, time: str) -> Array:
        """A frame whose viewport is still to be painted."""
        _, _, left, top, right, bottom = self._viewport
        frame = np.empty_like(self._backdrop)
        for band in (np.s_[:top], np.s_[bottom:], np.s_[:, :left], np.s_[:, right:]):
            frame[band] = self._backdrop[band]
        stamp = Image.new("RGB", (self._time_width, top), BACKGROUND)
        font = _font(30 * self._unit)
        ImageDraw.Draw(stamp).text((0, top / 2), f"t = {time}", _FAINT_INK, font, "lm")
        frame[:top, right - self._time_width : right] = np.asarray(stamp)
        return frame

    def _draw_legend(self, image: Image.Image, scale: ColourScale, label: str) -> None:
        unit, centre = self._unit, image.width // 2
        length = round(min(900 * unit, 0.7 * image.width))
        left, top = centre - length // 2, self._viewport.bottom + round(62 * unit)
        bottom = top + max(round(24 * unit), 2)
        levels = (np.arange(length) + 0.5) * len(scale.colours) // length
        bar = scale.colours[levels.astype(int)][None].repeat(bottom - top, axis=0)
        image.paste(Image.fromarray(bar), (left, top))
        draw = ImageDraw.Draw(image)
        draw.rectangle((left - 1, top - 1, left + length, bottom), outline=_FAINT_INK)
        self._write(image, (centre, top - 14 * unit), label, 28, "ms", 0.95 * image.width)

        font, taken = _font(24 * unit), list[tuple[float, float]]()
        for value, text in ticks(scale.low, scale.high):
            x = left - 1 + round((value - scale.low) / (scale.high - scale.low) * (length + 1))
            reach = font.getlength(text) / 2 + 9 * unit
            if all(abs(x - other) > reach + its_reach for other, its_reach in taken):
                taken.append((x, reach))
                draw.line((x, bottom, x, bottom + 7 * unit), _FAINT_INK)
                draw.text((x, bottom + 10 * unit), text, _INK, font, "ma")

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
        needed = _font(size * self._unit).getlength(text)
        font = _font(size * self._unit * min(1, room / max(needed, 1)))
        ImageDraw.Draw(image).text(at, text, _INK, font, anchor)


def ticks(low: float, high: float) -> list[tuple[float, str]]:
    """Values to mark and their labels, the most important first: the ends, then round numbers."""
    magnitude = math.floor(math.log10((high - low) / _MOST_TICKS))
    step = next(
        s for f in (1, 2, 5, 10) if (high - low) / (s := f * 10.0**magnitude) <= _MOST_TICKS
    )
    inside = [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]

    def label(value: float) -> str:
        value = round(value, 1 - magnitude) + 0.0
        if value and not 1e-4 <= max(abs(low), abs(high)) < 1e7:
            digits = max(math.floor(math.log10(abs(value))) - magnitude + 1, 0)
            mantissa, exponent = f"{value:.{digits}e}".split("e")
            text = f"{float(mantissa):.12g}e{int(exponent)}"
        else:
            text = np.format_float_positional(value, trim="-")
        return text.replace("-", "−")

    return [(value, label(value)) for value in (low, high, *sorted(inside, key=abs))]


@functools.lru_cache(maxsize=16)
def _font(size: float) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(_FONT, max(size, 4), layout_engine=ImageFont.Layout.BASIC)
