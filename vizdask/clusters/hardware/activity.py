"""How busy a GPU's SMs and memory are, by the counters that DCGM reports too.

NVML has them from Hopper on, under the name GPM. It gives their means between two samples.
"""

import math
import time
from collections import defaultdict
from contextlib import suppress
from typing import Any

ACTIVITIES = ("sm_activity", "memory_bandwidth")  # DCGM's fields 1002 and 1005


class Activity:
    """Means since the first sample. NVML must have been initialised."""

    def __init__(self, uuid: str) -> None:
        self._uuid = uuid
        self._last: tuple[Any, float] | None = None  # a sample, and when it was taken
        self._seconds: dict[str, float] = {}
        self._sums: dict[str, float] = defaultdict(float)

    def read(self) -> dict[str, float]:
        """Each as a part of the most that is possible, and `counted_s`. Empty if there are none.

        NVML wants at least 0.1 s between two calls.
        """
        import pynvml as nvml

        with suppress(nvml.NVMLError):  # "not supported", or a fault that other sensors report
            self._advance()
        means = {name: round(self._sums[name] / s, 4) for name, s in self._seconds.items()}
        return means and means | {"counted_s": round(max(self._seconds.values()), 3)}

    def close(self) -> None:
        import pynvml as nvml

        last, self._last = self._last, None
        if last:
            with suppress(nvml.NVMLError):
                nvml.nvmlGpmSampleFree(last[0])

    def _advance(self) -> None:
        sample, now = _sample(self._uuid), time.monotonic()
        try:
            if self._last:
                seconds = now - self._last[1]
                for name, part in _between(self._last[0], sample).items():
                    self._seconds[name] = self._seconds.get(name, 0) + seconds
                    self._sums[name] += part * seconds
        finally:
            self.close()
            self._last = sample, now


def _sample(uuid: str) -> Any:
    import pynvml as nvml

    device, sample = nvml.nvmlDeviceGetHandleByUUID(uuid), nvml.nvmlGpmSampleAlloc()
    try:
        if uuid.startswith("MIG-"):
            card = nvml.nvmlDeviceGetDeviceHandleFromMigDeviceHandle(device)
            return nvml.nvmlGpmMigSampleGet(card, nvml.nvmlDeviceGetGpuInstanceId(device), sample)
        return nvml.nvmlGpmSampleGet(device, sample)
    except nvml.NVMLError:
        nvml.nvmlGpmSampleFree(sample)
        raise


def _between(first: Any, second: Any) -> dict[str, float]:
    import pynvml as nvml

    request = nvml.c_nvmlGpmMetricsGet_t()
    request.version, request.numMetrics = nvml.NVML_GPM_METRICS_GET_VERSION, len(ACTIVITIES)
    request.sample1, request.sample2 = first, second
    request.metrics[0].metricId = nvml.NVML_GPM_METRIC_SM_UTIL
    request.metrics[1].metricId = nvml.NVML_GPM_METRIC_DRAM_BW_UTIL
    nvml.nvmlGpmMetricsGet(request)
    return {
        name: metric.value / 100
        for name, metric in zip(ACTIVITIES, request.metrics, strict=False)
        if metric.nvmlReturn == nvml.NVML_SUCCESS and math.isfinite(metric.value)
    }
