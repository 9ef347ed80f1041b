"""A floor under a scene, which fades into the background and takes soft shadows."""

from collections.abc import Sequence

import numpy as np

from vizdask._util.arrays import Array
from vizdask._util.jit import kernel
from vizdask.mesh.polygons import Polygons
from vizdask.render.camera import Projection, Viewport
from vizdask.render.raster.rasteriser import CENTRE, locate, rasterise
from vizdask.render.raster.viewmap import projected
from vizdask.render.scene.rig import Rig

SIDE = 384  # of the floor's map

_REACH = 1.15  # of the scene's diagonal: the floor's radius
_SLANT = (0.22, 0.16)  # of a shadow, for each unit of height
# For each layer of air: its top and its blur, in radii of the floor, and its shadow's depth.
_AIR = ((0.01, 0.004, 0.42), (0.05, 0.012, 0.30), (0.2, 0.028, 0.22), (np.inf, 0.06, 0.17))
_TINT, _GREY = 0.16, 135.0


class Ground:
    def __init__(self, rig: Rig, shift: Array) -> None:
        """`shift` is how far tracked patches have moved."""
        low, high = rig.bounds
        self.radius = _REACH * float(np.linalg.norm(high - low)) or 1.0
        middle = (low + high) / 2 + rig.world @ shift
        self._origin, self._world = np.append(middle[:2], low[2]) @ rig.world, rig.world
        scale, up = SIDE / 2 / self.radius, rig.world[2]
        rows = np.array([*(scale * (rig.world[:2] + np.outer(_SLANT, up))), 0 * up, up])
        matrix = np.column_stack([rows, [SIDE / 2, SIDE / 2, 1, 0] - rows @ self._origin])
        self._light = Projection(matrix, rig.world, Viewport(SIDE, SIDE, 0, 0, SIDE, SIDE), False)

    def heights(self, polygons: Polygons) -> Array:
        """Of the lowest point that shades each place of the floor; infinite if none does."""
        scene = projected([(polygons, None)], self._light)
        pixels = np.arange(SIDE * SIDE, dtype=np.int32)
        seen = rasterise(scene, pixels, CENTRE)
        heights = locate(scene, pixels, CENTRE, seen)[1]
        # What lies on the floor is a floor itself.
        return np.where((seen[:, 0] >= 0) & (heights > 1e-5 * self.radius), heights, np.inf)

    def paint(
        self, canvas: Array, projection: Projection, casters: Sequence[tuple[Array, float]]
    ) -> None:
        """Over the background. Each caster is a layer's heights, with its opacity."""
        light, bottom = np.ones((SIDE, SIDE), np.float32), -np.inf
        for top, blur, depth in _AIR:
            passed = np.ones(SIDE * SIDE, np.float32)
            for heights, opacity in casters:
                passed[(heights > bottom) & (heights < top * self.radius)] *= 1 - opacity
            light *= 1 - depth * _blurred(1 - passed.reshape(SIDE, SIDE), blur * SIDE / 2)
        step = 2 * self.radius / SIDE
        corner = self._origin - self.radius * self._world[:2].sum(axis=0)
        plane = np.vstack([np.column_stack([*(step * self._world[:2]), corner]), [0, 0, 1]])
        if (
            projection.sight(self._origin[None])[0] @ self._world[2] < -1e-6
        ):  # it is seen from above
            to_floor = np.linalg.inv(projection.matrix[:3] @ plane)
            _paint(canvas, tuple(projection.viewport[2:]), to_floor, light)


def _blurred(image: Array, spread: float) -> Array:
    places = np.arange(SIDE, dtype=np.float32)
    bell = np.exp(-0.5 * np.minimum(((places - places[:, None]) / max(spread, 0.6)) ** 2, 60))
    bell /= bell[SIDE // 2].sum()
    return bell @ image @ bell  # type: ignore[no-any-return]


@kernel
def _paint(canvas: Array, box: tuple[int, ...], to_floor: Array, light: Array) -> None:
    left, top, right, bottom = box[0], box[1], box[2], box[3]
    border = 0.09 * min(right - left, bottom - top)
    for row in range(top, bottom):
        for column in range(left, right):
            x, y = column + 0.5, row + 0.5
            w = to_floor[2, 0] * x + to_floor[2, 1] * y + to_floor[2, 2]
            u = (to_floor[0, 0] * x + to_floor[0, 1] * y + to_floor[0, 2]) / w - 0.5
            v = (to_floor[1, 0] * x + to_floor[1, 1] * y + to_floor[1, 2]) / w - 0.5
            inside = 1 - ((u - SIDE / 2) ** 2 + (v - SIDE / 2) ** 2) / (SIDE / 2 - 2) ** 2
            if not (w > 0 and inside > 0):
                continue
            i, j = np.uint32(u), np.uint32(v)
            u, v = u - i, v - j
            lit = (1 - v) * ((1 - u) * light[j, i] + u * light[j, i + 1])
            lit += v * ((1 - u) * light[j + 1, i] + u * light[j + 1, i + 1])
            fade = min(min(x - left, right - x, y - top, bottom - y) / border, 1.0)
            fade *= fade * (3 - 2 * fade)
            tint, lit = _TINT * fade * inside**4, 1 - (1 - lit) * fade
            for channel in range(3):
                colour = canvas[row, column, channel] * (1 - tint) + (_GREY + 5 * channel) * tint
                canvas[row, column, channel] = colour * lit + 0.5
