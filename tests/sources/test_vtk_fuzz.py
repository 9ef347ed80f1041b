"""Our own parsers of VTK's formats, XDMF and Exodus give an answer or an `InputError`."""

import h5py
import numpy as np
import pytest

from tests.support import exodus, formats, xdmf
from tests.support.formats import add, box, grid, save, scalar
from tests.support.fuzz import fuzz
from tests.support.xdmf import attribute, heavy, item, mesh, tag
from vizdask.sources.vtk import indexes
from vizdask.sources.vtk.cells import cells_of
from vizdask.sources.vtk.file_format import DataFile
from vizdask.sources.vtk.formats import format_of, netcdf, xml_steps, xml_times
from vizdask.sources.vtk.loading import load
from vizdask.sources.vtk.pvd import read_pvd

POINTS, CELLS, CENTRES = box((2, 1, 1))


def xdmf_series(folder):
    (folder / "raw").write_bytes(POINTS.tobytes())
    raw = tag("DataItem", "raw", Format="Binary", Precision=8, Seek=0, Dimensions="12 3")
    with h5py.File(folder / "heavy.h5", "w") as file:
        whole = heavy(file, "p", np.array([scalar(CENTRES, t) for t in (0, 1)]))
    slab = tag("DataItem", item([[1, 0], [1, 1], [1, 2]]), whole, ItemType="HyperSlab")
    joined = tag("DataItem", slab, ItemType="Function", Function="JOIN($0, 2*$0, abs($0))")
    own = tag("DataItem", "heavy.h5:/p|0 0:1 1:1 2:2 2", Format="HDF")
    fields = [attribute(n, c, Center="Cell") for n, c in (("U", joined), ("p", own))]
    include = tag("xi:include", xpointer="element(/1/1/1/1)")
    geometry = tag("Geometry", Reference="/Xdmf/Domain/Grid[1]/Geometry")
    steps = [tag("Grid", include, geometry, field) for field in fields]
    topology = tag("Topology", item(CELLS), Type="Hexahedron", NumberOfElements=2, BaseOffset=0)
    bare = tag("Grid", topology, tag("Geometry", raw), Name="mesh")
    listed = tag("Time", item([1, 2]), TimeType="List")
    return xdmf.write(folder / "a.xmf", bare, xdmf.temporal(listed, *steps))


def xdmf_shapes(folder):
    stream = [9, *CELLS[0], 3, 3, 0, 1, 4, 16, 2, 3, 0, 1, 2, 3, 3, 4, 5, 36, *range(6)]
    flat = tag("Topology", Type="2DCoRectMesh", Dimensions="2 3")
    flat += tag("Geometry", item([0, 0]), item([1, 1]), Type="ORIGIN_DXDY")
    grids = (
        tag("Grid", mesh(POINTS, stream, "Mixed")),
        tag("Grid", flat, attribute("f", item([1] * 6))),
    )
    return xdmf.write(folder / "a.xmf", tag("Grid", *grids, GridType="Tree"))


def read_xdmf(path):
    format = format_of(path)
    for step in range(max(len(format.timeline(path).times), 1)):
        format.check(DataFile(path, step=step), "p")
        for block in load(DataFile(path, step=step), None):
            if block.data is not None and block.data.GetNumberOfPoints() < 10_000:
                cells_of(block)


def timed(name, *how, **settings):
    def write(folder):
        data = grid(0, (1, 1, 1))
        add(data.GetFieldData(), "TimeValue", np.array([0.5]))
        return save(data, folder / name, *how, **settings)

    return write


def read_time(path):
    legacy = format_of(path)
    legacy.check(DataFile(path), "p")
    legacy.stored_time(path)


def xml_in_steps(folder):
    arrays = "".join(f'<DataArray Name="p" TimeStep="{n}" offset="{4 * n}"/>' for n in (0, 1))
    piece = tag("Piece", tag("CellData", arrays), tag("Points", arrays))
    body = tag("UnstructuredGrid", piece, TimeValues="1 2")
    return formats.text(folder / "a.vtu", tag("VTKFile", body, tag("AppendedData", "_12345678")))


def read_steps(path):
    for step, _ in enumerate(steps := xml_times.steps_in(path)):
        xml_steps.one_step(DataFile(path, step=step), len(steps))


KINDS = {
    "xdmf series": (xdmf_series, read_xdmf),
    "xdmf shapes": (xdmf_shapes, read_xdmf),
    "xml time inline": (timed("a.vtu", DataMode=1), xml_times.time_in),
    "xml time lzma": (timed("a.vtu", CompressorType=3), xml_times.time_in),
    "xml steps": (xml_in_steps, read_steps),
    "legacy": (timed("a.vtk", "IOLegacy", "vtkDataSetWriter"), read_time),
    "netcdf": (
        lambda folder: exodus.write(folder / "a.e", POINTS, CELLS, [0], {"f": [POINTS[:, 0]]}),
        lambda path: netcdf.read_fixed(path, ["coordx", "connect1"]),
    ),
    "pvd": (formats.pvd, read_pvd),
    "series": (formats.series, indexes.read_series),
    "vtm": (formats.vtm, lambda path: indexes.leaves(DataFile(path))),
    "pvtu": (formats.pvtu, lambda path: indexes.leaves(DataFile(path))),
}


@pytest.mark.parametrize("kind", KINDS)
def test_damaged_files_give_an_answer_or_a_clear_error(kind, tmp_path):
    write, read = KINDS[kind]
    path = write(tmp_path)
    fuzz([path], lambda: read(path), rounds=60, megabytes=32)
