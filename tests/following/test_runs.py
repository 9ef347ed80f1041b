"""Whole runs beside a solver, and runs with a deadline or a budget."""

import json
import time
from datetime import datetime

import pytest

from tests.following.test_frames import assert_as_unpurged
from tests.store.projects import CUT, solve
from tests.support.campaigns import (
    events,
    succeed,
    vizdask,
    write_campaign,
    write_probes,
    write_yaml,
)
from tests.support.minislurm import wait_for
from tests.support.solver import Solver
from vizdask.errors import InputError
from vizdask.execution.limits import parse_deadline

KEYS = {"case": "case", "variables": ["p", "U"], "views": CUT, "formats": ["png", "mp4"]}


def write_and_wait(solver, step):
    for _ in solver.writing(step):
        time.sleep(0.05)
    frame = solver.case.parent / f"out/cut/U/{step - 1:06d}.png"
    wait_for(frame.exists, seconds=200, what=frame)


def test_a_driver_that_is_killed_and_started_again_gives_every_step(start, tmp_path):
    solver = Solver(solve(tmp_path / "solution", range(1, 10)), tmp_path / "case", keeps=3)
    write_campaign(tmp_path, **KEYS)
    run = start("--follow")
    wait_for(lambda: events(tmp_path, "dashboard"))
    solver.set_up(end=9)
    for step in range(1, 5):
        write_and_wait(solver, step)
    wait_for(lambda: 4 in [t for event in events(tmp_path, "extracted") for t in event["times"]])
    status = json.loads(succeed("status", tmp_path, "--json"))
    assert status["following"] == "Following the solver until t = 9. It has reached t = 4."
    assert (status["extracted"], status["frames"]["total"]) == ([1, 2, 3, 4], 8)
    succeed("report", tmp_path / "out")
    assert status["following"] in (tmp_path / "out/index.html").read_text()
    run.kill()
    run.wait()
    solver.write(5, 6)
    run = start("--follow")
    for step in range(7, 10):
        wait_for((tmp_path / f"out/cut/U/{step - 2:06d}.png").exists, seconds=200)
        write_and_wait(solver, step)
    assert run.wait(200) == 0
    assert_as_unpurged(tmp_path, solver.solution, **KEYS)
    assert "<b>18 of 18</b>frames" in (tmp_path / "out/index.html").read_text()
    record = json.loads((tmp_path / "out/run.json").read_text())
    assert (record["state"], record["unfinished"], record["plan"]["frames"]["total"]) == (
        "done",
        [],
        18,
    )


def test_one_small_job_stands_by_and_is_renewed_before_its_walltime(slurm, start, tmp_path):
    solver = Solver(solve(tmp_path / "solution", range(1, 5)), tmp_path / "case", keeps=2)
    profile = {"node": {"cpus": 4, "memory": "4GB"}, "walltime": "00:01:00", "max_nodes": 2}
    write_yaml(tmp_path / "cpu.yaml", profile)
    write_campaign(tmp_path, **KEYS)
    solver.set_up(end=9)
    run = start("--follow", "--partition=cpu", "--profiles", tmp_path)
    wait_for(lambda: events(tmp_path, "job_started"), seconds=100)
    write_and_wait(solver, 1)

    def renewals():
        return [e for e in events(tmp_path, "job_released") if "renewed" in e["reason"]]

    renewed = wait_for(renewals, seconds=100)[0]
    standing = [e for e in events(tmp_path, "job_submitted") if "stands by" in e["reason"]]
    assert [job["workers"] for job in standing[:2]] == [1, 1]
    began = {event["job"]: event["time"] for event in events(tmp_path, "job_started")}
    assert began[standing[1]["job"]] < renewed["time"]  # so there was never no job
    for step in (2, 3, 4):
        write_and_wait(solver, step)
    control = solver.case / "system/controlDict"
    control.write_text(control.read_text().replace("9", "4"))
    assert run.wait(200) == 0
    assert not slurm.jobs()
    assert_as_unpurged(tmp_path, solver.solution, **KEYS)


def test_a_run_with_no_new_step_ends_when_it_has_been_idle(tmp_path):
    solve(tmp_path / "case", [1, 2])
    text = succeed("run", write_campaign(tmp_path, **KEYS), "--follow", "--idle", "1s")
    assert "Following the solver with no known end. It has reached t = 2." in text
    assert (tmp_path / "out/cut/p.mp4").exists()


@pytest.mark.parametrize(
    ("option", "words"),
    [("--deadline=2s", "It is the deadline"), ("--max-core-hours=0.001", "The budget of 0.001")],
)
def test_a_limit_stops_the_run_and_says_what_is_left(option, words, tmp_path):
    done = vizdask("run", write_probes(tmp_path, {"slow": {"seconds": 600}}), option)
    assert done.returncode == 1
    assert f"Stopped: {words}" in done.stdout
    assert "Left to do: 1 task, of probe/slow." in done.stdout


def test_a_deadline_is_the_next_such_time():
    now = datetime(2030, 1, 31, 22, 0)
    for text, expected in {
        "07:00": datetime(2030, 2, 1, 7),
        "22:30": datetime(2030, 1, 31, 22, 30),
        "8h": datetime(2030, 2, 1, 6),
        "2030-02-03T09:00": datetime(2030, 2, 3, 9),
    }.items():
        assert parse_deadline(text, now) == expected.timestamp()
    for text in ("25:00", "7", "soon", "2029-01-01T00:00"):
        with pytest.raises(InputError, match="--deadline"):
            parse_deadline(text, now)
