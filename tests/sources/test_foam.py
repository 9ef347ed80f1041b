import gzip
import re
import shutil
import tracemalloc
from collections import Counter

import numpy as np
import pytest
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOGeometry import vtkOpenFOAMReader

from tests.support import foam
from tests.support.campaigns import BASELINE, VARIANT
from tests.support.foam import Encoding, first_reader
from vizdask.errors import InputError
from vizdask.mesh.piece import CellSelection
from vizdask.mesh.topology import selection_of
from vizdask.sources import open_case
from vizdask.sources.openfoam.syntax import files, lists

FIELDS = {"p": lambda x, y, z, t: x + 10 * y + 100 * z, "U": lambda x, y, z, t: (x, y, z)}


def read_all(path, field, patch=None):
    """The last step's values in all cells, or on a patch, of the first piece."""
    case = open_case(path)
    mesh = first_reader(case).mesh(0)
    faces = mesh.faces_of([each for each in mesh.patches if each.name == patch])
    probe, _ = selection_of(mesh, 0, np.arange(mesh.cell_count), faces)
    values = first_reader(case).read(field, case.steps()[-1], probe)
    return values[mesh.cell_count :] if patch else values


@pytest.mark.parametrize(
    "encoding",
    [
        *(Encoding(), Encoding(binary=False), Encoding(label=64), Encoding(scalar=32)),
        *(Encoding(order=">"), Encoding(packed=True), Encoding(binary=False, packed=True)),
        *(Encoding(has_arch=False), Encoding(label=64, scalar=32, has_arch=False)),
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
    ("encoding", "dtype"),
    [
        (Encoding(), np.float64),
        (Encoding(scalar=32), np.float32),
        (Encoding(binary=False, scalar=32), np.float64),
    ],
)
def test_values_keep_all_their_digits(encoding, dtype, tmp_path):
    level = 101325.000001
    foam.write_case(tmp_path, foam.hexes(2), {"p": lambda *_: level}, encoding=encoding)
    for values in (read_all(tmp_path, "p"), read_all(tmp_path, "p", "xmin")):
        assert (values.dtype, set(values.ravel())) == (dtype, {dtype(level)})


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


@pytest.mark.parametrize("is_on_disk", [True, False])
def test_rows_are_taken_across_any_gaps(is_on_disk, tmp_path, monkeypatch):
    monkeypatch.setattr(lists, "_BLOCK_BYTES", 7 * 24)
    monkeypatch.setattr(lists, "_GAP_BYTES", 4 * 24)
    random, path = np.random.default_rng(0), tmp_path / "U"
    values = random.normal(size=(90, 3))
    path.write_bytes(data := b"(" + values.tobytes() + b")")
    with path.open("rb") as file:
        content = lists.FileContent(path, data, file.fileno() if is_on_disk else None)
        stored = lists.NumberList(content, 1, len(data) - 1, 90, 3, values.dtype, binary=True)
        for share in np.linspace(0, 1, 200) ** 3:
            rows = np.flatnonzero(random.random(90) < share)
            taken = stored.take(rows.astype(np.int32), np.float64, room=2)
            assert np.array_equal(taken[:-2], values[rows])
            runs = np.split(rows, np.flatnonzero(np.diff(rows) > 4) + 1) if len(rows) else []
            assert [*lists._stretches(rows, 90, 90, 4)] == [(run[0], run[-1] + 1) for run in runs]
        for first, end in np.sort(random.integers(0, 91, (20, 2))):
            assert np.array_equal(stored.take(np.arange(first, end), np.float64), values[first:end])


@pytest.mark.parametrize("seed", range(24))
def test_random_meshes_and_fields_are_read_back(seed, tmp_path, monkeypatch):
    random = np.random.default_rng(seed)
    monkeypatch.setattr(lists, "_BLOCK_BYTES", int(random.integers(80, 400)))  # many blocks
    monkeypatch.setattr(files, "_HEAD_BYTES", 512)
    monkeypatch.setattr(files, "_IN_MEMORY_BYTES", 1024)
    axes = [np.cumsum(random.uniform(0.1, 1, random.integers(3, 6))) + 1 for _ in range(3)]
    cells = foam.tetrahedra(2) if seed % 5 == 0 else foam.hexes(*axes)
    cells = [cells[index] for index in random.permutation(len(cells))[: -(seed % 3) or None]]
    ranks, collated, packed = seed % 4 + 1, seed % 8 >= 5, bool(random.integers(2))
    rank_of = {tuple(cell.centre): index % ranks for index, cell in enumerate(cells)}
    slopes = random.normal(size=(3, random.choice([1, 3, 6, 9]))) * 10.0 ** random.integers(-9, 9)
    sizes = random.choice([32, 64], 2)
    encoding = Encoding(seed % 3 > 0, *sizes, packed and not collated, has_arch=seed % 7 > 1)
    fields = {"f": lambda x, y, z, t: tuple((np.stack([x, y, z], axis=1) @ slopes).T)}
    piece_of = (lambda centre: rank_of[tuple(centre)]) if ranks > 1 else None
    foam.write_case(tmp_path, cells, fields, piece_of=piece_of, encoding=encoding)
    if collated:
        foam.collate(tmp_path, group=random.choice([0, 1, 2]), packed=packed)

    case = open_case(tmp_path)
    (step,), tolerance = case.steps(), 1e-5 * np.abs(slopes).max()
    assert (case.piece_count, case.outline().cells) == (ranks, len(cells))
    for piece in range(ranks):
        mesh, own = first_reader(case).mesh(piece), cells[piece::ranks]
        written = np.unique(
            [point for cell in own for face in cell.faces for point in face], axis=0
        )
        np.testing.assert_allclose(np.unique(mesh.points, axis=0), written, rtol=1e-6)
        faces = mesh.faces_of([patch for patch in mesh.patches if patch.kind == "boundary"])
        faces = faces[random.random(len(faces)) < 0.3]
        probe, centres = selection_of(mesh, piece, random.integers(len(own), size=2), faces)
        places = np.concatenate([[own[cell].centre for cell in probe.cells], centres])
        np.testing.assert_allclose(
            first_reader(case).read("f", step, probe), places @ slopes, atol=tolerance
        )
    users = Counter(frozenset(face) for cell in cells for face in cell.faces)
    walls = [np.mean(list(face), axis=0) for face, count in users.items() if count == 1]
    values = np.array([cell.centre for cell in cells] + walls) @ slopes
    values = np.linalg.norm(values, axis=1) if values.shape[1] > 1 else values
    np.testing.assert_allclose(case.extremes("f", step), (values.min(), values.max()), rtol=1e-6)


def test_a_bracket_among_64_bit_labels_does_not_make_them_32_bit(tmp_path):
    labels = np.full(10, ord(")"))
    wide = Encoding(label=64, has_arch=False)
    wide.write(tmp_path / "labels", "labelList", wide.numbers(labels, whole=True))
    with files.open_foam(files.File(tmp_path / "labels", tmp_path)) as parser:
        np.testing.assert_array_equal(parser.numbers("label").read(np.int64)[:, 0], labels)


def test_old_forms_of_mesh_files_give_the_same_mesh(tmp_path):
    folder = foam.write_case(tmp_path, foam.hexes(2), FIELDS) / "constant/polyMesh"
    mesh = first_reader(open_case(tmp_path)).mesh(0)
    digest = first_reader(open_case(tmp_path)).mesh_digest(0)
    faces = b"".join(Encoding().numbers(face, True) for face in mesh.face_points.reshape(-1, 4))
    Encoding().write(folder / "faces", "faceList", b"36\n(\n%s)\n" % faces)
    padded = " ".join(map(str, [*mesh.neighbour, *[-1] * 24]))
    Encoding(binary=False).write(folder / "neighbour", "labelList", f"({padded})".encode())
    rows = "".join(f"({x} {y} {z}) // a point\n" for x, y, z in mesh.points)
    Encoding(binary=False).write(folder / "points", "vectorField", f"(\n{rows})".encode())
    assert first_reader(open_case(tmp_path)).mesh_digest(0) == digest
    np.testing.assert_array_equal(
        first_reader(open_case(tmp_path)).mesh(0).neighbour, mesh.neighbour
    )


def test_a_few_values_of_a_large_field_cost_little_memory(tmp_path):
    foam.write_case(tmp_path, foam.hexes(1), FIELDS)
    count, case = 3_000_000, open_case(tmp_path)
    body = b"internalField nonuniform List<scalar> %s;\nboundaryField {}"
    Encoding().write(tmp_path / "1/p", "volScalarField", body % Encoding().numbers(range(count)))
    none, cells = np.empty(0, int), np.arange(0, count, 1000)
    tracemalloc.start()
    values = first_reader(case).read(
        "p", case.steps()[0], CellSelection(0, count, (), cells, none, none, none)
    )
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(values[:, 0], cells)
    assert peak < count * 8 / 5


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("name", ["1/p", "constant/polyMesh/points", "constant/polyMesh/owner"])
def test_a_vast_count_is_refused_before_anything_is_allocated(name, binary, tmp_path):
    path = foam.write_case(tmp_path, foam.hexes(2), FIELDS, encoding=Encoding(binary)) / name
    path.write_bytes(re.sub(rb"\d+\n\(", b"900000000000000\n(", path.read_bytes(), count=1))
    with pytest.raises(InputError, match=f"{name}.*900,000,000,000,000 values is cut short"):
        read_all(tmp_path, "p")


@pytest.mark.parametrize("name", ["1/p", "constant/polyMesh/points"])
def test_a_gzip_bomb_is_refused(name, tmp_path):
    foam.write_case(tmp_path, foam.hexes(2), FIELDS, encoding=Encoding(packed=True))
    with (tmp_path / f"{name}.gz").open("ab") as file:
        file.write(gzip.compress(b" " * 2**20) * 200)
    with pytest.raises(InputError, match=f"{name}.gz: it unpacks to over"):
        read_all(tmp_path, "p")
