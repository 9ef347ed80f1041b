"""Compiling a view, once for all variables and steps."""

import numpy as np

from vizdask._util.arrayfile import ArrayFile, ArrayWriter, write_arrays
from vizdask._util.arrays import Array
from vizdask.clusters.worker.slot import Context
from vizdask.config.campaign.view import View
from vizdask.extractors import ViewSpec, kind_of
from vizdask.extractors.shapes import Shape, body_of
from vizdask.mesh.polygons import Polygons
from vizdask.render.camera import Projection, aim
from vizdask.render.raster.rasteriser import rasterise
from vizdask.render.raster.viewmap import Style, compile_view, in_sight
from vizdask.render.shading.lic import screen_directions
from vizdask.sources.remarks import remarks_to
from vizdask.tasks.specs import Compile


def compile_map(work: Compile, context: Context) -> None:
    subject = work.subject
    with remarks_to(context.warn):
        shape, body = shapes_of(subject, context)
    if shape is None:
        raise subject.place.error(kind_of(subject.view).IF_EMPTY.format(subject.case.path))
    projection = _lens(work, shape, body)
    context.progress("rasterising")
    with write_arrays(work.target) as file:
        if not save_geometry(
            file, subject.view, shape, body, projection, as_map=not subject.view.sweep
        ):
            raise subject.place.error(
                f"nothing of {subject.case.path} is in the picture. Check 'region' and 'camera'."
            )


def shapes_of(subject: ViewSpec, context: Context) -> tuple[Shape | None, Polygons | None]:
    """The shape that has the values, and the body."""
    smooth = subject.view.interpolate == "smooth"
    shape = kind_of(subject.view).shape(subject, smooth, context.progress)
    return shape, body_of(subject.case, subject.body, context.progress)


def save_geometry(
    file: ArrayWriter,
    view: View,
    shape: Shape | None,
    body: Polygons | None,
    projection: Projection,
    as_map: bool,
) -> bool:
    """Returns whether any of the shape is seen.

    A map takes tens of megabytes. Geometry that serves one frame is better kept as polygons, in
    a layer for each plane, and rasterised as it is drawn.
    """
    rows = np.empty(0, int)
    if shape and as_map:
        rows = _save_map(file, view, shape, body, projection)
    if not len(rows):
        rows = _save_layers(file, view, shape, body, projection)
    for association, stencil in shape.stencils().items() if shape and len(rows) else ():
        stencil.restricted(rows).save(file, association)
    return len(rows) > 0


def _save_map(
    file: ArrayWriter, view: View, shape: Shape, body: Polygons | None, projection: Projection
) -> Array:
    """Returns the rows of the shape's values that it needs."""
    style = Style.of(shape.smooth, is_surface=kind_of(view).IS_LIT)
    view_map, rows = compile_view(shape.fans, body, projection, style, rasterise)
    view_map.save(file)
    file.meta["kind"] = "map"
    file.add("directions", screen_directions(shape.fans, projection, shape.smooth)[rows])
    return rows


def _save_layers(
    file: ArrayWriter,
    view: View,
    shape: Shape | None,
    body: Polygons | None,
    projection: Projection,
) -> Array:
    whole, smooth, rows = (
        shape.fans if shape else Polygons.join([]),
        view.interpolate == "smooth",
        [],
    )
    layers = np.where(in_sight(whole, projection), shape.layers if shape and view.sweep else 0, -1)
    for layer in range(view.sweep.frames if view.sweep else 1):
        fans, corners, polygons = whole.restricted(layers[whole.hubs] == layer)
        fans.save(file, str(layer))
        rows.append(corners if smooth else polygons)
    if body:
        body.save(file, "body")
    file.meta.update(
        kind="layers", projection=projection.to_json(), sizes=[len(part) for part in rows]
    )
    file.meta.update(smooth=smooth, is_surface=kind_of(view).IS_LIT)
    return np.concatenate(rows)


def _lens(work: Compile, shape: Shape, body: Polygons | None) -> Projection:
    if work.lens_of:
        return Projection.from_json(ArrayFile(work.lens_of).meta["projection"])
    points = np.concatenate([shape.fans.corners, body.corners]) if body else shape.fans.corners
    try:
        return aim(work.subject.view, points, work.subject.viewport)
    except ValueError as error:
        raise work.subject.place.error(str(error)) from None
