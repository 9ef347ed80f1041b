"""Which zones are shown at each time, and what they are called."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache

from vizdask.sources.vtk.formats.tecplot.zones import STATIC, TecplotFile, Zone


@dataclass(frozen=True)
class Steps:
    times: list[float]
    zones: list[list[Zone]]  # for each time, or for the only step of a file without times
    names: list[str]  # for each place in a step


@lru_cache(maxsize=16)
def steps_of(file: TecplotFile) -> Steps:
    has_strands = any(zone.strand != STATIC for zone in file.zones if zone.time is not None)
    static: list[Zone] = []
    strands: dict[int, dict[float, list[Zone]]] = defaultdict(lambda: defaultdict(list))
    for zone in file.zones:
        if zone.time is None or (has_strands and zone.strand == STATIC):
            static.append(zone)
        else:
            strands[zone.strand][zone.time].append(zone)
    times = sorted({time for strand in strands.values() for time in strand})
    shown = [list(static) for _ in range(max(len(times), 1))]
    for number, strand in sorted(strands.items()):
        own = sorted(strand)
        # Between two of its own times, a strand keeps showing the earlier.
        for step in range(bisect_left(times, own[0]), bisect_right(times, own[-1])):
            latest = own[bisect_right(own, times[step]) - 1]
            if number > STATIC or latest == times[step]:
                shown[step] += strand[latest]
    return Steps(times, shown, _names(shown))


def _names(shown: list[list[Zone]]) -> list[str]:
    """A title that changes from step to step, as when it holds the time, names nothing."""
    names = []
    for place in range(max(map(len, shown))):
        titles = {zones[place].title for zones in shown if place < len(zones)}
        title = titles.pop() if len(titles) == 1 else ""
        names.append(title or (f"zone{place}" if len(shown) > 1 else f"zone{place:05}"))
    return names
