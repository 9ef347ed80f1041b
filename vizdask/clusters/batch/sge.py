"""Grid Engine as a batch system."""

import re
import shlex
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from vizdask.clusters.backend import BatchError, ConnectionInfo, JobOrder, JobStatus
from vizdask.clusters.batch.system import BatchSystem, forgiving, submitters_path, user_name
from vizdask.config.units import format_clock

_ALREADY_GONE = "does not exist|already in deletion|has (deleted|registered)"
_MEASURED = re.compile(r"^#\$ -l (mem|swap|virtual)_(free|total)=\S+\n", re.MULTILINE)
# An option on the command line replaces its like in .sge_qstat, and a lone comma is an empty list.
# `-q '*'` would not do: any choice of queues hides the pending jobs that cannot run there just now.
_NO_FILTERS = ("-q", ",", "-l", ",", "-pe", ",", "-U", ",", "-g", "d")

# An RSMAP's ids are the site's: 0, gpu0 or a UUID. A list that the site has made itself stands.
# Where a job can see only its own GPUs, they count from 0 whatever their ids.
_GRANTED_GPUS = """\
gpus=$(printenv SGE_HGR_{resource} | tr ' ,' '\\n\\n' | sed -E '/^(GPU|MIG)-.*-/!s/^[^0-9]*//' | grep -x '[^.]\\+')
if [ -z "${{CUDA_VISIBLE_DEVICES:-}}" ] && [ "$(wc -w <<< "$gpus")" -eq {count} ]; then
  [ "$(nvidia-smi -L 2>/dev/null | grep -c ^GPU)" -ne {count} ] || gpus=$(seq 0 {last})
  export CUDA_VISIBLE_DEVICES=$(uniq <<< "$gpus" | paste -sd,)
fi"""  # noqa: E501


class GridEngine(BatchSystem):
    title = "Grid Engine"
    submit_program = "qsub"
    cluster_class = "SGECluster"
    job_id = '"$JOB_ID"'
    distorting = r"SGE_(HGR_.*|TASK_.*|O_.*|GPU|BINDING)|JOB_(ID|NAME)|NSLOTS|PE(_HOSTFILE)?"

    def options(self, order: JobOrder, connection: ConnectionInfo) -> dict[str, Any]:
        profile, request = order.pool.partition.profile, order.pool.barricade.request(order.workers)
        names = profile.grid_engine
        memory_mib = request.memory_mib // (request.cpus if names.memory_per == "slot" else 1)
        named = {
            f"-l {names.memory_resource}=": profile.memory_request != "none" and f"{memory_mib}M",
            f"-l {names.gpu_resource}=": request.gpus,
            "-l qos=": profile.qos,
            "-A ": profile.account,
        }
        directives = [
            f"-l h_rt={format_clock(order.pool.partition.walltime_s)}",
            f"-pe {names.parallel_environment} {request.cpus}",
            *(f"{option}{value}" for option, value in named.items() if value),
            "-S /bin/bash -V -r n -o /dev/null",
            *profile.directives,
        ]
        return {
            # Default requests add up with ours: one could name a queue of smaller nodes, or make
            # all that follows a mere wish.
            "shebang": "#!/bin/bash\n#$ -clear",
            "project": profile.project,
            "job_directives_skip": ["#$ -l ", "#$ -e ", "#$ -o ", "#$ -cwd"],
            "job_extra_directives": directives,
        }

    def prologue(self, order: JobOrder) -> list[str]:
        names = order.pool.partition.profile.grid_engine
        count = order.pool.barricade.request(order.workers).gpus
        lines = _GRANTED_GPUS.format(resource=names.gpu_resource, count=count, last=count - 1)
        return [*submitters_path(order, "SGE_O_PATH"), *([lines] if count and names.rsmap else [])]

    def submit(self, script: Path, order: JobOrder, connection: ConnectionInfo) -> str:
        # The first two decide whether the script's directives are read at all.
        qsub = ["qsub", "-b", "n", "-C", "#$", "-sync", "n", "-terse", "-N", connection.run_name]
        logs = connection.job_log("").parent
        if not any(re.search(r"(?<!\S)-w ", d) for d in order.pool.partition.profile.directives):
            # A job that no queue could run would wait for ever, so it is checked. The check knows
            # no measured values and would refuse any, so those are left out of a dry run.
            checkable, left_out = _MEASURED.subn("", script.read_text(encoding="utf-8"))
            if left_out:
                self.call(*qsub, "-w", "v", text=checkable, cwd=logs)
            qsub += ["-w", "n" if left_out else "e"]
        reply = self.call(*qsub, str(script), cwd=logs)
        if not (ids := re.findall(r"(?m)^(\d+)(?:\.\S+)?\s*$", reply)):
            raise BatchError(f"qsub gave no job id: {reply.strip()}")
        return str(ids[-1])

    def read_queue(self, run_name: str) -> Mapping[str, JobStatus]:
        reply = self.call("qstat", "-xml", "-r", "-s", "a", "-u", user_name(), *_NO_FILTERS)
        return {
            job_id: self._explained(job_id, status) if status.state == "failed" else status
            for job_id, status in parse_queue(reply, run_name, time.time()).items()
        }

    def cancel(self, ids: Sequence[str]) -> None:
        self.call(*forgiving(shlex.join(["qdel", *ids]), _ALREADY_GONE))

    def cancel_run_command(self, run_name: str) -> list[str]:
        return forgiving(shlex.join(["qdel", run_name]), _ALREADY_GONE)

    def _explained(self, job_id: str, status: JobStatus) -> JobStatus:
        """A job in error has no log, and its reason goes when it is deleted."""
        with suppress(BatchError):
            if found := re.search(
                r"(?m)^error reason.*?:\s+(.*)", self.call("qstat", "-j", job_id)
            ):
                return replace(status, words=f"{status.words}: {found[1]}")
        return status


def parse_queue(text: str, run_name: str, now: float) -> dict[str, JobStatus]:
    try:
        jobs = ElementTree.fromstring(text).iter("job_list")
    except ElementTree.ParseError:  # even an empty queue is XML
        raise BatchError(f"qstat's reply is not Grid Engine's: {text.strip()[:200]!r}") from None
    return {
        job.findtext("JB_job_number", ""): _status(job, now)
        for job in jobs
        if job.findtext("JB_name") == run_name and "z" not in job.findtext("state", "")
    }


def _status(job: ElementTree.Element, now: float) -> JobStatus:
    letters, node = job.findtext("state", ""), job.findtext("queue_name", "").partition("@")[2]
    if "E" in letters:
        return JobStatus("failed", f"it is in error ({letters})", node)
    if "d" in letters:
        return JobStatus("ending", letters, node)
    if "q" in letters or job.get("state") == "pending":
        return JobStatus("pending", "held" if "h" in letters else "queued")
    left = None
    with suppress(ValueError):
        started = datetime.fromisoformat(job.findtext("JAT_start_time", "")).timestamp()
        limit = job.findtext("hard_request[@name='h_rt']", "").split(":")
        left = started - now + sum(float(n) * 60**i for i, n in enumerate(reversed(limit)))
    return JobStatus("running", letters, node, left)
