"""A `polyMesh` folder. It is checked in full, since the kernels trust its indices."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from vizdask.arrays import Array, offsets_of
from vizdask.cases.foam.lists import Numbers, text_numbers
from vizdask.cases.foam.parser import Dictionary, Parser, open_foam
from vizdask.cases.model import Mesh, Patch, PatchKind
from vizdask.errors import InputError, Place

FILES = ("points", "faces", "owner", "neighbour", "boundary")

_MAX_LABEL = 2**31 - 1
_WITHOUT_VALUES = ("empty", "wedge", "cyclic", "nonConformal", "overset")


def read_mesh(folder: Path) -> Mesh:
    with open_foam(folder / "points") as parser:
        points = _plain(parser, "vector").read(np.float64)
    if not np.isfinite(points).all():
        raise _mismatch(folder / "points", "a coordinate is not a finite number")
    offsets, labels = _read_faces(folder / "faces")
    if len(labels) and labels.max() >= len(points):
        raise _mismatch(folder / "faces", f"a face uses a point beyond the {len(points):,} given")
    face_count = len(offsets) - 1
    owner = _read_cells(folder / "owner", face_count)
    neighbour = _read_cells(folder / "neighbour", face_count)
    if len(owner) != face_count:
        raise _mismatch(folder / "owner", f"it has {len(owner):,} faces, not {face_count:,}")
    patches = read_patches(folder)
    starts = [len(neighbour)] + [patch.start + patch.size for patch in patches]
    if starts != [patch.start for patch in patches] + [face_count]:
        raise _mismatch(folder / "boundary", "its patches do not cover the boundary faces")
    cell_count = int(max(owner.max(initial=-1), neighbour.max(initial=-1))) + 1
    return Mesh(points, offsets, labels, owner, neighbour, cell_count, patches)


def point_blocks(folder: Path) -> Iterator[Array]:
    with open_foam(folder / "points") as parser:
        yield from _plain(parser, "vector").blocks()


def count_cells(folder: Path) -> int:
    """From the header's note, or else estimated from the faces as if all cells were hexahedra."""
    with open_foam(folder / "owner") as parser:
        faces = parser.numbers("label").count
        noted = re.search(r"nCells:\s*(\d{1,18})", parser.header.get("note", ""))
        return min(int(noted[1]), faces) if noted else faces // 3


def read_patches(folder: Path) -> tuple[Patch, ...]:
    with open_foam(folder / "boundary") as parser:
        if parser.token() != "(" and parser.token() != "(":
            raise parser.damaged("expected a list of patches")
        patches = []
        while (name := parser.token()) != ")":
            if parser.token() != "{":
                raise parser.damaged("the list of patches is cut short")
            patches.append(_patch(name.strip('"'), parser.dictionary(depth=1), parser))
        return tuple(patches)


def _patch(name: str, entries: Dictionary, parser: Parser) -> Patch:
    try:
        type_name = str(entries["type"][0])
        start, size = int(entries["startFace"][0]), int(entries["nFaces"][0])
        if size < 0:
            raise ValueError
    except (LookupError, TypeError, ValueError):
        raise parser.damaged(f"patch '{name}' lacks its type, nFaces or startFace") from None
    kind: PatchKind = "boundary"
    if type_name == "processor":
        kind = "seam"
    elif type_name == "processorCyclic" or type_name.startswith(_WITHOUT_VALUES):
        kind = "other"
    listed = [item for item in entries.get("inGroups", []) if isinstance(item, list)]
    groups = [str(group) for group in (listed[0] if listed else [])]
    if type_name != "patch" and type_name not in groups:
        groups.append(type_name)  # OpenFOAM puts walls and constraint patches in their type's group
    return Patch(name, kind, tuple(groups), start, size)


def _plain(parser: Parser, kind: str) -> Numbers:
    numbers = parser.numbers(kind)
    if numbers.repeated and numbers.count > 1000:  # only tiny meshes repeat one label throughout
        raise parser.damaged(f"one value is repeated {numbers.count:,} times")
    return numbers


def _labels(parser: Parser) -> Array:
    numbers = _plain(parser, "label")
    narrow = numbers.binary and numbers.dtype.itemsize == 4
    return _checked(numbers.read(np.int32 if narrow else np.int64)[:, 0], parser)


def _checked(labels: Array, parser: Parser) -> Array:
    if len(labels) and not 0 <= labels.min() <= labels.max() <= _MAX_LABEL:
        raise parser.damaged("a label is negative or above 2**31")
    return labels.astype(np.int32, copy=False)


def _read_cells(path: Path, face_count: int) -> Array:
    with open_foam(path) as parser:
        cells = _labels(parser)
    if cells.max(initial=0) > face_count:
        raise _mismatch(path, "it names more cells than there are faces")
    return cells


def _read_faces(path: Path) -> tuple[Array, Array]:
    with open_foam(path) as parser:
        if parser.header.get("class") == "faceCompactList":
            offsets, labels = _plain(parser, "label").read(np.int64)[:, 0], _labels(parser)
            offsets = offsets if len(offsets) else np.zeros(1, np.int64)
        elif parser.binary:
            raise Place(path).error("a binary faceList is not supported. Run foamFormatConvert.")
        else:
            offsets, labels = _text_faces(parser)
        if offsets[0] != 0 or offsets[-1] != len(labels) or (np.diff(offsets) < 3).any():
            raise parser.damaged("the faces' sizes do not agree with their points")
        return offsets, labels


def _text_faces(parser: Parser) -> tuple[Array, Array]:
    faces = parser.numbers("face")
    # `4(0 1 2 3)` is read as `4 -1 0 1 2 3`, which marks where each face starts.
    numbers = text_numbers(parser.source, faces.start, faces.end, True, opener=b" -1 ")
    marks = np.flatnonzero(numbers == -1)
    sizes = np.diff(marks, append=len(numbers) + 1) - 2
    if len(marks) != faces.count or not np.array_equal(sizes, numbers[marks - 1]):
        raise parser.damaged("the faces' sizes do not agree with their points")
    labels = np.delete(numbers, np.concatenate([marks, marks - 1]))
    return offsets_of(sizes), _checked(labels, parser)


def _mismatch(path: Path, cause: str) -> InputError:
    return Place(path).error(f"{cause}. The mesh is damaged, or mixes files of two meshes.")
