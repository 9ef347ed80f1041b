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
from vizdask.clusters.backend import Wiring
from vizdask.clusters.cleanup_watchdog import undertaker
from vizdask.clusters.dask.dashboard_auth import Route
from vizdask.clusters.dask.scheduler import Hub, open_hub
from vizdask.clusters.dask.settings import driver_settings
from vizdask.clusters.scaling.fleet import Fleet
from vizdask.clusters.worker.plugin import Duty
from vizdask.store.event_log import EventLog

_LOGGERS = ("distributed", "bokeh", "tornado", "asyncio", "dask_jobqueue")


@dataclass(frozen=True)
class Session:
    hub: Hub
    client: Client
    fleet: Fleet


@asynccontextmanager
async def open_session(
    host: str, wiring: Wiring, duty: Duty, events: EventLog, routes: Sequence[Route] = ()
) -> AsyncIterator[Session]:
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(driver_settings(duty.guarded)))
        stack.enter_context(_dask_logs_in(wiring.dask_log))
        stack.enter_context(
            undertaker(
                ["rm", "-rf", *map(str, (wiring.key_file.parent, wiring.routers))], os.environ
            )
        )
        remove(wiring.routers)  # local jobs have the same names in every run
        stack.callback(remove, wiring.routers)
        async with (
            open_hub(host, wiring, routes) as hub,
            Client(
                hub.wiring.address,
                security=hub.scheduler.security,
                asynchronous=True,
                set_as_default=False,
            ) as client,
        ):
            fleet = Fleet(hub.scheduler, client, hub.wiring, duty, events)
            try:
                yield Session(hub, client, fleet)
            finally:
                await fleet.roster.dismiss()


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
