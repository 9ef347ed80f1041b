"""Colour ranges, settled over all steps from what each run of steps measured."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from vizdask._util.files import read_json, write_json
from vizdask.render.colour.quantiles import QuantileSketch
from vizdask.tasks.work import Limits

_ROUNDING = 3e-7  # of single precision: a smaller spread is noise
_LOG_DECADES = 4  # below the greatest value, if the values reach 0


def write_measured(path: Path, spreads: Sequence[QuantileSketch], complete: bool) -> None:
    """One spread for each legend. `complete` is false if a step could not be read."""
    write_json(path, {"spreads": [vars(spread) for spread in spreads], "complete": complete})


def is_measured(path: Path) -> bool:
    found = read_json(path)
    return isinstance(found, dict) and found["complete"]


@dataclass(frozen=True)
class ColourRange:
    fixed: Limits | None
    measured: tuple[Path, ...] = ()
    legend: int = 0
    percentiles: Limits = (0, 100)
    symmetric: bool = False
    log: bool = False

    def settle(self) -> Limits | None:
        """None until every run of steps has been measured."""
        if self.fixed:
            return self.fixed
        parts = [read_json(path) for path in self.measured]
        if None in parts:
            return None
        spread = QuantileSketch.merged(
            QuantileSketch(**part["spreads"][self.legend]) for part in parts
        )
        low, high = map(spread.percentile, self.percentiles)
        if self.symmetric:
            high = max(-low, high)
            low = -high
        if self.log and low <= 1e-25:
            high = high if high > 1e-25 else 1.0
            low = high / 10**_LOG_DECADES
        if high - low <= max(1e-30, _ROUNDING * abs(high)):
            margin = 0.01 * abs(high) if abs(high) > 1e-25 else 1.0
            return (0.0, 1.0) if low == 0 and not self.symmetric else (low - margin, high + margin)
        return low, high
