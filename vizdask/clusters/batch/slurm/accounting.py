"""When jobs really held their nodes, by Slurm's own clock."""

import re
import shutil
from collections.abc import Sequence
from contextlib import suppress

from vizdask.clusters.backend import BatchError
from vizdask.clusters.batch.slurm.commands import call
from vizdask.clusters.batch.slurm.queue import read_queue
from vizdask.clusters.batch.system import Held

_PATIENCE_S = 10


def held_times(run_name: str, ids: Sequence[str]) -> Held:
    """Of the jobs that have ended: from `sacct`, or else those that the controller remembers."""
    held: Held = {}
    if shutil.which("sacct"):
        with suppress(BatchError):  # many sites keep no accounts
            options = ("--allocations", "--noheader", "--parsable2", f"--jobs={','.join(ids)}")
            columns = "--format=JobID,JobName,Start,End,AllocCPUS"
            held = parse_accounts(call("sacct", *options, columns, timeout_s=_PATIENCE_S), run_name)
    if set(ids) - set(held):  # the accounts lag behind
        with suppress(BatchError):
            for job_id, status in read_queue(run_name).items():
                if status.held:
                    held.setdefault(job_id, status.held_facts())
    return held


def parse_accounts(text: str, run_name: str) -> Held:
    """Ids are reused, so the name must fit too."""
    held = {}
    for line in text.splitlines():
        if found := re.fullmatch(rf"(\d+)\|{re.escape(run_name)}\|(\d+)\|(\d+)\|(\d+)", line):
            start, end, cpus = map(int, found.groups()[1:])
            held[found[1]] = {"held_from": start, "held_until": end, "cpus": cpus}
    return held
