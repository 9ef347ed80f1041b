"""Slurm as a batch system."""

import functools
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from vizdask.clusters.backend import BatchError, ConnectionInfo, JobOrder, JobStatus
from vizdask.clusters.batch.slurm import accounting, queue, reasons, site
from vizdask.clusters.batch.slurm.commands import call, clean_environment
from vizdask.clusters.batch.system import BatchSystem, Held, log_umask
from vizdask.clusters.hardware.partition import SiteFacts
from vizdask.config.profiles.profile import ProfileFile
from vizdask.config.units import format_clock

_SHORTEST_JOB_S = 1800
_START_UP_S = 120
# A `log-directory` in the user's Dask settings would add these.
_JOBQUEUE_LOGS = ["#SBATCH -e ", "#SBATCH -o "]
_WHO_PAYS = re.compile(r"--(account|qos|reservation|wckey)=[\w.,-]+")
_WHICH_CLUSTER = re.compile(r"(?<!\S)(-M|--cluster)")


class Slurm(BatchSystem):
    title = "Slurm"
    submit_program = "sbatch"
    cluster_class = "SLURMCluster"
    job_id = '"${VIZDASK_STEP:-$SLURM_JOB_ID}"'  # inside an allocation, all share its id
    node_name = '"$SLURMD_NODENAME"'

    def options(self, order: JobOrder, connection: ConnectionInfo) -> dict[str, Any]:
        partition, request = order.pool.partition, order.pool.barricade.request(order.workers)
        return {
            "job_cpu": request.cpus,
            "job_mem": f"{request.memory_mib}M",
            "job_directives_skip": _JOBQUEUE_LOGS
            + ["--mem="] * (partition.memory_request != "mem"),
            "job_extra_directives": _directives(order, connection),
            "account": partition.profile.account,
        }

    def log_lines(self, order: JobOrder, connection: ConnectionInfo) -> list[str]:
        """Where it can, Slurm keeps the log, since it adds why it ended the job."""
        is_kept = order.pool.partition.allocated or _can_name_the_log(connection)
        return [] if is_kept else super().log_lines(order, connection)

    def submit(self, script: Path, order: JobOrder, connection: ConnectionInfo) -> str:
        profile = order.pool.partition.profile
        # These must win over the profile's directives and the user's SBATCH_ variables.
        named = {
            "job-name": connection.run_name,
            "chdir": connection.job_log("").parent,
            "account": profile.account,
            "qos": profile.qos,
            "wckey": profile.project,
        }
        flags = [d for d in profile.directives if _WHO_PAYS.fullmatch(d)]
        flags += [f"--{name}={value}" for name, value in named.items() if value]
        # A federation offers a job to all its clusters, but it is sized for this one's nodes.
        is_chosen = os.environ.get("SLURM_CLUSTERS") or _WHICH_CLUSTER.search(
            " ".join(profile.directives)
        )
        if not is_chosen and (members := _federation(connection.run_name)):
            flags.append(f"--clusters={members[0]}")
        # Slurm opens the job's log with sbatch's umask.
        reply = call("sbatch", "--parsable", *flags, str(script), umask=log_umask(order))
        # A site's submit filter may print lines of its own first.
        if not (found := re.search(r"(\d+)(?:;(\S+))?", reply.strip().rpartition("\n")[2])):
            raise BatchError(f"sbatch gave no job id: {reply.strip()}")
        job_id, cluster = found.groups()
        if cluster and cluster not in (
            _federation(connection.run_name) or [site.read_config().get("ClusterName", "")]
        ):
            call("scancel", f"--clusters={cluster}", job_id)
            raise BatchError(
                f"it went to the cluster {cluster}, where it could not be followed. Name that "
                "cluster, and only that one, in SLURM_CLUSTERS and not under 'directives'."
            )
        return job_id

    def read_queue(self, run_name: str) -> Mapping[str, JobStatus]:
        found = queue.read_queue(run_name)
        return found | _doubts(run_name).settle(found)

    def cancel(self, ids: Sequence[str]) -> None:
        call("scancel", *ids)

    def cancel_run_command(self, run_name: str) -> list[str]:
        return ["scancel", f"--name={run_name}", f"--user={os.getuid()}"]

    def environment(self, inherited: Mapping[str, str]) -> dict[str, str]:
        return clean_environment(inherited)

    def held_times(self, run_name: str, ids: Sequence[str]) -> Held:
        return accounting.held_times(run_name, ids)

    def ask(self, source: ProfileFile) -> SiteFacts | None:
        return site.ask_slurm(source)


@functools.cache
def _doubts(run_name: str) -> reasons.Doubts:
    return reasons.Doubts(queue.choosing(run_name))


@functools.cache
def _federation(run_name: str) -> list[str]:
    """Its clusters, ours first, or none. It is asked once for each run."""
    return re.findall(r"(?m)^(?:Self|Sibling): +([^:\s]+):", call("scontrol", "show", "federation"))


def _can_name_the_log(connection: ConnectionInfo) -> bool:
    """Slurm reads the whole path as a pattern, in which a backslash also turns `%j` off."""
    return not {"%", "\\"} & set(str(connection.folder))


def _directives(order: JobOrder, connection: ConnectionInfo) -> list[str]:
    partition = order.pool.partition
    profile, request = partition.profile, order.pool.barricade.request(order.workers)
    # With a shorter time to offer, backfill can start the job in a gap.
    least = min(max(_SHORTEST_JOB_S, 2 * order.least_seconds + _START_UP_S), partition.walltime_s)
    directives = ["--nodes=1", f"--time-min={format_clock(least)}", "--no-requeue"]
    if request.gpus:
        directives.append(f"--gres=gpu:{request.gpus}")
    if partition.memory_request == "mem-per-cpu":
        directives.append(f"--mem-per-cpu={request.memory_mib // request.cpus}M")
    named = {"qos": profile.qos, "wckey": profile.project}
    directives += [f"--{name}={value}" for name, value in named.items() if value]
    # The job starts in the log folder, so that no path has to pass through a directive's quoting.
    log = connection.job_log("%j").name if _can_name_the_log(connection) else os.devnull
    directives += [f"--output={log}", *profile.directives]
    if order.excluded:
        ours = sorted(order.excluded)
        theirs = [d.partition("=")[2] for d in profile.directives if d.startswith("--exclude=")]
        directives.append(f"--exclude={','.join(theirs + ours)}")
    return directives
