"""Aiming a view's camera, and finding what each pixel sees, once for all variables and steps."""

from collections.abc import Callable, Iterable, Iterator, Mapping

import numpy as np

from vizdask._util.arrayfile import ArrayFile, ArrayWriter, CacheFile, write_arrays
from vizdask._util.arrays import Array
from vizdask.clusters.worker.slot import Context
from vizdask.errors import InputError
from vizdask.extractors.stored_geometry import StoredGeometry
from vizdask.mesh.model_checks import (
    NOTHING_IN_CLIP,
    model_corners,
    why_incomplete_model,
    why_mirror_cuts,
)
from vizdask.render.camera import Projection, aim
from vizdask.render.raster.rasteriser import rasterise
from vizdask.render.raster.viewmap import in_sight
from vizdask.tasks.drawing.composition import compose, portions
from vizdask.tasks.drawing.specs import MapView, Role, ViewSpec
from vizdask.tasks.drawing.visible import Backdrop, Visible, composed_in_sight, save_values
from vizdask.tasks.extraction.specs import GeometryFiles


def map_view(work: MapView, context: Context) -> None:
    spec, extractor, bounds = work.spec, work.spec.extractor, _mesh_bounds(work.geometry)
    if why := why_incomplete_model(spec.view, bounds, spec.case):
        raise spec.place.error(why[1])
    with write_arrays(work.target) as file:
        if work.camera_of:
            file.meta["projection"] = CacheFile(work.camera_of).meta["projection"]
        elif extractor.followed:  # it fits the mesh, so that it stands still
            file.meta["projection"] = _aim(spec, lambda: [model_corners(spec.view, bounds)])
        if extractor.changes_with_time:
            return
        geometry, patches = _open(work.geometry), {r: _open(f) for r, f in work.patches.items()}
        if extractor.IF_EMPTY and not geometry.layers:
            where = f"the chosen 'parts' of {spec.case}" if extractor.parts else spec.case
            raise spec.place.error(extractor.IF_EMPTY.format(where))
        _check_mirrors(spec, [geometry, *patches.values()])
        if extractor.IF_EMPTY and spec.view.clip and not any(map(len, _corners(spec, geometry))):
            raise spec.place.error(NOTHING_IN_CLIP.format(spec.case))
        if "projection" not in file.meta:
            file.meta["projection"] = _aim(
                spec, lambda: _corners(spec, geometry, patches.get("body"))
            )
        projection = Projection.from_json(file.meta["projection"])
        context.progress("rasterising")
        if len(spec.instances) == 1 and not spec.view.only:
            is_seen = _save_map(file, spec, geometry, patches, projection)
        else:  # a map takes tens of megabytes, and would serve only one frame
            shapes = (compose(geometry, portions(geometry, each), spec) for each in spec.instances)
            is_seen = any(in_sight(shape.polygons, projection).any() for shape in shapes)
        if extractor.IF_EMPTY and not is_seen:
            raise _out_of_sight(spec)


def _check_mirrors(spec: ViewSpec, geometries: Iterable[StoredGeometry]) -> None:
    for geometry in geometries if spec.view.mirror else ():
        parts = (part for layer in geometry.layers for part in geometry.layer(layer).corners())
        if sample := [part[:: max(len(part) // 1000, 1)] for part in parts]:
            corners = np.concatenate(sample)
            if why := why_mirror_cuts(spec.view, corners, geometry.mesh_bounds, spec.case):
                raise spec.place.error(why)


def _out_of_sight(spec: ViewSpec) -> InputError:
    return spec.place.error(
        f"nothing of {spec.case} is in the picture. Check 'region' and 'camera'."
    )


def shown_digests(geometry: StoredGeometry, patches: Mapping[Role, StoredGeometry]) -> list[str]:
    return [each.digest for each in (geometry, *patches.values())]


def _save_map(
    file: ArrayWriter,
    spec: ViewSpec,
    geometry: StoredGeometry,
    patches: Mapping[Role, StoredGeometry],
    projection: Projection,
) -> bool:
    """Returns whether any of the shape is seen."""
    shape = composed_in_sight(geometry, portions(geometry, spec.instances[0]), spec, projection)
    around = Backdrop.of(patches, spec, projection)
    visible = Visible.find(shape, around, spec, 0, projection, rasterise, with_streaks=True)
    visible.save(file)
    file.meta["shows"], values = shown_digests(geometry, patches), visible.values
    del visible, shape, around
    save_values(file, values, geometry)
    return len(values) > 0


def _open(files: GeometryFiles) -> StoredGeometry:
    return StoredGeometry([ArrayFile(path) for path in files.paths], files.name)


def _corners(
    spec: ViewSpec, geometry: StoredGeometry, body: StoredGeometry | None = None
) -> Iterator[Array]:
    for instances in spec.instances:
        if spec.view.clip:
            yield compose(geometry, portions(geometry, instances), spec).polygons.corners
        for layer, copy in () if spec.view.clip else instances:
            yield from map(spec.copies[copy].apply, geometry.layer(layer).corners())
    for corners in body.layer(0).corners() if body else ():
        yield from (copy.apply(corners) for copy in spec.copies)


def _mesh_bounds(files: GeometryFiles) -> Array:
    """They are known even if the quantity that the shape follows could not be read."""
    file = ArrayFile(files.paths[0])
    if files.name not in file.meta["geometries"]:
        file.check(files.name)
    return np.array(file.meta["geometries"][files.name]["bounds"])


def _aim(spec: ViewSpec, blocks: Callable[[], Iterable[Array]]) -> list[object]:
    try:
        return aim(spec.view, blocks, spec.viewport).to_json()
    except ValueError as error:
        raise spec.place.error(str(error)) from None
