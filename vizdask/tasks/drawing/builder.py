"""From a series to each frame's panels."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from vizdask._util.arrays import Array
from vizdask.clusters.worker.slot import Context
from vizdask.fields.functions import drawn
from vizdask.render.colour.painter import Painter
from vizdask.render.colour.palettes import BACKGROUND, Colour
from vizdask.render.raster.spans import Replay
from vizdask.render.raster.viewmap import ViewMap
from vizdask.render.shading.differences import Difference
from vizdask.render.shading.lic import screen_flow, streak_gain
from vizdask.tasks.drawing.composition import Composition
from vizdask.tasks.drawing.graphics import Graphics
from vizdask.tasks.drawing.pictures import Builder, Picture
from vizdask.tasks.drawing.specs import Scene, Series
from vizdask.tasks.drawing.view_frames import ViewFrames
from vizdask.tasks.drawing.visible import Visible
from vizdask.tasks.movies.chunks import Frame


@dataclass(frozen=True)
class MappedPanel:
    view_map: ViewMap
    samples: Replay
    gain: Array
    painters: Sequence[Painter]
    legend: int = 0

    @property
    def image(self) -> Array:
        return self.view_map.picture(self.samples[:])

    def paint(self, canvas: Array) -> None:
        self.painters[self.legend].paint(canvas, self.view_map, self.samples, self.gain)


def builder_for(
    series: Series | Scene,
    context: Context,
    painters: Sequence[Painter] = (),
    background: Colour = BACKGROUND,
) -> Builder:
    if isinstance(series, Series):
        return MapBuilder(series, context, painters)
    from vizdask.tasks.drawing.scene_builder import SceneBuilder  # its kernels take time to set up

    return SceneBuilder(series, context, painters, background)


class MapBuilder:
    def __init__(self, series: Series, context: Context, painters: Sequence[Painter]) -> None:
        self._series, self._graphics, self._painters = series, Graphics(context), painters
        self._views = [
            ViewFrames(f, series.of_side(n), context) for n, f in enumerate(series.cases)
        ]
        self._latest: tuple[ViewMap, ViewMap, Difference] | None = None
        self._lock = threading.Lock()

    def extremes(self, frame: Frame) -> Iterator[tuple[int, Array]]:
        if self._series.mode != "plain":
            yield from ((panel.legend, panel.samples[:]) for panel in self._panels(frame, False)[0])
            return
        for rows in (view := self._views[0]).in_sight(frame.step, frame.layer):
            yield 0, drawn(view.shape.values(self._series.scalar, frame.step, rows))

    def pixels(self, frame: Frame) -> Iterator[tuple[int, Array]]:
        return ((panel.legend, panel.image.ravel()) for panel in self._panels(frame, False)[0])

    def geometry(self, frame: Frame) -> list[tuple[Composition, Array]]:
        whole = (shape := self._views[0].shape).whole(frame.step, frame.layer)
        return [(whole, shape.values(self._series.scalar, frame.step, whole.values))]

    def picture(self, frame: Frame) -> Picture:
        return Picture(*self._panels(frame, with_streaks=True))

    def remarks(self) -> list[str]:
        return list(filter(None, (view.shape.remark() for view in self._views)))

    def _panels(self, frame: Frame, with_streaks: bool) -> tuple[list[MappedPanel], float | None]:
        mode, sides = self._series.mode, list(zip(self._views, frame.steps, strict=True))
        seen = [view.visible(step, frame.layer) for view, step in sides]
        if mode == "plain":
            return [self._panel(*sides[0], seen[0], with_streaks)], None
        ours, theirs = seen
        difference = self._difference(ours.view_map, theirs.view_map)
        case = self._panel(*sides[0], replace(ours, view_map=difference.case), with_streaks)
        baseline = self._panel(
            *sides[1], replace(theirs, view_map=difference.baseline), with_streaks
        )
        samples, legend = difference.of(case.samples, baseline.samples), int(mode == "compare")
        delta = replace(case, samples=samples, gain=difference.case.gain, legend=legend)
        return [delta] if mode == "delta" else [baseline, case, delta], difference.coverage

    def _panel(self, view: ViewFrames, step: str, seen: Visible, with_streaks: bool) -> MappedPanel:
        series, view_map, gain = view.series, seen.view_map, seen.view_map.gain
        values = vectors = view.shape.values(series.scalar, step, seen.values)
        if with_streaks and seen.directions is not None:
            if series.streaks != series.scalar:
                vectors = view.shape.values(series.streaks, step, seen.values)
            flow = screen_flow(seen.directions, vectors)
            gain = streak_gain(view_map, flow, self._graphics.streaks)
        return MappedPanel(view_map, view_map.replay(drawn(values)), gain, self._painters)

    def _difference(self, ours: ViewMap, theirs: ViewMap) -> Difference:
        """Worked out once if the maps stand still."""
        with self._lock:
            if self._latest is None or self._latest[0] is not ours or self._latest[1] is not theirs:
                self._latest = ours, theirs, Difference(ours, theirs, self._series.tolerance)
            return self._latest[2]
