"""The GPUs that NVML sees, and those of them that a job was granted."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Gpu:
    entry: str  # as it stands in CUDA_VISIBLE_DEVICES
    uuid: str | None = None  # these are None where NVML does not know the GPU
    name: str | None = None
    pci: str | None = None
    near: frozenset[int] = frozenset()  # the CPUs on its side of the node
    instances: tuple[str, ...] = ()  # the UUIDs of the parts into which MIG has split it

    @property
    def is_instance(self) -> bool:
        return self.entry.startswith("MIG-")


def installed_gpus() -> list[Gpu]:
    """Empty if there is no working NVIDIA driver."""
    import pynvml

    def text(value: str | bytes) -> str:
        return value.decode() if isinstance(value, bytes) else value

    def near(handle: object) -> frozenset[int]:
        with suppress(pynvml.NVMLError):
            words = pynvml.nvmlDeviceGetCpuAffinity(handle, -(-(os.cpu_count() or 1) // 64))
            return frozenset(
                64 * n + bit for n, w in enumerate(words) for bit in range(64) if w >> bit & 1
            )
        return frozenset()

    def instances(handle: object) -> tuple[str, ...]:
        found = []
        with suppress(pynvml.NVMLError):
            for slot in range(pynvml.nvmlDeviceGetMaxMigDeviceCount(handle)):
                with suppress(pynvml.NVMLError):  # an empty slot, or another job's
                    instance = pynvml.nvmlDeviceGetMigDeviceHandleByIndex(handle, slot)
                    found.append(text(pynvml.nvmlDeviceGetUUID(instance)))
        return tuple(found)

    gpus = []
    with suppress(pynvml.NVMLError):
        pynvml.nvmlInit()
        try:
            for index in range(pynvml.nvmlDeviceGetCount()):
                with suppress(pynvml.NVMLError):  # a counted GPU can still refuse us
                    handle = pynvml.nvmlDeviceGetHandleByIndex(index)
                    uuid = text(pynvml.nvmlDeviceGetUUID(handle))
                    name = text(pynvml.nvmlDeviceGetName(handle))
                    pci = text(pynvml.nvmlDeviceGetPciInfo(handle).busId)
                    gpus.append(Gpu(str(index), uuid, name, pci, near(handle), instances(handle)))
        finally:
            pynvml.nvmlShutdown()
    return gpus


def grant_is_unknown(environment: Mapping[str, str], installed: Sequence[Gpu], asked: int) -> bool:
    """Whether some of the GPUs that a job sees may be others', and nothing tells which."""
    return "CUDA_VISIBLE_DEVICES" not in environment and len(installed) > asked


def granted_gpus(environment: Mapping[str, str], installed: Sequence[Gpu]) -> list[Gpu]:
    """Those in CUDA_VISIBLE_DEVICES, by index or UUID; all if it is not set."""
    visible = environment.get("CUDA_VISIBLE_DEVICES")
    if visible is None:
        return list(installed)
    granted = []
    for entry in (part.strip() for part in visible.split(",")):
        if not (entry.isdigit() or entry.startswith(("GPU-", "MIG-"))):
            break  # as CUDA does at "-1" or "NoDevFiles"
        known = [g for g in installed if entry == g.entry or (g.uuid or "").startswith(entry)]
        # An instance has its card's name, but not its address: the other instances have that too.
        known += [
            Gpu(entry, uuid, card.name, near=card.near)
            for card in installed
            for uuid in card.instances
            if uuid.startswith(entry)
        ]
        granted.append(replace(known[0], entry=entry) if known else Gpu(entry))
    return granted
