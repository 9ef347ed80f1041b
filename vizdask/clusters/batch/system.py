"""What differs from one batch system to the next."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from vizdask.clusters.backend import JobOrder, JobStatus, Wiring
from vizdask.hardware.partition import SiteFacts
from vizdask.hardware.profiles import ProfileFile

Held = dict[str, dict[str, int]]  # by job id: "held_from", "held_until" and perhaps "cpus"


class BatchSystem(ABC):
    """Its methods block, and raise `BatchError`. All of a run's jobs carry the run's name."""

    title: ClassVar[str]
    submit_program: ClassVar[str]
    cluster_class: ClassVar[str]  # dask-jobqueue's, by name
    # Shell words that give, inside a job, its id as `submit` returned it, and its node's name.
    job_id: ClassVar[str]
    node_name: ClassVar[str] = '"$(hostname)"'

    @abstractmethod
    def options(self, order: JobOrder, wiring: Wiring) -> dict[str, Any]:
        """For its dask-jobqueue class, beyond the shared ones. The log is `wiring.job_log(id)`."""

    def prologue(self, order: JobOrder) -> list[str]:
        """Lines that make CUDA_VISIBLE_DEVICES list the job's GPUs, if the system does not."""
        return []

    @abstractmethod
    def submit(self, script: Path, order: JobOrder, wiring: Wiring) -> str:
        """Returns the job's id."""

    @abstractmethod
    def read_queue(self, run_name: str) -> Mapping[str, JobStatus]:
        """The run's jobs by id, in one request. Those that have ended may be missing."""

    @abstractmethod
    def cancel(self, ids: Sequence[str]) -> None: ...

    @abstractmethod
    def cancel_run_command(self, run_name: str) -> list[str]:
        """It cancels all the run's jobs and no others, and succeeds also if there are none."""

    def environment(self, inherited: Mapping[str, str]) -> dict[str, str]:
        """For its client programs: without what would distort a job or a reply."""
        return dict(inherited)

    def held_times(self, run_name: str, ids: Sequence[str]) -> Held:
        """Of ended jobs, by the system's own clock. It does not raise."""
        return {}

    def ask(self, source: ProfileFile) -> SiteFacts | None:
        """What it says of a partition's nodes. None if it does not, or cannot."""
        return None
