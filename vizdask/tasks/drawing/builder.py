"""From a series to each frame's panels."""

import functools
import threading
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from vizdask._util.arrays import Array
from vizdask.clusters.worker.slot import Context
from vizdask.fields.functions import drawn
from vizdask.render.raster.samples import Samples
from vizdask.render.raster.viewmap import ViewMap
from vizdask.render.shading.differences import Difference
from vizdask.render.shading.lic import screen_flow, streak_gain
from vizdask.tasks.drawing.composition import Composition
from vizdask.tasks.drawing.graphics import Graphics
from vizdask.tasks.drawing.specs import Series
from vizdask.tasks.drawing.view_frames import ViewFrames
from vizdask.tasks.drawing.visible import Visible
from vizdask.tasks.movies.chunks import Frame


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
        self.views = [ViewFrames(files, series, self._graphics, context) for files in series.scenes]
        self._latest: tuple[ViewMap, ViewMap, Difference] | None = None
        self._lock = threading.Lock()

    def values(self, frame: Frame) -> Array:
        """Of a plain series: values that span the same range as the frame's, at the least cost."""
        view, scalar, ends = self.views[0], self._series.scalar, [np.empty(0, np.float32)]
        for rows in view.in_sight(frame.step, frame.layer):
            values = drawn(view.values(scalar, frame.step, rows))
            ends.append(np.array([f.reduce(values, initial=np.nan) for f in (np.fmin, np.fmax)]))
        return np.concatenate(ends)

    def geometry(self, frame: Frame) -> tuple[Composition, Array]:
        """The case's whole shape, and its values with all their components."""
        shape = self.views[0].whole(frame.step, frame.layer)
        return shape, self.views[0].values(self._series.scalar, frame.step, shape.values)

    def picture(self, frame: Frame, with_streaks: bool = True) -> Picture:
        mode, sides = self._series.mode, list(zip(self.views, frame.steps, strict=True))
        seen = [view.visible(step, frame.layer) for view, step in sides]
        if mode in ("plain", "pair"):
            panels = [
                self._panel(*side, each, with_streaks)
                for side, each in zip(sides, seen, strict=True)
            ]
            return Picture(panels[::-1])
        (ours,), (theirs,) = seen
        difference = self._difference(ours.view_map, theirs.view_map)
        case = self._panel(*sides[0], [replace(ours, view_map=difference.case)], with_streaks)
        baseline = self._panel(
            *sides[1], [replace(theirs, view_map=difference.baseline)], with_streaks
        )
        samples = difference.of(case.samples, baseline.samples)
        delta = Panel(difference.case, samples, difference.case.gain, int(mode == "compare"))
        return Picture([delta] if mode == "delta" else [baseline, case, delta], difference.coverage)

    def _panel(
        self, view: ViewFrames, step: str, batches: Iterable[Visible], with_streaks: bool
    ) -> Panel:
        parts = (self._samples(view, step, visible, with_streaks) for visible in batches)
        found = functools.reduce(Samples.nearer, parts)
        if not found.flow:
            return Panel(found.view_map, found.values, found.gain)
        x, y = found.flow
        gain = streak_gain(found.view_map, found.gain, x, y, self._graphics.streaks)
        return Panel(found.view_map, found.values, gain)

    def _samples(self, view: ViewFrames, step: str, seen: Visible, with_streaks: bool) -> Samples:
        series, flow = self._series, tuple[Array, ...]()
        values = vectors = view.values(series.scalar, step, seen.values)
        if with_streaks and seen.directions is not None:
            if series.streaks != series.scalar:
                vectors = view.values(series.streaks, step, seen.values)
            flow = screen_flow(seen.view_map, seen.directions, vectors)
        return Samples.of(seen.view_map, drawn(values), flow)

    def _difference(self, ours: ViewMap, theirs: ViewMap) -> Difference:
        """Worked out once if the maps stand still."""
        with self._lock:
            if self._latest is None or self._latest[0] is not ours or self._latest[1] is not theirs:
                tolerance = self._series.scenes[0].spec.view.tolerance
                self._latest = ours, theirs, Difference(ours, theirs, tolerance)
            return self._latest[2]
