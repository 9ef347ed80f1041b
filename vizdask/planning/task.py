"""A task: some work, and its place among the others."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from vizdask.clusters.hardware.memory import Estimate
from vizdask.config.validation import StageName
from vizdask.store.manifest import Batch
from vizdask.tasks.work import Work

# A chunk of steps is this long whatever runs it, so that another partition redoes nothing.
STEPS_PER_TASK = 32
MAX_TASKS = 1_000_000


@dataclass(frozen=True)
class TaskKind:
    """Tasks that take about the same memory and time."""

    phase: str
    label: str  # their name in the dashboard
    stage: StageName
    estimate: Estimate
    family: str  # their name in the history
    uses_gpu: bool = False


@dataclass(frozen=True)
class Task:
    id: str
    kind: TaskKind
    work: Work
    after: tuple[str, ...] = ()  # these must succeed first
    waits: tuple[str, ...] = ()  # these must end first, well or not
    output: tuple[str, str] | None = None  # view and variable
    frames: int = 0  # to draw
    reads: Mapping[str, float] = field(default_factory=dict)  # a case's steps, with their times
    writes: tuple[tuple[Batch, int], ...] = ()  # extracts, each with its group

    @property
    def units(self) -> int:
        """The frames or steps with which its time grows."""
        return self.frames or len(self.reads) or 1

    def facts(self) -> dict[str, str]:
        """For the event log."""
        name = "/".join(self.output) if self.output else self.kind.label
        return {"task": self.id, "name": name, "phase": self.kind.phase}
