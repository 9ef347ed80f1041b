"""One view of one case, frame by frame: what is seen, and the values there."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from vizdask.arrayfile import ArrayFile
from vizdask.arrays import Array, offsets_of
from vizdask.campaign.expressions import Values
from vizdask.clusters.seat import Context
from vizdask.engines.graphics import rasteriser_for
from vizdask.engines.samples import Samples, checked
from vizdask.engines.specs import Sampled, Series
from vizdask.render.camera import Lens
from vizdask.render.fans import Fans
from vizdask.render.lic import screen_directions
from vizdask.render.lighting import NO_CREASE
from vizdask.render.raster import EIGHT_SAMPLES, FOUR_SAMPLES, Rasteriser, rasterise
from vizdask.render.seams import weld
from vizdask.render.viewmap import Style, ViewMap, compile_view


@dataclass(frozen=True)
class Take:
    view_map: ViewMap
    values: Values | None  # at the map's rows; None if the shape is absent
    directions: Array | None  # for streaks


class Scene(Protocol):
    """Both methods raise `InputError` for a step whose data could not be read."""

    def values(self, step: str, position: int) -> Values | None:
        """On the whole shape, without rasterising it."""

    def take(self, step: str, position: int) -> Take: ...


def open_scene(sampled: Sampled, series: Series, context: Context) -> Scene:
    file, samples = ArrayFile(sampled.geometry), Samples(sampled)
    if file.meta["kind"] == "map":
        return _Still(file, samples, series)
    if file.meta["kind"] == "sweep":
        return _Sweep(file, samples, series)
    return _Iso(file, samples, series, context)


class _Still:
    def __init__(self, file: ArrayFile, samples: Samples, series: Series) -> None:
        self._samples = samples
        self._view_map = ViewMap.load(file, with_relief=series.baseline is not None)
        self._directions = file["directions"] if series.streaks else None

    def values(self, step: str, position: int) -> Values:
        return self._samples.at(step)

    def take(self, step: str, position: int) -> Take:
        return Take(self._view_map, self._samples.at(step), self._directions)


class _Changing:
    """A shape that is rasterised anew for each frame."""

    def __init__(self, file: ArrayFile, samples: Samples, series: Series) -> None:
        self._file, self._samples, self._streaks = file, samples, series.streaks is not None
        self._lens, self._smooth = Lens.from_json(file.meta["lens"]), file.meta["smooth"]
        self._body = Fans.load(file, "body") if "body/hubs" in file else None

    def _take(
        self, fans: Fans, values: Values | None, style: Style, rasteriser: Rasteriser
    ) -> Take:
        view_map, rows = compile_view(fans, self._body, self._lens, style, rasteriser)
        if values is None:
            return Take(view_map, None, None)
        seen = {key: value[rows] for key, value in values.items()}
        if not self._streaks:
            return Take(view_map, seen, None)
        return Take(view_map, seen, screen_directions(fans, self._lens, self._smooth)[rows])


class _Sweep(_Changing):
    def values(self, step: str, position: int) -> Values | None:
        start, end = offsets_of(np.array(self._file.meta["sizes"]))[position : position + 2]
        return self._samples.at(step, slice(start, end)) if end > start else None

    def take(self, step: str, position: int) -> Take:
        fans, style = Fans.load(self._file, str(position)), Style(self._smooth, None, EIGHT_SAMPLES)
        return self._take(fans, self.values(step, position), style, rasterise)


class _Iso(_Changing):
    def __init__(self, file: ArrayFile, samples: Samples, series: Series, context: Context) -> None:
        super().__init__(file, samples, series)
        self._context = context

    def values(self, step: str, position: int) -> Values | None:
        pieces = checked(self._file, step).meta["pieces"][step]
        return self._samples.in_pieces(step, pieces) if pieces else None

    def take(self, step: str, position: int) -> Take:
        values, pieces = self.values(step, position), self._file.meta["pieces"][step]
        fans = Fans.join([Fans.load(self._file, f"{step}/{piece}") for piece in pieces])
        if values and len(pieces) > 1:  # or the lighting would show the seams
            remaining, places = weld(fans.corners, np.ones(len(fans.corners), bool))
            fans = Fans(fans.corners[remaining], places[fans.rims], fans.hubs)
            if self._smooth:
                values = {key: value[remaining] for key, value in values.items()}
        style = Style(self._smooth, NO_CREASE, FOUR_SAMPLES)
        return self._take(fans, values, style, rasteriser_for(self._context))
