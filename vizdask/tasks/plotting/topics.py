"""The columns and rows of each table that a view has."""

from collections.abc import Iterable

import numpy as np

from vizdask._util.arrays import Array
from vizdask.config.campaign import times
from vizdask.fields.signals import RunningMean, running_mean, spectrum, unbroken
from vizdask.tasks.plotting.sample_files import Samples
from vizdask.tasks.plotting.specs import PlotStyle, Topic

CURVE_COLUMNS = ("s", "x", "y", "z", "value")


def value_columns(style: PlotStyle) -> list[str]:
    return list(style.view.probes or ("xyz" if style.is_vector else ["value"]))


def columns_of(topic: Topic, style: PlotStyle) -> list[str]:
    if style.view.line or style.view.section:
        return ["time", *CURVE_COLUMNS]
    if topic == "-mean":
        return ["from", "to", "mean", "uncertainty"]
    first = {"-along": ["time", "position"], "-spectrum": ["frequency"]}.get(topic, ["time"])
    return [*first, *value_columns(style)]


def rows_of(topic: Topic, samples: Samples, style: PlotStyle) -> Iterable[Array]:
    if topic == "-spectrum":
        return [spectrum_of(samples, style)]
    if topic == "-mean":
        mean = mean_of(over_time(samples, style), style)
        if not mean:
            return []
        return [np.array([[mean.start, mean.ends[-1], mean.means[-1], mean.uncertainties[-1]]])]
    if style.view.history:
        return [over_time(samples, style)]
    return samples.blocks("-along" if topic == "-along" else "")


def over_time(samples: Samples, style: PlotStyle) -> Array:
    """Rows of a time and its values."""
    rows = np.concatenate([np.empty((0, 1 + len(value_columns(style)))), *samples.blocks("")])
    return rows[times.within(rows[:, 0].tolist(), style.span)] if style.span else rows


def mean_of(rows: Array, style: PlotStyle) -> RunningMean | None:
    return running_mean(rows[:, 0], rows[:, 1], style.view.mean_from)


def spectrum_of(samples: Samples, style: PlotStyle) -> Array:
    rows = rows_for_spectrum(samples, style)
    return spectrum(rows[:, 0], rows[:, 1:])


def rows_for_spectrum(samples: Samples, style: PlotStyle) -> Array:
    """A stretch without a gap. That of a history is the span of its mean."""
    rows = over_time(samples, style)
    rows = rows[np.isfinite(rows[:, 1:]).any(axis=1)]
    if style.view.history and (mean := mean_of(rows, style)):
        first, end = rows[:, 0].searchsorted(mean.start), (rows[:, 0] <= mean.ends[-1]).sum()
        return rows[first:end]
    return rows[unbroken(rows[:, 0])]
