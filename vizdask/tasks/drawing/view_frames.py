"""One view of one case, frame by frame: what is seen, and the values there."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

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
from vizdask.mesh.sparse import SparseMatrix
from vizdask.render.camera import Projection
from vizdask.render.raster.rasteriser import rasterise
from vizdask.render.raster.viewmap import ViewMap, in_sight
from vizdask.tasks.drawing.composition import Composition, ValueMap, compose, in_batches, portions
from vizdask.tasks.drawing.graphics import Graphics
from vizdask.tasks.drawing.map_view import shown_digests
from vizdask.tasks.drawing.specs import Role, SceneFiles, Series
from vizdask.tasks.drawing.stored_values import StoredValues
from vizdask.tasks.drawing.visible import Backdrop, Visible, composed_in_sight, load_values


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

    def __init__(
        self, files: SceneFiles, series: Series, graphics: Graphics, context: Context
    ) -> None:
        self._files, self._spec, self._series, self._context = files, files.spec, series, context
        self._stored = StoredValues(files.extracts)
        self._map = CacheFile(on_this_node(files.view_map, context.slot.scratch))
        self._projection = Projection.from_json(self._map.meta["projection"])
        self._changes = files.spec.extractor.changes_with_time
        self._rasteriser = graphics.rasterise if self._changes else rasterise
        self._visible, self._in_sight = SharedCache[Visible](1), SharedCache[ValueMap](1)
        self._composed, self._around = SharedCache[Composition](1), SharedCache[Backdrop](1)
        self._steps, self._passed = set[str](), set[str]()  # the cuts that left some polygons

    def visible(self, step: str, plane: int) -> Iterator[Visible]:
        """One, or one for each batch of a very large shape."""
        frame = self._geometries(step, plane)
        if self._changes or self._series.conditions:
            count, shapes = self._shapes(frame)
            for number, shape in enumerate(shapes):
                yield self._find(frame, shape, with_body=not number, is_partial=count > 1)
        else:
            yield self._visible.get(frame.key, lambda: self._still(frame))

    def in_sight(self, step: str, plane: int) -> Iterator[ValueMap]:
        """They include the values that are seen, and take no rasterising."""
        frame = self._geometries(step, plane)

        def of(shape: Composition) -> ValueMap:
            kept = in_sight(shape.polygons, self._projection)
            if kept.all():
                return shape.values
            _, corners, polygons = shape.polygons.restricted(kept[shape.polygons.hubs])
            return shape.values.then(SparseMatrix.picking(corners if shape.smooth else polygons))

        if self._changes or self._series.conditions:
            yield from map(of, self._shapes(frame)[1])
        elif self._is_mapped(frame):
            yield self._in_sight.get(frame.key, lambda: load_values(self._map, frame.shape))
        else:
            yield self._in_sight.get(frame.key, lambda: of(next(self._shapes(frame)[1])))

    def whole(self, step: str, plane: int) -> Composition:
        """Also what is beyond the picture."""
        geometry = self._geometries(step, plane).shape
        shape = compose(geometry, portions(geometry, self._spec.instances[plane]), self._spec)
        return self._where(shape, step)

    def values(self, expressions: Sequence[Expression], step: str, values: ValueMap) -> Array:
        """`expressions` has one for each copy of the model."""
        return values.values(lambda copy, rows: self._stored.at_rows(expressions[copy], step, rows))

    def remark(self) -> None:
        """Warns if nothing of the shape was left in any of the frames so far."""
        steps = [s for s in self._files.extracts.geometries if s in self._steps]
        view = self._spec.view
        if not steps or "only" in self._passed:
            return
        title, times = kind_of(view).title(view), f"from t = {steps[0]} to {steps[-1]}"
        if "shape" not in self._passed and self._spec.extractor.followed:
            within = " in the box of 'clip'" * bool(view.clip)
            self._context.warn(f"there is no {title}{within} {times}. Check its level.")
        elif "clip" in self._passed:
            self._context.warn(f"'only' leaves nothing of the {title} {times}. Check its limits.")
        elif view.clip and self._changes:
            self._context.warn(f"'clip' leaves nothing of the {title} {times}. Widen its box.")

    def _geometries(self, step: str, plane: int) -> _Geometries:
        geometry, open_geometry = self._stored.geometry(step), self._stored.open_geometry
        patches = {role: open_geometry(files[step]) for role, files in self._files.patches.items()}
        self._steps.add(step)
        self._passed.update(["shape"] if geometry.layers else [])
        return _Geometries(geometry, patches, step, plane)

    def _is_mapped(self, frame: _Geometries) -> bool:
        return bool(shown_digests(frame.shape, frame.patches) == self._map.meta.get("shows"))

    def _shapes(self, frame: _Geometries) -> tuple[int, Iterator[Composition]]:
        geometry, seen_by = frame.shape, (self._spec, self._projection)
        chosen = portions(geometry, self._spec.instances[frame.plane])
        if not self._changes:
            shape = self._composed.get(
                frame.key, lambda: composed_in_sight(geometry, chosen, *seen_by)
            )
            return 1, iter([self._where(shape, frame.step)])
        batches = list(in_batches(geometry, chosen))
        shapes = (composed_in_sight(geometry, batch, *seen_by) for batch in batches)
        return len(batches), (self._where(shape, frame.step) for shape in shapes)

    def _where(self, shape: Composition, step: str) -> Composition:
        self._passed.update(["clip"] if len(shape.values) else [])
        for condition in self._series.conditions:
            heights = self.values(condition, step, shape.values)[:, 0]
            shape = shape.where(np.where(np.isfinite(heights), heights, np.nan))
        self._passed.update(["only"] if len(shape.values) else [])
        return shape

    def _still(self, frame: _Geometries) -> Visible:
        if self._is_mapped(frame):
            try:
                view_map = ViewMap.load(self._map, for_delta=len(self._series.scenes) > 1)
                directions = self._map["directions"] if self._series.streaks else None
                return Visible(view_map, load_values(self._map, frame.shape), directions)
            except DamagedFileError:
                self._files.view_map.unlink(missing_ok=True)  # and not only this node's copy
        found = self._find(frame, next(self._shapes(frame)[1]), with_body=True, is_partial=False)
        if not (len(found.values) or self._spec.extractor.followed or self._spec.view.sweep):
            self._context.warn(f"{self._spec.place}: at some steps, the mesh has left the picture.")
        return found

    def _find(
        self, frame: _Geometries, shape: Composition, with_body: bool, is_partial: bool
    ) -> Visible:
        spec, projection = self._spec, self._projection
        around = self._around.get(
            frame.key[1:-1], lambda: Backdrop.of(frame.patches, spec, projection)
        )
        return Visible.find(
            shape,
            around if with_body else Backdrop(),
            spec,
            frame.plane,
            projection,
            self._rasteriser,
            with_streaks=bool(self._series.streaks),
            is_partial=is_partial,
        )
