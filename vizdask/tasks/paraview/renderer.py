"""Whether ParaView draws on the GPU that its worker was given."""

import re

from vizdask.clusters.worker.slot import Context
from vizdask.config.profiles.paraview import Display

_SOFTWARE = re.compile(r"llvmpipe|softpipe|swrast|SWR")


def check_renderer(renderer: str, display: Display, context: Context) -> None:
    """Warns if a granted GPU is idle. Raises if EGL opened another than the pinned one."""
    pin = context.slot.pin
    context.facts["paraview_renderer"] = renderer
    if pin.gpu is None or not renderer:
        return
    if display == "inherit":
        context.warn(f"ParaView draws with {renderer}, which DISPLAY chose, not the worker's pin.")
    elif _SOFTWARE.search(renderer):
        why = pin.egl_problem or "this ParaView has no EGL"
        why = "ParaView runs on a virtual X server" if display == "xvfb" else why
        context.warn(f"A GPU was granted, but {why}. ParaView draws on the CPU, by {renderer}.")
    else:
        pin.check("ParaView", renderer)
