"""Where to cut, seed and look, from the size of a body and the way that the stream runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vizdask._util.arrays import Array
from vizdask.planning.starter.body import Ground, Side, spans, touches
from vizdask.planning.starter.facts import AXES
from vizdask.planning.starter.mirror import Mirror
from vizdask.planning.starter.rounding import place, places
from vizdask.planning.starter.stream import Stream
from vizdask.sources.openfoam.setup.boundary import FaceSample

Region = dict[str, list[float]]

_SLENDER = 1.5
_NEAR = 0.02  # of the body's size; its faces are only a sample
_INTRICATE = 2.1  # seen from above and below, a convex body covers its plan at most twice


@dataclass(frozen=True)
class Framing:
    faces: FaceSample  # of the body, as it was solved
    mesh: Array  # its bounds
    stream: Stream
    up: Array
    ground: Ground | None
    mirrors: Sequence[Mirror]
    flat_axis: int | None

    @cached_property
    def box(self) -> Array:
        """Of the whole body."""
        return self._mirrored(self.faces.bounds)

    @cached_property
    def extents(self) -> Array:
        return np.asarray(np.ptp(self.box, axis=0))

    @property
    def up_axis(self) -> int:
        return int(abs(self.up).argmax())

    @property
    def side_axis(self) -> int:
        return 3 - self.stream.axis - self.up_axis

    @cached_property
    def cut_axis(self) -> int:
        """That along which the body changes least: a wing's span, or else from left to right."""
        if self.flat_axis is not None:
            return self.flat_axis
        others = self.extents[[self.stream.axis, self.side_axis]].max()
        is_upright = self.extents[self.up_axis] > _SLENDER * others
        if spans(self.side_axis, self.faces, self.mesh):
            return self.side_axis
        return (
            self.up_axis
            if is_upright or spans(self.up_axis, self.faces, self.mesh)
            else self.side_axis
        )

    @property
    def rake_axis(self) -> int:
        return 3 - self.stream.axis - self.cut_axis

    @cached_property
    def size(self) -> float:
        """Of the body, as the cut shows it."""
        return float(self.extents[[self.stream.axis, self.rake_axis]].max())

    @cached_property
    def cut(self) -> dict[str, float]:
        """The plane through the body's middle, or else the nearest one that meets it."""
        axis, faces = self.cut_axis, self.faces
        middle = self.box[:, axis].mean()
        if self.extents[axis] > _SLENDER * self.size:  # a wing's root is not typical of it
            middle = faces.bounds[:, axis].mean()
        on_mirror = [m.position for m in self.mirrors if m.side.axis == axis]
        if on_mirror and np.isclose(middle, on_mirror[0], atol=1e-6 * self.size):
            return {AXES[axis]: on_mirror[0]}
        is_centred = abs(middle) < 0.03 * self.extents[axis]
        wanted = 0.0 if is_centred else place(middle, self.extents[axis] * 10 or self.size)
        if not self._meet(wanted).any():
            nearest = faces.centres[abs(faces.centres[:, axis] - middle).argmin(), axis]
            wanted = place(nearest, self.extents[axis] or self.size)
        return {AXES[axis]: wanted}

    @property
    def is_endless(self) -> bool:
        """Whether the flow must pass it in the plane of the cut, and so speeds up the more."""
        return spans(self.cut_axis, self.faces, self.mesh)

    @property
    def is_bluff(self) -> bool:
        return bool(self.extents[self.rake_axis] > 0.8 * self.extents[self.stream.axis])

    @property
    def wake(self) -> float:
        """How far behind the body the pictures reach."""
        length, width = self.extents[[self.stream.axis, self.rake_axis]]
        return float(5 * width if self.is_bluff else max(0.6 * length, 1.2 * width))

    @property
    def has_tail(self) -> bool:
        """Else it runs out of the mesh, and the force on it is no drag."""
        return not touches(Side(self.stream.axis, int(self.stream.sign > 0)), self.faces, self.mesh)

    @property
    def thickness(self) -> float:
        """The length that scales the body's vortices."""
        return float(np.median(self.extents) or self.size)

    def slice_region(self) -> Region:
        box = self._with_wake(self.wake, (1.5 if self.is_bluff else 0.4) * self.size)
        return self._region(box, [self.stream.axis, self.rake_axis])

    def scene_region(self) -> Region:
        return self._region(self._with_wake(0.8 * self.wake, 0.0), range(3))

    def wake_clip(self) -> Region:
        """It leaves the body's front in sight, and the ground's boundary layer out."""
        box, axis = self._with_wake(self.wake, 1.5 * self.size), self.stream.axis
        nose, tail = self.box[:: self.stream.sign, axis]
        box[int(self.stream.sign < 0), axis] = nose + 0.8 * (tail - nose)
        if self.ground:
            side = self.ground.side
            box[side.end, side.axis] = self.mesh[side.end, side.axis] + (
                0.06 * self.extents[side.axis] * side.inwards[side.axis]
            )
        return self._region(box, range(3))

    def upper_side(self) -> dict[str, object]:
        """Keys that keep a section to the top of a body with many parts, one above another."""
        axis, faces, is_rising = self.up_axis, self.faces, self.up.sum() > 0
        plan_area = np.delete(np.ptp(faces.bounds, axis=0), axis).prod()
        is_intricate = abs(faces.areas[:, axis]).sum() > _INTRICATE * plan_area
        if not (self.ground and is_intricate and self.rake_axis == axis):
            return {}
        rise = self.up[axis] * self.extents[axis]
        span = self.box[:, axis] + rise * np.array([0.45, 0.1] if is_rising else [0.1, 0.45])
        heights = faces.centres[:, axis]
        is_kept = (faces.areas @ self.up < 0) & (span[0] < heights) & (heights < span[1])
        if not (is_kept & self._meet(self.cut[AXES[self.cut_axis]])).any():
            return {}
        only = f"normal.{AXES[axis]} {'<' if is_rising else '>'} 0"
        return {"only": only, "clip": {AXES[axis]: places(span, self.size)}}

    def is_on_top(self, patch: FaceSample) -> bool:
        """Whether the cut meets this part of the body, and much of it there has none above it."""
        axis, reach = self.cut_axis, _NEAR * self.size
        position = self.cut[AXES[axis]]

        if not patch.bounds[0, axis] - reach <= position <= patch.bounds[1, axis] + reach:
            return False

        def is_near(faces: FaceSample) -> Array:
            gaps = np.maximum(faces.lows[:, axis] - position, position - faces.highs[:, axis])
            return np.asarray(gaps <= max(gaps.min(), 0) + reach)

        is_upper = is_near(patch) & (patch.areas @ self.up < 0)
        others = self.faces.centres[is_near(self.faces)]
        plan, in_the_open = -patch.areas[is_upper] @ self.up, []
        for centre in patch.centres[is_upper]:
            rise, aside = (others - centre) @ self.up, abs(others - centre)[:, self.stream.axis]
            in_the_open.append(not (rise > reach / 2 + 2 * aside)[aside < 2 * reach].any())
        return bool(plan[in_the_open].sum() > plan.sum() / 3)

    def rake(self) -> dict[str, object]:
        """Seeds ahead of the body, just beside its middle, where lines would stagnate."""
        stream, across = self.stream, self.rake_axis
        start = self.box.mean(axis=0)
        ahead = self.extents[stream.axis] / 2 + 0.2 * self.size
        start -= stream.direction * ahead / abs(stream.direction[stream.axis])
        aside = 0.1 * self.extents[self.cut_axis] * np.sign(self.viewpoint()[self.cut_axis])
        start[self.cut_axis] = self.cut[AXES[self.cut_axis]] - aside  # so as not to hide it
        share = 1 if self.is_endless else 0.42
        reach = np.eye(3)[across] * max(share * self.extents[across], 0.15 * self.size)
        room = self._mirrored(self.mesh) + 0.02 * self.size * np.array([[1], [-1]])
        ends = (places(end.clip(*room), self.size) for end in (start - reach, start + reach))
        return dict(zip(("from", "to"), ends, strict=True)) | {"count": 10}

    def viewpoint(self) -> list[float]:
        """From ahead, above and the side that has the stream run to the right."""
        along = np.eye(3)[self.stream.axis] * self.stream.sign
        rise = 0.9 if self.cut_axis == self.up_axis else 0.5  # so that a level rake is not edge on
        return places(-0.75 * along + 1.25 * np.cross(along, self.up) + rise * self.up, 1)

    def _meet(self, position: float) -> Array:
        """For each face, whether it meets the cut if that lies here."""
        lows, highs = self.faces.lows[:, self.cut_axis], self.faces.highs[:, self.cut_axis]
        return np.asarray((lows <= position) & (position <= highs) & (lows < highs))

    def _with_wake(self, length: float, margin: float) -> Array:
        both = np.concatenate([self.box, self.box + length * self.stream.direction])
        box = np.array([both.min(axis=0) - margin, both.max(axis=0) + margin])
        return np.asarray(box.clip(*self._mirrored(self.mesh)))

    def _mirrored(self, bounds: Array) -> Array:
        bounds = bounds.copy()
        for mirror in self.mirrors:
            axis, end = mirror.side
            bounds[end, axis] = 2 * mirror.position - bounds[1 - end, axis]
        return bounds

    def _region(self, box: Array, axes: Sequence[int]) -> Region:
        spans = {AXES[axis]: places(box[:, axis], self.size) for axis in sorted(axes)}
        return {axis: span for axis, span in spans.items() if span[0] < span[1]}
