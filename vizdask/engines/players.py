"""From stored samples to each frame's values."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from vizdask.arrayfile import ArrayFile
from vizdask.arrays import Array
from vizdask.clusters.seat import Context
from vizdask.engines.graphics import rasteriser_for
from vizdask.engines.specs import Frame, Sampled, Series
from vizdask.errors import InputError
from vizdask.render.camera import Lens
from vizdask.render.fans import Fans
from vizdask.render.lic import streak_gain
from vizdask.render.lighting import NO_CREASE
from vizdask.render.raster import FOUR_SAMPLES
from vizdask.render.seams import weld
from vizdask.render.viewmap import Style, ViewMap, compile_view


@dataclass(frozen=True)
class Picture:
    view_map: ViewMap
    samples: Array
    gain: Array
    coverage: float = 1.0  # of a delta: the part of the case's pixels that the baseline has too


class Player(Protocol):
    """Both methods raise `InputError` for a frame whose data could not be read."""

    def values(self, frame: Frame) -> Array:
        """Values that span the same range as the frame's, at the least cost."""

    def picture(self, frame: Frame) -> Picture: ...


def player_for(series: Series, context: Context) -> Player:
    if isinstance(series.source, Path):
        return _IsoPlayer(series, series.source, context)
    if series.baseline:
        return _DeltaPlayer(series, series.source, series.baseline)
    return _MapPlayer(series, series.source)


def _check(file: ArrayFile, step: str, fields: Iterable[str]) -> None:
    for field in fields:
        if problem := file.meta.get("problems", {}).get(f"{step}/{field}"):
            raise InputError(problem)


class _MapPlayer:
    def __init__(self, series: Series, source: Sampled) -> None:
        file = ArrayFile(source.view_map)
        self.view_map = ViewMap.load(file)
        self._series = series
        self._directions = file["directions"] if series.streaks else np.empty(0)
        self._samples = {field: ArrayFile(path) for field, path in source.samples.items()}

    def fields(self, step: str) -> dict[str, Array]:
        for field, file in self._samples.items():
            _check(file, step, [field])
        return {field: file[f"{step}/{field}"] for field, file in self._samples.items()}

    def values(self, frame: Frame) -> Array:
        return self._series.scalar.scalar(self.fields(frame.step))

    def picture(self, frame: Frame) -> Picture:
        fields, gain = self.fields(frame.step), self.view_map.gain
        if self._series.streaks:
            vectors = self._series.streaks.evaluate(fields)
            gain = streak_gain(self.view_map, self._directions, vectors)
        samples = self.view_map.replay(self._series.scalar.scalar(fields))
        return Picture(self.view_map, samples, gain)


class _DeltaPlayer:
    """Subtracts pictures, not meshes. A sample that either case lacks is NaN, and so masked."""

    def __init__(self, series: Series, case: Sampled, baseline: Sampled) -> None:
        self._scalar = series.scalar
        self._case, self._baseline = sides = _MapPlayer(series, case), _MapPlayer(series, baseline)
        edges = np.union1d(*(side.view_map.edges for side in sides))
        for side in sides:
            side.view_map = side.view_map.with_edges(edges)
        ours, theirs = (side.view_map.picture(side.view_map.seen) >= 0 for side in sides)
        self._coverage = float((ours & theirs).sum() / max(ours.sum(), 1))

    def values(self, frame: Frame) -> Array:
        return self.picture(frame).samples

    def picture(self, frame: Frame) -> Picture:
        view_map = self._case.view_map
        samples = view_map.replay(self._case.values(frame))
        subtracted = self._scalar.scalar(self._baseline.fields(frame.baseline_step or ""))
        samples -= self._baseline.view_map.replay(subtracted)
        return Picture(view_map, samples, view_map.gain, self._coverage)


class _IsoPlayer:
    def __init__(self, series: Series, path: Path, context: Context) -> None:
        self._scalar, self._context = series.scalar, context
        self._file = ArrayFile(path)
        self._lens = Lens.from_json(self._file.meta["lens"])
        self._style = Style(self._file.meta["smooth"], NO_CREASE, FOUR_SAMPLES)

    def _parts(self, frame: Frame) -> list[str]:
        _check(self._file, frame.step, [*self._file.meta["height_fields"], *self._scalar.fields])
        return [f"{frame.step}/{piece}" for piece in self._file.meta["pieces"][frame.step]]

    def values(self, frame: Frame) -> Array:
        parts = [
            self._scalar.scalar({f: self._file[f"{part}/field/{f}"] for f in self._scalar.fields})
            for part in self._parts(frame)
        ]
        return np.concatenate([np.empty(0, np.float32), *parts])

    def picture(self, frame: Frame) -> Picture:
        parts, values = self._parts(frame), self.values(frame)
        names = ("corners", "rims", "hubs")
        fans = Fans.join([Fans(*(self._file[f"{part}/{n}"] for n in names)) for part in parts])
        if len(parts) > 1:  # or the lighting would show the seams
            remaining, places = weld(fans.corners, np.ones(len(fans.corners), bool))
            fans = Fans(fans.corners[remaining], places[fans.rims], fans.hubs)
            values = values[remaining] if self._style.smooth else values
        view_map, rows = compile_view(fans, self._lens, self._style, rasteriser_for(self._context))
        return Picture(view_map, view_map.replay(values[rows]), view_map.gain)
