import contextlib
import shutil

import numpy as np
import pytest
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOGeometry import vtkOpenFOAMReader

from tests.support import foam
from tests.support.campaigns import BASELINE, VARIANT
from tests.support.foam import Encoding
from vizdask.cases import open_case
from vizdask.errors import InputError
from vizdask.render.topology import probe_of

FIELDS = {"p": lambda x, y, z, t: x + 10 * y + 100 * z, "U": lambda x, y, z, t: (x, y, z)}


def read_all(path, field, patch=None):
    """The last step's values in all cells, or on a patch, of the first piece."""
    case = open_case(path)
    mesh = case.mesh(0)
    faces = mesh.faces_of([each for each in mesh.patches if each.name == patch])
    probe, _ = probe_of(mesh, 0, np.arange(mesh.cell_count), faces)
    values = case.read(field, case.steps()[-1], probe)
    return values[mesh.cell_count :] if patch else values


@pytest.mark.parametrize(
    "encoding",
    [
        *(Encoding(), Encoding(binary=False), Encoding(label=64), Encoding(scalar=32)),
        *(Encoding(order=">"), Encoding(packed=True), Encoding(binary=False, packed=True)),
    ],
    ids=str,
)
def test_every_encoding_gives_the_written_values(encoding, tmp_path):
    cells = foam.hexes(2, 3, 4)
    foam.write_case(tmp_path, cells, FIELDS, encoding=encoding)
    centres = np.array([cell.centre for cell in cells])
    np.testing.assert_allclose(read_all(tmp_path, "U"), centres, rtol=1e-6)
    np.testing.assert_allclose(read_all(tmp_path, "p")[:, 0], centres @ [1, 10, 100], rtol=1e-6)
    np.testing.assert_array_equal(read_all(tmp_path, "U", "ymax")[:, 1], np.ones(8))


@pytest.mark.parametrize(
    ("path", "field", "patch"),
    [
        (BASELINE, "p", None),
        (BASELINE, "p", "body"),  # zeroGradient stores no values
        (VARIANT / "processor1", "U", None),
        (VARIANT / "processor1", "wallShearStress", "body"),
    ],
)
def test_solver_output_reads_as_it_does_in_vtk(path, field, patch, tmp_path):
    shutil.copytree(path, tmp_path / "case")
    reader = vtkOpenFOAMReader()
    reader.SetFileName(str(tmp_path / "case/case.foam"))
    reader.UpdateInformation()
    reader.EnableAllPatchArrays()
    reader.UpdateTimeStep(66)
    blocks = reader.GetOutput().NewIterator()
    while blocks.GetCurrentMetaData().Get(reader.GetOutput().NAME()) != (patch or "internalMesh"):
        blocks.GoToNextItem()
    expected = vtk_to_numpy(blocks.GetCurrentDataObject().GetCellData().GetArray(field))
    assert np.ptp(expected) > 0
    np.testing.assert_allclose(read_all(path, field, patch).squeeze(), expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ("xmax { type noSlip; }", (0, 0, 0)),
        ("xmax { type zeroGradient; }", (1, 2, 3)),
        ("xmax { type slip; }", (0, 2, 3)),
        ("xmax { type fixedValue; value uniform (4 5 6); }", (4, 5, 6)),
        ("xmax { type fixedValue; value $internalField; }", (1, 2, 3)),
        ("xmax { type fixedValue; value nonuniform List<vector> 4{(7 8 9)}; }", (7, 8, 9)),
        ('".*" { type slip; } /* } */ "(x|y)max" { type noSlip; } // {', (0, 0, 0)),
        ('xmax { type noSlip; } ".*" { type slip; }', (0, 0, 0)),
    ],
)
def test_boundary_conditions_give_the_values_that_the_solver_uses(entries, expected, tmp_path):
    foam.write_case(tmp_path, foam.hexes(2), FIELDS)
    body = f"internalField uniform (1 2 3);\nboundaryField {{ {entries}\n}}"
    Encoding(binary=False).write(tmp_path / "1/U", "volVectorField", body.encode())
    np.testing.assert_allclose(read_all(tmp_path, "U", "xmax"), [expected] * 4, atol=1e-6)


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize(
    "name", ["1/U", *(f"constant/polyMesh/{n}" for n in ("points", "faces", "owner", "boundary"))]
)
def test_a_file_cut_anywhere_is_refused_by_name(name, binary, tmp_path):
    foam.write_case(tmp_path, foam.hexes(2, 1, 1), FIELDS, encoding=Encoding(binary=binary))
    whole = (tmp_path / name).read_bytes().rstrip()
    for length in [*range(0, len(whole), 7), len(whole) - 1]:
        (tmp_path / name).write_bytes(whole[:length])
        with pytest.raises(InputError, match=name):
            read_all(tmp_path, "U")


@pytest.mark.parametrize("binary", [True, False])
def test_flipped_bits_give_values_or_a_clear_error(binary, tmp_path):
    foam.write_case(tmp_path, foam.hexes(2), {"U": FIELDS["U"]}, encoding=Encoding(binary=binary))
    random, read = np.random.default_rng(0), 0
    for path in [tmp_path / "1/U", *sorted(tmp_path.glob("constant/polyMesh/*"))]:
        whole = path.read_bytes()
        for _ in range(100):
            damaged = bytearray(whole)
            damaged[random.integers(len(whole))] ^= 1 << random.integers(8)
            path.write_bytes(damaged)
            with contextlib.suppress(InputError), np.errstate(all="ignore"):
                read += read_all(tmp_path, "U").shape == (8, 3)
        path.write_bytes(whole)
    assert 0 < read < 600


def test_a_field_of_another_mesh_is_refused(tmp_path):
    foam.write_case(tmp_path / "a", foam.hexes(2), FIELDS)
    foam.write_case(tmp_path / "b", foam.hexes(3), FIELDS)
    shutil.copy(tmp_path / "b/1/p", tmp_path / "a/1/p")
    with pytest.raises(InputError, match="27 values for 8 cells"):
        read_all(tmp_path / "a", "p")


@pytest.mark.parametrize("piece", [0, 1, 2])
def test_a_missing_processor_is_noticed(piece, tmp_path):
    foam.write_case(tmp_path, foam.hexes(3), FIELDS, piece_of=lambda centre: 3 * centre[0])
    shutil.rmtree(tmp_path / f"processor{piece}")
    with pytest.raises(InputError, match=f"processor{piece} is missing"):
        open_case(tmp_path)


def test_of_two_layouts_the_one_with_more_steps_is_read(tmp_path):
    foam.write_case(tmp_path, foam.hexes(2), FIELDS, ["0"])
    foam.write_case(tmp_path, foam.hexes(2), FIELDS, ["0", "1"], lambda centre: 2 * centre[0])
    assert open_case(tmp_path).layout == "OpenFOAM, decomposed in 2"
