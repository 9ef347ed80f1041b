"""The columns and rows of each table that a view has."""

from collections.abc import Iterable

import numpy as np

from vizdask._util.arrays import Array
from vizdask.config.campaign import times
from vizdask.fields.signals import RunningMean, running_mean, spectrum, unbroken
from vizdask.tasks.plotting.sample_files import Samples, aligned
from vizdask.tasks.plotting.specs import PlotStyle, Topic

CURVE_COLUMNS = ("s", "x", "y", "z", "value")
_MEAN_COLUMNS = ("from", "to", "mean", "uncertainty")


def value_columns(style: PlotStyle) -> list[str]:
    return list(style.names or ("xyz" if style.is_vector else ["value"]))


def columns_of(topic: Topic, style: PlotStyle) -> list[str]:
    if style.view.line or style.view.section:
        return ["time", *CURVE_COLUMNS]
    if topic == "-mean":
        starts = [f"{name}_" for name in style.names] or [""]
        return [start + word for start in starts for word in _MEAN_COLUMNS]
    first = {"-along": ["time", "position"], "-spectrum": ["frequency"]}.get(topic, ["time"])
    return [*first, *value_columns(style)]


def rows_of(topic: Topic, samples: Samples, style: PlotStyle) -> Iterable[Array]:
    if topic == "-spectrum":
        return [spectrum_of(samples, style)]
    if topic == "-mean":
        means = _means(over_time(samples, style), style)
        cells = [
            [m.start, m.ends[-1], m.means[-1], m.uncertainties[-1]] if m else [np.nan] * 4
            for m in means
        ]
        return [np.reshape(cells, (1, -1))] if any(means) else []
    if style.view.history:
        return [over_time(samples, style)]
    return samples.blocks("-along" if topic == "-along" else "")


def over_time(samples: Samples, style: PlotStyle) -> Array:
    """Rows of a time and its values."""
    if not style.span:
        return np.concatenate([np.empty((0, 1 + len(value_columns(style)))), *samples.blocks("")])
    (rows,) = samples.blocks("")
    rows = rows[times.within(rows[:, 0].tolist(), style.span)]
    return aligned(rows, samples.columns(), style.names) if style.names else rows


def _means(rows: Array, style: PlotStyle) -> list[RunningMean | None]:
    return [running_mean(rows[:, 0], values, style.view.mean_from) for values in rows.T[1:]]


def spectrum_of(samples: Samples, style: PlotStyle) -> Array:
    rows = rows_for_spectrum(samples, style)
    return spectrum(rows[:, 0], rows[:, 1:])


def rows_for_spectrum(samples: Samples, style: PlotStyle) -> Array:
    """A stretch without a gap. That of a history is the span of its mean.

    Of several curves, those with the most values count, and of these the last to settle.
    """
    rows = over_time(samples, style)
    rows = rows[np.isfinite(rows[:, 1:]).any(axis=1)]
    counts = np.isfinite(rows[:, 1:]).sum(axis=0)
    means = _means(rows[:, np.append(True, counts == counts.max())], style) if style.span else []
    if mean := max(filter(None, means), key=lambda mean: mean.start, default=None):
        first, end = rows[:, 0].searchsorted(mean.start), (rows[:, 0] <= mean.ends[-1]).sum()
        return rows[first:end]
    return rows[unbroken(rows[:, 0])]
