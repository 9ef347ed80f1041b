"""From a series' scenes to each frame's panels."""

import threading
from dataclasses import dataclass

import numpy as np

from vizdask._util.arrays import Array
from vizdask.clusters.worker.slot import Context
from vizdask.fields.formula import Values
from vizdask.render.raster.viewmap import ViewMap
from vizdask.render.shading.differences import Difference
from vizdask.render.shading.lic import streak_gain
from vizdask.tasks.frames.graphics import Graphics
from vizdask.tasks.frames.scenes import FrameData, open_scene
from vizdask.tasks.specs import Series
from vizdask.tasks.work import Frame


@dataclass(frozen=True)
class Panel:
    view_map: ViewMap
    samples: Array
    gain: Array
    legend: int = 0


@dataclass(frozen=True)
class Picture:
    panels: list[Panel]
    coverage: float | None = None  # of a delta: the part of the case's pixels that is not masked


class FrameBuilder:
    """Its methods raise `InputError` for a frame whose data could not be read."""

    def __init__(self, series: Series, context: Context) -> None:
        self._series, self._graphics = series, Graphics(context)
        self._case = open_scene(series.case, series, context)
        self._baseline = open_scene(series.baseline, series, context) if series.baseline else None
        self._latest: tuple[ViewMap, ViewMap, Difference] | None = None
        self._lock = threading.Lock()

    def values(self, frame: Frame) -> Array:
        """Of a plain series: values that span the same range as the frame's, at the least cost."""
        return self._scalar(self._case.values(frame.step, frame.position))

    def picture(self, frame: Frame, with_streaks: bool = True) -> Picture:
        mode, ours = self._series.mode, self._case.take(frame.step, frame.position)
        if self._baseline is None:
            return Picture([self._panel(ours, ours.view_map, with_streaks)])
        theirs = self._baseline.take(frame.baseline_step or "", frame.position)
        if mode == "pair":
            return Picture([self._panel(t, t.view_map, with_streaks) for t in (theirs, ours)])
        difference = self._difference(ours.view_map, theirs.view_map)
        case = self._panel(ours, difference.case, with_streaks)
        baseline = self._panel(theirs, difference.baseline, with_streaks)
        samples = difference.of(case.samples, baseline.samples)
        delta = Panel(difference.case, samples, difference.case.gain, int(mode == "compare"))
        return Picture([delta] if mode == "delta" else [baseline, case, delta], difference.coverage)

    def _scalar(self, values: Values | None) -> Array:
        return np.empty(0, np.float32) if values is None else self._series.scalar.scalar(values)

    def _panel(self, take: FrameData, view_map: ViewMap, with_streaks: bool) -> Panel:
        gain, streaks = view_map.gain, self._series.streaks
        if with_streaks and streaks and take.values and take.directions is not None:
            vectors, streaker = streaks.evaluate(take.values), self._graphics.streaks
            gain = streak_gain(view_map, take.directions, vectors, streaker)
        return Panel(view_map, view_map.replay(self._scalar(take.values)), gain)

    def _difference(self, ours: ViewMap, theirs: ViewMap) -> Difference:
        """Worked out once if the maps stand still."""
        with self._lock:
            if self._latest is None or self._latest[0] is not ours or self._latest[1] is not theirs:
                self._latest = ours, theirs, Difference(ours, theirs, self._series.tolerance)
            return self._latest[2]
