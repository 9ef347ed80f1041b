"""A scene's camera over time, and the floor that it sees."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from vizdask._util.arrays import Array
from vizdask.config.campaign.camera import Camera
from vizdask.config.campaign.view import View
from vizdask.mesh.model_checks import box_corners
from vizdask.mesh.planes import bounds_of
from vizdask.render.camera import Pose, Viewport, aim, faced_normal, within

_THREE_QUARTERS = (-1.0, -1.25, 0.62)  # from ahead of a vehicle that drives along -x
_ANGLES_FITTED = 24


@dataclass(frozen=True)
class Rig:
    poses: Sequence[Pose]  # one, or a path's
    orbit: float  # in degrees
    world: Array  # two level directions, and up
    bounds: Array  # of what stands on the floor, along those; all 0 without one
    tracked: Array  # where the tracked patches are for these poses

    @property
    def has_floor(self) -> bool:
        return bool(self.bounds.any())

    def pose(self, number: int, count: int) -> Pose:
        """At one of `count` frames. A whole turn stops one frame short, so that it loops."""
        part = number / max(count - (len(self.poses) > 1 or self.orbit % 360 != 0), 1)
        if len(self.poses) == 1:
            turn = _about_z(math.radians(self.orbit * part))
            axes = self.poses[0].axes
            return replace(
                self.poses[0], axes=axes @ self.world.T @ turn @ self.world if part else axes
            )
        place = min(part, 1) * (len(self.poses) - 1)
        leg = min(int(place), len(self.poses) - 2)
        return self._between(self.poses[leg], self.poses[leg + 1], place - leg)

    def _between(self, one: Pose, other: Pose, part: float) -> Pose:
        """It eases in and out, and turns about the vertical, so that the horizon stays level."""
        part = part * part * (3 - 2 * part)
        first, last = (_angles(pose.axes @ self.world.T) for pose in (one, other))
        roll, tilt, heading = first + part * ((last - first + np.pi) % (2 * np.pi) - np.pi)
        cos, sin = math.cos(tilt), math.sin(tilt)
        tilted = np.array([[1, 0, 0], [0, cos, sin], [0, -sin, cos]])
        return Pose(
            one.target + part * (other.target - one.target),
            _about_z(roll) @ tilted @ _about_z(heading) @ self.world,
            one.distance ** (1 - part) * other.distance**part,
            one.half_height ** (1 - part) * other.half_height**part,
        )

    def to_json(self) -> list[Any]:
        poses = [[np.asarray(part).tolist() for part in vars(p).values()] for p in self.poses]
        arrays = (array.tolist() for array in (self.world, self.bounds, self.tracked))
        return [poses, self.orbit, *arrays]

    @classmethod
    def from_json(cls, saved: list[Any]) -> "Rig":
        poses = [Pose(np.array(t), np.array(a), d, h) for t, a, d, h in saved[0]]
        world, bounds, tracked = map(np.array, saved[2:5])
        return cls(poses, saved[1], world, bounds, tracked)


def fits_all_steps(view: View) -> bool:
    """Else its settings leave too little to what is shown for that to matter."""
    is_placed = all(
        camera.target and (camera.height or (camera.position and camera.projection != "parallel"))
        for camera in view.camera.path or [view.camera]
    )
    return view.floor or not (view.region or is_placed)


def has_rig(view: View) -> bool:
    """Else the shape at one step is enough to aim its camera."""
    return view.is_scene or (bool(view.only) and fits_all_steps(view))


def sees_everything(view: View) -> bool:
    camera = view.camera
    return not (view.region or camera.position or camera.target or camera.height or camera.zoom > 1)


def rig_for(
    view: View, points: Array, tracked: Array, viewport: Viewport, lines_are_flat: bool
) -> Rig:
    """Raises `ValueError` if the camera's settings leave its axes undefined."""
    cameras = view.camera.path or [_with_defaults(view, lines_are_flat)]
    up = np.array(cameras[0].up or (0, 0, 1), float)
    level = np.cross(np.roll(np.eye(3)[np.abs(up).argmax()], -1), up)
    world = np.array([level, np.cross(up, level), up])
    world /= np.linalg.norm(world, axis=1, keepdims=True)
    bounds = bounds_of(points @ world.T)
    if view.region:
        points = box_corners(*within(view.region, *bounds_of(points)))
        bounds, bounds[0, 2] = bounds_of(points @ world.T), bounds[0, 2]
    if orbit := view.camera.orbit or 0.0:
        centre = np.array(view.camera.target or bounds_of(points @ world.T).mean(axis=0) @ world)
        angles = np.radians(np.linspace(0, np.clip(-orbit, -360, 360), _ANGLES_FITTED + 1))
        turned = [(points - centre) @ world.T @ _about_z(angle) @ world for angle in angles]
        points, view = centre + np.concatenate(turned), view.model_copy(update={"region": None})
        for _ in range(0 if cameras[0].target or cameras[0].position else 3):
            camera = cameras[0].model_copy(update={"target": tuple(centre)})
            pose = aim(view.model_copy(update={"camera": camera}), lambda: [points], viewport)
            centre = centre + _rise_to_middle(pose, points, world[2]) * world[2]
        cameras = [cameras[0].model_copy(update={"target": tuple(centre)})]
    views = (view.model_copy(update={"camera": camera}) for camera in cameras)
    poses = [aim(each, lambda: [points], viewport) for each in views]
    return Rig(poses, orbit, world, bounds * view.floor + 0.0, tracked)


def _rise_to_middle(pose: Pose, points: Array, up: Array) -> float:
    """Of an orbit's target along its axis, so that as much is seen above it as below."""
    _, heights, nearness = pose.axes @ (points - pose.target).T
    heights = heights / (1 - nearness / pose.distance) if pose.distance else heights
    return float((heights.min() + heights.max()) / 2 * (pose.axes[1] @ up))


def _with_defaults(view: View, lines_are_flat: bool) -> Camera:
    """Layers that are given no viewpoint get one with depth."""
    camera = view.camera
    if not view.layers or camera.direction or camera.position:
        return camera
    if (normal := faced_normal(view, lines_are_flat)) is not None:
        return camera.model_copy(update={"direction": tuple(normal)})
    if camera.up:
        return camera
    is_set = camera.height or "projection" in camera.model_fields_set
    kind = camera.projection if is_set else "perspective"
    return camera.model_copy(update={"direction": _THREE_QUARTERS, "projection": kind})


def _about_z(angle: float) -> Array:
    """Turns row vectors anticlockwise."""
    cos, sin = math.cos(angle), math.sin(angle)
    return np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])


def _angles(axes: Array) -> Array:
    """Roll, tilt from looking straight down, and heading."""
    right, up, back = axes
    if math.hypot(back[0], back[1]) < 1e-6:
        return np.array([0.0, math.acos(np.sign(back[2])), math.atan2(right[1], right[0])])
    roll, heading = math.atan2(right[2], up[2]), math.atan2(back[0], -back[1])
    return np.array([roll, math.acos(back[2]), heading])
