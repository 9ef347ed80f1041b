"""Sparse matrices whose rows are weighted means."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from vizdask._util.arrayfile import ArrayFile, ArrayWriter
from vizdask._util.arrays import Array, offsets_of
from vizdask._util.jit import kernel

_ARRAYS = ("offsets", "columns", "weights")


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
        weights = np.stack([1 - blend, blend], axis=1).astype(np.float32)
        return cls(2 * np.arange(len(ends) + 1), ends.astype(np.int32).ravel(), weights.ravel())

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
        _apply(self.offsets, self.columns, self.weights, values, means)
        return means

    def after(self, inner: "SparseMatrix", width: int) -> "SparseMatrix":
        """The product with `inner`, which has `width` columns."""
        ours = (self.offsets, self.columns, self.weights)
        theirs = (inner.offsets, inner.columns, inner.weights)
        return SparseMatrix(*_multiply(*ours, *theirs, width))

    def restricted(self, rows: Array) -> "SparseMatrix":
        return SparseMatrix(*_take_rows(self.offsets, self.columns, self.weights, rows))

    def renumbered(self, places: Array) -> "SparseMatrix":
        """With each column c moved to `places[c]`."""
        return replace(self, columns=places.astype(np.int32, copy=False).take(self.columns))


def renumber(labels: Array) -> tuple[Array, Array]:
    """The labels in use, rising, and `labels` as places among them. It needs no sorting."""
    used, places = _renumber(labels.ravel(), int(labels.max(initial=-1)) + 1)
    return used, places.reshape(labels.shape)


@kernel
def _renumber(labels: Array, limit: int) -> tuple[Array, Array]:
    table, places = np.zeros(limit, np.int32), np.empty(len(labels), np.int32)
    for label in labels:
        table[label] = 1
    used, count = np.empty(min(limit, len(labels)) + 1, np.int64), 0
    for label in range(limit):
        used[count], table[label], count = label, count, count + table[label]
    for i in range(len(labels)):
        places[i] = table[labels[i]]
    return used[:count].copy(), places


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


@kernel
def _multiply(
    offsets: Array,
    columns: Array,
    weights: Array,
    inner_offsets: Array,
    inner_columns: Array,
    inner_weights: Array,
    width: int,
) -> tuple[Array, Array, Array]:
    room = count = 0
    for middle in columns:
        room += inner_offsets[middle + 1] - inner_offsets[middle]
    starts, place = np.zeros(len(offsets), np.int64), np.full(width, -1, np.int32)
    new_columns, new_weights = np.empty(room, np.int32), np.empty(room, np.float32)
    for row in range(len(offsets) - 1):
        first, is_known = count, True
        for entry in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            middle = columns[entry]
            start, end = np.uint64(inner_offsets[middle]), np.uint64(inner_offsets[middle + 1])
            is_known &= bool(end > start)
            for inner in range(start, end):
                column = np.uint32(inner_columns[inner])
                weight = weights[entry] * inner_weights[inner]
                if place[column] >= first:
                    new_weights[np.uint32(place[column])] += weight
                else:
                    new_columns[count], new_weights[count], place[column] = column, weight, count
                    count += 1
        while not is_known and count > first:
            count -= 1
            place[new_columns[count]] = -1
        starts[row + 1] = count
    return starts, new_columns[:count], new_weights[:count]


@kernel
def _apply(offsets: Array, columns: Array, weights: Array, values: Array, means: Array) -> None:
    # Unsigned indices spare the wrap-around checks. Summing differences keeps a uniform field
    # exactly uniform.
    one, width = np.uint64(1), values.shape[1]
    for row in range(len(means)):
        start, end = np.uint64(offsets[row]), np.uint64(offsets[row + 1])
        if end == start:
            means[row] = np.nan
            continue
        first = np.uint32(columns[start])
        if width == 3:
            a, b, c = values[first, 0], values[first, 1], values[first, 2]
            x = y = z = np.float32(0)
            for entry in range(start + one, end):
                column, weight = np.uint32(columns[entry]), weights[entry]
                x += weight * (values[column, 0] - a)
                y += weight * (values[column, 1] - b)
                z += weight * (values[column, 2] - c)
            means[row, 0], means[row, 1], means[row, 2] = a + x, b + y, c + z
            continue
        for component in range(width):
            a, x = values[first, component], np.float32(0)
            for entry in range(start + one, end):
                x += weights[entry] * (values[np.uint32(columns[entry]), component] - a)
            means[row, component] = a + x
