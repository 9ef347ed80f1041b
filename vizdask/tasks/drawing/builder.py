"""From a series' scenes to each frame's panels."""

import threading
from dataclasses import dataclass

from vizdask._util.arrays import Array
from vizdask.clusters.worker.slot import Context
from vizdask.fields.formula import drawn
from vizdask.render.raster.viewmap import ViewMap
from vizdask.render.shading.differences import Difference
from vizdask.render.shading.lic import streak_gain
from vizdask.tasks.drawing.graphics import Graphics
from vizdask.tasks.drawing.map_view import Visible
from vizdask.tasks.drawing.scene import Scene
from vizdask.tasks.drawing.specs import Series
from vizdask.tasks.movies.painting import Frame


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
        self.scenes = [Scene(files, series, self._graphics, context) for files in series.scenes]
        self._latest: tuple[ViewMap, ViewMap, Difference] | None = None
        self._lock = threading.Lock()

    def values(self, frame: Frame) -> Array:
        """Of a plain series: values that span the same range as the frame's, at the least cost."""
        rows = self.scenes[0].rows_in_sight(frame.step, frame.layer)
        return drawn(self.scenes[0].values(self._series.scalar, frame.step, rows))

    def picture(self, frame: Frame, with_streaks: bool = True) -> Picture:
        mode, sides = self._series.mode, list(zip(self.scenes, frame.steps, strict=True))
        seen = [scene.visible(step, frame.layer) for scene, step in sides]

        def panel(side: int, view_map: ViewMap) -> Panel:
            return self._panel(*sides[side], seen[side], view_map, with_streaks)

        if mode in ("plain", "pair"):
            return Picture([panel(side, seen[side].view_map) for side in range(len(seen))][::-1])
        difference = self._difference(seen[0].view_map, seen[1].view_map)
        case, baseline = panel(0, difference.case), panel(1, difference.baseline)
        samples = difference.of(case.samples, baseline.samples)
        delta = Panel(difference.case, samples, difference.case.gain, int(mode == "compare"))
        return Picture([delta] if mode == "delta" else [baseline, case, delta], difference.coverage)

    def _panel(
        self, scene: Scene, step: str, visible: Visible, view_map: ViewMap, with_streaks: bool
    ) -> Panel:
        gain, streaks, rows = view_map.gain, self._series.streaks, visible.rows
        values = scene.values(self._series.scalar, step, rows)
        if with_streaks and streaks and len(values) and visible.directions is not None:
            vectors = (
                values if streaks == self._series.scalar else scene.values(streaks, step, rows)
            )
            gain = streak_gain(view_map, visible.directions, vectors, self._graphics.streaks)
        return Panel(view_map, view_map.replay(drawn(values)), gain)

    def _difference(self, ours: ViewMap, theirs: ViewMap) -> Difference:
        """Worked out once if the maps stand still."""
        with self._lock:
            if self._latest is None or self._latest[0] is not ours or self._latest[1] is not theirs:
                tolerance = self._series.scenes[0].spec.view.tolerance
                self._latest = ours, theirs, Difference(ours, theirs, tolerance)
            return self._latest[2]
