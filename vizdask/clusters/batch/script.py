"""A job's script: all that dask-jobqueue is told, whichever the batch system."""

import asyncio
import functools
import shlex
from pathlib import Path
from typing import Any

from distributed.deploy.spec import ProcessInterface

from vizdask._util.files import umask
from vizdask.clusters.backend import ConnectionInfo, JobOrder
from vizdask.clusters.batch import system_named
from vizdask.clusters.batch.containers import python_command
from vizdask.clusters.batch.system import BatchSystem
from vizdask.clusters.dask.internals import import_jobqueue
from vizdask.clusters.dask.settings import worker_environment
from vizdask.clusters.worker.program import IMPORTS_VARIABLE, ProgramWorker, this_program
from vizdask.config.units import format_clock

_DEATH_TIMEOUT_S = 120


@functools.cache
def cluster_class(system: BatchSystem) -> Any:
    return getattr(import_jobqueue(), system.cluster_class)


@functools.cache
def job_class(system: BatchSystem) -> Any:
    class BarricadeJob(cluster_class(system).job_cls):  # type: ignore[misc]
        """Leaves submitting and cancelling to our batch system."""

        def __init__(
            self, *arguments: Any, order: JobOrder, connection: ConnectionInfo, **options: Any
        ):
            super().__init__(*arguments, **options)
            self._order, self._connection = order, connection

        async def start(self) -> None:
            order, connection = self._order, self._connection
            try:
                script = write_script(self.job_script(), order, connection)
                self.job_id = await asyncio.to_thread(system.submit, script, order, connection)
            except BaseException:
                await self.close()
                raise
            await ProcessInterface.start(self)

        async def close(self) -> None:
            await ProcessInterface.close(self)

    return BarricadeJob


def job_script(order: JobOrder, connection: ConnectionInfo) -> str:
    system = system_named(order.pool.partition.profile.scheduler)
    job = job_class(system)(
        connection.address, name=order.name, **job_options(system, order, connection)
    )
    return str(job.job_script())


def write_script(text: str, order: JobOrder, connection: ConnectionInfo) -> Path:
    """A profile's lines may hold secrets, so it is as private and as short-lived as the keys."""
    path = connection.key_file.with_name(f"{order.name}.sh")
    path.touch(mode=0o600)
    path.write_text(text, encoding="utf-8")
    return path


def job_options(system: BatchSystem, order: JobOrder, connection: ConnectionInfo) -> dict[str, Any]:
    """Every setting is given, so that a user's own jobqueue.yaml cannot weaken the barricade."""
    pool, partition = order.pool, order.pool.partition
    profile, request = partition.profile, pool.barricade.request(order.workers)
    interface = profile.interface or connection.interface
    resources = ",".join(f"{name}={amount}" for name, amount in pool.resources.items())
    arguments = [
        *("--resources", resources, "--no-dashboard", "--dashboard-address", "127.0.0.1:0"),
        *("--tls-ca-file", connection.certificate_file, "--tls-cert", connection.certificate_file),
        *("--tls-key", connection.key_file, "--protocol", "tls"),
        *(("--interface", interface) if interface else ()),
    ]
    plain = worker_environment(pool, connection.is_campaign) | {
        "VIZDASK_JOB_WORKERS": str(order.workers)
    }
    program = (
        None if connection.is_campaign else this_program(for_container=bool(profile.container))
    )
    if program:
        plain[IMPORTS_VARIABLE] = program.imports
        arguments += ["--worker-class", f"{ProgramWorker.__module__}.{ProgramWorker.__name__}"]
    exports = {
        "VIZDASK_JOB_ID": system.job_id,
        "VIZDASK_NODE": system.node_name,
        "VIZDASK_SCRATCH": '"$TMPDIR"',
        **{name: shlex.quote(value) for name, value in plain.items()},
    }
    variables = ["TMPDIR", *exports]
    python = python_command(profile.container, connection, program, bool(request.gpus), variables)
    own_umask = f"umask {umask():03o}"
    return {
        "order": order,
        "connection": connection,
        "job_name": connection.run_name,
        "queue": partition.queue,
        "walltime": format_clock(partition.walltime_s),
        "processes": order.workers,
        "cores": order.workers,  # one Dask thread each; the barricade is each system's own option
        "memory": f"{request.memory_mib}MiB",
        "job_script_prologue": [
            *system.log_lines(order, connection),
            *([own_umask, *profile.setup] if profile.setup else []),
            own_umask,  # whatever the log, the batch system or the setup had
            *system.prologue(order),
            *([f"cd {shlex.quote(str(program.folder))} || exit"] if program else []),
            *_scratch_lines(profile.scratch),
            *(f"export {name}={value}" for name, value in exports.items()),
            f"{python} -m vizdask.clusters.worker.reach "
            f"{shlex.join([connection.address, interface or ''])} || exit",
        ],
        "shebang": "#!/bin/bash -l" if profile.setup else "#!/bin/bash",
        "python": python,
        "worker_command": "distributed.cli.dask_worker",
        "worker_extra_args": [shlex.quote(str(argument)) for argument in arguments],
        "local_directory": '"$TMPDIR"',
        "death_timeout": _DEATH_TIMEOUT_S,
        "interface": "",
    } | system.options(order, connection)


def _scratch_lines(scratch: str | None) -> list[str]:
    """The job's own folder on its node. A profile's path may hold variables, such as $USER."""
    parent = scratch or "${TMPDIR:-/tmp}"
    # A signal may come at any time, so the trap is set before the folder exists. A job whose
    # workers have just ended is often cancelled too, which must not interrupt `rm`.
    return [
        f'TMPDIR=$(mktemp -u "{parent}/vizdask-XXXXXXXXXX") || exit',
        """export TMPDIR; trap 'trap "" HUP INT TERM; rm -rf "$TMPDIR"' EXIT""",
        'mkdir -p "${TMPDIR%/*}" && mkdir -m 700 "$TMPDIR" || exit',
    ]
