"""A task: some work, and its place among the others."""

from dataclasses import dataclass

from vizdask.clusters.hardware.memory import Estimate
from vizdask.config.validation import StageName
from vizdask.planning.reruns.origins import Basis
from vizdask.tasks.work import Work

# A run of steps is this long whatever runs it, so that another partition redoes nothing.
STEPS_PER_TASK = 32
MAX_TASKS = 1_000_000


@dataclass(frozen=True)
class Task:
    id: str
    label: str  # its name in the dashboard
    stage: StageName
    work: Work
    family: str  # tasks of one family take about the same memory and time
    estimate: Estimate
    after: tuple[str, ...] = ()  # these must succeed first
    waits: tuple[str, ...] = ()  # these must end first, well or not
    output: tuple[str, str] | None = None  # view and variable
    uses_gpu: bool = False
    basis: Basis | None = None  # of its output

    @property
    def phase(self) -> str:
        return type(self.work).__name__.lower()

    def facts(self) -> dict[str, str]:
        """For the event log."""
        name = "/".join(self.output) if self.output else self.label
        return {"task": self.id, "name": name, "phase": self.phase}
