"""One piece of a mesh, and the cells of it at which a field is wanted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Literal, NamedTuple

import numpy as np
from xxhash import xxh3_128

from vizdask._util.arrays import Array, between, distinct
from vizdask._util.files import fingerprint
from vizdask.mesh.transforms import IDENTITY, Transform

# "boundary" has values of its own, and "other" takes its cells'. A "seam" joins two pieces.
# "skin" is like "other", but some of its faces may be seams: many formats do not say which.
# A "sheet" is surface data. Each of its faces is a cell of its own; such faces come last.
# "empty" and "wedge" close a mesh that is one cell thick. A wedge turns its cells' values.
PatchKind = Literal["boundary", "other", "seam", "skin", "sheet", "empty", "wedge"]
Association = Literal["cell", "point"]


@dataclass(frozen=True)
class Patch:
    name: str
    kind: PatchKind
    groups: tuple[str, ...]
    start: int
    size: int

    @property
    def is_flat(self) -> bool:
        """Whether it is a side of a plane or axisymmetric case."""
        return self.kind in ("empty", "wedge")

    @property
    def is_symmetry(self) -> bool:
        return "symmetry" in self.groups or "symmetryPlane" in self.groups


class Cyclic(NamedTuple):
    """A patch with one half of a cyclic pair, or with those of its faces that face another rank."""

    patch: str
    half: str
    far_half: str
    rank: int
    far_rank: int


class Crossing(NamedTuple):
    """From one half of a cyclic pair to what lies at the other."""

    near: str
    far: str
    piece: int | None  # one whose files have faces of both, and so tell of a field's jump
    motion: Transform  # from the far half to the near one

    @property
    def is_in_place(self) -> bool:
        """Whether the halves lie back to back, as a fan's do."""
        return self.motion == IDENTITY


Crossings = tuple[Crossing, ...]


def motion_of(crossings: Crossings) -> Transform:
    return reduce(Transform.after, (crossing.motion for crossing in crossings), IDENTITY)


@dataclass(frozen=True)
class FileNumbering:
    """Where a block of consecutive cells lies in the larger mesh that its files hold."""

    cell_count: int  # the file's
    patches: tuple[Patch, ...]  # the file's
    first_cell: int
    boundary_faces: Array  # rising; those towards other blocks lie beyond the file's faces
    points: Array  # rising; the two sides of a thin wall have the same


@dataclass(frozen=True)
class Mesh:
    """One piece, as faces between cells. Inner faces come first, then each patch's."""

    points: Array  # (points, 3) float64
    face_offsets: Array  # (faces + 1) int64, into face_points
    face_points: Array  # int32; a face's normal points out of its owner
    owner: Array  # (faces) int32
    neighbour: Array  # (inner faces) int32
    cell_count: int
    patches: tuple[Patch, ...]
    numbering: FileNumbering | None = None  # None if it is all that its files hold
    part: str = ""  # its region or block, as `Source.parts` names it
    region: str = ""  # pieces share points only within one region
    overlay: Array | None = None  # (points) int8: higher overset meshes are drawn over lower ones
    cyclics: tuple[Cyclic, ...] = ()
    has_cuts: bool = False  # its outer faces that lie back to back are no thin wall

    def selection(
        self, piece: int, cells: Array, faces: Array, owners: Array, normals: Array
    ) -> "CellSelection":
        """Rising cells, and rising boundary faces, as the files number them."""
        file = self.numbering
        if file is None:
            return CellSelection(
                piece, self.cell_count, self.patches, cells, faces, owners, normals
            )
        cells, faces = cells + file.first_cell, self.file_faces(faces)
        return CellSelection(piece, file.cell_count, file.patches, cells, faces, owners, normals)

    def point_selection(self, piece: int, labels: Array) -> tuple["CellSelection", Array]:
        """Of these rising points, and each one's row in it."""
        if self.numbering is None:
            return CellSelection.of_points(piece, labels), np.arange(len(labels), dtype=np.int32)
        in_file = self.file_points(labels)
        is_new = np.diff(in_file, prepend=-1) > 0
        return CellSelection.of_points(piece, in_file[is_new]), is_new.cumsum(dtype=np.int32) - 1

    def file_points(self, labels: Array) -> Array:
        """These points as the files number them."""
        return labels if self.numbering is None else self.numbering.points[labels]

    def file_faces(self, faces: Array) -> Array:
        """Likewise for boundary faces."""
        file = self.numbering
        return faces if file is None else file.boundary_faces[faces - len(self.neighbour)]

    def faces_of(self, patches: Sequence[Patch]) -> Array:
        ranges = [np.arange(patch.start, patch.start + patch.size) for patch in patches]
        return np.concatenate([np.empty(0, np.int64), *ranges])

    def digest(self) -> str:
        """Of its numbers alone, whatever the headers and encoding of its files."""
        arrays = [self.points, self.face_offsets, self.face_points, self.owner, self.neighbour]
        facts: list[object] = [self.patches]
        if numbering := self.numbering:  # selections are stored in the file's numbers
            arrays += [numbering.boundary_faces, numbering.points]
            facts += [numbering.cell_count, numbering.first_cell, numbering.patches]
        if self.part or self.region:
            facts += [self.part, self.region]
        if self.overlay is not None:
            arrays.append(self.overlay)
        summed = xxh3_128(fingerprint(facts, [len(array) for array in arrays]).encode())
        for array in arrays:
            summed.update(np.ascontiguousarray(array).reshape(-1).data)
        return summed.hexdigest()

    def solid(self) -> "Mesh":
        """Without its sheets. Everything keeps its number."""
        patches = tuple(patch for patch in self.patches if patch.kind != "sheet")
        count = min((p.start for p in self.patches if p.kind == "sheet"), default=len(self.owner))
        offsets, owner = self.face_offsets[: count + 1], self.owner[:count]
        return replace(self, face_offsets=offsets, owner=owner, patches=patches)

    def points_of(self, patches: Sequence[Patch]) -> Array:
        """With repeats."""
        ends = (self.face_offsets[[patch.start, patch.start + patch.size]] for patch in patches)
        return np.concatenate([np.empty(0, np.int32), *(self.face_points[a:b] for a, b in ends)])

    def cyclic_patches(self) -> list[Patch]:
        names = {cyclic.patch for cyclic in self.cyclics}
        return [patch for patch in self.patches if patch.name in names]

    def border_points(self) -> Array:
        """The points that other pieces have too, or may have, and those on cyclic patches."""
        seams = [patch for patch in self.patches if patch.kind in ("seam", "skin")]
        return distinct(self.points_of(seams + self.cyclic_patches()))


@dataclass(frozen=True)
class CellSelection:
    """The cells and boundary faces of one piece at which a field is wanted.

    It holds all that a reader needs to know of the mesh, so reading a field loads no mesh.
    Its numbers are those in the files, which `Mesh.selection` gives.
    """

    piece: int
    cell_count: int
    patches: tuple[Patch, ...]
    cells: Array  # rising; includes the owners
    faces: Array  # rising
    owners: Array  # for each face, the place of its cell in `cells`
    normals: Array  # (faces, 3), of length 1
    # With any, it is an image: its values are wanted as they appear beyond these cyclic patches.
    crossings: Crossings = ()

    @classmethod
    def of_points(cls, piece: int, labels: Array) -> "CellSelection":
        """For a point field, whose points stand in `cells`."""
        none = np.empty(0, np.int64)
        return cls(piece, 0, (), labels, none, none, np.empty((0, 3), np.float32))

    def __len__(self) -> int:
        return len(self.cells) + len(self.faces)

    @property
    def seen_normals(self) -> Array:
        """Those of the image, if it is one."""
        return self.normals @ motion_of(self.crossings).matrix.T if self.crossings else self.normals

    def seen_across(self, crossings: Crossings) -> "CellSelection":
        return replace(self, crossings=crossings + self.crossings)

    def rows_of(self, part: "CellSelection") -> Array:
        """Those that hold the cells and faces of a part of it."""
        cells, faces = self.cells.searchsorted(part.cells), self.faces.searchsorted(part.faces)
        return np.concatenate([cells, len(self.cells) + faces])

    def faces_in(self, patch: Patch) -> slice:
        return between(self.faces, patch.start, patch.start + patch.size)


def merge_selections(selections: Sequence[CellSelection]) -> tuple[CellSelection, list[Array]]:
    """One selection that serves several of a piece, and the rows of it that each one wants."""
    cells, cell_rows = _union([selection.cells for selection in selections])
    faces, first = np.unique(np.concatenate([p.faces for p in selections]), return_index=True)
    owners = np.concatenate([selection.cells[selection.owners] for selection in selections])[first]
    normals = np.concatenate([selection.normals for selection in selections])[first]
    one, patches = selections[0], dict.fromkeys(p for each in selections for p in each.patches)
    places = cells.searchsorted(owners)
    merged = CellSelection(
        one.piece, one.cell_count, tuple(patches), cells, faces, places, normals, one.crossings
    )
    face_rows = (len(cells) + faces.searchsorted(selection.faces) for selection in selections)
    return merged, [np.concatenate(rows) for rows in zip(cell_rows, face_rows, strict=True)]


def _union(parts: Sequence[Array]) -> tuple[Array, list[Array]]:
    """Of rising labels, and each part's places in it. A stable sort only has to merge the parts."""
    labels = np.concatenate(parts)
    order = labels.argsort(kind="stable")
    rising, is_new, places = labels.take(order), np.ones(len(order), bool), np.empty_like(order)
    is_new[1:] = rising[1:] != rising[:-1]
    places[order] = is_new.cumsum() - 1
    return rising.compress(is_new), np.split(places, np.cumsum([*map(len, parts)])[:-1])
