"""One view of one case, frame by frame: what is seen, and the values there."""

import functools
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from vizdask._util.arrayfile import ArrayFile
from vizdask._util.arrays import Array, offsets_of
from vizdask.clusters.worker.scratch import on_this_node
from vizdask.clusters.worker.slot import Context
from vizdask.errors import InputError
from vizdask.fields.formula import Values
from vizdask.mesh.polygons import Polygons
from vizdask.mesh.seams import weld
from vizdask.render.camera import Projection
from vizdask.render.raster.rasteriser import FOUR_SAMPLES, Rasteriser, rasterise
from vizdask.render.raster.viewmap import Style, ViewMap, compile_view, in_sight
from vizdask.render.shading.lic import screen_directions
from vizdask.render.shading.lighting import NO_CREASE
from vizdask.tasks.frames.graphics import Graphics
from vizdask.tasks.frames.samples import ALL_STEPS, Samples, checked, geometry_at
from vizdask.tasks.specs import Sampled, Series


@dataclass(frozen=True)
class FrameData:
    view_map: ViewMap
    values: Values | None  # at the map's rows; None if the shape is absent
    directions: Array | None  # for streaks


class Scene(Protocol):
    """Both methods raise `InputError` for a step whose data could not be read."""

    def values(self, step: str, position: int) -> Values | None:
        """On the part of the shape that is in the picture, without rasterising it."""

    def take(self, step: str, position: int) -> FrameData: ...


def open_scene(sampled: Sampled, series: Series, context: Context) -> Scene:
    file = ArrayFile(sampled.geometry)
    if file.meta["kind"] == "iso":
        return _Iso(file, Samples(sampled), series, context)
    return _Compiled(file, sampled, series, context.slot.scratch)


class _Compiled:
    """Each step is shown on the geometry of its own mesh."""

    def __init__(
        self, file: ArrayFile, sampled: Sampled, series: Series, scratch: Path | None
    ) -> None:
        self._file, self._samples, self._series = file, Samples(sampled), series
        self._scratch = scratch
        self._statistics = [ArrayFile(path) for path in sampled.statistics.values()]
        self._open = functools.lru_cache(maxsize=2)(self._load)
        self._lock = threading.Lock()

    def values(self, step: str, position: int) -> Values | None:
        return self._scene(step).values(step, position)

    def take(self, step: str, position: int) -> FrameData:
        return self._scene(step).take(step, position)

    def _scene(self, step: str) -> Scene:
        paths = {geometry_at(file, ALL_STEPS) for file in self._statistics}
        paths.update([geometry_at(self._file, step)] if step else [])
        if len(paths) > 1:
            raise InputError("a statistic needs one mesh, but the mesh changes. Narrow 'times'.")
        with self._lock:
            return self._open(paths.pop())

    def _load(self, path: Path) -> Scene:
        file = ArrayFile(path)
        if file.meta["kind"] == "map":
            return _Map(ArrayFile(on_this_node(path, self._scratch)), self._samples, self._series)
        return _Layers(file, self._samples, self._series)


class _Map:
    def __init__(self, file: ArrayFile, samples: Samples, series: Series) -> None:
        self._samples = samples
        self._view_map = ViewMap.load(file, for_delta=series.baseline is not None)
        self._directions = file["directions"] if series.streaks else None

    def values(self, step: str, position: int) -> Values:
        return self._samples.at(step)

    def take(self, step: str, position: int) -> FrameData:
        return FrameData(self._view_map, self._samples.at(step), self._directions)


class _Changing:
    """A shape that is rasterised anew for each frame."""

    def __init__(self, file: ArrayFile, samples: Samples, series: Series) -> None:
        self._file, self._samples, self._streaks = file, samples, series.streaks is not None
        self._lens, self._smooth = (
            Projection.from_json(file.meta["projection"]),
            file.meta["smooth"],
        )

    def _take(
        self, fans: Polygons, body: str, values: Values | None, style: Style, rasteriser: Rasteriser
    ) -> FrameData:
        plain = Polygons.load(self._file, body) if f"{body}/hubs" in self._file else None
        view_map, rows = compile_view(fans, plain, self._lens, style, rasteriser)
        if values is None:
            return FrameData(view_map, None, None)
        seen = {key: value.take(rows, axis=0) for key, value in values.items()}
        if not self._streaks:
            return FrameData(view_map, seen, None)
        return FrameData(view_map, seen, screen_directions(fans, self._lens, self._smooth)[rows])


class _Layers(_Changing):
    def values(self, step: str, position: int) -> Values | None:
        layer = self._layer(position)
        start, end = offsets_of(np.array(self._file.meta["sizes"]))[layer : layer + 2]
        return self._samples.at(step, slice(start, end)) if end > start else None

    def take(self, step: str, position: int) -> FrameData:
        fans = Polygons.load(self._file, str(self._layer(position)))
        style = Style.of(self._smooth, self._file.meta["is_surface"])
        return self._take(fans, "body", self.values(step, position), style, rasterise)

    def _layer(self, position: int) -> int:
        return position if len(self._file.meta["sizes"]) > 1 else 0


class _Iso(_Changing):
    def __init__(self, file: ArrayFile, samples: Samples, series: Series, context: Context) -> None:
        super().__init__(file, samples, series)
        self._graphics = Graphics(context)

    def values(self, step: str, position: int) -> Values | None:
        fans, values = self._surface(step)
        _, corners, polygons = fans.restricted(in_sight(fans, self._lens)[fans.hubs])
        rows = corners if self._smooth else polygons
        return values and {key: value[rows] for key, value in values.items()}

    def _surface(self, step: str) -> tuple[Polygons, Values | None]:
        pieces = checked(self._file, step).meta["pieces"][step]
        fans = Polygons.join([Polygons.load(self._file, f"{step}/{piece}") for piece in pieces])
        return fans, self._samples.in_pieces(step, pieces) if pieces else None

    def take(self, step: str, position: int) -> FrameData:
        fans, values = self._surface(step)
        if (
            values and len(self._file.meta["pieces"][step]) > 1
        ):  # or the lighting would show the seams
            remaining, places = weld(fans.corners, np.ones(len(fans.corners), bool))
            fans = Polygons(fans.corners[remaining], places[fans.rims], fans.hubs)
            if self._smooth:
                values = {key: value[remaining] for key, value in values.items()}
        style = Style(self._smooth, NO_CREASE, FOUR_SAMPLES)
        body = self._file.meta["bodies"][step]
        return self._take(fans, body, values, style, self._graphics.rasterise)
