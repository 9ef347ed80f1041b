"""The task process's one OpenGL context: opened on the pinned GPU, and checked."""

import functools
import re
import threading
from concurrent.futures import ThreadPoolExecutor

from vizdask.arrays import Array
from vizdask.clusters.locks import context_start
from vizdask.clusters.pinning import Pin
from vizdask.clusters.seat import Context
from vizdask.errors import VizdaskError
from vizdask.render.raster import Rasteriser, Scene, rasterise

OWN_RENDERER = "vizdask's own rasteriser"

_SOFTWARE = re.compile(r"llvmpipe|softpipe|swrast|SWR|vizdask")
_opening = threading.Lock()


def rasteriser_for(context: Context) -> Rasteriser:
    pin = context.seat.pin
    rasteriser: Rasteriser = rasterise
    renderer = OWN_RENDERER
    if pin.gpu and pin.egl_index is not None and not context.last_resort:
        with _opening:
            rasteriser, renderer = _open(pin)
    context.facts["renderer"] = renderer
    if warning := judge_renderer(pin, renderer):
        context.warn(warning)
    return rasteriser


def judge_renderer(pin: Pin, renderer: str) -> str | None:
    """A warning if a granted GPU is not drawing. Raises if a GPU other than the pinned one is."""
    if pin.gpu is None:
        return None
    if _SOFTWARE.search(renderer):
        why = pin.egl_problem or "OpenGL failed on it"
        return f"A GPU was granted, but {why}. Iso-surfaces are drawn on the CPU, by {renderer}."
    # NVML's name is the start of OpenGL's, which ends in "/PCIe/SSE2".
    if not pin.gpu.name or pin.gpu.name.removeprefix("NVIDIA ") not in renderer:
        raise VizdaskError(
            f"this worker is pinned to {pin.gpu.name or 'GPU'} {pin.gpu.uuid or pin.gpu.entry}, "
            f"but OpenGL opened {renderer}. Ask the administrator to check the EGL driver."
        )
    return None


@functools.cache
def _open(pin: Pin) -> tuple[Rasteriser, str]:
    from vizdask.render.opengl import NoOpenGLError, OpenGLRasteriser  # VTK is large

    thread = ThreadPoolExecutor(1)  # a context belongs to the thread that made it
    try:
        with context_start(pin):
            opengl = thread.submit(OpenGLRasteriser, pin.egl_index or 0).result()
    except NoOpenGLError:
        thread.shutdown()
        return rasterise, OWN_RENDERER

    def rasterise_there(scene: Scene, pixels: Array, offsets: Array) -> Array:
        return thread.submit(opengl, scene, pixels, offsets).result()

    return rasterise_there, opengl.renderer_name
