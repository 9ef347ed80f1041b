"""What is known of every piece of a mesh without loading it: its bounds, patches and borders."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from vizdask._util.arrayfile import ArrayFile, ArrayWriter
from vizdask._util.arrays import Array
from vizdask._util.files import fingerprint
from vizdask.mesh.piece import Association, CellSelection, Mesh
from vizdask.mesh.planes import bounds_of
from vizdask.mesh.seams import Border, quantum_of
from vizdask.mesh.stencil import load_selections, save_selections
from vizdask.mesh.topology import selection_of

BorderKind = Literal["cells", "patches"]


def index_piece(
    file: ArrayWriter, prefix: str, mesh: Mesh, piece: int, piece_count: int
) -> dict[str, Any]:
    """Stores its arrays, and returns its entry for the file's index."""
    entry: dict[str, Any] = {
        "bounds": bounds_of(mesh.points).tolist(),
        "patches": sorted({p.name for p in mesh.patches if p.size and p.kind != "seam"}),
        "points": len(mesh.points),
        "is_solid": len(mesh.solid().owner) > 0,
        "part": mesh.part,
        "region": mesh.region,
    }
    faces = mesh.faces_of([patch for patch in mesh.patches if patch.kind == "boundary"])
    whole, _ = selection_of(mesh, piece, np.arange(mesh.cell_count), faces)
    entry["span"] = [int(whole.cells[0]) if mesh.cell_count else 0, mesh.cell_count]
    entry["whole"] = save_selections(file, f"{prefix}/whole", [replace(whole, cells=faces[:0])])
    labels = mesh.file_points(np.arange(len(mesh.points)))
    if len(labels) and labels[-1] != len(labels) - 1:
        file.add(f"{prefix}/points", labels.astype(np.int32))
    if piece_count > 1:
        entry["cells border"] = Border.of_cells(mesh, piece).save(file, f"{prefix}/cells")
        entry["patches border"] = Border.of_patches(mesh, piece).save(file, f"{prefix}/patches")
    return entry


class MeshIndex:
    """One version of a mesh, from the files of all its groups of pieces."""

    def __init__(self, files: Sequence[ArrayFile], version: str) -> None:
        """Raises `InputError` if a piece could not be read."""
        self._places: list[tuple[ArrayFile, str]] = []
        for file in files:
            file.check(version)
            self._places += [(file, prefix) for prefix in file.meta["meshes"][version]]
        self._entries = [file.meta["pieces"][prefix] for file, prefix in self._places]
        self.digest = fingerprint([prefix for _, prefix in self._places])
        self.piece_bounds = np.array([entry["bounds"] for entry in self._entries])
        self.bounds = np.array([self.piece_bounds[:, 0].min(0), self.piece_bounds[:, 1].max(0)])
        self.quantum = quantum_of(self.bounds)
        self.has_solid_cells = any(entry["is_solid"] for entry in self._entries)
        regions = [entry.get("region", "") for entry in self._entries]
        self._regions = np.unique(regions, return_inverse=True)[1]

    def __len__(self) -> int:
        return len(self._places)

    def patches(self, piece: int) -> list[str]:
        """Those that have faces in it."""
        return list(self._entries[piece]["patches"])

    def part(self, piece: int) -> str:
        """Its region or block, as `Source.parts` names it."""
        return str(self._entries[piece].get("part", ""))

    def seam_groups(self, piece: int, groups: Array) -> Array:
        """Its groups of a shape's corners, numbered so that no other region has the same."""
        return np.asarray(groups * (self._regions.max() + 1) + self._regions[piece])

    def neighbours(self, piece: int, bounds: Array | None = None) -> list[int]:
        """The other pieces of its region that may touch it, or this box."""
        low, high = self.piece_bounds[piece] if bounds is None else bounds
        lows, highs = self.piece_bounds[:, 0], self.piece_bounds[:, 1]
        near = ((lows <= high + self.quantum) & (highs >= low - self.quantum)).all(axis=1)
        near &= self._regions == self._regions[piece]
        return [other for other in np.flatnonzero(near).tolist() if other != piece]

    def border(self, piece: int, kind: BorderKind) -> Border:
        file, prefix = self._places[piece]
        return Border.load(file, f"{prefix}/{kind}", self._entries[piece][f"{kind} border"])

    def border_selection(self, piece: int) -> CellSelection:
        file, prefix = self._places[piece]
        return load_selections(file, f"{prefix}/cells", self._entries[piece]["cells border"])[0]

    @property
    def largest_border(self) -> int:
        """In cells and faces."""
        tables = (entry["cells border"][0] for entry in self._entries if len(self) > 1)
        return max((table[1] + table[2] for table in tables), default=0)

    def whole(self, piece: int, association: Association) -> CellSelection:
        """All its cells and boundary faces, or all its points."""
        (file, prefix), entry = self._places[piece], self._entries[piece]
        if association == "point":
            name = f"{prefix}/points"
            labels = file[name] if name in file else np.arange(entry["points"])
            return CellSelection.of_points(piece, labels)
        (selection,) = load_selections(file, f"{prefix}/whole", entry["whole"])
        first, count = entry["span"]
        return replace(selection, cells=np.arange(first, first + count, dtype=np.int32))
