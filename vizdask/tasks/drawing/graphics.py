"""Where a task rasterises and convolves: on its pinned GPU, which is checked, or on the CPU."""

import functools
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from vizdask._util.arrays import Array
from vizdask.clusters.gpus.pinning import Pin
from vizdask.clusters.worker.locks import context_start
from vizdask.clusters.worker.slot import Context
from vizdask.render.gpu.device import Device, GpuError
from vizdask.render.gpu.raster import rasterise_on
from vizdask.render.gpu.streaks import streaks_on
from vizdask.render.scene.covering import Triangles, nearest_covered
from vizdask.render.scene.samples import Covered
from vizdask.render.shading.lic import streaks

OWN_RENDERER = "vizdask's own rasteriser"

Result = TypeVar("Result")

_opening, _drawing = threading.Lock(), threading.Lock()


class Graphics:
    """One task's. It opens the GPU on first use, and after a fault the CPU takes over."""

    def __init__(self, context: Context) -> None:
        self._context, self._is_chosen = context, False
        self._gpu: tuple[ThreadPoolExecutor, Device] | None = None

    def choose(self) -> None:
        """Raises if another device than the pinned GPU answers."""
        with _opening:
            if not self._is_chosen:
                self._choose(self._context.slot.pin)
                self._is_chosen = True

    def _choose(self, pin: Pin) -> None:
        self._context.facts["renderer"] = OWN_RENDERER
        if pin.gpu is None:
            return
        if pin.egl_index is None or pin.egl_problem or self._context.last_resort:
            self._give_up(pin.egl_problem or "an earlier attempt crashed or hung")
            return
        try:
            thread, device = _open(pin)
        except GpuError as error:
            self._give_up(str(error))
            return
        self._context.facts["renderer"] = device.renderer_name
        pin.check("OpenGL", device.renderer_name)
        self._gpu = thread, device

    def rasterise(self, triangles: Triangles) -> Covered:
        return self._either(rasterise_on, nearest_covered, triangles)

    def streaks(self, x: Array, y: Array) -> Array:
        return self._either(streaks_on, streaks, x, y)

    def _either(
        self, on_gpu: Callable[..., Result], on_cpu: Callable[..., Result], *arguments: Any
    ) -> Result:
        self.choose()
        # A thread that finds the GPU busy does not wait: the CPU gives the same picture.
        if (gpu := self._gpu) and _drawing.acquire(blocking=False):
            try:
                return gpu[0].submit(on_gpu, gpu[1], *arguments).result()
            except GpuError as error:
                self._give_up(str(error))
            finally:
                _drawing.release()
        return on_cpu(*arguments)

    def _give_up(self, why: str) -> None:
        self._gpu, self._context.facts["renderer"] = None, OWN_RENDERER
        self._context.warn(
            f"A GPU was granted, but {why}. Iso-surfaces and LIC are drawn on the CPU."
        )


@functools.cache
def _open(pin: Pin) -> tuple[ThreadPoolExecutor, Device]:
    thread = ThreadPoolExecutor(1)  # a context belongs to the thread that made it
    with context_start(pin):
        return thread, thread.submit(Device, pin.egl_index or 0).result()
