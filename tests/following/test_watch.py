"""Which steps a watch takes for whole, and what a look costs."""

import math
import os
import shutil
from pathlib import Path

import pytest

from tests.store.projects import solve
from tests.support.minislurm import wait_for
from tests.support.solver import HEADER, Solver
from vizdask.planning.following.watch import CaseWatch
from vizdask.planning.following.windows import has_ended
from vizdask.sources.openfoam.control import end_time


def whole(watch):
    watch.look()
    return [step.name for step in watch.steps]


@pytest.fixture
def solver(tmp_path):
    return Solver(solve(tmp_path / "solution", range(1, 7)), tmp_path / "case", keeps=3)


def test_a_step_counts_only_once_every_file_of_every_rank_is_whole(solver):
    watch = CaseWatch(solver.case, ())
    assert whole(watch) == [] and "no such file or folder" in str(watch.source)
    solver.set_up(end=6).write(1, 2)
    wait_for(lambda: whole(watch) == ["1", "2"])
    for step in (3, 4):
        for _ in solver.writing(step):
            assert str(step) not in whole(watch)
        assert whole(watch)[-1] == str(step)
    assert (whole(watch), watch.end_time) == (["2", "3", "4"], 6)


def test_a_step_that_is_written_again_is_reported_once_all_its_fields_are_new(solver, tmp_path):
    solver.set_up(end=6).write(1, 2, 3)
    for file in solver.case.glob("processor*/[123]/*"):
        os.utime(file, (0, file.stat().st_mtime - 3600))
    watch = CaseWatch(solver.case, ())
    assert whole(watch) == ["1", "2", "3"]
    again = Solver(solve(tmp_path / "other", [2], level=1), solver.case)
    assert {watch.look() for _ in again.writing(2)} <= {None, math.inf}
    assert watch.look() == 2


def test_a_damaged_step_holds_up_the_later_ones_only_for_a_moment(solver):
    solver.set_up(end=6).write(1)
    watch = CaseWatch(solver.case, ())
    wait_for(lambda: whole(watch) == ["1"])
    next(solver.writing(2))
    solver.write(3)
    wait_for(lambda: whole(watch) == ["1", "2", "3"])


def files_asked_after(watch, monkeypatch):
    calls = []

    def counted(real):
        return lambda *arguments, **options: calls.append(1) or real(*arguments, **options)

    with monkeypatch.context() as patch:
        for name in ("stat", "scandir"):
            patch.setattr(os, name, counted(getattr(os, name)))
        assert watch.look() is None
    return len(calls)


def settled_watch(case, steps):
    watch = CaseWatch(case, ())
    wait_for(lambda: len(whole(watch)) == steps and watch._list_at == math.inf)
    for _ in range(steps // 8):  # until each step has had its turn
        watch.look()
    watch._turn = 0
    return watch


def test_a_look_asks_after_as_many_files_at_300_steps_as_at_30(solver, monkeypatch):
    solver.set_up(end=999).write(1)
    counts = []
    for first, last in ((2, 30), (31, 300)):
        for rank in solver.ranks:
            for step in range(first, last + 1):
                shutil.copytree(solver.case / rank / "1", solver.case / rank / str(step))
        counts.append(files_asked_after(settled_watch(solver.case, last), monkeypatch))
    assert counts[0] == counts[1] > 0


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("endTime 0.5; functions { a { endTime 9; } #includeFunc Q }", 0.5),
        ("functions { #includeFunc mag(U)\n#includeFunc a(b = (1 (2)), c=$d) } endTime 4;", 4),
        ("#includeFunc probes\n(\n points=((0 0 1)),\n fields=(p U)\n)\nendTime 5;", 5),
        ("endTime 5; functions { #includeFunc probes(fields=(p U) }", None),
        ("last 3e2; endTime $last;", 300),
        ("endTime 1; endTime 2; // endTime 3;", 2),
        ('endTime 1; #include "more"', 7),
        ("endTime #eval{ 2 * 3 };", None),
        ('endTime 1; #include "absent"', None),
        ("stopAt endTime; endT", None),
    ],
)
def test_the_end_time_is_known_only_where_it_is_certain(text, expected, tmp_path):
    (tmp_path / "system").mkdir()
    (tmp_path / "system/more").write_text("endTime 7;")
    (tmp_path / "system/controlDict").write_text(HEADER + text)
    assert end_time(tmp_path) == expected


@pytest.mark.parametrize(
    ("log", "words", "age_s", "expected"),
    [
        ("log.simpleFoam", "SIMPLE solution converged in 3 iterations", 0, 3),
        ("slurm-71.out", "PIMPLE solution converged in 3 iterations", -9999, 3),
        ("log.simpleFoam", "SIMPLE solution converged in 3 iterations", 9999, 6),
        ("log.simpleFoam", "SIMPLE solution converged in 2 iterations", 0, 6),  # it went on
        ("log.simpleFoam", "SIMPLE solution converged in 4 iterations", 0, 6),
        ("log.pimpleFoam", "PIMPLE: converged in 3 iterations", 0, 6),
    ],
)
def test_a_solver_ends_where_its_own_log_says_that_it_converged(
    log, words, age_s, expected, solver
):
    solver.set_up(end=6).write(1, 2, 3)
    (log := solver.case / log).write_text(f"\n{words}\n\n" + "forces output:\n" * 999)
    os.utime(log, (0, log.stat().st_mtime - age_s))
    watch = CaseWatch(solver.case, ())
    watch.look()
    assert watch.end_time == expected


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("log.simpleFoam", "Time = 4\n", 6),
        ("log.simpleFoam.2", "Time = 4s\n", 6),
        ("system/fvSolution", "// tighter", 6),
        ("log.reconstructPar", "Time = 3\n", 3),
    ],
)
def test_a_solver_that_goes_on_after_converging_has_not_ended(name, text, expected, solver):
    solver.set_up(end=6).write(1, 2, 3)
    (solver.case / "log.simpleFoam").write_text("SIMPLE solution converged in 3 iterations\n")
    (solver.case / "log.gone").symlink_to("nowhere")
    for path in [solver.case / name, *(solver.case / f"log.{n}" for n in range(20))]:
        with path.open("a") as file:
            file.write(text * (path.name == Path(name).name))
        os.utime(path, (0, path.stat().st_mtime + 5))
    watch = CaseWatch(solver.case, ())
    watch.look()
    assert watch.end_time == expected


@pytest.mark.parametrize(
    ("times", "end", "silent_s", "expected"),
    [
        ([0.1, 0.2, 0.30000000000000004], 0.3, 0, True),
        ([0, 0.166667, 0.333333], 1 / 3, 0, True),
        ([0.3, 0.6, 0.9], 1, 0, False),  # a last step may yet be written at the end
        ([0.3, 0.6, 0.9], 1, 31, True),
        ([0.3, 0.6, 0.9], 1.2, 9999, False),
        ([0, 96], 100, 9999, False),  # as a purge leaves it
        ([1, 2, 3], None, 9999, False),
    ],
)
def test_the_solver_has_ended_at_its_last_write_time(times, end, silent_s, expected):
    assert has_ended(times, end, silent_s, interval=10) == expected
