"""The work that turns extracts into frames. None of it reads the case."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from vizdask.config.campaign.layer import Layer
from vizdask.config.campaign.values import Point
from vizdask.config.campaign.view import View
from vizdask.errors import Place
from vizdask.extractors import Extractor, Instance
from vizdask.fields.evaluation import Associations
from vizdask.fields.formula import Expression, Statistic
from vizdask.mesh.transforms import Transform
from vizdask.render.camera import Viewport
from vizdask.render.colour.palettes import BACKGROUND, Colour
from vizdask.render.colour.scales import Colouring
from vizdask.render.layout import Captions, Layout
from vizdask.tasks.extraction.specs import GeometryFiles
from vizdask.tasks.movies.aiming import Aiming
from vizdask.tasks.movies.chunks import ChunkFiles, Frame
from vizdask.tasks.movies.ranges import Measurement
from vizdask.tasks.work import Cached, Work

# "pair" is a comparison without its delta.
Mode = Literal["plain", "delta", "compare", "pair"]
Role = Literal["body", "outline"]  # of patches that are drawn with a shape
LayerRole = Literal["shape", "body", "outline", "edges", "arrows", "tracked"]
Conditions = Sequence[Sequence[Expression]]  # a shape is cut to where each is above 0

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
    """A view of one case, or one layer of a scene."""

    view: Layer
    place: Place
    case: Path
    extractor: Extractor
    viewport: Viewport
    copies: Sequence[Transform]  # of the model
    instances: Sequence[Sequence[Instance]]  # what a frame shows; a sweep has a list for each
    sheet: tuple[Point, Point] | None  # the slice on which the lines of a plane case are drawn


@dataclass(frozen=True)
class MapView(Cached):
    """Aims the camera. For a shape that stands still, it also finds what each pixel sees."""

    ENTRY = "vizdask.tasks.drawing.map_view:map_view"
    view: View
    spec: ViewSpec
    geometry: GeometryFiles
    patches: Mapping[Role, GeometryFiles]
    camera_of: Aiming | Path | None  # that of all steps, or the first case's map


@dataclass(frozen=True)
class Reduce(Cached):
    """Takes a statistic of a shape's values over all steps."""

    ENTRY = "vizdask.tasks.drawing.reduce:reduce"
    statistic: Statistic
    extracts: Extracts
    weights: tuple[float, ...]  # of the extracts' steps


@dataclass(frozen=True)
class CaseFiles:
    spec: ViewSpec
    view_map: Path | None  # a scene's layer has none if it moves, or the camera does
    extracts: Extracts
    patches: Mapping[Role, Mapping[str, GeometryFiles]]  # then by step


@dataclass(frozen=True)
class Series:
    """One variable on one shape, for a chunk of frames. Each formula is given for each copy."""

    scalar: Sequence[Expression]  # none in a plain colour
    streaks: Sequence[Expression]  # none without LIC
    conditions: Conditions
    sizes: Sequence[Expression]  # its radius or its arrows, if they vary
    mode: Mode
    cases: tuple[CaseFiles, ...]  # the case's, and then any baseline's
    tolerance: float | None = None  # of a delta
    baseline: "Series | None" = None  # with its formulas, if its own constants make them differ

    def of_side(self, side: int) -> "Series":
        """The one that has this side's formulas."""
        return self.baseline if side and self.baseline else self


@dataclass(frozen=True)
class Look:
    """How a scene draws one of its layers."""

    role: LayerRole
    legend: int | None  # None in a plain colour
    colour: Colour = (0, 0, 0)
    size_legend: int | None = None  # one that is not drawn, and gives arrows their scale
    planes: tuple[tuple[tuple[Point, Point], ...], ...] = ()  # an outline's; a sweep has many sets


@dataclass(frozen=True)
class Scene:
    layers: tuple[tuple[Look, Series], ...]
    aiming: Aiming
    is_culled: bool  # what is beyond the picture counts for no colour range
    span: range  # the frames over which an orbit or a path runs; empty for other cameras


class AimedLayer(NamedTuple):
    role: LayerRole
    files: CaseFiles
    conditions: Conditions

    @property
    def spec(self) -> ViewSpec:
        return self.files.spec

    @property
    def geometries(self) -> Mapping[str, GeometryFiles]:
        """By step, in order."""
        return self.files.extracts.geometries


@dataclass(frozen=True)
class Aim(Work):
    """Checks a scene's shapes, and fits its camera and its floor to them."""

    ENTRY = "vizdask.tasks.drawing.aim:aim_scene"
    aiming: Aiming
    view: View
    place: Place
    cases: tuple[tuple[AimedLayer, ...], ...]
    is_final: bool  # no more steps are to come


@dataclass(frozen=True)
class MapLayer(Cached):
    """Rasterises a layer that stands still under a still camera."""

    ENTRY = "vizdask.tasks.drawing.coverage:map_layer"
    look: Look
    spec: ViewSpec
    geometry: GeometryFiles
    aiming: Aiming


@dataclass(frozen=True)
class Measure(Measurement):
    ENTRY = "vizdask.tasks.drawing.measure:measure"
    series: Series | Scene
    frames: tuple[Frame, ...]
    by_pixel: bool
    legends: int


@dataclass(frozen=True)
class FrameStyle:
    colourings: tuple[Colouring, ...]  # one for each legend
    layout: Layout
    captions: Captions | None
    background: Colour = BACKGROUND
    colours: tuple[Colour, ...] = ()  # a scene's plain ones, since its values do not depend on them


@dataclass(frozen=True)
class Draw(Work):
    """Draws a series with our own renderer."""

    ENTRY = "vizdask.tasks.drawing.draw:draw"
    files: ChunkFiles
    series: Series | Scene
    style: FrameStyle
