"""The small interface between result formats and everything that draws."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Protocol

import numpy as np

from vizdask._util.arrays import Array

# "boundary" has values of its own, and "other" takes its cells'. A "seam" joins two pieces.
# "skin" is like "other", but some of its faces may be seams: many formats do not say which.
# A "sheet" is surface data. Each of its faces is a cell of its own; such faces come last.
PatchKind = Literal["boundary", "other", "seam", "skin", "sheet"]
Association = Literal["cell", "point"]


@dataclass(frozen=True)
class Step:
    time: float
    name: str
    is_timed: bool = True  # else `time` is only a file's number

    def stamp(self, text: str) -> str:
        """`text` is its time, or a span of times."""
        return f"t = {text}" if self.is_timed else "" if self == TIMELESS else f"step {text}"


TIMELESS = Step(0.0, "steady", is_timed=False)


@dataclass(frozen=True)
class FieldInfo:
    components: int
    units: str
    association: Association = "cell"


@dataclass(frozen=True)
class Outline:
    cells: int
    bounds: Array  # (low, high)
    is_solid: bool  # false if it has only sheets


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

    def solid(self) -> "Mesh":
        """Without its sheets. Everything keeps its number."""
        patches = tuple(patch for patch in self.patches if patch.kind != "sheet")
        count = min((p.start for p in self.patches if p.kind == "sheet"), default=len(self.owner))
        offsets, owner = self.face_offsets[: count + 1], self.owner[:count]
        return replace(self, face_offsets=offsets, owner=owner, patches=patches)

    def seam_points(self) -> Array:
        """The points that other pieces have too, or may have."""
        labels = [
            self.face_points[self.face_offsets[p.start] : self.face_offsets[p.start + p.size]]
            for p in self.patches
            if p.kind in ("seam", "skin")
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

    @classmethod
    def of_points(cls, piece: int, labels: Array) -> "Probe":
        """For a point field, whose points stand in `cells`."""
        none = np.empty(0, np.int64)
        return cls(piece, 0, (), labels, none, none, np.empty((0, 3), np.float32))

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
    """A result on disk. Every method raises `InputError` rather than return doubtful data.

    It is a small value that can be pickled, and threads may share it. What it says of the mesh
    holds for the step given to `at`, or else for its first. Planning runs on a login node, so it
    calls only the methods above `mesh`, and those load nothing large. It may remember stamps, so
    open it again to see a change.
    """

    @property
    def path(self) -> Path: ...

    @property
    def format(self) -> str:
        """A short name in lower case, such as "openfoam"."""

    @property
    def layout(self) -> str:
        """The format and its variant, in words."""

    def steps(self) -> list[Step]:
        """In rising order. A result without time has the one step `TIMELESS`."""

    def fields(self, step: Step) -> set[str]: ...

    def templates(self, step: Step) -> set[str]:
        """Those of its fields whose values only the solver could work out."""

    def field_info(self, field: str, step: Step) -> FieldInfo: ...

    def field_stamp(self, field: str, step: Step) -> object:
        """A value that changes when the field does, and whose `repr` is stable."""

    def at(self, step: Step) -> "Case":
        """The same result, with that step's mesh. It is called for every step, so it is quick."""

    def mesh_stamp(self) -> object:
        """Equal for two steps only if they certainly have the same mesh."""

    @property
    def piece_count(self) -> int: ...

    def parts(self) -> list[str]:
        """The names of its regions or blocks, and of its patches."""

    def patches(self) -> list[Patch]:
        """Those that users can name. Their starts and sizes mean nothing."""

    def cell_counts(self) -> tuple[int, int]:
        """Cells in all, and the most that are in memory at once; estimated where that is dear."""

    def outline(self) -> Outline | None:
        """Exact. None if finding out would need more memory than a login node should give."""

    def point_blocks(self, piece: int) -> Iterator[Array]:
        """A piece's points, a few at a time; none at all where `outline` gives None."""

    def mesh(self, piece: int) -> Mesh: ...

    def mesh_digest(self) -> str:
        """Equal for two steps if their pieces, points and cells really are."""

    def read(self, field: str, step: Step, probe: Probe) -> Array:
        """A cell field at the probe's cells, then its faces: (len(probe), components) float32.

        The step has the mesh that the probe was made on. A piece without the field gives NaN.
        """

    def read_points(self, field: str, step: Step, piece: int, labels: Array) -> Array:
        """Likewise a point field, at these rising points."""

    def extremes(self, field: str, step: Step) -> tuple[float, float] | None:
        """Of its finite values or magnitudes, in double precision; None if there are none."""
