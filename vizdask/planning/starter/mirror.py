"""Guessing whether a model is a half or a quarter."""

from typing import NamedTuple

from vizdask._util.arrays import Array
from vizdask.planning.starter.body import (
    GROUND_NAME,
    SIDES,
    Body,
    Ground,
    Side,
    lies_on,
    spans,
    touches,
)
from vizdask.planning.starter.facts import Boundary, Facts
from vizdask.planning.starter.stream import Stream
from vizdask.sources.openfoam.setup.boundary import FaceSample

_LEAST_OPENING = 0.1  # a half sphere has 1, and a car on its tyres about 0.01
_MOST_CROSS_FLOW = 0.01


class Mirror(NamedTuple):
    patch: str
    side: Side
    position: float
    doubt: str  # why it may be no plane of symmetry of the model; empty if it is one


def guess_mirrors(
    facts: Facts, stream: Stream | None, body: Body | None, ground: Ground | None
) -> list[Mirror]:
    """At most one for each axis. A plane that only bounds the far field is none."""
    bounds, found = facts.bounds, dict[int, Mirror]()
    faces = body.faces if body else None
    for side in SIDES:
        if bounds is None or (faces and not _is_cut(side, faces, bounds)):
            continue
        for each in facts.boundaries:
            is_alike = each.patch.is_symmetry or (faces and each.of("U").type == "slip")
            if is_alike and each.faces and (on := lies_on(side, each.faces, bounds)).any():
                doubt = _doubt(each, side, stream, faces, ground)
                position = float(each.faces.centres[on, side.axis].mean())
                if side.axis not in found or not doubt:
                    found[side.axis] = Mirror(each.name, side, position, doubt)
    return [found[axis] for axis in sorted(found)]


def _is_cut(side: Side, faces: FaceSample, bounds: Array) -> bool:
    """A body that reaches across the mesh is a length of an endless one."""
    return touches(side, faces, bounds) and not spans(side.axis, faces, bounds)


def _doubt(
    plane: Boundary,
    side: Side,
    stream: Stream | None,
    faces: FaceSample | None,
    ground: Ground | None,
) -> str:
    if not (faces and stream):
        return "no body was found that it cuts"
    if not plane.patch.is_symmetry:
        return "it is only a slip boundary"
    if abs(stream.direction[side.axis]) > _MOST_CROSS_FLOW:
        return "the stream crosses it"
    if GROUND_NAME.search(plane.name):
        return "its name is that of a ground"
    if ground and ground.side.axis != side.axis:
        return ""
    # The areas of a closed surface cancel, so what is left of them is the cut.
    across = faces.areas[:, side.axis]
    is_open = abs(across.sum()) > _LEAST_OPENING * abs(across).sum()
    return "" if is_open else "the body may only stand on it"
