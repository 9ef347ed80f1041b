"""What differs from one batch system to the next."""

import os
import pwd
import re
import shlex
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from vizdask._util.files import umask
from vizdask.clusters.backend import ConnectionInfo, JobOrder, JobStatus
from vizdask.clusters.batch.programs import run_program
from vizdask.clusters.hardware.partition import SiteFacts
from vizdask.config.profiles.profile import ProfileFile

Held = dict[str, dict[str, int]]  # by job id: "held_from", "held_until" and perhaps "cpus"


class BatchSystem(ABC):
    """Its methods block, and raise `BatchError`. All of a run's jobs carry the run's name."""

    title: ClassVar[str]
    submit_program: ClassVar[str]
    cluster_class: ClassVar[str]  # dask-jobqueue's, by name
    # Shell words that give, inside a job, its id as `submit` returned it, and its node's name.
    job_id: ClassVar[str]
    node_name: ClassVar[str] = '"$(hostname)"'
    distorting: ClassVar[str] = ""  # a pattern for the inherited variables to leave out

    @abstractmethod
    def options(self, order: JobOrder, connection: ConnectionInfo) -> dict[str, Any]:
        """For its dask-jobqueue class, beyond the shared ones. It logs to `job_log(id)`."""

    def prologue(self, order: JobOrder) -> list[str]:
        """Lines that set what the system does not, such as CUDA_VISIBLE_DEVICES."""
        return []

    @abstractmethod
    def submit(self, script: Path, order: JobOrder, connection: ConnectionInfo) -> str:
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
        dropped = re.compile(f"CUDA_VISIBLE_DEVICES|{self.distorting}")
        return {name: value for name, value in inherited.items() if not dropped.fullmatch(name)}

    def call(self, *command: str, text: str = "", cwd: Path | None = None) -> str:
        return run_program(command, self.environment(os.environ), text=text, cwd=cwd)

    def log_lines(self, order: JobOrder, connection: ConnectionInfo) -> list[str]:
        """A script's first lines, which open the job's log.

        Left to the system, a log may arrive only once the job has ended, and a `$` or `:` in its
        path is not text.
        """
        start, _, end = str(connection.job_log("*")).rpartition("*")
        redirection = f"exec >> {shlex.quote(start)}{self.job_id}{end} 2>&1"
        return [f"umask {log_umask(order):03o}", redirection]

    def held_times(self, run_name: str, ids: Sequence[str]) -> Held:
        """Of ended jobs, by the system's own clock. It does not raise."""
        return {}

    def ask(self, source: ProfileFile) -> SiteFacts | None:
        """What it says of a partition's nodes. None if it does not, or cannot."""
        return None


def forgiving(shell_line: str, harmless: str) -> list[str]:
    """A command that also succeeds if it fails with only lines that fit the pattern `harmless`."""
    others = f'echo "$said" | grep -Eiv {shlex.quote(harmless)} >&2'
    return ["/bin/sh", "-c", f"said=$({{ {shell_line}; }} 2>&1) || ! {others}"]


def log_umask(order: JobOrder) -> int:
    return umask() | (0o077 if order.pool.partition.profile.has_private_logs else 0)


def submitters_path(order: JobOrder, variable: str) -> list[str]:
    """For systems that start every job in a login shell, which may reset PATH."""
    return [] if order.pool.partition.profile.setup else [f'export PATH="${{{variable}:-$PATH}}"']


def user_name() -> str:
    """As the batch system sees it, whatever $USER says."""
    return pwd.getpwuid(os.getuid()).pw_name
