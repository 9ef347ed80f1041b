"""What a view of numbers samples: probes, a line, a section or a domain; and measured data."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from vizdask.config.campaign.geometry import Plane
from vizdask.config.campaign.values import Point, Texts, at_most_one
from vizdask.config.validation import Section, keyword, wrong_key

MOST_PROBES, MOST_LINE_POINTS, MOST_MEASURED = 2000, 10_000, 12

AxisName = Literal["x", "y", "z", "s"]
Axis = Annotated[AxisName, keyword(AxisName)]
Name = Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)]


def _numbered(value: Any) -> Any:
    """A list of points names them as OpenFOAM does, by their numbers."""
    if not isinstance(value, list | tuple):
        return value
    points = value if all(isinstance(each, list | tuple) for each in value) else [value]
    return {str(number): point for number, point in enumerate(points)}


Probes = Annotated[
    dict[Name, Point], BeforeValidator(_numbered), Field(min_length=1, max_length=MOST_PROBES)
]


class Line(Section):
    start: Point = Field(alias="from")
    end: Point = Field(alias="to")
    points: int = Field(200, ge=2, le=MOST_LINE_POINTS)

    @model_validator(mode="after")
    def _has_a_length(self) -> Self:
        if self.start == self.end:
            raise wrong_key("to", "the line has no length. Give it two different ends.")
        return self

    def positions(self) -> list[Point]:
        (ax, ay, az), (bx, by, bz) = self.start, self.end
        parts = (number / (self.points - 1) for number in range(self.points))
        return [(ax + t * (bx - ax), ay + t * (by - ay), az + t * (bz - az)) for t in parts]


class CrossSection(Plane):
    surface: Texts


class Domain(Section):
    """Of an integral or an average."""

    surface: Texts | None = None
    slice: Plane | None = None
    volume: bool | None = None

    @model_validator(mode="before")
    @classmethod
    def _volume_needs_no_value(cls, data: Any) -> Any:
        if str(data).lower() == "volume":
            return {"volume": True}
        is_blank = isinstance(data, dict) and data.get("volume", True) in (None, {})
        return data | {"volume": True} if is_blank else data

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if not at_most_one(self, "surface", "slice", "volume") or self.volume is False:
            raise ValueError("write {surface: PATCH}, {slice: {x: 1}} or volume.")
        return self


class Measured(Section):
    """A CSV file, of which a plot shows one column against another."""

    file: Name
    x: Name | None = None
    y: Name | dict[str, Name] | None = None  # the column, or that of each variable
    label: Name | None = None
    scale: float = 1  # of x, which may be a share of the chord
    offset: float = 0

    @model_validator(mode="before")
    @classmethod
    def _may_be_only_a_file(cls, data: Any) -> Any:
        return {"file": data} if isinstance(data, str) else data


MeasuredFiles = Annotated[
    tuple[Measured, ...],
    BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value]),
    Field(max_length=MOST_MEASURED),
]
