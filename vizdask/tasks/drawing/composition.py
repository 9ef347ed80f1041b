"""What a frame shows of a shape: its layers on the model's copies, joined and clipped."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from vizdask._util.arrays import Array, joined, offsets_of
from vizdask.extractors import Instance
from vizdask.extractors.stored_geometry import StoredGeometry
from vizdask.mesh.clipping import clip, clip_lines
from vizdask.mesh.model_checks import box_corners
from vizdask.mesh.planes import bounds_of, heights_above
from vizdask.mesh.polygons import Polygons
from vizdask.mesh.seams import weld
from vizdask.mesh.sparse import SparseMatrix, renumber
from vizdask.mesh.transforms import Transform
from vizdask.render.camera import Projection
from vizdask.render.raster.viewmap import in_sight
from vizdask.render.scene.caps import with_caps
from vizdask.tasks.drawing.specs import POLYGONS_AT_ONCE, ViewSpec
from vizdask.tasks.drawing.stored_values import Rows

_MANY = 300_000  # polygons: leaving out those beyond the picture then saves more than it costs


class Portion(NamedTuple):
    instance: Instance
    parts: range  # of its layer


@dataclass(frozen=True)
class ValueMap:
    """From values at some rows of each copy's layer, to those of the composed polygons."""

    sources: tuple[tuple[int, Rows], ...]  # each with the number of its copy
    matrix: SparseMatrix | None = None  # None if they are simply joined

    def __len__(self) -> int:
        return self._width if self.matrix is None else len(self.matrix)

    @property
    def _width(self) -> int:
        return sum(len(rows.rows) for _, rows in self.sources)

    def then(self, matrix: SparseMatrix) -> "ValueMap":
        return replace(
            self, matrix=matrix if self.matrix is None else matrix.after(self.matrix, self._width)
        )

    def narrowed(self, rows: Array) -> "ValueMap":
        """To these rising rows, so that it reads no more than they need."""
        matrix = None if self.matrix is None else self.matrix.restricted(rows)
        if matrix is not None:
            rows, columns = renumber(matrix.columns)
            matrix = replace(matrix, columns=columns)
        starts = offsets_of(np.array([len(each.rows) for _, each in self.sources], int))
        parts = zip(
            self.sources, np.split(rows, rows.searchsorted(starts[1:-1])), starts, strict=False
        )
        sources = ((copy, each.some(own - start)) for (copy, each), own, start in parts if len(own))
        return ValueMap(tuple(sources), matrix)

    def values(self, at: Callable[[int, Rows], Array]) -> Array:
        if not len(self):
            return np.empty((0, 3), np.float32)
        values = joined([at(copy, rows) for copy, rows in self.sources])
        return values if self.matrix is None else self.matrix.apply(values)


@dataclass(frozen=True)
class Composition:
    polygons: Polygons
    values: ValueMap
    smooth: bool
    uncut: Polygons  # whose rims are the mesh's edges
    is_surface: bool = True  # else it is lines or points

    def where(self, heights: Array) -> "Composition":
        """The part in which these values, one for each of its rows, are above 0."""
        if self.smooth:
            return self._clipped(heights)
        polygons, _, kept = self.polygons.restricted((heights > 0)[self.polygons.hubs])
        return replace(self, polygons=polygons, values=self.values.then(SparseMatrix.picking(kept)))

    def inside(self, bounds: Array) -> "Composition":
        for axis in range(3):
            for side, sign in ((0, 1.0), (1, -1.0)):
                origin, normal = np.eye(3)[axis] * bounds[side, axis], np.eye(3)[axis] * sign
                heights = heights_above(self.polygons.corners, origin, normal)
                if (heights < 0).any():  # a shape that lies in the box's side is inside it
                    self = self._clipped(np.where(heights == 0, 1e-300, heights))
        return self

    def _clipped(self, heights: Array) -> "Composition":
        polygons, corners, parents = (clip if self.is_surface else clip_lines)(
            self.polygons, heights
        )
        matrix = corners if self.smooth else SparseMatrix.picking(parents)
        return replace(self, polygons=polygons, values=self.values.then(matrix))


def portions(geometry: StoredGeometry, instances: Sequence[Instance]) -> list[Portion]:
    return [
        Portion(i, range(len(geometry.layer(i.layer).parts)))
        for i in instances
        if i.layer in geometry.layers
    ]


def in_batches(geometry: StoredGeometry, whole: Sequence[Portion]) -> Iterator[list[Portion]]:
    """Runs of parts that are drawn one after another, so that no shape is too large to draw."""
    batch, count = list[Portion](), 0
    for instance, parts in whole:
        start, entries = 0, geometry.layer(instance.layer).parts
        for number in parts:
            if count and count + entries[number][1]["polygons"] > POLYGONS_AT_ONCE:
                yield batch + [Portion(instance, range(start, number))] * (number > start)
                batch, count, start = [], 0, number
            count += entries[number][1]["polygons"]
        batch.append(Portion(instance, range(start, len(parts))))
    yield batch


def compose(
    geometry: StoredGeometry,
    chosen: Sequence[Portion],
    spec: ViewSpec,
    cull: Callable[[Polygons], Array] | None = None,
    is_clipped: bool = True,
) -> Composition:
    """`cull` tells which of some polygons to keep, once they are in their place."""
    parts, sources = [], []
    for (layer, number), numbers in chosen:
        copy = spec.copies[number]
        own_cull = cull and (lambda part, copy=copy: cull(_moved(part, copy)))  # type: ignore[misc]
        polygons, rows = geometry.layer(layer).polygons(own_cull, numbers)
        if len(rows):
            parts.append(_moved(polygons, copy))
            sources.append((number, Rows(geometry, layer, rows)))
    polygons, values = Polygons.join(parts), ValueMap(tuple(sources))
    if spec.sheet and lies_on_sheet(geometry, spec):
        origin, normal = np.array(spec.sheet)
        heights = (polygons.corners - origin) @ normal
        polygons = replace(polygons, corners=polygons.corners - np.outer(heights, normal))
    is_surface = spec.extractor.FORM == "surface"
    if is_surface and geometry.smooth and len(parts) > 1 and spec.view.mirror:
        polygons, values = _joined_at_mirrors(polygons, values, spec, geometry.quantum)
    composition = Composition(polygons, values, geometry.smooth, polygons, is_surface)
    return (
        composition.inside(np.array(spec.view.clip.bounds()))
        if spec.view.clip and is_clipped
        else composition
    )


def lies_on_sheet(geometry: StoredGeometry, spec: ViewSpec) -> bool:
    """The flow of a plane case is the same at every depth, so no slice should hide its lines."""
    copies = (copy.matrix for copy in spec.copies)
    return bool(spec.sheet and all(geometry.is_flat_along(spec.sheet[1] @ m) for m in copies))


def composed_in_sight(
    geometry: StoredGeometry,
    chosen: Sequence[Portion],
    spec: ViewSpec,
    projection: Projection | None,
    is_clipped: bool = True,
) -> Composition:
    if not projection or sum(geometry.layer(i.layer).polygon_count for i, _ in chosen) <= _MANY:
        return compose(geometry, chosen, spec, None, is_clipped)
    return compose(geometry, chosen, spec, lambda part: in_sight(part, projection), is_clipped)


def capped(polygons: Polygons, geometry: StoredGeometry, spec: ViewSpec) -> Polygons:
    """A body, closed where the boundary of the whole model cuts it open."""
    corners = box_corners(*geometry.mesh_bounds)
    return with_caps(polygons, bounds_of(np.vstack([c.apply(corners) for c in spec.copies])))


def _moved(polygons: Polygons, copy: Transform) -> Polygons:
    """A reflection would turn them inside out."""
    rims = polygons.rims if copy.handedness == 1 else polygons.rims[:, ::-1].copy()
    return replace(polygons, corners=copy.apply(polygons.corners), rims=rims)


def _joined_at_mirrors(
    polygons: Polygons, values: ValueMap, spec: ViewSpec, quantum: float
) -> tuple[Polygons, ValueMap]:
    """A corner on a mirror takes the mean of both sides, as it would in the whole model."""
    corners, is_shared = polygons.corners.copy(), np.zeros(len(polygons.corners), bool)
    for origin, normal in spec.view.mirror_planes():
        normal = np.divide(normal, np.linalg.norm(normal))  # type: ignore[assignment]
        on = heights_above(corners, np.array(origin), np.array(normal)) == 0
        corners[on] -= np.outer((corners[on] - origin) @ normal, normal)
        is_flat = np.bincount(polygons.hubs, ~on[polygons.rims[:, 0]]) == 0
        on[polygons.rims[is_flat[polygons.hubs]]] = False  # they are a thin wall's two sides
        is_shared |= on
    shared, rows = np.flatnonzero(is_shared), np.concatenate([r.rows for _, r in values.sources])
    remaining, places = weld(corners, shared, quantum, rows[shared])
    if len(remaining) == len(corners):
        return polygons, values
    means = SparseMatrix.averaging(places, np.arange(len(places)))
    return replace(polygons, corners=corners).welded(remaining, places), values.then(means)
