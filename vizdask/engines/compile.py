"""Compiling a view, once for all variables and steps."""

import numpy as np

from vizdask.arrayfile import ArrayFile, write_arrays
from vizdask.clusters.seat import Context
from vizdask.engines.specs import Compile
from vizdask.render.camera import Lens, aim
from vizdask.render.lic import screen_directions
from vizdask.render.lighting import CREASE
from vizdask.render.raster import EIGHT_SAMPLES, rasterise
from vizdask.render.shapes import Shape, slice_shape, surface_shape
from vizdask.render.viewmap import Style, compile_view


def compile_map(work: Compile, context: Context) -> None:
    shape = _shape(work, context)
    lens = _lens(work, shape)
    context.progress("rasterising")
    style = Style(shape.smooth, None if work.view.slice else CREASE, EIGHT_SAMPLES)
    view_map, rows = compile_view(shape.fans, lens, style, rasterise)
    if not len(rows):
        raise work.place.error(
            f"nothing of {work.case.path} is in the picture. Check 'region' and 'camera'."
        )
    with write_arrays(work.target) as file:
        view_map.save(file)
        shape.stencil.restricted(rows).save(file)
        file.add("directions", screen_directions(shape.fans, lens, shape.smooth)[rows])


def _shape(work: Compile, context: Context) -> Shape:
    smooth = work.view.interpolate == "smooth"
    if work.view.slice:
        origin, normal = map(np.array, work.view.slice.origin_and_normal())
        shape = slice_shape(work.case, origin, normal, smooth, context.progress)
        cause = "the plane cuts no cell of {}. Move it into the mesh."
    else:
        shape = surface_shape(work.case, work.patches, smooth, context.progress)
        cause = "these patches have no faces in {}. Choose others."
    if shape is None:
        raise work.place.error(cause.format(work.case.path))
    return shape


def _lens(work: Compile, shape: Shape) -> Lens:
    if work.lens_of:
        return Lens.from_json(ArrayFile(work.lens_of).meta["lens"])
    try:
        return aim(work.view, shape.fans.corners, work.viewport)
    except ValueError as error:
        raise work.place.error(str(error)) from None
