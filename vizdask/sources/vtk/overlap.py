"""Whether files cover the same cells, from where the centres of a few of their cells lie."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from vizdask._util.arrays import Array
from vizdask.sources.vtk import reader_process, shapes
from vizdask.sources.vtk.assembly import numpy_of, points_of
from vizdask.sources.vtk.cells import cells_of
from vizdask.sources.vtk.file_format import DataFile, new
from vizdask.sources.vtk.indexes import leaves
from vizdask.sources.vtk.loading import load

_CELLS_SAMPLED = 32
_COVERED = 0.8  # the share of them that counts as all: meshes of a curved wall differ a little


def replaced_files(paths: Sequence[Path], old: int = 0) -> list[int]:
    """The places of those whose cells later files have too, and little more.

    If the first `old` are known to be of an earlier run, only they go, and for larger files too.
    """
    files = [leaves(DataFile(path)) for path in paths]
    samples = [
        np.concatenate([np.empty((0, 4)), *(reader_process.ask(_centres, leaf) for leaf in file)])
        for file in files
    ]
    question = partial(_contains, np.concatenate(samples))
    owners = np.repeat(np.arange(len(files)), [*map(len, samples)])
    inside = np.zeros((len(files), len(owners)), bool)
    for place, file in enumerate(files):
        for leaf in file:
            inside[place] |= reader_process.ask(question, leaf)

    def is_covered(place: int, by: Array) -> bool:
        found = inside[:, owners == place][by].any(axis=0)
        return bool(found.size and found.mean() >= _COVERED)

    if old:
        return [place for place in range(old) if is_covered(place, np.arange(old, len(files)))]
    kept = np.zeros(len(files), bool)
    for place in reversed(range(len(files))):
        over = np.flatnonzero(kept & inside[:, owners == place].any(axis=1)).tolist()
        # An overset mesh lies within its background, but the background not within it.
        is_mutual = any(is_covered(later, np.arange(later)[~kept[:later]]) for later in over)
        kept[place] = not (is_mutual and is_covered(place, kept))
    return [int(place) for place in np.flatnonzero(~kept)]


def _centres(data_file: DataFile) -> Array:
    """Rows of x, y, z, and whether the cell is solid."""
    rows = []
    for cells in map(cells_of, load(data_file, ())):
        drawn = np.flatnonzero(cells.types != shapes.EMPTY)
        for cell in np.random.default_rng(0).choice(drawn, min(len(drawn), _CELLS_SAMPLED), False):
            labels = cells.corners.items[slice(*cells.corners.offsets[cell : cell + 2])]
            centre = cells.points[labels].mean(axis=0, dtype=float)
            rows.append([*centre, shapes.IS_SOLID[cells.types[cell]]])
    return np.reshape(rows, (-1, 4))


def _contains(centres: Array, data_file: DataFile) -> Array:
    """A wall's centres are not within the cells next to it."""
    found, asked = np.zeros(len(centres), bool), new("CommonDataModel", "vtkPolyData")
    asked.SetPoints(points_of(centres[:, :3]))
    for block in load(data_file, ()):
        if block.data is not None and len(centres):
            has_solids = shapes.IS_SOLID[cells_of(block).types].any()
            probe = new("FiltersCore", "vtkProbeFilter")
            probe.SetInputData(asked)
            probe.SetSourceData(block.data)
            probe.Update()
            is_inside = numpy_of(probe.GetOutput().GetPointData().GetArray("vtkValidPointMask"))
            found |= (is_inside != 0) & (centres[:, 3] == has_solids)
    return found
