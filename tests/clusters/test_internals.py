"""What `clusters/dask/internals.py` takes for granted of Dask, on Dask itself.

Where a test first shows Dask's own behaviour, its failure means that the part can be deleted.
`JobQueue` is tried by every test on Slurm, and `HostedCluster` by `test_elastic.py`.
"""

import asyncio
import contextlib
import functools
import logging
import os
import subprocess
import sys
import tomllib
from importlib.metadata import version
from types import SimpleNamespace
from unittest import mock

import psutil
import pytest
from distributed import Client, Event, Scheduler, Worker, WorkerPlugin
from packaging.requirements import Requirement
from tornado import httpclient, web

from tests.support.campaigns import ROOT
from vizdask.clusters.dask import internals

HERE = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


def on_a_cluster(test):
    async def run():
        async with (
            Scheduler(port=0, dashboard=False, **HERE) as scheduler,
            Worker(scheduler.address, nthreads=1, resources={"MEM": 2}, **HERE) as worker,
            Client(scheduler.address, asynchronous=True) as client,
        ):
            await test(scheduler, worker, client)

    return lambda: asyncio.run(asyncio.wait_for(run(), 120))


async def state_of(scheduler, future, *states):
    while getattr(scheduler.tasks.get(future.key), "state", None) not in states:
        await asyncio.sleep(0.01)
    return scheduler.tasks[future.key].state


def test_dask_is_bounded_to_what_is_tested():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    bounds = {each.name: each.specifier for each in map(Requirement, listed)}
    for name in ("dask", "distributed", "dask-jobqueue"):
        assert version(name) in bounds[name]
        assert "9999" not in bounds[name]


def test_importing_jobqueue_takes_the_interrupt_signal_unless_we_prevent_it():
    code = """
import signal, sys
from vizdask.clusters.dask.internals import import_jobqueue
import_jobqueue()
print(signal.getsignal(signal.SIGINT) is signal.default_int_handler)
for name in [name for name in sys.modules if name.startswith("dask_jobqueue")]:
    del sys.modules[name]
import dask_jobqueue
print(signal.getsignal(signal.SIGINT) is signal.default_int_handler)
"""
    assert subprocess.check_output([sys.executable, "-c", code]).split() == [b"True", b"False"]


@on_a_cluster
async def test_a_worker_that_has_given_up_its_resources_gets_no_task(scheduler, worker, client):
    internals.offer_resources(scheduler, worker.address, {"MEM": 0})
    future = client.submit(abs, -1, resources={"MEM": 1})
    assert await state_of(scheduler, future, "no-worker", "memory") == "no-worker"
    internals.offer_resources(scheduler, worker.address, {"MEM": 2})
    assert await client.submit(abs, -2, resources={"MEM": 1}) == 2


@on_a_cluster
async def test_a_plugin_reaches_newcomers_while_a_worker_is_being_lost(scheduler, worker, client):
    async def die(comm, **_):
        comm.abort()

    worker.handlers["plugin-add"] = die
    with pytest.raises(OSError):
        await client.register_plugin(WorkerPlugin(), name="public")
    internals.register_for_newcomers(scheduler, "ours", WorkerPlugin())
    async with Worker(scheduler.address, nthreads=1, **HERE) as newcomer:
        assert "ours" in newcomer.plugins


@on_a_cluster
async def test_a_running_task_can_be_failed_from_the_scheduler(scheduler, worker, client):
    future = client.submit(Event.wait, event := Event("go", client), 60)
    await state_of(scheduler, future, "processing")
    internals.fail_task(scheduler, future.key, worker.address, MemoryError("too large"))
    with pytest.raises(MemoryError, match="too large"):
        await future
    await event.set()


@on_a_cluster
async def test_a_worker_reports_the_process_that_it_is_given(scheduler, worker, client):
    class Huge(psutil.Process):
        oneshot = contextlib.nullcontext

        def memory_info(self):
            return SimpleNamespace(rss=123 << 30)

    internals.measure_instead(worker, Huge(os.getpid()))
    worker.monitor.update()
    await worker.heartbeat()
    assert scheduler.workers[worker.address].metrics["memory"] == 123 << 30


@on_a_cluster
async def test_a_failed_heartbeat_is_an_error_unless_the_worker_closes(scheduler, worker, client):
    logger = logging.getLogger("distributed.worker")

    async def is_logged():
        with (
            mock.patch.object(worker, "get_metrics", side_effect=OSError),
            mock.patch.object(logger, "callHandlers") as handlers,
        ):
            await worker.heartbeat()
        return handlers.called

    with mock.patch.object(logger, "filters", []):
        internals.hush_last_heartbeat(worker)
        assert await is_logged()
        await worker.close()
        assert not await is_logged()
    assert await is_logged()


@on_a_cluster
async def test_our_router_stands_before_dasks_own_routes(scheduler, worker, client):
    url = f"http://127.0.0.1:{scheduler.http_server.port}/health"
    fetch = functools.partial(httpclient.AsyncHTTPClient().fetch, url, raise_error=False)
    assert (await fetch()).code == 200
    internals.route_requests_through(scheduler, web.Application([]))
    assert (await fetch()).code == 404


@on_a_cluster
async def test_the_progress_chart_shows_the_counts_that_it_is_given(scheduler, worker, client):
    from distributed.dashboard.components.scheduler import TaskProgress

    counts = {"p": {"waiting": 9, "processing": 2, "released": 7, "erred": 1}}
    chart = TaskProgress(internals._WithCounts(scheduler, lambda: counts))
    chart.update()
    title = chart.root.title.text
    assert all(part in title for part in ("total: 19", "waiting: 9", "erred: 1")), title


@on_a_cluster
async def test_a_scheduler_that_is_often_idle_keeps_nothing_for_each_time(
    scheduler, worker, client
):
    async def digests_after_some_tasks():
        for number in range(4):
            await client.submit(abs, number, key=("task", os.urandom(4).hex()))
            while scheduler.tasks:
                await asyncio.sleep(0.01)
        await worker.heartbeat()
        return len(worker.digests_total)

    spans = scheduler.extensions["spans"].spans
    assert await digests_after_some_tasks() < await digests_after_some_tasks()
    assert len(spans) == 8
    internals.without_spans(scheduler)
    assert await digests_after_some_tasks() == await digests_after_some_tasks()
    assert len(spans) == 8 and worker.status.name == "running"
