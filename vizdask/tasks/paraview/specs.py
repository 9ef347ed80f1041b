"""The work of `paraview` views, as plain values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from vizdask.config.campaign.paraview import ParaView
from vizdask.fields.formula import Expression
from vizdask.sources.model import Source
from vizdask.tasks.frames.ranges import ColourRange, is_measured
from vizdask.tasks.work import Frame, Limits, Painting, Stored


@dataclass(frozen=True)
class Subject:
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


@dataclass(frozen=True)
class Style:
    size: tuple[int, int]
    label: str | None = None  # these two only if the campaign gives them
    palette: bytes | None = None
    units: str = ""
    log: bool | None = None
    bands: int = 0


@dataclass(frozen=True)
class Measure(Stored):
    """Finds the extremes of what a state colours, over a run of steps."""

    ENTRY = "vizdask.tasks.paraview.replay:measure"
    subject: Subject
    frames: tuple[Frame, ...]
    target: Path

    def products(self) -> Sequence[Path]:
        return [self.target]

    def is_done(self) -> bool:
        return is_measured(self.target)


@dataclass(frozen=True)
class Draw(Painting):
    """Replays a state over a run of steps."""

    ENTRY = "vizdask.tasks.paraview.replay:draw"
    subject: Subject
    look: Style
    range: ColourRange

    def limits(self) -> tuple[Limits, ...] | None:
        settled = self.range.settle()
        return settled and (settled,)

    def style(self) -> object:
        return self.look


@dataclass(frozen=True)
class Script(Painting):
    """Runs the user's pvbatch script over a run of steps."""

    ENTRY = "vizdask.tasks.paraview.script:run_script"
    subject: Subject
    look: Style
    told: Mapping[str, object]  # the campaign's settings, as the script gets them

    def limits(self) -> tuple[Limits, ...]:
        return ()

    def style(self) -> object:
        return self.look, self.told
