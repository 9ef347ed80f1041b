"""Fixed linear maps from a field's cells and boundary faces to the values that a view needs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from vizdask._util.arrayfile import ArrayFile, ArrayWriter
from vizdask._util.arrays import Array, offsets_of
from vizdask._util.jit import kernel
from vizdask.mesh.piece import Association, CellSelection, Patch

_PROBE_ARRAYS = ("cells", "faces", "owners", "normals")
_MIX_ARRAYS = ("offsets", "columns", "weights")


@dataclass(frozen=True)
class SparseMatrix:
    """A sparse matrix whose rows are weighted means."""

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

    def apply(self, values: Array) -> Array:
        mixed = np.empty((len(self.offsets) - 1, values.shape[1]), np.float32)
        _mix(self.offsets, self.columns, self.weights, values, mixed)
        return mixed

    def restricted(self, rows: Array) -> "SparseMatrix":
        counts = self.offsets[rows + 1] - self.offsets[rows]
        offsets = offsets_of(counts)
        entries = np.arange(offsets[-1]) + np.repeat(self.offsets[rows] - offsets[:-1], counts)
        return SparseMatrix(offsets, self.columns[entries], self.weights[entries])


@dataclass(frozen=True)
class Stencil:
    """The selections' values, joined in order, pass through each mix in turn."""

    selections: tuple[CellSelection, ...]
    mixes: tuple[SparseMatrix, ...]

    def apply(self, probed: Sequence[Array]) -> Array:
        values = probed[0] if len(probed) == 1 else np.concatenate(probed)
        for mix in self.mixes:
            values = mix.apply(values)
        return values

    def then(self, mix: SparseMatrix) -> "Stencil":
        return Stencil(self.selections, (*self.mixes, mix))

    def restricted(self, rows: Array) -> "Stencil":
        """Only these rows, and only the cells, faces and pieces that they depend on."""
        mixes: list[SparseMatrix] = []
        for mix in reversed(self.mixes):
            mix = mix.restricted(rows)
            rows, columns = renumber(mix.columns)
            mixes.insert(0, replace(mix, columns=columns))
        starts = offsets_of(np.array([len(selection) for selection in self.selections]))
        kept = np.zeros(starts[-1], bool)
        kept[rows] = True
        parts = np.split(kept, starts[1:-1])
        selections = [
            _narrowed(p, k) for p, k in zip(self.selections, parts, strict=True) if k.any()
        ]
        places = (np.cumsum(kept, dtype=np.int32) - 1)[rows]
        mixes[0] = replace(mixes[0], columns=places[mixes[0].columns])
        return Stencil(tuple(selections), tuple(mixes))

    def save(self, file: ArrayWriter, name: Association) -> None:
        selections = [
            (selection.piece, selection.cell_count, [vars(p) for p in selection.patches if p.size])
            for selection in self.selections
        ]
        file.meta[name] = {"mixes": len(self.mixes), "selections": selections}
        for selection in self.selections:
            for key in _PROBE_ARRAYS:
                file.add(f"{name}/selection/{selection.piece}/{key}", getattr(selection, key))
        for index, mix in enumerate(self.mixes):
            for key in _MIX_ARRAYS:
                file.add(f"{name}/mix/{index}/{key}", getattr(mix, key))

    @classmethod
    def load(cls, file: ArrayFile, name: Association) -> "Stencil":
        selections = [
            CellSelection(
                piece,
                cell_count,
                tuple(Patch(**patch | {"groups": tuple(patch["groups"])}) for patch in patches),
                *(file[f"{name}/selection/{piece}/{key}"] for key in _PROBE_ARRAYS),
            )
            for piece, cell_count, patches in file.meta[name]["selections"]
        ]
        mixes = [
            SparseMatrix(*(file[f"{name}/mix/{index}/{key}"] for key in _MIX_ARRAYS))
            for index in range(file.meta[name]["mixes"])
        ]
        return cls(tuple(selections), tuple(mixes))


def renumber(labels: Array) -> tuple[Array, Array]:
    """The labels in use, rising, and `labels` as places among them. It needs no sorting."""
    used = np.zeros(int(labels.max(initial=-1)) + 1, bool)
    used[labels] = True
    return np.flatnonzero(used), (np.cumsum(used, dtype=np.int32) - 1).take(labels)


def _narrowed(selection: CellSelection, kept: Array) -> CellSelection:
    """The selection with only the rows in `kept`, to which the kept faces' cells are added."""
    cells, faces = kept[: len(selection.cells)], kept[len(selection.cells) :]
    cells[selection.owners[faces]] = True
    return replace(
        selection,
        cells=selection.cells[cells],
        faces=selection.faces[faces],
        owners=(np.cumsum(cells) - 1)[selection.owners[faces]],
        normals=selection.normals[faces],
    )


@kernel
def _mix(offsets: Array, columns: Array, weights: Array, values: Array, mixed: Array) -> None:
    # Unsigned indices spare the wrap-around checks. Summing differences keeps a uniform field
    # exactly uniform.
    one, width = np.uint64(1), values.shape[1]
    for row in range(len(mixed)):
        start, end = np.uint64(offsets[row]), np.uint64(offsets[row + 1])
        if end == start:
            mixed[row] = np.nan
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
            mixed[row, 0], mixed[row, 1], mixed[row, 2] = a + x, b + y, c + z
            continue
        for component in range(width):
            a, x = values[first, component], np.float32(0)
            for entry in range(start + one, end):
                x += weights[entry] * (values[np.uint32(columns[entry]), component] - a)
            mixed[row, component] = a + x
