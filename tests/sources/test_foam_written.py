"""Cases that OpenFOAM itself wrote. `written/make-cases` gives their formulas."""

import pickle
import shutil

import numpy as np
import pytest

from tests.support.foam import first_reader
from vizdask.errors import InputError
from vizdask.mesh.topology import selection_of
from vizdask.sources import open_case
from vizdask.sources.model import FieldInfo

FORMULAS = {
    "p": lambda at: at @ [[1], [10], [100]],
    "U": lambda at: at * [1, 2, 3],
    "R": lambda at: np.hstack([at, np.broadcast_to([1, 2, 3], at.shape)]),
}


def everywhere(reader, piece, patches=("xmin", "xmax", "sides")):
    """A probe of all cells and these patches, and where its rows lie."""
    mesh = reader.mesh(piece)
    middles = mesh.points[mesh.face_points.reshape(-1, 4)].mean(axis=1)
    centres = np.zeros((mesh.cell_count, 3))
    np.add.at(centres, mesh.owner, middles / 6)
    np.add.at(centres, mesh.neighbour, middles[: len(mesh.neighbour)] / 6)
    faces = mesh.faces_of([patch for patch in mesh.patches if patch.name in patches])
    probe, _ = selection_of(mesh, piece, np.arange(mesh.cell_count), faces)
    return probe, np.concatenate([centres, middles[faces]])


@pytest.mark.parametrize(
    ("name", "layout", "pieces"),
    [
        *((name, "reconstructed", 1) for name in ("ascii", "binary", "gzip")),
        ("decomposed", "decomposed in 4", 4),
        ("collated", "decomposed in 4, collated", 4),
        ("collated_ascii", "decomposed in 4, collated", 4),
        ("rank_groups", "decomposed in 4, collated", 4),
        ("regions", "reconstructed", 2),
        ("regions_decomposed", "decomposed in 2", 4),
    ],
)
def test_every_layout_and_encoding_gives_the_formulas_values(name, layout, pieces, written):
    case = pickle.loads(pickle.dumps(open_case(written / name)))
    assert (case.layout, case.piece_count) == (f"OpenFOAM, {layout}", pieces)
    assert [step.time for step in case.steps()] == ([1] if "regions" in name else [1, 2])
    assert case.outline().cells == case.cell_counts()[0] == 24
    np.testing.assert_allclose(case.outline().bounds, [[0, 0, 0], [1, 1, 1]], atol=1e-12)
    for step in case.steps():
        assert case.fields(step) - {"cellToRegion"} == set(FORMULAS)
        assert case.field_info("R", step) == FieldInfo(6, "m/s")
        outermost = np.array([(1 / 8, 1 / 6, 0), (7 / 8, 5 / 6, 1)])  # faces
        ends = FORMULAS["R"](outermost) * step.time
        ends[0] *= "regions" not in name  # splitMeshRegions stores zero between them
        np.testing.assert_allclose(case.extremes("R", step), np.linalg.norm(ends, axis=1))
        for piece in range(pieces):
            probe, places = everywhere(case.reader(step), piece)
            for field, formula in FORMULAS.items():
                values = case.reader(step).read(field, step, probe)
                np.testing.assert_allclose(
                    values, step.time * formula(places), atol=1e-9, rtol=1e-6
                )


@pytest.mark.parametrize("name", ["moving", "moving_collated"])
def test_a_moving_mesh_and_its_point_field_follow_the_motion(name, written):
    case = open_case(written / name)
    assert [step.time for step in case.steps()] == [0, 1, 2]
    assert case.fields(case.steps()[2]) == {"pointDisplacement", "cellDisplacement"}  # no meshPhi
    assert len({case.reader(step).mesh_digest(0) for step in case.steps()}) == 3
    for step in case.steps():
        moved = case.at(step)
        assert case.field_info("pointDisplacement", step) == FieldInfo(3, "m", "point")
        assert moved.outline().bounds[1, 0] == pytest.approx(1 + step.time / 4)
        assert case.extremes("pointDisplacement", step) == pytest.approx((0, step.time / 4))
        for piece in range(case.piece_count):
            shifts = (case.reader(step).mesh(piece).points - first_reader(case).mesh(piece).points)[
                ::2
            ]
            labels = 2 * np.arange(len(shifts))
            values = case.reader(step).read_points("pointDisplacement", step, piece, labels)
            np.testing.assert_allclose(values, shifts, atol=1e-6)


def test_each_step_of_a_refined_case_has_its_own_cells(written):
    case = open_case(written / "refined")
    for step, cells in zip(case.steps(), (24, 192), strict=True):
        probe, places = everywhere(case.reader(step), 0, patches=())
        assert len(probe) == case.at(step).outline().cells == cells
        values = case.reader(step).read("p", step, probe)
        np.testing.assert_allclose(values, step.time * FORMULAS["p"](places), rtol=1e-6)


def test_regions_can_be_chosen(written):
    assert open_case(written / "regions").parts()[:3] == ["left", "right", "xmin"]
    for parts in (["right"], ["r*"]):
        outline = open_case(written / "regions_decomposed", parts).outline()
        assert (outline.cells, outline.bounds[0, 0]) == (12, 0.5)
    with pytest.raises(InputError, match=r"no region 'rihgt'\. Did you mean 'right'"):
        open_case(written / "regions", ["rihgt"])


def test_a_region_without_a_field_is_blank_but_a_rank_without_it_is_a_fault(written, tmp_path):
    path = shutil.copytree(written / "regions_decomposed", tmp_path / "case")
    for name in ("processor0/1/left/U", "processor1/1/left/U", "processor1/1/right/U"):
        (path / name).unlink()
    case = open_case(path)
    left, right, lost = (everywhere(first_reader(case), piece)[0] for piece in (1, 2, 3))
    (step,) = case.steps()
    blank = first_reader(case).read("U", step, left)
    assert blank.shape == (len(left), 3)
    assert np.isnan(blank).all()
    assert np.isfinite(first_reader(case).read("U", step, right)).all()
    with pytest.raises(InputError, match="processor1/1/right/U"):
        first_reader(case).read("U", step, lost)


def test_the_mesh_that_regions_were_cut_from_is_left_out(written, tmp_path):
    path = shutil.copytree(written / "regions", tmp_path / "case")
    shutil.copytree(written / "binary/constant/polyMesh", path / "constant/polyMesh")
    assert open_case(path).outline().cells == 24
    assert open_case(path, ["*"]).outline().cells == 48


@pytest.mark.parametrize("name", ["ascii", "binary", "barycentric", "decomposed", "collated"])
def test_particles_are_where_their_motion_has_taken_them(name, written):
    case = open_case(written / f"cloud_{name}", clouds=["kinematicCloud"])
    starts = np.array([[0.1, 0.1, 0.1], [0.3, 0.5, 0.2], [0.45, 0.2, 0.3], [0.5, 0.7, 0.8]])
    assert [step.time for step in case.steps()] == [1, 2]
    for step in case.steps():
        reader, velocity, found = case.reader(step), [0.2, 0.1, 0.05], []
        for piece in range(case.piece_count):
            if own := reader.particles("kinematicCloud", step, piece).tolist():
                labels = np.arange(len(own))
                speeds = reader.read_points("lagrangian/kinematicCloud/U", step, piece, labels)
                np.testing.assert_allclose(speeds, [velocity] * len(own))
                found += own
        moved = (step.time + 0.25) * np.array(velocity)
        np.testing.assert_allclose(sorted(found), starts + moved, 1e-6)


@pytest.mark.parametrize("name", ["cloud_refined", "cloud_refined_ranks"])
def test_barycentric_particles_are_where_openfoam_puts_them(name, written, tmp_path):
    def particles():
        case = open_case(path, clouds=["kinematicCloud"])
        step, pieces = case.steps()[-1], range(case.piece_count)
        return np.vstack([case.reader(step).particles("kinematicCloud", step, n) for n in pieces])

    path = shutil.copytree(written / name, tmp_path / "case")
    expected = particles()
    for file in path.rglob("positions"):
        file.unlink()
    assert len(expected) > 100
    np.testing.assert_allclose(particles(), expected, atol=1e-12)
