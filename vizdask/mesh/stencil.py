"""Fixed linear maps from a field's cells and boundary faces to the values on a shape."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from vizdask._util.arrayfile import ArrayFile, ArrayWriter
from vizdask._util.arrays import Array, offsets_of
from vizdask.mesh.piece import CellSelection, Crossing, Patch
from vizdask.mesh.sparse import SparseMatrix, marked, places_of
from vizdask.mesh.transforms import Transform

_ARRAYS = {"cells": np.int32, "faces": np.int32, "owners": np.int32, "normals": np.float32}


@dataclass(frozen=True)
class Stencil:
    """The matrix takes the selections' values, joined in order."""

    selections: tuple[CellSelection, ...]
    matrix: SparseMatrix

    @property
    def width(self) -> int:
        return sum(map(len, self.selections))

    def then(self, matrix: SparseMatrix) -> "Stencil":
        """Followed by another matrix, with only the cells and faces that still count."""
        product = matrix.after(self.matrix, self.width)
        kept = marked(self.width, product.columns)
        parts = np.split(kept, offsets_of(np.array([len(s) for s in self.selections], int))[1:-1])
        selections = [
            narrowed(s, k) for s, k in zip(self.selections, parts, strict=True) if k.any()
        ]
        return Stencil(tuple(selections), product.renumbered(places_of(np.flatnonzero(kept))))


def narrowed(selection: CellSelection, kept: Array) -> CellSelection:
    """Only the rows in the mask `kept`, to which it adds the kept faces' cells."""
    cells, faces = kept[: len(selection.cells)], kept[len(selection.cells) :]
    owners = selection.owners[faces]
    cells[owners] = True
    places = np.flatnonzero(cells)
    return replace(
        selection,
        cells=selection.cells.take(places),
        faces=selection.faces[faces],
        owners=places.searchsorted(owners),
        normals=selection.normals[faces],
    )


def save_selections(
    file: ArrayWriter, prefix: str, selections: Sequence[CellSelection]
) -> list[Any]:
    """Returns their table, for the file's index: each one's piece, cells, faces and the rest."""
    for name, dtype in _ARRAYS.items() if selections else ():
        joined = np.concatenate([getattr(selection, name) for selection in selections])
        if len(joined):
            file.add(f"{prefix}/{name}", joined.astype(dtype, copy=False))
    return [
        [s.piece, len(s.cells), len(s.faces), s.cell_count, _patches_in_use(s)]
        + [[c.near, c.far, c.piece, c.motion.rows, c.motion.shift] for c in s.crossings]
        for s in selections
    ]


def load_selections(file: ArrayFile, prefix: str, table: Sequence[Any]) -> list[CellSelection]:
    arrays = {name: np.empty(0, dtype) for name, dtype in _ARRAYS.items()}
    arrays |= {name: file[f"{prefix}/{name}"] for name in _ARRAYS if f"{prefix}/{name}" in file}
    cells, faces, owners, normals = arrays.values()
    selections, cell, face = [], 0, 0
    for piece, cell_rows, face_rows, cell_count, patches, *crossings in table:
        own_cells, own_faces = slice(cell, cell + cell_rows), slice(face, face + face_rows)
        selections.append(
            CellSelection(
                piece,
                cell_count,
                tuple(
                    Patch(name, kind, tuple(groups), *span) for name, kind, groups, *span in patches
                ),
                cells[own_cells],
                faces[own_faces],
                owners[own_faces],
                normals[own_faces].reshape(-1, 3),
                tuple(
                    Crossing(near, far, holder, Transform(tuple(rows), tuple(shift)))
                    for near, far, holder, rows, shift in crossings
                ),
            )
        )
        cell, face = own_cells.stop, own_faces.stop
    return selections


def _patches_in_use(selection: CellSelection) -> list[Any]:
    patches = selection.patches if len(selection.faces) else ()
    return [
        [p.name, p.kind, p.groups, int(p.start), int(p.size)]
        for p in patches
        if len(selection.faces[selection.faces_in(p)])
    ]
