"""Curves that change with time, as the frames of a movie."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from vizdask.clusters.worker.slot import Context
from vizdask.errors import InputError, StepGoneError
from vizdask.outputs.plots import PlotFrames
from vizdask.render.colour.quantiles import QuantileSketch
from vizdask.tasks.movies.chunks import Frame
from vizdask.tasks.movies.frame_loop import FrameWriter, draw_frames
from vizdask.tasks.movies.ranges import Limits
from vizdask.tasks.plotting.layouts import curves_at, plot_of_curves
from vizdask.tasks.plotting.sample_files import Samples
from vizdask.tasks.plotting.specs import DrawPlot, MeasurePlot

_MARGIN = 0.05


def measure(work: MeasurePlot, context: Context) -> None:
    cases = list(map(Samples, work.cases))
    shown = [curves_at(cases, _known(cases, frame), work.style) for frame in work.frames]
    shown.append(list(plot_of_curves(cases, shown[0], work.style).panels))  # with measured data
    axes = [[c.y for panel in panels for c in panel.curves] for panels in zip(*shown, strict=True)]
    if work.style.view.yscale == "log":
        axes = [[values[values > 0] for values in each] for each in axes]
    axes.append([curve.x for panels in shown for curve in panels[0].curves])
    sketches = [QuantileSketch.extremes_of(np.concatenate(each)) for each in axes]
    work.write(sketches, complete=not any(case.problems() for case in cases))


def draw(work: DrawPlot, context: Context) -> None:
    draw_frames(work.files, context, partial(_PlotDrawer, work))


class _PlotDrawer:
    def __init__(self, work: DrawPlot, limits: Sequence[Limits], writer: FrameWriter) -> None:
        self._cases, self._style, self._writer = list(map(Samples, work.cases)), work.style, writer
        empty = curves_at(self._cases, [""] * len(self._cases), work.style)
        plot = plot_of_curves(self._cases, empty, work.style)
        panels = [
            replace(panel, limits=panel.limits or _widened(own, plot.logs[1]))
            for panel, own in zip(plot.panels, limits, strict=False)
        ]
        plot = replace(plot, panels=panels, limits=_widened(limits[-1], False))
        self._frames = PlotFrames(plot, work.style.size)

    def draw(self, frame: Frame) -> Any:
        for case, step in zip(self._cases, frame.steps[1:], strict=True):
            try:
                case.check(step)
            except InputError as error:
                if not isinstance(error, StepGoneError):
                    return error
        panels = curves_at(self._cases, _known(self._cases, frame), self._style)
        return self._writer.write(
            frame, self._frames.pixels([p.curves for p in panels], frame.stamp)
        )

    def report(self) -> None:
        """A plot has nothing to add."""


def _known(cases: Sequence[Samples], frame: Frame) -> list[str]:
    return [step * (step in case.times) for case, step in zip(cases, frame.steps[1:], strict=True)]


def _widened(limits: Limits, is_log: bool) -> Limits:
    low, high = limits
    if is_log:
        return low / (high / low) ** _MARGIN, high * (high / low) ** _MARGIN
    return low - _MARGIN * (high - low), high + _MARGIN * (high - low)
