"""What the fleet needs of a batch system."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from vizdask.clusters.hardware.pools import Pool
from vizdask.errors import VizdaskError

# The last five are ways to end. "taken" is through no fault of the job or its node, and a
# "barred" job breaks a limit, so that neither it nor its like can ever start.
JobState = Literal["pending", "running", "ending", "taken", "timeout", "memory", "failed", "barred"]


class BatchError(VizdaskError):
    """A batch command failed. The message has its own words."""

    def __init__(self, message: str, busy: bool = False) -> None:
        super().__init__(message)
        self.busy = busy


@dataclass(frozen=True)
class JobStatus:
    state: JobState
    words: str = ""  # the batch system's name for the state, or its reason for pending
    node: str = ""
    seconds_left: float | None = None
    held: tuple[int, int] | None = None  # once it has ended: from and until, by the system's clock
    is_frozen: bool = False  # suspended: it holds its node, but does not run

    def held_facts(self) -> dict[str, int]:
        return dict(zip(("held_from", "held_until"), self.held or (), strict=False))


@dataclass(frozen=True)
class JobOrder:
    name: str
    pool: Pool
    workers: int
    least_seconds: float = 0.0  # what its longest task is known to take
    excluded: Collection[str] = ()


@dataclass(frozen=True)
class ConnectionInfo:
    """How a run's jobs find their way to its scheduler."""

    run_name: str  # all its jobs carry this name, and no others do
    address: str
    folder: Path  # for keys and logs; every node can read it
    interface: str | None
    is_campaign: bool  # else its workers run the tasks of any Dask program
    paths: tuple[Path, ...] = ()  # further folders that a container must show

    @property
    def key_file(self) -> Path:
        return self.folder / "keys" / "key.pem"

    @property
    def certificate_file(self) -> Path:
        return self.folder / "keys" / "certificate.pem"

    @property
    def token_file(self) -> Path:
        return self.folder / "keys" / "token"

    @property
    def routers(self) -> Path:
        return self.folder / "routers"

    @property
    def dask_log(self) -> Path:
        return self.folder / "logs" / "dask.log"

    def job_log(self, job_id: str) -> Path:
        return self.folder / "logs" / f"job-{job_id}.log"


class Backend(Protocol):
    """Its methods raise `BatchError`."""

    async def submit(self, order: JobOrder) -> str:
        """Returns the job's id."""

    async def release(self, name: str) -> None: ...

    async def poll(self) -> Mapping[str, JobStatus]:
        """The run's jobs by id, in one request. Those that ended long ago may be missing."""

    async def close(self) -> None:
        """Ends every job of the run."""
