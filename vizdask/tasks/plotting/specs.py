"""The work that turns extracts and histories into tables and plots."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from vizdask.config.campaign.schema import Times
from vizdask.config.campaign.view import View
from vizdask.store.places import Location
from vizdask.store.receipts import Receipt
from vizdask.tasks.drawing.specs import Series
from vizdask.tasks.movies.chunks import ChunkFiles, Frame
from vizdask.tasks.movies.ranges import Measurement
from vizdask.tasks.work import Work

# What follows a variable's name in the name of a table or a plot.
Topic = Literal["", "-along", "-spectrum", "-mean", "-baseline"]
# What a case's times count. "either" is for OpenFOAM where its schemes do not say.
Clock = Literal["seconds", "iterations", "either", "unknown"]


class Sampled(NamedTuple):
    """One step of a case."""

    name: str
    time: float | None  # a history has its own
    stamp: str  # such as "t = 0.5"
    key: str  # of all that its numbers depend on


@dataclass(frozen=True)
class Sample(Work):
    """Takes a variable's numbers on a view, for a chunk of one case's steps."""

    ENTRY = "vizdask.tasks.plotting.sample:sample"
    target: Path
    key: str
    view: View
    series: Series
    is_vector: bool  # of an integral, which keeps its components
    steps: tuple[Sampled, ...]
    reuses: bool  # the steps that the target has already


@dataclass(frozen=True)
class ReadHistory(Work):
    ENTRY = "vizdask.tasks.plotting.history:read"
    target: Path
    key: str
    files: tuple[Path, ...]
    history: str
    column: str
    case: Location
    receipts: tuple[Receipt, ...]  # of the figures that show it
    is_growing: bool
    matches: tuple[str, ...]  # this case's columns that fit its column, if that is a pattern


@dataclass(frozen=True)
class CaseSamples:
    label: str
    files: tuple[Path, ...]  # in the order of time
    is_baseline: bool = False
    follows_others: bool = False  # the files of earlier chunks come first, as they are
    clock: Clock = "unknown"


@dataclass(frozen=True)
class MeasuredCurve:
    label: str
    file: Path
    columns: tuple[str, str]
    scale: float
    offset: float
    name: str | None = None  # of the named curve that it belongs to


@dataclass(frozen=True)
class PlotStyle:
    view: View
    title: str
    label: str  # of the values
    units: str
    is_vector: bool
    is_si: bool  # lengths are in metres
    is_inverted: bool
    size: tuple[int, int]
    measured: tuple[MeasuredCurve, ...]
    names: tuple[str, ...]  # of its curves: the probes, or the columns that fit a pattern
    span: Times | None = None  # of a history

    @property
    def has_mean(self) -> bool:
        """Many curves with their means would crowd a plot, so a pattern has them on request."""
        return bool(self.view.history) and (not self.names or self.view.mean_from is not None)


@dataclass(frozen=True)
class Publish(Work):
    """Writes an output's tables and plots."""

    ENTRY = "vizdask.tasks.plotting.publish:publish"
    receipt: Receipt
    key: str
    files: Mapping[Path, Topic]
    cases: tuple[CaseSamples, ...]
    style: PlotStyle
    names_cases: bool  # its tables have all cases, with a column for their names
    is_final: bool  # no more steps are to come


@dataclass(frozen=True)
class MeasurePlot(Measurement):
    """Finds the extremes on each panel, and then on the horizontal axis."""

    ENTRY = "vizdask.tasks.plotting.movie:measure"
    frames: tuple[Frame, ...]  # after its own step, each has one of every case, or ""
    cases: tuple[CaseSamples, ...]
    style: PlotStyle


@dataclass(frozen=True)
class DrawPlot(Work):
    ENTRY = "vizdask.tasks.plotting.movie:draw"
    files: ChunkFiles
    cases: tuple[CaseSamples, ...]
    style: PlotStyle
