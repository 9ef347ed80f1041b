"""One layer of a scene in one case, frame by frame: its fragments or its bricks."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from vizdask._util.arrayfile import CacheFile
from vizdask._util.arrays import Array
from vizdask._util.threads import SharedCache
from vizdask.clusters.worker.scratch import on_this_node
from vizdask.clusters.worker.slot import Context
from vizdask.errors import DamagedFileError
from vizdask.extractors.stored_geometry import StoredGeometry
from vizdask.extractors.volume import Volume
from vizdask.fields.functions import drawn
from vizdask.render.camera import Projection
from vizdask.render.colour.painter import Painter
from vizdask.render.scene.bricks import Transfer
from vizdask.render.scene.covering import nearest_covered
from vizdask.render.scene.fragments import Fragments
from vizdask.render.scene.volume import Brick
from vizdask.render.shading.lic import screen_flow
from vizdask.tasks.drawing.coverage import Coverage, Model, Shot, merged
from vizdask.tasks.drawing.graphics import Graphics
from vizdask.tasks.drawing.shape_frames import ShapeFrames
from vizdask.tasks.drawing.specs import POLYGONS_AT_ONCE, CaseFiles, Look, Series


class Drawn(NamedTuple):
    fragments: Fragments  # their data are their values, and then any flow on screen
    shadow: Array | None


class Shared(NamedTuple):
    """What the layers of one task have in common."""

    context: Context
    graphics: Graphics
    camera: str  # its digest
    still: Projection | None  # if what lies beyond it may be left out


class LayerFrames:
    """Its methods raise `InputError` for a step whose data could not be read."""

    def __init__(self, look: Look, series: Series, files: CaseFiles, shared: Shared) -> None:
        self.look, self.series, self.spec, self._shared = look, series, files.spec, shared
        self.shape = ShapeFrames(files, series.conditions, shared.still)
        self._map, self.steps = files.view_map, files.extracts.geometries.keys()
        self._models = SharedCache[list[Model]](1)
        self._mapped = SharedCache[tuple[Coverage, Array | None] | None](1)
        self._shows = set[bool]()  # for each frame: whether its volume or its radii show anything

    def remark(self) -> str | None:
        cause = (
            "the volume is clear at all of its values. Check the pairs of its 'opacity'."
            if self.spec.extractor.FORM == "volume"
            else "'radius' is nowhere above 0, so nothing is drawn. Check its formula."
        )
        return self.shape.remark() or (cause if self._shows == {False} else None)

    def plane(self, number: int) -> int:
        """Of a frame whose sweep has this number."""
        return number if len(self.spec.instances) > 1 else 0

    def drawn(
        self, step: str, number: int, shot: Shot, longest: float, with_streaks: bool
    ) -> Drawn:
        """`longest` is the size of a vector whose arrow is."""
        geometry = self.shape.geometry(step)
        with_streaks = with_streaks and bool(self.series.streaks)
        if mapped := self._mapped.get(geometry.digest, lambda: self._load(geometry)):
            return Drawn(self._with_values(mapped[0], step, with_streaks), mapped[1])
        shadows, graphics = list[Array](), self._shared.graphics
        rasteriser = (
            graphics.rasterise if self.spec.extractor.changes_with_time else nearest_covered
        )

        def parts() -> Iterator[Fragments]:
            for model in self._models_at(geometry, step, number):
                if (shadow := model.shadow(shot.ground)) is not None:
                    shadows[:] = [np.minimum.reduce([shadow, *shadows])]
                sizes = None
                if self.series.sizes and len(model.shape.values):
                    sizes = self.shape.values(self.series.sizes, step, model.shape.values)
                if self.look.role != "arrows":
                    radii = None if sizes is None else drawn(sizes).clip(min=0).astype(float)
                    if radii is not None:
                        self._shows.add(bool((radii > 0).any()))
                    found = model.coverages(shot, rasteriser, with_streaks, radii)
                else:
                    is_along = self.look.legend is None and self.spec.view.opacity > 0
                    found = (
                        iter(()) if sizes is None else model.arrows(shot, sizes / longest, is_along)
                    )
                yield from (self._with_values(each, step, with_streaks) for each in found)

        fragments, is_thinned = merged(parts(), self.look, self.spec, shot)
        self._warn_if(is_thinned)
        return Drawn(fragments, next(iter(shadows), None))

    def bricks(self, step: str, painter: Painter) -> Iterator[Brick]:
        """One for each copy of the model."""
        geometry, volume, view = self.shape.geometry(step), self.spec.extractor, self.spec.view
        assert isinstance(volume, Volume) and view.volume
        low, spacing, shape = volume.lattice(geometry.mesh_bounds, geometry.cell_count)
        transfer = Transfer(painter, view.volume.opacity, float(np.median(spacing * shape)))
        table = transfer.table * np.array([1, 1, 1, view.opacity, 1], np.float32)
        for copy, voxels in self.shape.on_copies(step):
            back = self.spec.copies[copy].inverse()
            to_voxels = np.column_stack([back.matrix, back.shift - low]) / spacing[:, None]
            places = (voxels.polygons.corners @ to_voxels[:, :3].T + to_voxels[:, 3]).astype(int)
            levels = np.full(shape, np.nan, np.float32)
            values = drawn(self.shape.values(self.series.scalar, step, voxels.values))
            levels[tuple(places.T)] = transfer.levels(values)
            self._shows.add(True in self._shows or transfer.shows(levels))
            yield Brick(levels, to_voxels, table)

    def _models_at(
        self, geometry: StoredGeometry, step: str, number: int
    ) -> Sequence[Model] | Iterator[Model]:
        """They are kept for the next frame, unless they are too large."""
        shapes = self.shape.shapes(step, self.plane(number))
        models = (Model(shape, geometry, self.look, self.spec, number) for shape in shapes)
        count = sum(geometry.layer(layer).polygon_count for layer in geometry.layers)
        if (
            self.spec.extractor.changes_with_time
            and count * len(self.spec.copies) > POLYGONS_AT_ONCE
        ):
            return models
        plane = number if len(self.look.planes) > 1 else self.plane(number)
        key = geometry.digest, plane, step if self.series.conditions else ""
        return self._models.get(key, lambda: list(models))

    def _load(self, geometry: StoredGeometry) -> tuple[Coverage, Array | None] | None:
        if not self._map:
            return None
        try:
            file = CacheFile(on_this_node(self._map, self._shared.context.slot.scratch))
            if file.meta.get("shows") != [geometry.digest, self._shared.camera]:
                return None
            self._warn_if(file.meta["is_thinned"])
            coverage = Coverage.load(file, geometry, bool(self.series.streaks))
            return coverage, file["shadow"] if "shadow" in file else None  # noqa: SIM401
        except DamagedFileError:
            self._map.unlink(missing_ok=True)  # and not only this node's copy
            return None

    def _with_values(self, coverage: Coverage, step: str, with_streaks: bool) -> Fragments:
        fragments, series = coverage.fragments, self.series
        if not series.scalar or not len(fragments.pixels):
            width = 1 + 2 * (with_streaks and len(coverage.directions) > 0)
            return fragments._replace(
                data=np.full((len(fragments.pixels), width), np.nan, np.float32)
            )
        values = vectors = self.shape.values(series.scalar, step, coverage.values)
        rows = [drawn(values)]
        if with_streaks and len(coverage.directions):
            if series.streaks != series.scalar:
                vectors = self.shape.values(series.streaks, step, coverage.values)
            rows += list(screen_flow(coverage.directions, vectors))
        columns = [coverage.at_fragments(row) for row in rows]
        data = np.column_stack(columns) if len(columns) > 1 else columns[0][:, None]
        return fragments._replace(data=data).some(~np.isnan(data[:, 0]))

    def _warn_if(self, is_thinned: bool) -> None:
        if is_thinned:
            self._shared.context.warn(
                f"{self.spec.place}: so many translucent sheets overlap that the faintest are left "
                "out. Raise its 'opacity', or 'clip' it."
            )
