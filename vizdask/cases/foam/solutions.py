"""Leaving out the steps of an earlier solution that lie beside a later one.

Values tell whether two copies are one solution, since reconstructing and copying change the times
of files. Those times only tell which of two solutions is the later.
"""

import math
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import combinations

from vizdask.cases.foam.comparing import compare
from vizdask.cases.foam.layouts import Layout
from vizdask.cases.foam.listing import field_names
from vizdask.cases.foam.parser import existing
from vizdask.cases.remarks import remark
from vizdask.files import stamp

_Field = tuple[str, str]  # its region and its name


def latest_solution(layouts: Sequence[Layout]) -> list[Layout]:
    kept, drawable = list(layouts), dict[str, bool]()
    for one, other in combinations(range(len(kept)), 2):
        if kept[one].solved and kept[other].solved:
            kept[one], kept[other] = _settle(kept[one], kept[other], drawable)
    return [now for now, was in zip(kept, layouts, strict=True) if now.times or not was.times]


def _settle(one: Layout, other: Layout, drawable: dict[str, bool]) -> tuple[Layout, Layout]:
    """Both, without the steps that are outdated."""
    shared = sorted(set(one.solved).intersection(other.solved))
    if not shared:
        _remark_if_doubtful(one, other, drawable)
        return one, other
    agreement = cache(lambda time: compare(one, other, time, drawable))

    def differing(time: float) -> list[_Field]:
        return [field for field, agrees in agreement(time).items() if not agrees]

    # A run rewrites steps in a row, so the last at which each copy is the newer is telling.
    tracer = list(agreement(shared[0]) or agreement(shared[-1]))[:1]
    lasts = {_written(one, t, tracer) > _written(other, t, tracer): t for t in shared}
    time = next(filter(differing, sorted({shared[0], *lasts.values()})), None)
    if time is None:
        return one, other
    fields, place = differing(time), shared.index(time)
    start = bisect_left(shared, True, hi=place, key=lambda t: bool(differing(t)))
    end = bisect_left(shared, True, lo=place, key=lambda t: not differing(t))
    is_newer = _written(one, time, fields) > _written(other, time, fields)
    new, old = (one, other) if is_newer else (other, one)
    cause = (
        f"{fields[0][1]} differs between its copies at {new.names[time]}, "
        f"where the one that is {new.words} is newer"
    )
    if end - start == len(fields) == 1 and (len(agreement(time)) > 1 or end < len(shared)):
        # One field was edited, which leaves the other steps as good as they were.
        if _fields(new, time, drawable) >= _fields(old, time, drawable):
            old = _without(old, [time], cause)
        else:
            remark(f"{new.stores[0].case}: {cause} but lacks fields, so the other may be drawn.")
    else:
        restart = shared[start - 1] if start else -math.inf
        old = _without(old, (t for t in old.names if t > restart), cause)
        if end < len(shared) and _written(new, shared[end], fields) < _written(new, time, fields):
            # The later run has not come as far as the earlier one, whose steps it writes over.
            new = _without(new, (t for t in new.names if t > shared[end - 1]), cause)
    return (new, old) if is_newer else (old, new)


def _without(layout: Layout, times: Iterable[float], cause: str) -> Layout:
    names = [layout.names[time] for time in times]
    span = f"step {names[0]}" if len(names) == 1 else f"steps {names[0]} to {names[-1]}"
    remark(f"{layout.stores[0].case}: {cause}. Left out as outdated: {span}, {layout.words}.")
    outdated = set(names)
    return replace(layout, times={n: s for n, s in layout.times.items() if n not in outdated})


def _remark_if_doubtful(one: Layout, other: Layout, drawable: dict[str, bool]) -> None:
    for new, old in ((one, other), (other, one)):
        first, last = new.solved[0], old.solved[-1]
        began = _written(new, first, _fields(new, first, drawable))
        if last > first and _written(old, last, _fields(old, last, drawable)) < began:
            remark(
                f"{new.stores[0].case}: step {old.names[last]}, {old.words}, is older than step "
                f"{new.names[first]}, {new.words}. The copies share no step to compare, so both "
                "are drawn. If they are two solutions, remove one or choose with 'times'."
            )
            return


def _fields(layout: Layout, time: float, drawable: dict[str, bool]) -> set[_Field]:
    step = layout.names[time]
    return {(r, name) for r in layout.meshes for name in field_names(layout, r, step, drawable)}


def _written(layout: Layout, time: float, fields: Iterable[_Field]) -> int:
    files = (layout.field(region, layout.names[time], name).file(0) for region, name in fields)
    return max((found[1] for file in files if (found := stamp(existing(file.path)))), default=0)
