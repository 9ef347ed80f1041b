"""OpenPBS and PBS Professional as a batch system."""

import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from vizdask.clusters.backend import BatchError, ConnectionInfo, JobOrder, JobState, JobStatus
from vizdask.clusters.batch.system import BatchSystem, forgiving, submitters_path, user_name

_STATES: dict[str, JobState] = {
    **dict.fromkeys("QHWT", "pending"),
    **dict.fromkeys("FXM", "failed"),
    "E": "ending",
}
_ALREADY_GONE = "unknown job id|has finished|invalid for state"
# Sites turn a server's resource off for a while, as when a file system is down.
_HOPELESS = re.compile(r"Can Never Run(?!.*server resource)")
_SELECT = re.compile(r"-l\s*select=(\S+)")
# Id, user, queue, name, four figures, time asked, state, time used; then host and comment.
_JOB = re.compile(
    r"^(\d+)\S* +\S+ +\S+ +(\S+)(?: +\S+){4} +(\S+) +([A-Z]) +(\S+) *\n((?: .*\n?)*)", re.MULTILINE
)


class Pbs(BatchSystem):
    """A job's id is its number alone, since qstat cuts the server's name short."""

    title = "PBS"
    submit_program = "qsub"
    cluster_class = "PBSCluster"
    job_id = '"${PBS_JOBID%%.*}"'
    distorting = r"PBS_(DPREFIX|JOB.*|ARRAY.*|NODE.*|O_.*|QUEUE|ENVIRONMENT)|NCPUS"

    def options(self, order: JobOrder, connection: ConnectionInfo) -> dict[str, Any]:
        profile = order.pool.partition.profile
        named = {"-P ": profile.project, "-l qos=": profile.qos}
        directives = [
            *(f"{option}{value}" for option, value in named.items() if value),
            *("-V", "-r n", "-m n", "-j oe", "-o /dev/null"),
            *(line for line in profile.directives if not _SELECT.fullmatch(line.strip())),
        ]
        return {
            "job_name": _job_name(connection.run_name),
            "account": profile.account,
            "resource_spec": _select(order),
            "job_directives_skip": ["#PBS -e ", "#PBS -o "],
            "job_extra_directives": directives,
        }

    def prologue(self, order: JobOrder) -> list[str]:
        return submitters_path(order, "PBS_O_PATH")

    def submit(self, script: Path, order: JobOrder, connection: ConnectionInfo) -> str:
        # Without -f, qsub leaves a process of its own behind.
        flags = ["-f", "-N", _job_name(connection.run_name)]
        reply = self.call("qsub", *flags, str(script), cwd=connection.job_log("").parent)
        if not (ids := re.findall(r"(?m)^(\d+)(?:\.\S+)?\s*$", reply)):
            raise BatchError(f"qsub gave no job id: {reply.strip()}")
        return str(ids[-1])

    def read_queue(self, run_name: str) -> Mapping[str, JobStatus]:
        # The full format cannot be limited to one user. Nor is history asked for: where a server
        # keeps none, -x lists no job at all and yet succeeds.
        return parse_queue(self.call("qstat", "-u", user_name(), "-w", "-n", "-s"), run_name)

    def cancel(self, ids: Sequence[str]) -> None:
        self.call(*forgiving(shlex.join(["qdel", *ids]), _ALREADY_GONE))

    def cancel_run_command(self, run_name: str) -> list[str]:
        select = shlex.join(["qselect", "-N", _job_name(run_name), "-u", user_name()])
        return forgiving(f'ids=$({select}) && {{ [ -z "$ids" ] || qdel $ids; }}', _ALREADY_GONE)


def parse_queue(text: str, run_name: str) -> dict[str, JobStatus]:
    queue = {}
    for job_id, name, asked, letter, used, details in _JOB.findall(text):
        if name != _job_name(run_name):
            continue
        host, _, comment = " ".join(details.split()).partition(" ")
        state, node = _STATES.get(letter, "running"), re.split("[/+]", host)[0].removeprefix("--")
        if _HOPELESS.match(comment):
            queue[job_id] = JobStatus("barred", f"{comment}. Check 'node' in the profile.")
        elif "too many failed attempts" in comment:
            queue[job_id] = JobStatus("failed", comment)
        elif state == "pending":
            queue[job_id] = JobStatus(state, comment.removeprefix("--") or f"state {letter}")
        else:
            left = None if (limit := _seconds(asked)) is None else limit - (_seconds(used) or 0)
            queue[job_id] = JobStatus(state, f"state {letter}", node, left)
    return queue


def _job_name(run_name: str) -> str:
    """At most 15 letters, so that qstat shows it whole. The first must not be a digit."""
    name, _, unique = run_name.removeprefix("vizdask-").rpartition("-")
    return f"{name[:6] if name[:1].isalpha() else f'vzd{name[:3]}'}-{unique}"


def _select(order: JobOrder) -> str:
    """One chunk, so one node. A profile's own `select` adds to it, but cannot change our sizes."""
    profile, request = order.pool.partition.profile, order.pool.barricade.request(order.workers)
    theirs = [m[1] for line in profile.directives if (m := _SELECT.fullmatch(line.strip()))]
    ours = {
        "ncpus": request.cpus,
        "mem": profile.memory_request != "none" and f"{request.memory_mib}mb",
        "ngpus": request.gpus,
    }
    further = dict(re.findall(r"(\w+)=([^:+]+)", ":".join(theirs)))
    chunk = further | {name: value for name, value in ours.items() if value}
    return "select=1:" + ":".join(f"{name}={value}" for name, value in chunk.items())


def _seconds(text: str) -> int | None:
    """Of hours and minutes, which five columns may have cut short."""
    found = re.fullmatch(r"(\d+):(\d\d)(?::(\d\d))?", text)
    return 3600 * int(found[1]) + 60 * int(found[2]) + int(found[3] or 0) if found else None
