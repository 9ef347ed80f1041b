"""Reading a result in this process, and checking it against the formulas that were written."""

import numpy as np

from tests.support.formats import measure, scalar
from tests.support.fuzz import fuzz
from vizdask.sources.vtk.cells import cells_of
from vizdask.sources.vtk.file_format import DataFile
from vizdask.sources.vtk.formats import format_of
from vizdask.sources.vtk.loading import load, timeline
from vizdask.sources.vtk.meshing import mesh_of


def blocks(path, step=0):
    return [block for block in load(DataFile(path, step=step), None) if block.data is not None]


def times(path):
    return list(timeline(DataFile(path)).times)


def points(block):
    return cells_of(block).points


def centres(block):
    cells = cells_of(block)
    sums = np.add.reduceat(cells.points[cells.corners.items], cells.corners.offsets[:-1])
    return sums / cells.corners.sizes[:, None]


def volumes(block):
    sizes, _, gaps = measure(mesh_of(cells_of(block), "", (), "other").solid())
    np.testing.assert_allclose(gaps, 0, atol=1e-9)
    return sizes


def assert_field(block, name, time=0.0, formula=scalar, rtol=1e-6):
    association = block.fields()[name].association
    where = centres(block) if association == "cell" else points(block)
    found = block.values(name, association)
    np.testing.assert_allclose(found.ravel(), formula(where, time).ravel(), rtol, 10 * rtol)


def read_all(path):
    format = format_of(path)
    format.stored_time(path)
    for step in range(max(len(times(path)), 1))[-4:]:
        data_file = DataFile(path, step=step)
        format.files(data_file, None)
        format.check(data_file, "p")
        for block in blocks(path, step):
            cells_of(block)
            for name, info in block.fields().items():
                block.values(name, info.association)


def fuzz_folder(path, read=read_all):
    fuzz(sorted(path.parent.iterdir()), lambda: read(path), rounds=25)
