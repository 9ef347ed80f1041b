"""Meshes at map coordinates and of micrometres give the picture that they give at the origin."""

import numpy as np
import pytest

from tests.support import exodus, formats, xdmf
from tests.support.campaigns import pixels, render, unit_square, values
from tests.support.formats import add, box, points_of, save

PLACES = {"map": ((512345.0, 5412345.0, 250.0), 1.0), "micrometre": ((1e-3, 0.0, 0.0), 1e-6)}
SHAPE = (20, 20, 2)
UNIT, CELLS, _ = box(SHAPE)
UNIT = UNIT / 20


def wave(x, y):
    return np.sin(3 * y) + x


def as_grid(points, first=0, last=None):
    data = formats.model.vtkUnstructuredGrid()
    data.SetPoints(points_of(points))
    for cell in CELLS[first:last]:
        data.InsertNextCell(formats.model.VTK_HEXAHEDRON, 8, cell.tolist())
    add(data.GetPointData(), "f", wave(*UNIT.T[:2]))
    add(data.GetCellData(), "c", wave(*UNIT[CELLS[first:last]].mean(axis=1).T[:2]))
    return data


def in_pieces(folder, points):
    for number, ends in enumerate([(0, 200), (200, None)]):
        save(as_grid(points, *ends), folder / f"{number}.vtu")
    pieces = '<Piece Source="0.vtu"/><Piece Source="1.vtu"/>'
    return formats.text(
        folder / "a.pvtu", f"<VTKFile><PUnstructuredGrid>{pieces}", "</PUnstructuredGrid></VTKFile>"
    )


def in_xdmf(folder, points):
    field = xdmf.attribute("f", xdmf.item(wave(*UNIT.T[:2])))
    return xdmf.write(folder / "a.xmf", xdmf.tag("Grid", xdmf.mesh(points, CELLS), field))


def in_image(folder, points):
    data = formats.model.vtkImageData()
    data.SetDimensions(21, 21, 3)
    data.SetOrigin(points[0])
    data.SetSpacing((points[-1] - points[0]) / SHAPE)
    add(data.GetPointData(), "f", wave(*UNIT.T[:2]))
    return save(data, folder / "a.vti")


WRITERS = {
    "pvtu": in_pieces,
    "vti": in_image,
    "legacy": lambda folder, points: save(
        as_grid(points), folder / "a.vtk", "IOLegacy", "vtkDataSetWriter", FileType=2
    ),
    "vtkhdf": lambda folder, p: save(as_grid(p), folder / "a.vtkhdf", "IOHDF", "vtkHDFWriter"),
    "xdmf": in_xdmf,
    "exodus": lambda folder, points: exodus.write(
        folder / "a.e", points, CELLS, [0], {"f": [wave(*UNIT.T[:2])]}
    ),
}


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("kind", WRITERS)
def test_a_slice_shows_the_field_where_it_is(kind, place, tmp_path):
    origin, size = PLACES[place]
    case = WRITERS[kind](tmp_path, origin + size * UNIT)
    views = {"cut": {"slice": {"z": origin[2] + 0.03 * size}}}
    render(tmp_path, case=case, variables=["f"], views=views)
    # Straight lines between the points are up to 9 h² / 8 from the sine.
    np.testing.assert_allclose(values(tmp_path, "cut/f"), wave(*unit_square()), atol=0.003)
