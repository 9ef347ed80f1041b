from pathlib import Path

from hypothesis import assume, given, settings
from hypothesis import strategies as st

from vizdask.clusters.hardware.barricade import WORKER_BYTES, Node, divide, workers_that_fit
from vizdask.clusters.hardware.partition import NodeFacts, SiteFacts, resolve
from vizdask.config.profiles.profile import Profile, ProfileFile
from vizdask.config.units import GB, MB
from vizdask.config.yamlfile import Document

NODES = st.builds(
    Node, st.integers(1, 192), st.integers(1, 2), st.integers(4 * GB, 4000 * GB), st.integers(0, 8)
)


def most_memory_within(cpus, jobs):
    """The worst mix of any number of these (cpus, memory) jobs: an unbounded knapsack."""
    best = [0] * (cpus + 1)
    for used in range(1, cpus + 1):
        best[used] = max([best[used - 1], *(best[used - c] + m for c, m in jobs if c <= used)])
    return best[cpus]


def every_request(node, sizes):
    for size in sizes:
        if fit := workers_that_fit(node, size):
            barricade = divide(node, fit)
            assert barricade.limit_bytes >= size
            yield from ((barricade, barricade.request(n)) for n in range(1, fit + 1))


@settings(max_examples=300)
@given(NODES, st.lists(st.floats(0.003, 0.9), min_size=1, max_size=3))
def test_no_mix_of_derived_requests_overcommits_a_node(node, parts):
    requests = list(every_request(node, [int(part * node.usable_bytes) for part in parts]))
    jobs = {(r.cpus, r.workers * (b.limit_bytes + WORKER_BYTES)) for b, r in requests}
    assert most_memory_within(node.cpus, jobs) <= node.usable_bytes
    for barricade, request in requests:
        assert request.cpus % node.threads_per_core == 0
        assert request.workers * barricade.cpus_per_worker <= request.cpus <= node.cpus
        assert request.memory_mib * MB <= node.usable_bytes
        assert request.gpus == min(request.workers, node.gpus)


@given(
    st.lists(st.tuples(st.integers(1, 64), st.integers(16, 1000)), min_size=1, max_size=3),
    st.booleans(),
    st.integers(1, 300),
)
def test_nor_any_node_that_differs_from_its_profile(shapes, assumed, size_gb):
    profile = Profile.model_validate({"node": {"cpus": 48, "memory": "512GB", "assumed": assumed}})
    nodes = [NodeFacts("n", cpus, 1, memory * GB, 0) for cpus, memory in shapes]
    node = resolve(ProfileFile("p", profile, Document(Path("p"))), SiteFacts(nodes)).node
    jobs = {(r.cpus, r.workers * b.share_bytes) for b, r in every_request(node, [size_gb * GB])}
    assume(jobs)
    for real in nodes:
        assert max(cpus for cpus, _ in jobs) <= real.cpus
        assert most_memory_within(real.cpus, jobs) <= real.memory_bytes
