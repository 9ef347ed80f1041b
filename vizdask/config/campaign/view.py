"""A view of a campaign: a shape or several layers and their camera, a plot, or a program."""

import re
from pathlib import PurePath
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from vizdask.config.campaign.camera import Camera
from vizdask.config.campaign.geometry import Region
from vizdask.config.campaign.layer import KIND, MAPPED_KINDS, Layer
from vizdask.config.campaign.paraview import ParaView
from vizdask.config.campaign.plots import (
    Axis,
    CrossSection,
    Domain,
    Line,
    MeasuredFiles,
    Name,
    Probes,
)
from vizdask.config.campaign.values import Interval, Texts, as_command
from vizdask.config.campaign.variable import Scale
from vizdask.config.validation import OneOrMany, keyword, wrong_key

MOST_LAYERS = 16
SCENE = "scene"  # the name of a view's one render, if no layer takes its variables

Arrangement = Literal["columns", "rows"]

# A view's layers take these from it, unless they have their own.
SHARED_KEYS = ("parts", "clip", "only", "mirror", "repeat", "interpolate")
_OF_A_SHAPE = ("outline", "edges", "seeds", "length", "radius", "arrows", "color", "opacity")
_OF_OUR_RENDERER = (*_OF_A_SHAPE, *SHARED_KEYS[:-1], "floor", "background")
_OF_A_PICTURE = (*_OF_A_SHAPE, "floor", "background", "body", "region", "camera", "panels")

_CURVES, _SUMS = ("line", "section"), ("integral", "average")
_PLOTS = ("probes", *_CURVES, *_SUMS, "history")
# The kinds that each of these keys suits.
_OF_PLOTS = {
    "along": (*_CURVES, *_SUMS),
    "spectrum": ("probes", *_SUMS, "history"),
    "columns": ("history",),
    "mean_from": ("history",),
    **dict.fromkeys(("measured", "xlabel", "ylabel", "yrange", "yscale"), _PLOTS),
}


class View(Layer):
    """A camera that is given by name has been looked up before this is validated."""

    layers: Annotated[tuple[Layer, ...] | None, KIND] = Field(None, min_length=1)
    paraview: Annotated[ParaView | None, KIND] = None
    command: Annotated[tuple[str, ...] | None, KIND] = Field(None, min_length=1)
    probes: Annotated[Probes | None, KIND] = None
    line: Annotated[Line | None, KIND] = None
    section: Annotated[CrossSection | None, KIND] = None
    integral: Annotated[Domain | None, KIND] = None
    average: Annotated[Domain | None, KIND] = None
    history: Annotated[Name | None, KIND] = None
    along: Axis | None = None
    spectrum: bool = False
    columns: Annotated[tuple[Name, ...], OneOrMany, Field(min_length=1)] | None = None
    mean_from: float | None = None
    measured: MeasuredFiles = ()
    xlabel: str | None = None
    ylabel: str | None = None
    yrange: Interval | None = None
    yscale: Annotated[Scale, keyword(Scale)] = "linear"
    inputs: Annotated[tuple[Annotated[str, Field(min_length=1)], ...], OneOrMany] | None = None
    frames: str | None = Field(None, min_length=1)
    region: Region | None = None
    camera: Camera = Field(default_factory=lambda: Camera.model_validate({}))
    floor: bool = False
    background: str | None = None
    tolerance: float | None = Field(None, gt=0)
    panels: Annotated[Arrangement, keyword(Arrangement)] = "columns"
    variables: Texts | None = None
    title: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _frames_of_a_camera(cls, data: Any) -> Any:
        """They may stand beside it."""
        if isinstance(data, dict) and "frames" in data and "command" not in data:
            camera = data.get("camera")
            if isinstance(camera, dict) and camera.keys() & {"orbit", "path"}:
                data = data | {"camera": camera | {"frames": data["frames"]}, "frames": None}
        return data

    @field_validator("command", mode="before")
    @classmethod
    def _is_not_a_shell_line(cls, value: Any) -> Any:
        return as_command(value)

    @field_validator("background")
    @classmethod
    def _is_given(cls, colour: str | None) -> str | None:
        return cls._is_not_a_comment(colour)

    @model_validator(mode="after")
    def _has_keys_that_suit_its_kind(self) -> Self:
        if self.tolerance is not None and self.surface is None:
            raise wrong_key("tolerance", "'tolerance' is for deltas on a 'surface'. Remove it.")
        if self.inputs is not None and self.command is None:
            raise wrong_key("inputs", "'inputs' are the files that a 'command' reads. Remove them.")
        if self.frames is not None:
            self._check_frames(self.frames)
        for key in (*_OF_OUR_RENDERER, "body", "region", "camera", "interpolate", "panels"):
            if self.paraview and key in self.model_fields_set:
                raise wrong_key(key, f"'{key}' has no effect on ParaView. Set it there.")
            if self.command and key in self.model_fields_set & set(_OF_OUR_RENDERER):
                raise wrong_key(key, f"'{key}' has no effect on a command. Remove it.")
            if self.layers and key in self.model_fields_set & set(_OF_A_SHAPE):
                raise wrong_key(key, f"'{key}' belongs to one of the 'layers'. Move it there.")
        self._check_plot()
        if len(self.layers or ()) > MOST_LAYERS:
            raise wrong_key("layers", f"a view has at most {MOST_LAYERS} layers. Remove some.")
        if sum(layer.sweep is not None for layer in self.layers or ()) > 1:
            raise wrong_key("layers", "only one of them can be a sweep. Remove the others.")
        if self.variables and not self.takes_variables:
            raise wrong_key("variables", "every layer has a 'color', so none would show them.")
        return self

    def _check_plot(self) -> None:
        for key in (key for key in _OF_PLOTS if key in self.model_fields_set):
            if self.kind not in _OF_PLOTS[key]:
                raise wrong_key(key, f"'{key}' goes with {' or '.join(_OF_PLOTS[key])}. Remove it.")
        for key in (key for key in self.model_fields_set if self.is_plot):
            if key in _OF_A_PICTURE:
                raise wrong_key(key, f"'{key}' has no effect on a plot. Remove it.")
            if self.history and key in (*SHARED_KEYS, "variables"):
                raise wrong_key(key, f"a history is shown as it was written. Remove '{key}'.")
        if self.domain and self.along == "s":
            raise wrong_key("along", "a running sum goes along x, y or z. Choose one of them.")
        if self.domain and not self.domain.slice and "interpolate" in self.model_fields_set:
            raise wrong_key("interpolate", "this takes the faces' or cells' own values. Remove it.")
        if self.yscale == "log" and self.yrange and self.yrange[0] <= 0:
            raise wrong_key("yrange", "a log scale cannot reach 0. Start the range above it.")
        if "time" in (self.probes or ()):
            raise wrong_key("probes", "'time' is their table's first column. Rename that probe.")

    def _check_frames(self, pattern: str) -> None:
        if not self.command:
            raise wrong_key("frames", "'frames' goes with a 'command' or a moving camera.")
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
        if self.command:
            return any("{times}" in word for word in self.command)
        return not self.history

    @property
    def is_plot(self) -> bool:
        return self.kind in _PLOTS

    @property
    def domain(self) -> Domain | None:
        return self.integral or self.average

    @property
    def curve_topic(self) -> Literal["", "-along"] | None:
        """The ending of the name of its plot that has a curve for each step."""
        return "" if self.kind in _CURVES else "-along" if self.along else None

    @property
    def abscissa(self) -> str:
        """What that plot has on its horizontal axis."""
        if self.along:
            return self.along
        if self.line:
            axes = [
                a
                for a, *ends in zip("xyz", self.line.start, self.line.end, strict=True)
                if len(set(ends)) > 1
            ]
            return axes[0] if len(axes) == 1 else "s"
        normal = self.section.origin_and_normal()[1] if self.section else (0, 0, 1)
        return "y" if abs(normal[0]) > max(map(abs, normal[1:])) else "x"

    @property
    def is_built_in(self) -> bool:
        return self.command is None and self.paraview is None

    @property
    def is_scene(self) -> bool:
        """Else it is one opaque slice or surface under a still camera."""
        is_plain = self.kind in MAPPED_KINDS and self.opacity == 1
        extras = self.arrows or self.color or self.floor or self.background or self.camera.moves
        return self.is_built_in and not self.is_plot and (not is_plain or bool(extras))

    @property
    def shapes(self) -> tuple[Layer, ...]:
        return self.layers or (self,)

    @property
    def swept(self) -> Layer | None:
        """The layer that is a sweep."""
        return next((layer for layer in self.shapes if layer.sweep), None)

    @property
    def takes_variables(self) -> bool:
        return not self.history and not all(layer.color for layer in self.shapes)
