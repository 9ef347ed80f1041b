"""Finding a case's steps, fields and meshes, wherever they lie."""

import os
import shutil

import numpy as np
import pytest

from tests.support import foam
from tests.support.campaigns import render, values
from tests.support.foam import Encoding, first_reader
from vizdask.errors import DamagedFileError, InputError
from vizdask.sources import open_case
from vizdask.sources.openfoam.case import is_foam

FIELDS = {"p": lambda x, y, z, t: x + y + t}
MID = {"v": {"slice": {"z": 0.4}}}


def quarters(centre):
    return (centre[:2] > 0.5) @ [1, 2]


def write(path, whole="", pieces="", fields=FIELDS, cells=2):
    for times, piece_of in ((whole, None), (pieces, quarters)):
        if times:
            foam.write_case(path, foam.hexes(cells), fields, times, piece_of)
    return path


def test_every_layout_gives_the_same_picture(tmp_path):
    cases = {
        "reconstructed": write(tmp_path / "a", whole="01", cells=4),
        "decomposed in 4": write(tmp_path / "b", "0", "01", cells=4),
        "decomposed in 4, collated": foam.collate(write(tmp_path / "c", "0", "01", cells=4)),
        "reconstructed; other steps decomposed in 4": write(tmp_path / "d", ["0.5"], "1", cells=4),
    }
    pictures = []
    for layout, case in cases.items():
        assert open_case(case).layout == f"OpenFOAM, {layout}"
        render(case / "run", case=case, variables=["p"], views=MID)
        pictures.append(values(case / "run", "v/p", 1))
    assert np.ptp(pictures[0]) > 1
    np.testing.assert_allclose(pictures[1:], [pictures[0]] * 3, atol=1e-5)


@pytest.mark.parametrize(
    ("whole", "pieces", "expected"),
    [
        ("0", "012", {0: 4, 1: 4, 2: 4}),
        ("0", "12", {1: 4, 2: 4}),
        ("012", "0", {0: 1, 1: 1, 2: 1}),
        ("02", "0123", {0: 4, 1: 4, 2: 4, 3: 4}),
        ("0123", "012", {0: 1, 1: 1, 2: 1, 3: 1}),
        ("012", "23", {0: 1, 1: 1, 2: 1, 3: 4}),
        ("03", "12", {0: 1, 1: 4, 2: 4, 3: 1}),
    ],
)
def test_every_step_is_found_in_as_few_layouts_as_can_be(whole, pieces, expected, tmp_path):
    case = open_case(write(tmp_path, whole, pieces))
    assert {step.time: case.at(step).piece_count for step in case.steps()} == expected
    for step in case.steps():
        assert case.extremes("p", step) == (step.time + 0.25, step.time + 1.75)


@pytest.mark.parametrize(("whole", "pieces"), [("0", "0"), ("012", "012"), ("012", "2")])
def test_a_new_step_changes_neither_the_layout_nor_the_first_mesh(whole, pieces, tmp_path):
    before = open_case(write(tmp_path / "case", whole, pieces))
    for new in write(tmp_path / "more", pieces="3").glob("processor*/3"):
        new.rename(tmp_path / "case" / new.parent.name / "3")
    after = open_case(tmp_path / "case")
    assert after.steps()[-1].name == "3"
    first = before.steps()[0]
    assert (after.layout, after.mesh_version(first)) == (before.layout, before.mesh_version(first))


def test_a_field_added_after_reconstructing_is_found(tmp_path):
    write(tmp_path, "12", "12")
    case = open_case(write(tmp_path, whole="2", fields={"Q": FIELDS["p"]}))
    assert [case.fields(step) for step in case.steps()] == [{"p"}, {"p", "Q"}]
    assert case.extremes("Q", case.steps()[1]) == (2.25, 3.75)


def test_collated_folders_of_all_names_and_their_faults(tmp_path):
    oldest = foam.collate(write(tmp_path / "a", pieces="1"), name="processors")
    assert open_case(oldest).outline().cells == 8
    with pytest.raises(InputError, match="it is collated"):
        first_reader(open_case(oldest / "processors")).mesh(0)
    field = oldest / "processors/1/p"
    field.write_bytes(field.read_bytes()[:-9])
    with pytest.raises(DamagedFileError, match=r"1/p.*ends after 3 ranks"):
        open_case(oldest).extremes("p", open_case(oldest).steps()[0])
    grouped = foam.collate(write(tmp_path / "b", pieces="1"), group=2)
    shutil.rmtree(grouped / "processors4_2-3")
    assert is_foam(grouped)
    with pytest.raises(InputError, match="processors4_2-… is missing"):
        open_case(grouped)


def test_fields_go_by_their_files_names_and_other_files_are_left_out(tmp_path):
    folder = write(tmp_path, whole="01") / "1"
    for name in ("T_0", "alpha.water", "k.orig", "p~", "p.bak", ".p.swp"):
        shutil.copy(folder / "p", folder / name)  # all have 'object p'
    Encoding().write(folder / "phi", "surfaceScalarField", b"")
    Encoding().write(folder / "settings", "dictionary", b"")
    (folder / "initialConditions").write_text("// by hand\nflowVelocity (20 0 0);")
    (folder / "cut").write_text("/* OpenFOAM */\nFoamFi")
    (folder / "lagrangian").mkdir()
    case = open_case(tmp_path)
    first, last = case.steps()
    assert (case.fields(first), case.fields(last)) == (
        {"p"},
        {"p", "T_0", "alpha.water", "k", "cut"},
    )
    assert case.extremes("k", last) == case.extremes("T_0", last) == (1.25, 2.75)
    with pytest.raises(DamagedFileError, match="1/cut"):
        case.field_info("cut", last)


def test_a_step_has_the_latest_points_and_faces_written_up_to_it(tmp_path):
    path = write(tmp_path / "case", whole="12345")
    again = foam.write_case(tmp_path / "again", foam.hexes(2), {}, encoding=Encoding(False))
    shutil.copytree(again / "constant/polyMesh", path / "2/polyMesh")
    shutil.copytree(
        write(tmp_path / "fine", "1", cells=3) / "constant/polyMesh", path / "3/polyMesh"
    )
    doubled = Encoding().numbers(2 * first_reader(open_case(tmp_path / "fine")).mesh(0).points)
    Encoding().write(path / "4/polyMesh/points", "vectorField", doubled)
    case = open_case(path)
    readers = [case.reader(step) for step in case.steps()]
    shapes = [(each.mesh(0).cell_count, each.mesh(0).points.max()) for each in readers]
    assert shapes == [(8, 1), (8, 1), (27, 1), (27, 2), (27, 2)]
    stamps = [case.mesh_version(step) for step in case.steps()]
    digests = [each.mesh_digest(0) for each in readers]
    assert [stamps.index(stamp) for stamp in stamps] == [0, 1, 2, 3, 3]
    assert [digests.index(digest) for digest in digests] == [0, 0, 2, 3, 3]


@pytest.mark.parametrize("kind", ["empty", "wedge"])
def test_a_flat_case_with_only_start_conditions_renders(kind, tmp_path):
    path = foam.write_case(tmp_path / "case", foam.hexes(2, 2, 1), {})
    boundary = path / "constant/polyMesh/boundary"
    text = boundary.read_text()
    for side in ("zmin", "zmax"):
        text = text.replace(f"{side} {{ type patch", f"{side} {{ type {kind}")
    boundary.write_text(text)
    body = (
        b'internalField uniform 3; boundaryField { ".*" { type calculated; value $internalField; }'
    )
    body += b' "z.*" { type calculated; value nonuniform List<scalar> 0(); } }'
    Encoding(binary=False).write(path / "0/p", "volScalarField", body)
    render(tmp_path, case=path, variables=["p"], views=MID)
    np.testing.assert_allclose(values(tmp_path, "v/p"), 3, rtol=1e-6)


def count_calls(monkeypatch, *names):
    calls = []
    for name in names:
        real = getattr(os, name)
        monkeypatch.setattr(os, name, lambda *a, real=real, **k: calls.append(a) or real(*a, **k))
    return calls


def linked_case(tmp_path, ranks, steps):
    first = write(tmp_path / "one", whole="1")
    for step in range(2, steps + 1):
        (first / str(step)).symlink_to("1")
    (tmp_path / "case").mkdir()
    for rank in range(ranks):
        (tmp_path / f"case/processor{rank}").symlink_to(first)
    return tmp_path / "case"


def paths_asked_for_stamps(path, monkeypatch):
    calls = count_calls(monkeypatch, "stat", "lstat", "scandir", "listdir", "fstat")
    case = open_case(path)
    for step in case.steps():
        assert case.fields(step) == {"p"}
        assert case.mesh_version(step)
        assert case.field_version("p", step)
    monkeypatch.undo()
    assert sum(isinstance(call[0], int) for call in calls) < 5  # files opened
    return [str(call[0]) for call in calls]


def test_every_file_of_a_case_is_looked_at_once(tmp_path, monkeypatch):
    path = linked_case(tmp_path, ranks=20, steps=30)
    asked = paths_asked_for_stamps(path, monkeypatch)
    mesh = [f"constant/polyMesh/{n}" for n in ("points", "faces", "owner", "neighbour", "boundary")]
    files = mesh + [f"{step}/p" for step in range(1, 31)]
    for rank in range(1, 19):
        folder = f"{path}/processor{rank}/"
        assert sorted(p.removeprefix(folder) for p in asked if folder in p) == sorted(files)


@pytest.mark.parametrize(("steps", "unwatched"), [(100, 0), (101, 998)])
def test_pieces_are_sampled_only_beyond_100000_files(steps, unwatched, tmp_path):
    path = linked_case(tmp_path, 1000, steps)
    expected = {path / f"processor{rank + 1}" for rank in range(unwatched)}
    assert open_case(path).unwatched_folders() == expected


def test_planning_two_million_files_visits_few_of_them(tmp_path, monkeypatch):
    asked = paths_asked_for_stamps(linked_case(tmp_path, ranks=1000, steps=2000), monkeypatch)
    assert len(asked) < 100_000 + 5 * 1000 + 2000 * 8
    late = {path.split("/")[-3] for path in asked if path.endswith(("/101/p", "/2000/p"))}
    assert late == {"processor0", "processor999"}


def test_a_middle_group_of_collated_ranks_is_watched(tmp_path):
    path = foam.collate(write(tmp_path, pieces="1"), group=1)
    stamps = []
    for name in ("system", "processors4_2-2/1/p", "processors4_1-1/constant/polyMesh/owner"):
        os.utime(path / name, (1, 1))
        case = open_case(path)
        (step,) = case.steps()
        stamps.append((case.field_version("p", step), case.mesh_version(step)))
    assert len(set(stamps)) == 3


def test_a_file_that_only_a_middle_rank_includes_is_watched(tmp_path):
    for folder in write(tmp_path, pieces="0").glob("processor*/0"):
        (folder / "level").write_text("level 1;")
        body = b'#include "level"\ninternalField uniform $level; boundaryField {}'
        Encoding(binary=False).write(folder / "p", "volScalarField", body)
    (step,) = open_case(tmp_path).steps()
    before = open_case(tmp_path).field_version("p", step)
    (tmp_path / "processor2/0/level").write_text("level 20;")
    assert open_case(tmp_path).field_version("p", step) != before


def test_a_collated_file_is_searched_once_for_all_its_ranks(tmp_path, monkeypatch):
    foam.write_case(tmp_path, foam.hexes(40, 1, 1), FIELDS, piece_of=lambda centre: 40 * centre[0])
    case = open_case(foam.collate(tmp_path))
    calls = count_calls(monkeypatch, "pread")
    assert case.outline().cells == 40
    assert 40 < len(calls) < 3 * 3 * 40  # of points, owner and neighbour
