"""Contour lines and the borders of colour bands, found in the picture itself.

A pixel's distance from a level, in pixels, is its value's distance divided by the slope there.
"""

import numpy as np

from vizdask._util.arrays import Array, Real
from vizdask._util.jit import kernel

_DARKEST = 0.12


@kernel
def darken_lines(picture: Array, levels: Array, width: float, gain: Array) -> None:
    """`levels` rise. `gain` has an entry for each pixel, row by row."""
    for row in range(picture.shape[0]):
        for column in range(picture.shape[1]):
            value, slope = picture[row, column], _slope(picture, row, column)
            if slope > 0:
                above = min(np.searchsorted(levels, value), len(levels) - 1)
                gap = min(abs(levels[above] - value), abs(levels[max(above - 1, 0)] - value))
                cover = min(max(width / 2 + 0.5 - gap / slope, 0.0), 1.0)
                gain[row * picture.shape[1] + column] *= 1 - cover * (1 - _DARKEST)


@kernel
def soften_bands(fractions: Array, count: int, bands: Array) -> None:
    """A pixel through which a border runs gets a band number between those of its two sides."""
    for row in range(fractions.shape[0]):
        for column in range(fractions.shape[1]):
            value, slope = fractions[row, column] * count, _slope(fractions, row, column) * count
            border = np.rint(value)
            if 0 < border < count and abs(value - border) < min(slope, 1.0) / 2:
                part = (value - border) / min(slope, 1.0)
                bands[row * fractions.shape[1] + column] = border - 0.5 + part


@kernel
def _slope(picture: Array, row: int, column: int) -> float:
    height, width = picture.shape
    here, nothing = picture[row, column], np.float32(np.nan)
    x = _gentler(
        here - picture[row, column - 1] if column else nothing,
        picture[row, column + 1] - here if column + 1 < width else nothing,
    )
    y = _gentler(
        here - picture[row - 1, column] if row else nothing,
        picture[row + 1, column] - here if row + 1 < height else nothing,
    )
    return np.sqrt(x * x + y * y)  # type: ignore[no-any-return]


@kernel
def _gentler(one: Real, other: Real) -> Real:
    """The smaller difference: where one surface hides another, the jump is no slope."""
    least = np.fmin(abs(one), abs(other))
    return least if least == least else np.float32(0)
