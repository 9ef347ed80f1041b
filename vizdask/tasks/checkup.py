"""What one worker finds for `vizdask doctor`. The verdicts are passed elsewhere."""

import ctypes
import os
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vizdask._util.versions import installed_versions
from vizdask.clusters.hardware.machine import this_machine
from vizdask.clusters.worker.slot import Context
from vizdask.config.campaign.view import View
from vizdask.errors import VizdaskError
from vizdask.render.camera import Viewport, aim
from vizdask.render.raster.rasteriser import Projected
from vizdask.render.scene.covering import Triangles
from vizdask.tasks.drawing.graphics import Graphics
from vizdask.tasks.work import Work

_SIDE = 256
_MEETING_PATIENCE_S = 120
_VENDOR_FOLDERS = "/etc/glvnd/egl_vendor.d:/usr/share/glvnd/egl_vendor.d"


@dataclass(frozen=True)
class Checkup(Work):
    ENTRY = "vizdask.tasks.checkup:check_up"
    folders: tuple[Path, ...]
    meeting: Path  # a folder in the output, in which each worker leaves a file
    workers: int


def check_up(work: Checkup, context: Context) -> None:
    pin, facts = context.slot.pin, context.facts
    facts.update(
        versions=installed_versions(),
        unseen=[str(folder) for folder in work.folders if not os.access(folder, os.R_OK | os.X_OK)],
        cpus=sorted(os.sched_getaffinity(0)),
        node_cpus=os.cpu_count(),
        memory_bytes=this_machine().memory_bytes,
        uuid=pin.gpu and (pin.gpu.uuid or pin.gpu.entry),
        is_known=bool(pin.gpu and pin.gpu.uuid),
        is_mig=bool(pin.gpu and pin.gpu.is_instance) or _is_partitioned(context),
        egl_problem=pin.egl_problem,
        libraries=[name for name in ("libEGL.so.1", "libEGL_nvidia.so.0") if _loads(name)],
        has_vendor_file=_has_vendor_file(),
    )
    try:
        (graphics := Graphics(context)).choose()
        rasteriser = graphics.rasterise
    except VizdaskError as error:
        facts["wrong_gpu"], rasteriser = str(error), None
    facts["met"] = _meet(work, context)  # drivers fail when many contexts draw at once
    if rasteriser:
        corners = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0]], float)
        view = View.model_validate({"slice": {"z": 0}})
        viewport = Viewport(_SIDE, _SIDE, 0, 0, _SIDE, _SIDE)
        projection = aim(view, lambda: [corners], viewport).projection(viewport)
        scene = Projected(projection.project(corners), np.array([[0, 1, 2]], np.int32), projection)
        centres = rasteriser(Triangles.of(scene, is_smooth=False)).masks & 1
        facts["drew"] = bool(abs(centres.sum() / _SIDE**2 - 0.5) < 0.01)  # the triangle's half


def _meet(work: Checkup, context: Context) -> bool:
    """Whether all the workers came."""
    (work.meeting / f"worker-{context.slot.pin.worker_index}").touch()
    deadline = time.monotonic() + _MEETING_PATIENCE_S
    while len(list(work.meeting.iterdir())) < work.workers:
        if time.monotonic() > deadline:
            return False
        context.progress("waiting for the other workers")
        time.sleep(0.05)
    context.progress("drawing")
    return True


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def _has_vendor_file() -> bool:
    """As the EGL dispatcher looks for them."""
    folders = os.environ.get("__EGL_VENDOR_LIBRARY_DIRS", _VENDOR_FOLDERS).split(":")
    files = [file for folder in folders for file in Path(folder).glob("*.json")]
    if named := os.environ.get("__EGL_VENDOR_LIBRARY_FILENAMES"):
        files = [Path(name) for name in named.split(":")]
    return any(os.access(file, os.R_OK) and b"EGL_nvidia" in file.read_bytes() for file in files)


def _is_partitioned(context: Context) -> bool:
    """Whether the whole GPU was granted, but is in MIG mode."""
    import pynvml as nvml

    if (gpu := context.slot.pin.gpu) and gpu.uuid:
        with suppress(nvml.NVMLError):  # it is "not supported" on GPUs without MIG
            nvml.nvmlInit()
            return bool(nvml.nvmlDeviceGetMigMode(nvml.nvmlDeviceGetHandleByUUID(gpu.uuid))[0])
    return False
