"""Whether a view's mirrors and clip suit a mesh, by its bounds."""

import itertools
from pathlib import Path

import numpy as np

from vizdask._util.arrays import Array
from vizdask.config.campaign.layer import Layer
from vizdask.mesh.planes import bounds_of, may_overlap
from vizdask.mesh.transforms import copies_of

NOTHING_IN_CLIP = "'clip' leaves nothing of this view of {}. Move or widen its box."

_OVERHANG = 1e-4  # of the mesh's size: a mesher leaves a plane of symmetry slightly rough


def box_corners(low: Array, high: Array) -> Array:
    return np.array(list(itertools.product(*zip(low, high, strict=True))))


def model_corners(view: Layer, bounds: Array) -> Array:
    """Of the boxes about all copies of the mesh, within the clip."""
    corners = np.concatenate([copy.apply(box_corners(*bounds)) for copy in copies_of(view)])
    return corners.clip(*np.array(view.clip.bounds())) if view.clip else corners


def clip_in_model(view: Layer) -> tuple[tuple[float, ...], ...] | None:
    """Low and high, of the parts of the model that its copies bring into the box of `clip`."""
    if not view.clip:
        return None
    corners = box_corners(*np.array(view.clip.bounds()))
    points = np.concatenate([copy.inverse().apply(corners) for copy in copies_of(view)])
    return tuple(points.min(axis=0).tolist()), tuple(points.max(axis=0).tolist())


def why_incomplete_model(view: Layer, bounds: Array, case: Path) -> tuple[str, str] | None:
    """The view's key that is at fault, and the cause. A box cannot tell of an oblique mirror."""
    if not (size := (bounds[1] - bounds[0]).max()) > 0:  # a result of particles alone
        return None
    for origin, normal in view.mirror_planes():
        axis, *others = np.flatnonzero(normal)
        low, high = bounds[:, axis] - origin[axis]
        if not others and min(-low, high) > _OVERHANG * size:
            name, span = "xyz"[axis], " to ".join(f"{end:g}" for end in bounds[:, axis])
            return "mirror", (
                f"the mirror at {name} = {origin[axis]:g} cuts the mesh of {case}, which spans "
                f"{name} from {span}. Put it on the plane of symmetry, or remove it."
            )
    boxes = (bounds_of(copy.apply(box_corners(*bounds))) for copy in copies_of(view))
    if view.clip and not any(may_overlap(box, np.array(view.clip.bounds())) for box in boxes):
        return "clip", NOTHING_IN_CLIP.format(case)
    return None


def why_mirror_cuts(view: Layer, corners: Array, bounds: Array, case: Path) -> str | None:
    """By some points of the mesh, which also tell of an oblique mirror."""
    for origin, normal in view.mirror_planes():
        heights = (corners - origin) @ normal / np.linalg.norm(normal)
        if min(-heights.min(), heights.max()) > _OVERHANG * np.ptp(bounds, axis=0).max():
            return (
                f"the mirror with the normal {list(normal)} cuts the mesh of {case}. "
                "Put it on the plane of symmetry, or remove it."
            )
    return None
