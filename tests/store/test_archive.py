"""Steps outlive their case in the store, and only `clean --archived` loses one."""

import os
import shutil

import numpy as np
import pytest
from PIL import Image

from tests.store.projects import CUT, VIEWS, frames, purge, reads, run, shown_steps, solve, warnings
from tests.support import foam, formats
from tests.support.campaigns import assert_inside, movie_frames, succeed, unit_square, values
from vizdask._util.arrayfile import ArrayFile
from vizdask._util.files import fingerprint
from vizdask.errors import InputError
from vizdask.execution.clean import clean
from vizdask.extractors.iso import IsoSurface
from vizdask.extractors.slice import Slice
from vizdask.fields.formula import Expression
from vizdask.store import integrity
from vizdask.store.manifest import Manifest
from vizdask.store.paths import OutputFolder


@pytest.fixture
def case(tmp_path):
    return solve(tmp_path / "case", [1, 2, 3])


def batches(folder, field):
    found = Manifest(folder / "out/.vizdask/extracts").batches.values()
    return [batch for batch in found if batch.field == field]


def test_with_the_case_deleted_and_the_folder_moved_new_looks_match_a_fresh_run(case, tmp_path):
    run(tmp_path, views=VIEWS, keep=["U"])
    camera = {"position": [2, -1, 3], "target": [0.5, 0.5, 0.4], "projection": "perspective"}
    new = {
        "size": [200, 120],
        "annotations": True,
        "views": {name: view | {"camera": camera} for name, view in VIEWS.items()},
        "variables": {
            "p": {"cmap": "magma", "percentile": [5, 95]},
            "head": {"expr": "p + dot(U, U) / 2"},
            "streaks": {"lic": "U"},
        },
    }
    run(tmp_path, output="fresh", **new)
    shutil.rmtree(case)
    shutil.rmtree(tmp_path / "out/.vizdask/store")
    (tmp_path / "far/away").mkdir(parents=True)
    shutil.move(tmp_path / "out", moved := tmp_path / "far/away/moved", shutil.copy)
    facts = run(tmp_path, output=moved, **new)
    assert not reads(facts)
    assert "is gone" in warnings(facts)
    assert len(frames(moved)) == 2 * 3 * (3 * 3 + 2)
    assert frames(moved) == frames(tmp_path / "fresh")
    with pytest.raises(InputError, match="is gone, and its extracts have no field 'k'"):
        run(tmp_path, output=moved, variables=["k"])


@pytest.mark.parametrize(
    "change",
    [{"size": [80, 48]}, {"times": {"from": 2}}, {"times": {"every": 2}}, {"times": "last"}],
)
def test_another_size_or_choice_of_steps_reads_nothing(case, tmp_path, change):
    run(tmp_path, views=VIEWS)
    facts = run(tmp_path, views=VIEWS, **change)
    assert facts["phases"]["draw"]
    assert not reads(facts)


def test_a_purge_and_new_steps_give_one_movie_of_all_and_draw_only_what_is_new(case, tmp_path):
    keys = {"formats": ["mp4"], "annotations": True, "size": [320, 180]}
    keys["variables"] = {"p": {"range": [0, 12]}}
    run(tmp_path, **keys)
    before = movie_frames(tmp_path / "out/cut/p.mp4")
    purge(case, [1, 2])
    assert not run(tmp_path, **keys)["phases"]
    solve(case, [10])  # with a wider stamp
    assert run(tmp_path, **keys)["frames"] == 1
    after = movie_frames(tmp_path / "out/cut/p.mp4")
    np.testing.assert_array_equal(after[:3], before)
    run(tmp_path, **keys | {"output": "stills", "formats": ["png"], "times": "last"})
    still = np.asarray(Image.open(tmp_path / "stills/cut/p/000000.png"))
    assert len(after) == 4
    assert np.abs(after[3] - still).mean() < 3 < np.abs(after[2] - still).mean()
    assert not (tmp_path / "out/set-aside").exists()


def test_every_keeps_its_count_through_a_purge(case, tmp_path):
    run(tmp_path, times={"every": 2})
    purge(case, [1, 2, 3])
    solve(case, [4, 5, 6, 7])
    assert shown_steps(run(tmp_path, times={"every": 2})) == ["1", "3", "5", "7"]


def test_outputs_that_lack_the_same_steps_share_one_warning(case, tmp_path):
    run(tmp_path)
    purge(case, [1])
    variables = {"p": {}, "m": {"mean": "p"}, "d": {"expr": "p - m"}}
    facts = run(tmp_path, views=CUT | {"new": {"slice": {"z": 0.7}}}, variables=variables)
    assert warnings(facts).count(" lack") == 1
    assert "new/p, new/m, new/d lack 1 step: t = 1." in warnings(facts)


def test_a_new_plane_is_made_for_the_steps_that_remain_and_says_which_it_lacks(case, tmp_path):
    run(tmp_path)
    purge(case, [1])
    facts = run(tmp_path, views=CUT | {"new": {"slice": {"z": 0.7}}})
    assert "new/p lacks 1 step: t = 1" in warnings(facts)
    assert sorted(f.name for f in (tmp_path / "out/new/p").glob("*.npy")) == [
        "000001.npy",
        "000002.npy",
    ]
    x, y = unit_square()
    assert_inside(values(tmp_path, "new/p", 1), 2 * x + y)
    shutil.rmtree(case)
    facts = run(tmp_path, views=CUT | {"later": {"slice": {"z": 0.1}}})
    assert "later/p is left out" in warnings(facts)


def test_only_clean_archived_loses_an_archived_step(case, tmp_path):
    output, everything = OutputFolder(tmp_path / "out"), {"views": VIEWS, "variables": ["p", "U"]}
    run(tmp_path, **everything)
    expected = frames(output.root)
    purge(case, [1])
    run(tmp_path)  # which no longer uses most of them
    size = Manifest(output.extracts).size
    assert "1 archived step, which only --archived removes" in succeed("clean", output.root)
    assert not output.caches.exists()
    assert Manifest(output.extracts).size < size
    succeed("run", tmp_path, "--force", "--partition", "local")
    for name in expected:
        (output.root / name).unlink()
    run(tmp_path, **everything)
    assert frames(output.root) == expected

    assert "and those of 1 archived step" in " ".join(clean(output, archived=True))
    facts = run(tmp_path, **everything)
    assert shown_steps(facts) == ["2", "3"]
    assert not reads(facts)
    kept = {path.read_bytes() for path in (output.root / "set-aside").rglob("*.png")}
    assert expected["ball/U/000000.png"] in kept


def test_a_purge_that_is_under_way_costs_no_step_and_clean_keeps_it(case, tmp_path):
    run(tmp_path)
    shutil.rmtree(case / "processor1/1")
    assert not run(tmp_path)["phases"]
    run(tmp_path, variables=["U"], times={"from": 2})
    clean(OutputFolder(tmp_path / "out"), archived=False)
    assert shown_steps(run(tmp_path)) == ["1", "2", "3"]


@pytest.mark.parametrize(
    ("kind", "first"), [(formats.pvd, "*_0.5.vtu"), (formats.series, "box0.vtm")]
)
def test_a_step_that_an_index_file_still_lists_is_archived(tmp_path, kind, first):
    (tmp_path / "case").mkdir()
    keys = {"case": kind(tmp_path / "case")}
    before = shown_steps(run(tmp_path, **keys))
    min((tmp_path / "case").glob(first)).unlink()
    facts = run(tmp_path, size=[48, 48], **keys)
    assert shown_steps(facts) == before and not reads(facts)


def test_frames_keep_their_numbers_when_a_step_without_the_field_goes(case, tmp_path):
    for file in case.glob("processor*/1/p"):
        file.unlink()
    run(tmp_path)
    for file in case.glob("processor*/[123]/*"):
        file.unlink()
    assert not run(tmp_path)["phases"]
    shutil.rmtree(case)
    assert not run(tmp_path)["phases"]


def test_steps_whose_mesh_was_purged_with_an_earlier_one_are_not_drawn_on_another(tmp_path):
    case, fields = tmp_path / "case", {"p": lambda x, y, z, t: x + t}
    foam.write_case(case, foam.hexes(2), fields, "123")
    moved = foam.write_case(tmp_path / "moved", foam.hexes([0, 0.3, 0.6], 2, 2), fields)
    shutil.copytree(moved / "constant/polyMesh", case / "2/polyMesh")
    plan = run(tmp_path)["plan"]
    assert plan.graph.times == {1, 3}
    shutil.rmtree(case / "2")
    shutil.copytree(case / "3", case / "4")
    facts = run(tmp_path)
    assert not facts["phases"]
    assert "t = 3, 4 had the mesh of t = 2" in warnings(facts)


def test_outdated_values_never_stand_in_for_a_damaged_extract(case, tmp_path):
    run(tmp_path)
    other = solve(tmp_path / "other", [1], level=5)
    for file in other.glob("processor*/1/p"):
        shutil.copyfile(file, case / file.relative_to(other))
    run(tmp_path)
    purge(case, [1])
    batches(tmp_path, "p")[-1].paths[0].unlink()
    facts = run(tmp_path)
    assert shown_steps(facts) == ["2", "3"]
    assert "is missing or damaged" in warnings(facts)


def flip(path, array):
    """Keeps the file's size and time, as a failing disk does."""
    start, status = ArrayFile(path)._arrays[array][2], path.stat()
    with path.open("r+b") as file:
        file.seek(start)
        byte = file.read(1)[0]
        file.seek(start)
        file.write(bytes([byte ^ 1]))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


DAMAGES = {
    "deleted": lambda path: path.unlink(),
    "cut short": lambda path: os.truncate(path, 100),
    "one bit": lambda path: flip(path, next(iter(ArrayFile(path)))),
}


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("field", ["p", ""])
def test_a_damaged_extract_is_named_and_made_again(case, tmp_path, damage, field):
    run(tmp_path)
    expected, ((path,),) = frames(tmp_path / "out"), (b.paths for b in batches(tmp_path, field))
    purge(case, [1] if field == "" else [])  # the geometry can be made from any step
    DAMAGES[damage](path)
    shutil.rmtree(tmp_path / "out/cut")
    shutil.rmtree(tmp_path / "out/.vizdask/store")
    assert str(path) in warnings(run(tmp_path))
    assert frames(tmp_path / "out") == expected
    again = run(tmp_path)
    assert not again["phases"] and not warnings(again)


def test_a_damaged_step_that_is_archived_costs_no_other(case, tmp_path):
    run(tmp_path)
    shutil.rmtree(case)
    flip(batches(tmp_path, "p")[0].paths[0], "1/0/0")
    facts = run(tmp_path, size=[48, 48])
    assert "p at t = 2 on 'cut'" in warnings(facts)
    assert shown_steps(facts) == ["1", "3"]


def test_in_a_large_store_damage_is_found_by_the_task_that_reads_it(case, tmp_path, monkeypatch):
    monkeypatch.setattr(integrity, "_MOST_BYTES", 0)
    run(tmp_path)
    flip(path := batches(tmp_path, "p")[0].paths[0], "1/0/0")
    with pytest.raises(InputError, match=path.name):
        run(tmp_path, size=[48, 48])
    assert str(path) in warnings(run(tmp_path, size=[48, 48]))
    assert np.isfinite(values(tmp_path, "cut/p", 1)).all()


def test_extracts_that_a_killed_driver_never_recorded_are_taken_in(case, tmp_path):
    run(tmp_path)
    manifest = tmp_path / "out/.vizdask/extracts/manifest.jsonl"
    lines = [line for line in manifest.read_text().splitlines() if '"file"' not in line]
    manifest.write_text("\n".join(lines) + '\n{"version": 1, "fi')
    shutil.rmtree(case)
    assert shown_steps(run(tmp_path, size=[48, 48])) == ["1", "2", "3"]


def test_a_store_of_a_later_version_is_refused(case, tmp_path):
    run(tmp_path)
    with (tmp_path / "out/.vizdask/extracts/manifest.jsonl").open("a") as file:
        file.write('\n{"version": 2}')
    with pytest.raises(InputError, match="Upgrade"):
        run(tmp_path)


def test_the_keys_of_shapes_stay_as_stored_manifests_have_them():
    plane = Slice(True, (((0.0, 0.0, 0.5), (0.0, 0.0, 1.0)),))
    level = IsoSurface(True, Expression.of_field("Q"), 0.5)
    assert [fingerprint("case", each) for each in (plane, level)] == [
        "74947b4127e38014ed617a08",
        "c1e505001858aaa1e5c502ff",
    ]
