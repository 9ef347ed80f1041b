"""What can be told of a view only once its shapes have been made."""

from collections.abc import Iterable, Iterator

import numpy as np

from vizdask._util.arrayfile import ArrayFile
from vizdask._util.arrays import Array
from vizdask.extractors.stored_geometry import StoredGeometry
from vizdask.mesh.model_checks import NOTHING_IN_CLIP, why_incomplete_model, why_mirror_cuts
from vizdask.tasks.drawing.composition import compose, in_batches, portions
from vizdask.tasks.drawing.specs import ViewSpec
from vizdask.tasks.extraction.specs import GeometryFiles


def open_geometry(files: GeometryFiles) -> StoredGeometry:
    return StoredGeometry([ArrayFile(path) for path in files.paths], files.name)


def check_model(spec: ViewSpec, mesh_bounds: Array) -> None:
    if why := why_incomplete_model(spec.view, mesh_bounds, spec.case):
        raise spec.place.error(why[1])


def check_shape(spec: ViewSpec, geometry: StoredGeometry) -> None:
    """Of one that stands still."""
    check_model(spec, geometry.mesh_bounds)
    if_empty, parts = spec.extractor.IF_EMPTY, spec.extractor.parts
    if if_empty and not geometry.layers:
        where = f"the chosen 'parts' of {spec.case}" if parts else spec.case
        raise spec.place.error(if_empty.format(where))
    check_mirrors(spec, [geometry])
    if if_empty and spec.view.clip and not any(map(len, corners_shown(spec, geometry))):
        raise spec.place.error(NOTHING_IN_CLIP.format(spec.case))


def check_mirrors(spec: ViewSpec, geometries: Iterable[StoredGeometry]) -> None:
    for geometry in geometries if spec.view.mirror else ():
        parts = (part for layer in geometry.layers for part in geometry.layer(layer).corners())
        if sample := [part[:: max(len(part) // 1000, 1)] for part in parts]:
            corners = np.concatenate(sample)
            if why := why_mirror_cuts(spec.view, corners, geometry.mesh_bounds, spec.case):
                raise spec.place.error(why)


def corners_shown(spec: ViewSpec, geometry: StoredGeometry, few: bool = False) -> Iterator[Array]:
    """On all copies and planes. With `few`, only enough of them to span the rest."""
    for instances in spec.instances:
        for batch in in_batches(geometry, portions(geometry, instances)) if spec.view.clip else ():
            yield compose(geometry, batch, spec).polygons.corners
        for number, copy in () if spec.view.clip else instances:
            layer = geometry.layer(number)
            yield from map(spec.copies[copy].apply, [layer.hull()] if few else layer.corners())
