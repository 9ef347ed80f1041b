"""A large mesh in blocks of consecutive cells, each of which is read without loading the rest."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain

import numpy as np

from vizdask._util.arrays import Array, offsets_of
from vizdask.mesh.piece import FileNumbering, Mesh, Patch
from vizdask.sources.openfoam.mesh import (
    MeshFiles,
    check_cells,
    check_points,
    count_faces,
    covering_patches,
    estimate_cells,
    mismatch,
)
from vizdask.sources.openfoam.patches import read_patches
from vizdask.sources.openfoam.syntax.files import File, open_foam, open_head
from vizdask.sources.openfoam.syntax.labels import MAX_LABEL, plain_list, read_cells, read_faces
from vizdask.sources.openfoam.syntax.lists import NumberList
from vizdask.sources.openfoam.syntax.parser import existing

MOST_CELLS = 1_000_000
SEAM = "(other blocks)"  # no patch in a file can have this name

_MOST_FACES_PER_CELL = 3.3
_CHUNK_FACES = 2**16
_GROUP_CELLS = 2**16
_MOST_TABLE_POINTS = 2**24  # a block whose points lie further apart is renumbered by searching


def could_be_split(owner_bytes: int) -> bool:
    """From the size of `owner`, which has at least four bytes for each cell."""
    return owner_bytes >= 4 * 1.5 * MOST_CELLS


def count_blocks(files: MeshFiles) -> int:
    """1 unless the mesh is large, and its lists can be read from the middle."""
    # Memory goes by faces, of which polyhedra have over twice as many as hexahedra.
    cells = max(estimate_cells(files), int(count_faces(files) / _MOST_FACES_PER_CELL))
    if cells < 1.5 * MOST_CELLS:
        return 1
    for file in (files.faces, files.owner, files.neighbour):
        if existing(file.path).suffix == ".gz":
            return 1
        with open_head(file) as parser:
            is_listed = file is files.faces and parser.header.get("class") != "faceCompactList"
            if is_listed or not parser.binary:
                return 1
    return -(-cells // MOST_CELLS)


def read_block(files: MeshFiles, block: int, count: int) -> Mesh:
    """Each face is checked by the blocks that use it, so together they check the whole mesh."""
    with _opened(files) as lists:
        index = _index(files, lists)
        low, high = (index.cell_count * end // count for end in (block, block + 1))
        faces = _find_faces(lists, index, low, high)
        check_cells(faces.owner, faces.neighbour, high - low, files)
        offsets, labels = _read_faces(lists, faces, files)
    used = _renumber(labels)
    points = _read_points(files, used)
    inner, seam = len(faces.neighbour), len(faces.owner) - len(faces.on_seam)
    # In the file the seam's faces are inner ones. Numbered beyond all patches, they still rise,
    # and take their cells' values as on any seam.
    boundary = faces.numbers[inner:].astype(np.int64)
    boundary[seam - inner :] += len(lists.owner)
    patches = []
    for patch in index.patches:
        first, end = boundary.searchsorted([patch.start, patch.start + patch.size]).tolist()
        patches.append(replace(patch, start=inner + first, size=end - first))
    patches.append(Patch(SEAM, "seam", (), seam, len(faces.on_seam)))
    numbering = FileNumbering(index.cell_count, index.patches, low, boundary, used)
    return Mesh(
        points, offsets, labels, faces.owner, faces.neighbour, high - low, tuple(patches), numbering
    )


def read_patch(files: MeshFiles, patch: Patch) -> tuple[Array, Array]:
    """The corners of its faces in turn, and where each face's begin."""
    with _opened(files) as lists:
        offsets = lists.offsets.between(patch.start, patch.start + patch.size + 1).astype(np.int64)
        is_whole = len(offsets) == patch.size + 1 and (np.diff(offsets) >= 3).all()
        if not is_whole or offsets[0] < 0 or offsets[-1] > len(lists.points):
            raise mismatch(files.faces.path, f"it lacks the faces of patch '{patch.name}'")
        labels = lists.points.between(int(offsets[0]), int(offsets[-1]))
    if labels.min() < 0:
        raise mismatch(files.faces.path, "a label is negative")
    used, places = np.unique(labels, return_inverse=True)
    return _read_points(files, used)[places], offsets - offsets[0]


@dataclass(frozen=True)
class _Labels:
    """A list that is read in stretches. Only one in text, among binary ranks, is held whole."""

    stored: NumberList | Array

    def __len__(self) -> int:
        return self.stored.count if isinstance(self.stored, NumberList) else len(self.stored)

    def between(self, start: int, end: int) -> Array:
        stored = self.stored
        if not isinstance(stored, NumberList):
            return stored[start:end]
        labels = stored.stretch(start, min(end, stored.count))[:, 0]
        return labels.astype(labels.dtype.newbyteorder("="), copy=False)


@dataclass(frozen=True)
class _Topology:
    offsets: _Labels
    points: _Labels
    owner: _Labels
    neighbour: _Labels


@dataclass(frozen=True)
class _ChunkIndex:
    """What is known of a whole mesh after one pass through `owner` and `neighbour`."""

    cell_count: int
    inner_faces: int
    patches: tuple[Patch, ...]
    cell_groups: list[int]  # for each chunk of faces, a bit for each group of cells that it touches


@dataclass(frozen=True)
class _BlockFaces:
    """Inner faces, then the patches', then the seam's. Each group keeps the order of the file."""

    numbers: Array  # in the file
    owner: Array
    neighbour: Array
    on_seam: Array  # for each face of the seam, whether the file has it facing into the block


@contextmanager
def _opened(files: MeshFiles) -> Iterator[_Topology]:
    with ExitStack() as stack:

        def cells(file: File) -> _Labels:
            labels = plain_list(stack.enter_context(open_foam(file)), "label")
            return _Labels(labels if labels.binary else read_cells(file, file is files.neighbour))

        parser = stack.enter_context(open_foam(files.faces))
        faces: tuple[NumberList | Array, ...] = ()
        if parser.header.get("class") == "faceCompactList":
            faces = plain_list(parser, "label"), plain_list(parser, "label")
        if not faces or not all(isinstance(each, NumberList) and each.binary for each in faces):
            faces = read_faces(files.faces)
        offsets, points = map(_Labels, faces)
        yield _Topology(offsets, points, cells(files.owner), cells(files.neighbour))


@lru_cache(maxsize=64)
def _known_index(files: tuple[File, ...], stamps: object, sizes: object) -> list[_ChunkIndex]:
    """A slot for a mesh's index, which is then made once and not for each of its blocks."""
    return []


def _index(files: MeshFiles, lists: _Topology) -> _ChunkIndex:
    faces = max(len(lists.offsets) - 1, 0)
    if len(lists.owner) != faces or faces > MAX_LABEL:
        raise mismatch(files.owner.path, f"it has {len(lists.owner):,} faces, not {faces:,}")
    indexed = (files.owner, files.neighbour, files.boundary)
    stamps = faces, len(lists.neighbour), *(file.stamp() for file in indexed)
    slot = _known_index(indexed, stamps, (_CHUNK_FACES, _GROUP_CELLS))
    if not slot:
        slot.append(_make_index(files, lists))
    return slot[0]


def _make_index(files: MeshFiles, lists: _Topology) -> _ChunkIndex:
    faces, inner, patches = len(lists.owner), len(lists.neighbour), read_patches(files.boundary)
    if inner and lists.neighbour.between(inner - 1, inner)[0] == -1:  # as old meshes pad it
        inner = min([inner, *(patch.start for patch in patches if patch.size)])
    patches = covering_patches(patches, inner, faces, files)
    groups, cell_count = [0] * -(-faces // _CHUNK_FACES), 0
    sides = ((files.owner, lists.owner, faces), (files.neighbour, lists.neighbour, inner))
    for file, labels, count in sides:
        for chunk, start in enumerate(range(0, count, _CHUNK_FACES)):
            cells = labels.between(start, min(start + _CHUNK_FACES, count))
            lowest, highest = int(cells.min()), int(cells.max())
            if lowest < 0 or highest >= faces:
                raise mismatch(file.path, "a cell is negative, or there are more cells than faces")
            cell_count = max(cell_count, highest + 1)
            if highest - lowest < 2 * _GROUP_CELLS:
                groups[chunk] |= _groups_between(lowest, highest)
            else:  # refinement numbers new cells last, far from their neighbours
                is_touched = np.bincount(cells // _GROUP_CELLS) > 0
                bits = np.packbits(is_touched, bitorder="little").tobytes()
                groups[chunk] |= int.from_bytes(bits, "little")
    return _ChunkIndex(cell_count, inner, patches, groups)


def _groups_between(lowest: int, highest: int) -> int:
    return (1 << highest // _GROUP_CELLS + 1) - (1 << lowest // _GROUP_CELLS)


def _find_faces(lists: _Topology, index: _ChunkIndex, low: int, high: int) -> _BlockFaces:
    numbers, owners = ([[np.empty(0, np.int32)] for _ in range(3)] for _ in range(2))
    neighbours, turned = [np.empty(0, np.int32)], [np.empty(0, bool)]
    wanted = _groups_between(low, high - 1)
    for start in (n * _CHUNK_FACES for n, bits in enumerate(index.cell_groups) if bits & wanted):
        end = start + _CHUNK_FACES
        owner = lists.owner.between(start, end)
        neighbour = lists.neighbour.between(start, max(start, min(end, index.inner_faces)))
        owns, borders = ((cells >= low) & (cells < high) for cells in (owner, neighbour))
        inner = np.flatnonzero(owns[: len(borders)] & borders)
        boundary = np.flatnonzero(owns[len(borders) :]) + len(borders)
        seam = np.flatnonzero(owns[: len(borders)] ^ borders)
        behind_seam = np.where(borders[seam], neighbour[seam], owner[seam])
        groups = ((inner, owner[inner]), (boundary, owner[boundary]), (seam, behind_seam))
        for group, (places, cells) in enumerate(groups):
            numbers[group].append((places + start).astype(np.int32))
            owners[group].append((cells - low).astype(np.int32, copy=False))
        neighbours.append((neighbour[inner] - low).astype(np.int32, copy=False))
        turned.append(borders[seam])
    in_file, owner = (np.concatenate([*chain(*groups)]) for groups in (numbers, owners))
    return _BlockFaces(in_file, owner, np.concatenate(neighbours), np.concatenate(turned))


def _chunks(faces: _BlockFaces, count: int) -> Iterator[tuple[int, list[slice]]]:
    """The first face of each chunk that the block uses, and that chunk's share of each group."""
    ends = [0, len(faces.neighbour), len(faces.owner) - len(faces.on_seam), len(faces.owner)]
    starts = np.append(np.arange(0, count, _CHUNK_FACES), count).astype(np.int32)
    cuts = np.array(
        [ends[g] + faces.numbers[ends[g] : ends[g + 1]].searchsorted(starts) for g in range(3)]
    )
    for chunk in np.flatnonzero(np.diff(cuts).any(axis=0)).tolist():
        yield chunk * _CHUNK_FACES, [slice(*cut) for cut in cuts[:, chunk : chunk + 2].tolist()]


def _chunk_offsets(lists: _Topology, start: int, files: MeshFiles) -> Array:
    offsets = lists.offsets.between(start, start + _CHUNK_FACES + 1).astype(np.int64)
    total, is_last = len(lists.points), start + len(offsets) == len(lists.offsets)
    are_ends_right = (start > 0 or offsets[0] == 0) and (not is_last or offsets[-1] == total)
    is_inside = offsets.min() >= 0 and offsets.max() <= total
    if not are_ends_right or not is_inside or (np.diff(offsets) < 3).any():
        raise mismatch(files.faces.path, "the faces' sizes do not agree with their points")
    return offsets


def _read_faces(lists: _Topology, faces: _BlockFaces, files: MeshFiles) -> tuple[Array, Array]:
    """The sizes are read first, so that the largest array is never held twice."""
    chunks = list(_chunks(faces, len(lists.owner)))
    offsets = np.zeros(len(faces.owner) + 1, np.int64)
    for start, shares in chunks:
        sizes = np.diff(_chunk_offsets(lists, start, files))
        for share in shares:
            offsets[1:][share] = sizes[faces.numbers[share] - start]
    np.cumsum(offsets, out=offsets)
    labels, seam = np.empty(offsets[-1], np.int32), len(faces.owner) - len(faces.on_seam)
    for start, shares in chunks:
        stored = _chunk_offsets(lists, start, files)
        points = lists.points.between(int(stored[0]), int(stored[-1]))
        if not 0 <= points.min() <= points.max() <= MAX_LABEL:
            raise mismatch(files.faces.path, "a label is negative or above 2**31")
        for share in (share for share in shares if share.stop > share.start):
            firsts = stored[faces.numbers[share] - start] - stored[0]
            sizes = np.diff(offsets[share.start : share.stop + 1])
            turns = np.arange(sizes.sum()) - offsets_of(sizes)[:-1].repeat(sizes)
            if share.start >= seam:  # a turned face keeps its first point, as in OpenFOAM
                turned = faces.on_seam[share.start - seam : share.stop - seam].repeat(sizes)
                turns = np.where(turned & (turns > 0), sizes.repeat(sizes) - turns, turns)
            # Clipping matters only if the file has changed since its sizes were read.
            taken = points.take(firsts.repeat(sizes) + turns, mode="clip")
            labels[offsets[share.start] : offsets[share.stop]] = taken
    return offsets, labels


def _renumber(labels: Array) -> Array:
    """Numbers the points from 0, in place, and gives their rising numbers in the file."""
    if not len(labels):
        return labels
    lowest, step = int(labels.min()), 8 * _CHUNK_FACES
    parts = [labels[start : start + step] for start in range(0, len(labels), step)]
    span = int(labels.max()) + 1 - lowest
    if span > _MOST_TABLE_POINTS:
        used = _distinct(np.concatenate([_distinct(part.copy()) for part in parts]))
        for part in parts:
            order = part.argsort()  # searching in order stays in the processor's cache
            part[order] = used.searchsorted(part[order])
        return used
    is_used = np.zeros(span, bool)
    for part in parts:
        part -= lowest
        is_used[part] = True
    used, table = np.flatnonzero(is_used).astype(np.int32), np.empty(span, np.int32)
    table[used] = np.arange(len(used), dtype=np.int32)
    for part in parts:
        part[:] = table[part]
    return np.asarray(used + lowest)


def _distinct(labels: Array) -> Array:
    """It sorts them in place, where `np.unique` would copy them."""
    labels.sort()
    return np.asarray(labels[np.append(True, labels[1:] != labels[:-1])])


def _read_points(files: MeshFiles, used: Array) -> Array:
    with open_foam(files.points) as parser:
        stored = plain_list(parser, "vector")
        if len(used) and used[-1] >= stored.count:
            cause = f"a face uses a point beyond the {stored.count:,} given"
            raise mismatch(files.faces.path, cause)
        points = stored.take(used, np.float64)
    check_points(points, files)
    return points
