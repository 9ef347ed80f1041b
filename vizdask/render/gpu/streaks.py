"""The passes of LIC on a GPU."""

import math

import numpy as np

from vizdask._util.arrays import Array
from vizdask.render.gpu.device import Buffer, Device
from vizdask.render.shading.lic import convolve
from vizdask.render.shading.streak_passes import DARKEN, LIGHTEN, MARGIN, SHARPNESS


def streaks_on(device: Device, x: Array, y: Array) -> Array:
    device.recycle()
    return convolve(_Passes(device), x, y)


class _Passes:
    def __init__(self, device: Device) -> None:
        self._device = device

    def load(self, image: Array) -> Buffer:
        return self._device.write(image)

    def directions(self, x: Buffer, y: Buffer) -> Buffer:
        return self._run("directions", (*((side + 1) // 2 for side in x.shape), 4), [x, y])

    def follow(self, first: Buffer, then: Buffer) -> Buffer:
        return self._run("follow", first.shape, [first, then])

    def average(
        self, image: Buffer, near: Buffer, far: Buffer, scales: tuple[float, float], shift: float
    ) -> Buffer:
        return self._run("average", image.shape, [image, near, far], MARGIN, *scales, shift)

    def sharpen(self, image: Buffer) -> Buffer:
        return self._run("sharpen", image.shape, [image], SHARPNESS)

    def to_gain(self, image: Buffer, height: int, width: int) -> Array:
        gain = self._run("to_gain", (height, width), [image], MARGIN, width, LIGHTEN, DARKEN)
        return self._device.read(gain, np.float32)

    def _run(
        self, entry: str, shape: tuple[int, ...], inputs: list[Buffer], *numbers: float
    ) -> Buffer:
        result, size = self._device.empty(shape), inputs[0].shape[:2]
        self._device.run(
            "streaks.glsl", entry, math.prod(shape), [result, *inputs], *size, *numbers
        )
        return result
