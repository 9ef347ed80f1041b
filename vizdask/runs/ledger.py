"""The names of runs that may still have jobs in the queue."""

from vizdask.clusters.slurm.queue import cancel_run, live_jobs
from vizdask.folders import OutputFolder


def enter(output: OutputFolder, run_name: str) -> None:
    """Before the first job is submitted."""
    (output.private / "ledger").mkdir(exist_ok=True)
    (output.private / "ledger" / run_name).touch()


def strike_off(output: OutputFolder, run_name: str) -> None:
    (output.private / "ledger" / run_name).unlink(missing_ok=True)


def clear(output: OutputFolder) -> int:
    """Cancels what killed runs have left, and returns how many jobs that was."""
    count = 0
    for entry in (output.private / "ledger").glob("vizdask-*"):
        if jobs := live_jobs(entry.name):
            cancel_run(entry.name)
        count += len(jobs)
        entry.unlink()
    return count
