"""A layer: one shape, and how it is drawn."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from vizdask.config.campaign.geometry import Mirrors, Region, Repeat, Seeds, Slices, Sweep
from vizdask.config.campaign.values import Point, Texts, at_most_one, without_times
from vizdask.config.validation import Section, keyword, wrong_key

Interpolation = Literal["smooth", "flat", "cellpoint"]
KIND = object()  # marks the keys of which a layer or a view has exactly one
SURFACE = object()  # marks the kinds that are made of polygons, and so take LIC, edges and arrows
MAPPED = object()  # marks those that a view map can draw, and so take deltas


class Volume(Section):
    opacity: tuple[tuple[float, float], ...] | None = Field(None, min_length=2, max_length=256)

    @field_validator("opacity")
    @classmethod
    def _is_a_curve(cls, pairs: tuple[tuple[float, float], ...] | None) -> Any:
        values, extinctions = zip(*pairs or [(0, 1)], strict=True)
        if list(values) != sorted(values) or min(extinctions) < 0 or not any(extinctions):
            raise ValueError(
                "give rising values, each with its extinction per unit length, of which none is "
                "negative and one is above 0: [[0, 0], [1, 4]]."
            )
        return pairs


class Layer(Section):
    slice: Annotated[Slices | None, KIND, SURFACE, MAPPED] = None
    sweep: Annotated[Sweep | None, KIND, SURFACE, MAPPED] = None
    surface: Annotated[Texts | None, KIND, SURFACE, MAPPED] = None
    iso: Annotated[dict[str, float] | None, KIND, SURFACE] = None
    streamlines: Annotated[str | None, KIND] = None
    particles: Annotated[str | None, KIND] = None
    volume: Annotated[Volume | None, KIND] = None
    seeds: Seeds | None = None
    length: float | None = Field(None, gt=0)
    radius: str | None = Field(None, coerce_numbers_to_str=True)
    arrows: str | None = None
    body: Texts | None = None
    outline: Texts | None = None
    edges: bool = False
    parts: Texts | None = None
    clip: Region | None = None
    only: str | None = None
    mirror: Mirrors | None = None
    repeat: Repeat | None = None
    interpolate: Annotated[Interpolation, keyword(Interpolation)] = "smooth"
    color: str | None = None
    opacity: float = Field(1, ge=0, le=1)

    @model_validator(mode="before")
    @classmethod
    def _has_no_times(cls, data: Any) -> Any:
        return without_times(data)

    @field_validator("color")
    @classmethod
    def _is_not_a_comment(cls, colour: str | None) -> str | None:
        if not colour:
            raise ValueError('it is empty. A colour with # needs quotes, as in "#888".')
        return colour

    @field_validator("volume", mode="before")
    @classmethod
    def _may_be_blank(cls, value: Any) -> Any:
        return {} if str(value).lower() in ("none", "true") else value

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if not at_most_one(self, *self._kinds()):
            raise ValueError(f"say what to show: add one of {', '.join(self._kinds())}.")
        if self.iso is not None and len(self.iso) != 1:
            raise wrong_key("iso", "give one field or variable and its level, like {Q: 0.5}.")
        if self.streamlines is not None and self.seeds is None:
            raise wrong_key("streamlines", "they need 'seeds', such as {patch: inlet, count: 60}.")
        if self.kind in Layer._kinds():
            for key in (key for key in _GOES_WITH if getattr(self, key)):
                if self.kind not in _GOES_WITH[key]:
                    kinds = " or ".join(_GOES_WITH[key])
                    raise wrong_key(key, f"'{key}' goes with {kinds}. Remove it.")
            if self.outline is not None and not self.planes():
                raise wrong_key(
                    "outline", "'outline' is where patches meet a plane. Use 'body' here."
                )
        if self.interpolate == "cellpoint" and self.kind not in ("probes", "line"):
            raise wrong_key("interpolate", "cellPoint is for probes and lines. Write smooth.")
        if not (self.opacity or self.arrows):
            raise wrong_key("opacity", "at 0 nothing would be seen. Raise it.")
        if self.fixed_radius is not None and not 0 < self.fixed_radius < float("inf"):
            raise wrong_key("radius", "a radius must be above 0.")
        return self

    @classmethod
    def _kinds(cls, mark: object = KIND) -> list[str]:
        return [key for key, field in cls.model_fields.items() if mark in field.metadata]

    @property
    def kind(self) -> str:
        return next(key for key in self._kinds() if getattr(self, key) is not None)

    @property
    def fixed_radius(self) -> float | None:
        """None if it is a formula, or is not given."""
        try:
            return float(self.radius or "")
        except ValueError:
            return None

    def planes(self) -> list[tuple[Point, Point]]:
        """The origins and normals of a slice or a sweep."""
        if self.sweep:
            return self.sweep.planes()
        return self.slice.planes() if self.slice else []

    def mirror_planes(self) -> list[tuple[Point, Point]]:
        return [plane.origin_and_normal() for plane in self.mirror or ()]


SURFACES, MAPPED_KINDS = Layer._kinds(SURFACE), Layer._kinds(MAPPED)
# The kinds that each of these keys suits.
_GOES_WITH = {
    "seeds": ["streamlines"],
    "length": ["streamlines"],
    "radius": ["streamlines", "particles"],
    "arrows": SURFACES,
    "edges": SURFACES,
}
