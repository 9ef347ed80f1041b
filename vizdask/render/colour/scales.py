"""A colour scale: where values lie on it, and how its legend is marked."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from vizdask._util.arrays import Array

_MOST_INTERVALS = 8
_SLACK = 1e-6  # of an interval, so that rounding takes no tick from an end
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

    def ticks(self) -> Iterator[list[tuple[float, str]]]:
        """Ever sparser sets of evenly spaced values with their labels, for bars with less room."""
        low, high, is_log = self.low, self.high, self.log and self.high > 10 * self.low
        sets = _decades(low, high) if is_log else _multiples(low, high)
        if self.bands:
            sets = _borders([low, *self._dividers(self.bands), high])
        for values in (each for each in sets if len(each) > 1):
            labels = map(_three_digits, values) if is_log else _labels(values, low, high)
            yield list(zip(values, labels, strict=True))

    def _dividers(self, parts: int) -> list[float]:
        spaced = np.geomspace if self.log else np.linspace
        return [float(value) for value in spaced(self.low, self.high, parts + 1)[1:-1]]


def _multiples(low: float, high: float) -> Iterator[list[float]]:
    magnitude = math.floor(math.log10((high - low) / _MOST_INTERVALS))
    for step in (factor * 10.0**magnitude for factor in (1, 2, 2.5, 5, 10, 20, 25, 50, 100)):
        if (high - low) / step <= _MOST_INTERVALS + _SLACK:
            first, last = math.ceil(low / step - _SLACK), math.floor(high / step + _SLACK)
            yield [n * step for n in range(first, last + 1)]


def _decades(low: float, high: float) -> Iterator[list[float]]:
    first, last = math.ceil(math.log10(low) - _SLACK), math.floor(math.log10(high) + _SLACK)
    if last - first < 3:  # 1, 2 and 5 lie nearly evenly
        near = (f * 10.0**power for power in range(first - 1, last + 1) for f in (1, 2, 5))
        yield [value for value in near if value / low >= 1 - _SLACK and value / high <= 1 + _SLACK]
    for stride in range(1, last - first + 1):
        yield [10.0**power for power in range(first, last + 1) if power % stride == 0]


def _borders(every: list[float]) -> Iterator[list[float]]:
    """Strides that reach both ends come first."""
    bands = len(every) - 1
    strides = range(math.ceil(bands / _MOST_INTERVALS), bands + 1)
    for stride in sorted(strides, key=lambda n: n >= bands or bands % n > 0):
        yield every[::stride]


def _labels(values: list[float], low: float, high: float) -> Iterator[str]:
    magnitude = math.floor(math.log10((high - low) / _MOST_INTERVALS))
    # The borders of bands get a digit or two more, if that makes them exact.
    exact = (n for n in range(3) if all(_is_round(v, magnitude - 1 - n) for v in values))
    magnitude -= next(exact, 0)

    def label(value: float) -> str:
        value = round(value, 1 - magnitude) + 0.0
        if value and not 1e-4 <= max(abs(low), abs(high)) < 1e7:
            return _scientific(value, max(math.floor(math.log10(abs(value))) - magnitude + 1, 0))
        return np.format_float_positional(value, trim="-").replace("-", "−")

    return map(label, values)


def _is_round(value: float, power: int) -> bool:
    return abs(value - round(value, -power)) < 1e-6 * 10.0**power


def _three_digits(value: float) -> str:
    value = float(f"{value:.3g}")
    return f"{value:g}" if 1e-3 <= value < 1e5 else _scientific(value, 2)


def _scientific(value: float, decimals: int) -> str:
    mantissa, exponent = f"{value:.{decimals}e}".split("e")
    return f"{float(mantissa):.12g}e{int(exponent)}".replace("-", "−")
