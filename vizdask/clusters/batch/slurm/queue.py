"""A run's jobs in Slurm's queue. They are found by the run's name, since ids can be reused."""

import os
import re
import time
from contextlib import suppress

from vizdask.clusters.backend import JobState, JobStatus
from vizdask.clusters.batch.slurm.commands import call
from vizdask.config.units import parse_duration

_STATES: dict[str, JobState] = {
    **dict.fromkeys(("PENDING", "CONFIGURING", "REQUEUED"), "pending"),
    **dict.fromkeys(("REQUEUE_HOLD", "REQUEUE_FED"), "pending"),
    **dict.fromkeys(("COMPLETING", "STAGE_OUT"), "ending"),
    **dict.fromkeys(("CANCELLED", "PREEMPTED", "REVOKED", "RESV_DEL_HOLD"), "taken"),
    **dict.fromkeys(("TIMEOUT", "DEADLINE"), "timeout"),
    **dict.fromkeys(("FAILED", "COMPLETED", "NODE_FAIL", "BOOT_FAIL", "SPECIAL_EXIT"), "failed"),
    "OUT_OF_MEMORY": "memory",
}
_FROZEN = ("SUSPENDED", "STOPPED")
# Slurm may accept a job that breaks a limit, and leave it pending for ever. InvalidAccount is not
# here: 23.11 shows it for sound jobs where there is no accounting database.
_HOPELESS = re.compile(
    r"Partition(Config|TimeLimit)|BadConstraints|InvalidQOS|(Account|QOS)NotAllowed|"
    r"MaxMemPerLimit|(QOS|Assoc)Max\w+Per(Job|Node)\w*|QOSMin\w+"
)


def read_queue(run_name: str) -> dict[str, JobStatus]:
    fields = "--format=%i|%T|%L|%N|%S|%e|%r"
    ours = (f"--name={run_name}", f"--user={os.getuid()}")
    # Without --all, jobs in a hidden partition would seem to be gone.
    return parse_queue(call("squeue", "--noheader", "--all", "--states=all", *ours, fields))


def parse_queue(text: str) -> dict[str, JobStatus]:
    queue = {}
    for line in text.splitlines():
        if line.count("|") < 6:
            continue
        job_id, name, left, node, start, end, reason = (p.strip() for p in line.split("|", 6))
        state, seconds = _STATES.get(name, "running"), None
        with suppress(ValueError):  # UNLIMITED, NOT_SET or INVALID
            seconds = parse_duration(left)
        if state == "pending" and _HOPELESS.fullmatch(reason):
            state, name = "failed", f"it can never start ({reason})"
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
