"""Geometry that an earlier version compiled stays in use, and is never mixed with new geometry."""

import shutil

import pytest

from tests.store.projects import reads, run, solve
from tests.support import foam
from tests.support.campaigns import assert_inside, stored_geometries, unit_square, values
from vizdask.errors import InputError
from vizdask.planning.extraction import case_tasks, store_tasks
from vizdask.sources.openfoam import reader
from vizdask.store.manifest import GEOMETRY, NAME, Manifest

X, Y = unit_square()
MEAN = {"variables": {"mean": {"mean": "p"}}}


@pytest.fixture
def run_earlier(monkeypatch):
    """As a version that joined no cyclic patches."""

    def run_it(folder, **keys):
        with monkeypatch.context() as patch:
            patch.setattr(store_tasks, "_METHOD", "")
            patch.setattr(case_tasks, "_CACHE_VERSION", 2)
            patch.setattr(reader, "has_cyclics", lambda patches: False)
            return run(folder, **keys)

    return run_it


def test_it_serves_new_steps_and_fields(tmp_path, run_earlier):
    case = solve(tmp_path / "case", [1])
    run_earlier(tmp_path)
    solve(case, [2])
    assert reads(run(tmp_path, variables=["p", "U"])) == {"extract"}
    assert_inside(values(tmp_path, "cut/p", 1), 2 * X + Y)


def test_its_unfinished_batch_is_begun_again(tmp_path, run_earlier, monkeypatch):
    monkeypatch.setattr(case_tasks, "CELLS_PER_MESH_GROUP", 100)
    solve(tmp_path / "case", [1])
    run_earlier(tmp_path)
    store = tmp_path / "out/.vizdask/extracts"
    (batch,) = (each for each in Manifest(store).batches.values() if each.field == GEOMETRY)
    batch.paths[1].unlink()
    lines = (store / NAME).read_text().splitlines(keepends=True)
    (store / NAME).write_text("".join(line for line in lines if '"file"' not in line))
    assert run(tmp_path, size=[48, 48])["phases"]["compile"] == batch.groups == 2


@pytest.mark.parametrize("is_periodic", [False, True])
def test_a_statistic_joins_both_if_they_take_the_same_cells(is_periodic, tmp_path, run_earlier):
    """The second step has the same mesh in files of its own."""
    pairs = [("xmin", "xmax", lambda x, y, z: (x + 1, y, z))] * is_periodic
    fields = {"p": lambda x, y, z, t: t * y}
    case = foam.write_case(tmp_path / "case", foam.hexes(4), fields, "12", cyclics=pairs)
    shutil.copytree(case / "constant/polyMesh", case / "2/polyMesh")
    run_earlier(tmp_path, times={"to": 1})
    if is_periodic:
        with pytest.raises(InputError, match=r"t = 2 .* two versions of vizdask.* --force"):
            run(tmp_path, **MEAN)
    else:
        run(tmp_path, **MEAN)
        assert len({geometry.digest for geometry in stored_geometries(tmp_path)}) == 2
        assert_inside(values(tmp_path, "cut/mean"), 1.5 * Y)
