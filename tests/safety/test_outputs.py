"""A run destroys nothing that it cannot make again, and nothing of anyone else's."""

import shutil

import numpy as np
import pytest

import vizdask
from tests.safety.projects import (
    SLICE,
    campaign,
    contents,
    current,
    lost,
    purge,
    record,
    set_aside,
    shell,
    solve,
)
from tests.support import campaigns, foam
from tests.support.campaigns import movie_frames, succeed


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def run(*arguments, **options):
    result = vizdask.run(*arguments, **options)
    assert (result.state, result.failures) == ("done", ())


def test_a_rerun_after_a_purge_without_extracts_keeps_every_frame_and_says_where(
    tmp_path, out, capsys
):
    solve(tmp_path / "case", range(1, 22))
    run(campaign(tmp_path, formats=["png", "npy", "mp4"], variables={"p": {}, "m": {"mean": "p"}}))
    earlier = contents(out)
    purge(tmp_path / "case", range(1, 18))
    assert not vizdask.plan(tmp_path)["tasks"]["to_run"]
    shutil.rmtree(out / ".vizdask/extracts")
    assert "steps that they show are gone" in " ".join(vizdask.plan(tmp_path)["notes"])
    assert contents(out) == earlier

    run(tmp_path)
    assert set_aside(out) == earlier
    (folder,) = (out / "set-aside").iterdir()
    assert (
        f"45 files that vizdask cannot make again were moved to {folder}" in capsys.readouterr().out
    )
    assert str(folder) in record(out)["warnings"][0]
    assert len(movie_frames(out / "mid/p.mp4")) == len(list(out.glob("mid/p/*.png"))) == 4


def test_what_can_be_made_again_is_replaced_without_a_trace(tmp_path, out):
    solve(tmp_path / "case", [1, 2, 3])
    run(campaign(tmp_path))
    solve(tmp_path / "case", [4])
    run(campaign(tmp_path, variables={"p": {"cmap": "viridis"}}, times={"from": 3}), force=True)
    assert sorted(contents(out)) == ["mid/p.mp4", "mid/p/000000.png", "mid/p/000001.png"]

    # A copy has other file times, but what comes out the same has been made again.
    copy = shutil.copytree(
        tmp_path, tmp_path / "copy", copy_function=shutil.copy, ignore=lambda *_: ["copy"]
    )
    run(copy)
    assert contents(out).items() <= contents(copy / "out").items()
    assert sorted(set_aside(copy / "out")) == ["index.html", "run.json"]


def test_a_failed_run_does_not_forget_what_cannot_be_made_again(tmp_path, out):
    case = solve(tmp_path / "case", [1, 2, 3, 4])
    run(campaign(tmp_path, variables={"p": {"range": [0, 4]}}))
    earlier = contents(out)
    purge(case, [1])
    succeed("clean", out, "--archived")
    (case / "3/p").write_text("FoamFile")
    assert vizdask.run(tmp_path).state == "failed"
    assert sorted(current(out)) == ["mid/p.mp4", "mid/p/000000.png", "mid/p/000002.png"]
    solve(case, [3], level=1)
    run(tmp_path)
    assert lost(earlier, out) == []


def test_a_second_result_neither_replaces_the_first_nor_mixes_with_it(tmp_path):
    solve(tmp_path / "a", [1, 2])
    foam.write_case(tmp_path / "b", foam.hexes(2), {"p": lambda x, y, z, t: x * y}, "12")
    out = tmp_path / "vizdask-out"
    succeed("run", "a", cwd=tmp_path)
    first = contents(out)
    assert sorted(first) == ["mid/T.mp4", "mid/p.mp4"]
    assert "they show another case" in succeed("run", "b", cwd=tmp_path)
    assert list(current(out)) == ["mid/p.mp4"]
    assert first.items() <= set_aside(out).items()
    assert b'"mid/T.mp4"' in set_aside(out)["index.html"]


def test_two_campaigns_of_one_case_share_a_folder_and_lose_nothing(tmp_path, out):
    solve(tmp_path / "case", [1, 2])
    run(campaign(tmp_path, "one.yaml", views={"mid": SLICE, "own": SLICE}))
    first = contents(out)
    run(campaign(tmp_path, "two.yaml", views={"mid": {"slice": {"x": 0.3}}}))
    assert set_aside(out) == {name: data for name, data in first.items() if "mid/" in name}
    assert current(out)["own/p.mp4"] == first["own/p.mp4"]


def test_a_case_solved_again_takes_the_outputs_of_a_dropped_variable_along(tmp_path, out):
    solve(tmp_path / "case", [1, 2])
    run(campaign(tmp_path, variables=["p", "T"], formats="npy"))
    first = contents(out)
    solve(tmp_path / "case", [1, 2], level=5)
    run(campaign(tmp_path, formats="npy"))
    assert set_aside(out) == first
    assert np.load(out / "mid/p/000000.npy").min() >= 5


def test_a_view_may_turn_from_a_command_into_a_slice(tmp_path, out):
    solve(tmp_path / "case", [1])
    run(campaign(tmp_path, views={"mid": shell('echo old > "$0/000000.png"')}))
    run(campaign(tmp_path))
    (out / "mid/p/notes").write_text("mine")
    run(tmp_path)
    assert set_aside(out) == {"mid/p/000000.png": b"old\n"}
    assert sorted(current(out)) == ["mid/p.mp4", "mid/p/000000.png", "mid/p/notes"]


def test_an_outdated_movie_does_not_stay_beside_new_frames(tmp_path, out):
    solve(tmp_path / "case", [1, 2])
    run(campaign(tmp_path, formats=["mp4", "npy"]))
    first = contents(out)
    run(campaign(tmp_path, formats="png"))
    assert set_aside(out) == {}
    run(campaign(tmp_path, formats="png", variables={"p": {"cmap": "viridis"}}))
    assert set_aside(out) == {"mid/p.mp4": first["mid/p.mp4"]}


@pytest.mark.parametrize(
    "names",
    [
        ["index.html", "run.json", "mid/p.mp4", "mid/p/000001.png", "own/p/table.csv"],
        ["mid", "own/p"],  # files where folders must go
    ],
)
def test_others_files_in_the_way_are_refused_and_force_moves_them(names, tmp_path):
    solve(tmp_path / "case", [1, 2])
    campaign(tmp_path, output=".", views={"mid": SLICE, "own": shell('echo new > "$0/table.csv"')})
    for name in [*names, "notes/mine.txt"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"my {name}")
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(vizdask.InputError, match="--force"):
        vizdask.plan(tmp_path)
    done = campaigns.vizdask("run", tmp_path)
    assert done.returncode == 2
    assert f"in the way: {', '.join(sorted(names))}." in done.stderr
    assert sorted(tmp_path.rglob("*")) == before

    run(tmp_path, force=True)
    assert set_aside(tmp_path) == {name: f"my {name}".encode() for name in names}
    assert (tmp_path / "own/p/table.csv").read_text() == "new\n"
    assert len(movie_frames(tmp_path / "mid/p.mp4")) == 2


def test_an_output_that_someone_has_edited_is_kept_when_it_is_made_again(tmp_path, out):
    solve(tmp_path / "case", [1, 2])
    run(campaign(tmp_path))
    first, edited = contents(out), ["index.html", "mid/p.mp4", "mid/p/000001.png"]
    for name in edited:
        (out / name).write_text("with my arrows")
    run(tmp_path)
    assert current(out) == first
    assert set_aside(out) == dict.fromkeys(edited, b"with my arrows")


def test_a_file_that_arrives_during_the_run_is_kept(tmp_path, out):
    script = (
        'mkdir -p out/own/p; echo mine > out/own/p/a; echo mine > out/index.html; echo new > "$0/a"'
    )
    run(campaign(tmp_path, case=None, views={"own": shell(script)}))
    assert set_aside(out) == {"own/p/a": b"mine\n", "index.html": b"mine\n"}


@pytest.mark.parametrize(
    ("output", "keys", "named"),
    [
        ("case", {"views": {"1.01": SLICE}}, "vizdask.yaml:.*1.01 would be taken for a time step"),
        ("case", {"views": {"2": shell("true")}}, "2 would be taken for a time step"),
        ("case", {"case": None, "cases": {"1e-3": "case"}}, "1e-3 would be taken for a time step"),
        ("case", {"views": {"processor0": SLICE}}, "processor0 would be taken for one of"),
        ("case/7/pictures", {}, "7 would be taken for a time step"),
        ("case/1", {}, "1 would be taken for a time step"),
    ],
)
def test_an_output_that_would_become_part_of_the_case_is_refused(output, keys, named, tmp_path):
    solve(tmp_path / "case", [1, 2])
    with pytest.raises(vizdask.InputError, match=named):
        vizdask.run(campaign(tmp_path, output=output, **keys), force=True)
    assert vizdask.plan(campaign(tmp_path, output="case", views={"z1.01": SLICE}))["renders"]


def test_a_preview_keeps_a_sheet_that_it_did_not_write_or_cannot_draw_again(tmp_path, out):
    solve(tmp_path / "case", [1, 2])
    campaign(tmp_path)
    out.mkdir()
    (out / "preview.png").write_text("mine")
    done = campaigns.vizdask("preview", tmp_path)
    assert (done.returncode, contents(out)) == (2, {"preview.png": b"mine"})
    succeed("preview", tmp_path, "--force")
    earlier = contents(out)
    purge(tmp_path / "case", [2])
    assert f"moved to {out}/set-aside" in succeed("preview", tmp_path)
    assert (len(earlier), len(contents(out)), lost(earlier, out)) == (2, 3, [])


def test_init_moves_the_files_that_it_replaces(tmp_path):
    solve(tmp_path / "case", [1])
    mine = {"vizdask.yaml": b"my campaign", "vizdask.schema.json": b"my schema"}
    for name, data in mine.items():
        (tmp_path / name).write_bytes(data)
    assert f"moved to {tmp_path}/set-aside" in succeed("init", "case", "--force", cwd=tmp_path)
    assert set_aside(tmp_path) == mine


def test_discover_moves_the_profiles_that_it_replaces(slurm, tmp_path):
    (tmp_path / "od_a100.yaml").write_text("account: wings")
    assert f"moved to {tmp_path}/set-aside" in succeed("discover", "--output", tmp_path, "--force")
    assert set_aside(tmp_path) == {"od_a100.yaml": b"account: wings"}


def test_a_step_weighs_as_much_as_the_time_that_it_stands_for(tmp_path, out):
    times = [*range(1, 11), *range(20, 101, 10)]
    foam.write_case(tmp_path / "case", foam.hexes(1), {"p": lambda x, y, z, t: t}, map(str, times))
    variables = {kind: {kind: "p"} for kind in ("mean", "rms", "std", "max")}
    run(campaign(tmp_path, variables=variables, formats="npy"))
    # Those of p = t itself, between 1 and 100.
    exact = {"mean": 50.5, "rms": ((100**3 - 1) / 297) ** 0.5, "std": 99 / 12**0.5, "max": 100}
    for kind, value in exact.items():
        np.testing.assert_allclose(np.load(out / f"mid/{kind}/000000.npy"), value, rtol=0.02)
