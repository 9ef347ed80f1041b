from hypothesis import example, given
from hypothesis import strategies as st

from tests.support.queue import shipped_pools, simulate
from vizdask.clusters.scaling.scaler import Bounds, Demand, JobView, decide

POOLS = shipped_pools("od_h200", "od_b6000")
CEILINGS = {"od_h200": 2, "od_b6000": 2}
H200_BASE = POOLS["base"][0]


def demands(base=0, heavy=0, running=0):
    return [
        Demand(POOLS["heavy"], heavy, heavy, heavy),
        Demand(POOLS["base"], base, base, base + running),
    ]


def base_job(name="a", busy=0, pended_s=None, idle_s=0):
    return JobView(name, H200_BASE, 8, busy, frozenset([1]), pended_s, idle_s)


def submitted(decision):
    return [(s.pool.partition.name, s.pool.stage, s.workers) for s in decision.submit]


def test_only_the_pool_with_tasks_grows_and_it_grows_at_once():
    assert submitted(decide(demands(heavy=8), [], CEILINGS)) == [("od_h200", "heavy", 4)] * 2


def test_overflow_goes_to_the_next_partition_and_a_remainder_gets_a_smaller_job():
    sizes = [(name, workers) for name, _, workers in submitted(decide(demands(20), [], CEILINGS))]
    assert sizes == [("od_h200", 8), ("od_h200", 8), ("od_b6000", 3), ("od_b6000", 1)]


def test_a_pending_job_is_counted_on_until_it_has_pended_too_long():
    patient = decide(demands(3), [base_job(pended_s=299)], CEILINGS)
    assert (patient.submit, patient.release) == ([], {})
    impatient = decide(demands(3), [base_job(pended_s=301)], CEILINGS)
    assert (submitted(impatient), impatient.release) == ([("od_b6000", "base", 3)], {})


def test_a_job_with_one_busy_worker_stays_and_an_idle_one_goes():
    decision = decide(demands(running=1), [base_job("a", busy=1), base_job("b")], CEILINGS)
    assert list(decision.release) == ["b"]


def test_an_idle_job_lingers_for_coming_tasks_unless_another_stage_waits():
    ceilings = {"od_h200": 1, "od_b6000": 0}
    assert not decide(demands(running=5), [base_job()], ceilings).release
    assert decide(demands(running=5), [base_job(idle_s=31)], ceilings).release
    assert "makes way" in decide(demands(heavy=1, running=5), [base_job()], ceilings).release["a"]


def test_a_lowered_ceiling_drains_busy_jobs_and_releases_idle_ones():
    jobs = [base_job("a", busy=8), base_job("b", busy=2), base_job("c")]
    decision = decide(demands(50, running=10), jobs, {"od_h200": 1, "od_b6000": 0})
    assert (decision.drain, list(decision.release), decision.submit) == ({"b"}, ["c"], [])


def test_a_cluster_keeps_its_least_jobs_without_tasks_and_never_passes_its_most():
    two = Bounds(2, 2, POOLS["base"])
    made_up = decide(demands(), [base_job(idle_s=999)], CEILINGS, bounds=two)
    assert (submitted(made_up), made_up.release) == ([("od_h200", "base", 8)], {})
    assert len(decide(demands(500), [], CEILINGS, bounds=two).submit) == 2
    jobs, one = [base_job("a"), base_job("b", busy=1)], Bounds(1, 1, POOLS["base"])
    assert list(decide(demands(running=1), jobs, CEILINGS, bounds=one).release) == ["a"]


@given(
    st.integers(0, 200),
    st.integers(0, 60),
    st.integers(1, 9),
    st.integers(0, 9),
    st.integers(0, 900),
)
@example(0, 22, 4, 3, 379)  # a job that was counted on runs out of patience
def test_any_campaign_ends_within_its_ceilings_and_without_oscillating(
    base, heavy, first, second, wait
):
    ceilings = {"od_h200": first, "od_b6000": second}
    outcome = simulate(
        {"base": base, "heavy": heavy}, ceilings, lambda _, dice: dice.uniform(0, wait)
    )
    assert outcome.done == base + heavy
    assert all(most <= ceilings[name] for name, most in outcome.most_nodes.items())
    assert outcome.reversals == 0


def test_so_does_one_of_500_nodes_and_100_000_tasks():
    ceilings = {"od_h200": 300, "od_b6000": 200}
    outcome = simulate(
        {"base": 75_000, "heavy": 25_000}, ceilings, lambda _, dice: dice.uniform(5, 400)
    )
    assert (outcome.done, outcome.most_nodes, outcome.reversals) == (100_000, ceilings, 0)
