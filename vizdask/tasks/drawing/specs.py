"""The work that turns extracts into frames. None of it reads the case."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from vizdask.config.campaign.view import View
from vizdask.errors import Place
from vizdask.extractors import Extractor, Instance
from vizdask.fields.evaluation import Associations
from vizdask.fields.formula import Expression, Statistic
from vizdask.mesh.transforms import Transform
from vizdask.render.camera import Viewport
from vizdask.render.colour.scales import Colouring
from vizdask.render.layout import Captions, Layout
from vizdask.tasks.extraction.specs import GeometryFiles
from vizdask.tasks.movies.chunks import ChunkFiles, Frame
from vizdask.tasks.movies.ranges import Measurement
from vizdask.tasks.work import Cached, Work

# "pair" is a comparison without its delta.
Mode = Literal["plain", "delta", "compare", "pair"]
Role = Literal["body", "outline"]  # of patches that are drawn with a shape

POLYGONS_AT_ONCE = 400_000  # of a shape that changes with time


@dataclass(frozen=True)
class Extracts:
    """Where one shape of one case is stored, for some steps."""

    geometries: Mapping[str, GeometryFiles]  # by step
    values: Mapping[str, Mapping[str, tuple[Path, ...]]]  # by field, then by step
    statistics: Mapping[Statistic, Path]
    associations: Associations
    times: Mapping[str, float]  # by step


@dataclass(frozen=True)
class ViewSpec:
    """A view of one case."""

    view: View
    place: Place
    case: Path
    extractor: Extractor
    viewport: Viewport
    copies: Sequence[Transform]  # of the model
    instances: Sequence[Sequence[Instance]]  # what a frame shows; a sweep has a list for each


@dataclass(frozen=True)
class MapView(Cached):
    """Aims the camera. For a shape that stands still, it also finds what each pixel sees."""

    ENTRY = "vizdask.tasks.drawing.map_view:map_view"
    spec: ViewSpec
    geometry: GeometryFiles
    patches: Mapping[Role, GeometryFiles]
    camera_of: Path | None  # every case is seen through the first one's


@dataclass(frozen=True)
class Reduce(Cached):
    """Takes a statistic of a shape's values over all steps."""

    ENTRY = "vizdask.tasks.drawing.reduce:reduce"
    statistic: Statistic
    extracts: Extracts
    weights: tuple[float, ...]  # of the extracts' steps


@dataclass(frozen=True)
class SceneFiles:
    spec: ViewSpec
    view_map: Path
    extracts: Extracts
    patches: Mapping[Role, Mapping[str, GeometryFiles]]  # then by step


@dataclass(frozen=True)
class Series:
    """One variable on one view, for a chunk of frames. Each formula is given for each copy."""

    scalar: Sequence[Expression]
    streaks: Sequence[Expression]  # none without LIC
    conditions: Sequence[Sequence[Expression]]  # the shape is cut to where each is above 0
    mode: Mode
    scenes: tuple[SceneFiles, ...]  # the case's, and then any baseline's


@dataclass(frozen=True)
class Measure(Measurement):
    ENTRY = "vizdask.tasks.drawing.measure:measure"
    series: Series
    frames: tuple[Frame, ...]
    by_pixel: bool


@dataclass(frozen=True)
class FrameStyle:
    colourings: tuple[Colouring, ...]  # one for each legend
    layout: Layout
    captions: Captions | None


@dataclass(frozen=True)
class Draw(Work):
    """Draws a series with our own renderer."""

    ENTRY = "vizdask.tasks.drawing.draw:draw"
    files: ChunkFiles
    series: Series
    style: FrameStyle
