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
    ranks = {zone.number: zone.number for zone in static}
    for number, strand in strands.items():
        own, first = sorted(strand), next(iter(strand.values()))
        for zones in strand.values():
            ranks |= {z.number: first[min(n, len(first) - 1)].number for n, z in enumerate(zones)}
        # Between two of its own times, a strand keeps showing the earlier.
        for step in range(bisect_left(times, own[0]), bisect_right(times, own[-1])):
            latest = own[bisect_right(own, times[step]) - 1]
            if number > STATIC or latest == times[step]:
                shown[step] += strand[latest]
    # Each step has its zones in the order in which the file first gives them.
    shown = [sorted(zones, key=lambda zone: ranks[zone.number]) for zones in shown]
    if len(shown) > 1:  # their titles often hold the time
        return Steps(times, shown, [f"zone{place}" for place in range(max(map(len, shown)))])
    return Steps(times, shown, [zone.title or f"zone{zone.number:05}" for zone in shown[0]])
