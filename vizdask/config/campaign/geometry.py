"""The places that a view names: planes, boxes, copies of the model and seeds."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from vizdask.config.campaign.values import Interval, Point, Texts, Vector, at_most_one
from vizdask.config.validation import Section, wrong_key

MOST_SWEEP_FRAMES, MOST_SLICES, MOST_REPEATS, MOST_SEEDS = 1000, 100, 200, 2000

Places = Annotated[
    tuple[float, ...],
    BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value]),
    Field(min_length=1, max_length=MOST_SLICES),
]
_AXES = {"x": [1, 0, 0], "y": [0, 1, 0], "z": [0, 0, 1]}
_FAR = 1e12


class Plane(Section):
    x: float | None = None
    y: float | None = None
    z: float | None = None
    origin: Point | None = None
    normal: Vector | None = None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        given = at_most_one(self, "x", "y", "z", "origin")
        if not given or (self.origin is None) != (self.normal is None):
            raise ValueError("give one of x, y and z, or both 'origin' and 'normal'.")
        return self

    def origin_and_normal(self) -> tuple[Point, Point]:
        if self.origin is not None and self.normal is not None:
            return self.origin, self.normal
        x, y, z = (float(value is not None) for value in (self.x, self.y, self.z))
        return (self.x or 0.0, self.y or 0.0, self.z or 0.0), (x, y, z)


class Slices(Plane):
    x: Places | None = None  # type: ignore[assignment]
    y: Places | None = None  # type: ignore[assignment]
    z: Places | None = None  # type: ignore[assignment]

    def planes(self) -> list[tuple[Point, Point]]:
        each = (
            Plane.model_validate({a: at})
            for a in "xyz"
            for at in sorted(set(getattr(self, a) or ()))
        )
        return [plane.origin_and_normal() for plane in each] or [self.origin_and_normal()]


def _mirror_planes(value: Any) -> Any:
    if str(value).lower() in ("none", "false"):
        return []
    planes = value if isinstance(value, list | tuple) else [value]
    if any(isinstance(plane, str) and plane.lower() not in _AXES for plane in planes):
        raise ValueError("write x, y or z for the plane through 0, or a plane like {y: 0.5}.")
    return [{plane.lower(): 0} if isinstance(plane, str) else plane for plane in planes]


Mirrors = Annotated[tuple[Plane, ...], BeforeValidator(_mirror_planes), Field(max_length=3)]


class Repeat(Section):
    axis: Annotated[Vector, BeforeValidator(lambda axis: _AXES.get(str(axis).lower(), axis))]
    count: int = Field(ge=2, le=MOST_REPEATS)
    origin: Point = (0, 0, 0)
    angle: float | None = Field(None, ge=-360, le=360)  # from one copy to the next

    @field_validator("angle")
    @classmethod
    def _turns(cls, angle: float | None) -> float | None:
        if angle is not None and not angle % 360:
            raise ValueError("the copies would lie on one another. Give the sector's angle.")
        return angle


class Sweep(Section):
    x: tuple[float, float] | None = None
    y: tuple[float, float] | None = None
    z: tuple[float, float] | None = None
    start: Point | None = Field(None, alias="from")
    end: Point | None = Field(None, alias="to")
    normal: Vector | None = None
    frames: int = Field(48, ge=2, le=MOST_SWEEP_FRAMES)
    time: float | None = None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        axes, ends = at_most_one(self, "x", "y", "z"), (self.start, self.end)
        if any((*ends, self.normal)) if axes else None in ends:
            raise ValueError("give one of x, y and z as [first, last], or points 'from' and 'to'.")
        first, last = self._ends()
        if not sum((b - a) * n for a, b, n in zip(first, last, self._normal(), strict=True)):
            raise ValueError("the plane does not move. Give it two different ends.")
        return self

    def planes(self) -> list[tuple[Point, Point]]:
        (ax, ay, az), (bx, by, bz) = self._ends()
        parts = (frame / (self.frames - 1) for frame in range(self.frames))
        return [
            ((ax + t * (bx - ax), ay + t * (by - ay), az + t * (bz - az)), self._normal())
            for t in parts
        ]

    def _ends(self) -> tuple[Point, Point]:
        if self.start is not None and self.end is not None:
            return self.start, self.end
        x, y, z = (span or (0.0, 0.0) for span in (self.x, self.y, self.z))
        return (x[0], y[0], z[0]), (x[1], y[1], z[1])

    def _normal(self) -> Point:
        (ax, ay, az), (bx, by, bz) = self._ends()
        return self.normal or (bx - ax, by - ay, bz - az)


class Region(Section):
    x: Interval | None = None
    y: Interval | None = None
    z: Interval | None = None

    def bounds(self) -> list[tuple[float, ...]]:
        """Low and high. An axis that is not given has no limits to speak of."""
        return list(zip(*(span or (-_FAR, _FAR) for span in (self.x, self.y, self.z)), strict=True))


class Seeds(Section):
    start: Point | None = Field(None, alias="from")
    end: Point | None = Field(None, alias="to")
    points: tuple[Point, ...] | None = Field(None, min_length=1, max_length=MOST_SEEDS)
    patch: Texts | None = None
    count: int = Field(40, ge=1, le=MOST_SEEDS)

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        is_given = self.points or self.patch or self.start
        if not is_given or (self.start is None) != (self.end is None):
            raise ValueError("give points 'from' and 'to', a list of 'points', or a 'patch'.")
        if sum(each is not None for each in (self.points, self.patch, self.start)) > 1:
            raise ValueError("give only one of 'from' and 'to', 'points' and 'patch'.")
        if at_most_one(self, "points") and "count" in self.model_fields_set:
            raise wrong_key("count", "there is one seed for each of the 'points'. Remove 'count'.")
        return self

    def positions(self) -> list[Point]:
        """None for a patch's."""
        if self.start is None or self.end is None:
            return list(self.points or ())
        (ax, ay, az), (bx, by, bz) = self.start, self.end
        parts = [n / (self.count - 1) for n in range(self.count)] if self.count > 1 else [0.5]
        return [(ax + t * (bx - ax), ay + t * (by - ay), az + t * (bz - az)) for t in parts]
