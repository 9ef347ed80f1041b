"""Fluent's files give back the cubes and the formulas that were written."""

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.support.blocks import blocks_at
from tests.support.fluent import Classic, Hdf, cubes
from tests.support.formats import scalar, vector
from vizdask.errors import InputError
from vizdask.sources import open_case
from vizdask.sources.remarks import remarks_to

WRITERS = {
    "text": Classic(0),
    "text from Windows": Classic(0, is_mixed=True, newline=b"\r\n"),
    "single": Classic(32, is_mixed=True),
    "double": Classic(64),
    "big-endian": Classic(64, ">"),
    "gzip": Classic(64, ending=".gz"),
    "hdf": Hdf(),
    "hdf single": Hdf(32),
}
MAIN = ["double", "gzip", "hdf"]


def names_for(kind):
    if "hdf" in kind:
        return "SV_T", "SV_BF_V", "SV_VOF-phase_2", "SV_Y_1"
    return "TEMPERATURE", "BODY_FORCES", "VOF-phase_2", "SPECIES_1"


def opened(folder, kind, mesh):
    WRITERS[kind].data(folder / "box", mesh)
    case = open_case(WRITERS[kind].case(folder / "box", mesh))
    return case, *case.steps()


@pytest.mark.parametrize("kind", WRITERS)
def test_zones_and_their_values(kind, tmp_path):
    said = []
    with remarks_to(said.append):
        case, step = opened(tmp_path, kind, cubes())
    temperature, force, fraction, species = names_for(kind)
    assert (said, step.name, case.outline().cells) == ([], "steady", 24)
    assert case.parts() == ["air", "steel", "patches/inlet", "patches/walls"]
    assert [patch.name for patch in case.patches() if "wall" in patch.groups] == ["patches/walls"]
    found = blocks_at(case, step, temperature)
    for name in ("air", "steel"):
        assert_allclose(found[name].volumes, 1)
    for name in ("air", "steel", "patches/walls"):
        assert_allclose(found[name].values, scalar(found[name].centres))
    assert found["air"].values.dtype == (np.float32 if "single" in kind else np.float64)
    # The inlet has no values of its own, so it takes those of its cells.
    inlet, walls = found["patches/inlet"], found["patches/walls"]
    assert_allclose(inlet.values, scalar(np.add(inlet.centres, [0.5, 0, 0])))
    assert_allclose(inlet.gaps, [[-1, 0, 0]] * 6)
    assert len(walls.values) == 46
    centres = found["air"].centres
    assert_allclose(blocks_at(case, step, force)["air"].values, vector(centres))
    assert_allclose(blocks_at(case, step, species)["air"].values, centres[:, 1] / 8)
    phases = blocks_at(case, step, fraction)
    assert_allclose(phases["air"].values, centres[:, 0] / 4)
    assert np.isnan(phases["steel"].values).all()
    assert case.is_only_on_walls("SV_NEW", step)
    assert_allclose(blocks_at(case, step, "SV_NEW")["patches/walls"].values, walls.centres[:, 1])


@pytest.mark.parametrize("kind", ["text", "single", "hdf"])
def test_cells_beside_refined_ones_close_and_share_their_faces(kind, tmp_path):
    mesh = cubes((2, 3, 3), refined=[(0, 1, 1), (1, 0, 0), (1, 1, 0)])
    case, step = opened(tmp_path, kind, mesh)
    found = blocks_at(case, step, names_for(kind)[0])
    air = found["air"]
    assert sorted(air.volumes.round(9)) == [0.125] * 24 + [1] * 15
    assert_allclose(air.values, scalar(mesh.centres))
    outer = len(found["patches/inlet"].values) + len(found["patches/walls"].values)
    assert len(air.mesh.owner) - len(air.mesh.neighbour) == outer == 42 + 3 * 6
    edges = [[] for _ in air.volumes]
    for face, ring in enumerate(np.split(air.mesh.face_points, air.mesh.face_offsets[1:-1])):
        for cell in [air.mesh.owner[face], *air.mesh.neighbour[face : face + 1]]:
            edges[cell] += np.sort([ring, np.roll(ring, 1)], axis=0).T.tolist()
    assert all(set(np.unique(each, axis=0, return_counts=True)[1]) == {2} for each in edges)


@pytest.mark.parametrize("kind", ["text from Windows", "double", "hdf"])
def test_a_plane_mesh_has_polygons_that_turn_alike(kind, tmp_path):
    mesh = cubes((2, 3), refined=[(1, 1)])
    case, step = opened(tmp_path, kind, mesh)
    air, inlet, walls = blocks_at(case, step, names_for(kind)[0]).values()
    assert sorted(air.gaps[:, 2]) == [0.25] * 4 + [1] * 5  # the areas, with their signs
    assert sorted(np.diff(air.mesh.face_offsets)) == [4] * 6 + [5] * 3
    assert_allclose(air.values, scalar(mesh.centres))
    # Its boundaries are strips that face outward, a hundredth of the shorter side wide.
    assert_allclose(inlet.gaps, [[-0.02, 0, 0]] * 3, atol=1e-12)
    assert ((walls.centres - [1, 1.5, 0]) * walls.gaps).sum(axis=1).min() > 0
    assert_allclose(walls.values, scalar(walls.centres))
    assert case.outline().bounds.tolist() == [[0, 0, 0], [2, 3, 0]]
    assert case.is_only_on_walls("SV_NEW", step)


@pytest.mark.parametrize("kind", ["single", "hdf"])
def test_polyhedra_and_the_faces_where_interfaces_overlap(kind, tmp_path):
    mesh = cubes()
    inlet = mesh.face_zones[1][2]
    inlet[:] = [f for a, b, c, d, *cells in inlet for f in ([a, b, c, *cells], [a, c, d, *cells])]
    mesh.face_zones.append(("overlap", "periodic", [[1, 0], [24, 0]]))  # they have no nodes
    case, step = opened(tmp_path, kind, mesh)
    found = blocks_at(case, step)
    assert_allclose(found["air"].volumes, 1)
    assert_allclose(found["patches/inlet"].gaps, [[-0.5, 0, 0]] * 12)
    assert "patches/overlap" not in case.parts()


@pytest.mark.parametrize("kind", ["text", "double", "hdf"])
def test_coordinates_keep_their_precision(kind, tmp_path):
    case, _ = opened(tmp_path, kind, cubes(scale=1e-6, shift=5412345.0))
    assert_allclose(case.outline().bounds - 5412345, [[0, 0, 0], [4e-6, 3e-6, 2e-6]], atol=1e-9)


def check_times(case, kind, times):
    assert [step.time for step in case.steps()] == times
    for step in case.steps():
        air = blocks_at(case, step, names_for(kind)[0])["air"]
        assert_allclose(air.values, scalar(air.centres, step.time))


@pytest.mark.parametrize("kind", MAIN)
def test_one_case_file_serves_many_data_files(kind, tmp_path):
    mesh, writer = cubes(), WRITERS[kind]
    path = writer.case(tmp_path / "run-1", mesh)
    writer.case(tmp_path / "run-Setup-Output", mesh)
    (tmp_path / "run-1-drag.dat").write_text("1 2\n")
    for stem, time in {"run-1": 0, "run-1-00090": 0.25, "run-1-00100": 0.5}.items():
        last = writer.data(tmp_path / stem, mesh, time)
    case = open_case(path)
    check_times(case, kind, [0, 0.25, 0.5])
    assert open_case(tmp_path).steps() == case.steps()
    assert open_case(tmp_path / last.name.replace("100", "*")).steps() == case.steps()[1:]
    assert open_case(last).steps() == case.steps()[2:]
    assert len({case.mesh_version(step) for step in case.steps()}) == 1

    # The solver adds a step and purges one, and is writing another.
    field, kept = names_for(kind)[0], case.steps()[-1]
    version = case.field_version(field, kept)
    writer.data(tmp_path / "run-1-00110", mesh, 0.75)
    last.with_name(last.name.replace("100", "090")).unlink()
    last.with_name(last.name.replace("100", "120")).write_bytes(last.read_bytes()[:30])
    later = open_case(path)
    check_times(later, kind, [0, 0.5, 0.75])
    assert later.field_version(field, kept) == version


def test_a_moving_mesh_has_a_case_file_for_each_step_that_changes_it(tmp_path):
    for number, shift in enumerate([0, 10, None, 30]):
        stem = tmp_path / f"run-{number:05}"
        Classic().data(stem, cubes(), number / 2)
        if shift is not None:
            Classic().case(stem, cubes(shift=shift))
    for name in ("", "run-00000.cas", "run-*.cas", "run-*.dat"):
        case = open_case(tmp_path / name)
        places = {step.time: case.at(step).outline().bounds[0, 0] for step in case.steps()}
        assert places == {0: 0, 0.5: 10, 1: 10, 1.5: 30}


def test_the_iterations_of_a_steady_run_go_by_their_numbers(tmp_path):
    path = Classic().case(tmp_path / "run", cubes())
    for number in (500, 1000):
        Classic().data(tmp_path / f"run-{number}", cubes())
    assert [(s.time, s.is_timed) for s in open_case(path).steps()] == [(500, False), (1000, False)]
    Classic().data(tmp_path / "run", cubes())
    assert [step.name for step in open_case(path).steps()] == ["steady"]


@pytest.mark.parametrize("kind", ["double", "hdf"])
@pytest.mark.parametrize("shape", [(4, 3, 1), (4, 3, 3)])
def test_data_of_another_mesh_is_refused(kind, shape, tmp_path):
    WRITERS[kind].data(tmp_path / "box", cubes(shape))
    with pytest.raises(InputError, match=r"box\.dat.*do not fit the cells of box\.cas"):
        open_case(WRITERS[kind].case(tmp_path / "box", cubes()))


def test_faults_are_named(tmp_path):
    mesh = cubes()
    data = Classic().data(tmp_path / "box", mesh)
    with pytest.raises(InputError, match=r"box\.cas: there is no such file, and box\.dat needs"):
        open_case(data)
    path = Classic().case(tmp_path / "box", mesh)
    content = data.read_bytes()
    place = content.index(b"End of Binary") - 50
    data.write_bytes(content[:place] + content[place + 1 :])
    with pytest.raises(InputError, match=r"box\.dat: section 3300 at byte \d+ .* as text"):
        open_case(path)
    del mesh.face_zones[1][2][0]
    with pytest.raises(InputError, match=r"box\.cas: the faces of cell 1 do not enclose it"):
        open_case(Classic().case(tmp_path / "box", mesh))


@pytest.mark.parametrize(
    ("mixtures", "species"),
    [(["ch4 o2"], {"o2", "MEAN_ch4"}), (["ch4 o2", "h2o n2"], {"Y_01", "Y_MEAN_00"})],
)
def test_classic_variables_have_the_names_that_paraview_shows(mixtures, species, tmp_path):
    writer, mesh = Classic(0), cubes()
    path = writer.case(tmp_path / "box", mesh)
    lists = "".join(f"(species (names ({names}) () ()))" for names in mixtures)
    path.write_text(f"(37 (\n(materials {lists})\n))\n{path.read_text()}")
    sections = [
        writer.section(300, f"{number} {zone} 1 0 1 {a} {b}", [[1.0]] * (b - a + 1), is_real=True)
        for number in (201, 517, 606, 1000, 1330)
        for zone, _, a, b in mesh.cells()
    ]
    writer.save(tmp_path / "box", "dat", sections)
    case = open_case(path)
    assert case.fields(*case.steps()) == {"DENSITY_M1", "LIQF", "TEMPERATURE_M1", *species}


@pytest.mark.parametrize("dtype", [np.float16, np.longdouble])
def test_values_may_have_half_or_extended_precision(dtype, tmp_path):
    mesh = cubes((3, 2, 2))
    with h5py.File(Hdf().data(tmp_path / "box", mesh), "r+") as file:
        group = file["results/1/phase-1/cells/SV_T"]
        for name, old in list(group.items()):
            facts, shape = dict(old.attrs), old.shape
            del group[name]
            group.create_dataset(name, data=np.full(shape, 2.5, dtype)).attrs.update(facts)
    case = open_case(Hdf().case(tmp_path / "box", mesh))
    assert case.extremes("SV_T", case.steps()[0]) == (2.5, 2.5)
