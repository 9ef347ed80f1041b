"""A large binary mesh is read in blocks. Here the blocks are tiny, and the mesh is known whole."""

import pickle
import shutil
from collections import Counter

import numpy as np
import pytest

from tests.support import foam
from tests.support.campaigns import BASELINE
from tests.support.foam import Encoding, first_reader
from tests.support.formats import measure
from vizdask.errors import InputError
from vizdask.sources import open_case
from vizdask.sources.openfoam import blocks
from vizdask.sources.openfoam.syntax import lists

FIELDS = {"p": lambda x, y, z, t: x + 10 * y + 100 * z, "U": lambda x, y, z, t: (x, y, z)}


@pytest.fixture
def split(monkeypatch):
    def into(cells, chunk=16):
        monkeypatch.setattr(blocks, "MOST_CELLS", cells)
        monkeypatch.setattr(blocks, "_CHUNK_FACES", chunk)
        monkeypatch.setattr(blocks, "_GROUP_CELLS", chunk // 4)

    return into


def meshes_of(case):
    return [first_reader(case).mesh(piece) for piece in range(case.piece_count)]


def corners(mesh, face):
    return mesh.points[mesh.face_points[mesh.face_offsets[face] : mesh.face_offsets[face + 1]]]


def select(mesh, piece, kind):
    faces = mesh.faces_of([patch for patch in mesh.patches if patch.kind == kind])
    normals = np.zeros((len(faces), 3))
    return mesh.selection(
        piece, np.arange(mesh.cell_count), faces, mesh.owner[faces], normals
    ), faces


def shuffled(cells):
    return [cells[place] for place in np.random.default_rng(1).permutation(len(cells))]


@pytest.mark.parametrize(
    ("cells", "encoding", "table_points"),
    [
        (foam.hexes(5), Encoding(), 2**24),
        (foam.hexes(5), Encoding(label=64, scalar=32, has_arch=False), 2**24),
        (foam.hexes(5), Encoding(order=">"), 0),
        (shuffled(foam.tetrahedra(3)), Encoding(), 0),
        (foam.hanging_nodes(), Encoding(), 2**24),
    ],
    ids=["hexahedra", "wide labels", "big-endian", "shuffled", "polyhedra"],
)
def test_blocks_make_up_the_whole_mesh(cells, encoding, table_points, split, monkeypatch, tmp_path):
    foam.write_case(tmp_path, cells, FIELDS, encoding=encoding)
    unsplit = open_case(tmp_path)
    (whole,), (step,) = meshes_of(unsplit), unsplit.steps()
    version = unsplit.mesh_version(step)
    split(40)
    monkeypatch.setattr(blocks, "_MOST_TABLE_POINTS", table_points)
    case = open_case(tmp_path)
    reader, meshes = pickle.loads(pickle.dumps(case.reader(step))), meshes_of(case)
    assert reader.piece_count == len(meshes) > 2
    assert case.mesh_version(step) != version
    assert len({reader.mesh_digest(piece) for piece in range(len(meshes))}) == len(meshes)
    assert (case.outline().cells, case.patches()) == (len(cells), unsplit.patches())
    points = [block for piece in range(len(meshes)) for block in case.point_blocks(piece)]
    np.testing.assert_array_equal(np.concatenate(points), whole.points)

    volumes, _, gaps = (np.concatenate(each) for each in zip(*map(measure, meshes), strict=True))
    np.testing.assert_allclose(volumes, measure(whole)[0])
    np.testing.assert_allclose(gaps, 0, atol=1e-12)
    seams, on_patches, first = Counter(), Counter(), 0
    for piece, mesh in enumerate(meshes):
        labels = np.arange(len(mesh.points))
        np.testing.assert_array_equal(whole.points[mesh.file_points(labels)], mesh.points)
        on_patches.update({p.name: p.size for p in mesh.patches if p.kind != "seam"})
        centres = np.array([cell.centre for cell in cells[first : first + mesh.cell_count]])
        first += mesh.cell_count

        selection, faces = select(mesh, piece, "boundary")
        places = np.vstack([centres, *(corners(mesh, face).mean(axis=0) for face in faces)])
        np.testing.assert_allclose(reader.read("U", step, selection), places, atol=1e-6)
        selection, faces = select(mesh, piece, "seam")
        assert (np.diff(selection.faces) > 0).all()
        places = np.vstack([centres, centres[mesh.owner[faces]]])
        np.testing.assert_allclose(reader.read("U", step, selection), places, atol=1e-6)
        seams.update(frozenset(map(tuple, corners(mesh, face))) for face in faces)
    assert set(seams.values()) == {2}
    assert on_patches == {patch.name: patch.size for patch in whole.patches}


def test_a_solver_s_case_reads_the_same_in_blocks(split):
    def values(case):
        found, reader = {}, case.reader(case.steps()[-1])
        for piece, mesh in enumerate(meshes_of(case)):
            selection, faces = select(mesh, piece, "boundary")
            rows = reader.read("p", case.steps()[-1], selection)[:, 0].tolist()
            keys = [*selection.cells.tolist(), *(corners(mesh, f).tobytes() for f in faces)]
            found |= zip(keys, rows, strict=True)
        return found

    whole, cells = values(open_case(BASELINE)), open_case(BASELINE).outline().cells
    split(-(-cells // 5), chunk=512)
    case = open_case(BASELINE)
    assert case.piece_count == 5
    assert case.cell_counts() == (cells, max(mesh.cell_count for mesh in meshes_of(case)))
    assert values(case) == whole


@pytest.mark.parametrize("is_collated", [False, True])
def test_a_large_rank_is_split_beside_a_tiny_one(is_collated, split, tmp_path):
    cells = foam.hexes(5)
    foam.write_case(tmp_path, cells, FIELDS, piece_of=lambda centre: centre.min() > 0.8)
    split(40)
    case = open_case(foam.collate(tmp_path) if is_collated else tmp_path)
    (step,), meshes = case.steps(), meshes_of(case)
    assert max(mesh.cell_count for mesh in meshes) <= 40
    selections = [select(mesh, piece, "other")[0] for piece, mesh in enumerate(meshes)]
    values = np.concatenate([case.reader(step).read("U", step, each) for each in selections])
    np.testing.assert_array_equal(values, [cell.centre for cell in cells])


def test_cells_with_many_faces_make_smaller_blocks(split, tmp_path):
    owner = foam.write_case(tmp_path, foam.hexes(100, 1, 1), FIELDS) / "constant/polyMesh/owner"
    owner.write_bytes(owner.read_bytes().replace(b"{", b'{ note "nCells:100 nFaces:501";', 1))
    split(40)
    assert [mesh.cell_count for mesh in meshes_of(open_case(tmp_path))] == [25] * 4


def test_a_point_field_is_read_by_the_file_s_numbers(split, tmp_path):
    (whole,) = meshes_of(open_case(foam.write_case(tmp_path, foam.hexes(5), FIELDS)))
    body = b"internalField nonuniform List<vector> %s;\nboundaryField {}"
    Encoding().write(tmp_path / "1/d", "pointVectorField", body % Encoding().numbers(whole.points))
    split(40)
    case = open_case(tmp_path)
    for piece, mesh in enumerate(meshes_of(case)):
        labels = mesh.file_points(np.arange(0, len(mesh.points), 3))
        values = first_reader(case).read_points("d", case.steps()[0], piece, labels)
        np.testing.assert_array_equal(values, mesh.points[::3])


@pytest.mark.parametrize("encoding", [Encoding(binary=False), Encoding(packed=True)])
def test_a_mesh_that_cannot_be_read_from_the_middle_stays_whole(encoding, split, tmp_path):
    split(40)
    assert (
        open_case(foam.write_case(tmp_path, foam.hexes(5), FIELDS, encoding=encoding)).piece_count
        == 1
    )


def test_a_digest_changes_only_in_the_block_that_moved(split, tmp_path):
    path = foam.write_case(tmp_path, foam.hexes(5), FIELDS, times="12")
    points = meshes_of(open_case(path))[0].points
    points[(points == 1).all(axis=1)] = 1.1
    Encoding().write(path / "2/polyMesh/points", "vectorField", Encoding().numbers(points))
    split(40)
    case = open_case(path)
    before, after = map(case.reader, case.steps())
    same = [before.mesh_digest(piece) == after.mesh_digest(piece) for piece in range(4)]
    assert same == [True, True, True, False]


def test_all_blocks_together_read_the_mesh_only_a_few_times(split, monkeypatch, tmp_path):
    path = foam.write_case(tmp_path, foam.hexes(200, 2, 2), FIELDS)
    split(40)
    sizes, read = [], lists.FileContent.read
    monkeypatch.setattr(
        lists.FileContent, "read", lambda *given: sizes.append(given[2]) or read(*given)
    )
    assert len(meshes_of(open_case(path))) > 20
    assert sum(sizes) < 3 * sum(f.stat().st_size for f in (path / "constant/polyMesh").iterdir())


@pytest.mark.parametrize("name", ["points", "faces", "owner", "neighbour"])
def test_a_file_of_another_mesh_or_cut_short_is_refused(name, split, tmp_path):
    path, other = (foam.write_case(tmp_path / str(n), foam.hexes(n), FIELDS) for n in (5, 4))
    split(40)
    file = path / "constant/polyMesh" / name
    file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(InputError, match=f"{name}.*cut short"):
        meshes_of(open_case(path))
    shutil.copy(other / "constant/polyMesh" / name, file)
    with pytest.raises(InputError, match="mixes files of two meshes"):
        meshes_of(open_case(path))
