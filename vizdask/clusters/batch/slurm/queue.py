"""A run's jobs in Slurm's queue. They are found by the run's name, since ids can be reused."""

import os
import time
from contextlib import suppress

from vizdask.clusters.backend import JobState, JobStatus
from vizdask.clusters.batch.slurm.commands import call
from vizdask.clusters.batch.slurm.reasons import final
from vizdask.config.units import parse_duration

_STATES: dict[str, JobState] = {
    **dict.fromkeys(("PENDING", "CONFIGURING", "REQUEUED"), "pending"),
    **dict.fromkeys(("REQUEUE_HOLD", "REQUEUE_FED", "EXPEDITING", "REVOKED"), "pending"),
    **dict.fromkeys(("COMPLETING", "STAGE_OUT"), "ending"),
    **dict.fromkeys(("CANCELLED", "PREEMPTED", "RESV_DEL_HOLD"), "taken"),
    **dict.fromkeys(("TIMEOUT", "DEADLINE"), "timeout"),
    **dict.fromkeys(("FAILED", "COMPLETED", "NODE_FAIL", "BOOT_FAIL", "SPECIAL_EXIT"), "failed"),
    "OUT_OF_MEMORY": "memory",
}
_FROZEN = ("SUSPENDED", "STOPPED")
# Held for an administrator to look at, whereas a new job would do.
_STRANDED = ("JobHoldMaxRequeue", "requeued held")


def choosing(run_name: str) -> tuple[str, ...]:
    """squeue's options. Without --all, jobs in a hidden partition would seem to be gone."""
    return "--noheader", "--all", f"--name={run_name}", f"--user={os.getuid()}"


def read_queue(run_name: str) -> dict[str, JobStatus]:
    options = "--states=all", "--sibling", "--format=%i|%T|%L|%N|%S|%e|%r"
    return parse_queue(call("squeue", *choosing(run_name), *options))


def parse_queue(text: str) -> dict[str, JobStatus]:
    """In a federation a job has a line for each cluster, and all but one are REVOKED in the end."""
    lines = [[cell.strip() for cell in line.split("|", 6)] for line in text.splitlines()]
    rows = (cells for cells in lines if len(cells) == 7)
    queue = {}
    # The last line counts: one that says anything but REVOKED, and rather one that has started.
    for job_id, name, left, node, start, end, reason in sorted(rows, key=_rank):
        state, seconds = _STATES.get(name, "running"), None
        with suppress(ValueError):  # UNLIMITED, NOT_SET or INVALID
            seconds = parse_duration(left)
        if name == "REVOKED":
            reason = "another cluster of the federation has it"
        elif state == "pending" and reason.endswith(_STRANDED):
            state, name = "failed", reason
        elif state == "pending" and (barred := final(reason)):
            queue[job_id] = barred
            continue
        # Before a job ends, these times are only expected ones.
        has_held = state not in ("pending", "running") and start.isdigit() and end.isdigit()
        held = (
            (int(start), int(end))
            if has_held and int(start) < int(end) <= time.time() + 60
            else None
        )
        queue[job_id] = JobStatus(
            state, reason if state == "pending" else name, node, seconds, held, name in _FROZEN
        )
    return queue


def _rank(cells: list[str]) -> tuple[bool, bool, bool]:
    return cells[1] != "REVOKED", cells[1] != "PENDING", not final(cells[6])
