"""The job that stands by for a solver's steps."""

from dataclasses import replace

from tests.clusters.test_offers import POOLS, job, want
from vizdask.clusters.scaling.scaler import Bounds, Demand, JobView, decide
from vizdask.clusters.scaling.standby import Standby, review
from vizdask.planning.following.watch import silence_allowed_s

STANDBY = Standby(want("base", 0), spare_s=60, may_overlap=True)
NEEDED = Bounds(standby=POOLS["base"])


def standing(name, started_at):
    return job(name, is_standby=True, started_at=started_at, ends_at=started_at + 1000)


def view(name, busy=0, **facts):
    return JobView(name, POOLS["base"][0], 1, busy, frozenset([0]), None, 999, **facts)


def test_it_goes_only_once_its_successor_has_a_worker():
    old, new = standing("old", 0), standing("new", 600)
    assert review(STANDBY, [old], 400) == ({}, False)
    assert review(STANDBY, [old], 600) == ({}, True)
    assert review(STANDBY, [old, replace(new, workers={}, started_at=None)], 610) == ({}, False)
    assert list(review(STANDBY, [old, new], 610)[0]) == [old]


def test_without_room_for_two_it_goes_first_and_late():
    alone, old = replace(STANDBY, may_overlap=False), standing("old", 0)
    assert review(alone, [old], 800) == ({}, False)
    assert review(alone, [old], 900) == ({old: "it is renewed before its walltime"}, True)


def test_it_is_given_back_after_many_silent_intervals():
    assert [silence_allowed_s(each) for each in (600, 1, None)] == [6000, 30, 3600]
    assert list(review(None, [standing("a", 0), job("b")], 1)[0].values()) == [
        "the solver has fallen silent"
    ]


def test_it_takes_no_task_that_would_outlast_the_solvers_interval():
    own = replace(standing("a", 0), spare_s=60)
    long = want("base", 1, seconds=90)
    assert own.serves(want("base", 1, seconds=5), 0)
    assert (own.serves(long, 0), own.serves(replace(long, is_urgent=True), 0)) == (False, True)


def test_drawing_makes_way_for_its_successor_within_the_ceiling():
    demand, ceiling = [Demand(POOLS["base"], 9, 9, 9)], {"od_b6000": 2}
    old = view("old", is_standby=True)
    full = decide(demand, [old, view("drawing", busy=1)], ceiling, bounds=NEEDED)
    assert (full.drain, full.submit, full.release) == ({"drawing"}, [], {})
    (successor,) = decide(demand, [old], ceiling, bounds=NEEDED).submit
    assert (successor.is_standby, successor.workers) == (True, 1)


def test_no_job_is_submitted_for_what_it_may_yet_do_alone():
    old, ceiling = [view("old", is_standby=True)], {"od_b6000": 2}
    patient = Demand(POOLS["base"], 9, 9, 9, is_patient=True)
    assert decide([patient], old, ceiling).submit == []
    assert len(decide([replace(patient, is_patient=False)], old, ceiling).submit) == 1
    assert decide([], old, ceiling).release == {}
