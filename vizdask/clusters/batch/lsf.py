"""IBM Spectrum LSF as a batch system."""

import math
import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from vizdask.clusters.backend import BatchError, ConnectionInfo, JobOrder, JobState, JobStatus
from vizdask.clusters.batch.system import BatchSystem, forgiving

_STATES: dict[str, JobState] = {
    **dict.fromkeys(("PEND", "PSUSP", "WAIT", "PROV"), "pending"),
    **dict.fromkeys(("DONE", "EXIT", "ZOMBI"), "failed"),
}
_EXITS: dict[str, JobState] = {
    "TERM_(RUNLIMIT|DEADLINE)": "timeout",
    "TERM_MEMLIMIT": "memory",
    "TERM_((FORCE_)?(OWNER|ADMIN)|BUCKET_KILL|PREEMPT|WINDOW)": "taken",
}
_FIELDS = "jobid stat first_host time_left exit_reason pend_reason delimiter='|'"
_NO_JOB = "is not found|no (unfinished |matching )?job found"
_ALREADY_GONE = f"{_NO_JOB}|already finished|is being terminated"


class Lsf(BatchSystem):
    title = "LSF"
    submit_program = "bsub"
    cluster_class = "LSFCluster"
    job_id = '"$LSB_JOBID"'
    distorting = (
        r"BSUB_.*|LSB_(BJOBS_.*|DJOB_.*|JOB(ID|INDEX|NAME)|(MCPU_)?HOSTS|GPU_REQ|QUEUE)|"
        r"CUDA_VISIBLE_DEVICES_ORIG"
    )

    def options(self, order: JobOrder, connection: ConnectionInfo) -> dict[str, Any]:
        partition, request = order.pool.partition, order.pool.barricade.request(order.workers)
        profile, directives = partition.profile, ["-rn", "-o /dev/null"]
        if profile.memory_request != "none":
            # Sizes carry their unit, since a bare number means what the site says.
            whole, each = request.memory_mib, request.memory_mib // request.cpus
            reserved = f"{whole}MB/host" if profile.memory_request == "mem" else f"{each}MB"
            directives += [f'-R "rusage[mem={reserved}]"', f"-M {whole}MB"]
        if request.gpus:  # several workers use each, but no other job does
            directives.append(f'-gpu "num={request.gpus}:mode=shared:j_exclusive=yes"')
        named = {"-G": profile.account, "-sla": profile.qos}
        directives += [f"{option} {value}" for option, value in named.items() if value]
        hours, minutes = divmod(math.ceil(partition.walltime_s / 60), 60)
        return {
            "project": profile.project,
            "ncpus": request.cpus,
            "walltime": f"{hours}:{minutes:02d}",
            "lsf_units": "mb",  # or it would look for the site's lsf.conf
            "job_directives_skip": ["#BSUB -M ", "#BSUB -e ", "#BSUB -o "],
            "job_extra_directives": [*directives, *profile.directives],
        }

    def submit(self, script: Path, order: JobOrder, connection: ConnectionInfo) -> str:
        # By default, bsub reads directives only from its input.
        text, logs = script.read_text(encoding="utf-8"), connection.job_log("").parent
        reply = self.call("bsub", "-J", connection.run_name, text=text, cwd=logs)
        if not (found := re.search(r"Job <(\d+)> is submitted", reply)):
            raise BatchError(f"bsub gave no job id: {reply.strip()}")
        return found[1]

    def read_queue(self, run_name: str) -> Mapping[str, JobStatus]:
        try:
            options = ("-a", "-J", run_name, "-noheader", "-hms", "-o", _FIELDS)
            return parse_queue(self.call("bjobs", *options))
        except BatchError as error:
            if re.search(_NO_JOB, str(error), re.IGNORECASE):  # a failure at some sites
                return {}
            raise

    def cancel(self, ids: Sequence[str]) -> None:
        self.call(*forgiving(shlex.join(["bkill", *ids]), _ALREADY_GONE))

    def cancel_run_command(self, run_name: str) -> list[str]:
        # Without the 0, only the last job of that name would go.
        return forgiving(shlex.join(["bkill", "-J", run_name, "0"]), _ALREADY_GONE)


def parse_queue(text: str) -> dict[str, JobStatus]:
    queue = {}
    for line in text.splitlines():
        cells = ["" if cell.strip() == "-" else cell.strip() for cell in line.split("|", 5)]
        if len(cells) < 6 or not cells[0].isdigit():
            continue
        job_id, name, node, left, why_ended, why_pending = cells
        state = _STATES.get(name, "running")
        if state == "failed":
            state = next((s for word, s in _EXITS.items() if re.match(word, why_ended)), state)
        # L marks the run limit; E and X refer to an estimate.
        limit = re.fullmatch(r"(\d+):(\d+)(?::(\d+))? L", left)
        seconds = 3600 * int(limit[1]) + 60 * int(limit[2]) + int(limit[3] or 0) if limit else None
        words = why_pending if state == "pending" else why_ended
        queue[job_id] = JobStatus(state, words or name, node, seconds)
    return queue
