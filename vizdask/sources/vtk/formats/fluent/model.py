"""What Fluent's files hold, alike in their classic and HDF5 forms. All numbers count from 0."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vizdask._util.arrays import Array
from vizdask.sources.vtk.file_format import damaged

INTERIOR, WALL, PERIODIC_SHADOW, PERIODIC, PARENT_FACES = 2, 3, 8, 12, 31
PARENT_CELLS = 32
NON_CONFORMAL = 1000  # added to the kind of a zone that is made where two interfaces overlap

_FLOW_TIME = re.compile(rb"\(flow-time +([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\)")


@dataclass(frozen=True)
class Zone:
    id: int
    name: str  # empty if the file gives none
    kind: int
    span: range  # of cells or faces


@dataclass(frozen=True)
class Case:
    """Cells are known only from the faces around them. A face of a 2D mesh is an edge."""

    path: Path
    points: Array  # (points, 2 or 3)
    sizes: Array  # of the faces
    nodes: Array  # of one face after the other
    sides: Array  # (faces, 2): the cells, or -1
    cell_zones: Sequence[Zone]
    face_zones: Sequence[Zone]
    refined: Sequence[range]  # faces that adaption has replaced with smaller ones
    overlaps: Sequence[range]  # faces that lie on top of those of non-conformal interfaces
    species: Sequence[str] = ()


@dataclass(frozen=True)
class Values:
    """One variable on some cells or faces."""

    name: str
    is_on_cells: bool
    span: range
    components: int
    load: Callable[[], Array]  # (len(span), components)


def joined(path: Path, what: str, parts: Sequence[tuple[int, Array]], count: int = 0) -> Array:
    """Arrays with their first rows' numbers, which must leave no gap up to `count`."""
    ordered, end = sorted(parts, key=lambda part: part[0]), 0
    for first, rows in ordered:
        if first != end or rows.shape[1:] != ordered[0][1].shape[1:]:
            raise damaged(path, f"its lists of {what} do not join at number {end + 1}")
        end += len(rows)
    if not end or end < count:
        raise damaged(path, f"its {what} from number {end + 1} on are missing")
    return np.concatenate([rows for _, rows in ordered])


def name_in_phase(name: str, domain: int) -> str:
    """The first domain is the mixture."""
    return name if domain <= 1 else f"{name}-phase_{domain - 1}"


def flow_time_in(variables: bytes) -> float:
    found = _FLOW_TIME.search(variables)
    return float(found[1]) if found and np.isfinite(float(found[1])) else 0.0
