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


def legacy_text(folder, points):
    """As hand-made writers do, it says `float` and prints all the digits."""
    head = "# vtk DataFile Version 3.0", "box", "ASCII", "DATASET STRUCTURED_GRID"
    mesh = "DIMENSIONS 21 21 3", f"POINTS {len(points)} float", formats.words(points)
    field = f"POINT_DATA {len(points)}", "SCALARS f float", "LOOKUP_TABLE default"
    return formats.text(folder / "a.vtk", *head, *mesh, *field, formats.words(wave(*UNIT.T[:2])))


def xml_text(folder, points):
    path = save(as_grid(points), folder / "a.vtu", DataMode=0)
    path.write_text(path.read_text().replace("Float64", "Float32"))
    return path


WRITERS = {
    "legacy_text": legacy_text,
    "xml_text": xml_text,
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


def draw_everything(folder, origin, size):
    def at(*place):
        return (origin + size * np.array(place)).tolist()

    folder.mkdir()
    slant = {"position": at(-1, -2, 2), "target": at(0.5, 0.5, 0), "height": 1.5 * size}
    near = slant | {"projection": "perspective", "angle": 30, "height": None}
    window = {axis: [at(0.2, 0.2, 0)[n], at(0.7, 0.7, 0)[n]] for n, axis in enumerate("xy")}
    views = {
        "cut": {"slice": {"z": at(0, 0, 0.03)[2]}, "region": window},
        "skin": {"surface": "mesh", "camera": {k: v for k, v in near.items() if v}},
        "level": {"iso": {"c": 1.1}, "camera": slant},
    }
    variables = {"f": {"range": [0, 2]}, "c": {"range": [0, 2]}}
    variables["slope"] = {"expr": f"mag(grad(c)) * {size}", "range": [0, 4]}
    case = in_pieces(folder, origin + size * UNIT)
    render(folder, case=case, variables=variables, views=views)
    names = [f"{view}/{variable}" for view in views for variable in variables]
    return {name: (values(folder, name), pixels(folder, name)) for name in names}


def test_every_view_is_the_same_wherever_the_mesh_lies(tmp_path):
    expected = draw_everything(tmp_path / "origin", np.zeros(3), 1.0)
    for place, (origin, size) in PLACES.items():
        for name, (found, picture) in draw_everything(tmp_path / place, origin, size).items():
            assert np.isfinite(found).mean() > 0.01, name
            is_same = np.isclose(found, expected[name][0], atol=2e-4, equal_nan=True)
            assert is_same.mean() > 0.998, (place, name)
            assert (np.abs(picture - expected[name][1]).max(axis=2) > 3).mean() < 0.005, (
                place,
                name,
            )
