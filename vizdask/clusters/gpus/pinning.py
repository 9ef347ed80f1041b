"""Which GPU a worker gets, and which EGL device that is."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from vizdask.clusters.gpus.egl import EglDevice
from vizdask.clusters.hardware.gpus import Gpu
from vizdask.errors import VizdaskError

# A pin sets these only if it has a GPU, so inherited ones must be dropped.
PIN_VARIABLES = ("VIZDASK_GPU", "VTK_EGL_DEVICE_INDEX")

_WORKER_NAME = re.compile(r"(?P<job>(?P<pool>.+)-job\d+)(?:-(?P<index>\d+))?")


@dataclass(frozen=True)
class WorkerName:
    """`<pool>-job<n>-<index>`. Dask leaves the index out when a job has one worker."""

    pool: str
    job: str
    index: int

    @classmethod
    def parse(cls, name: object) -> "WorkerName | None":
        match = _WORKER_NAME.fullmatch(str(name))
        return cls(match["pool"], match["job"], int(match["index"] or 0)) if match else None


@dataclass(frozen=True)
class Pin:
    worker_index: int
    gpu_count: int
    gpu: Gpu | None
    egl_index: int | None = None  # None: no OpenGL
    egl_problem: str | None = None  # why `egl_index` is not the GPU's

    @property
    def gpu_index(self) -> int | None:
        return self.worker_index % self.gpu_count if self.gpu_count else None

    def environment(self) -> dict[str, str]:
        values = {"VIZDASK_WORKER_INDEX": str(self.worker_index), "NUM_GPUS": str(self.gpu_count)}
        if self.gpu is None:
            return {**values, "CUDA_VISIBLE_DEVICES": ""}
        values.update(
            VIZDASK_GPU=str(self.gpu_index),
            CUDA_VISIBLE_DEVICES=self.gpu.entry,
            CUDA_DEVICE_ORDER="PCI_BUS_ID",  # the order in which Slurm and NVML count
        )
        if self.egl_index is not None and self.egl_problem is None:
            values["VTK_EGL_DEVICE_INDEX"] = str(self.egl_index)
        return values

    def check(self, who: str, renderer: str) -> None:
        """Raises if the renderer that was opened is not the pinned GPU."""
        # NVML's name is the start of OpenGL's, which ends in "/PCIe/SSE2".
        if (gpu := self.gpu) and not (gpu.name and gpu.name.removeprefix("NVIDIA ") in renderer):
            raise VizdaskError(
                f"this worker is pinned to {gpu.name or 'GPU'} {gpu.uuid or gpu.entry}, "
                f"but {who} opened {renderer}. Ask the administrator to check the EGL driver."
            )


def pin_worker(index: int, granted: Sequence[Gpu]) -> Pin:
    return Pin(index, len(granted), granted[index % len(granted)] if granted else None)


def with_egl(pin: Pin, devices: Sequence[EglDevice]) -> Pin:
    """EGL lists GPUs in its own order, others' among them, so ours is found by identity.

    If it is not there the pin takes the software device, never another GPU.
    """
    software = next((device.position for device in devices if device.software), None)
    if pin.gpu is None:
        return replace(pin, egl_index=software)
    gpu, nvidia = pin.gpu, [device for device in devices if device.nvidia]
    # EGL gives a UUID's bytes, without the "GPU-" or "MIG-" before them.
    uuid = (gpu.uuid or gpu.entry).lower()[4:]
    matches = [d for d in nvidia if d.uuid and d.uuid.lower()[4:] == uuid]
    # Only RTX cards have MIG profiles with graphics. On others, EGL could mean the whole card.
    if not gpu.is_instance or "RTX" in (gpu.name or ""):
        matches += [d for d in nvidia if d.cuda == pin.gpu_index]
    matches += [d for d in nvidia if d.pci and gpu.pci and _bus(d.pci) == _bus(gpu.pci)]
    if matches:
        return replace(pin, egl_index=matches[0].position)
    if gpu.is_instance:
        problem = "it is a MIG instance that EGL does not list (only +gfx profiles have OpenGL)"
    elif gpu.uuid is None:
        problem = "no NVIDIA driver knows it"
    else:
        problem = "EGL does not list it (is the graphics driver or its vendor file missing?)"
    return replace(pin, egl_index=software, egl_problem=problem)


def _bus(address: str) -> tuple[int, ...]:
    """NVML writes a longer domain than the kernel, and in upper case."""
    return tuple(int(part, 16) for part in re.split(r"[:.]", address))
