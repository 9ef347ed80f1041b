"""Guessing which walls are a body in the stream, which is the ground, and which way is up."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from typing import NamedTuple

import numpy as np

from vizdask._util.arrays import Array
from vizdask.planning.starter.facts import Boundary, Facts
from vizdask.planning.starter.stream import Stream
from vizdask.sources.openfoam.setup.boundary import FaceSample
from vizdask.sources.openfoam.syntax.scopes import fits

GROUND_NAME = re.compile(r"ground|floor|road|terrain|belt", re.IGNORECASE)

_ON_SIDE = 1e-5  # of the mesh's extent
_TOUCHING = 0.005  # of the body's extent; its faces are only a sample


class Side(NamedTuple):
    """One of the six of the mesh's box."""

    axis: int
    end: int  # 0 at the low end, 1 at the high one

    @property
    def inwards(self) -> Array:
        return np.asarray(np.eye(3)[self.axis] * (1 - 2 * self.end) + 0.0)


SIDES = [Side(axis, end) for axis in (2, 1, 0) for end in (0, 1)]


@dataclass(frozen=True)
class Body:
    patches: Sequence[Boundary]
    why: str

    @cached_property
    def faces(self) -> FaceSample | None:
        samples = [each.faces for each in self.patches if each.faces]
        return FaceSample.join(samples) if samples else None


class Ground(NamedTuple):
    name: str
    side: Side
    gap: float  # below the body


def guess_body(facts: Facts, stream: Stream) -> Body | None:
    """None for a flow through something, rather than around it."""
    if (bounds := facts.bounds) is None:
        return _of_forces(facts)
    inner = [
        each
        for each in facts.boundaries
        if each.is_wall and each.faces and not _is_outer(each.faces, bounds, stream)
        if not GROUND_NAME.fullmatch(each.name)
    ]
    body = Body(inner, "the walls that stand in the stream, clear of the mesh's sides")
    if not body.faces or _encloses_fluid(body.faces):
        return None
    inlets = [each.faces for each in stream.inlets if each.faces]
    across = [axis for axis in range(3) if axis not in (stream.axis, facts.flat_axis)]
    size = np.ptp(body.faces.bounds, axis=0)[across]
    room = np.ptp(FaceSample.join(inlets).bounds if inlets else bounds, axis=0)[across]
    return body if (size < 1.2 * room).all() and (size < 0.6 * room).any() else None


def guess_ground(facts: Facts, stream: Stream, body: Body) -> Ground | None:
    """The wall along the stream that is named so, or else the only one that is near the body."""
    if facts.bounds is None or body.faces is None:
        return None
    walls = [
        Ground(each.name, side, gap_to(side, body.faces, facts.bounds))
        for side in SIDES
        for each in facts.boundaries
        if side.axis not in (stream.axis, facts.flat_axis) and each.is_wall and each.faces
        if lies_on(side, each.faces, facts.bounds).any() and each not in body.patches
    ]
    height = np.ptp(body.faces.bounds, axis=0)
    near = [wall for wall in walls if wall.gap < height[wall.side.axis] / 2]
    for chosen in ([wall for wall in near if GROUND_NAME.search(wall.name)], near):
        if len({wall.side for wall in chosen}) == 1:
            return chosen[0]
    return None


def guess_up(facts: Facts, stream: Stream, ground: Ground | None) -> tuple[Array, str]:
    """Along an axis that crosses the stream, and what tells so, if anything does."""
    hints = [(ground.side.inwards, f"the ground, '{ground.name}'")] if ground else []
    if facts.settings and facts.settings.gravity is not None:
        hints.append((-facts.settings.gravity, "gravity"))
    hints += [(f.lift, f"liftDir of '{f.name}'") for f in facts.force_objects if f.lift is not None]
    hints += [(np.eye(3)[axis], "") for axis in (2, 1, 0)]
    return next(
        (np.eye(3)[axis] * np.sign(up[axis]) + 0.0, why)
        for up, why in hints
        if (axis := int(abs(up).argmax())) not in (stream.axis, facts.flat_axis)
    )


def patterns_for(chosen: Sequence[Boundary], facts: Facts) -> list[str]:
    """The shortest way to name these patches and no others."""
    names, everything = {each.name for each in chosen}, {each.name for each in facts.boundaries}
    if len(names) > 1:
        for group in chosen[0].patch.groups:
            members = {each.name for each in facts.boundaries if group in each.patch.groups}
            if members == names and not any(fnmatchcase(name, group) for name in everything):
                return [group]
        pattern = os.path.commonprefix(list(names)) + "*"  # noqa: RUF071 - they are no paths
        if {name for name in everything if fnmatchcase(name, pattern)} == names:
            return [pattern]
    return [each.name for each in chosen]


def lies_on(side: Side, faces: FaceSample, bounds: Array) -> Array:
    """For each face."""
    far = (faces.highs, faces.lows)[side.end][:, side.axis]
    return np.asarray(
        abs(far - bounds[side.end, side.axis]) <= _ON_SIDE * np.ptp(bounds[:, side.axis])
    )


def gap_to(side: Side, faces: FaceSample, bounds: Array) -> float:
    return float(abs(faces.bounds - bounds)[side.end, side.axis])


def touches(side: Side, faces: FaceSample, bounds: Array) -> bool:
    return gap_to(side, faces, bounds) <= _TOUCHING * float(np.ptp(faces.bounds[:, side.axis]))


def spans(axis: int, faces: FaceSample, bounds: Array) -> bool:
    """Whether they reach from one side of the mesh to the other."""
    return all(touches(Side(axis, end), faces, bounds) for end in (0, 1))


def _is_outer(faces: FaceSample, bounds: Array, stream: Stream) -> bool:
    on_sides = np.any([lies_on(side, faces, bounds) for side in SIDES], axis=0)
    upstream = Side(stream.axis, int(stream.sign < 0))
    return faces.sizes[on_sides].sum() > faces.sizes.sum() / 2 or touches(upstream, faces, bounds)


def _encloses_fluid(faces: FaceSample) -> bool:
    """A duct's normals point away from its middle, and a body's towards it."""
    spokes = faces.centres - np.average(faces.centres, axis=0, weights=faces.sizes + 1e-300)
    outwards = (faces.areas * spokes).sum(axis=1)
    return bool(
        outwards.sum() > 0.3 * abs(outwards).sum() + 0.02 * np.ptp(spokes) * faces.sizes.sum()
    )


def _of_forces(facts: Facts) -> Body | None:
    for function in facts.force_objects:
        patches = [
            each
            for each in facts.boundaries
            if any(fits(p, n) for p in function.patches for n in (each.name, *each.patch.groups))
        ]
        if patches:
            return Body(patches, f"the patches of '{function.name}'")
    return None
