"""From a view's camera settings to a projection."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from vizdask._util.arrays import Array
from vizdask.config.campaign.camera import Camera
from vizdask.config.campaign.geometry import Region
from vizdask.config.campaign.view import View
from vizdask.mesh.model_checks import box_corners

# Where the camera stands, as seen from what it looks at.
_DIRECTIONS = {
    **dict.fromkeys(("+x", "right"), (1.0, 0.0, 0.0)),
    **dict.fromkeys(("-x", "left"), (-1.0, 0.0, 0.0)),
    **dict.fromkeys(("+y", "back"), (0.0, 1.0, 0.0)),
    **dict.fromkeys(("-y", "front"), (0.0, -1.0, 0.0)),
    **dict.fromkeys(("+z", "top"), (0.0, 0.0, 1.0)),
    **dict.fromkeys(("-z", "bottom"), (0.0, 0.0, -1.0)),
    "iso": (-1.0, -1.0, 1.0),
}
# A slice is seen from +x, -y or +z, whichever way its normal points.
_SLICE_SIDES = (1, -1, 1)


class Viewport(NamedTuple):
    """The frame's size, and the part of it that holds the picture."""

    width: int
    height: int
    left: int
    top: int
    right: int
    bottom: int


@dataclass(frozen=True)
class Projection:
    """`matrix` takes (x, y, z, 1) to (X, Y, W, depth). The pixel is (X / W, Y / W), y down."""

    matrix: Array
    axes: Array  # right, up, and back towards the viewer
    viewport: Viewport
    perspective: bool

    def project(self, points: Array) -> Array:
        return points @ self.matrix[:, :3].T + self.matrix[:, 3]  # type: ignore[no-any-return]

    @property
    def pixel_size(self) -> float:
        """The width of a pixel in the world, where W is 1."""
        return float(1 / (self.matrix[0, :3] @ self.axes[0]))

    def sight(self, points: Array) -> Array:
        """For each point, its ray's step for one unit of depth."""
        if not self.perspective:
            return np.broadcast_to(-self.axes[2], points.shape)
        eye = np.linalg.solve(self.matrix[:3, :3], -self.matrix[:3, 3])
        depth = np.abs(self.project(points)[:, 3:]).clip(min=1e-30)
        return (points - eye) / depth  # type: ignore[no-any-return]

    def screen_motion(self, points: Array) -> Array:
        """For each point, the (2, 3) matrix from a vector there to its direction on screen."""
        projected = self.project(points)
        return (  # type: ignore[no-any-return]
            self.matrix[:2, :3] * projected[:, 2, None, None]
            - projected[:, :2, None] * self.matrix[2, :3]
        )

    def to_json(self) -> list[Any]:
        return [self.matrix.tolist(), self.axes.tolist(), list(self.viewport), self.perspective]

    @classmethod
    def from_json(cls, saved: list[Any]) -> "Projection":
        return cls(np.array(saved[0]), np.array(saved[1]), Viewport(*saved[2]), saved[3])


@dataclass(frozen=True)
class Pose:
    target: Array
    axes: Array  # right, up, and back towards the viewer
    distance: float  # from the target; 0 for a parallel camera
    half_height: float  # of the picture, at the target

    def projection(self, viewport: Viewport) -> Projection:
        eye = self.target + self.distance * self.axes[2]
        right, up, back = np.column_stack([self.axes, -self.axes @ eye])
        w = -back if self.distance else np.array([0.0, 0.0, 0.0, 1.0])
        width, height = viewport.right - viewport.left, viewport.bottom - viewport.top
        scale = height / 2 / self.half_height * (self.distance or 1)
        x, y = viewport.left + width / 2, viewport.top + height / 2
        matrix = np.array([x * w + scale * right, y * w - scale * up, w, -back])
        return Projection(matrix, self.axes, viewport, self.distance > 0)


def aim(view: View, blocks: Callable[[], Iterable[Array]], viewport: Viewport) -> Pose:
    """Fits the view's region, or else all the points, unless the camera leaves no freedom."""
    camera = view.camera
    low, high = _extent(blocks(), np.zeros(3), np.eye(3))
    if view.region is not None:
        low, high = within(view.region, low, high)
        blocks = [box_corners(low, high)].__iter__
    target = (low + high) / 2 if camera.target is None else np.array(camera.target)
    axes = camera_axes(camera, _backwards(view, target))
    seen = _extent(blocks(), target, axes)
    if is_free := camera.target is None and camera.position is None:
        middle = seen.mean(axis=0)
        target, seen = target + middle @ axes, seen - middle

    width, height = viewport.right - viewport.left, viewport.bottom - viewport.top
    is_flat = all(layer.planes() or layer.arrows for layer in view.shapes)
    is_cut = any(layer.only for layer in (view, *view.shapes))
    fills_frame = (is_flat and not is_cut) or view.region
    margin = 1.0 if fills_frame else 1.05  # a body should not touch the frame
    to_height = margin * np.array([height / width, 1.0])  # from right and up, to a half height
    if camera.projection == "parallel":
        fitting = float((np.abs(seen[:, :2]) * to_height).max()) or 1.0
        return Pose(target, axes, 0.0, (camera.height or 2 * fitting) / 2 / camera.zoom)
    slope = math.tan(math.radians(camera.angle) / 2)
    if camera.position is not None:
        distance = float(np.linalg.norm(camera.position - target))
    else:
        sides = axes[:2] * to_height[:, None] / slope
        needed = _extent(blocks(), target, axes[2] + np.vstack([sides, -sides]))[1].reshape(2, 2)
        if is_free and view.is_scene:  # what is nearer looks larger, so the middle is elsewhere
            target = target + (needed[0] - needed[1]) / 2 * slope / to_height @ axes[:2]
            needed = needed.mean(axis=0)
        distance = float(needed.max()) or 1.0
    return Pose(target, axes, distance, distance * slope / camera.zoom)


def _extent(blocks: Iterable[Array], origin: Array, directions: Array) -> Array:
    """The least and the greatest distance of the points along each direction."""
    along = (directions @ (points - origin).T for points in blocks if len(points))
    ends = np.array([[each.min(axis=1), each.max(axis=1)] for each in along])
    return np.array([ends[:, 0].min(axis=0), ends[:, 1].max(axis=0)])


def camera_axes(camera: Camera, backwards: Array) -> Array:
    """Right, up and back. Raises `ValueError` if the settings leave them undefined."""
    if not backwards.any():
        raise ValueError("the camera stands in the middle of what it shows. Give it a 'target'.")
    back = backwards / np.linalg.norm(backwards)
    up = np.array(camera.up or ((0, 1, 0) if abs(back[2]) > 0.999 else (0, 0, 1)), float)
    right = np.cross(up, back)
    if np.linalg.norm(right) < 1e-6 * np.linalg.norm(up):
        raise ValueError("'up' points along the line of sight. Choose another direction.")
    right /= np.linalg.norm(right)
    return np.array([right, np.cross(back, right), back])


def check_camera(view: View) -> None:
    """Raises `ValueError` for the mistakes that show without knowing the geometry."""
    for camera in view.camera.path or ():
        check_camera(view.model_copy(update={"camera": camera}))
    if view.camera.position is None or view.camera.target is not None:
        axes = camera_axes(view.camera, _backwards(view, np.array(view.camera.target or (0, 0, 0))))
        is_parallel = view.camera.projection == "parallel" and not view.camera.moves
        normals = [normal for layer in view.shapes for _, normal in layer.planes()[:1]]
        is_edge_on = [abs(axes[2] @ normal) < 1e-9 * np.linalg.norm(normal) for normal in normals]
        if is_parallel and sum(is_edge_on) == len(view.shapes):
            raise ValueError("the camera sees the plane edge on. Leave it out to face the plane.")


def faced_normal(view: View, lines_are_flat: bool = False) -> Array | None:
    """If all its layers are planes that a camera can face at once, or lines that start in them."""
    flat = [layer for layer in view.shapes if layer.sweep or len(layer.planes()) == 1]
    lines = [layer.seeds.positions() for layer in view.shapes if layer.seeds]
    if view.floor or not flat or len(flat) + len(lines) < len(view.shapes):
        return None
    normal, *others = (np.array(layer.planes()[0][1]) for layer in flat)
    for seeds in () if lines_are_flat else lines:
        if not seeds or (np.subtract(seeds, flat[0].planes()[0][0]) @ normal).round(9).any():
            return None
    if any(np.cross(normal, other).any() for other in others):
        return None
    axis = int(np.abs(normal).argmax())
    return normal * np.sign(normal[axis]) * _SLICE_SIDES[axis]  # type: ignore[no-any-return]


def _backwards(view: View, target: Array) -> Array:
    direction = view.camera.direction
    if view.camera.position is not None:
        return np.array(view.camera.position) - target  # type: ignore[no-any-return]
    if direction is None and (normal := faced_normal(view)) is not None:
        return normal
    return np.array(direction if isinstance(direction, tuple) else _DIRECTIONS[direction or "iso"])


def within(region: Region, low: Array, high: Array) -> tuple[Array, Array]:
    given = (region.x, region.y, region.z)
    limits = np.array([given[axis] or (low[axis], high[axis]) for axis in range(3)])
    return limits[:, 0], limits[:, 1]
