"""Which curves each plot shows, on which panels, and under which words."""

import copy
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vizdask._util.arrays import Array
from vizdask.fields.signals import RunningMean, gaps, running_mean
from vizdask.outputs.plots import Curve, Limits, Panel, Plot
from vizdask.sources.tables import read_columns
from vizdask.tasks.plotting import topics
from vizdask.tasks.plotting.sample_files import Samples
from vizdask.tasks.plotting.specs import PlotStyle, Topic

_MOST_PANELS, _FEW_FREQUENCIES = 4, 40
_START_UP = 0.1  # of a history's time: a spike within it may leave the plot
_SEPARATOR = "  ·  "


class _TimeWords(NamedTuple):
    axis: str
    before_a_time: str
    frequency_unit: str


_TIME_WORDS = {
    "s": _TimeWords("t  [s]", "t =", "Hz"),
    "iteration": _TimeWords("iteration", "iteration", "1 / iteration"),
    "": _TimeWords("t", "t =", "1 / t"),
}


def plot_of(topic: Topic, cases: Sequence[Samples], style: PlotStyle) -> Plot:
    if topic == "-spectrum":
        return _spectra(cases, style)
    if topic == style.view.curve_topic:
        return _last_curves(cases, style)
    tables = [topics.over_time(case, style) for case in cases]
    if style.view.history:
        return _histories(cases, tables, style)
    is_steady = all(len(rows) <= 1 for rows in tables)
    if is_steady and (style.view.along or not style.measured):
        return _side_by_side(cases, tables, style)
    panels = _panels(cases, list(map(_broken, tables)), style, _value_label(style))
    is_main = not style.view.along
    plot = Plot(_title(cases, style), _time_label(cases, tables), panels)
    return _finished(plot, style, with_measured=is_main, is_main=is_main)


def curves_at(cases: Sequence[Samples], steps: Sequence[str], style: PlotStyle) -> list[Panel]:
    """Of a line, a section or a running sum. A case whose step is "" has an empty curve."""
    view, tables = style.view, []
    for case, step in zip(cases, steps, strict=True):
        width = 1 + len(topics.value_columns(style))
        rows = case.at(step, view.curve_topic or "") if step else np.empty((0, 5))
        shown = range(width) if view.domain else [topics.CURVE_COLUMNS.index(view.abscissa), -1]
        rows = rows[:, shown]
        if view.domain and len(rows):  # a flat front adds its all at the first place
            rows = np.insert(rows, 0, [rows[0, 0], *[0] * (width - 1)], axis=0)
        tables.append(rows)
    return _panels(cases, tables, style, _value_label(style))


def plot_of_curves(cases: Sequence[Samples], panels: Sequence[Panel], style: PlotStyle) -> Plot:
    label = _with_units(style.view.abscissa, "m" * style.is_si)
    title = _title(cases, style) + f", summed along {style.view.along}" * bool(style.view.domain)
    return _finished(Plot(title, label, panels), style, with_measured=True, is_main=True)


def _last_curves(cases: Sequence[Samples], style: PlotStyle) -> Plot:
    steps = [next(reversed(case.times), "") for case in cases]
    stamps = [case.stamp(step) for case, step in zip(cases, steps, strict=True)]
    plot = plot_of_curves(cases, curves_at(cases, steps, style), style)
    if len(set(stamps)) == 1:
        return replace(plot, title=_SEPARATOR.join(filter(None, [plot.title, stamps[0]])))
    labels = {c.label: f"{c.label}, {stamp}" for c, stamp in zip(cases, stamps, strict=True)}
    panels = [
        replace(p, curves=[replace(c, label=labels.get(c.label, c.label)) for c in p.curves])
        for p in plot.panels
    ]
    return replace(plot, panels=panels)


def _panels(
    cases: Sequence[Samples], tables: Sequence[Array], style: PlotStyle, label: str
) -> list[Panel]:
    """Each table has the horizontal axis and then the values. Colours tell the cases apart, unless
    named curves need them.
    """
    columns, is_alone = topics.value_columns(style), len(cases) == 1
    if style.names and (is_alone or len(columns) > _MOST_PANELS):
        curves = [
            Curve(
                name + f", {case.label}" * (not is_alone),
                rows[:, 0],
                rows[:, 1 + n],
                "line",
                n,
                dash,
            )
            for dash, (case, rows) in enumerate(zip(cases, tables, strict=True))
            for n, name in enumerate(columns)
        ]
        return [Panel(label, curves)]
    return [
        Panel(
            label if name == "value" and not style.names else f"{name}: {label}",
            [
                _of_case(cases, number, rows[:, 0], rows[:, 1 + n])
                for number, rows in enumerate(tables)
            ],
        )
        for n, name in enumerate(columns)
    ]


def _broken(rows: Array) -> Array:
    """With a row without values in each gap, which no line may cross."""
    after = gaps(rows[:, 0])
    blanks = np.full((len(after), rows.shape[1]), np.nan)
    blanks[:, 0] = (rows[after - 1, 0] + rows[after, 0]) / 2
    return np.insert(rows, after, blanks, axis=0)


def _of_case(cases: Sequence[Samples], number: int, x: Array, y: Array) -> Curve:
    label = cases[number].label * (len(cases) > 1)
    return Curve(label, x, y, "line", *((None, 1) if cases[number].is_baseline else (number, 0)))


def _side_by_side(cases: Sequence[Samples], tables: Sequence[Array], style: PlotStyle) -> Plot:
    """With one step, the cases or the probes stand in a row in place of the times."""
    columns, label = topics.value_columns(style), _value_label(style)
    values = np.array([rows[0, 1:] if len(rows) else [np.nan] * len(columns) for rows in tables])
    if style.names or len(cases) == 1:
        places, names = (
            np.arange(len(columns)),
            columns if columns != ["value"] else [cases[0].label],
        )
        curves = [_of_case(cases, n, places, own) for n, own in enumerate(values)]
        panels = [Panel(label, [replace(curve, style="dots") for curve in curves])]
    else:
        places, names = np.arange(len(cases)), [case.label for case in cases]
        panels = [
            Panel(
                label if name == "value" else f"{name}: {label}", [Curve("", places, own, "dots")]
            )
            for name, own in zip(columns, values.T, strict=True)
        ]
    plot = Plot(_title(cases, style), "", panels, names=names)
    return _finished(plot, style, with_measured=False, is_main=not style.view.along)


def _histories(cases: Sequence[Samples], tables: Sequence[Array], style: PlotStyle) -> Plot:
    panels = _panels(cases, list(map(_broken, tables)), style, _value_label(style))
    plot = Plot(_title(cases, style), _time_label(cases, tables), panels)
    plot = _finished(plot, style, with_measured=True, is_main=True)
    # A logarithmic axis is for residuals, which fall and have no mean to speak of.
    if not style.has_mean or (plot.logs[1] and style.view.mean_from is None):
        return plot
    unit, names = _time_unit(cases, tables), style.names if len(panels) > 1 else [""]
    panels = [_with_means(*each, style, unit) for each in zip(plot.panels, names, strict=True)]
    return replace(plot, panels=panels)


def _with_means(panel: Panel, name: str, style: PlotStyle, unit: str) -> Panel:
    """`name` tells its means from those of other panels, with which it shares the legend."""
    curves, shown = list[Curve](), [np.empty(0)]
    for raw in panel.curves:
        if raw.style != "line" or not (mean := running_mean(raw.x, raw.y, style.view.mean_from)):
            curves.append(raw)
            shown.append(raw.y)
            continue
        owner = ", ".join(filter(None, [name, raw.label]))
        label = ": ".join(filter(None, [owner, _in_words(mean, raw.x[-1], unit)]))
        how = raw.colour, raw.dash + 1, mean.uncertainties
        curves.append(replace(raw, label=raw.label or style.label))
        curves.append(Curve(label, mean.ends, mean.means, "mean", *how))
        shown.append(raw.y[raw.x >= min(mean.start, raw.x[0] + _START_UP * np.ptp(raw.x))])
    limits = None if style.view.yscale == "log" else _around(np.concatenate(shown))
    return Panel(panel.label, curves, panel.limits or limits)


def _in_words(mean: RunningMean, end: float, unit: str) -> str:
    value, error = mean.means[-1], mean.uncertainties[-1]
    span = f"from {_TIME_WORDS[unit].before_a_time} {mean.start:g}"
    span += f" to {mean.ends[-1]:g}" * bool(mean.ends[-1] < end)
    if mean.is_drifting:
        return f"running mean {value:.4g} {span}, still drifting"
    if not error > 1e-9 * abs(value):
        return f"running mean {value:.6g} {span}"
    digits = max(math.floor(math.log10(abs(value) or error)) - math.floor(math.log10(error)), 0) + 2
    return f"running mean {value:#.{digits}g} ± {error:#.2g} {span}".replace(". ", " ")


def _around(values: Array) -> Limits | None:
    values = values[np.isfinite(values)]
    if not len(values) or not (margin := 0.15 * np.ptp(values)):
        return None
    return values.min() - margin, values.max() + margin


def _spectra(cases: Sequence[Samples], style: PlotStyle) -> Plot:
    tables = [topics.spectrum_of(case, style) for case in cases]
    unit = _time_unit(cases, [topics.over_time(case, style) for case in cases])
    has_seconds, title = unit == "s", _title(cases, style)
    spans = [_span(topics.rows_for_spectrum(case, style), unit) for case in cases]
    if len(set(spans)) == 1:
        title = _SEPARATOR.join(filter(None, [title, spans[0]]))
    else:
        cases = list(map(copy.copy, cases))
        for case, span in zip(cases, spans, strict=True):
            case.label += f", {span}" * bool(span)
    units = f"({style.units})²/Hz" if style.units and has_seconds else ""
    label = "PSD" if style.is_vector else f"PSD of {style.label}"
    panels = _panels(cases, tables, style, _with_units(label, units))

    def with_peak(curve: Curve) -> Curve:
        if np.isnan(curve.y).any():
            peak = "no spectrum, as values are missing"
        elif not curve.y.any():
            return curve
        elif highest := curve.y.argmax():
            peak = f"peak at {curve.x[highest]:.3g} ± {curve.x[0] / 2:.2g}" + " Hz" * has_seconds
        else:
            peak = "no peak resolved"  # a drift, or anything too slow, ends up in the first bin
        return replace(curve, label=": ".join(filter(None, [curve.label, peak])))

    if len(panels) == 1:
        panels = [replace(panels[0], curves=list(map(with_peak, panels[0].curves)))]
    frequency = _with_units("frequency", _TIME_WORDS[unit].frequency_unit)
    is_wide = max(map(len, tables)) > _FEW_FREQUENCIES
    return Plot(title, frequency, panels, logs=(is_wide, True))


def _span(rows: Array, unit: str) -> str:
    words = _TIME_WORDS[unit].before_a_time
    return f"{words} {rows[0, 0]:g} to {rows[-1, 0]:g}" if len(rows) else ""


def _finished(plot: Plot, style: PlotStyle, with_measured: bool, is_main: bool) -> Plot:
    """With what the campaign says of the axes. The horizontal one is only the main plot's."""
    view, panels = style.view, [list(panel.curves) for panel in plot.panels]
    for measured in style.measured if with_measured else ():
        x, y = read_columns(measured.file, measured.columns).T
        number = style.names.index(measured.name) if measured.name else 0
        colour = number if measured.name and len(panels) == 1 else None
        curve = Curve(measured.label, measured.offset + measured.scale * x, y, "measured", colour)
        panels[number if len(panels) > 1 else 0].append(curve)
    return replace(
        plot,
        label=view.xlabel if is_main and view.xlabel is not None else plot.label,
        panels=[
            Panel(p.label, own, view.yrange) for p, own in zip(plot.panels, panels, strict=True)
        ],
        logs=(False, view.yscale == "log"),
        is_inverted=style.is_inverted,
    )


def _title(cases: Sequence[Samples], style: PlotStyle) -> str:
    if style.view.title is not None:
        return style.view.title
    return _SEPARATOR.join([cases[0].label] * (len(cases) == 1) + [style.title])


def _value_label(style: PlotStyle) -> str:
    return (
        style.view.ylabel
        if style.view.ylabel is not None
        else _with_units(style.label, style.units)
    )


def _time_label(cases: Sequence[Samples], tables: Sequence[Array]) -> str:
    return _TIME_WORDS[_time_unit(cases, tables)].axis


def _time_unit(cases: Sequence[Samples], tables: Sequence[Array]) -> str:
    """None unless all cases have the same. Only times that are all whole can be iterations."""
    units = set()
    for case, rows in zip(cases, tables, strict=True):
        if (rows[:, 0] % 1).any():
            units.add("s" if case.clock in ("seconds", "either") else "")
        elif len(rows):
            units.add({"seconds": "s", "iterations": "iteration"}.get(case.clock, ""))
    return units.pop() if len(units) == 1 else ""


def _with_units(label: str, units: str) -> str:
    return label + f"  [{units}]" * bool(units)
