"""Telling copies of one solution from two solutions that lie in one case."""

import os
import shutil

import numpy as np
import pytest

from tests.support import foam
from tests.support.foam import Encoding
from vizdask.cases import open_case
from vizdask.cases.remarks import remarks_to

CELLS = foam.hexes(4, 2, 1)


def solve(path, ranks, times, level, age, names="pT", has_addresses=True, encoding=None):
    """Each field is `level` + t + x. The files were written `age` hours ago."""
    fresh = path.with_name("fresh")
    fields = dict.fromkeys(names, lambda x, y, z, t: level + t + x)
    piece_of = (lambda centre: int(ranks * centre[0])) if ranks else None
    foam.write_case(fresh, CELLS, fields, times, piece_of, encoding)
    for rank in range(ranks * has_addresses):
        own = [number for number, cell in enumerate(CELLS) if piece_of(cell.centre) == rank]
        file = fresh / f"processor{rank}/constant/polyMesh/cellProcAddressing"
        Encoding().write(file, "labelList", Encoding().numbers(own, whole=True))
    for file in fresh.rglob("*"):
        os.utime(file, (1e9 - 3600 * age,) * 2)
    shutil.copytree(fresh, path, dirs_exist_ok=True)
    shutil.rmtree(fresh)
    return path


def levels(path):
    """The level of each step that is drawn, and the notes."""
    said = []
    with remarks_to(said.append):
        case = open_case(path)
    lowest = {s.name: case.extremes("p", s)[0] - s.time - 0.125 for s in case.steps()}
    return "".join(f"{name}:{level:.0f} " for name, level in lowest.items()).strip(), " ".join(said)


# The runs in order, each as its ranks, steps and level.
@pytest.mark.parametrize("has_addresses", [True, False])
@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ([(4, "1234", 0), (0, "12", 7)], "1:7 2:7"),
        ([(0, "1234", 0), (4, "12", 7)], "1:7 2:7"),
        ([(4, "1234", 0), (0, "34", 7)], "3:7 4:7"),  # whose first steps were purged
        ([(4, "123", 0), (0, "123", 0), (0, "1", 7)], "1:7"),  # over the reconstructed steps
        ([(0, "123", 0), (4, "12", 7), (0, "2", 7)], "1:7 2:7"),  # reconstructed at its end
        ([(4, "123456", 0), (0, "13", 0), (0, "45", 7)], "1:0 2:0 3:0 4:7 5:7"),  # a restart
        ([(0, "1234", 0), (4, "2", 0), (4, "34", 7), (0, "4", 7)], "1:0 2:0 3:7 4:7"),
    ],
)
def test_only_the_latest_solution_is_read(runs, expected, has_addresses, tmp_path):
    for order, run in enumerate(runs):
        solve(tmp_path / "case", *run, age=-order, has_addresses=has_addresses)
    found, said = levels(tmp_path / "case")
    assert found == expected
    assert "Left out as outdated" in said


@pytest.mark.parametrize("has_addresses", [True, False])
@pytest.mark.parametrize("age", [-1, 1])  # a copied case has its files in any order
@pytest.mark.parametrize(("times", "names"), [("123", "pT"), ("3", "pT"), ("2", "T"), ("13", "p")])
def test_a_reconstructed_copy_hides_no_step(times, names, age, has_addresses, tmp_path):
    path = solve(tmp_path / "case", 4, "123", 1 / 3, 0, has_addresses=has_addresses)
    solve(path, 0, times, 0.333333, age, names, encoding=Encoding(binary=False))
    found, said = levels(path)
    assert found == "1:0 2:0 3:0"
    assert "outdated" not in said


def test_an_edited_field_outdates_only_its_own_step(tmp_path):
    path = solve(tmp_path / "case", 4, "123", 0, age=2)
    solve(path, 0, "3", 0, age=1)
    assert levels(solve(path, 0, "3", 7, age=0, names="p"))[0] == "1:0 2:0 3:7"


def test_a_half_written_copy_outdates_nothing(tmp_path):
    path = solve(solve(tmp_path / "case", 4, "123", 0, age=1), 0, "3", 0, age=0)
    (path / "3/p").write_bytes((path / "3/p").read_bytes()[:200])
    assert levels(path)[0] == "1:0 2:0 3:0"


@pytest.mark.parametrize(("level", "expected"), [(0, "1:0 2:0 3:0"), (7, "2:7")])
def test_two_decompositions_are_compared(level, expected, tmp_path):
    path = foam.collate(solve(tmp_path / "case", 4, "123", 0, age=0))
    assert levels(solve(path, 2, "2", level, age=-1e6))[0] == expected


def test_cells_are_compared_in_place_where_their_addresses_are_known(tmp_path):
    path = solve(tmp_path / "case", 4, "12", 0, age=1, names="p")
    foam.write_case(path, CELLS, {"p": lambda x, y, z, t: t + 1 - x})  # the same values, mirrored
    assert [step.name for step in open_case(path).steps()] == ["1"]


def test_copies_that_cannot_be_compared_are_named_if_their_times_cross(tmp_path):
    found, said = levels(solve(solve(tmp_path / "case", 4, "3", 0, age=1), 0, "2", 7, age=0))
    assert found == "2:7 3:0"
    assert "step 3, decomposed in 4, is older than step 2, reconstructed" in said


def test_folders_left_from_more_ranks_are_left_out(tmp_path):
    path = solve(solve(tmp_path / "case", 4, "1", 0, age=1), 2, "1", 7, age=0)
    case = open_case(path)
    assert (case.piece_count, case.outline().cells) == (2, 8)
    np.testing.assert_allclose(case.extremes("p", case.steps()[0]), (8.125, 8.875))
    assert "from processor2 on" in levels(path)[1]
