"""Statistics of a value over time, whose steps may be uneven."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from vizdask._util.arrays import Array
from vizdask.config.campaign.times import holes, starts_late

FEWEST_SAMPLES = 8

_SHORTEST_SEGMENT, _SEGMENTS = 64, 4  # end to end; with their overlap there are seven or eight
_MOST_RESAMPLED = 4  # times the samples, which very uneven steps would exceed
_BATCHES, _STUDENT = 10, 2.262  # for 95%
_STRETCHES = 200
_GAP = 2.5  # usual intervals: a line may cross one missing step
# Ten independent batches pass either of these once in a hundred times.
_TREND, _SMOOTHNESS = 0.765, 0.752  # their correlation with time, and von Neumann's ratio
_LEAST_DRIFT, _BEAT = 1e-4, 0.4  # of the mean, and of the signal's standard deviation


class RunningMean(NamedTuple):
    start: float
    ends: Array
    means: Array  # from the start to each end
    uncertainties: Array  # half of the 95% interval; NaN while there are too few samples
    is_drifting: bool  # it then has no uncertainties


def gaps(times: Array) -> Array:
    """The indices of the steps that follow several missing ones."""
    usuals = holes(times.tolist())
    found = {n for n, usual in usuals.items() if times[n + 1] - times[n] > _GAP * usual}
    if starts_late(times.tolist()):
        found.add(0)
    return np.array([n + 1 for n in sorted(found)], int)


def unbroken(times: Array, start: float | None = None) -> slice:
    """The last stretch without a gap that has at least half as many steps as the longest.

    Only the steps from `start` on count, and it begins with the step before, if it has one.
    """
    first = 0 if start is None else max(int(times.searchsorted(start, "right")) - 1, 0)
    edges = [first, *(int(n) for n in gaps(times) if n > first), len(times)]
    longest = np.diff(edges).max()
    least = max(longest / 2, min(longest, FEWEST_SAMPLES))
    return [slice(*ends) for ends in itertools.pairwise(edges) if ends[1] - ends[0] >= least][-1]


def spectrum(times: Array, signals: Array) -> Array:
    """Rows of a frequency and each signal's power density, by Welch's method. None if too short.

    The times must have no gap. A signal that lacks two values in a row gets NaN.
    """
    if len(times) < FEWEST_SAMPLES:
        return np.empty((0, 1 + signals.shape[1]))
    count = min(round(np.ptp(times) / np.median(np.diff(times))) + 1, _MOST_RESAMPLED * len(times))
    even, interval = np.linspace(times[0], times[-1], count, retstep=True)
    length = min(max(count // _SEGMENTS, _SHORTEST_SEGMENT), count)
    hops = math.ceil((count - length) / (length - length // 2))
    segments = np.linspace(0, count - length, hops + 1).round().astype(int)[:, None]
    segments, window = segments + np.arange(length), np.hanning(length + 1)[:-1]
    columns = [np.fft.rfftfreq(length, interval)]
    for signal in signals.T:
        is_known = np.isfinite(signal)
        if is_known.sum() < FEWEST_SAMPLES or not (is_known[1:] | is_known[:-1]).all():
            columns.append(np.full(len(columns[0]), np.nan))
            continue
        values = np.interp(even, times[is_known], signal[is_known])[segments]
        waves = np.fft.rfft(window * (values - values.mean(axis=1, keepdims=True)))
        density = np.mean(abs(waves) ** 2, axis=0) * interval / np.sum(window**2)
        density[1 : (length + 1) // 2] *= 2  # these stand for their negative frequencies too
        columns.append(density)
    return np.column_stack(columns)[1:]


def running_mean(times: Array, values: Array, start: float | None) -> RunningMean | None:
    """Weighted by time. Its uncertainty comes from the scatter of the means of equal batches."""
    times, values = times[np.isfinite(values)], values[np.isfinite(values)]
    stretch = unbroken(times, start)
    times, values = times[stretch], values[stretch]
    if len(times) < 2 or (start is not None and start >= times[-1]):
        return None
    start = _settled_from(times, values) if start is None else max(start, times[0])
    # A spike at the start may be so large that it would swamp the sums.
    first = max(times.searchsorted(start, "right") - 1, 0)
    times, values = times[first:], values[first:]
    ends = np.linspace(start, times[-1], _STRETCHES + 1)[1:]
    batches = _means(times, values, np.linspace(start, ends, _BATCHES + 1))
    scatter = _STUDENT * batches.std(axis=0, ddof=1) / np.sqrt(_BATCHES)
    scatter[times.searchsorted(ends, "right") < _BATCHES] = np.nan
    is_drifting = len(times) >= _BATCHES and _drifts(batches[:, -1], values[1:].std())
    if is_drifting:
        scatter[:] = np.nan
    return RunningMean(float(start), ends, batches.mean(axis=0), scatter, is_drifting)


def _drifts(batches: Array, deviation: float) -> bool:
    """Whether these means have a trend, or follow a slow curve, in place of scattering."""
    # A steady oscillation beats against the batches, which moves their means slowly but little.
    if np.ptp(batches) <= max(_LEAST_DRIFT * abs(batches.mean()), _BEAT * deviation):
        return False
    off = (batches - batches.mean()) / np.ptp(batches)
    trend = np.corrcoef(np.arange(len(off)), off)[0, 1]
    return bool(abs(trend) > _TREND or np.sum(np.diff(off) ** 2) < _SMOOTHNESS * np.sum(off**2))


def _settled_from(times: Array, values: Array) -> float:
    """Within the first half: the time from which the mean has the least standard error (MSER)."""
    count = min(_STRETCHES, len(times) - 1)
    edges = np.linspace(times[0], times[-1], count + 1)
    off = values[::-1] - values[-1]  # backwards, so that a spike at the start spoils no other sum
    lengths = np.arange(1, count + 1)
    mean, square = (_means(-times[::-1], v, -edges[::-1]).cumsum() / lengths for v in (off, off**2))
    errors = ((square - mean**2) / lengths)[::-1][: count // 2 + 1]
    return float(times[min(times.searchsorted(edges[np.argmin(errors)]), len(times) - 2)])


def _means(times: Array, values: Array, edges: Array) -> Array:
    """Between these times, of the line through the samples."""
    areas = np.append(0, np.cumsum(np.diff(times) * (values[1:] + values[:-1]) / 2))
    before = (times.searchsorted(edges, "right") - 1).clip(0)
    rest = (edges - times[before]) * (values[before] + np.interp(edges, times, values)) / 2
    return np.asarray(np.diff(areas[before] + rest, axis=0) / np.diff(edges, axis=0))
