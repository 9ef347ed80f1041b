"""Nek5000's series, across restarts."""

import numpy as np
import pytest

from tests.support.formats import scalar, text, vector
from tests.support.nek5000 import element, field_file, series
from tests.support.parsed import assert_field, blocks, fuzz_folder, points, times, volumes
from vizdask.errors import InputError
from vizdask.sources import open_case
from vizdask.sources.remarks import remarks_to

RESTARTS = [
    ("XUP", {"numbers": (2, 3, 1)}),
    ("UP", {"numbers": (3, 1, 2)}),
    ("PTS02", {"dtype": ">f8"}),
    ("UT", {"shape": (5, 5, 5)}),
    ("XP", {"shift": 0.5}),
    ("P", {"shift": 0.5, "numbers": (3, 2, 1)}),
]
OFFSETS = {"Pressure": 0, "Temperature": 1, "S01": 2, "S02": 3}


def test_each_step_has_its_own_elements_order_fields_precision_and_mesh(tmp_path):
    path = series(tmp_path, RESTARTS, "type: binary")
    assert times(path) == [1, 2, 3, 4, 5, 6]
    for step, (tags, keys) in enumerate(RESTARTS):
        (block,) = blocks(path, step)
        row = [element(n, keys.get("shape", (3, 3, 3)), keys.get("shift", 0)) for n in (1, 2, 3)]
        np.testing.assert_allclose(points(block), np.concatenate(row), atol=1e-6)
        names = [name for name in ("Velocity", *OFFSETS) if name[0] in tags.replace("U", "V")]
        assert set(block.fields()) - {"Velocity Magnitude"} == set(names)
        for name in names:
            assert_field(
                block, name, step + 1 + OFFSETS.get(name, 0), vector if name[0] == "V" else scalar
            )
            assert block.values(name, "point").dtype == keys.get("dtype", "<f4")[1:]
        assert volumes(block).sum() == pytest.approx(3)


def test_only_a_mesh_that_changes_has_new_versions(tmp_path):
    case = open_case(series(tmp_path, RESTARTS[:3]))
    assert len({case.mesh_version(step) for step in case.steps()}) == 1
    case = open_case(series(tmp_path, RESTARTS))
    versions = [case.mesh_version(step) for step in case.steps()]
    assert versions[2] != versions[3] != versions[4] != versions[0]
    assert ["S01" in case.fields(step) for step in case.steps()] == [n == 2 for n in range(6)]
    assert case.at(case.steps()[5]).outline().bounds[0, 0] == 1.5


def test_doubles_keep_their_digits_in_two_dimensions(tmp_path):
    keys = {"dtype": "<f8", "shift": 5412345.0, "shape": (4, 4, 1)}
    (block,) = blocks(series(tmp_path, [("XU", keys)]))
    row = np.concatenate([element(n, (4, 4, 1), 5412345.0) for n in (1, 2, 3)])
    np.testing.assert_array_equal(points(block), row)
    assert block.data.GetNumberOfCells() == 27
    speeds = np.linalg.norm(vector(row, 1)[:, :2], axis=1)
    np.testing.assert_allclose(block.values("Velocity Magnitude", "point")[:, 0], speeds)


def test_the_pressure_of_a_full_restart_comes_from_its_gauss_points(tmp_path):
    (block,) = blocks(series(tmp_path, [("XPg", {"shape": (4, 4, 4)})]))
    assert_field(block, "Pressure", 1, lambda where, time: scalar(where * [1, 0, 1], time))


def restarts(folder):
    return series(folder, [*RESTARTS[:1], *RESTARTS[2:4], ("Pg", {"shape": (4, 4, 4)})])


def split(folder, template="row%01d.f%05d"):
    for file, numbers in enumerate([(3, 1), (2,)]):
        field_file(folder / f"row{file}.f00001", 0.5, "XP", numbers, piece=(file, 2, 3))
    return text(folder / "row.nek5000", f"filetemplate: {template}", "numtimesteps: 1")


@pytest.mark.parametrize("template", ["row%01d.f%05d", "row0.f%05d"])
def test_a_step_may_lie_in_several_files(template, tmp_path):
    (block,) = blocks(path := split(tmp_path, template))
    assert_field(block, "Pressure", 0.5)
    assert volumes(block).sum() == pytest.approx(3)
    (tmp_path / "row1.f00001").unlink()
    with pytest.raises(InputError, match=r"row1\.f00001: there is no such file"):
        blocks(path)


def test_the_mesh_may_lie_before_the_series_and_missing_steps_are_left_out(tmp_path):
    path = series(tmp_path, [("XP", {}), *[("P", {})] * 4], first=2)
    for number in (3, 5):
        (tmp_path / f"row0.f{number:05}").unlink()
    with remarks_to((said := []).append):
        case = open_case(path)
    assert [step.time for step in case.steps()] == [2, 4]
    assert case.extremes("Pressure", case.steps()[1])[0] == 4001.125
    assert len(set(said)) == 1
    assert "2 of its files, from row0.f00003" in said[0]


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ([("P", {})], "none of its field files holds the mesh"),
        ([("XP", {}), ("P", {"numbers": (1, 2, 4)})], "f00002: its elements are not those of"),
    ],
)
def test_values_without_their_mesh_are_refused(steps, words, tmp_path):
    with pytest.raises(InputError, match=words):
        blocks(series(tmp_path, steps), len(steps) - 1)


def old_series(folder):
    for time, tags in enumerate(["X Y Z U P", "        P   1"], 1):
        row = [element(number, (3, 3, 3)) for number in (1, 2)]
        first = [[*e.T, *vector(e, 1).T, scalar(e, 1)] for e in row]
        values = first if time == 1 else [[scalar(e, 2), scalar(e, 7)] for e in row]
        head = f"   2   3   3   3{time:14.7E}50101 {tags:30}  4 NELT,NX,N".encode().ljust(80)
        content = np.append(6.54321, values).astype(">f4").tobytes()
        (folder / f"row.fld{time:02}").write_bytes(head + content)
    return text(folder / "row.nek5000", "filetemplate: row.fld%02d", "numtimesteps: 2")


def test_the_old_format_is_read_if_it_is_binary(tmp_path):
    path = old_series(tmp_path)
    assert times(path) == [1, 2]
    assert_field(*blocks(path), "Velocity", 1, vector)
    assert_field(*blocks(path, 1), "Pressure", 2)
    assert_field(*blocks(path, 1), "S01", 7)
    text(tmp_path / "row.fld02", "   2   3   3   3 2.0000000E+00    0 P".ljust(79), "  0.000")
    with pytest.raises(InputError, match=r"fld02: .*\.fld file as text.*parameter 66"):
        times(path)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("write", [restarts, split, old_series])
def test_damaged_files_give_a_clear_error_or_sound_cells(write, tmp_path):
    fuzz_folder(write(tmp_path))
