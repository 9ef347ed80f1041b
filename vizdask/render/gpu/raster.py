"""Rasterising on a GPU."""

import numpy as np

from vizdask.render.gpu.device import Device
from vizdask.render.scene.covering import Triangles, collect
from vizdask.render.scene.samples import LANES, SAMPLES, Covered

_MOST_SHARES = 64
_BUSY_THREADS = 2**22  # a triangle's rows are shared among threads until there are this many


def rasterise_on(device: Device, triangles: Triangles) -> Covered:
    """As `nearest_covered`."""
    box, count = triangles.box, len(triangles.corners)
    size = triangles.samples_in(box[3] - box[1])
    found = Covered.empty(size)
    if not count or not size:
        return found.first(0)
    device.recycle()
    inputs, shape = (triangles.vertices, triangles.corners, SAMPLES), (size + LANES,)
    buffers = [device.empty(shape), device.empty(shape), *map(device.write, inputs)]
    shares = min(-(-_BUSY_THREADS // count), _MOST_SHARES)
    numbers = *box[:3], shares, triangles.nearest
    device.run("raster.glsl", "clear", size, buffers)
    for entry in ("find_depths", "name_triangles"):
        device.run("raster.glsl", entry, count * shares, buffers, *numbers)
    device.run("raster.glsl", "restore_depths", size, buffers)
    seen, depths = device.read(buffers[0], np.int32), device.read(buffers[1], np.float32)
    return found.first(collect(seen, depths, box, triangles.width, triangles.sheet, *found, 0))
