"""The worker plugin: it pins each worker to a GPU and keeps its task process."""

import asyncio
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from distributed import Worker, WorkerPlugin, get_worker

from vizdask.clusters.backend import ConnectionInfo
from vizdask.clusters.dask.internals import hush_last_heartbeat
from vizdask.clusters.gpus.egl import list_devices
from vizdask.clusters.gpus.pinning import WorkerName, pin_worker, with_egl
from vizdask.clusters.gpus.router import router_path, write_router
from vizdask.clusters.hardware.gpus import Gpu, grant_is_unknown, granted_gpus, installed_gpus
from vizdask.clusters.hardware.pools import Pool
from vizdask.clusters.worker.binding import bind_this_process, cpus_of
from vizdask.clusters.worker.child import judge_os_error
from vizdask.clusters.worker.guard import Guard
from vizdask.clusters.worker.locks import context_start, gpu_slot
from vizdask.clusters.worker.meters import Meters
from vizdask.clusters.worker.slot import TaskRequest, TaskResult, WorkerSlot

WARNINGS = "vizdask-warnings"  # the topic under which workers tell the driver
STARTS = "vizdask-starts"


@dataclass(frozen=True)
class WorkerConfig:
    """What a fleet's workers are for."""

    preload: Sequence[str] = ()  # modules that a task process imports while it waits


class PinPlugin(WorkerPlugin):
    """Each pool registers one. Workers get their own copy, and ignore those of other pools."""

    def __init__(self, pool: Pool, worker_config: WorkerConfig, connection: ConnectionInfo) -> None:
        self.name = f"vizdask-{pool.name}"
        self._pool_name, self._partition_name, self._worker_config = (
            pool.name,
            pool.partition.name,
            worker_config,
        )
        self._has_gpus = pool.barricade.node.gpus > 0
        self._gpu_slots = pool.partition.profile.gpu_slots
        self._routers, self._is_local = connection.routers, pool.partition.is_local
        self._is_campaign = connection.is_campaign
        self._has_private_logs = pool.partition.profile.has_private_logs
        barricade, paraview = pool.barricade, pool.partition.profile.paraview
        self._slot = WorkerSlot(
            pool.stage, barricade.threads, barricade.limit_bytes, pin_worker(0, []), paraview
        )
        self._barricade = barricade
        self._granted: list[Gpu] = []
        self._egl_environment: dict[str, str] | None = None
        self._guard: Guard | None = None
        self._meters: Meters | None = None

    async def setup(self, worker: Worker) -> None:
        name = WorkerName.parse(worker.name)
        if name is None or name.pool != self._pool_name:
            return
        # A job that asked for no GPU sees no CUDA_VISIBLE_DEVICES, yet none of them is its own.
        self._granted = self._own_gpus(worker) if self._has_gpus else []
        job_id = name.job if self._is_local else os.environ["VIZDASK_JOB_ID"]
        pin, router = pin_worker(name.index, self._granted), router_path(self._routers, job_id)
        self._slot = replace(self._slot, pin=pin, router=router)
        if not self._is_local:  # this machine's cores are granted to nobody
            self._slot = replace(self._slot, scratch=Path(os.environ["VIZDASK_SCRATCH"]))
            if cpus := cpus_of(name.index, self._barricade, self._granted):
                bind_this_process(cpus)  # the task process inherits it
        self._egl_environment = {**os.environ, "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
        if self._is_campaign:
            self._guard = Guard(self._worker_config.preload)
            self._meters = Meters(worker, self._guard, pin)
            return
        hush_last_heartbeat(worker)  # a program's workers may print to its terminal
        await asyncio.to_thread(self._find_egl_device, look=bool(self._granted))
        os.environ.update(self._slot.environment())

    def teardown(self, worker: Worker) -> None:
        if self._guard and self._meters:
            self._guard.close()
            self._meters.close()

    def run(self, request: TaskRequest) -> TaskResult:
        assert self._guard and self._meters
        request = replace(request, is_log_private=self._has_private_logs)
        if request.uses_gpu:
            try:
                self._find_egl_device()
            except OSError as error:
                return TaskResult(*judge_os_error(error))
        pin = self._slot.pin
        with gpu_slot(pin, self._gpu_slots if request.uses_gpu and request.takes_slot else None):
            result = self._guard.run(request, self._slot)
        with suppress(OSError):
            if not request.log.stat().st_size:
                request.log.unlink()
        place = {"node": "" if self._is_local else os.environ["VIZDASK_NODE"], "gpu": pin.gpu_index}
        readings = self._meters.gpu_readings()
        gpu = {"gpu_readings": readings} if readings else {}
        return replace(result, facts=result.facts | place | gpu)

    def _own_gpus(self, worker: Worker) -> list[Gpu]:
        installed = installed_gpus()
        if not self._is_local:
            asked = self._barricade.request(int(os.environ["VIZDASK_JOB_WORKERS"])).gpus
            if grant_is_unknown(os.environ, installed, asked):
                worker.log_event(
                    WARNINGS,
                    f"A job on {self._partition_name} sees more GPUs than it asked for, and is not "
                    "told which are its own, so it uses none. Set CUDA_VISIBLE_DEVICES to the "
                    "granted ones in the profile's 'setup', or ask the administrator to have it "
                    "set. With 'gpus: 0' under 'node', jobs ask for none.",
                )
                return []
        return granted_gpus(os.environ, installed)

    def _find_egl_device(self, look: bool = True) -> None:
        """Once, and writes the job's router from the same list."""
        if self._egl_environment is not None:
            with context_start(self._slot.pin):
                devices = list_devices(self._egl_environment) if look else []
            assert self._slot.router
            write_router(self._slot.router, self._granted, devices)
            self._slot = replace(self._slot, pin=with_egl(self._slot.pin, devices))
            self._egl_environment = None


class AttemptFailedError(Exception):
    """Raised, and not returned, so that Dask's pages show the attempt as an error."""

    def __init__(self, result: TaskResult) -> None:
        super().__init__(result)
        self.result = result

    def __str__(self) -> str:
        return self.result.message[:500]  # Dask would replace an error with a long text

    def __repr__(self) -> str:
        return f"{self.result.ending}: {self}"


def run_task(request: TaskRequest) -> TaskResult:
    """The one function that a campaign gives to Dask."""
    worker = get_worker()
    worker.log_event(STARTS, {"key": worker.get_current_task(), "worker": worker.address})
    name = WorkerName.parse(worker.name)
    plugin = worker.plugins[f"vizdask-{name and name.pool}"]
    assert isinstance(plugin, PinPlugin)
    if (result := plugin.run(request)).ending != "done":
        raise AttemptFailedError(result)
    return result
