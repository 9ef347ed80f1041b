"""A view of a campaign: a shape, and the camera that sees it."""

import re
from pathlib import PurePath
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from vizdask.config.campaign.paraview import ParaView
from vizdask.config.campaign.values import Interval, Point, Texts, Vector, as_command, at_most_one
from vizdask.config.validation import OneOrMany, Section, keyword, wrong_key

MOST_SWEEP_FRAMES, MOST_SLICES, MOST_REPEATS = 1000, 100, 200

Interpolation = Literal["smooth", "flat"]
ProjectionKind = Literal["parallel", "perspective"]
Arrangement = Literal["columns", "rows"]
Direction = Literal[
    "+x", "-x", "+y", "-y", "+z", "-z", "top", "bottom", "front", "back", "left", "right", "iso"
]
Places = Annotated[
    tuple[float, ...],
    BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value]),
    Field(min_length=1, max_length=MOST_SLICES),
]
_AXES = {"x": [1, 0, 0], "y": [0, 1, 0], "z": [0, 0, 1]}
_FAR = 1e12
_KIND = object()  # marks the keys of which a view has exactly one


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


class Camera(Section):
    direction: Annotated[Direction, keyword(Direction)] | None = None
    position: Point | None = None
    target: Point | None = None
    up: Vector | None = None
    projection: Annotated[ProjectionKind, keyword(ProjectionKind)] = "parallel"
    angle: float = Field(30, gt=0, lt=170)
    height: float | None = Field(None, gt=0)
    zoom: float = Field(1, gt=0)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        at_most_one(self, "direction", "position")
        if self.position is not None and self.position == self.target:
            raise wrong_key("target", "the camera stands on its target. Move one of them.")
        if self.height is not None and self.projection == "perspective":
            raise wrong_key("height", "'height' is for a parallel camera. Use 'angle' or 'zoom'.")
        if "angle" in self.model_fields_set and self.projection == "parallel":
            raise wrong_key("angle", "'angle' needs 'projection: perspective'. Add that.")
        return self


class View(Section):
    """A camera that is given by name has been looked up before this is validated."""

    slice: Annotated[Slices | None, _KIND] = None
    sweep: Annotated[Sweep | None, _KIND] = None
    surface: Annotated[Texts | None, _KIND] = None
    iso: Annotated[dict[str, float] | None, _KIND] = None
    paraview: Annotated[ParaView | None, _KIND] = None
    command: Annotated[tuple[str, ...] | None, _KIND] = Field(None, min_length=1)
    inputs: Annotated[tuple[Annotated[str, Field(min_length=1)], ...], OneOrMany] | None = None
    frames: str | None = Field(None, min_length=1)
    body: Texts | None = None
    outline: Texts | None = None
    edges: bool = False
    parts: Texts | None = None
    clip: Region | None = None
    only: str | None = None
    mirror: Mirrors | None = None
    repeat: Repeat | None = None
    region: Region | None = None
    camera: Camera = Field(default_factory=lambda: Camera.model_validate({}))
    interpolate: Annotated[Interpolation, keyword(Interpolation)] = "smooth"
    tolerance: float | None = Field(None, gt=0)
    panels: Annotated[Arrangement, keyword(Arrangement)] = "columns"
    variables: Texts | None = None
    title: str | None = None

    @field_validator("command", mode="before")
    @classmethod
    def _is_not_a_shell_line(cls, value: Any) -> Any:
        return as_command(value)

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if not at_most_one(self, *_KINDS):
            raise ValueError(f"say what to show: add one of {', '.join(_KINDS)}.")
        if self.iso is not None and len(self.iso) != 1:
            raise wrong_key("iso", "give one field or variable and its level, like {Q: 0.5}.")
        if self.tolerance is not None and self.surface is None:
            raise wrong_key("tolerance", "'tolerance' is for deltas on a 'surface'. Remove it.")
        if self.inputs is not None and self.command is None:
            raise wrong_key("inputs", "'inputs' are the files that a 'command' reads. Remove them.")
        if self.frames is not None:
            self._check_frames(self.frames)
        if self.outline is not None and self.is_built_in and not self.planes():
            raise wrong_key("outline", "'outline' is where patches meet a plane. Use 'body' here.")
        for key in (*_SHAPING, "body", "region", "camera", "interpolate", "panels"):
            if self.paraview and key in self.model_fields_set:
                raise wrong_key(key, f"'{key}' has no effect on ParaView. Set it there.")
            if self.command and key in self.model_fields_set & set(_SHAPING):
                raise wrong_key(key, f"'{key}' has no effect on a command. Remove it.")
        return self

    def _check_frames(self, pattern: str) -> None:
        if not self.command:
            raise wrong_key("frames", "'frames' are the pictures of a 'command'. Remove it.")
        if not all(any(word in part for part in self.command) for word in ("{times}", "{output}")):
            raise wrong_key("frames", "its command needs {times} and {output}. Add them.")
        parts = PurePath(pattern).parts
        if (
            not parts
            or {"/", "..", "{output}"} & set(parts)
            or re.search(r"[^/]\*\*|\*\*[^/]", pattern)
        ):
            raise wrong_key("frames", 'give a pattern within {output}, such as "*.png".')

    @property
    def needs_steps(self) -> bool:
        return not self.command or any("{times}" in word for word in self.command)

    @property
    def kind(self) -> str:
        return next(key for key in _KINDS if getattr(self, key) is not None)

    @property
    def is_built_in(self) -> bool:
        return self.command is None and self.paraview is None

    def planes(self) -> list[tuple[Point, Point]]:
        """The origins and normals of a slice or a sweep."""
        if self.sweep:
            return self.sweep.planes()
        return self.slice.planes() if self.slice else []

    def mirror_planes(self) -> list[tuple[Point, Point]]:
        return [plane.origin_and_normal() for plane in self.mirror or ()]


_SHAPING = ("outline", "edges", "parts", "clip", "only", "mirror", "repeat")
_KINDS = [key for key, field in View.model_fields.items() if _KIND in field.metadata]
