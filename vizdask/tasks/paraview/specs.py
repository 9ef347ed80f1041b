"""The work of `paraview` views, as plain values."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from vizdask.config.campaign.paraview import ParaView
from vizdask.fields.formula import Expression
from vizdask.sources.model import Source
from vizdask.tasks.movies.chunks import ChunkFiles, Frame
from vizdask.tasks.movies.ranges import Measurement
from vizdask.tasks.work import Work


@dataclass(frozen=True)
class ParaViewSpec:
    """One variable of one case, in the user's state or script."""

    settings: ParaView
    file: Path
    case: Source
    variable: str
    scalar: Expression | None  # None for a name that only the script knows
    components: int  # of the field, if `scalar` is no more than one
    fields: tuple[str, ...]  # all that a frame needs
    idle_fields: tuple[str, ...]  # the case's others
    with_zero: bool  # whether t = 0 is drawn; alike for all tasks, as camera tracks span the steps
    cwd: Path
    store: Path
    kept: Path  # the folder of its frames by step
    keeps_frames: bool  # since their steps may be purged before the movie is finished


@dataclass(frozen=True)
class ParaViewStyle:
    size: tuple[int, int]
    label: str | None = None  # these two only if the campaign gives them
    palette: bytes | None = None
    units: str = ""
    log: bool | None = None
    bands: int = 0


@dataclass(frozen=True)
class Measure(Measurement):
    """Finds the extremes of what a state colours, over a chunk of steps."""

    ENTRY = "vizdask.tasks.paraview.replay:measure"
    spec: ParaViewSpec
    frames: tuple[Frame, ...]


@dataclass(frozen=True)
class Draw(Work):
    """Replays a state over a chunk of steps."""

    ENTRY = "vizdask.tasks.paraview.replay:draw"
    files: ChunkFiles
    spec: ParaViewSpec
    style: ParaViewStyle


@dataclass(frozen=True)
class Script(Work):
    """Runs the user's pvbatch script over a chunk of steps."""

    ENTRY = "vizdask.tasks.paraview.script:run_script"
    files: ChunkFiles
    spec: ParaViewSpec
    style: ParaViewStyle
    told: Mapping[str, object]  # the campaign's settings, as the script gets them
