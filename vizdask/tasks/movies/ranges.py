"""Colour ranges: each chunk of frames is measured, and one task merges what they found."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from vizdask._util.files import read_json, write_json
from vizdask.clusters.worker.slot import Context
from vizdask.errors import InputError
from vizdask.render.colour.quantiles import QuantileSketch
from vizdask.tasks.work import Cached, Work

FORMAT_VERSION = 1
RANGES_FILE = "ranges.json"
RANGE_FACTS = ("range", "delta_range")  # what the event log calls the legends' limits

Limits = tuple[float, float]

_ROUNDING = 3e-7  # of single precision: a smaller spread is noise
_LOG_DECADES = 4  # below the greatest value, if the values reach 0


@dataclass(frozen=True)
class ColourRange:
    fixed: Limits | None
    percentiles: Limits = (0, 100)
    symmetric: bool = False
    log: bool = False

    @property
    def by_pixel(self) -> bool:
        """Percentiles need every pixel; extremes need only the shape's corners."""
        return not self.fixed and self.percentiles != (0, 100)

    def of(self, sketch: QuantileSketch) -> Limits:
        if self.fixed:
            return self.fixed
        low, high = map(sketch.percentile, self.percentiles)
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


@dataclass(frozen=True)
class Measurement(Cached):
    """Work that writes a sketch of the values under each legend."""

    def write(self, sketches: Sequence[QuantileSketch], complete: bool) -> None:
        """`complete` is false if a step could not be read."""
        write_json(self.target, {"sketches": list(map(vars, sketches)), "complete": complete})

    @staticmethod
    def is_done(target: Path) -> bool:
        found = read_json(target)
        return isinstance(found, dict) and found["complete"]


@dataclass(frozen=True)
class Ranges:
    """A movie's, one for each legend. They lie beside its receipts, since its keys need them."""

    legends: tuple[ColourRange, ...]
    path: Path
    key: str  # of the legends, and of all the frames that share them
    widens: bool = False  # the limits that are there stand for frames that are not measured

    @property
    def are_fixed(self) -> bool:
        return all(legend.fixed for legend in self.legends)

    def settled(self, in_full: bool = False) -> tuple[Limits, ...] | None:
        """None until they have been merged; with `in_full`, also if a step could not be read."""
        if self.are_fixed:
            return tuple(legend.fixed for legend in self.legends if legend.fixed)
        found = read_json(self.path)
        if not isinstance(found, dict) or found["key"] != self.key or in_full > found["complete"]:
            return None
        return tuple((low, high) for low, high in found["limits"])

    def facts(self, limits: Sequence[Limits]) -> dict[str, Limits]:
        """For the event log: those of the first legend, and of a comparison's delta."""
        has_delta = any(legend.symmetric for legend in self.legends[1:])
        return dict(zip(RANGE_FACTS[: 1 + has_delta], limits, strict=False))

    def needed(self) -> tuple[Limits, ...]:
        if (limits := self.settled()) is None:
            raise InputError(f"{self.path} was removed during the run. Run again.")
        return limits


def last_limits(path: Path) -> list[Limits]:
    """Those that were merged last, of whichever frames."""
    found = read_json(path)
    return [(low, high) for low, high in found["limits"]] if isinstance(found, dict) else []


@dataclass(frozen=True)
class MergeRanges(Work):
    ENTRY = "vizdask.tasks.movies.ranges:merge_ranges"
    ranges: Ranges
    measured: tuple[Path, ...]


def merge_ranges(work: MergeRanges, context: Context) -> None:
    parts, ranges = [read_json(path) for path in work.measured], work.ranges
    if None in parts:
        raise InputError(f"{work.measured[parts.index(None)]} was removed in the run. Run again.")
    limits = [
        legend.of(QuantileSketch.merged(QuantileSketch(**p["sketches"][number]) for p in parts))
        for number, legend in enumerate(ranges.legends)
    ]
    if ranges.widens and len(earlier := last_limits(ranges.path)) == len(limits):
        limits = [(min(a[0], b[0]), max(a[1], b[1])) for a, b in zip(earlier, limits, strict=True)]
    facts = {"key": ranges.key, "limits": limits, "complete": all(p["complete"] for p in parts)}
    write_json(ranges.path, {"version": FORMAT_VERSION, **facts})
