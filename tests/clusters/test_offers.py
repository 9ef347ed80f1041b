"""Which jobs offer their resources to Dask, and how many tasks it is given."""

from hypothesis import given
from hypothesis import strategies as st

from tests.support.queue import shipped_pools
from vizdask.clusters.scaling.jobs import Job, WorkerDemand
from vizdask.clusters.scaling.offers import make_offers
from vizdask.clusters.scaling.scaler import Demand

POOLS = shipped_pools("od_b6000")


def job(name, stage="base", busy=0, **facts):
    pool = POOLS[stage][0]
    workers = {f"{name}{index}": index for index in range(pool.barricade.workers)}
    taken = set(list(workers)[:busy])
    return Job(name, pool, len(workers), 0, 0, node=name, workers=workers, busy=taken, **facts)


def want(stage, ready, seconds=0, avoid=""):
    return WorkerDemand(Demand(POOLS[stage], ready, ready, ready, avoid), seconds=seconds)


def test_the_fullest_job_is_filled_so_that_an_idle_one_can_go():
    idle, busy = job("a"), job("b", busy=1)
    (opening,), offering = make_offers([want("base", 2)], [0], [idle, busy], 0)
    assert (opening.slots, opening.memory, opening.workers, offering) == (2, 230, None, {busy})


def test_a_job_that_drains_or_is_near_its_end_offers_nothing():
    jobs = [job("a", busy=1, draining=True), job("b", has_worked=True, ends_at=100), job("c")]
    (opening,), offering = make_offers([want("base", 9, seconds=90)], [0], jobs, 0)
    assert (opening.slots, opening.workers, offering) == (3, None, {jobs[2]})


def test_workers_are_named_only_to_keep_a_retry_off_a_node_that_serves_others():
    jobs = [job("a"), job("b")]
    wants = [want("base", 1, avoid="a"), want("base", 4)]
    (retry, usual), offering = make_offers(wants, [0, 0], jobs, 0)
    assert (retry.workers, usual.workers, offering) == (["b0", "b1", "b2"], None, set(jobs))


@given(
    st.lists(st.tuples(st.sampled_from(["base", "heavy"]), st.integers(0, 3)), max_size=6),
    st.integers(0, 20),
    st.integers(0, 20),
)
def test_dask_gets_one_task_for_each_free_worker_of_its_stage(shapes, base, heavy):
    jobs = [job(f"n{number}-", stage, busy) for number, (stage, busy) in enumerate(shapes)]
    ready = {"heavy": heavy, "base": base}
    openings, offering = make_offers([want(*pair) for pair in ready.items()], [0, 0], jobs, 0)
    for stage, opening in zip(ready, openings, strict=True):
        free = sum(each.size - len(each.busy) for each in jobs if each.pool.stage == stage)
        assert opening.slots == min(free, ready[stage])
        assert offering.issuperset(opening.jobs)
