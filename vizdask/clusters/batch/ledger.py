"""The runs that may still have jobs in a queue, and clearing those."""

import os
import time
from contextlib import suppress
from pathlib import Path

from vizdask.clusters.backend import BatchError
from vizdask.clusters.batch import system_named
from vizdask.clusters.batch.programs import run_program
from vizdask.clusters.batch.system import BatchSystem

_CANCEL_TRIES = 4
_EXIT_PATIENCE_S = 10


def entry_of(folder: Path, run_name: str, scheduler: str) -> Path:
    """It exists from before the first job is submitted until the last is known to be gone."""
    return folder / "ledger" / f"{run_name}.{scheduler}"


def clear(folder: Path) -> int:
    """Clears what earlier runs have left, and returns how many jobs it had to cancel."""
    _remove_scripts(folder)
    count = 0
    for entry in (folder / "ledger").glob("vizdask-*"):
        system = system_named(entry.suffix[1:] or "slurm")
        count += len(_live_jobs(system, entry.stem))
        cancel_run(system, entry.stem)  # a job that is held in error counts as ended, yet stays
        entry.unlink()
    return count


def cancel_run(system: BatchSystem, run_name: str) -> None:
    """Cancels the run's jobs, and waits a little for their nodes to be free."""
    for attempt in range(_CANCEL_TRIES):
        try:
            run_program(system.cancel_run_command(run_name), system.environment(os.environ))
            break
        except BatchError:
            if attempt == _CANCEL_TRIES - 1:
                raise
            time.sleep(2**attempt)
    deadline, pause = time.monotonic() + _EXIT_PATIENCE_S, 0.25
    with suppress(BatchError):
        while time.monotonic() < deadline:
            time.sleep(pause)
            if not _live_jobs(system, run_name):
                return
            pause *= 1.5


def _remove_scripts(folder: Path) -> None:
    """Earlier versions left their job scripts for all to read, secrets included."""
    for jobs in (folder / "jobs", folder / "doctor/.vizdask/jobs"):
        with suppress(OSError):
            for script in jobs.glob("*-job[0-9]*.sh"):
                script.unlink()
            jobs.rmdir()


def _live_jobs(system: BatchSystem, run_name: str) -> list[str]:
    queue = system.read_queue(run_name)
    return [i for i, status in queue.items() if status.state in ("pending", "running", "ending")]
