"""A case beside its solver, which writes steps in place and purges old ones."""

import os
import shutil

import pytest

from tests.support import foam
from tests.support.foam import Encoding
from vizdask.sources import open_case
from vizdask.sources.openfoam.layout import versioning
from vizdask.sources.versions import is_same_version

FIELDS = {"p": lambda x, y, z, t: x + y + t, "U": lambda x, y, z, t: (x, y, z)}


def write(path, times="12", encoding=None):
    cells = foam.hexes(3, 1, 1)
    return foam.write_case(path, cells, FIELDS, times, lambda centre: 3 * centre[0], encoding)


def versions(case):
    return {
        step.name: (case.mesh_version(step), case.field_version("p", step)) for step in case.steps()
    }


def faults(case, field="p"):
    return [case.why_incomplete(field, step) for step in case.steps()]


def check_every_cut(path, victim, field, stride):
    """The file is cut anywhere before its last bracket, or anywhere at all if it is packed."""
    file = path / victim
    content, before = file.read_bytes(), versions(open_case(path))
    assert not any(faults(open_case(path), field))
    end = len(content) - 1 if file.suffix == ".gz" else max(map(content.rfind, (b"}", b")")))
    for size in (*range(0, end, stride), end):
        file.write_bytes(content[:size])
        case = open_case(path)
        *earlier, last = faults(case, field)
        assert not any(earlier) and victim in (last or ""), size
        assert field in case.fields(case.steps()[-1])
        assert case.written(field, case.steps()[-1]) > 0
        assert list(versions(case).values())[:-1] == list(before.values())[:-1]


@pytest.mark.parametrize("rank", [0, 1])
@pytest.mark.parametrize("encoding", [Encoding(), Encoding(False), Encoding(packed=True)], ids=str)
def test_a_field_that_is_cut_anywhere_is_incomplete(encoding, rank, tmp_path):
    victim = f"processor{rank}/2/U" + ".gz" * encoding.packed
    check_every_cut(write(tmp_path, encoding=encoding), victim, "U", stride=3)


@pytest.mark.parametrize("packed", [False, True])
def test_a_collated_field_that_is_cut_anywhere_is_incomplete(packed, tmp_path):
    path = foam.collate(write(tmp_path), group=2, packed=packed)
    check_every_cut(path, "processors3_0-1/2/U" + ".gz" * packed, "U", stride=5)


@pytest.mark.parametrize(
    ("name", "victim", "field"),
    [
        *(("ascii", "2/U", "U"), ("binary", "2/U", "U"), ("gzip", "2/U.gz", "U")),
        ("decomposed", "processor2/2/U", "U"),
        ("collated", "processors4/2/U", "U"),
        ("collated_ascii", "processors4/2/U", "U"),
        ("moving", "2/polyMesh/points", "pointDisplacement"),
        ("moving_collated", "processors*/2/polyMesh/points", "pointDisplacement"),
        ("refined", "2/polyMesh/faces", "p"),
        ("refined", "2/polyMesh/boundary", "p"),
    ],
)
def test_so_is_a_file_that_openfoam_wrote(name, victim, field, written, tmp_path):
    path = shutil.copytree(written / name, tmp_path / "case")
    (file,) = path.glob(victim)
    check_every_cut(path, str(file.relative_to(path)), field, file.stat().st_size // 60)


@pytest.mark.parametrize(("rank", "is_gone"), [(0, True), (1, False), (2, True)])
def test_a_step_that_one_rank_lacks_is_incomplete(rank, is_gone, tmp_path):
    case = open_case(write(tmp_path))
    shutil.rmtree(tmp_path / f"processor{rank}/2")
    assert faults(case) == [None, f"{tmp_path}/processor{rank}/2/p is missing"]
    assert (case.written("p", case.steps()[1]) == 0) == is_gone
    assert versions(open_case(tmp_path))["1"] == versions(case)["1"]


def test_a_mesh_that_only_some_ranks_have_written_is_incomplete(tmp_path):
    folder = write(tmp_path) / "processor1"
    (folder / "2/polyMesh").mkdir()
    shutil.copy(folder / "constant/polyMesh/points", folder / "2/polyMesh")
    assert faults(open_case(tmp_path))[1] == f"{tmp_path}/processor0/2/polyMesh/points is missing"


def test_a_region_that_is_not_written_yet_is_incomplete(written, tmp_path):
    path = shutil.copytree(written / "regions", tmp_path / "case")
    shutil.copytree(path / "1/left", path / "2/left")
    assert faults(open_case(path)) == [None, f"{path}/2/right/p is missing"]


def test_a_step_that_is_purged_after_opening_has_nothing(tmp_path):
    before, case = versions(open_case(write(tmp_path))), open_case(tmp_path)
    for folder in tmp_path.glob("processor*/1"):
        shutil.rmtree(folder)
    gone = case.steps()[0]
    assert (case.fields(gone), case.written("p", gone)) == (set(), 0)
    assert case.mesh_version(gone) == before["1"][0]
    assert case.field_version("p", gone) != before["1"][1]
    assert versions(open_case(tmp_path)) == {"2": before["2"]}


def test_versions_are_short_and_outlast_a_move(tmp_path):
    before = versions(open_case(write(tmp_path / "here")))
    assert versions(open_case((tmp_path / "here").rename(tmp_path / "there"))) == before
    assert max(map(len, before["1"])) <= 12


def test_a_field_rewritten_in_a_middle_rank_has_a_new_version(tmp_path):
    before = versions(open_case(write(tmp_path)))
    os.utime(tmp_path / "processor1/2/p", (1, 1))
    after = versions(open_case(tmp_path))
    assert after["1"] == before["1"]
    assert not is_same_version(after["2"][1], before["2"][1])


def test_versions_stay_while_a_case_outgrows_what_is_watched(monkeypatch, tmp_path):
    monkeypatch.setattr(versioning, "MOST_FILES_WATCHED", 15)
    known = {}
    for time in "12345":
        for new in write(tmp_path / "new", time).glob(f"processor*/{time}"):
            case = tmp_path / "case" / new.parent.name
            if not case.exists():
                shutil.copytree(new.parent / "constant", case / "constant")
            new.rename(case / time)
        now = versions(open_case(tmp_path / "case"))
        assert now.items() > known.items()
        known = now
    assert open_case(tmp_path / "case").unwatched_folders()
    for folder in tmp_path.glob("case/processor*/[12]"):
        shutil.rmtree(folder)
    for name, (mesh, field) in versions(open_case(tmp_path / "case")).items():
        assert mesh == known[name][0] and is_same_version(field, known[name][1])
