"""Aiming a view's camera, and finding what each pixel sees, once for all variables and steps."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import get_args

import numpy as np

from vizdask._util.arrayfile import ArrayFile, ArrayWriter, CacheFile, write_arrays
from vizdask._util.arrays import Array
from vizdask.clusters.worker.slot import Context
from vizdask.extractors.stored_geometry import StoredGeometry
from vizdask.mesh.piece import Association
from vizdask.mesh.polygons import Polygons
from vizdask.mesh.sparse import SparseMatrix
from vizdask.render.camera import Projection, aim, box_corners
from vizdask.render.raster.rasteriser import Rasteriser, rasterise
from vizdask.render.raster.viewmap import MapStyle, ViewMap, compile_view, in_sight
from vizdask.render.shading.lic import screen_directions
from vizdask.tasks.drawing.specs import MapView, ViewSpec
from vizdask.tasks.drawing.stored_values import Rows
from vizdask.tasks.extraction.specs import GeometryFiles

_MANY_POLYGONS = 300_000  # leaving out those beyond the picture then saves more than it costs


@dataclass(frozen=True)
class Visible:
    """What the camera sees of one layer."""

    view_map: ViewMap
    rows: Rows  # whose values the map takes
    directions: Array | None  # for streaks

    @classmethod
    def find(
        cls,
        spec: ViewSpec,
        geometry: StoredGeometry,
        layer: int,
        body: Polygons | None,
        projection: Projection,
        rasteriser: Rasteriser,
        with_streaks: bool,
    ) -> "Visible":
        if geometry.layer(layer).polygon_count > _MANY_POLYGONS:
            polygons, rows = polygons_in_sight(geometry, layer, projection)
        else:
            polygons, rows = geometry.layer(layer).polygons()
        style = MapStyle.of(spec.extractor.smooth, spec.extractor.LIGHTING)
        view_map, seen = compile_view(polygons, body, projection, style, rasteriser)
        directions = (
            screen_directions(polygons, projection, style.smooth, seen) if with_streaks else None
        )
        return cls(view_map, Rows.of(geometry, layer, rows[seen]), directions)

    @classmethod
    def load(cls, file: ArrayFile, for_delta: bool, with_streaks: bool) -> "Visible":
        directions = file["directions"] if with_streaks else None
        return cls(ViewMap.load(file, for_delta), mapped_rows(file), directions)


def mapped_rows(file: ArrayFile) -> Rows:
    return Rows(0, file["rows"], lambda a: (SparseMatrix.load(file, a), file[f"{a}/places"]))


def polygons_in_sight(
    geometry: StoredGeometry, layer: int, projection: Projection
) -> tuple[Polygons, Array]:
    return geometry.layer(layer).polygons(lambda part: in_sight(part, projection))


def map_view(work: MapView, context: Context) -> None:
    spec, extractor = work.spec, work.spec.extractor
    with write_arrays(work.target) as file:
        if work.camera_of:
            file.meta["projection"] = CacheFile(work.camera_of).meta["projection"]
        elif extractor.height:  # it fits the mesh, so that it stands still
            file.meta["projection"] = _aim_at_mesh(work).to_json()
        if extractor.changes_with_time:
            return
        geometry, body = _open(work.geometry), _open(work.body) if work.body else None
        if extractor.IF_EMPTY and not geometry.layers:
            raise spec.place.error(extractor.IF_EMPTY.format(spec.case))
        if "projection" not in file.meta:
            file.meta["projection"] = _aim(spec, lambda: _corners(geometry, body)).to_json()
        projection = Projection.from_json(file.meta["projection"])
        context.progress("rasterising")
        if extractor.layer_count == 1:
            is_seen = _save_map(file, spec, geometry, body, projection)
        else:  # a map takes tens of megabytes, and each of these layers serves only one frame
            found = (polygons_in_sight(geometry, layer, projection) for layer in geometry.layers)
            is_seen = any(len(rows) for _, rows in found)
        if extractor.IF_EMPTY and not is_seen:
            raise spec.place.error(
                f"nothing of {spec.case} is in the picture. Check 'region' and 'camera'."
            )


def _save_map(
    file: ArrayWriter,
    spec: ViewSpec,
    geometry: StoredGeometry,
    body: StoredGeometry | None,
    projection: Projection,
) -> bool:
    """Returns whether any of the shape is seen."""
    plain = body_in_sight(body, projection)
    visible = Visible.find(spec, geometry, 0, plain, projection, rasterise, with_streaks=True)
    assert visible.directions is not None
    visible.view_map.save(file)
    file.add("directions", visible.directions)
    file.add("rows", rows := visible.rows.rows)
    file.meta["shows"] = [geometry.digest, body and body.digest]
    del visible, plain
    for association in get_args(Association):
        matrix, places = geometry.layer(0).matrix(association, rows)
        matrix.save(file, association)
        file.add(f"{association}/places", places.astype(np.int32))
    return len(rows) > 0


def body_in_sight(body: StoredGeometry | None, projection: Projection) -> Polygons | None:
    return polygons_in_sight(body, 0, projection)[0] if body and body.layers else None


def _open(files: GeometryFiles) -> StoredGeometry:
    return StoredGeometry([ArrayFile(path) for path in files.paths], files.name)


def _corners(*geometries: StoredGeometry | None) -> Iterator[Array]:
    for geometry in filter(None, geometries):
        for layer in geometry.layers:
            yield from geometry.layer(layer).corners()


def _aim_at_mesh(work: MapView) -> Projection:
    """The bounds are known even if the quantity could not be read at that step."""
    file, name = ArrayFile(work.geometry.paths[0]), work.geometry.name
    if name not in file.meta["geometries"]:
        file.check(name)
    corners = box_corners(*np.array(file.meta["geometries"][name]["bounds"]))
    return _aim(work.spec, lambda: iter([corners]))


def _aim(spec: ViewSpec, blocks: Callable[[], Iterator[Array]]) -> Projection:
    try:
        return aim(spec.view, blocks, spec.viewport)
    except ValueError as error:
        raise spec.place.error(str(error)) from None
