"""A job's script: everything that dask-jobqueue is told, in one place."""

import asyncio
import shlex
import sys
from pathlib import Path
from typing import Any

from distributed.deploy.spec import ProcessInterface

from vizdask.clusters.backend import JobOrder, Wiring
from vizdask.clusters.settings import worker_environment
from vizdask.clusters.slurm.commands import call
from vizdask.clusters.slurm.jobqueue import SLURMJob
from vizdask.units import format_clock

_DEATH_TIMEOUT_S = 120
_SHORTEST_JOB_S = 1800
_START_UP_S = 120


class BarricadeJob(SLURMJob):  # type: ignore[misc]
    """Keeps its script, and submits it without the caller's Slurm variables."""

    def __init__(self, *arguments: Any, script: Path, flags: list[str], **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._script, self._flags = script, flags

    async def start(self) -> None:
        self._script.parent.mkdir(parents=True, exist_ok=True)
        self._script.write_text(self.job_script(), encoding="utf-8")
        try:
            reply = await asyncio.to_thread(call, "sbatch", *self._flags, str(self._script))
        except BaseException:
            await self.close()
            raise
        # A site's submit filter may print lines of its own first.
        self.job_id = self._job_id_from_submit_output(reply.strip().rpartition("\n")[2])
        await ProcessInterface.start(self)

    async def close(self) -> None:
        """Jobs are cancelled by their backend, which can do many in one request."""
        await ProcessInterface.close(self)


def job_options(order: JobOrder, wiring: Wiring) -> dict[str, Any]:
    """Every setting is given, so that a user's own jobqueue.yaml cannot weaken the barricade."""
    pool, partition = order.pool, order.pool.partition
    request = pool.barricade.request(order.workers)
    python = f"{shlex.quote(sys.executable)} -P"
    interface = partition.profile.interface or wiring.interface
    resources = ",".join(f"{name}={amount}" for name, amount in pool.resources.items())
    arguments = [
        *("--resources", resources, "--no-dashboard", "--dashboard-address", "127.0.0.1:0"),
        *("--tls-ca-file", wiring.certificate_file, "--tls-cert", wiring.certificate_file),
        *("--tls-key", wiring.key_file, "--protocol", "tls"),
        *(("--interface", interface) if interface else ()),
    ]
    exports = worker_environment(pool, wiring.guarded)
    reach = f"{python} -m vizdask.clusters.reach {shlex.join([wiring.address, interface or ''])}"
    return {
        "script": wiring.folder / "jobs" / f"{order.name}.sh",
        "flags": _flags(order, wiring),
        "job_name": wiring.run_name,
        "queue": partition.queue,
        "walltime": format_clock(partition.walltime_s),
        "processes": order.workers,
        "cores": order.workers,  # one Dask thread each; the barricade is `job_cpu`
        "job_cpu": request.cpus,
        "memory": f"{request.memory_mib}MiB",
        "job_mem": f"{request.memory_mib}M",
        "job_directives_skip": [] if partition.profile.memory_request == "mem" else ["--mem="],
        "job_extra_directives": _directives(order, wiring),
        "job_script_prologue": [
            *partition.profile.setup,
            *(f"export {name}={shlex.quote(value)}" for name, value in exports.items()),
            f"{reach} || exit",
        ],
        "shebang": "#!/bin/bash -l" if partition.profile.setup else "#!/bin/bash",
        "python": f"exec {python}",
        "worker_command": "distributed.cli.dask_worker",
        "worker_extra_args": [shlex.quote(str(argument)) for argument in arguments],
        "death_timeout": _DEATH_TIMEOUT_S,
        "interface": "",
        "account": partition.profile.account,
    }


def job_script(order: JobOrder, wiring: Wiring) -> str:
    job = BarricadeJob(wiring.address, name=order.name, **job_options(order, wiring))
    return str(job.job_script())


def _flags(order: JobOrder, wiring: Wiring) -> list[str]:
    """What must win over the profile's directives and the user's SBATCH_ variables."""
    profile, logs = order.pool.partition.profile, wiring.job_log("").parent
    named = {
        "job-name": wiring.run_name,
        "chdir": logs,
        "account": profile.account,
        "qos": profile.qos,
    }
    return ["--parsable", *(f"--{name}={value}" for name, value in named.items() if value)]


def _directives(order: JobOrder, wiring: Wiring) -> list[str]:
    partition = order.pool.partition
    profile, request = partition.profile, order.pool.barricade.request(order.workers)
    # With a shorter time to offer, backfill can start the job in a gap.
    least = min(max(_SHORTEST_JOB_S, 2 * order.least_seconds + _START_UP_S), partition.walltime_s)
    directives = ["--nodes=1", f"--time-min={format_clock(least)}", "--no-requeue"]
    if request.gpus:
        directives.append(f"--gres=gpu:{request.gpus}")
    if profile.memory_request == "mem-per-cpu":
        directives.append(f"--mem-per-cpu={request.memory_mib // request.cpus}M")
    if profile.qos:
        directives.append(f"--qos={profile.qos}")
    # The job starts in the log folder, so that no path has to pass through Slurm's own syntax.
    directives += [f"--output={wiring.job_log('%j').name}", *profile.directives]
    if order.excluded:
        ours = sorted(order.excluded)
        theirs = [d.partition("=")[2] for d in profile.directives if d.startswith("--exclude=")]
        directives.append(f"--exclude={','.join(theirs + ours)}")
    return directives
