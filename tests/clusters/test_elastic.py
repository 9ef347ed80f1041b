"""`vizdask.cluster()`, as a program or a notebook uses it."""

import contextlib
import ctypes
import functools
import os
import subprocess
import sys
import threading
import time
from pathlib import Path
from types import SimpleNamespace as Stub

import pytest
from distributed import Client, get_worker, wait

import vizdask
from tests.support.campaigns import EXAMPLES, write_yaml
from tests.support.minislurm import wait_for
from tests.support.queue import shipped_pools
from vizdask.clusters.dask.elastic import ElasticCluster


@pytest.mark.parametrize("arguments", [[], ["od_b6000", "230", "350"]])
def test_the_example_mixes_stages_and_ends_with_no_job(arguments, request):
    slurm = request.getfixturevalue("slurm") if arguments else None
    done = subprocess.run(
        [sys.executable, EXAMPLES / "any_dask_work.py", *arguments], text=True, capture_output=True
    )
    assert done.returncode == 0, done.stderr
    assert [line for line in done.stderr.splitlines() if "Slurm tracks no memory" not in line] == []
    assert "St = 0.212 (1 - 21 / Re), fitted by a heavy worker\nNo job is left.\n" in done.stdout
    left = list(Path(os.environ["XDG_CACHE_HOME"], "vizdask").rglob("*.*"))
    assert [path.match("logs/job-*.log") for path in left] == [True, True] * bool(slurm)
    assert not slurm or "Re 150 ran on GPU" in "".join(path.read_text() for path in left)


def test_jobs_follow_the_programs_bounds_and_its_tasks_resources(slurm, caplog):
    def slot():
        names = "VIZDASK_GPU", "CUDA_VISIBLE_DEVICES", "OMP_NUM_THREADS"
        return [os.environ[name] for name in names]

    def cpus():
        return sorted(slurm("squeue", "-ho%C", "-tR,PD").split())

    with vizdask.cluster("od_b6000", interface="lo") as cluster, Client(cluster) as client:
        cluster.scale(2)  # workers, which take a whole job of three
        client.wait_for_workers(3, timeout=120)
        seats = sorted(client.run(slot).values())
        assert (seats, cpus()) == ([["0", "0", "16"], ["0", "0", "16"], ["1", "1", "16"]], ["96"])
        impossible = client.submit(abs, 1, resources={"MEM": 9000})
        parts = client.map(abs, range(-9, 0), resources={"MEM": 230, "GPU": 1})

        # The one job holds the results, and yet must make way for a larger one.
        def total(values):
            return sum(values), get_worker().state.total_resources["MEM"]

        assert client.submit(total, parts, resources={"MEM": 350}).result(120) == (45, 350)
        del parts
        cluster.adapt(minimum_jobs=0, maximum_jobs=4, interval="100ms", wait_count=2)
        wait_for(lambda: not cpus(), what="the idle job to go")
        assert not impossible.done()
        assert "resources={'MEM': 9000} wait: no node of od_b6000 has as much" in caplog.text
    assert not slurm.jobs()


def test_a_task_that_outgrows_its_share_fails_alone_and_once(tmp_path):
    profile = {"scheduler": "local", "node": {"cpus": 2, "memory": "1GB"}, "reserve": "0%"}
    write_yaml(tmp_path / "two.yaml", profile)

    def grow(how):
        with (tmp_path / how).open("a") as file:
            file.write("once")
        code = "held = b'x' * 2**29; import time; time.sleep(200)"  # it holds the GIL as it grows
        return exec(code) if how == "itself" else subprocess.call([sys.executable, "-c", code])

    def neighbour(number):
        time.sleep(0.1)
        return number

    with (
        vizdask.cluster("two", memory="300MB", profiles=tmp_path) as cluster,
        Client(cluster) as client,
    ):
        neighbours = client.map(neighbour, range(8), resources={"MEM": 0.1})
        greedy = client.map(grow, ["itself", "its child"], priority=1)
        for future in greedy:
            with pytest.raises(MemoryError, match=r"grow-.* outgrew its share of 307 MB.*'MEM'"):
                future.result(120)
        assert client.gather(neighbours) == list(range(8))
    assert [(tmp_path / how).read_text() for how in ("itself", "its child")] == ["once"] * 2


@contextlib.contextmanager
def cluster_of_two(tmp_path):
    profile = {"scheduler": "local", "node": {"cpus": 2, "memory": "1GB"}, "reserve": "0%"}
    write_yaml(tmp_path / "two.yaml", profile)
    with (
        vizdask.cluster("two", memory="300MB", profiles=tmp_path) as cluster,
        Client(cluster) as client,
    ):
        cluster.scale(2)
        client.wait_for_workers(2, timeout=120)
        yield cluster, client


def test_idle_jobs_keep_their_actors_and_a_large_task_gets_inputs_from_a_full_node(tmp_path, capfd):
    with cluster_of_two(tmp_path) as (cluster, client):
        start = functools.partial(client.submit, list, [1], actor=True, pure=False)
        actors = [start(workers=worker).result(60) for worker in client.nthreads()]
        cluster.adapt(wait_count=0)
        time.sleep(1.5)  # three decisions
        assert len(cluster.jobs) == 2
        assert [actor.count(1).result(60) for actor in actors] == [1, 1]
        del actors

        # Both jobs must make way for the whole node, and so the input is lost with the second.
        small = client.submit(abs, -3)
        assert client.submit(pow, small, 2, resources={"MEM": 0.7}).result(60) == 9
    assert "Traceback" not in capfd.readouterr().err


@pytest.fixture
def two_jobs(tmp_path, monkeypatch):
    monkeypatch.setattr("vizdask.clusters.dask.retiring._PATIENCE_S", 0.5)
    with cluster_of_two(tmp_path) as both:
        yield both


def test_a_result_that_cannot_be_moved_does_not_stop_the_scaling(two_jobs):
    cluster, client = two_jobs
    start = functools.partial(client.submit, threading.Lock, pure=False)
    locks = [start(workers=worker) for worker in client.nthreads()]  # they cannot be pickled
    wait(locks, timeout=60)
    cluster.scale(1)
    wait_for(lambda: len(cluster.jobs) == 1, what="a job to go")


def test_scattered_data_waits_for_workers_that_do_not_answer(two_jobs):
    cluster, client = two_jobs
    workers = list(client.nthreads())
    data = [client.scatter(worker, workers=worker) for worker in workers]

    def hold_the_gil_soon(dask_worker):
        dask_worker.loop.call_later(0.1, ctypes.PyDLL(None).sleep, 5)

    client.run(hold_the_gil_soon)
    time.sleep(0.2)
    cluster.scale(1)
    wait_for(lambda: len(cluster.jobs) == len(client.nthreads()) == 1, what="a job to go")
    assert client.gather(data) == workers


@pytest.mark.parametrize(
    ("bounds", "workers"),
    [
        ({"minimum_cores": 49, "maximum_cores": 111}, (6, 6)),
        ({"minimum_memory": "700GB", "maximum_memory": "2TB"}, (3, 9)),
        ({"maximum": 30, "maximum_cores": 15}, (0, 0)),
    ],
)
def test_adapt_takes_cores_and_memory_as_dasks_does(bounds, workers):
    """A job has three workers, each of 16 threads and 243 GB."""
    cluster = Stub(_pools=shipped_pools("od_b6000")["base"], _bound=lambda bounds: None)
    cluster._jobs_for = functools.partial(ElasticCluster._jobs_for, cluster)
    adaptive = ElasticCluster.adapt(cluster, **bounds)
    assert (adaptive.minimum, adaptive.maximum) == workers


def test_the_widget_of_a_notebook_scales_and_adapts():
    with vizdask.cluster("local") as cluster:
        status, controls = cluster._widget().children[1].children
        (workers, scale), (_, maximum, adapt) = (row.children for row in controls.children)
        workers.value = maximum.value = 1
        scale.click()
        wait_for(lambda: "Manual<br>Workers: 1 / 1" in status.value)
        adapt.click()
        wait_for(lambda: "Adaptive" in status.value)
        assert cluster.dashboard_link in cluster._repr_html_()
        cluster.scale(jobs=0)
        wait_for(lambda: not cluster.jobs)
        with pytest.raises(vizdask.InputError, match="from 3 to 2 jobs"):
            cluster.adapt(minimum_jobs=3, maximum_jobs=2)


def test_a_client_can_shut_the_cluster_down():
    with vizdask.cluster("local") as cluster:
        Client(cluster).shutdown()
        assert cluster.status.name == "closed"
        assert not list(Path(os.environ["XDG_CACHE_HOME"], "vizdask").iterdir())


def test_futures_fail_when_no_job_is_accepted(slurm, tmp_path, caplog):
    write_yaml(
        tmp_path / "cpu.yaml",
        {"node": {"cpus": 8, "memory": "8GB"}, "directives": "--constraint=no"},
    )
    with (
        vizdask.cluster("cpu", profiles=tmp_path, interface="lo") as cluster,
        Client(cluster) as client,
    ):
        future = client.submit(abs, 1)
        with pytest.raises(Exception, match="cancelled"):
            future.result(timeout=60)
    assert "Invalid feature specification" in caplog.text
