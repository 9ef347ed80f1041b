"""What the camera sees of a shape, its body and its lines; and that as a file."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import get_args

import numpy as np

from vizdask._util.arrayfile import ArrayFile, ArrayWriter
from vizdask._util.arrays import Array
from vizdask.extractors import Instance
from vizdask.extractors.stored_geometry import StoredGeometry
from vizdask.mesh.clipping import crossings
from vizdask.mesh.piece import Association
from vizdask.mesh.planes import heights_above
from vizdask.mesh.polygons import Polygons
from vizdask.mesh.sparse import SparseMatrix
from vizdask.render.camera import Projection
from vizdask.render.raster.viewmap import MapStyle, ViewMap, compile_view
from vizdask.render.shading.lic import screen_directions
from vizdask.render.shading.lines import Lines
from vizdask.tasks.drawing.composition import (
    Composition,
    ValueMap,
    capped,
    composed_in_sight,
    portions,
)
from vizdask.tasks.drawing.specs import Role, ViewSpec
from vizdask.tasks.drawing.stored_values import Rows


@dataclass(frozen=True)
class Backdrop:
    """The patches that are drawn with a shape, on all copies of the model."""

    body: Polygons | None = None
    outlined: Polygons | None = None

    @classmethod
    def of(
        cls, patches: Mapping[Role, StoredGeometry], spec: ViewSpec, projection: Projection
    ) -> "Backdrop":
        found: dict[Role, Polygons] = {}
        for role, geometry in patches.items():
            chosen = portions(geometry, [Instance(0, copy) for copy in range(len(spec.copies))])
            whole = composed_in_sight(geometry, chosen, spec, projection, role == "outline")
            if len((polygons := whole.polygons).hubs):
                found[role] = capped(polygons, geometry, spec) if role == "body" else polygons
        return cls(found.get("body"), found.get("outline"))


@dataclass(frozen=True)
class Visible:
    view_map: ViewMap
    values: ValueMap  # gives those that the map takes
    directions: Array | None  # for streaks

    @classmethod
    def find(
        cls,
        shape: Composition,
        around: Backdrop,
        spec: ViewSpec,
        plane: int,
        projection: Projection,
        with_streaks: bool,
    ) -> "Visible":
        """`plane` is a sweep's."""
        style = MapStyle.of(shape.smooth, spec.extractor.LIGHTING)
        lines = []
        if spec.view.edges:
            lines.append(Lines(shape.uncut.corners, shape.uncut.rims, is_outline=False))
        planes = spec.view.planes()[plane : plane + 1] if spec.view.sweep else spec.view.planes()
        for origin, normal in map(np.array, planes) if around.outlined else ():
            assert around.outlined
            ends = crossings(
                around.outlined, heights_above(around.outlined.corners, origin, normal)
            )
            lines.append(Lines(ends.reshape(-1, 3), np.arange(ends.size // 3).reshape(-1, 2), True))
        view_map, seen = compile_view(shape.polygons, around.body, projection, style, lines)
        directions = None
        if with_streaks:
            directions = screen_directions(shape.polygons, projection, shape.smooth, seen)
        # Under `only`, every frame reads the same rows, and so shares their matrices.
        values = (
            shape.values.then(SparseMatrix.picking(seen))
            if spec.view.only
            else shape.values.narrowed(seen)
        )
        return cls(view_map, values, directions)

    def save(self, file: ArrayWriter) -> None:
        assert self.directions is not None
        self.view_map.save(file)
        file.add("directions", self.directions)


def save_values(file: ArrayWriter, values: ValueMap, geometry: StoredGeometry) -> None:
    file.meta["sources"] = [[copy, rows.layer] for copy, rows in values.sources]
    if values.matrix is not None:
        values.matrix.save(file, "composed")
    for number, (_, rows) in enumerate(values.sources):
        file.add(f"{number}/rows", rows.rows)
        for association in get_args(Association):
            matrix, places = geometry.layer(rows.layer).matrix(association, rows.rows)
            matrix.save(file, f"{number}/{association}")
            file.add(f"{number}/{association}/places", places.astype(np.int32))


def load_values(file: ArrayFile, geometry: StoredGeometry) -> ValueMap:
    def rows(number: int, layer: int) -> Rows:
        def cached(association: Association) -> tuple[SparseMatrix, Array]:
            prefix = f"{number}/{association}"
            return SparseMatrix.load(file, prefix), file[f"{prefix}/places"]

        return Rows(geometry, layer, file[f"{number}/rows"], cached)

    sources = tuple((copy, rows(n, layer)) for n, (copy, layer) in enumerate(file.meta["sources"]))
    return ValueMap(
        sources, SparseMatrix.load(file, "composed") if "composed/offsets" in file else None
    )
