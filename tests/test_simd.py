"""Vectors in kernels give what NumPy gives."""

import numba
import numpy as np
from numpy.testing import assert_array_equal

from vizdask._util import simd


@numba.njit
def each_instruction(reals, whole, table, out, out_whole):
    a, b, n = simd.load(reals, 1, 8), simd.load(reals, 9, 8), simd.load(whole, 0, 8)
    total = 2 * a - b / a
    total += simd.sqrt(abs(b)) * simd.full(reals[0], 8)
    simd.store(out, 0, total)
    simd.store(out, 8, simd.where((a < b) | (a != a), b, 0))
    simd.store(out, 16, simd.gather(table, n & 3) + simd.astype(n, np.float32))
    simd.store(out, 24, simd.shuffle(a, b, (9, 0, 15, 3)) + simd.of((b[0], b[1], b[2], b[3])))
    octets = simd.reinterpret(n, np.uint8) - 7
    simd.store(
        out_whole, 0, simd.reinterpret(octets, np.int32) >> 3 ^ simd.astype(b, np.int32) << 1
    )
    return simd.bits(n >= 0), simd.lowest_bit(simd.bits(a > b) << 5)


def test_each_instruction():
    random = np.random.default_rng(0)
    reals, table = (random.normal(0, 9, count).astype(np.float32) for count in (17, 4))
    reals[3], whole = np.nan, random.integers(-(2**31), 2**31, 8, np.int32)
    out, out_whole = np.zeros(28, np.float32), np.zeros(8, np.int32)
    signs, first = each_instruction(reals, whole, table, out, out_whole)
    a, b = reals[1:9], reals[9:]
    assert_array_equal(out[:8], 2 * a - b / a + np.sqrt(abs(b)) * reals[0])
    assert_array_equal(out[8:16], np.where((a < b) | np.isnan(a), b, 0))
    assert_array_equal(out[16:24], table[whole & 3] + whole.astype(np.float32))
    assert_array_equal(out[24:], np.append(a, b)[[9, 0, 15, 3]] + b[:4])
    octets = whole.view(np.uint8) - np.uint8(7)
    assert_array_equal(out_whole, octets.view(np.int32) >> 3 ^ b.astype(np.int32) << 1)
    assert (signs, first) == ((whole >= 0) @ 2 ** np.arange(8), 5 + np.argmax(a > b))


@numba.njit
def across_lanes(table, rows, out):
    places, first = simd.load(rows, 0, 8), simd.load(table, 0, 8)
    simd.store(out, 0, simd.permute(first, places))
    return simd.bit_count(simd.bits(first > 0))


def test_instructions_across_lanes():
    random = np.random.default_rng(1)
    table, rows = random.normal(size=8).astype(np.float32), random.integers(0, 8, 8, np.int32)
    out = np.zeros(8, np.float32)
    assert across_lanes(table, rows, out) == (table > 0).sum()
    assert_array_equal(out, table[rows])
