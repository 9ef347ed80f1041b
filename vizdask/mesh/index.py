"""What is known of every piece of a mesh without loading it: its bounds, patches and borders."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np

from vizdask._util.arrayfile import ArrayFile, ArrayWriter
from vizdask._util.arrays import Array
from vizdask._util.files import fingerprint
from vizdask._util.threads import SharedCache
from vizdask.mesh import cyclics
from vizdask.mesh.cyclics import Half, Points, Twins
from vizdask.mesh.interfaces import Interface, interfaces
from vizdask.mesh.piece import Association, CellSelection, Crossing, Crossings, Mesh
from vizdask.mesh.planes import bounds_of
from vizdask.mesh.seams import Border, SharedPoints, quantum_of
from vizdask.mesh.stencil import load_selections, save_selections
from vizdask.mesh.thin_walls import WallSeams, joined_sides, wall_points, with_split_points
from vizdask.mesh.topology import Surroundings, selection_of

BorderKind = Literal["cells", "patches"]

_SPREAD = 1_000_003  # groups are stored in 32 bits, so sides are hashed into them
_PIECES_KEPT = 32  # one, and those around it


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
    if piece_count > 1 or len(mesh.border_points()):
        entry |= _index_border(file, prefix, with_split_points(mesh), piece)
    return entry


def _index_border(file: ArrayWriter, prefix: str, mesh: Mesh, piece: int) -> dict[str, Any]:
    border, is_on_wall = mesh.border_points(), wall_points(mesh)
    file.add(f"{prefix}/on wall", is_on_wall[border])
    for name, array in WallSeams.of(mesh, border, is_on_wall)._asdict().items():
        file.add(f"{prefix}/wall seams/{name}", array)
    of_patches, labels = Border.of_patches(mesh, piece)
    rows = np.full(len(mesh.points), -1, np.int32)
    rows[border] = np.arange(len(border))
    file.add(f"{prefix}/patches/border rows", rows[labels])
    return {
        "cells border": Border.of_cells(mesh, piece).save(file, f"{prefix}/cells"),
        "patches border": of_patches.save(file, f"{prefix}/patches"),
        "cyclics": cyclics.save_halves(file, f"{prefix}/cyclics", mesh, border),
    }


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
        self.cell_count = sum(entry["span"][1] for entry in self._entries)
        self.has_solid_cells = any(entry["is_solid"] for entry in self._entries)
        regions = [entry.get("region", "") for entry in self._entries]
        self._regions = np.unique(regions, return_inverse=True)[1]
        self._halves = [
            half
            for piece, entry in enumerate(self._entries)
            for half in cyclics.load_halves(piece, regions[piece], entry.get("cyclics", ()))
        ]
        self._crossings, self.unmatched_cyclics = cyclics.find_crossings(self._halves)
        self._wall_seams = SharedCache[WallSeams](8 * _PIECES_KEPT)
        self._sides = SharedCache[Array](2 * _PIECES_KEPT)
        self._interfaces = SharedCache[list[Interface]](8 * _PIECES_KEPT)
        self._twins = SharedCache[Twins](3 * _PIECES_KEPT)
        self._border_selections = SharedCache[list[CellSelection]](2 * _PIECES_KEPT)
        self._images_around = SharedCache[list[CellSelection]](1)

    def __len__(self) -> int:
        return len(self._places)

    def patches(self, piece: int) -> list[str]:
        """Those that have faces in it."""
        return list(self._entries[piece]["patches"])

    def part(self, piece: int) -> str:
        """Its region or block, as `Source.parts` names it."""
        return str(self._entries[piece].get("part", ""))

    def seam_groups(self, piece: int, groups: Array, sides: Array) -> Array:
        """Its groups of a shape's corners, apart from those of other regions and other sides."""
        own = groups * (self._regions.max() + 1) + self._regions[piece]
        return np.asarray((own + sides * _SPREAD) % 2**31)

    def neighbours(self, piece: int) -> list[int]:
        """The other pieces of its region that may touch it."""
        return [
            other for other in self.pieces_in(self.piece_bounds[piece], piece) if other != piece
        ]

    def pieces_in(self, bounds: Array, piece: int) -> list[int]:
        """Those of this piece's region that may touch a box."""
        (low, high), lows, highs = bounds, self.piece_bounds[:, 0], self.piece_bounds[:, 1]
        near = ((lows <= high + self.quantum) & (highs >= low - self.quantum)).all(axis=1)
        return list(np.flatnonzero(near & (self._regions == self._regions[piece])).tolist())

    def border(self, piece: int, kind: BorderKind) -> Border:
        file, prefix = self._places[piece]
        return Border.load(file, f"{prefix}/{kind}", self._entries[piece][f"{kind} border"])

    def interfaces(self, piece: int) -> list[Interface]:
        """Its faces that lie against another piece's, or against a sheet of its own."""

        def find() -> list[Interface]:
            own = self.border(piece, "patches")
            others = (self.border(other, "patches") for other in self.neighbours(piece))
            sheets = (f for f in interfaces(own, [own], self.quantum) if f[0].kind == "sheet")
            return [*sheets, *interfaces(own, others, self.quantum)]

        return self._interfaces.get(piece, find)

    def sides(self, piece: int) -> Array:
        """For its border's points. Two that coincide are one point if they have the same side."""
        return self._sides.get(piece, lambda: self._find_sides(piece))

    def sides_of_patches(self, piece: int) -> Array:
        """Likewise for the corners of its border of patches."""
        return np.append(self.sides(piece), 0)[self._array(piece, "patches/border rows")]

    def part_of(self, border: Border, rows: Array, crossings: Crossings) -> list[Surroundings]:
        """As `Border.part`, and seen beyond some cyclic patches. The list is empty if it is."""
        selection = border.around.selection
        for crossing in (crossing for crossing in crossings if crossing.is_in_place):
            # A fan's jump varies from face to face, so it is known only in those faces' cells.
            halves = (half.cyclic for half, _ in self._joined([selection.piece]))
            names = (f"cyclics/{c.patch}/cells" for c in halves if c.half == crossing.far)
            cells = np.concatenate([[-1], *(self._array(selection.piece, name) for name in names)])
            has_face = np.isin(selection.cells, cells)
            has_face = np.append(has_face, has_face[selection.owners])
            rows = np.where(has_face[border.around.columns], rows, -1)
        return [border.part(rows).seen_across(crossings)] if (rows >= 0).any() else []

    def joined_patches(self, piece: int) -> list[str]:
        """Its cyclic patches, but for those that do not match their other half."""
        return [half.cyclic.patch for half, _ in self._joined([piece])]

    def crossing(self, piece: int, patch: str) -> Crossing | None:
        """Of a cyclic patch."""
        return next((c for half, c in self._joined([piece]) if half.cyclic.patch == patch), None)

    def with_images(self, piece: int, points: Points) -> dict[Crossings, Points]:
        """Some of its border's points, and where they lie again beyond cyclic patches."""
        images = self._images(piece, points)
        return cyclics.distinct_images(points, images, self.quantum) if images else {(): points}

    def border_selections(self, piece: int) -> list[CellSelection]:
        """All that others take of it: its border, then the images of parts of that."""
        return self._border_selections.get(piece, lambda: self._find_border_selections(piece))

    def border_rows(self, part: CellSelection) -> Array:
        """Where its values lie among those of its piece's `border_selections`."""
        selections = self.border_selections(part.piece)
        number = [each.crossings for each in selections].index(part.crossings)
        return selections[number].rows_of(part) + sum(map(len, selections[:number]))

    def images(self, piece: int) -> list[CellSelection]:
        """The parts of it that are seen across cyclic patches."""
        return self.border_selections(piece)[1:] if self._crossings else []

    def images_around(self, piece: int) -> list[CellSelection]:
        """What its points take from beyond cyclic patches."""
        if not self._crossings:
            return []
        return self._images_around.get(piece, lambda: self._find_images_around(piece))

    def parts_at(self, piece: int, known: SharedPoints, crossings: Crossings) -> list[Surroundings]:
        """What touches these images of its points. It gives its own cells only beyond a cyclic."""
        parts = []
        for other in self.pieces_in(known.bounds, piece):
            if other != piece or crossings:
                border = self.border(other, "cells")
                rows = known.rows_at(border.positions, self.sides(other))
                if (rows >= 0).any():
                    parts += self.part_of(border, rows[border.around.rows], crossings)
        return parts

    @property
    def largest_border(self) -> int:
        """In cells and faces. Images may take as many again."""
        tables = (entry["cells border"][0] for entry in self._entries if "cells border" in entry)
        return max((table[1] + table[2] for table in tables), default=0) << bool(self._crossings)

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

    def _array(self, piece: int, name: str) -> Array:
        file, prefix = self._places[piece]
        return file[f"{prefix}/{name}"]

    def _find_sides(self, piece: int) -> Array:
        def apart(piece: int, rows: Array) -> Array:
            return np.asarray((rows + 1) * len(self) + piece)

        is_on_wall = self._array(piece, "on wall")
        sides = np.where(is_on_wall, apart(piece, np.arange(len(is_on_wall))), 0)
        if len((own := self._wall_seams_of(piece)).rows):
            seams = {piece: own} | {n: self._wall_seams_of(n) for n in self.neighbours(piece)}
            unjoined = np.concatenate([apart(n, each.rows) for n, each in seams.items()])
            joined = joined_sides(list(seams.values()), unjoined, self.quantum)
            sides[own.rows] = joined[: len(own.rows)]
        return sides

    def _wall_seams_of(self, piece: int) -> WallSeams:
        arrays = (self._array(piece, f"wall seams/{name}") for name in WallSeams._fields)
        return self._wall_seams.get(piece, lambda: WallSeams(*arrays))

    def _joined(self, pieces: Sequence[int]) -> Iterator[tuple[Half, Crossing]]:
        for half in (half for half in self._halves if half.piece in pieces):
            if crossing := self._crossings.get((half.region, half.cyclic.half)):
                yield half, crossing

    def _images(self, piece: int, points: Points) -> dict[Crossings, Points]:
        def twins_near(positions: Array) -> Iterator[Twins]:
            for half, crossing in self._joined(self.pieces_in(bounds_of(positions), piece)):
                key = half.piece, half.cyclic.patch
                yield self._twins.get(key, partial(self._find_twins, half, crossing))

        return cyclics.images_of(points, twins_near) if self._crossings else {}

    def _find_twins(self, half: Half, crossing: Crossing) -> Twins:
        def keys(half: Half) -> Array:
            return self._array(half.piece, f"cyclics/{half.cyclic.patch}/keys")

        def points(half: Half, corners: Array) -> Points:
            rows = self._array(half.piece, f"cyclics/{half.cyclic.patch}/rows")[corners]
            positions = self._array(half.piece, "cells/positions")
            return Points(rows, positions[rows], self.sides(half.piece)[rows])

        own, pairs = keys(half), []
        for other in (other for other in self._halves if other.name == half.far_name):
            _, ours, theirs = np.intersect1d(own, keys(other), True, return_indices=True)
            if len(ours):
                pairs.append((points(half, ours), points(other, theirs)))
        near, far = map(Points.joined, zip(*pairs, strict=True))
        places = np.unique(near.rows, return_index=True)[1]
        numbers = np.arange(len(places))
        known = SharedPoints(near.positions[places], numbers, self.quantum, near.sides[places])
        return Twins(crossing, known, far.some(places))

    def _border_images(self, piece: int) -> dict[Crossings, Points]:
        if not self._crossings:
            return {}
        positions = self._array(piece, "cells/positions")
        return self._images(piece, Points(np.arange(len(positions)), positions, self.sides(piece)))

    def _find_images_around(self, piece: int) -> list[CellSelection]:
        found = []
        for crossings, image in self._border_images(piece).items():
            known = SharedPoints(image.positions, image.rows, self.quantum, image.sides)
            found += [part.selection for part in self.parts_at(piece, known, crossings)]
        return found

    def _find_border_selections(self, piece: int) -> list[CellSelection]:
        border = self.border(piece, "cells")
        selections = [border.around.selection]
        for crossings, image in self._border_images(piece).items():
            region = self._entries[piece]["region"]
            back = tuple(sorted(self._crossings[region, each.far] for each in crossings))
            rows = np.where(np.isin(border.around.rows, image.rows), 0, -1)
            selections.append(border.part(rows).selection.seen_across(back))
        return selections
