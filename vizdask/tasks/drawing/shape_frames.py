"""One shape of one case, frame by frame: its polygons, and the values on them."""

from collections.abc import Iterator, Sequence

import numpy as np

from vizdask._util.arrays import Array
from vizdask._util.threads import SharedCache
from vizdask.extractors import kind_of
from vizdask.extractors.stored_geometry import StoredGeometry
from vizdask.fields.formula import Expression
from vizdask.mesh.sparse import SparseMatrix
from vizdask.render.camera import Projection
from vizdask.render.raster.viewmap import in_sight
from vizdask.tasks.drawing.composition import (
    Composition,
    ValueMap,
    compose,
    composed_in_sight,
    in_batches,
    portions,
)
from vizdask.tasks.drawing.specs import CaseFiles, Conditions, ViewSpec
from vizdask.tasks.drawing.stored_values import StoredValues


class ShapeFrames:
    """Its methods raise `InputError` for a step whose data could not be read.

    With a projection, it may leave out what lies beyond the picture.
    """

    def __init__(
        self, files: CaseFiles, conditions: Conditions, projection: Projection | None
    ) -> None:
        self.stored, self.spec, self._files = StoredValues(files.extracts), files.spec, files
        self._conditions, self._projection = conditions, projection
        self._composed, self._in_sight = SharedCache[Composition](1), SharedCache[ValueMap](1)
        self._steps, self._passed = set[str](), set[str]()  # the cuts that left some polygons

    def geometry(self, step: str) -> StoredGeometry:
        geometry = self.stored.geometry(step)
        self._steps.add(step)
        self._passed.update(["shape"] if geometry.layers else [])
        return geometry

    def shapes(self, step: str, plane: int) -> Iterator[Composition]:
        """One, or one for each batch of a very large shape that changes with time."""
        geometry, seen_by = self.geometry(step), (self.spec, self._projection)
        chosen = portions(geometry, self.spec.instances[plane])
        if self.spec.extractor.changes_with_time:
            for batch in in_batches(geometry, chosen):
                yield self.where(composed_in_sight(geometry, batch, *seen_by), step)
        else:
            key = geometry.digest, plane
            shape = self._composed.get(key, lambda: composed_in_sight(geometry, chosen, *seen_by))
            yield self.where(shape, step)

    def on_copies(self, step: str) -> Iterator[tuple[int, Composition]]:
        """Each copy of the model by itself, with its number."""
        geometry = self.geometry(step)
        for portion in portions(geometry, self.spec.instances[0]):
            key, chosen = (geometry.digest, portion.instance), [portion]
            shape = self._composed.get(key, lambda: compose(geometry, chosen, self.spec))  # noqa: B023
            yield portion.instance.copy, self.where(shape, step)

    def in_sight(self, step: str, plane: int) -> Iterator[ValueMap]:
        """They include the values that are seen, and take no rasterising."""

        def of(shape: Composition) -> ValueMap:
            if not self._projection or (kept := in_sight(shape.polygons, self._projection)).all():
                return shape.values
            _, corners, polygons = shape.polygons.restricted(kept[shape.polygons.hubs])
            return shape.values.then(SparseMatrix.picking(corners if shape.smooth else polygons))

        found = map(of, self.shapes(step, plane))
        if self.spec.extractor.changes_with_time or self._conditions:
            yield from found
        else:
            yield self._in_sight.get((self.geometry(step).digest, plane), lambda: next(found))

    def whole(self, step: str, plane: int) -> Composition:
        """Also what is beyond the picture."""
        geometry = self.geometry(step)
        shape = compose(geometry, portions(geometry, self.spec.instances[plane]), self.spec)
        return self.where(shape, step)

    def values(self, expressions: Sequence[Expression], step: str, values: ValueMap) -> Array:
        """`expressions` has one for each copy of the model."""
        return values.values(lambda copy, rows: self.stored.at_rows(expressions[copy], step, rows))

    def remark(self) -> str | None:
        """A warning, if nothing of the shape was left in any of the frames so far."""
        steps = [s for s in self._files.extracts.geometries if s in self._steps]
        view, extractor = self.spec.view, self.spec.extractor
        if not steps or "only" in self._passed:
            return None
        title, times = kind_of(view).title(view), f"from t = {steps[0]} to {steps[-1]}"
        if "shape" not in self._passed and extractor.followed:
            return why_empty(self.spec, times)
        if "clip" in self._passed:
            return f"'only' leaves nothing of the {title} {times}. Check its limits."
        if view.clip and extractor.changes_with_time:
            return f"'clip' leaves nothing of the {title} {times}. Widen its box."
        return None

    def where(self, shape: Composition, step: str) -> Composition:
        """The part that passes `only`."""
        self._passed.update(["clip"] if len(shape.values) else [])
        for condition in self._conditions:
            heights = self.values(condition, step, shape.values)[:, 0]
            shape = shape.where(np.where(np.isfinite(heights), heights, np.nan))
        self._passed.update(["only"] if len(shape.values) else [])
        return shape


def why_empty(spec: ViewSpec, times: str) -> str:
    """Of a shape that follows a quantity."""
    view, title = spec.view, kind_of(spec.view).title(spec.view)
    if view.iso:
        within = " in the box of 'clip'" * bool(view.clip)
        return f"there is no {title}{within} {times}. Check its level."
    if view.streamlines:
        cause = "every seed lies outside the mesh, or where nothing flows"
        return f"there are no {title} {times}: {cause}. Move the 'seeds'."
    if view.particles:
        return f"the cloud '{title}' has no particles {times}. Choose other 'times'."
    return f"there is no {title} {times}. Check its '{view.kind}'."
