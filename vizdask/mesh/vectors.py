"""Arithmetic on single vectors inside kernels. They are tuples, which stay in registers."""

from typing import TypeVar

import numpy as np

from vizdask._util.arrays import Array
from vizdask._util.jit import kernel
from vizdask._util.simd import Lanes

Vector = tuple[float, float, float]
Number = TypeVar("Number", float, Lanes)  # lanes hold several vectors side by side
Triple = tuple[Number, Number, Number]


@kernel
def cross(a: Triple[Number], b: Triple[Number]) -> Triple[Number]:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@kernel
def dot(a: Triple[Number], b: Triple[Number]) -> Number:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def plus(a: Triple[Number], factor: Number, b: Triple[Number]) -> Triple[Number]:
    return a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]


@kernel
def triple(table: Array, number: int) -> Vector:
    return np.float64(table[number, 0]), np.float64(table[number, 1]), np.float64(table[number, 2])


@kernel
def scaled(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor
