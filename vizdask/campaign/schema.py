"""The campaign file."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from vizdask.schema import (
    Duration,
    FileName,
    MemoryOrAuto,
    OneOrMany,
    Section,
    Stage,
    keyword,
    wrong_key,
)

FORMAT_VERSION = 1
MAX_PICTURE_SIDE = 8192

Point = tuple[float, float, float]
Format = Literal["mp4", "png", "npy"]
Pairing = Literal["time", "nearest", "index"]
Interpolation = Literal["smooth", "flat"]
Projection = Literal["parallel", "perspective"]
Direction = Literal[
    "+x", "-x", "+y", "-y", "+z", "-z", "top", "bottom", "front", "back", "left", "right", "iso"
]


def _rising(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] >= pair[1]:
        raise ValueError(f"{pair[0]:g} is not below {pair[1]:g}. Write [low, high].")
    return pair


def _not_zero(vector: Point) -> Point:
    if not any(vector):
        raise ValueError("a direction cannot be [0, 0, 0].")
    return vector


def _split_size(value: Any) -> Any:
    return re.split(r"\s*[xX×]\s*", value) if isinstance(value, str) else value


Interval = Annotated[tuple[float, float], AfterValidator(_rising)]
Vector = Annotated[Point, AfterValidator(_not_zero)]
Side = Annotated[int, Field(ge=2, le=MAX_PICTURE_SIDE)]
Texts = Annotated[tuple[str, ...], OneOrMany, Field(min_length=1)]


def _at_most_one(section: Section, *keys: str) -> list[str]:
    given = [key for key in keys if getattr(section, key) is not None]
    if len(given) > 1:
        raise wrong_key(given[1], f"'{given[0]}' and '{given[1]}' exclude each other. Keep one.")
    return given


class Times(Section):
    start: float | None = Field(None, alias="from")
    end: float | None = Field(None, alias="to")
    every: int = Field(1, ge=1)


class Variable(Section):
    expr: str | None = None
    lic: str | None = None
    delta: str | None = None
    color: str | None = None
    range: Interval | None = None
    cmap: str | None = None
    label: str | None = None
    units: str | None = None
    stage: Stage | None = None

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        _at_most_one(self, "expr", "lic", "delta")
        if self.color is not None and self.lic is None:
            raise wrong_key("color", "'color' goes with 'lic'. For a colour map, write 'cmap'.")
        return self

    @property
    def stage_or_default(self) -> Stage:
        return self.stage or ("heavy" if self.lic or self.delta else "base")


class Plane(Section):
    x: float | None = None
    y: float | None = None
    z: float | None = None
    origin: Point | None = None
    normal: Vector | None = None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        given = _at_most_one(self, "x", "y", "z", "origin")
        if not given or (self.origin is None) != (self.normal is None):
            raise ValueError("give one of x, y and z, or both 'origin' and 'normal'.")
        return self

    def origin_and_normal(self) -> tuple[Point, Point]:
        if self.origin is not None and self.normal is not None:
            return self.origin, self.normal
        x, y, z = (float(value is not None) for value in (self.x, self.y, self.z))
        return (self.x or 0.0, self.y or 0.0, self.z or 0.0), (x, y, z)


class Region(Section):
    x: Interval | None = None
    y: Interval | None = None
    z: Interval | None = None


class Camera(Section):
    direction: Annotated[Direction, keyword(Direction)] | None = None
    position: Point | None = None
    target: Point | None = None
    up: Vector | None = None
    projection: Annotated[Projection, keyword(Projection)] = "parallel"
    angle: float = Field(30, gt=0, lt=170)
    height: float | None = Field(None, gt=0)
    zoom: float = Field(1, gt=0)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        _at_most_one(self, "direction", "position")
        if self.position is not None and self.position == self.target:
            raise wrong_key("target", "the camera stands on its target. Move one of them.")
        if self.height is not None and self.projection == "perspective":
            raise wrong_key("height", "'height' is for a parallel camera. Use 'angle' or 'zoom'.")
        if "angle" in self.model_fields_set and self.projection == "parallel":
            raise wrong_key("angle", "'angle' needs 'projection: perspective'. Add that.")
        return self


class View(Section):
    slice: Plane | None = None
    surface: Texts | None = None
    iso: dict[str, float] | None = None
    command: tuple[str, ...] | None = Field(None, min_length=1)
    region: Region | None = None
    camera: Camera = Field(default_factory=lambda: Camera.model_validate({}))
    interpolate: Annotated[Interpolation, keyword(Interpolation)] = "smooth"
    variables: Texts | None = None
    title: str | None = None

    @field_validator("camera", mode="before")
    @classmethod
    def _name_is_a_direction(cls, value: Any) -> Any:
        return {"direction": value} if isinstance(value, str) else value

    @field_validator("command", mode="before")
    @classmethod
    def _is_not_a_shell_line(cls, value: Any) -> Any:
        if isinstance(value, str) and len(value.split()) > 1:
            raise ValueError("a command is a list of arguments. Write [program, first, second].")
        return [value] if isinstance(value, str) else value

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if not _at_most_one(self, "slice", "surface", "iso", "command"):
            raise ValueError("say what to show: add 'slice', 'surface', 'iso' or 'command'.")
        if self.iso is not None and len(self.iso) != 1:
            raise wrong_key("iso", "give one field or variable and its level, like {Q: 0.5}.")
        return self


class StageSize(Section):
    memory: MemoryOrAuto = None


class Campaign(Section):
    version: int = Field(FORMAT_VERSION, ge=1, le=FORMAT_VERSION)
    case: str | None = None
    baseline: str | None = None
    output: str = "vizdask-out"
    times: Times = Field(default_factory=lambda: Times.model_validate({}))
    pair: Annotated[Pairing, keyword(Pairing)] = "time"
    size: Annotated[tuple[Side, Side], BeforeValidator(_split_size)] = (1920, 1080)
    formats: Annotated[
        tuple[Annotated[Format, keyword(Format)], ...], OneOrMany, Field(min_length=1)
    ] = ("mp4",)
    fps: float = Field(24, ge=0.1, le=240)
    annotations: bool = True
    timeout: Duration | None = None
    constants: dict[str, float] = Field(default_factory=dict)
    variables: dict[FileName, Variable] = Field(min_length=1)
    views: dict[FileName, View] = Field(min_length=1)
    stages: dict[Stage, StageSize] = Field(default_factory=dict)

    @field_validator("times", mode="before")
    @classmethod
    def _all_is_the_default(cls, value: Any) -> Any:
        return {} if str(value).lower() == "all" else value

    @field_validator("variables", mode="before")
    @classmethod
    def _names_are_plain_fields(cls, value: Any) -> Any:
        names = [value] if isinstance(value, str) else value
        if isinstance(names, list) and all(isinstance(name, str) for name in names):
            return {name: {} for name in names}
        return value
