"""Telling copies of one solution from two solutions that lie in one case."""

import gzip
import os
import shutil

import numpy as np
import pytest

from tests.support import foam
from tests.support.foam import Encoding
from vizdask.sources import open_case
from vizdask.sources.openfoam.layout import read_budget
from vizdask.sources.openfoam.syntax import lists
from vizdask.sources.remarks import remarks_to

CELLS = foam.hexes(4, 2, 1)
TEXT = Encoding(binary=False)


def solve(
    path, ranks, times, level, age, names="pT", has_addresses=True, encoding=None, cells=CELLS
):
    """Each field is `level` + t + x. The files were written `age` hours ago."""
    fresh = path.with_name("fresh")
    fields = dict.fromkeys(names, lambda x, y, z, t: level + t + x)
    piece_of = (lambda centre: int(ranks * centre[0])) if ranks else None
    foam.write_case(fresh, cells, fields, times, piece_of, encoding)
    for rank in range(ranks * has_addresses):
        own = [number for number, cell in enumerate(cells) if piece_of(cell.centre) == rank]
        file = fresh / f"processor{rank}/constant/polyMesh/cellProcAddressing"
        Encoding().write(file, "labelList", Encoding().numbers(own, whole=True))
    for file in fresh.rglob("*"):
        os.utime(file, (1e8 if "constant" in file.parts else 1e9 - 3600 * age,) * 2)
    shutil.copytree(fresh, path, dirs_exist_ok=True)
    shutil.rmtree(fresh)
    return path


def levels(path):
    """The level of each step that is drawn, and the notes."""
    said = []
    with remarks_to(said.append):
        case = open_case(path)
    lowest = {s.name: case.extremes("p", s)[0] - s.time for s in case.steps()}
    return "".join(f"{name}:{level:.0f} " for name, level in lowest.items()).strip(), " ".join(said)


# The runs in order, each as its ranks, steps and level.
@pytest.mark.parametrize("has_addresses", [True, False])
@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ([(4, "1234", 0), (0, "12", 7)], "1:7 2:7"),
        ([(0, "1234", 0), (4, "12", 7)], "1:7 2:7"),
        ([(4, "1246", 0), (0, "34", 7)], "3:7 4:7"),  # which cannot have been restarted from 2
        ([(4, "123", 0), (0, "345", 7)], "1:0 2:0 3:7 4:7 5:7"),  # edited, and then continued
        ([(4, "12345", 0), (0, "12345", 0), (0, "34", 7)], "1:0 2:0 3:7 4:7"),
        ([(4, "12345", 0), (0, "12345", 0), (0, "3", 7)], "1:0 2:0 3:7"),
        ([(4, "12345", 0), (0, "12345", 0), (0, "24", 7)], "1:0 2:7 4:7"),  # written less often
        ([(4, "12345", 0), (0, "12345", 0), (4, "24", 7)], "1:0 2:7 4:7"),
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
    solve(path, 0, times, 0.333333, age, names, encoding=TEXT)
    found, said = levels(path)
    assert found == "1:0 2:0 3:0"
    assert "outdated" not in said


def test_an_edited_field_outdates_only_its_own_step(tmp_path):
    path = solve(tmp_path / "case", 4, "123", 0, age=2)
    solve(path, 0, "3", 0, age=1)
    assert levels(solve(path, 0, "3", 7, age=0, names="p"))[0] == "1:0 2:0 3:7"


def test_an_edit_keeps_the_steps_that_follow_it(tmp_path):
    path = solve(solve(tmp_path / "case", 4, "123", 0, age=2), 0, "12", 0, age=1)
    found, said = levels(solve(path, 0, "12", 7, age=0, names="p"))
    assert found == "1:7 2:7 3:0"
    assert "kept without comparing: step 3" in said


def test_a_level_field_does_not_make_a_new_solution_an_edit(tmp_path):
    path = solve(solve(tmp_path / "case", 4, "12", 0, age=2), 0, "1", 7, age=1)
    solve(path, 4, "12", 1e5, age=2, names="T")
    solve(path, 0, "1", 1e5 + 7, age=1, names="T", encoding=TEXT)  # the same to three digits
    assert levels(path)[0] == "1:7"


def test_fields_without_start_conditions_are_not_compared(tmp_path):
    path = solve(solve(tmp_path / "case", 4, "012", 0, age=2), 0, "2", 0, age=1)
    solve(solve(path, 4, "2", 0, age=1, names="Q"), 0, "2", 7, age=0, names="Q")
    assert "differs" not in levels(path)[1]


@pytest.mark.parametrize(("encoding", "differs"), [(TEXT, False), (Encoding(), True)])
def test_text_may_be_rounded_even_where_values_are_near_zero(encoding, differs, tmp_path):
    path = solve(tmp_path / "case", 4, "1", -1.125, age=1)
    solve(path, 0, "1", -1.125 + 3e-4, age=0, encoding=encoding)
    assert ("differs" in levels(path)[1]) == differs


def test_addresses_that_are_older_than_the_mesh_are_not_trusted(tmp_path):
    path = solve(tmp_path / "case", 4, "123", 0, age=1)
    solve(path, 0, "2", 0, age=0, cells=CELLS[::-1])
    (path / "constant/polyMesh/owner").touch()  # as renumberMesh leaves it
    assert levels(path)[0] == "1:0 2:0 3:0"


@pytest.mark.parametrize("encoding", [TEXT, Encoding(packed=True)], ids=["text", "gzipped"])
@pytest.mark.parametrize(("times", "expected"), [("12", "1:7 2:7 3:0"), ("3", "1:0 2:0 3:0")])
def test_file_times_decide_where_files_are_too_large(encoding, times, expected, tmp_path):
    path = solve(tmp_path / "case", 4, "123", 0, age=1)
    solve(path, 0, times, 7, age=0, encoding=encoding)
    for file in path.glob("[123]/*"):
        padding = b"\n" * read_budget.MOST_BYTES
        data = gzip.decompress(file.read_bytes()) if encoding.packed else file.read_bytes()
        file.write_bytes(gzip.compress(data + padding, 1) if encoding.packed else data + padding)
    found, said = levels(path)
    assert found == expected
    assert "too large to compare" in said


def test_large_binary_files_are_compared_by_a_few_of_their_cells(monkeypatch, tmp_path):
    path = solve(solve(tmp_path / "case", 4, "123", 0, age=1), 0, "12", 7, age=0)
    for file in path.glob("[12]/*"):
        file.write_bytes(file.read_bytes() + b"\n" * read_budget.MOST_BYTES)
    monkeypatch.setattr(lists.NumberList, "read", lambda *_: pytest.fail("a list was read whole"))
    assert [step.name for step in open_case(path).steps()] == ["1", "2"]


def test_a_half_written_copy_outdates_nothing(tmp_path):
    path = solve(solve(tmp_path / "case", 4, "123", 0, age=1), 0, "3", 0, age=0)
    (path / "3/p").write_bytes((path / "3/p").read_bytes()[:200])
    assert levels(path)[0] == "1:0 2:0 3:0"


@pytest.mark.parametrize(("level", "expected"), [(0, "1:0 2:0 3:0"), (7, "1:0 2:7")])
def test_two_decompositions_are_compared(level, expected, tmp_path):
    path = foam.collate(solve(tmp_path / "case", 4, "123", 0, age=0))
    assert levels(solve(path, 2, "2", level, age=-1e6))[0] == expected


def test_cells_are_compared_in_place_where_their_addresses_are_known(tmp_path):
    path = solve(tmp_path / "case", 4, "12", 0, age=1, names="p")
    foam.write_case(path, CELLS, {"p": lambda x, y, z, t: t + 1 - x})  # the same values, mirrored
    os.utime(path / "constant/polyMesh/owner", (1e8, 1e8))
    assert [step.name for step in open_case(path).steps()] == ["1"]


def test_copies_that_cannot_be_compared_are_named_if_their_times_cross(tmp_path):
    found, said = levels(solve(solve(tmp_path / "case", 4, "3", 0, age=1), 0, "2", 7, age=0))
    assert found == "2:7 3:0"
    assert "step 3, decomposed in 4, is older than step 2, reconstructed" in said


def test_folders_left_from_more_ranks_are_left_out(tmp_path):
    path = solve(solve(tmp_path / "case", 4, "1", 0, age=1), 2, "1", 7, age=0)
    case = open_case(path)
    assert (case.piece_count, case.outline().cells) == (2, 8)
    np.testing.assert_allclose(case.extremes("p", case.steps()[0]), (8, 9))
    assert "from processor2 on" in levels(path)[1]


def test_folders_that_redistributing_has_emptied_are_left_out(tmp_path):
    path = solve(tmp_path / "case", 2, "1", 7, age=0)
    for rank in (2, 3):
        boundary = path / f"processor{rank}/constant/polyMesh/boundary"
        TEXT.write(boundary, "polyBoundaryMesh", b"1(xmin { type patch; nFaces 0; startFace 0; })")
    found, said = levels(path)
    assert found == "1:7"
    assert "from processor2 on" in said
