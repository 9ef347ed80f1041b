"""Compiling a view, once for all variables and steps."""

import numpy as np

from vizdask.arrayfile import ArrayFile, ArrayWriter, write_arrays
from vizdask.arrays import Array
from vizdask.clusters.seat import Context
from vizdask.engines.specs import Compile, Subject
from vizdask.render.camera import Lens, aim
from vizdask.render.fans import Fans
from vizdask.render.lic import screen_directions
from vizdask.render.lighting import CREASE
from vizdask.render.raster import EIGHT_SAMPLES, rasterise
from vizdask.render.shapes import Shape, body_of, slice_shape, surface_shape
from vizdask.render.viewmap import Style, compile_view


def compile_map(work: Compile, context: Context) -> None:
    subject = work.subject
    shape = _shape(subject, context)
    body = body_of(subject.case, subject.body, context.progress)
    lens = _lens(work, shape, body)
    context.progress("rasterising")
    with write_arrays(work.target) as file:
        save = _save_sweep if subject.view.sweep else _save_map
        rows = save(file, subject, shape, body, lens)
        if not len(rows):
            raise subject.place.error(
                f"nothing of {subject.case.path} is in the picture. Check 'region' and 'camera'."
            )
        shape.stencil.restricted(rows).save(file)


def _save_map(
    file: ArrayWriter, subject: Subject, shape: Shape, body: Fans | None, lens: Lens
) -> Array:
    """Returns the rows of the shape's values that it needs."""
    solid = subject.view.surface is not None
    style = Style(shape.smooth, CREASE if solid else None, EIGHT_SAMPLES, with_relief=solid)
    view_map, rows = compile_view(shape.fans, body, lens, style, rasterise)
    view_map.save(file)
    file.meta["kind"] = "map"
    file.add("directions", screen_directions(shape.fans, lens, shape.smooth)[rows])
    return rows


def _save_sweep(
    file: ArrayWriter, subject: Subject, shape: Shape, body: Fans | None, lens: Lens
) -> Array:
    """A map for each plane would take gigabytes, so the planes are rasterised as they are drawn."""
    layers = np.where(_is_in_sight(shape.fans, lens), shape.layers, -1)[shape.fans.hubs]
    rows = []
    for layer in range(len(subject.view.planes())):
        fans, corners, polygons = shape.fans.restricted(layers == layer)
        fans.save(file, str(layer))
        rows.append(corners if shape.smooth else polygons)
    if body:
        body.save(file, "body")
    sizes = [len(part) for part in rows]
    file.meta.update(kind="sweep", lens=lens.to_json(), smooth=shape.smooth, sizes=sizes)
    return np.concatenate(rows)


def _is_in_sight(fans: Fans, lens: Lens) -> Array:
    """For each polygon, false if it lies wholly beyond one side of the picture."""
    x, y, w, _ = lens.project(fans.corners).T
    _, _, left, top, right, bottom = lens.viewport
    in_sight = np.ones(fans.polygon_count, bool)
    for within in (x >= left * w, x <= right * w, y >= top * w, y <= bottom * w):
        in_sight &= np.bincount(fans.hubs, within[fans.rims].any(axis=1), len(in_sight)) > 0
    return in_sight


def _shape(subject: Subject, context: Context) -> Shape:
    smooth = subject.view.interpolate == "smooth"
    if planes := subject.view.planes():
        shape = slice_shape(subject.case, np.array(planes, float), smooth, context.progress)
        cause = "the plane cuts no cell of {}. Move it into the mesh."
    else:
        shape = surface_shape(subject.case, subject.patches, smooth, context.progress)
        cause = "these patches have no faces in {}. Choose others."
    if shape is None:
        raise subject.place.error(cause.format(subject.case.path))
    return shape


def _lens(work: Compile, shape: Shape, body: Fans | None) -> Lens:
    if work.lens_of:
        return Lens.from_json(ArrayFile(work.lens_of).meta["lens"])
    points = np.concatenate([shape.fans.corners, body.corners]) if body else shape.fans.corners
    try:
        return aim(work.subject.view, points, work.subject.viewport)
    except ValueError as error:
        raise work.subject.place.error(str(error)) from None
