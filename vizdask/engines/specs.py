"""The kinds of work, as plain values. Planning builds them without importing any kernel.

`ENTRY` names the function that does the work in a task process.
"""

from collections.abc import Container, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from vizdask.arrayfile import read_meta
from vizdask.campaign.expressions import Expression
from vizdask.campaign.schema import Format, View
from vizdask.cases.model import Case, Step
from vizdask.engines.receipts import Receipt
from vizdask.errors import Place
from vizdask.files import fingerprint, read_json, stamp
from vizdask.render.camera import Viewport


def is_complete(stored: Path) -> bool:
    """A file with steps that could not be read serves one run, and is then made again."""
    meta = read_meta(stored)
    return meta is not None and not meta.get("problems")


@dataclass(frozen=True)
class Compile:
    """Turns a slice or a surface of a case into a view map."""

    ENTRY: ClassVar = "vizdask.engines.compile:compile_map"
    case: Case
    view: View
    place: Place
    patches: tuple[str, ...]
    viewport: Viewport
    lens_of: Path | None  # a baseline is seen through the case's camera
    target: Path

    def is_done(self) -> bool:
        return is_complete(self.target)


@dataclass(frozen=True)
class Extract:
    """Reads one field over a run of steps, once for all views."""

    ENTRY: ClassVar = "vizdask.engines.extract:extract"
    case: Case
    field: str
    steps: tuple[Step, ...]
    targets: Mapping[Path, Path]  # view map: sample file

    def is_done(self) -> bool:
        return all(is_complete(target) for target in self.targets.values())


@dataclass(frozen=True)
class Contour:
    """Builds an iso-surface over a run of steps, with the fields that colour it."""

    ENTRY: ClassVar = "vizdask.engines.contour:contour"
    case: Case
    view: View
    viewport: Viewport
    height: Expression
    level: float
    steps: tuple[tuple[Step, tuple[str, ...]], ...]
    target: Path

    def is_done(self) -> bool:
        return is_complete(self.target)


@dataclass(frozen=True)
class Frame:
    position: int  # among the chosen steps
    time: str
    step: str
    baseline_step: str | None
    key: str  # of everything that its values depend on


@dataclass(frozen=True)
class Sampled:
    view_map: Path
    samples: Mapping[str, Path]  # by field


@dataclass(frozen=True)
class Series:
    """One variable on one view over a run of steps."""

    scalar: Expression
    streaks: Expression | None
    source: Sampled | Path  # a path is a contour file
    baseline: Sampled | None
    frames: tuple[Frame, ...]


@dataclass(frozen=True)
class Measure:
    """Finds the least and the greatest value of a series."""

    ENTRY: ClassVar = "vizdask.engines.draw:measure"
    series: Series
    target: Path

    def is_done(self) -> bool:
        found = read_json(self.target)
        return isinstance(found, dict) and found["complete"]


@dataclass(frozen=True)
class ColourRange:
    fixed: tuple[float, float] | None
    measured: tuple[Path, ...]
    symmetric: bool

    def settle(self) -> tuple[float, float] | None:
        """None until every run of steps has been measured."""
        if self.fixed:
            return self.fixed
        parts = [read_json(path) for path in self.measured]
        if None in parts:
            return None
        values = [value for part in parts for value in part["extremes"]] or [0.0]
        low, high = min(values), max(values)
        if self.symmetric:
            high = max(-low, high)
            low = -high
        if high - low < 1e-30:
            margin = 0.01 * abs(high) if abs(high) > 1e-25 else 1.0
            return low - margin, high + margin
        return low, high


@dataclass(frozen=True)
class Look:
    palette: bytes
    viewport: Viewport
    captions: tuple[str, str] | None  # title and legend label
    longest_time: int


@dataclass(frozen=True)
class Draw:
    """Writes a series as PNG and npy files, and as a segment of the movie."""

    ENTRY: ClassVar = "vizdask.engines.draw:draw"
    series: Series
    range: ColourRange
    look: Look
    formats: tuple[Format, ...]
    fps: float
    root: Path
    folder: Path
    receipt: Path

    @property
    def segment(self) -> Path:
        return self.receipt.with_suffix(".mp4")

    def file(self, frame: Frame, kind: Format) -> Path:
        return self.segment if kind == "mp4" else self.folder / f"{frame.position:06d}.{kind}"

    def outputs(self, limits: tuple[float, float] | None) -> dict[Path, str]:
        """Every file to be written, with the fingerprint of what it shows."""
        style, frames = fingerprint(self.look, limits), self.series.frames
        pictures = [fingerprint(style, f.key, self.look.captions and f.time) for f in frames]
        keys = {
            "npy": [frame.key for frame in frames],
            "png": pictures,
            "mp4": [fingerprint(pictures, self.fps)] * len(frames),
        }
        return {
            self.file(frame, kind): key
            for kind in self.formats
            for frame, key in zip(frames, keys[kind], strict=True)
        }

    def frames_for(self, files: Container[Path]) -> list[Frame]:
        return [
            frame
            for frame in self.series.frames
            if any(self.file(frame, kind) in files for kind in self.formats)
        ]


@dataclass(frozen=True)
class Join:
    """Joins the segments into the movie."""

    ENTRY: ClassVar = "vizdask.engines.join:join"
    segments: tuple[Path, ...]
    frame_count: int
    fps: float
    root: Path
    target: Path
    receipt: Path

    def key(self) -> str:
        return fingerprint([(segment.name, stamp(segment)) for segment in self.segments])

    def why_not_done(self) -> str | None:
        return Receipt(self.receipt, self.root).why_not(self.target, self.key())


@dataclass(frozen=True)
class Command:
    """Runs the user's program for one variable."""

    ENTRY: ClassVar = "vizdask.engines.command:run_command"
    arguments: tuple[str, ...]
    placeholders: Mapping[str, str]
    cwd: Path
    key: str
    root: Path
    target: Path
    receipt: Path

    @property
    def mark(self) -> Path:
        """Recorded last, so that it shows that publishing ran to its end."""
        return self.receipt.with_suffix(".end")

    def why_not_done(self) -> str | None:
        receipt = Receipt(self.receipt, self.root)
        reasons = (receipt.why_not(file, self.key) for file in [self.mark, *receipt.files()])
        return next(filter(None, reasons), None if self.target.is_dir() else "missing")


Stored = Compile | Extract | Contour | Measure  # their results are named by fingerprint
Work = Stored | Draw | Join | Command
