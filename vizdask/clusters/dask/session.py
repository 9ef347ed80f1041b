"""Starting a scheduler with its fleet, and leaving nothing behind."""

import logging
import os
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import dask.config
from distributed import Client

from vizdask._util.files import remove
from vizdask.clusters.backend import ConnectionInfo
from vizdask.clusters.cleanup_watchdog import cleanup_watchdog
from vizdask.clusters.dask.dashboard_auth import Route
from vizdask.clusters.dask.scheduler import SchedulerInfo, open_scheduler
from vizdask.clusters.dask.settings import driver_settings
from vizdask.clusters.scaling.fleet import Fleet
from vizdask.clusters.worker.plugin import WorkerConfig
from vizdask.store.event_log import EventLog

_LOGGERS = ("distributed", "bokeh", "tornado", "asyncio", "dask_jobqueue")


@dataclass(frozen=True)
class Session:
    scheduler_info: SchedulerInfo
    client: Client
    fleet: Fleet


@asynccontextmanager
async def open_session(
    host: str,
    connection: ConnectionInfo,
    worker_config: WorkerConfig,
    events: EventLog,
    routes: Sequence[Route] = (),
) -> AsyncIterator[Session]:
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(driver_settings(connection.is_campaign)))
        stack.enter_context(_dask_logs_in(connection.dask_log))
        stack.enter_context(
            cleanup_watchdog(
                ["rm", "-rf", *map(str, (connection.key_file.parent, connection.routers))],
                os.environ,
            )
        )
        remove(connection.routers)  # local jobs have the same names in every run
        stack.callback(remove, connection.routers)
        async with (
            open_scheduler(host, connection, routes) as scheduler_info,
            Client(
                scheduler_info.connection.address,
                security=scheduler_info.scheduler.security,
                asynchronous=True,
                set_as_default=False,
            ) as client,
        ):
            fleet = Fleet(
                scheduler_info.scheduler, scheduler_info.connection, worker_config, events
            )
            try:
                yield Session(scheduler_info, client, fleet)
            finally:
                await fleet.tracker.dismiss()


@contextmanager
def _dask_logs_in(path: Path) -> Iterator[None]:
    """Dask reports every worker that comes and goes, which would bury our own messages."""
    path.parent.mkdir(parents=True, exist_ok=True)
    handler = logging.FileHandler(path, "w", encoding="utf-8")
    handler.setFormatter(logging.Formatter("%(asctime)s %(name)s %(levelname)s %(message)s"))
    handler.handleError = lambda record: None  # type: ignore[method-assign]  # a full disk
    loggers = [logging.getLogger(name) for name in _LOGGERS]
    before = [(logger.handlers, logger.propagate) for logger in loggers]
    for logger in loggers:
        logger.handlers, logger.propagate = [handler], False
    try:
        yield
    finally:
        for logger, (handlers, propagate) in zip(loggers, before, strict=True):
            logger.handlers, logger.propagate = handlers, propagate
        with suppress(OSError):
            handler.close()
