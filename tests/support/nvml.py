"""A stand-in for NVIDIA's library, as a `pynvml` module. Put it first on PYTHONPATH by that name.

It has two GPUs. The second is hot, cannot tell its power, and has met memory errors.
"""

import os
import time
from types import SimpleNamespace

NVML_ERROR_NOT_SUPPORTED, NVML_ERROR_NO_PERMISSION, NVML_ERROR_FUNCTION_NOT_FOUND = 3, 4, 13
NVML_TEMPERATURE_GPU = NVML_VOLATILE_ECC = 0
NVML_MEMORY_ERROR_TYPE_UNCORRECTED = 1
WATTS = 300


class NVMLError(Exception):
    def __init__(self, value):
        super().__init__(value)
        self.value = value


def _power(gpu):
    if gpu:
        raise NVMLError(NVML_ERROR_NOT_SUPPORTED)
    return WATTS * 1000


globals().update(
    nvmlInit=lambda: None,
    nvmlShutdown=lambda: None,
    nvmlDeviceGetCount=lambda: 2,
    nvmlDeviceGetHandleByIndex=lambda index: index,
    nvmlDeviceGetHandleByUUID=lambda uuid: int(uuid[-1]),
    nvmlDeviceGetUUID=lambda gpu: f"GPU-{gpu}",
    nvmlDeviceGetName=lambda gpu: "Stand-in",
    nvmlDeviceGetPciInfo=lambda gpu: SimpleNamespace(busId=f"00000000:0{gpu}:00.0"),
    nvmlDeviceGetCpuAffinity=lambda gpu, words: [1 << gpu],
    nvmlDeviceGetMigMode=lambda gpu: [int("STAND_IN_MIG" in os.environ)] * 2,
    nvmlDeviceGetUtilizationRates=lambda gpu: SimpleNamespace(gpu=(40, 90)[gpu]),
    nvmlDeviceGetMemoryInfo=lambda gpu: SimpleNamespace(used=(gpu + 1) << 30, total=80 << 30),
    nvmlDeviceGetTemperature=lambda gpu, sensor: (50, 88)[gpu],
    nvmlDeviceGetPowerUsage=_power,
    nvmlDeviceGetTotalEnergyConsumption=lambda gpu: int(time.time() * WATTS * 1000),
    nvmlDeviceGetTotalEccErrors=lambda gpu, kind, since: 2 * gpu,
)
