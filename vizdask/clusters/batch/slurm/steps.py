"""Inside an allocation, a job of ours is a step on one of its nodes."""

import asyncio
import itertools
import os
import signal
import subprocess
import time
from dataclasses import dataclass

from vizdask.clusters.backend import BatchError, ConnectionInfo, JobOrder, JobStatus
from vizdask.clusters.batch.script import job_script, write_script
from vizdask.clusters.batch.slurm.allocation import threads_in_use
from vizdask.clusters.batch.slurm.commands import clean_environment
from vizdask.clusters.batch.system import log_umask

_EXIT_PATIENCE_S = 10


@dataclass
class _Step:
    name: str
    node: str
    process: subprocess.Popen[bytes]
    ends_at: float
    is_stopping: bool = False

    def stop(self) -> None:
        """srun passes this signal on. For SIGTERM it sends SIGKILL, leaving no time to tidy."""
        if not self.is_stopping:  # a second signal would kill the script's own clean-up
            self.is_stopping = True
            self.process.send_signal(signal.SIGUSR1)


class Steps:
    def __init__(self, connection: ConnectionInfo) -> None:
        self._connection, self._job = connection, os.environ["SLURM_JOB_ID"]
        self._steps: dict[str, _Step] = {}  # by id
        self._numbers, self._began = itertools.count(1), time.monotonic()

    async def submit(self, order: JobOrder) -> str:
        partition, request = order.pool.partition, order.pool.barricade.request(order.workers)
        taken = {step.node for step in self._steps.values() if step.process.poll() is None}
        free = [node for node in partition.allocated if node not in {*taken, *order.excluded}]
        if not free:
            raise BatchError("every node of the allocation is in use", busy=True)
        step_id = f"{self._job}-{next(self._numbers)}"
        script = write_script(job_script(order, self._connection), order, self._connection)
        cores = -(-request.cpus // partition.node.threads_per_core)
        cpus = cores * threads_in_use(partition.node, os.environ)
        command = [
            *("srun", f"--jobid={self._job}", f"--job-name={self._connection.run_name}"),
            *("--nodes=1", "--ntasks=1", f"--nodelist={free[0]}", "--mpi=none", "--export=ALL"),
            # The driver may itself be a step. Memory 0 is all that the job has on the node.
            *("--overlap", "--mem=0", f"--cpus-per-task={cpus}"),
            f"--gres=gpu:{request.gpus}" if request.gpus else "--gres=none",
            *("/bin/bash", *["-l"] * bool(partition.profile.setup), str(script)),
        ]
        log, mode = self._connection.job_log(step_id), 0o666 & ~log_umask(order)
        try:
            # An earlier run in this allocation had steps of the same ids.
            with open(log, "ab", opener=lambda path, flags: os.open(path, flags, mode)) as output:
                os.fchmod(output.fileno(), mode)
                process = subprocess.Popen(
                    command,
                    env=clean_environment(os.environ) | {"VIZDASK_STEP": step_id},
                    cwd=log.parent,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                )
        except FileNotFoundError as error:
            raise BatchError(f"srun cannot be started: {error.strerror}") from None
        ends_at = self._began + partition.walltime_s
        self._steps[step_id] = _Step(order.name, free[0], process, ends_at)
        return step_id

    async def release(self, name: str) -> None:
        for step in self._steps.values():
            if step.name == name:
                step.stop()

    async def poll(self) -> dict[str, JobStatus]:
        return {
            step_id: JobStatus("running", "RUNNING", step.node, step.ends_at - time.monotonic())
            if (status := step.process.poll()) is None
            else JobStatus("failed", f"srun exited with status {status}", step.node)
            for step_id, step in self._steps.items()
        }

    async def close(self) -> None:
        for step in self._steps.values():
            step.stop()
        for step in self._steps.values():
            try:
                await asyncio.to_thread(step.process.wait, _EXIT_PATIENCE_S)
            except subprocess.TimeoutExpired:
                step.process.terminate()
