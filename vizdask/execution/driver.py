"""The life of a run's cluster: start, dispatch, listen for requests, and stop."""

import asyncio
import signal
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from vizdask._util.files import write_json
from vizdask.clusters.dask.dashboard_auth import Route
from vizdask.clusters.dask.network import LOOPBACK, scheduler_host
from vizdask.clusters.dask.session import open_session
from vizdask.clusters.scaling.fleet import Fleet
from vizdask.clusters.scaling.jobs import WorkerDemand
from vizdask.clusters.sites import find_partitions
from vizdask.clusters.worker.plugin import WorkerConfig
from vizdask.config.units import counted
from vizdask.errors import InputError
from vizdask.execution.dispatch import Dispatcher
from vizdask.execution.following import Follower
from vizdask.execution.gallery import keep_gallery_fresh
from vizdask.execution.heartbeat import Heartbeat
from vizdask.execution.limits import Limits, what_is_left
from vizdask.planning.plan import Plan
from vizdask.store.event_log import EventLog
from vizdask.store.run_lock import RunLock

INTERRUPTED = "interrupted"

_LISTEN_S = 0.5
_STOPPING_S = 2.0  # for which jobs are still held once the run decides to stop


async def drive(
    plan: Plan,
    limits: Limits,
    run_name: str,
    run_lock: RunLock,
    events: EventLog,
    routes: Sequence[Route],
    interrupted: asyncio.Event,
) -> tuple[Plan, str | None]:
    """Returns its last plan, and why the run stopped before its end, if it did."""
    _catch_signals(interrupted)
    connection = plan.connection(run_name)
    worker_config = WorkerConfig(plan.preload)
    async with open_session(plan.host, connection, worker_config, events, routes) as session:
        scheduler_info = session.scheduler_info
        events.emit(
            "dashboard",
            {"token": scheduler_info.auth.token},
            url=scheduler_info.dashboard,
            tunnel=scheduler_info.tunnel,
        )
        dispatcher = Dispatcher(plan, session, events)
        scheduler_info.auth.task_counts = dispatcher.task_counts
        for partition in plan.sizer.partitions:
            session.fleet.allow(partition, plan.options.max_nodes)
        heartbeat = Heartbeat(session, events)

        follower = Follower(plan, dispatcher, session.fleet, events) if plan.watches else None

        def wants() -> list[WorkerDemand]:
            used = session.fleet.tracker.core_hours(time.monotonic() + _STOPPING_S)
            if reached := limits.reached(time.time(), used):
                left = what_is_left(dispatcher.queue.unfinished(), dispatcher.queue.is_open)
                dispatcher.stop(f"{reached} {left}")
                return []
            heartbeat.take(found := dispatcher.wants(), dispatcher.queue.held_back)
            return found

        async def feed() -> None:
            if follower:
                gallery = keep_gallery_fresh(plan.output, lambda: dispatcher.queue.ended_count)
                async with asyncio.TaskGroup() as group:
                    refreshing = group.create_task(gallery)
                    await follower.run(limits.idle_s)
                    refreshing.cancel()
            else:
                dispatcher.add(plan, plan.tasks)
                dispatcher.close()
            await asyncio.shield(dispatcher.ended)

        feeding = asyncio.create_task(feed())
        tending = asyncio.create_task(session.fleet.tend(wants))
        listening = asyncio.create_task(_listen(plan, run_lock, session.fleet, interrupted, events))
        waits: list[asyncio.Future[Any]] = [feeding, tending, listening, dispatcher.ended]
        try:
            await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        finally:
            dispatcher.stop(INTERRUPTED)
            dispatcher.abandon()
            interrupted.set()
            session.fleet.stop_tending()
            feeding.cancel()
            await asyncio.gather(tending, listening)
            with suppress(asyncio.CancelledError):
                await feeding
        return follower.plan if follower else plan, dispatcher.ended.result()


def _catch_signals(interrupted: asyncio.Event) -> None:
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                asyncio.get_running_loop().add_signal_handler(number, interrupted.set)


async def _listen(
    plan: Plan, run_lock: RunLock, fleet: Fleet, interrupted: asyncio.Event, events: EventLog
) -> None:
    """Serves `vizdask scale` and `vizdask cancel` until the run is interrupted."""
    while not interrupted.is_set():
        run_lock.renew()
        for request, answer in run_lock.requests():
            try:
                if request["verb"] == "cancel":
                    interrupted.set()
                    message = "The run is stopping."
                else:
                    message = await _scale(plan, fleet, request)
                    events.emit("scaled", message=message)
                write_json(answer, {"ok": True, "message": message})
            except InputError as error:
                write_json(answer, {"ok": False, "message": str(error)})
        with suppress(TimeoutError):
            await asyncio.wait_for(interrupted.wait(), _LISTEN_S)


async def _scale(plan: Plan, fleet: Fleet, request: dict[str, Any]) -> str:
    known = {partition.name: partition for partition in plan.sizer.partitions}
    names, ceiling = request["partitions"] or list(known), request["max_nodes"]
    if new := [name for name in names if name not in known]:
        folder = Path(request["profiles"]) if request["profiles"] else plan.options.profiles
        added = await asyncio.to_thread(find_partitions, new, folder)
        if sum(partition.is_local for partition in [*known.values(), *added]) > 1:
            raise InputError("The run already uses this machine.")
        if plan.host == LOOPBACK != scheduler_host(plan.options.interface, added):
            raise InputError(
                "This run listens only on this machine, where jobs cannot reach it. Cancel it and "
                "run it again with --partition: no finished work is lost."
            )
        for partition in added:
            plan.sizer.add(partition)
            known[partition.name] = partition
    for name in names:
        fleet.allow(known[name], ceiling)
    return (
        "; ".join(f"{name} may use {counted(fleet.ceilings[name], 'node')}" for name in names) + "."
    )
