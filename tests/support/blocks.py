"""A step's blocks as plain arrays, by the same way as a task reads them."""

from dataclasses import dataclass

import numpy as np

from tests.support.formats import measure, read_cells


@dataclass
class Found:
    mesh: object
    volumes: np.ndarray
    centres: np.ndarray  # of cells that have faces
    gaps: np.ndarray
    values: np.ndarray | None


def blocks_at(case, step, field=None):
    """By name. `field` is on cells."""
    found = {}
    for piece in range(case.piece_count):
        mesh = case.at(step).mesh(piece)
        if mesh.cell_count:
            values = read_cells(case, field, step, piece, mesh).squeeze() if field else None
            found[mesh.part] = Found(mesh, *measure(mesh), values)
    return found
