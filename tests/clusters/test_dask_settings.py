"""A user's own Dask settings, or a site's, must not end a run or misdirect its connections."""

import asyncio
import urllib.request
from types import SimpleNamespace

import dask.config
import pytest
from distributed import Scheduler, Worker
from distributed.core import Status

from vizdask.clusters.backend import ConnectionInfo
from vizdask.clusters.dask.scheduler import open_scheduler
from vizdask.clusters.dask.settings import driver_settings, worker_environment
from vizdask.clusters.dask.tls import new_key_and_certificate

TIMERS = ("scheduler.idle-timeout", "scheduler.no-workers-timeout", "worker.lifetime.duration")


@pytest.mark.parametrize("is_job", [False, True], ids=["driver", "job"])
def test_a_campaign_outlasts_dasks_timers(is_job, tmp_path):
    async def wait():
        where = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
        async with (
            Scheduler(port=0, dashboard=False, **where) as scheduler,
            Worker(scheduler.address, local_directory=str(tmp_path), **where) as worker,
        ):
            for _ in range(2):
                await asyncio.sleep(0.05)
                scheduler.check_idle()
            await asyncio.sleep(0.05)
            return scheduler.status, worker.status, scheduler.no_workers_timeout

    pool = SimpleNamespace(barricade=SimpleNamespace(threads=1))
    ours = driver_settings(is_campaign=True)
    if is_job:
        read = dask.config.collect_env(worker_environment(pool, is_campaign=True))
        ours = {
            k: dask.config.get(k, "1ms", config=read) for k in map("distributed.{}".format, TIMERS)
        }
    with dask.config.set({f"distributed.{key}": "1ms" for key in TIMERS}), dask.config.set(ours):
        assert asyncio.run(wait()) == (Status.running, Status.running, None)


@pytest.mark.parametrize("is_campaign", [False, True], ids=["program", "campaign"])
def test_the_addresses_that_we_give_out_hold_under_settings_for_another_cluster(
    is_campaign, tmp_path
):
    async def visit():
        connection = ConnectionInfo("run", "", tmp_path, None, is_campaign)
        async with open_scheduler("127.0.0.1", connection, ()) as info:
            assert not info.scheduler.contact_address  # dask-jobqueue would send the jobs there
            link = f"{info.dashboard.replace('status', 'health')}?token={info.auth.token}"
            browser = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with await asyncio.to_thread(browser.open, link) as reply:
                return reply.status

    (tmp_path / "site.pem").write_text("".join(new_key_and_certificate()))
    theirs = {
        "distributed.scheduler.contact-address": "tcp://127.0.0.1:8786",
        "distributed.scheduler.dashboard.tls.cert": str(tmp_path / "site.pem"),
    }
    with dask.config.set(theirs), dask.config.set(driver_settings(is_campaign)):
        assert asyncio.run(visit()) == 200
