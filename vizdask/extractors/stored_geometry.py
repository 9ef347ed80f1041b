"""Reading geometry back, from the files of all its groups of pieces.

A field's stored values follow the selections of a layer's parts, ordered by the piece that each
selects from and then by the part. So tasks that each read some pieces can write them in turn.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from vizdask._util.arrayfile import ArrayFile
from vizdask._util.arrays import Array, offsets_of
from vizdask._util.files import fingerprint
from vizdask.mesh.hull import outermost
from vizdask.mesh.piece import Association, CellSelection
from vizdask.mesh.polygons import Polygons, unit
from vizdask.mesh.seams import weld
from vizdask.mesh.sparse import SparseMatrix, renumber
from vizdask.mesh.stencil import load_selections

Cull = Callable[[Polygons], Array]  # which of a part's polygons to keep


@dataclass(frozen=True)
class Layer:
    """Its rows are its parts' corners, or their polygons if it is not smooth."""

    parts: Sequence[tuple[ArrayFile, dict[str, Any]]]
    smooth: bool
    quantum: float

    @property
    def polygon_count(self) -> int:
        return sum(entry["polygons"] for _, entry in self.parts)

    @cached_property
    def _first_rows(self) -> Array:
        return offsets_of(np.array([entry["rows"] for _, entry in self.parts], int))

    @property
    def row_count(self) -> int:
        return int(self._first_rows[-1])

    def corners(self) -> Iterator[Array]:
        return (file[f"{entry['prefix']}/corners"] for file, entry in self.parts)

    def sums(self) -> Iterator[Array]:
        return (file[f"{entry['prefix']}/sums"] for file, entry in self.parts)

    def hull(self) -> Array:
        """A few corners that span the others."""
        found = [np.empty((0, 3))]
        for file, entry in self.parts:
            name = f"{entry['prefix']}/hull"  # which older stores lack
            found.append(file[name] if name in file else file[f"{entry['prefix']}/corners"])
        return outermost(np.concatenate([*map(outermost, found)]))

    def polygons(
        self, cull: Cull | None = None, numbers: range | None = None
    ) -> tuple[Polygons, Array]:
        """Of all parts or some, joined so that lighting shows no seam; and their rising rows."""
        whole, rows, seam = self._unwelded(
            cull, range(len(self.parts)) if numbers is None else numbers
        )
        if not len(seam):
            return whole, rows
        remaining, places = weld(whole.corners, seam[:, 0], self.quantum, seam[:, 1])
        return whole.welded(remaining, places), rows[remaining] if self.smooth else rows

    def normals(self, rows: Array) -> Array:
        """At these rising rows."""
        ends = self._first_rows.searchsorted(rows[[0, -1]], "right")
        whole, own, seam = self._unwelded(None, range(ends[0] - 1, ends[1]))
        _, places = weld(whole.corners, seam[:, 0], self.quantum, seam[:, 1])
        at_corners, of_polygons = whole.areas()
        if not self.smooth:
            return unit(of_polygons[rows - own[0]])
        sums = np.column_stack([np.bincount(places, column) for column in at_corners.T])
        return unit(sums[places[rows - own[0]]])

    def _unwelded(self, cull: Cull | None, numbers: range) -> tuple[Polygons, Array, Array]:
        parts, rows, seams, count = [], [np.empty(0, int)], [np.empty((0, 2), np.int32)], 0
        for number in numbers:
            file, entry = self.parts[number]
            part = Polygons.load(file, entry["prefix"])
            seam, own = file[f"{entry['prefix']}/seam"], np.arange(entry["rows"])
            if cull and not (kept := cull(part)).all():
                places = np.full(len(part.corners), -1, np.int32)
                part, corners, polygons = part.restricted(kept[part.hubs])
                own, places[corners] = corners if self.smooth else polygons, range(len(corners))
                seam[:, 0] = places[seam[:, 0]]
                seam = seam[seam[:, 0] >= 0]
            parts.append(part)
            rows.append(own + self._first_rows[number])
            seams.append(seam + np.array([count, 0], np.int32))
            count += len(part.corners)
        seam = np.concatenate(seams if len(parts) > 1 else seams[:1])
        return Polygons.join(parts), np.concatenate(rows), seam

    def matrix(self, association: Association, rows: Array) -> tuple[SparseMatrix, Array]:
        """The map to these rising rows, and the places of the stored values that it takes."""
        starts, matrices = self._starts(association), []
        ends = rows.searchsorted(self._first_rows)
        for number, (file, entry) in enumerate(self.parts):
            if len(own := rows[ends[number] : ends[number + 1]] - self._first_rows[number]):
                matrix = SparseMatrix.load(file, f"{entry['prefix']}/{association}")
                matrix = matrix.restricted(own) if len(own) < len(matrix) else matrix
                if len(self.parts) > 1 or len(starts[number]) > 1:
                    spans = [np.arange(*span, dtype=np.int32) for span in starts[number]]
                    matrix = matrix.renumbered(np.concatenate([np.empty(0, np.int32), *spans]))
                matrices.append(matrix)
        matrix = SparseMatrix.stacked(matrices)
        del matrices
        places, columns = renumber(matrix.columns)
        return replace(matrix, columns=columns), places

    def selections(
        self, association: Association, pieces: range
    ) -> list[tuple[CellSelection, int]]:
        """Those in some pieces, in the stored order, each with the rows to skip at its start."""
        found = []
        for file, entry in self.parts:
            table = entry[association]["selections"]
            if any(row[0] in pieces for row in table):
                loaded = load_selections(file, f"{entry['prefix']}/{association}", table)
                pairs = zip(loaded, entry[association]["skipped"], strict=True)
                found += [pair for pair in pairs if pair[0].piece in pieces]
        return sorted(found, key=lambda pair: pair[0].piece)

    def _starts(self, association: Association) -> list[list[tuple[int, int]]]:
        """For each part, where the values of each of its selections start and end."""
        sizes = [
            (piece, number, cells + faces - skipped)
            for number, (_, entry) in enumerate(self.parts)
            for (piece, cells, faces, *_), skipped in zip(*entry[association].values(), strict=True)
        ]
        spans, start = [list[tuple[int, int]]() for _ in self.parts], 0
        for _, number, size in sorted(sizes, key=lambda each: each[0]):
            spans[number].append((start, start + size))
            start += size
        return spans


class StoredGeometry:
    def __init__(self, files: Sequence[ArrayFile], name: str) -> None:
        """Raises `InputError` if a part of it could not be made."""
        for file in files:
            file.check(name)
        entries = [file.meta["geometries"][name] for file in files]
        self.mesh: str = entries[0]["mesh"]  # its digest
        self.digest: str = entries[0]["digest"]  # equal if the geometry is, whatever its name
        self.piece_count: int = entries[0]["piece_count"]
        self.cell_count: int = entries[0].get("cells", 0)  # only volumes need it
        self.mesh_bounds = np.array(entries[0]["bounds"])
        self.quantum: float = entries[0]["quantum"]
        self.smooth, self._parts = files[0].meta["smooth"], dict[int, list[Any]]()
        for file, entry in zip(files, entries, strict=True):
            for part in file.meta["parts"][entry["digest"]]:
                self._parts.setdefault(part["layer"], []).append((file, part))

    @property
    def layers(self) -> list[int]:
        """Those that are not empty."""
        return sorted(self._parts)

    def is_flat_along(self, normal: Array) -> bool:
        """Whether it is lines in a plane or axisymmetric mesh that has this unit normal."""
        across = [entry.get("across") for parts in self._parts.values() for _, entry in parts]
        return all(each and np.linalg.norm(np.dot(each, normal)) > 0.999 for each in across)

    def selected(self, association: Association) -> set[int]:
        """The pieces from which it takes values."""
        entries = (entry for number in self.layers for _, entry in self.layer(number).parts)
        return {row[0] for entry in entries for row in entry[association]["selections"]}

    def signature(self, association: Association) -> str:
        """Of the cells that it selects, so that no values are taken for another geometry's."""
        return fingerprint(
            [
                [entry["piece"], file.checksum(f"{entry['prefix']}/{association}/{name}")]
                for number in self.layers
                for file, entry in self.layer(number).parts
                for name in ("cells", "faces")
            ]
        )

    @cached_property
    def rows(self) -> str:
        """A digest of the places that its values stand for, whichever version compiled it."""
        parts = (part for number in self.layers for part in self.layer(number).parts)
        corners = [file.checksum(f"{entry['prefix']}/corners") for file, entry in parts]
        return fingerprint(self.signature("cell"), self.signature("point"), corners)

    def layer(self, number: int) -> Layer:
        parts = self._parts.get(number, [])
        least = min((entry["fallback"] for _, entry in parts), default=0)
        chosen = [(file, entry) for file, entry in parts if entry["fallback"] == least]
        return Layer(chosen, self.smooth, self.quantum)
