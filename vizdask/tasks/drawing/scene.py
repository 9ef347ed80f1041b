"""One view of one case, frame by frame: what is seen, and the values there."""

import numpy as np

from vizdask._util.arrayfile import CacheFile
from vizdask._util.arrays import Array
from vizdask._util.threads import SharedCache
from vizdask.clusters.worker.scratch import on_this_node
from vizdask.clusters.worker.slot import Context
from vizdask.errors import DamagedFileError
from vizdask.extractors import kind_of
from vizdask.extractors.stored_geometry import StoredGeometry
from vizdask.fields.formula import Expression
from vizdask.mesh.polygons import Polygons
from vizdask.render.camera import Projection
from vizdask.render.raster.rasteriser import rasterise
from vizdask.tasks.drawing.graphics import Graphics
from vizdask.tasks.drawing.map_view import Visible, body_in_sight, mapped_rows, polygons_in_sight
from vizdask.tasks.drawing.specs import SceneFiles, Series
from vizdask.tasks.drawing.stored_values import Rows, StoredValues


class Scene:
    """Its methods raise `InputError` for a step whose data could not be read."""

    def __init__(
        self, files: SceneFiles, series: Series, graphics: Graphics, context: Context
    ) -> None:
        self._files, self._series, self._context = files, series, context
        self._stored = StoredValues(files.extracts)
        self._map = CacheFile(on_this_node(files.view_map, context.slot.scratch))
        self._projection = Projection.from_json(self._map.meta["projection"])
        changes = files.spec.extractor.changes_with_time
        self._rasteriser = graphics.rasterise if changes else rasterise
        self._visible, self._rows = SharedCache[Visible](1), SharedCache[Rows](1)
        self._bodies = SharedCache[Polygons | None](1)
        self._has_polygons: dict[str, bool] = {}

    def visible(self, step: str, layer: int) -> Visible:
        geometry, body, shown = self._geometry(step)
        return self._visible.get((*shown, layer), lambda: self._find(geometry, body, shown, layer))

    def rows_in_sight(self, step: str, layer: int) -> Rows:
        """They include those that are seen, and take no rasterising."""
        geometry, _, shown = self._geometry(step)

        def find() -> Rows:
            if shown == self._map.meta.get("shows"):
                return mapped_rows(self._map)
            return Rows.of(geometry, layer, polygons_in_sight(geometry, layer, self._projection)[1])

        return self._rows.get((*shown, layer), find)

    def values(self, expression: Expression, step: str, rows: Rows) -> Array:
        if not len(rows.rows):
            return np.empty((0, 3), np.float32)
        return self._stored.at_rows(expression, step, rows)

    def remark(self) -> None:
        """Warns if a shape that follows a quantity was absent from all the frames so far."""
        steps = [step for step in self._files.extracts.geometries if step in self._has_polygons]
        if steps and self._files.spec.extractor.height and not any(self._has_polygons.values()):
            self._context.warn(
                f"there is no {kind_of(self._files.spec.view).title(self._files.spec.view)} from "
                f"t = {steps[0]} to {steps[-1]}. Check its level."
            )

    def _geometry(
        self, step: str
    ) -> tuple[StoredGeometry, StoredGeometry | None, list[str | None]]:
        geometry, files = self._stored.geometry(step), self._files.bodies.get(step)
        body = self._stored.open_geometry(files) if files else None
        self._has_polygons[step] = bool(geometry.layers)
        return geometry, body, [geometry.digest, body.digest if body else None]

    def _find(
        self,
        geometry: StoredGeometry,
        body: StoredGeometry | None,
        shown: list[str | None],
        layer: int,
    ) -> Visible:
        spec, projection = self._files.spec, self._projection
        with_streaks = self._series.streaks is not None
        if shown == self._map.meta.get("shows"):
            try:
                return Visible.load(self._map, len(self._series.scenes) > 1, with_streaks)
            except DamagedFileError:
                self._files.view_map.unlink(missing_ok=True)  # and not only this node's copy
        plain = self._bodies.get(shown[1], lambda: body_in_sight(body, projection))
        found = Visible.find(
            spec, geometry, layer, plain, projection, self._rasteriser, with_streaks
        )
        if not (len(found.rows.rows) or spec.extractor.height or spec.extractor.layer_count > 1):
            self._context.warn(f"{spec.place}: at some steps, the mesh has left the picture.")
        return found
