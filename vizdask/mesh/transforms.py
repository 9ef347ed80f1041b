"""Reflections and rotations, which complete a model from the part that was solved."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vizdask._util.arrays import Array
from vizdask.config.campaign.layer import Layer


@dataclass(frozen=True)
class Transform:
    rows: tuple[float, ...] = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0)
    shift: tuple[float, ...] = (0.0, 0.0, 0.0)

    @classmethod
    def about(cls, origin: Sequence[float], matrix: Array) -> "Transform":
        return cls.of(matrix, origin - matrix @ origin)

    @classmethod
    def of(cls, matrix: Array, shift: Array) -> "Transform":
        """A quarter turn gets its exact zeros."""
        return cls(tuple((matrix.round(15) + 0.0).ravel().tolist()), tuple((shift + 0.0).tolist()))

    @property
    def matrix(self) -> Array:
        return np.reshape(self.rows, (3, 3))

    @property
    def handedness(self) -> int:
        """-1 for a reflection."""
        return round(float(np.linalg.det(self.matrix)))

    def apply(self, points: Array) -> Array:
        return points if self == IDENTITY else points @ self.matrix.T + self.shift

    def inverse(self) -> "Transform":
        return Transform.of(self.matrix.T, -self.matrix.T @ self.shift)

    def after(self, first: "Transform") -> "Transform":
        return Transform.of(self.matrix @ first.matrix, self.apply(np.array(first.shift)))


IDENTITY = Transform()


def copies_of(view: Layer) -> list[Transform]:
    """The model itself comes first. Each mirror doubles all before it, and `repeat` comes last."""
    copies = [IDENTITY]
    for origin, normal in view.mirror_planes():
        mirror = Transform.about(
            origin, np.eye(3) - 2 * np.outer(normal, normal) / np.dot(normal, normal)
        )
        copies += [mirror.after(copy) for copy in copies]
    if repeat := view.repeat:
        axis = np.divide(repeat.axis, np.linalg.norm(repeat.axis))
        across, step = np.cross(np.eye(3), axis), math.radians(repeat.angle or 360 / repeat.count)
        matrices = (
            np.eye(3) + math.sin(n * step) * across + (1 - math.cos(n * step)) * across @ across
            for n in range(repeat.count)
        )
        copies = [
            Transform.about(repeat.origin, m).after(copy) for m in matrices for copy in copies
        ]
    return list(dict.fromkeys(copies))
