"""The campaign file."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from vizdask.config.campaign.camera import Camera
from vizdask.config.campaign.cases import Case, CaseName, with_names
from vizdask.config.campaign.geometry import Mirrors
from vizdask.config.campaign.values import Texts, as_command, at_most_one
from vizdask.config.campaign.variable import Variable
from vizdask.config.campaign.view import SCENE, View
from vizdask.config.validation import (
    Duration,
    FileName,
    MemoryOrAuto,
    OneOrMany,
    Section,
    Stage,
    keyword,
)

FORMAT_VERSION = 1
MAX_PICTURE_SIDE = 8192
DEFAULT_OUTPUT = "vizdask-out"

Format = Literal["mp4", "png", "npy", "vtp"]
Pairing = Literal["time", "nearest", "index"]
Side = Annotated[int, Field(ge=2, le=MAX_PICTURE_SIDE)]


def _split_size(value: Any) -> Any:
    return re.split(r"\s*[xX×]\s*", value) if isinstance(value, str) else value


class Times(Section):
    start: float | None = Field(None, alias="from")
    after: float | None = None
    end: float | None = Field(None, alias="to")
    every: int = Field(1, ge=1)
    last: int | None = Field(None, ge=1)


class StageSize(Section):
    memory: MemoryOrAuto = None


class Campaign(Section):
    version: int = Field(FORMAT_VERSION, ge=1, le=FORMAT_VERSION)
    name: str | None = Field(None, min_length=1, max_length=100)
    notify: tuple[str, ...] | None = Field(None, min_length=1)
    case: str | None = None
    cases: dict[CaseName, Case] | None = Field(None, min_length=1)
    given_baseline: Case | None = Field(None, alias="baseline")
    parts: Texts | None = None
    output: str = DEFAULT_OUTPUT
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
    cameras: dict[str, Camera] = Field(default_factory=dict)
    variables: dict[FileName, Variable] = Field(default_factory=dict, min_length=1)
    mirror: Mirrors | None = None
    keep: Texts | None = None
    views: dict[FileName, View] = Field(default_factory=dict, min_length=1)
    stages: dict[Stage, StageSize] = Field(default_factory=dict)

    @field_validator("name")
    @classmethod
    def _is_one_line(cls, name: str | None) -> str | None:
        if name and not name.isprintable():
            raise ValueError("a name is one line of text. Remove its line breaks and tabs.")
        return name

    @field_validator("notify", mode="before")
    @classmethod
    def _is_not_a_shell_line(cls, value: Any) -> Any:
        return as_command(value)

    @field_validator("times", mode="before")
    @classmethod
    def _words_for_times(cls, value: Any) -> Any:
        return {"all": {}, "last": {"last": 1}}.get(str(value).lower(), value)

    @field_validator("variables", mode="before")
    @classmethod
    def _names_are_plain_fields(cls, value: Any) -> Any:
        names = [value] if isinstance(value, str) else value
        if isinstance(names, list) and all(isinstance(name, str) for name in names):
            return {name: {} for name in names}
        return value

    @field_validator("cases", mode="before")
    @classmethod
    def _folders_name_their_cases(cls, value: Any) -> Any:
        return with_names(value)

    @model_validator(mode="after")
    def _has_one_list_of_cases(self) -> Self:
        at_most_one(self, "case", "cases")
        return self

    def named_cases(self) -> dict[str, str | None]:
        """Each case's path. A lone `case` has no name, since it needs no folder of its own."""
        return {name: e.case for name, e in self.cases.items()} if self.cases else {"": self.case}

    @property
    def baseline(self) -> str | None:
        return self.given_baseline.case if self.given_baseline else None

    @property
    def needs_baseline(self) -> bool:
        is_plotted = any(view.is_plot and view.needs_steps for view in self.views.values())
        return is_plotted or any(variable.needs_baseline for variable in self.variables.values())

    def variables_of(self, view: str) -> list[str]:
        if self.views[view].history:
            return list(self.views[view].columns or ())
        if not self.views[view].takes_variables:
            return [SCENE]
        return list(dict.fromkeys(self.views[view].variables or self.variables))

    def clouds(self) -> tuple[str, ...]:
        """The names that its views give to `particles`."""
        layers = (layer for view in self.views.values() for layer in view.shapes)
        return tuple(sorted({layer.particles for layer in layers if layer.particles}))
