"""A variable of a campaign: what is drawn, and in which colours."""

import math
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, model_validator

from vizdask.config.campaign.values import Interval, at_most_one, without_times
from vizdask.config.validation import Section, Stage, keyword, wrong_key

MOST_LEVELS = 128

Reduction = Literal["mean", "rms", "std", "min", "max"]
Scale = Literal["linear", "log"]


def _without_signs(pair: Any) -> Any:
    return [str(end).removesuffix("%").strip() for end in pair] if isinstance(pair, list) else pair


def _count_or_levels(value: Any) -> Any:
    try:
        levels = tuple(sorted(map(float, value))) if isinstance(value, list) else int(value)
    except (TypeError, ValueError):
        levels = 0
    if not 1 <= (levels if isinstance(levels, int) else len(levels)) <= MOST_LEVELS:
        raise ValueError(
            f"give a count from 1 to {MOST_LEVELS}, or a list of levels like [0, 0.5]."
        )
    if isinstance(levels, tuple) and not all(map(math.isfinite, levels)):
        raise ValueError("a level must be a finite number.")
    return levels


class Variable(Section):
    field: str | None = None
    expr: str | None = None
    lic: str | None = None
    delta: str | None = None
    compare: str | None = None
    mean: str | None = None
    rms: str | None = None
    std: str | None = None
    min: str | None = None
    max: str | None = None
    start: float | None = Field(default=None, alias="from")
    end: float | None = Field(default=None, alias="to")
    color: str | None = None
    range: Interval | None = None
    percentile: Annotated[Interval, BeforeValidator(_without_signs)] | None = None
    scale: Annotated[Scale, keyword(Scale)] | None = None
    cmap: str | None = None
    bands: int | None = Field(default=None, ge=2, le=MOST_LEVELS)
    lines: Annotated[int | tuple[float, ...], BeforeValidator(_count_or_levels)] | None = None
    delta_range: Interval | None = None
    delta_cmap: str | None = None
    invert: bool = False
    label: str | None = None
    units: str | None = None
    stage: Stage | None = None

    @model_validator(mode="before")
    @classmethod
    def _has_no_times(cls, data: Any) -> Any:
        return without_times(data)

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        at_most_one(self, "field", "expr", "lic", "delta", "compare", *get_args(Reduction))
        if self.color is not None and self.lic is None:
            raise wrong_key("color", "'color' goes with 'lic'. For a colour map, write 'cmap'.")
        for key in ("delta_range", "delta_cmap"):
            if getattr(self, key) is not None and self.compare is None:
                raise wrong_key(key, f"'{key}' goes with 'compare'. Write '{key[6:]}'.")
        return self

    @model_validator(mode="after")
    def _has_a_sound_span(self) -> Self:
        for key, time in (("from", self.start), ("to", self.end)):
            if time is not None and not self.reduction:
                raise wrong_key(
                    key,
                    f"'{key}' goes with mean, rms, std, min or max. Move it to the variable that "
                    "has one of them, or into 'times' at the top level.",
                )
        if self.start is not None and self.end is not None and self.start > self.end:
            raise wrong_key("to", f"'to' lies before 'from'. Raise it to {self.start:g} or more.")
        return self

    @model_validator(mode="after")
    def _has_a_sound_scale(self) -> Self:
        at_most_one(self, "range", "percentile")
        if self.percentile and (self.percentile[0] < 0 or self.percentile[1] > 100):
            raise wrong_key("percentile", "percentiles run from 0 to 100. Write [1, 99], say.")
        if self.scale == "log" and self.delta:
            raise wrong_key("scale", "a delta has both signs, so its scale cannot be 'log'.")
        if self.scale == "log" and self.range and self.range[0] <= 0:
            raise wrong_key("range", "a log scale cannot reach 0. Start the range above it.")
        return self

    @property
    def reduction(self) -> tuple[Reduction, str] | None:
        """Of a time statistic: its kind, and the name of what it reduces."""
        kinds = (kind for kind in get_args(Reduction) if getattr(self, kind) is not None)
        return next(((kind, getattr(self, kind)) for kind in kinds), None)

    @property
    def needs_baseline(self) -> bool:
        return self.delta is not None or self.compare is not None

    @property
    def is_a_value(self) -> bool:
        """Whether formulas and other variables can build on it."""
        return not (self.lic or self.needs_baseline)

    @property
    def stage_or_default(self) -> Stage:
        return self.stage or ("base" if self.is_a_value else "heavy")
