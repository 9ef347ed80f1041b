"""Leaving out the steps of an earlier solution that lie beside a later one.

Values tell whether two copies are one solution, since reconstructing and copying change the times
of files. Those times tell which of two solutions is the later, and which steps it has written.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import combinations

from vizdask.sources.openfoam.layout.comparing import FieldName, compare
from vizdask.sources.openfoam.layout.layouts import Layout
from vizdask.sources.openfoam.layout.listing import field_names
from vizdask.sources.remarks import remark

_Fields = Callable[[Layout, float], set[FieldName]]
_ADVICE = "If they are two solutions, remove one or choose with 'times'."


def latest_solution(layouts: Sequence[Layout]) -> list[Layout]:
    kept, fields = list(layouts), partial(_fields, drawable={})
    for one, other in combinations(range(len(kept)), 2):
        if set(kept[one].solved).isdisjoint(kept[other].solved):
            _remark_if_doubtful(kept[one], kept[other], fields)
            continue
        for new, old in ((one, other), (other, one)):
            kept[new], kept[old] = _settle(kept[new], kept[old], fields)
    return [now for now, was in zip(kept, layouts, strict=True) if now.times or not was.times]


def _settle(new: Layout, old: Layout, fields: _Fields) -> tuple[Layout, Layout]:
    """Both, without what is outdated by the steps at which `new` has the newer files."""
    shared = sorted(set(new.solved).intersection(old.solved))
    telling = _telling(new, old, shared[:1] + shared[-1:], fields)
    written = {time: _written(new, time, telling) for time in shared}
    newer = [t for t in shared if (written[t], new.ranks) > (_written(old, t, telling), old.ranks)]
    # In this order, what a later run wrote follows what was copied, whichever steps those are.
    newer = sorted(filter(written.get, newer), key=written.__getitem__)
    if not newer:
        return new, old
    at = cache(lambda time: compare(new, old, time, telling))
    ends = [at(newer[0]), at(newer[-1])]
    if not any(end.differing for end in ends):
        if not any(end.too_large and not end.agreeing for end in ends):
            return new, old
        cause = "the copies are too large to compare, so the times of their files decide"
        if new.solved == old.solved[-1:] != old.solved:
            _say(new, f"{cause}. The one that is {new.words} is taken for a copy of the last step.")
            return new, old
        return new, _without_twins(new, old, newer, cause, fields)
    if not ends[0].differing:
        newer = newer[bisect_left(newer, True, key=lambda time: bool(at(time).differing)) :]
    start = newer[0]
    cause = (
        f"{at(start).differing[0]} differs between its copies at {new.names[start]}, "
        f"where the one that is {new.words} is newer"
    )
    if all(end.agreeing for end in ends if end.differing):  # an edit: solving changes every field
        return new, _without_twins(new, old, newer, cause, fields)
    stale = (t for t in new.solved if t > start and 0 < _written(new, t, telling) < written[start])
    restart = _restart(new, old, start)
    overtaken = (
        t for t in old.names if t > restart and _written(old, t, telling) <= written[start]
    )
    new, old = _without(new, stale, cause), _without(old, {*overtaken, *newer}, cause)
    if earlier := [time for time in old.solved if time < start]:
        _say(
            new,
            f"kept from before the copies differ: {_span(old, earlier)}, {old.words}. {_ADVICE}",
        )
    return new, old


def _telling(one: Layout, other: Layout, times: list[float], fields: _Fields) -> list[FieldName]:
    """Those with start conditions, if any have them: the others may be derived at any time."""
    common = {name for time in times for name in fields(one, time) & fields(other, time)}
    started = {name for layout in (one, other) if 0 in layout.names for name in fields(layout, 0)}
    return sorted(common & started or common)


def _restart(new: Layout, old: Layout, start: float) -> float:
    """The last step of the old copy that may lead up to the new one's first differing step."""
    # A run cannot have been restarted from a step that its own copy lacks. But if its copy begins
    # with the differing step, that may be a step of the old run which was edited to go on from.
    steps = old.solved if start == new.solved[0] else set(old.solved).intersection(new.solved)
    return max((time for time in steps if time < start), default=-math.inf)


def _without_twins(
    new: Layout, old: Layout, times: list[float], cause: str, fields: _Fields
) -> Layout:
    """The old copy without those steps that the new one can stand in for, so that none is lost."""
    whole = {time for time in times if fields(new, time) >= fields(old, time)}
    if partly := set(times) - whole:
        lack = f"{_span(new, partly)}, {new.words}"
        _say(new, f"{cause}. Fields are missing from {lack}, so the older copy may be drawn.")
    old = _without(old, whole, cause)
    if later := [time for time in old.solved if time > min(times) and time not in times]:
        _say(new, f"kept without comparing: {_span(old, later)}, {old.words}. {_ADVICE}")
    return old


def _without(layout: Layout, times: Iterable[float], cause: str) -> Layout:
    if not (outdated := set(times)):
        return layout
    _say(layout, f"{cause}. Left out as outdated: {_span(layout, outdated)}, {layout.words}.")
    return replace(
        layout, times={n: s for n, s in layout.times.items() if float(n) not in outdated}
    )


def _remark_if_doubtful(one: Layout, other: Layout, fields: _Fields) -> None:
    for new, old in ((one, other), (other, one)) if one.solved and other.solved else ():
        first, last = new.solved[0], old.solved[-1]
        began = _written(new, first, fields(new, first))
        if last > first and _written(old, last, fields(old, last)) < began:
            _say(
                new,
                f"step {old.names[last]}, {old.words}, is older than step {new.names[first]}, "
                f"{new.words}. The copies share no step to compare, so both are drawn. {_ADVICE}",
            )
            return


def _say(layout: Layout, words: str) -> None:
    remark(f"{layout.case}: {words}")


def _span(layout: Layout, times: Iterable[float]) -> str:
    first, *others = (layout.names[time] for time in sorted(times))
    return f"{len(others) + 1} steps from {first} to {others[-1]}" if others else f"step {first}"


def _fields(layout: Layout, time: float, drawable: dict[str, bool]) -> set[FieldName]:
    step = layout.names[time]
    return {(r, name) for r in layout.meshes for name in field_names(layout, r, step, drawable)}


def _written(layout: Layout, time: float, fields: Iterable[FieldName]) -> int:
    files = (layout.field(region, layout.names[time], name).file(0) for region, name in fields)
    return max((file.written() for file in files), default=0)
