"""The worker plugin: it pins each worker to a GPU and keeps its task process."""

import asyncio
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from distributed import Worker, WorkerPlugin, get_worker

from vizdask.clusters.dask.tls import keep_connections_apart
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
from vizdask.clusters.worker.slot import Order, Seat, Verdict

WARNINGS = "vizdask-warnings"  # the topic under which workers tell the driver


@dataclass(frozen=True)
class Duty:
    """What a fleet's workers are for."""

    guarded: bool  # else they run any Dask task themselves
    preload: Sequence[str] = ()  # modules that a task process imports while it waits


class PinPlugin(WorkerPlugin):
    """Each pool registers one. Workers get their own copy, and ignore those of other pools."""

    def __init__(self, pool: Pool, duty: Duty, routers: Path) -> None:
        self.name = f"vizdask-{pool.name}"
        self._pool_name, self._partition_name, self._duty = pool.name, pool.partition.name, duty
        self._has_gpus = pool.barricade.node.gpus > 0
        self._gpu_slots = pool.partition.profile.gpu_slots
        self._routers, self._is_local = routers, pool.partition.is_local
        barricade, paraview = pool.barricade, pool.partition.profile.paraview
        self._seat = Seat(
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
        keep_connections_apart()
        # A job that asked for no GPU sees no CUDA_VISIBLE_DEVICES, yet none of them is its own.
        self._granted = self._own_gpus(worker) if self._has_gpus else []
        job_id = name.job if self._is_local else os.environ["VIZDASK_JOB_ID"]
        pin, router = pin_worker(name.index, self._granted), router_path(self._routers, job_id)
        self._seat = replace(self._seat, pin=pin, router=router)
        if not self._is_local:  # this machine's cores are granted to nobody
            self._seat = replace(self._seat, scratch=Path(os.environ["VIZDASK_SCRATCH"]))
            if cpus := cpus_of(name.index, self._barricade, self._granted):
                bind_this_process(cpus)  # the task process inherits it
        self._egl_environment = {**os.environ, "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
        if self._duty.guarded:
            self._guard = Guard(self._duty.preload)
            self._meters = Meters(worker, self._guard, pin)
            return
        await asyncio.to_thread(self._find_egl_device, look=bool(self._granted))
        os.environ.update(self._seat.environment())

    def teardown(self, worker: Worker) -> None:
        if self._guard and self._meters:
            self._guard.close()
            self._meters.close()

    def run(self, order: Order) -> Verdict:
        assert self._guard and self._meters
        if order.uses_gpu:
            try:
                self._find_egl_device()
            except OSError as error:
                return Verdict(*judge_os_error(error))
        pin = self._seat.pin
        with gpu_slot(pin, self._gpu_slots if order.uses_gpu and order.takes_slot else None):
            verdict = self._guard.run(order, self._seat)
        with suppress(OSError):
            if not order.log.stat().st_size:
                order.log.unlink()
        place = {"node": "" if self._is_local else os.environ["VIZDASK_NODE"], "gpu": pin.gpu_index}
        readings = self._meters.gpu_readings()
        gpu = {"gpu_readings": readings} if readings else {}
        return replace(verdict, facts=verdict.facts | place | gpu)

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
            with context_start(self._seat.pin):
                devices = list_devices(self._egl_environment) if look else []
            assert self._seat.router
            write_router(self._seat.router, self._granted, devices)
            self._seat = replace(self._seat, pin=with_egl(self._seat.pin, devices))
            self._egl_environment = None


def run_order(order: Order, pool_name: str) -> Verdict:
    """The one function that a campaign gives to Dask."""
    plugin = get_worker().plugins[f"vizdask-{pool_name}"]
    assert isinstance(plugin, PinPlugin)
    return plugin.run(order)
