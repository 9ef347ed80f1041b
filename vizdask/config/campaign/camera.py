"""A camera's settings."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    Field,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from vizdask.config.campaign.values import Point, Texts, Vector, at_most_one
from vizdask.config.validation import Section, keyword, wrong_key
from vizdask.errors import suggest

MOST_CAMERA_FRAMES = 10_000

ProjectionKind = Literal["parallel", "perspective"]
Direction = Literal[
    "+x", "-x", "+y", "-y", "+z", "-z", "top", "bottom", "front", "back", "left", "right", "iso"
]


class Camera(Section):
    direction: Direction | Vector | None = None
    position: Point | None = None
    target: Point | None = None
    up: Vector | None = None
    projection: Annotated[ProjectionKind, keyword(ProjectionKind)] = "parallel"
    angle: float = Field(30, gt=0, lt=170)
    height: float | None = Field(None, gt=0)
    zoom: float = Field(1, gt=0)
    orbit: float | None = Field(None, ge=-3600, le=3600)
    path: tuple["Camera", ...] | None = Field(None, max_length=100)
    track: Texts | None = None
    frames: int | None = Field(None, ge=2, le=MOST_CAMERA_FRAMES)

    @field_validator("direction", mode="wrap")
    @classmethod
    def _is_a_side_or_a_vector(cls, value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        if isinstance(value, str) and value.lower() not in get_args(Direction):
            raise ValueError(f"'{value}' is not known. {suggest(value, get_args(Direction))}")
        try:
            return validate(value.lower() if isinstance(value, str) else value)
        except ValueError:
            raise ValueError("give a side, or three numbers that are not all 0.") from None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        at_most_one(self, "direction", "position")
        if self.position is not None and self.position == self.target:
            raise wrong_key("target", "the camera stands on its target. Move one of them.")
        if self.height is not None and self.projection == "perspective":
            raise wrong_key("height", "'height' is for a parallel camera. Use 'angle' or 'zoom'.")
        if "angle" in self.model_fields_set and self.projection == "parallel":
            raise wrong_key("angle", "'angle' needs 'projection: perspective'. Add that.")
        if self.frames and not (self.orbit or self.path):
            raise wrong_key("frames", "'frames' is for a camera with an 'orbit' or a 'path'.")
        if self.path is not None:
            self._check_path(self.path)
        return self

    def _check_path(self, path: tuple["Camera", ...]) -> None:
        for key in sorted(self.model_fields_set - {"path", "track", "frames"}):
            raise wrong_key(key, f"'{key}' has no effect on a path. Give it to its cameras.")
        if len(path) < 2:
            raise wrong_key("path", "a path needs two cameras or more, as in [front, top].")
        if any(camera.moves for camera in path):
            raise wrong_key("path", "the cameras of a path must stand still.")
        if len({camera.projection for camera in path}) > 1:
            raise wrong_key("path", "its cameras differ in 'projection'. Give all the same.")

    @property
    def moves(self) -> bool:
        return bool(self.orbit or self.path or self.track)
