"""A zone's rigid motion: where its stored grid lies at one step."""

from dataclasses import dataclass

import numpy as np

from vizdask._util.arrays import Array
from vizdask.sources.remarks import remark
from vizdask.sources.vtk.formats.cgns.node import Node


@dataclass(frozen=True)
class Motion:
    before: tuple[float, ...]  # the origin
    after: tuple[float, ...]
    angles: tuple[float, ...]  # in radians: about x, then y, then z

    def moved(self, points: Array) -> Array:
        moved: Array = points.astype(np.float64) - self.before
        for axis, angle in enumerate(self.angles):
            plane, cos, sin = [(axis + 1) % 3, (axis + 2) % 3], np.cos(angle), np.sin(angle)
            moved[:, plane] = moved[:, plane] @ np.array([[cos, sin], [-sin, cos]])
        moved += self.after
        return moved


def motion_of(base: Node, zone: Node, node: Node) -> Motion:
    origins, angles = node.numbers("OriginLocation"), node.numbers("RigidRotationAngle")
    if len(origins) not in (4, 6) or len(angles) > 3:
        raise node.error("lacks its OriginLocation, or has too many angles")
    if len(origins) == 4 and len(angles) < 3:  # in a plane, there is only the turn about z
        angles = np.array([0, 0, angles.sum()])
    if angles.any() and _is_in_degrees([node.children["RigidRotationAngle"], node, zone, base]):
        angles = np.radians(angles)
    before, after = ((*origin, 0.0)[:3] for origin in origins.reshape(2, -1).tolist())
    return Motion(before, after, tuple(angles.tolist()))


def _is_in_degrees(scopes: list[Node]) -> bool:
    for scope in scopes:
        units = scope.first("DimensionalUnits_t")
        if units and (angle := units.words()[4:5]) in (["Degree"], ["Radian"]):
            return angle == ["Degree"]
    remark(f"{scopes[0].path}: it gives no unit for its angles of rotation, so radians are taken.")
    return False
