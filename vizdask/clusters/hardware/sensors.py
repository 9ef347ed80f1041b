"""What NVML reads from a GPU. A reading that it cannot give is left out."""

import threading
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any

from vizdask.clusters.hardware.activity import Activity

_EVERY_S = 1.0


def read_gpu(uuid: str) -> dict[str, Any]:
    """NVML must have been initialised. Sizes are in bytes, and energy in joules."""
    import pynvml as nvml

    def uncorrected(handle: Any) -> Any:
        kind, since = nvml.NVML_MEMORY_ERROR_TYPE_UNCORRECTED, nvml.NVML_VOLATILE_ECC
        return nvml.nvmlDeviceGetTotalEccErrors(handle, kind, since)

    sensors: dict[str, Callable[[Any], Any]] = {
        "load": lambda handle: nvml.nvmlDeviceGetUtilizationRates(handle).gpu,
        "memory_used": lambda handle: nvml.nvmlDeviceGetMemoryInfo(handle).used,
        "memory_total": lambda handle: nvml.nvmlDeviceGetMemoryInfo(handle).total,
        "celsius": lambda handle: nvml.nvmlDeviceGetTemperature(handle, nvml.NVML_TEMPERATURE_GPU),
        "watts": lambda handle: nvml.nvmlDeviceGetPowerUsage(handle) / 1000,
        "joules": lambda handle: nvml.nvmlDeviceGetTotalEnergyConsumption(handle) / 1000,
        "ecc_errors": uncorrected,
    }
    absent = (
        nvml.NVML_ERROR_NOT_SUPPORTED,
        nvml.NVML_ERROR_NO_PERMISSION,
        nvml.NVML_ERROR_FUNCTION_NOT_FOUND,
        *[nvml.NVML_ERROR_INVALID_ARGUMENT] * uuid.startswith("MIG-"),  # only a whole card has it
    )
    readings: dict[str, Any] = {}
    for name, sensor in sensors.items():
        try:
            readings[name] = sensor(nvml.nvmlDeviceGetHandleByUUID(uuid))
        except nvml.NVMLError as error:
            if error.value not in absent:
                readings["error"] = str(error)
    return readings


class GpuWatch:
    """Reads on a thread of its own, since a sick GPU can block NVML for minutes."""

    def __init__(self, uuid: str) -> None:
        self.latest: dict[str, Any] = {}
        self._stop = threading.Event()
        threading.Thread(target=self._watch, args=(uuid,), daemon=True).start()

    def close(self) -> None:
        self._stop.set()

    def _watch(self, uuid: str) -> None:
        import pynvml as nvml

        try:
            nvml.nvmlInit()
        except nvml.NVMLError as error:
            self.latest = {"error": str(error)}
            return
        with closing(Activity(uuid)) as activity:
            self.latest = read_gpu(uuid) | activity.read()
            while not self._stop.wait(_EVERY_S):
                self.latest = read_gpu(uuid) | activity.read()
        with suppress(nvml.NVMLError):
            nvml.nvmlShutdown()
