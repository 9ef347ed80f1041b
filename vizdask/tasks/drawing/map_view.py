"""Aiming a view's camera, and finding what each pixel sees, once for all variables and steps."""

from collections.abc import Iterator, Mapping

from vizdask._util.arrayfile import ArrayWriter, CacheFile, write_arrays
from vizdask._util.arrays import Array
from vizdask.clusters.worker.slot import Context
from vizdask.errors import InputError
from vizdask.extractors.stored_geometry import StoredGeometry
from vizdask.render.camera import Projection, aim
from vizdask.render.raster.viewmap import in_sight
from vizdask.render.scene.rig import Rig
from vizdask.tasks.drawing.composition import compose, composed_in_sight, portions
from vizdask.tasks.drawing.shape_checks import (
    check_mirrors,
    check_shape,
    corners_shown,
    open_geometry,
)
from vizdask.tasks.drawing.specs import MapView, Role, ViewSpec
from vizdask.tasks.drawing.visible import Backdrop, Visible, save_values
from vizdask.tasks.movies.aiming import Aiming


def map_view(work: MapView, context: Context) -> None:
    spec, geometry = work.spec, open_geometry(work.geometry)
    patches = {role: open_geometry(files) for role, files in work.patches.items()}
    check_shape(spec, geometry)
    check_mirrors(spec, patches.values())
    with write_arrays(work.target) as file:
        if isinstance(work.camera_of, Aiming):  # whose task has checked what is in sight
            pose = Rig.from_json(work.camera_of.needed()).poses[0]
            file.meta["projection"] = pose.projection(spec.viewport).to_json()
            return
        if work.camera_of:
            projection = Projection.from_json(CacheFile(work.camera_of).meta["projection"])
        else:
            try:
                pose = aim(work.view, lambda: _corners(spec, geometry, patches), spec.viewport)
            except ValueError as error:
                raise spec.place.error(str(error)) from None
            projection = pose.projection(spec.viewport)
        file.meta["projection"] = projection.to_json()
        context.progress("rasterising")
        if len(spec.instances) == 1 and not spec.view.only:
            is_seen = _save_map(file, spec, geometry, patches, projection)
        else:  # a map takes tens of megabytes, and would serve only one frame
            shapes = (compose(geometry, portions(geometry, each), spec) for each in spec.instances)
            is_seen = any(in_sight(shape.polygons, projection).any() for shape in shapes)
        if not is_seen:
            raise _out_of_sight(spec)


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
    visible = Visible.find(shape, around, spec, 0, projection, with_streaks=True)
    visible.save(file)
    file.meta["shows"], values = shown_digests(geometry, patches), visible.values
    del visible, shape, around
    save_values(file, values, geometry)
    return len(values) > 0


def _corners(
    spec: ViewSpec, geometry: StoredGeometry, patches: Mapping[Role, StoredGeometry]
) -> Iterator[Array]:
    yield from corners_shown(spec, geometry)
    for corners in patches["body"].layer(0).corners() if "body" in patches else ():
        yield from (copy.apply(corners) for copy in spec.copies)
