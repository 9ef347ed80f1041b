"""Rasterising on a GPU."""

import numpy as np

from vizdask._util.arrays import Array
from vizdask.render.gpu.device import Device
from vizdask.render.raster.rasteriser import SLACK, Projected, slots_of

_MOST_SHARES = 64
_BUSY_THREADS = 2**22  # a triangle's rows are shared among threads until there are this many


def rasterise_on(device: Device, scene: Projected, pixels: Array, offsets: Array) -> Array:
    shape, count = (len(pixels), len(offsets)), len(scene.triangles)
    if not count or not len(pixels):
        return np.full(shape, -1, np.int32)
    device.recycle()
    inputs = (scene.screen, scene.triangles, slots_of(scene, pixels), offsets)
    buffers = [device.empty(shape), device.empty(shape), *map(device.write, inputs)]
    shares = min(-(-_BUSY_THREADS // count), _MOST_SHARES)
    # Depths are compared in single precision, so they are taken from a point on the shape.
    origin = scene.screen[scene.triangles[0, 0], 3]
    numbers = (*scene.projection.viewport[:2], len(offsets), shares, SLACK, origin)
    device.run("raster.glsl", "clear", len(pixels) * len(offsets), buffers)
    for entry in ("find_depths", "name_triangles"):
        device.run("raster.glsl", entry, count * shares, buffers, *numbers)
    return device.read(buffers[0], np.int32)
