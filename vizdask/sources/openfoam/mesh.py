"""A `polyMesh` folder. It is checked in full, since the kernels trust its indices."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from vizdask._util.arrays import Array
from vizdask.errors import InputError, Place
from vizdask.mesh.piece import Mesh, Patch
from vizdask.sources.openfoam.patches import read_patches
from vizdask.sources.openfoam.syntax.files import File, open_foam, open_head
from vizdask.sources.openfoam.syntax.labels import (
    LABELS_AT_ONCE,
    MOST_REPEATS,
    plain_list,
    read_cells,
    read_faces,
)

_MAX_COORDINATE = 1e18  # its square is still a float32
_MOST_SHRINKAGE = 1100  # of gzip


@dataclass(frozen=True)
class MeshFiles:
    points: File
    faces: File
    owner: File
    neighbour: File
    boundary: File

    def stamps(self) -> tuple[object, ...]:
        return tuple(file.stamp() for file in vars(self).values())


def read_mesh(files: MeshFiles) -> Mesh:
    with open_foam(files.points) as parser:
        points = plain_list(parser, "vector").read(np.float64)
    check_points(points, files)
    offsets, labels = read_faces(files.faces)
    if len(labels) and labels.max() >= len(points):
        raise mismatch(files.faces.path, f"a face uses a point beyond the {len(points):,} given")
    face_count = len(offsets) - 1
    owner, neighbour = read_cells(files.owner), read_cells(files.neighbour, padded=True)
    if len(owner) != face_count:
        raise mismatch(files.owner.path, f"it has {len(owner):,} faces, not {face_count:,}")
    patches = covering_patches(read_patches(files.boundary), len(neighbour), face_count, files)
    cell_count = int(max(owner.max(initial=-1), neighbour.max(initial=-1))) + 1
    if cell_count > face_count:
        raise mismatch(files.owner.path, "there are more cells than faces")
    check_cells(owner, neighbour, cell_count, files)
    return Mesh(points, offsets, labels, owner, neighbour, cell_count, patches)


def covering_patches(
    patches: tuple[Patch, ...], inner_faces: int, faces: int, files: MeshFiles
) -> tuple[Patch, ...]:
    """The same, checked. Empty ones, whose starts may be anything, start behind the last face."""
    filled = [patch for patch in patches if patch.size]
    starts = [inner_faces] + [patch.start + patch.size for patch in filled]
    if starts != [patch.start for patch in filled] + [faces]:
        raise mismatch(files.boundary.path, "its patches do not cover the boundary faces")
    return tuple(patch if patch.size else replace(patch, start=faces) for patch in patches)


def check_cells(owner: Array, neighbour: Array, count: int, files: MeshFiles) -> None:
    has_faces = np.zeros(count, bool)
    for side in (owner, neighbour):
        for start in range(0, 0 if has_faces.all() else len(side), LABELS_AT_ONCE):
            has_faces[side[start : start + LABELS_AT_ONCE].astype(np.intp)] = True
    if not has_faces.all() or (owner[: len(neighbour)] == neighbour).any():
        raise mismatch(files.owner.path, "a cell has no faces, or is its own neighbour")


def point_blocks(files: MeshFiles) -> Iterator[Array]:
    with open_foam(files.points) as parser:
        for block in plain_list(parser, "vector").blocks():
            check_points(block, files)
            yield block


def count_points(files: MeshFiles) -> int:
    return _length(files.points)[0]


def count_faces(files: MeshFiles) -> int:
    return _length(files.owner)[0]


def estimate_cells(files: MeshFiles) -> int:
    """From the header's note, or else from the faces as if all cells were hexahedra."""
    faces, noted = _length(files.owner)
    return faces // 3 if noted is None else noted


def count_cells(files: MeshFiles) -> int:
    faces, noted = _length(files.owner)
    if noted is not None:
        return noted
    highest = -1
    for file in (files.owner, files.neighbour):
        with open_foam(file) as parser:
            highest = max([highest, *(int(b.max()) for b in plain_list(parser, "label").blocks())])
    if highest >= faces and highest >= 0:
        raise mismatch(files.owner.path, "there are more cells than faces")
    return highest + 1


def _length(file: File) -> tuple[int, int | None]:
    """A list's length without its values, and the cells in its note if that is of this list."""
    with open_head(file) as parser:
        note, path = parser.header.get("note", ""), parser.content.path
        if parser.peek() == "(":
            with open_foam(file) as whole:
                return whole.numbers(
                    "vector" if file.path.name == "points" else "label"
                ).count, None
        length = parser.length()
        room = path.stat().st_size * _MOST_SHRINKAGE if path.suffix == ".gz" else parser.end
        if length > max(room, MOST_REPEATS):
            raise parser.damaged(f"a list of {length:,} values is cut short")
    noted = re.search(r"nCells:\s*([0-9]{1,18})\s+nFaces:\s*([0-9]{1,18})", note)
    return length, int(noted[1]) if noted and int(noted[1]) <= int(noted[2]) == length else None


def check_points(points: Array, files: MeshFiles) -> None:
    with np.errstate(invalid="ignore"):
        if not -_MAX_COORDINATE < points.min(initial=0) <= points.max(initial=0) < _MAX_COORDINATE:
            raise mismatch(files.points.path, "a coordinate is not a finite number, or is vast")


def mismatch(path: Path, cause: str) -> InputError:
    return Place(path).error(f"{cause}. The mesh is damaged, or mixes files of two meshes.")
