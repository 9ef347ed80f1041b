"""Choosing time steps, and pairing them with a baseline's."""

import bisect
import itertools
import math
import statistics
from collections.abc import Sequence

from vizdask.config.campaign.schema import Pairing, Times

# Solvers add up time steps in floating point: 0.30000000000000004 is 0.3.
_SAME_TIME = 1e-9
_LONE_START_GAPS = 10
_EVEN = 0.1  # a solver that does not adjust its step to the write times misses them a little
_FEW_INTERVALS, _RANDOM = 20, 0.15  # the second is the usual change from one to the next


def choose(times: Sequence[float], wanted: Times) -> list[int]:
    """Indices of the wanted steps among the rising `times`, before `last` keeps only some."""
    inside = list(range(len(times))[within(times, wanted)])
    return inside[:: -wanted.every][::-1] if wanted.last else inside[:: wanted.every]


def within(times: Sequence[float], wanted: Times) -> slice:
    """Those of the rising `times` that `from`, `after` and `to` allow."""

    def ordered(low: float | None, high: float | None) -> bool:
        return low is None or high is None or low <= high or _same(low, high)

    def has_begun(time: float) -> bool:
        return ordered(wanted.start, time) and (
            wanted.after is None or not ordered(time, wanted.after)
        )

    first = bisect.bisect(times, False, key=has_begun)
    return slice(first, bisect.bisect(times, False, key=lambda time: not ordered(time, wanted.end)))


def pair(time: float, index: int, baseline: Sequence[float], rule: Pairing) -> int | None:
    """Which baseline step goes with a case's step, given by its time and its index in the case."""
    if len(baseline) == 1:
        return 0
    if rule == "index":
        return index if index < len(baseline) else None
    after = bisect.bisect_left(baseline, time)
    around = range(max(after - 1, 0), min(after + 1, len(baseline)))
    nearest = min(around, key=lambda i: abs(baseline[i] - time))
    return nearest if rule == "nearest" or _same(baseline[nearest], time) else None


def find(times: Sequence[float], wanted: float) -> int | None:
    return next((index for index, time in enumerate(times) if _same(time, wanted)), None)


def weights(times: Sequence[float]) -> list[float]:
    """The time that each step stands for, in shortest intervals: from halfway to the step before
    to halfway to the next. The ends reach out by half an interval, so even steps all weigh 1.
    """
    gaps = [later - earlier for earlier, later in itertools.pairwise(times)]
    for number, usual in holes(times).items():
        gaps[number] = usual
    shortest = min(gaps, default=1.0)
    around = itertools.pairwise([shortest, *gaps, shortest])
    return [round((before + after) / (2 * shortest), 6) for before, after in around]


def holes(times: Sequence[float]) -> dict[int, float]:
    """The gaps in even output where steps are missing, by number, each with the usual interval."""
    gaps = [later - earlier for earlier, later in itertools.pairwise(times)]
    alike = [False, *(_is_even(*pair) for pair in itertools.pairwise(gaps)), False]
    found = dict[int, float]()
    for is_even, run in itertools.groupby(range(len(gaps)), lambda n: alike[n] or alike[n + 1]):
        if not is_even:
            odd = {number: gaps[number] for number in run}
            beside = [gaps[n] for n in (min(odd) - 1, max(odd) + 1) if 0 <= n < len(gaps)]
            found |= _holes_among(odd, beside)
    # Among many random intervals, a few are even by chance.
    return {} if found and _are_random([g for n, g in enumerate(gaps) if n not in found]) else found


def _holes_among(odd: dict[int, float], beside: Sequence[float]) -> dict[int, float]:
    """Of gaps in a row that each differ from the next, and the even intervals on either side."""
    usual = beside or [min(odd.values())]
    unusual = {n for n, gap in odd.items() if not any(_is_even(gap, each) for each in usual)}
    # A solver writes out of turn when it is stopped, and catches up after its restart.
    short = {n for n in unusual if odd[n] < min(usual)}
    long = unusual - short
    # Intervals that keep changing, or that no even steps stand beside, may well be adaptive.
    if any({n + 1, n + 2} <= run for run in (long, short) for n in run):
        return {}
    least = 2 if beside and not any(n + 1 in unusual for n in unusual) else 3
    are_holes = all(odd[n] >= (least - 2 * _EVEN) * max(usual) for n in long)
    return dict.fromkeys(long, min(usual)) if are_holes else {}


def _are_random(gaps: Sequence[float]) -> bool:
    changes = [abs(later - earlier) / later for earlier, later in itertools.pairwise(gaps)]
    return len(gaps) > _FEW_INTERVALS and statistics.median(changes) > _RANDOM


def _is_even(gap: float, other: float) -> bool:
    return math.isclose(gap, other, rel_tol=_EVEN)


def starts_late(times: Sequence[float]) -> bool:
    """Whether the start conditions stand alone, long before the results, as a purge leaves them."""
    gaps = [later - earlier for earlier, later in itertools.pairwise(times)]
    return len(gaps) > 1 and times[0] == 0 and gaps[0] > _LONE_START_GAPS * max(gaps[1:])


def labels(times: Sequence[float]) -> list[str]:
    """The times as text with equal decimals, so that a time stamp does not jump about."""
    gap = min((later - earlier for earlier, later in itertools.pairwise(times)), default=0)
    for decimals in range(10):
        # Three digits of the shortest step are enough to tell the times apart.
        if gap * 10**decimals >= 100 or all(_same(round(t, decimals), t) for t in times):
            return [f"{time:.{decimals}f}" for time in times]
    return [f"{time:.9g}" for time in times]


def _same(one: float, other: float) -> bool:
    return math.isclose(one, other, rel_tol=_SAME_TIME)
