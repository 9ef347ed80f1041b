"""Sparse matrices whose rows are weighted means."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from vizdask._util import simd
from vizdask._util.arrayfile import ArrayFile, ArrayWriter
from vizdask._util.arrays import Array, offsets_of
from vizdask._util.jit import inner_kernel, kernel

_ARRAYS = ("offsets", "columns", "weights")
_AHEAD = np.uint64(12)  # entries, for whose rows the memory is asked in advance


@dataclass(frozen=True)
class SparseMatrix:
    """A row without entries gives NaN."""

    offsets: Array  # int64
    columns: Array  # int32
    weights: Array  # float32

    @classmethod
    def picking(cls, columns: Array) -> "SparseMatrix":
        ones = np.ones(len(columns), np.float32)
        return cls(np.arange(len(columns) + 1), columns.astype(np.int32), ones)

    @classmethod
    def blending(cls, ends: Array, blend: Array) -> "SparseMatrix":
        """Each row lies `blend` of the way from its first end to its second."""
        weights = np.empty((len(blend), 2), np.float32)
        weights[:, 0], weights[:, 1] = 1 - blend, blend
        return cls(
            np.arange(0, 2 * len(ends) + 1, 2), ends.astype(np.int32).ravel(), weights.ravel()
        )

    @classmethod
    def averaging(cls, rows: Array, columns: Array) -> "SparseMatrix":
        """Each row is the plain mean of the columns that are paired with it."""
        counts = np.bincount(rows)
        weights = np.repeat(1 / np.maximum(counts, 1), counts).astype(np.float32)
        order = rows.argsort(kind="stable")
        return cls(offsets_of(counts), columns[order].astype(np.int32), weights)

    @classmethod
    def stacked(cls, parts: Sequence["SparseMatrix"]) -> "SparseMatrix":
        if len(parts) == 1:
            return parts[0]
        parts = parts or [cls.picking(np.empty(0))]
        return cls(
            offsets_of(np.concatenate([np.diff(part.offsets) for part in parts])),
            np.concatenate([part.columns for part in parts]),
            np.concatenate([part.weights for part in parts]),
        )

    @classmethod
    def load(cls, file: ArrayFile, prefix: str) -> "SparseMatrix":
        return cls(*(file[f"{prefix}/{name}"] for name in _ARRAYS))

    def save(self, file: ArrayWriter, prefix: str) -> None:
        for name in _ARRAYS:
            file.add(f"{prefix}/{name}", getattr(self, name))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def apply(self, values: Array) -> Array:
        """In single precision, which is all that a picture can show."""
        with np.errstate(over="ignore", invalid="ignore"):
            values = np.ascontiguousarray(values, np.float32)
        means = np.empty((len(self), values.shape[1]), np.float32)
        apply_rows(self.offsets, self.columns, self.weights, values, means)
        return means

    def after(self, inner: "SparseMatrix", width: int) -> "SparseMatrix":
        """The product with `inner`, which has `width` columns."""
        ours = (self.offsets, self.columns, self.weights)
        theirs = (inner.offsets, inner.columns, inner.weights)
        room = count_entries(inner.offsets, self.columns)[0]
        offsets, slots = np.zeros(len(self.offsets), np.int64), np.full(width, -1, np.int32)
        columns, weights = np.empty(room, np.int32), np.empty(room, np.float32)
        _multiply(*ours, *theirs, slots, offsets, columns, weights)
        return SparseMatrix(offsets, columns[: offsets[-1]], weights[: offsets[-1]])

    def restricted(self, rows: Array) -> "SparseMatrix":
        return SparseMatrix(*_take_rows(self.offsets, self.columns, self.weights, rows))

    def renumbered(self, places: Array) -> "SparseMatrix":
        """With each column c moved to `places[c]`."""
        return replace(self, columns=looked_up(places, self.columns))


def renumber(labels: Array) -> tuple[Array, Array]:
    """The labels in use, rising, and `labels` as places among them. It needs no sorting."""
    used = np.flatnonzero(marked(int(labels.max(initial=-1)) + 1, labels))
    return used, looked_up(places_of(used), labels)


def places_of(used: Array) -> Array:
    """A table of these rising labels' places. It is not set for any other."""
    table = np.empty(used[-1] + 1 if len(used) else 0, np.int32)
    table[used] = np.arange(len(used), dtype=np.int32)
    return table


def marked(count: int, *labels: Array) -> Array:
    """A mask of these labels, of which negative ones are left out."""
    mask = np.zeros(count, bool)
    for each in labels:
        _mark(mask, np.ascontiguousarray(each, np.int32).ravel())
    return mask


def looked_up(table: Array, labels: Array) -> Array:
    """`table[labels]` as int32. NumPy would first widen the labels."""
    found, table = np.empty(labels.shape, np.int32), np.ascontiguousarray(table, np.int32)
    _look_up(table, np.ascontiguousarray(labels, np.int32).ravel(), found.ravel())
    return found


@kernel
def count_entries(offsets: Array, rows: Array) -> tuple[int, int]:
    """Of all these rows, and of the longest."""
    total = most = 0
    for place in range(len(rows)):
        row = np.uint32(rows[place])
        size = offsets[row + 1] - offsets[row]
        total, most = total + size, max(most, size)
    return total, most


@kernel
def _mark(mask: Array, labels: Array) -> None:
    for i in range(len(labels)):
        if labels[i] >= 0:
            mask[np.uint32(labels[i])] = True


@kernel
def _look_up(table: Array, labels: Array, found: Array) -> None:
    for i in range(len(labels)):
        found[i] = table[np.uint32(labels[i])]


@kernel
def _take_rows(
    offsets: Array, columns: Array, weights: Array, rows: Array
) -> tuple[Array, Array, Array]:
    starts = np.zeros(len(rows) + 1, np.int64)
    for place, row in enumerate(rows):
        starts[place + 1] = starts[place] + offsets[row + 1] - offsets[row]
    taken, their_weights = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32)
    for place, row in enumerate(rows):
        start, source = np.uint64(starts[place]), np.uint64(offsets[row])
        for i in range(np.uint64(starts[place + 1]) - start):
            taken[start + i], their_weights[start + i] = columns[source + i], weights[source + i]
    return starts, taken, their_weights


@inner_kernel
def _multiply(
    offsets: Array,
    columns: Array,
    weights: Array,
    inner_offsets: Array,
    inner_columns: Array,
    inner_weights: Array,
    slots: Array,
    starts: Array,
    new_columns: Array,
    new_weights: Array,
) -> None:
    """`slots` says where each column was put last."""
    count, one = 0, np.uint64(1)
    for row in range(len(offsets) - 1):
        first, is_known = count, True
        entry, last = np.uint64(offsets[row]), np.uint64(offsets[row + 1])
        while entry < last:
            if entry + _AHEAD < np.uint64(len(columns)):
                coming = inner_offsets[np.uint32(columns[entry + _AHEAD])]
                simd.prefetch(inner_columns, coming)
                simd.prefetch(inner_weights, coming)
            middle, weight = np.uint32(columns[entry]), weights[entry]
            inner, end = np.uint64(inner_offsets[middle]), np.uint64(inner_offsets[middle + 1])
            is_known &= bool(end > inner)
            while inner < end:
                column = np.uint32(inner_columns[inner])
                if slots[column] >= first:
                    new_weights[np.uint32(slots[column])] += weight * inner_weights[inner]
                else:
                    slot, slots[column], count = np.uint64(count), count, count + 1
                    new_columns[slot], new_weights[slot] = column, weight * inner_weights[inner]
                inner += one
            entry += one
        while not is_known and count > first:
            count -= 1
            slots[new_columns[count]] = -1
        starts[row + 1] = count


@inner_kernel
def apply_rows(offsets: Array, columns: Array, weights: Array, values: Array, means: Array) -> None:
    # Unsigned indices spare the wrap-around checks, and a range would be unrolled for far longer
    # rows. Summing differences keeps a uniform field exactly uniform.
    one, width = np.uint64(1), values.shape[1]
    for row in range(len(means)):
        start, end = np.uint64(offsets[row]), np.uint64(offsets[row + 1])
        if end == start:
            for component in range(width):
                means[row, component] = np.nan
            continue
        first, entry = np.uint32(columns[start]), start + one
        if width == 3:
            a, b, c = values[first, 0], values[first, 1], values[first, 2]
            x = y = z = np.float32(0)
            while entry < end:
                column, weight = np.uint32(columns[entry]), weights[entry]
                x += weight * (values[column, 0] - a)
                y += weight * (values[column, 1] - b)
                z += weight * (values[column, 2] - c)
                entry += one
            means[row, 0], means[row, 1], means[row, 2] = a + x, b + y, c + z
            continue
        for component in range(width):
            a, x, entry = values[first, component], np.float32(0), start + one
            while entry < end:
                x += weights[entry] * (values[np.uint32(columns[entry]), component] - a)
                entry += one
            means[row, component] = a + x
