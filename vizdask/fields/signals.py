"""Statistics of a value over time, whose steps may be uneven."""

from typing import NamedTuple

import numpy as np

from vizdask._util.arrays import Array
from vizdask.config.campaign.times import starts_late

FEWEST_SAMPLES = 8

_SHORTEST_SEGMENT, _SEGMENTS = 64, 4  # end to end; with their overlap there are seven
_MOST_RESAMPLED = 4  # times the samples, which a long gap would exceed
_BATCHES, _STUDENT = 10, 2.262  # for 95%
_STRETCHES = 200


class RunningMean(NamedTuple):
    start: float
    ends: Array
    means: Array  # from the start to each end
    uncertainties: Array  # half of the 95% interval; NaN while there are too few samples


def spectrum(times: Array, signals: Array) -> Array:
    """Rows of a frequency and each signal's power density, by Welch's method. None if too short."""
    from matplotlib import mlab

    if len(times) > 2 and starts_late(times.tolist()):
        times, signals = times[1:], signals[1:]
    if len(times) < FEWEST_SAMPLES:
        return np.empty((0, 1 + signals.shape[1]))
    count = min(round(np.ptp(times) / np.median(np.diff(times))) + 1, _MOST_RESAMPLED * len(times))
    even, interval = np.linspace(times[0], times[-1], count, retstep=True)
    length = min(max(count // _SEGMENTS, _SHORTEST_SEGMENT), count)
    skipped = (count - length) % (length - length // 2)  # the segments end with the signal
    columns = [np.fft.rfftfreq(length, interval)]
    for signal in signals.T:
        if (is_known := np.isfinite(signal)).sum() < FEWEST_SAMPLES:
            columns.append(np.full(len(columns[0]), np.nan))
            continue
        values = np.interp(even[skipped:], times[is_known], signal[is_known])
        density, _ = mlab.psd(values, length, 1 / interval, "mean", noverlap=length // 2)
        columns.append(np.asarray(density))
    return np.column_stack(columns)[1:]


def running_mean(times: Array, values: Array, start: float | None) -> RunningMean | None:
    """Weighted by time. Its uncertainty comes from the scatter of the means of equal batches."""
    times, values = times[np.isfinite(values)], values[np.isfinite(values)]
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
    return RunningMean(float(start), ends, batches.mean(axis=0), scatter)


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
