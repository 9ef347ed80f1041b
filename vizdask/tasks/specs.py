"""The kinds of work, as plain values. Planning builds them without importing any kernel."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from vizdask._util.files import fingerprint, stamp
from vizdask.extractors import ViewSpec
from vizdask.fields.formula import Expression, Statistic
from vizdask.mesh.piece import Association
from vizdask.render.colour.scales import Colouring
from vizdask.render.layout import Captions, Layout
from vizdask.sources.model import Source, Step
from vizdask.store.receipts import OUTDATED
from vizdask.tasks.frames.ranges import ColourRange, is_measured
from vizdask.tasks.work import Frame, Limits, Painting, Published, Stored, is_complete

COMMAND_RECEIPT = "command.jsonl"

# "pair" is a comparison without its delta.
Mode = Literal["plain", "delta", "compare", "pair"]


@dataclass(frozen=True)
class Compile(Stored):
    """Turns a slice or a surface into a view map, or a sweep into its planes' polygons."""

    ENTRY = "vizdask.tasks.compile:compile_map"
    READS_CASE = True
    subject: ViewSpec
    lens_of: Path | None  # every case is seen through the first one's camera
    target: Path

    def products(self) -> Sequence[Path]:
        return [self.target]


@dataclass(frozen=True)
class Survey(Stored):
    """Finds which of a run's steps really have another mesh than the case's own."""

    ENTRY = "vizdask.tasks.track:survey"
    READS_CASE = True
    case: Source
    steps: tuple[Step, ...]
    target: Path

    def products(self) -> Sequence[Path]:
        return [self.target]


@dataclass(frozen=True)
class Track(Stored):
    """Compiles a view for each such mesh, and notes which geometry each step has."""

    ENTRY = "vizdask.tasks.track:track"
    READS_CASE = True
    subject: ViewSpec
    steps: tuple[Step, ...]
    survey: Path
    first: Path  # the view on the case's own mesh, which sets the camera
    target: Path

    def products(self) -> Sequence[Path]:
        return [self.target]


@dataclass(frozen=True)
class Extract(Stored):
    """Reads one field over a run of steps, once for all views."""

    ENTRY = "vizdask.tasks.extract:extract"
    READS_CASE = True
    case: Source
    field: str
    association: Association
    steps: tuple[Step, ...]
    targets: Mapping[Path, Path]  # view map or track: sample file

    def products(self) -> Sequence[Path]:
        return list(self.targets.values())


@dataclass(frozen=True)
class Contour(Stored):
    """Builds an iso-surface over a run of steps, with the fields that colour it."""

    ENTRY = "vizdask.tasks.contour:contour"
    READS_CASE = True
    subject: ViewSpec
    framed: Source | None  # the mesh that the camera fits, unless it is that of these steps
    height: Expression
    level: float
    steps: tuple[Step, ...]
    survey: Path | None
    point_fields: frozenset[str]
    target: Path
    fields: Mapping[str, tuple[tuple[Step, ...], Path]]  # the steps that have each, and its file
    cells_at_once: int  # the most that reading a piece brings into memory

    def products(self) -> Sequence[Path]:
        return [self.target, *(path for _, path in self.fields.values())]

    def missing_fields(self) -> list[str]:
        is_new = not is_complete(self.target)
        return [f for f, (_, path) in self.fields.items() if is_new or not is_complete(path)]


@dataclass(frozen=True)
class Sampled:
    """Where the values of one view of one case are stored, for a run of steps."""

    geometry: Path  # a view map, a track, or iso-surfaces
    fields: Mapping[str, Path]
    statistics: Mapping[Statistic, Path]


@dataclass(frozen=True)
class Reduce(Stored):
    """Takes a statistic of a view's samples over all steps."""

    ENTRY = "vizdask.tasks.reduce:reduce"
    statistic: Statistic
    runs: tuple[tuple[Sampled, tuple[str, ...]], ...]  # each with the names of its steps
    weights: tuple[float, ...]
    target: Path

    def products(self) -> Sequence[Path]:
        return [self.target]


@dataclass(frozen=True)
class Series:
    """One variable on one view, for a run of frames."""

    scalar: Expression
    streaks: Expression | None
    mode: Mode
    case: Sampled
    baseline: Sampled | None
    tolerance: float | None


@dataclass(frozen=True)
class Measure(Stored):
    """Finds the spread of a series' values, for each of its legends."""

    ENTRY = "vizdask.tasks.measure:measure"
    series: Series
    frames: tuple[Frame, ...]
    by_pixel: bool  # percentiles need every pixel; extremes only the shape's corners
    target: Path

    def products(self) -> Sequence[Path]:
        return [self.target]

    def is_done(self) -> bool:
        return is_measured(self.target)


@dataclass(frozen=True)
class Look:
    colourings: tuple[Colouring, ...]  # one for each legend
    layout: Layout
    captions: Captions | None


@dataclass(frozen=True)
class Draw(Painting):
    """Draws a series with our own renderer."""

    ENTRY = "vizdask.tasks.draw:draw"
    series: Series
    ranges: tuple[ColourRange, ...]
    look: Look

    def limits(self) -> tuple[Limits, ...] | None:
        settled = [colour_range.settle() for colour_range in self.ranges]
        return None if None in settled else tuple(filter(None, settled))

    def style(self) -> object:
        return self.look


@dataclass(frozen=True)
class Join(Published):
    """Joins the segments into the movie."""

    ENTRY = "vizdask.tasks.join:join"
    segments: tuple[Path, ...]
    frame_count: int
    fps: float
    target: Path

    def key(self) -> str:
        return movie_key(self.segments, [stamp(segment) for segment in self.segments])

    def why_not_done(self) -> str | None:
        return self.open_receipt().why_not(self.target, self.key())


def movie_key(segments: Sequence[Path], stamps: Sequence[object]) -> str:
    return fingerprint(list(zip((segment.name for segment in segments), stamps, strict=True)))


@dataclass(frozen=True)
class Command(Published):
    """Runs the user's program for one variable."""

    ENTRY = "vizdask.tasks.command:run_command"
    arguments: tuple[str, ...]
    placeholders: Mapping[str, str]
    cwd: Path
    key: str
    target: Path
    named: Mapping[str, str | None]  # its arguments that may be files, with their digests

    @property
    def mark(self) -> Path:
        """Recorded last, so that it shows that publishing ran to its end."""
        return self.receipt.with_suffix(".end")

    def why_not_done(self) -> str | None:
        receipt = self.open_receipt()
        reasons = (receipt.why_not(file, self.key) for file in [self.mark, *receipt.files()])
        if why := next(filter(None, reasons), None if self.target.is_dir() else "missing"):
            return why
        notes = receipt.notes()
        read, earlier = self.named.keys() - set(notes.get("written", ())), notes.get("named", {})
        return OUTDATED if any(earlier.get(word) != self.named[word] for word in read) else None
