import os
import re
import signal

import psutil
import pytest

import vizdask
from tests.support import campaigns, foam
from tests.support.campaigns import (
    is_gone,
    movie_frames,
    probe_log,
    published_files,
    render,
    several,
    succeed,
    write_campaign,
    write_probes,
)
from tests.support.minislurm import wait_for
from vizdask._util.files import stamp

FIELDS = {"p": lambda x, y, z, t: x * t, "T": lambda x, y, z, t: y + t}


@pytest.fixture
def keys(tmp_path):
    """A finished campaign of 40 steps."""
    keys = {
        "case": foam.write_case(tmp_path / "case", foam.hexes(2), FIELDS, map(str, range(40))),
        "variables": {"p": {"range": [0, 50]}, "T": {}},
        "views": {"v": {"slice": {"z": 0.5}}},
        "formats": ["png", "mp4"],
    }
    render(tmp_path, **keys)
    return keys


def to_do(folder, keys, **options):
    plan = vizdask.plan(write_campaign(folder, **keys), **options)
    return {r["variable"]: (r["to_render"], *r["why"]) for r in plan["renders"] if r["why"]}


def rewritten(folder, keys):
    before = {name: stamp(path) for name, path in published_files(folder / "out").items()}
    render(folder, **keys)
    assert to_do(folder, keys) == {}
    return {
        name
        for name, path in published_files(folder / "out").items()
        if stamp(path) != before.get(name)
    }


def test_other_resources_redo_nothing(keys, tmp_path):
    keys["stages"] = {"base": {"memory": "3GB"}}
    keys["variables"]["p"]["stage"] = "heavy"
    assert to_do(tmp_path, keys, partition="od_h200", interface="lo") == {}
    assert "Nothing to do" in succeed("run", tmp_path)


def test_another_colour_map_redoes_one_variable_and_reads_no_field(keys, tmp_path):
    keys["variables"]["T"]["cmap"] = "viridis"
    assert to_do(tmp_path, keys) == {"T": (40, "inputs or settings changed")}
    assert vizdask.plan(tmp_path)["tasks"]["to_run"] == 3
    assert rewritten(tmp_path, keys) == {"v/T.mp4", *(f"v/T/{n:06d}.png" for n in range(40))}


def test_only_missing_and_damaged_files_are_made_again(keys, tmp_path):
    (tmp_path / "out/v/p/000003.png").unlink()
    (tmp_path / "out/v/p/000035.png").write_bytes(b"\x89PNG")
    (tmp_path / "out/v/T.mp4").unlink()
    assert to_do(tmp_path, keys) == {"p": (2, "damaged", "missing"), "T": (0, "missing")}
    assert rewritten(tmp_path, keys) == {"v/p/000003.png", "v/p/000035.png", "v/T.mp4"}


def test_new_steps_are_added_and_a_range_that_grows_redraws_its_variable(keys, tmp_path):
    for name in ("40", "41"):
        foam.write_case(tmp_path / "more", foam.hexes(2), FIELDS, [name])
        (tmp_path / "more" / name).rename(keys["case"] / name)
    changed = rewritten(tmp_path, keys)
    assert {name for name in changed if name.startswith("v/p")} == {
        "v/p/000040.png",
        "v/p/000041.png",
        "v/p.mp4",
    }
    assert "v/T/000000.png" in changed
    assert len(movie_frames(tmp_path / "out/v/p.mp4")) == 42


def test_a_rewritten_step_is_drawn_again(keys, tmp_path):
    foam.write_case(tmp_path / "more", foam.hexes(2), {"p": lambda x, y, z, t: y}, ["5"])
    (tmp_path / "more/5/p").rename(keys["case"] / "5/p")
    assert rewritten(tmp_path, keys) == {"v/p/000005.png", "v/p.mp4"}


def test_fewer_steps_remove_our_surplus_frames_and_nobody_elses(keys, tmp_path):
    theirs = [tmp_path / "out" / name for name in ("notes.txt", "v/p/000099.png", "v/p/000039.png")]
    for path in theirs:
        path.write_text("mine")
    succeed("run", write_campaign(tmp_path, times={"to": 1}, **keys), "--force")
    assert [path.read_text() for path in theirs] == ["mine"] * 3
    assert sorted(path.name for path in (tmp_path / "out/v/T").iterdir()) == [
        "000000.png",
        "000001.png",
    ]
    assert len(movie_frames(tmp_path / "out/v/T.mp4")) == 2


def test_a_command_runs_again_only_for_damage_and_spares_others_files(tmp_path):
    succeed("run", write_probes(tmp_path, several("b", 3)))
    (tmp_path / "out/probe/b1/result.txt").write_text("damaged")
    (tmp_path / "out/probe/b1/notes.txt").write_text("mine")
    succeed("run", tmp_path)
    assert sorted(probe["variable"] for probe in probe_log(tmp_path)) == ["b0", "b1", "b1", "b2"]
    assert {p.read_text() for p in (tmp_path / "out/probe/b1").iterdir()} == {"b1", "mine"}


@pytest.mark.cold_start
def test_a_killed_driver_loses_only_what_was_in_flight(start, tmp_path):
    write_probes(tmp_path, {"quick": {}, "slow": {"until": ["go"]}})
    driver = start()
    wait_for(
        lambda: campaigns.events(tmp_path, "task_done") and len(probe_log(tmp_path, "start")) == 2
    )
    second = campaigns.vizdask("run", tmp_path)
    assert second.returncode == 2
    assert f"process {driver.pid} on" in second.stderr

    descendants = [process.pid for process in psutil.Process(driver.pid).children(recursive=True)]
    driver.send_signal(signal.SIGKILL)
    wait_for(lambda: all(map(is_gone, descendants)), what="its processes to end")
    assert not (tmp_path / "out/.vizdask/keys").exists()
    (tmp_path / "go").touch()
    succeed("run", tmp_path)
    assert sorted(probe["variable"] for probe in probe_log(tmp_path, "start")) == [
        "quick",
        "slow",
        "slow",
    ]
    assert sorted(published_files(tmp_path / "out")) == [
        "probe/quick/result.txt",
        "probe/slow/result.txt",
    ]


@pytest.mark.cold_start
def test_a_detached_run_has_its_own_session_and_can_be_cancelled(tmp_path):
    text = succeed("run", write_probes(tmp_path, {"slow": {"until": ["go"]}}), "--detach")
    pid = int(re.search(r"process (\d+)", text)[1])
    try:
        assert os.getsid(pid) == pid
        wait_for(lambda: probe_log(tmp_path, "start"))
        assert "has stopped" in succeed("cancel", cwd=tmp_path)
        wait_for(lambda: is_gone(pid))
    finally:
        (tmp_path / "go").touch()
    assert "Interrupted" in (tmp_path / "out/.vizdask/logs/run.log").read_text()
    assert not published_files(tmp_path / "out")


def test_moving_the_whole_project_redoes_nothing(keys, tmp_path):
    moved = tmp_path / "moved"
    moved.mkdir()
    for name in ("case", "out"):
        (tmp_path / name).rename(moved / name)
    assert to_do(moved, keys | {"case": "case"}) == {}


def test_a_failed_rerun_leaves_no_old_frame_among_the_new(keys, tmp_path):
    keys["variables"]["p"]["cmap"] = "viridis"
    (keys["case"] / "5/p").write_text("FoamFile")
    done = campaigns.vizdask("run", write_campaign(tmp_path, **keys))
    assert (done.returncode, len(list((tmp_path / "out/v/p").iterdir()))) == (1, 39)
    assert "The movie that is there is from an earlier run" in done.stdout


def test_a_command_runs_again_when_its_field_is_rewritten(tmp_path):
    case = foam.write_case(tmp_path / "case", foam.hexes(1), FIELDS)
    keys = {"case": case, "variables": ["p", "T"], "views": {"v": {"command": "true"}}}
    succeed("run", write_campaign(tmp_path, **keys))
    (case / "1/p").touch()
    assert to_do(tmp_path, keys) == {"p": (0, "inputs or settings changed")}
