"""A view of a campaign: a shape, and the camera that sees it."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from vizdask.config.campaign.paraview import ParaView
from vizdask.config.campaign.values import Interval, Point, Texts, Vector, at_most_one
from vizdask.config.validation import OneOrMany, Section, keyword, wrong_key

MOST_SWEEP_FRAMES = 1000

Interpolation = Literal["smooth", "flat"]
ProjectionKind = Literal["parallel", "perspective"]
Arrangement = Literal["columns", "rows"]
Direction = Literal[
    "+x", "-x", "+y", "-y", "+z", "-z", "top", "bottom", "front", "back", "left", "right", "iso"
]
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

    slice: Annotated[Plane | None, _KIND] = None
    sweep: Annotated[Sweep | None, _KIND] = None
    surface: Annotated[Texts | None, _KIND] = None
    iso: Annotated[dict[str, float] | None, _KIND] = None
    paraview: Annotated[ParaView | None, _KIND] = None
    command: Annotated[tuple[str, ...] | None, _KIND] = Field(None, min_length=1)
    inputs: Annotated[tuple[Annotated[str, Field(min_length=1)], ...], OneOrMany] | None = None
    body: Texts | None = None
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
        if isinstance(value, str) and len(value.split()) > 1:
            raise ValueError("a command is a list of arguments. Write [program, first, second].")
        return [value] if isinstance(value, str) else value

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
        for key in ("body", "region", "camera", "interpolate", "panels") if self.paraview else ():
            if key in self.model_fields_set:
                raise wrong_key(key, f"'{key}' has no effect on ParaView. Set it there.")
        return self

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
        return [self.slice.origin_and_normal()] if self.slice else []


_KINDS = [key for key, field in View.model_fields.items() if _KIND in field.metadata]
