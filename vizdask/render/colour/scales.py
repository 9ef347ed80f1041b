"""A colour scale: where values lie on it, and how its legend is marked."""

import math
from dataclasses import dataclass

import numpy as np

from vizdask._util.arrays import Array

_MOST_TICKS = 8
_BOTH_SIGNS = 0.05  # of a range: less on one side of 0 is an undershoot


@dataclass(frozen=True)
class Colouring:
    """A scale, but for its range."""

    palette: bytes
    log: bool = False
    bands: int = 0
    lines: int | tuple[float, ...] = ()  # a count divides the range evenly
    is_centred: bool = False  # the palette's middle stands for 0, if the range has both signs


class Scale:
    def __init__(self, colouring: Colouring, low: float, high: float) -> None:
        self.low, self.high, self.log, self.bands = low, high, colouring.log, colouring.bands
        self.colours = np.frombuffer(colouring.palette, np.uint8).reshape(-1, 3)
        if colouring.is_centred and min(-low, high) > _BOTH_SIGNS * (high - low):
            places = 0.5 + np.linspace(low, high, len(self.colours)) / 2 / max(-low, high)
            self.colours = self.colours[np.round(places * (len(self.colours) - 1)).astype(int)]
        if self.bands:  # the outer bands keep the map's end colours, as in ParaView
            picks = np.linspace(0, len(self.colours) - 1, self.bands)
            self.colours = self.colours[np.round(picks).astype(int)]
        lines = colouring.lines
        self.lines = self._dividers(lines + 1) if isinstance(lines, int) else list(lines)

    def fractions(self, values: Array) -> Array:
        """0 at the low end and 1 at the high end. On a log scale, 0 and less lie far below it."""
        if not self.log:
            return (values - self.low) / (self.high - self.low)
        decades = np.log10(np.maximum(values, 1e-37)) - math.log10(self.low)
        return decades / math.log10(self.high / self.low)

    def ticks(self) -> list[tuple[float, str]]:
        """Values to mark and their labels, the most important first."""
        stride = math.ceil(self.bands / _MOST_TICKS)
        borders = self._dividers(self.bands)[stride - 1 :: stride] if self.bands else None
        if self.log and self.high > 10 * self.low:
            inside = borders or _decades(self.low, self.high)
            return [(value, _three_digits(value)) for value in (self.low, self.high, *inside)]
        return ticks(self.low, self.high, borders)

    def _dividers(self, parts: int) -> list[float]:
        spaced = np.geomspace if self.log else np.linspace
        return [float(value) for value in spaced(self.low, self.high, parts + 1)[1:-1]]


def ticks(low: float, high: float, inside: list[float] | None = None) -> list[tuple[float, str]]:
    """The ends, and then the values `inside`, which are round numbers unless given."""
    magnitude = math.floor(math.log10((high - low) / _MOST_TICKS))
    step = next(
        s for f in (1, 2, 5, 10) if (high - low) / (s := f * 10.0**magnitude) <= _MOST_TICKS
    )
    has_bands = inside is not None
    if inside is None:
        inside = [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]
    # The borders of bands get a digit or two more, if that makes them exact.
    exact = (n for n in range(3) if all(_is_round(v, magnitude - 1 - n) for v in (low, *inside)))
    magnitude -= next(exact, 0) if has_bands else 0

    def label(value: float) -> str:
        value = round(value, 1 - magnitude) + 0.0
        if value and not 1e-4 <= max(abs(low), abs(high)) < 1e7:
            return _scientific(value, max(math.floor(math.log10(abs(value))) - magnitude + 1, 0))
        return np.format_float_positional(value, trim="-").replace("-", "−")

    return [(value, label(value)) for value in (low, high, *sorted(inside, key=abs))]


def _is_round(value: float, power: int) -> bool:
    return abs(value - round(value, -power)) < 1e-6 * 10.0**power


def _decades(low: float, high: float) -> list[float]:
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    factors = (1, 2, 5) if len(powers) <= 4 else (1,)
    return [v for f in factors for power in powers if low < (v := f * 10.0**power) < high]


def _three_digits(value: float) -> str:
    value = float(f"{value:.3g}")
    return f"{value:g}" if 1e-3 <= value < 1e5 else _scientific(value, 2)


def _scientific(value: float, decimals: int) -> str:
    mantissa, exponent = f"{value:.{decimals}e}".split("e")
    return f"{float(mantissa):.12g}e{int(exponent)}".replace("-", "−")
