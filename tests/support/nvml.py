"""A stand-in for NVIDIA's library, as a `pynvml` module. Put it first on PYTHONPATH by that name.

It has two GPUs. The second is hot, cannot tell its power or its memory's bandwidth, and has met
memory errors.
"""

import os
import time
from types import SimpleNamespace

NVML_ERROR_NOT_SUPPORTED, NVML_ERROR_NO_PERMISSION, NVML_ERROR_FUNCTION_NOT_FOUND = 3, 4, 13
NVML_SUCCESS, NVML_ERROR_INVALID_ARGUMENT = 0, 2
NVML_GPM_METRICS_GET_VERSION, NVML_GPM_METRIC_SM_UTIL, NVML_GPM_METRIC_DRAM_BW_UTIL = 1, 2, 10
NVML_TEMPERATURE_GPU = NVML_VOLATILE_ECC = 0
NVML_MEMORY_ERROR_TYPE_UNCORRECTED = 1
WATTS = 300
PERCENT = {(0, 2): 20.0, (0, 10): 5.0, (1, 2): 60.0}  # by GPU and metric


class NVMLError(Exception):
    def __init__(self, value):
        super().__init__(value)
        self.value = value


def _power(gpu):
    if gpu:
        raise NVMLError(NVML_ERROR_NOT_SUPPORTED)
    return WATTS * 1000


def _metrics(request):
    for metric in request.metrics[: request.numMetrics]:
        metric.value = PERCENT.get((request.sample2.gpu, metric.metricId), 0.0)
        metric.nvmlReturn = NVML_SUCCESS if metric.value else NVML_ERROR_NOT_SUPPORTED
    return request


globals().update(
    c_nvmlGpmMetricsGet_t=lambda: SimpleNamespace(metrics=[SimpleNamespace() for _ in range(9)]),
    nvmlGpmSampleAlloc=lambda: SimpleNamespace(),
    nvmlGpmSampleFree=lambda sample: None,
    nvmlGpmSampleGet=lambda gpu, sample: setattr(sample, "gpu", gpu) or sample,
    nvmlGpmMetricsGet=_metrics,
    nvmlDeviceGetMaxMigDeviceCount=lambda gpu: 0,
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
