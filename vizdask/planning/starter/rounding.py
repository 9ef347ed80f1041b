"""Numbers with no more digits than a person would write."""

import math
from collections.abc import Iterable


def significant(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


def place(value: float, size: float) -> float:
    """To between a hundredth and a thousandth of `size`."""
    return round(float(value), 2 - math.floor(math.log10(size))) + 0.0


def places(values: Iterable[float], size: float) -> list[float]:
    return [place(value, size) for value in values]
