"""NVIDIA's own Python module, on a stand-in for the driver's library or on a real card."""

import ctypes
import inspect
import itertools
import time
from types import SimpleNamespace

import pynvml
import pytest

from tests.support import nvml as stand_in
from vizdask.clusters.hardware.activity import Activity
from vizdask.clusters.hardware.gpus import granted_gpus, installed_gpus
from vizdask.clusters.hardware.sensors import read_gpu

CARD, INSTANCE, INSTANCE_ID = 1, 2, 5
UUIDS = {CARD: b"GPU-aaaa", INSTANCE: b"MIG-bbbb"}


def address(pointer):
    return ctypes.cast(pointer, ctypes.c_void_p).value


def give(reference, value):
    ctypes.memmove(reference, value.to_bytes(8, "little"), ctypes.sizeof(reference._obj))


class Library:
    """A card with one MIG instance. Its SMs work for the first second, and then rest."""

    def __init__(self):
        self.now, self.samples, self._numbers = 0, {}, itertools.count(1)

    def __getattr__(self, name):
        return lambda *_: pynvml.NVML_ERROR_NOT_SUPPORTED

    def nvmlDeviceGetHandleByUUID(self, uuid, device):
        give(device, INSTANCE if uuid.value == UUIDS[INSTANCE] else CARD)

    def nvmlDeviceGetUUID(self, device, text, size):
        text.value = UUIDS[address(device)]

    def nvmlDeviceGetName(self, device, text, size):
        text.value = b"NVIDIA RTX PRO 6000"

    def nvmlDeviceGetMigDeviceHandleByIndex(self, device, slot, instance):
        return give(instance, INSTANCE) if slot.value == 2 else pynvml.NVML_ERROR_NOT_FOUND

    def nvmlDeviceGetTemperature(self, device, *_):
        return pynvml.NVML_ERROR_INVALID_ARGUMENT if address(device) == INSTANCE else None

    def nvmlGpmSampleAlloc(self, sample):
        give(sample, number := next(self._numbers))
        self.samples[number] = None

    def nvmlGpmSampleFree(self, sample):
        del self.samples[address(sample)]

    def nvmlGpmSampleGet(self, device, sample):
        assert address(device) == CARD
        self.samples[address(sample)] = self.now

    def nvmlGpmMigSampleGet(self, device, instance_id, sample):
        assert instance_id == INSTANCE_ID
        Library.nvmlGpmSampleGet(self, device, sample)

    def nvmlGpmMetricsGet(self, reference):
        request = reference._obj
        assert request.version == 1
        start, end = (self.samples[address(s)] for s in (request.sample1, request.sample2))
        busy = (min(end, 1) - min(start, 1)) / (end - start)
        for metric in request.metrics[: request.numMetrics]:
            metric.value = {2: 80, 10: 20}[metric.metricId] * busy  # the ids in nvml.h

    nvmlInitWithFlags = nvmlShutdown = nvmlDeviceGetPciInfo_v3 = lambda *_: None
    nvmlDeviceGetCount_v2 = staticmethod(lambda count: give(count, 1))
    nvmlDeviceGetHandleByIndex_v2 = staticmethod(lambda index, device: give(device, CARD))
    nvmlDeviceGetMaxMigDeviceCount = staticmethod(lambda device, count: give(count, 4))
    nvmlDeviceGetGpuInstanceId = staticmethod(lambda device, number: give(number, INSTANCE_ID))
    nvmlDeviceGetDeviceHandleFromMigDeviceHandle = staticmethod(lambda _, card: give(card, CARD))


@pytest.fixture
def library(monkeypatch):
    library = Library()
    monkeypatch.setattr(pynvml, "_LoadNvmlLibrary", lambda: None)
    monkeypatch.setattr(
        pynvml, "_nvmlGetFunctionPointer", lambda name: lambda *a: getattr(library, name)(*a) or 0
    )
    clock = SimpleNamespace(monotonic=lambda: library.now)
    monkeypatch.setattr("vizdask.clusters.hardware.activity.time", clock)
    return library


@pytest.mark.parametrize("uuid", ["GPU-aaaa", "MIG-bbbb"])
def test_activity_is_the_mean_over_time_however_the_samples_fall(uuid, library):
    activity = Activity(uuid)
    assert activity.read() == {}
    for library.now in (0.5, 1, 4):
        found = activity.read()
    assert found == {"sm_activity": 0.2, "memory_bandwidth": 0.05, "counted_s": 4}
    activity.close()
    assert library.samples == {}


@pytest.mark.parametrize("lacking", ["nvmlGpmSampleAlloc", "nvmlGpmSampleGet", "nvmlGpmMetricsGet"])
def test_a_card_or_a_driver_without_the_counters_gives_none(lacking, library):
    setattr(library, lacking, lambda *_: pynvml.NVML_ERROR_NOT_SUPPORTED)
    activity = Activity("GPU-aaaa")
    for library.now in range(3):
        assert activity.read() == {}
    activity.close()
    assert library.samples == {}


def test_a_mig_instance_is_known_and_what_only_its_card_has_is_no_fault(library):
    (gpu,) = granted_gpus({"CUDA_VISIBLE_DEVICES": "MIG-bbbb"}, installed_gpus())
    assert (gpu.uuid, gpu.name, gpu.pci) == ("MIG-bbbb", "NVIDIA RTX PRO 6000", None)
    assert read_gpu(gpu.uuid) == {}


def test_the_stand_in_module_has_the_real_ones_constants_and_arguments():
    for name, ours in vars(stand_in).items():
        if name.startswith("NVML_"):
            assert ours == getattr(pynvml, name), name
        elif name.startswith("nvml"):
            arguments = inspect.signature(ours).parameters
            inspect.signature(getattr(pynvml, name)).bind(*arguments)


@pytest.mark.gpu
def test_a_real_card_has_the_counters_if_nvml_says_so():
    uuid = installed_gpus()[0].uuid
    pynvml.nvmlInit()
    activity = Activity(uuid)
    activity.read()
    time.sleep(0.5)
    found = activity.read()
    activity.close()
    support = pynvml.nvmlGpmQueryDeviceSupport(pynvml.nvmlDeviceGetHandleByUUID(uuid))
    pynvml.nvmlShutdown()
    if support.isSupportedDevice:
        assert all(0 <= found[name] <= 1 for name in ("sm_activity", "memory_bandwidth"))
    else:
        assert found == {}
