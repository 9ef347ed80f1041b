"""The least and the greatest value of a field, found without loading a mesh."""

import math
from collections.abc import Iterator
from itertools import product

import numpy as np

from vizdask._util.arrays import Array
from vizdask.sources.model import Step
from vizdask.sources.openfoam import mesh
from vizdask.sources.openfoam.conditions.surroundings import may_rotate
from vizdask.sources.openfoam.overset import CELL_TYPES, HOLE
from vizdask.sources.openfoam.patches import read_patches
from vizdask.sources.openfoam.pieces import Pieces
from vizdask.sources.openfoam.syntax.files import open_foam
from vizdask.sources.openfoam.syntax.labels import plain_list
from vizdask.sources.openfoam.syntax.lists import NumberList
from vizdask.sources.openfoam.values import Values


def extremes_of(pieces: Pieces, field: str, step: Step) -> tuple[float, float] | None:
    low, high = math.inf, -math.inf
    for region, rank in product(pieces.regions, pieces.ranks):
        if not pieces.lacks(field, step, region, rank):
            for rows in _stored_rows(pieces, field, step, region, rank):
                sizes = _finite_sizes(rows)
                low, high = sizes.min(initial=low), sizes.max(initial=high)
    return (float(low), float(high)) if low <= high else None


def _stored_rows(pieces: Pieces, field: str, step: Step, region: str, rank: int) -> Iterator[Array]:
    files = pieces.mesh_files(region, rank)
    with pieces.open_field(field, step, region, rank) as opened:
        if opened.association == "point":
            count = mesh.count_points(files)
            yield from _kept(opened.inner_values(count), count, None)
            return
        count, cells, faces = mesh.count_cells(files), None, None
        patches = read_patches(files.boundary)
        if pieces.has_holes(field, step, region, rank):
            with pieces.open_field(CELL_TYPES, step, region, rank) as types:
                blocks = _kept(types.inner_values(count), count, None)
                cells = np.concatenate([np.empty(0, bool), *(b[:, 0] != HOLE for b in blocks)])
            cells = np.broadcast_to(cells, count)
            with open_foam(files.owner) as parser:
                owners = plain_list(parser, "label").blocks()
                faces = np.concatenate(
                    [cells[:0], *(cells.take(b[:, 0], mode="clip") for b in owners)]
                )
        yield from _kept(opened.inner_values(count), count, cells)
        rotates = may_rotate(pieces.field_file(field, step, region, rank), region)
        for patch in patches:
            if (values := opened.stored_on(patch, step.time, rotates)) is not None:
                kept = None if faces is None else faces[patch.start : patch.start + patch.size]
                yield from _kept(values, patch.size, kept)


def _kept(values: Values, count: int, kept: Array | None) -> Iterator[Array]:
    """A few rows at a time, of those in the mask. One stands for all where they are uniform."""
    first = 0
    for block in values.blocks() if isinstance(values, NumberList) else [values[:count]]:
        if kept is None:
            yield block
        elif isinstance(values, NumberList) or len(block) > 1:
            yield block[kept[first : first + len(block)]]
        elif kept.any():
            yield block
        first += len(block)


def _finite_sizes(block: Array) -> Array:
    with np.errstate(over="ignore", invalid="ignore"):
        rows = block.astype(np.float64, copy=False)
        sizes = np.sqrt(np.einsum("ij,ij->i", rows, rows)) if rows.shape[1] > 1 else rows[:, 0]
    return np.asarray(sizes[np.isfinite(sizes)])
