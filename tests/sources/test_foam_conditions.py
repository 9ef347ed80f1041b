"""Boundaries whose values the files do not store, and what `inspect` makes of boundaries."""

import shutil

import numpy as np
import pytest

from tests.support import foam
from tests.support.campaigns import VARIANT, render, unit_square, values
from tests.support.foam import Encoding, first_reader
from vizdask.errors import InputError
from vizdask.mesh.piece import CellSelection
from vizdask.mesh.topology import selection_of
from vizdask.planning.inspection import describe_case
from vizdask.sources import open_case
from vizdask.sources.openfoam import blocks
from vizdask.sources.openfoam.syntax import files
from vizdask.sources.remarks import remarks_to

TEXT = Encoding(binary=False)


def on_patch(path, field, patch):
    """Of the last step and all pieces."""
    case = open_case(path)
    step, found = case.steps()[-1], []
    for piece in range(case.piece_count):
        mesh = case.reader(step).mesh(piece)
        faces = mesh.faces_of([each for each in mesh.patches if each.name == patch])
        selection, _ = selection_of(mesh, piece, faces[:0], faces)
        found.append(case.reader(step).read(field, step, selection)[len(selection.cells) :])
    return np.concatenate(found)


@pytest.mark.parametrize("most_cells", [100, 7])
@pytest.mark.parametrize("patch", ["xmin", "xmax", "ymin", "ymax", "zmin", "zmax"])
def test_walls_have_the_values_that_openfoam_held(patch, most_cells, written, monkeypatch):
    monkeypatch.setattr(blocks, "MOST_CELLS", most_cells)
    case, said = written / "conditions", []
    held = np.hstack([on_patch(case, name, patch) for name in ("magT", "Ux", "Uy", "Uz")])
    with remarks_to(said.append):
        ours = np.hstack([on_patch(case, name, patch) for name in "TU"])
    np.testing.assert_allclose(ours, held, rtol=1e-6, atol=1e-6)
    assert held[:, 1:].any() == (patch != "ymax")  # the only one that is at rest throughout
    assert not said


@pytest.mark.parametrize(
    ("omega", "speed"),
    [("rpm 60;", 2 * np.pi), ("omega constant 3;", 3), ("omega 3; active no;", 0)],
)
def test_a_rotating_zone_turns_its_walls_as_its_settings_say(omega, speed, written, tmp_path):
    case = shutil.copytree(written / "conditions", tmp_path / "case")
    zone = f"zone {{ cellZone rotor; origin (0.2 0.5 0); axis (0 0 1); {omega} }}"
    TEXT.write(case / "constant/MRFProperties", "dictionary", zone.encode())
    at_three = on_patch(case, "Ux", "ymin")[:, 0]  # what the solver had
    np.testing.assert_allclose(on_patch(case, "U", "ymin")[:, 0], at_three * speed / 3, atol=1e-6)


@pytest.mark.parametrize(("version", "turns"), [("10", True), ("11", False), ("dev", False)])
def test_openfoam_org_turns_no_slip_walls_up_to_version_10(version, turns, written, tmp_path):
    case = shutil.copytree(written / "conditions", tmp_path / "case")
    banner = f"/* Website:  https://openfoam.org\n | Version:  {version}\n */\n".encode()
    (case / "1/U").write_bytes(banner + (case / "1/U").read_bytes())
    assert on_patch(case, "U", "ymin").any() == turns


def test_a_wall_whose_rotation_is_unknown_is_at_rest_and_says_so(written, tmp_path):
    case = shutil.copytree(written / "conditions", tmp_path / "case")
    (case / "constant/polyMesh/cellZones").unlink()
    said = []
    with remarks_to(said.append):
        assert not on_patch(case, "U", "ymin").any()
    assert "cellZones cannot be read. It is drawn at rest" in said[0]


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ("type surfaceNormalFixedValue; refValue uniform -5;", (-5, 0, 0)),
        (
            "type surfaceNormalUniformFixedValue; uniformValue 4; ramp table ((0 0) (2 1));",
            (2, 0, 0),
        ),
        ("type fixedNormalSlip; fixedValue uniform (7 8 9);", (7, 2, 3)),
        (
            "type scaledFixedValue; scale 2; refValue { type fixedValue; value uniform (4 5 6); }",
            (8, 10, 12),
        ),
    ],
)
def test_conditions_for_velocities(entries, expected, tmp_path):
    foam.write_case(tmp_path, foam.hexes(1), {"U": lambda *_: (1, 2, 3)}, encoding=TEXT)
    foam.set_condition(tmp_path, "U", "xmax", entries)
    np.testing.assert_allclose(on_patch(tmp_path, "U", "xmax"), [expected], atol=1e-6)


def test_a_heated_wall_is_drawn_at_its_own_temperature(tmp_path):
    case = foam.write_case(
        tmp_path / "case",
        foam.hexes([0, 0.3, 0.6, 1], 4, 2),
        {"T": lambda x, y, z, t: 300 + 220 * x},
        piece_of=lambda centre: centre[1] > 0.5,
        encoding=TEXT,
    )
    foam.set_condition(case, "T", "xmax", "type fixedGradient; gradient uniform 220;")
    views = {
        "cut": {"slice": {"z": 0.5}},
        "wall": {"surface": "xmax", "camera": {"direction": "+x"}},
    }
    render(tmp_path, case=case, variables=["T"], views=views)
    assert np.nanmin(values(tmp_path, "wall/T")) == pytest.approx(520)
    np.testing.assert_allclose(
        values(tmp_path, "cut/T")[31], 300 + 220 * unit_square()[0][31], 1e-5
    )


def test_inspect_takes_in_the_walls():
    described = describe_case(VARIANT, ranges=True)["fields"]["wallShearStress"]
    walls = np.concatenate([on_patch(VARIANT, "wallShearStress", p) for p in ("body", "floor")])
    assert described["max"] == pytest.approx(np.linalg.norm(walls, axis=1).max())
    assert described["max"] > described["min"] == 0


def test_a_link_to_nothing_is_a_field_only_if_other_steps_have_that_field(tmp_path):
    foam.write_case(tmp_path, foam.hexes(2), {"p": lambda *_: 1}, "12", lambda at: at[0] > 0.5)
    step = tmp_path / "processor0/2"
    (step / "uniform").symlink_to("../../2/uniform")
    described = describe_case(tmp_path, ranges=True)
    assert (list(described["fields"]), described["problems"]) == (["p"], [])
    (step / "p").unlink()
    (step / "p").symlink_to("elsewhere")
    case = open_case(tmp_path)
    assert case.fields(case.steps()[1]) == {"p"}
    with pytest.raises(InputError, match="processor0/2/p"):
        case.extremes("p", case.steps()[1])


def test_a_gzipped_field_may_be_as_large_as_its_mesh_calls_for(tmp_path, monkeypatch):
    """However few cells and patches are selected. Here the walls hold most of the values."""
    fields = {"R": lambda *_: (0.1 / 3,) * 9}
    foam.write_case(tmp_path, foam.hexes(30, 1, 1), fields, encoding=Encoding(False, packed=True))
    monkeypatch.setattr(files, "_HEAD_BYTES", 512)
    monkeypatch.setattr(files, "_IN_MEMORY_BYTES", 512)
    monkeypatch.setattr(files, "_MOST_SHRINKAGE", 10)
    case, none = open_case(tmp_path), np.empty(0, int)
    selection = CellSelection(0, 30, (), np.arange(1), none, none, none)
    assert first_reader(case).read("R", case.steps()[0], selection).tolist() == [[0.1 / 3] * 9]
