"""A slice or a surface under a still camera, frame by frame: what each pixel sees."""

from collections.abc import Iterable
from typing import NamedTuple

from vizdask._util.arrayfile import CacheFile
from vizdask._util.threads import SharedCache
from vizdask.clusters.worker.scratch import on_this_node
from vizdask.clusters.worker.slot import Context
from vizdask.errors import DamagedFileError
from vizdask.extractors.stored_geometry import StoredGeometry
from vizdask.render.camera import Projection
from vizdask.render.raster.viewmap import ViewMap
from vizdask.tasks.drawing.composition import ValueMap
from vizdask.tasks.drawing.map_view import shown_digests
from vizdask.tasks.drawing.shape_frames import ShapeFrames
from vizdask.tasks.drawing.specs import CaseFiles, Role, Series
from vizdask.tasks.drawing.visible import Backdrop, Visible, load_values


class _Geometries(NamedTuple):
    """One frame's geometries."""

    shape: StoredGeometry
    patches: dict[Role, StoredGeometry]
    step: str
    plane: int

    @property
    def key(self) -> tuple[object, ...]:
        return *shown_digests(self.shape, self.patches), self.plane


class ViewFrames:
    """Its methods raise `InputError` for a step whose data could not be read."""

    def __init__(self, files: CaseFiles, series: Series, context: Context) -> None:
        assert files.view_map
        self._files, self._spec, self.series, self._context = files, files.spec, series, context
        self._map = CacheFile(on_this_node(files.view_map, context.slot.scratch))
        self._projection = Projection.from_json(self._map.meta["projection"])
        self.shape = ShapeFrames(files, series.conditions, self._projection)
        self._visible, self._in_sight = SharedCache[Visible](1), SharedCache[ValueMap](1)
        self._around = SharedCache[Backdrop](1)

    def visible(self, step: str, plane: int) -> Visible:
        frame = self._geometries(step, plane)
        if self.series.conditions:
            return self._find(frame)
        return self._visible.get(frame.key, lambda: self._still(frame))

    def in_sight(self, step: str, plane: int) -> Iterable[ValueMap]:
        """They include the values that are seen, and take no rasterising."""
        if self._is_mapped(frame := self._geometries(step, plane)):
            return [self._in_sight.get(frame.key, lambda: load_values(self._map, frame.shape))]
        return self.shape.in_sight(step, plane)

    def _geometries(self, step: str, plane: int) -> _Geometries:
        geometry, open_geometry = self.shape.geometry(step), self.shape.stored.open_geometry
        patches = {role: open_geometry(files[step]) for role, files in self._files.patches.items()}
        return _Geometries(geometry, patches, step, plane)

    def _is_mapped(self, frame: _Geometries) -> bool:
        return bool(shown_digests(frame.shape, frame.patches) == self._map.meta.get("shows"))

    def _still(self, frame: _Geometries) -> Visible:
        if self._is_mapped(frame) and self._files.view_map:
            try:
                view_map = ViewMap.load(self._map, for_delta=len(self.series.cases) > 1)
                directions = self._map["directions"] if self.series.streaks else None
                return Visible(view_map, load_values(self._map, frame.shape), directions)
            except DamagedFileError:
                self._files.view_map.unlink(missing_ok=True)  # and not only this node's copy
        if not (len((found := self._find(frame)).values) or self._spec.view.sweep):
            self._context.warn(f"{self._spec.place}: at some steps, the mesh has left the picture.")
        return found

    def _find(self, frame: _Geometries) -> Visible:
        spec, projection = self._spec, self._projection
        around = self._around.get(
            frame.key[1:-1], lambda: Backdrop.of(frame.patches, spec, projection)
        )
        shape = next(self.shape.shapes(frame.step, frame.plane))
        return Visible.find(shape, around, spec, frame.plane, projection, bool(self.series.streaks))
