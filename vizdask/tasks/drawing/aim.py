"""Fitting a scene's camera and floor to what its layers show, at all steps and in all cases."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain

import numpy as np

from vizdask._util.arrayfile import ArrayFile
from vizdask._util.arrays import Array
from vizdask.clusters.worker.slot import Context
from vizdask.errors import InputError
from vizdask.extractors.stored_geometry import StoredGeometry
from vizdask.mesh.hull import outermost
from vizdask.mesh.model_checks import box_corners, model_corners
from vizdask.mesh.planes import bounds_of
from vizdask.mesh.polygons import Polygons
from vizdask.mesh.seams import within
from vizdask.render.camera import Projection
from vizdask.render.raster.viewmap import in_sight
from vizdask.render.scene.rig import fits_all_steps, rig_for, sees_everything
from vizdask.tasks.drawing import shape_checks
from vizdask.tasks.drawing.composition import lies_on_sheet
from vizdask.tasks.drawing.shape_checks import corners_shown, open_geometry
from vizdask.tasks.drawing.shape_frames import ShapeFrames, why_empty
from vizdask.tasks.drawing.specs import Aim, AimedLayer, ViewSpec

_NEAR = 0.04  # of the other layers' diagonal: streamlines count only so far from those

_RING = np.column_stack([np.arange(8), np.roll(np.arange(8), -1)]), np.zeros(8, int)
_NO_POINTS = np.empty((0, 3))


def aim_scene(work: Aim, context: Context) -> None:
    layers = [layer for case in work.cases for layer in case]
    for layer in _shown(layers):
        context.progress("checking its layers")
        _check(layer)
    if work.is_final:
        _check_not_blank([layer for layer in layers if layer.role in ("shape", "arrows")])
    tracked = [_tracked(case) for case in work.cases]
    origin, points = next(iter(tracked[0].values()), np.zeros(3)), _NO_POINTS
    if fits_all_steps(work.view):
        shifts = ({step: centre - origin for step, centre in each.items()} for each in tracked)
        found = (_seen(*pair, context) for pair in zip(work.cases, shifts, strict=True))
        points = np.concatenate(list(found))
    if len(points) < 2 or not np.ptp(points, axis=0).any():
        points = np.concatenate([points, *map(_at_first, _shown(work.cases[0]))])
    if not len(points):
        raise work.place.error("it has nothing to aim the camera at. Give it a 'region'.")
    viewport = layers[0].spec.viewport
    lines = (layer for layer in layers if layer.spec.extractor.FORM == "lines")
    try:
        rig = rig_for(work.view, points, origin, viewport, all(map(_is_flat, lines)))
    except ValueError as error:
        raise work.place.error(str(error)) from None
    if work.is_final and not (work.view.camera.moves or sees_everything(work.view)):
        _check_in_sight(work, _shown(layers), rig.poses[0].projection(viewport))
    work.aiming.write(rig.to_json())


def centre_of(spec: ViewSpec, geometry: StoredGeometry) -> Array:
    """Of tracked patches. A mean of their faces' centres keeps its place in them as they turn."""
    if not geometry.layers:
        raise spec.place.error(f"the camera's 'track' has no faces in {spec.case}. Name others.")
    polygons = geometry.layer(0).polygons()[0]
    areas = np.linalg.norm(polygons.areas()[1], axis=1)
    centre = np.average(polygons.centres, axis=0, weights=areas + 1e-300)
    return np.asarray(np.mean([copy.apply(centre) for copy in spec.copies], axis=0))


def _shown(layers: Sequence[AimedLayer]) -> list[AimedLayer]:
    return [layer for layer in layers if layer.role in ("shape", "body", "arrows")]


def _sound(layer: AimedLayer) -> Iterator[tuple[str, StoredGeometry]]:
    """Drawing reports the other steps."""
    known: dict[object, StoredGeometry] = {}
    for step, files in layer.geometries.items():
        with suppress(InputError):
            known = {files: known.get(files) or open_geometry(files)}
            yield step, known[files]


def _is_flat(lines: AimedLayer) -> bool:
    first = next((geometry for _, geometry in _sound(lines) if geometry.layers), None)
    return first is not None and lies_on_sheet(first, lines.spec)


def _mesh_bounds(layer: AimedLayer) -> Array:
    """They are known even if the quantity that the shape follows could not be read."""
    files = next(iter(layer.geometries.values()))
    if files.name not in (file := ArrayFile(files.paths[0])).meta["geometries"]:
        file.check(files.name)
    return np.array(file.meta["geometries"][files.name]["bounds"])


def _check(layer: AimedLayer) -> None:
    first = next(iter(layer.geometries.values()))
    if not layer.spec.extractor.changes_with_time:
        shape_checks.check_shape(layer.spec, open_geometry(first))
        return
    shape_checks.check_model(layer.spec, _mesh_bounds(layer))
    if not next(_sound(layer), None):
        open_geometry(first)


def _check_not_blank(layers: Sequence[AimedLayer]) -> None:
    if not any(geometry.layers for layer in layers for _, geometry in _sound(layer)):
        steps = list(layers[0].geometries)
        times = f"from t = {steps[0]} to {steps[-1]}" if len(steps) > 1 else f"at t = {steps[0]}"
        raise layers[0].spec.place.error(why_empty(layers[0].spec, times))


def _check_in_sight(work: Aim, layers: Sequence[AimedLayer], projection: Projection) -> None:
    """By the box around each shape, which is enough to catch a camera that looks elsewhere."""
    for layer in layers:
        for _, geometry in _sound(layer):
            for corners in filter(len, corners_shown(layer.spec, geometry, few=True)):
                if in_sight(Polygons(box_corners(*bounds_of(corners)), *_RING), projection)[0]:
                    return
    raise work.place.error("the camera sees none of it. Check its 'camera' and its 'region'.")


def _tracked(layers: Sequence[AimedLayer]) -> dict[str, Array]:
    tracked = (layer for layer in layers if layer.role == "tracked")
    return {step: centre_of(each.spec, found) for each in tracked for step, found in _sound(each)}


def _seen(layers: Sequence[AimedLayer], shifts: dict[str, Array], context: Context) -> Array:
    def points(layer: AimedLayer, box: Array | None = None) -> Iterator[Array]:
        done, cut = set[object](), ShapeFrames(layer.files, layer.conditions, None)
        for step, geometry in _sound(layer):
            shift = shifts.get(step, np.zeros(3))
            if (key := (step if layer.conditions else geometry.digest, *shift)) in done:
                continue
            done.add(key)
            context.progress(f"t = {step}")
            whole = corners_shown(layer.spec, geometry, few=box is None)
            for corners in (c - shift for c in (_left(cut, step) if layer.conditions else whole)):
                yield outermost(corners if box is None else corners[within(corners, box)])

    lines = [layer for layer in _shown(layers) if layer.spec.extractor.FORM == "lines"]
    others = (layer for layer in _shown(layers) if layer.spec.extractor.FORM != "lines")
    found, box = _spanning(b for layer in others for b in chain(points(layer), _body(layer))), None
    if len(found):
        low, high = bounds_of(found)
        box = np.array([low, high]) + _NEAR * np.linalg.norm(high - low) * np.array([[-1], [1]])
    return np.concatenate([found, _spanning(b for layer in lines for b in points(layer, box))])


def _body(layer: AimedLayer) -> Iterator[Array]:
    """Of a view that is no scene, where it is no layer of its own."""
    for files in dict.fromkeys(layer.files.patches.get("body", {}).values()):
        with suppress(InputError):
            hull = open_geometry(files).layer(0).hull()
            yield from (copy.apply(hull) for copy in layer.spec.copies)


def _left(shape: ShapeFrames, step: str) -> Iterator[Array]:
    """The corners that `only` leaves."""
    with suppress(InputError):
        for plane in range(len(shape.spec.instances)):
            yield from (each.polygons.corners for each in shape.shapes(step, plane))


def _spanning(blocks: Iterator[Array]) -> Array:
    found = _NO_POINTS
    for block in blocks:
        found = np.concatenate([found, block])
        found = outermost(found) if len(found) > 10_000 else found
    return outermost(found)


def _at_first(layer: AimedLayer) -> Array:
    """What follows a quantity may go anywhere in the mesh."""
    bounds = _mesh_bounds(layer)
    if layer.spec.extractor.followed and (bounds[1] > bounds[0]).any():
        return model_corners(layer.spec.view, bounds)
    return _spanning(corners_shown(layer.spec, next(_sound(layer))[1], few=True))
