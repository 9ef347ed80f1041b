"""A guarded worker's true figures. They reach the scheduler with its heartbeats.

Left to itself, Dask would show the idle worker and not its task process, and the job's first GPU.
"""

import time
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from types import SimpleNamespace
from typing import Any

import psutil
from distributed import Worker

from vizdask.clusters.dask.internals import measure_instead
from vizdask.clusters.gpus.pinning import Pin
from vizdask.clusters.hardware.activity import ACTIVITIES
from vizdask.clusters.hardware.sensors import GpuWatch
from vizdask.clusters.worker import processes
from vizdask.clusters.worker.guard import Guard

# Our names for a GPU's readings, and the metrics that carry them. Dask's GPU page reads three.
_GPU_METRICS = {
    "load": "gpu_utilization",
    "memory_used": "gpu_memory_used",
    "memory_total": "gpu-memory-total",
    **{
        n: f"gpu_{n}" for n in ("uuid", "name", "celsius", "watts", "joules", "ecc_errors", "error")
    },
    **{name: f"gpu_{name}" for name in (*ACTIVITIES, "counted_s")},
}


class Meters:
    def __init__(self, worker: Worker, guard: Guard, pin: Pin) -> None:
        self._pin = pin
        self._gpu = GpuWatch(pin.gpu.uuid) if pin.gpu and pin.gpu.uuid else None
        measure_instead(worker, _TaskProcesses(guard))
        worker.metrics["doing"] = lambda _: guard.progress.note
        worker.metrics["frames"] = lambda _: guard.progress.frames
        if pin.gpu:
            worker.metrics["gpu_index"] = lambda _: pin.gpu_index
        for name, metric in _GPU_METRICS.items() if self._gpu else ():
            # Dask leaves out a metric that raises, as this does for an absent reading.
            worker.metrics[metric] = lambda _, name=name: self.gpu_readings()[name]  # type: ignore[misc]

    def gpu_readings(self) -> dict[str, Any]:
        gpu = self._pin.gpu
        return {"uuid": gpu.uuid, "name": gpu.name, **self._gpu.latest} if gpu and self._gpu else {}

    def close(self) -> None:
        if self._gpu:
            self._gpu.close()


def readings_of(metrics: Mapping[str, Any]) -> dict[str, Any]:
    """A worker's figures, from what the scheduler has of it. Nothing before its first heartbeat."""
    if "doing" not in metrics:
        return {}
    names = ("memory", "cpu", "doing", "frames", "gpu_index")
    gpu = {name: metrics[metric] for name, metric in _GPU_METRICS.items() if metric in metrics}
    return {name: metrics[name] for name in names if name in metrics} | (
        {"gpu": gpu} if gpu else {}
    )


class _TaskProcesses:
    """Stands in for the `psutil.Process` that Dask's monitor asks."""

    def __init__(self, guard: Guard) -> None:
        self._guard, self._own = guard, psutil.Process()
        self._asked_at, self._cpu_seconds = time.monotonic(), 0.0

    def __getattr__(self, name: str) -> Any:
        return getattr(self._own, name)

    def oneshot(self) -> AbstractContextManager[None]:
        return nullcontext()

    def memory_info(self) -> SimpleNamespace:
        return SimpleNamespace(rss=self._guard.held_bytes())

    def cpu_percent(self) -> float:
        now, seconds = time.monotonic(), processes.cpu_seconds(self._guard.pids())
        percent = 100 * (seconds - self._cpu_seconds) / max(now - self._asked_at, 1e-3)
        self._asked_at, self._cpu_seconds = now, seconds
        return round(max(percent, 0.0), 1)  # a new task process starts from 0
