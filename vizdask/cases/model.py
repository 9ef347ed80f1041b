"""The small interface between result formats and everything that draws."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

import numpy as np

from vizdask.arrays import Array

# "boundary" has values of its own; a "seam" joins two pieces; "other" is empty, wedge or cyclic.
PatchKind = Literal["boundary", "seam", "other"]


@dataclass(frozen=True)
class Step:
    time: float
    name: str


@dataclass(frozen=True)
class FieldInfo:
    components: int
    units: str


@dataclass(frozen=True)
class Patch:
    name: str
    kind: PatchKind
    groups: tuple[str, ...]
    start: int
    size: int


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

    def faces_of(self, patches: Sequence[Patch]) -> Array:
        ranges = [np.arange(patch.start, patch.start + patch.size) for patch in patches]
        return np.concatenate([np.empty(0, np.int64), *ranges])

    def seam_points(self) -> Array:
        """The points that other pieces have too."""
        labels = [
            self.face_points[self.face_offsets[p.start] : self.face_offsets[p.start + p.size]]
            for p in self.patches
            if p.kind == "seam"
        ]
        return np.unique(np.concatenate([np.empty(0, np.int32), *labels]))


@dataclass(frozen=True)
class Probe:
    """The cells and boundary faces of one piece at which a field is wanted.

    It holds all that a reader needs to know of the mesh, so reading a field loads no mesh.
    """

    piece: int
    cell_count: int
    patches: tuple[Patch, ...]
    cells: Array  # rising; includes the owners
    faces: Array  # rising
    owners: Array  # for each face, the place of its cell in `cells`
    normals: Array  # (faces, 3), of length 1

    def __len__(self) -> int:
        return len(self.cells) + len(self.faces)


def merge_probes(probes: Sequence[Probe]) -> tuple[Probe, list[Array]]:
    """One probe that serves several of the same piece, and the rows of it that each one wants."""
    cells = np.unique(np.concatenate([probe.cells for probe in probes]))
    faces, first = np.unique(np.concatenate([p.faces for p in probes]), return_index=True)
    owners = np.concatenate([probe.cells[probe.owners] for probe in probes])[first]
    normals = np.concatenate([probe.normals for probe in probes])[first]
    one = probes[0]
    merged = Probe(
        one.piece, one.cell_count, one.patches, cells, faces, cells.searchsorted(owners), normals
    )
    rows = [
        np.concatenate([cells.searchsorted(p.cells), len(cells) + faces.searchsorted(p.faces)])
        for p in probes
    ]
    return merged, rows


class Case(Protocol):
    """A result on disk. Every method raises `InputError` rather than return doubtful data."""

    @property
    def path(self) -> Path: ...

    @property
    def layout(self) -> str:
        """The format and its variant, in words."""

    @property
    def piece_count(self) -> int: ...

    def steps(self) -> list[Step]:
        """In rising order."""

    def fields(self, step: Step) -> set[str]: ...

    def templates(self, step: Step) -> set[str]:
        """Those of its fields that are instructions for the solver, not yet values."""

    def field_info(self, field: str, step: Step) -> FieldInfo: ...

    def patches(self) -> list[Patch]:
        """Those that users can name, with the first piece's sizes."""

    def cell_counts(self) -> tuple[int, int]:
        """Cells in all, and in the largest piece; estimated where there are many pieces."""

    def mesh_stamp(self) -> object:
        """A value that changes when the mesh does."""

    def field_stamp(self, field: str, step: Step) -> object: ...

    def point_blocks(self, piece: int) -> Iterator[Array]:
        """A piece's points, a few at a time."""

    def mesh(self, piece: int) -> Mesh: ...

    def read(self, field: str, step: Step, probe: Probe) -> Array:
        """Values at the probe's cells, then at its faces: (len(probe), components) float32."""
