"""The run's one scheduler, its keys and its dashboard."""

import getpass
import os
import shlex
import shutil
import socket
import warnings
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from distributed import Scheduler, Security

from vizdask.clusters.backend import ConnectionInfo
from vizdask.clusters.dask.dashboard_auth import DashboardAuth, Route
from vizdask.clusters.dask.internals import without_spans
from vizdask.clusters.dask.network import LOOPBACK
from vizdask.clusters.dask.tls import TidySecurity, new_key_and_certificate

_DASHBOARD_PORT = 8787


@dataclass(frozen=True)
class SchedulerInfo:
    scheduler: Scheduler
    connection: ConnectionInfo  # with the scheduler's address filled in
    auth: DashboardAuth

    @property
    def _port(self) -> int:
        return int(self.scheduler.service_ports["dashboard"])

    @property
    def dashboard(self) -> str:
        """Without the token."""
        return f"http://{LOOPBACK}:{self._port}/status"

    @property
    def tunnel(self) -> str:
        """Inside a batch job, it leads through the host from which that was submitted."""
        port, host = self._port, socket.gethostname()
        login, user = os.environ.get("SLURM_SUBMIT_HOST", host), _user_prefix()
        jump = ["-J", user + login] if login.partition(".")[0] != host.partition(".")[0] else []
        return shlex.join(["ssh", "-N", "-L", f"{port}:{LOOPBACK}:{port}", *jump, user + host])


@asynccontextmanager
async def open_scheduler(
    host: str, connection: ConnectionInfo, routes: Sequence[Route]
) -> AsyncIterator[SchedulerInfo]:
    """The first of the `routes` is a page, which gets an entry in the dashboard's menu."""
    with _keys(connection) as security:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Port .* is already in use")  # it takes another
            scheduler = Scheduler(
                host=host,
                port=0,
                protocol="tls",
                security=security,
                dashboard=False,  # `DashboardAuth` adds its pages
                dashboard_address=f"{LOOPBACK}:{_DASHBOARD_PORT}",
            )
        if connection.is_campaign:
            without_spans(scheduler)
        auth = DashboardAuth(scheduler, routes, routes[0][0].lstrip("/") if routes else None)
        _write_secret(connection.token_file, auth.token)
        async with scheduler:
            scheduler.get_task_stream()  # starts it, so that a late visitor sees earlier tasks
            yield SchedulerInfo(scheduler, replace(connection, address=scheduler.address), auth)


def _user_prefix() -> str:
    try:
        return f"{getpass.getuser()}@"
    except (KeyError, OSError):  # in a container, the user may have no name
        return ""


def _write_secret(path: Path, text: str) -> None:
    path.touch(mode=0o600)
    path.write_text(text)


@contextmanager
def _keys(connection: ConnectionInfo) -> Iterator[Security]:
    """Whoever reaches a scheduler can run code as its owner, so each run has keys of its own."""
    folder = connection.key_file.parent
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(mode=0o700, parents=True)
    try:
        paths = connection.key_file, connection.certificate_file
        for path, text in zip(paths, new_key_and_certificate(), strict=True):
            _write_secret(path, text)
        yield TidySecurity(*map(str, paths))
    finally:
        shutil.rmtree(folder, ignore_errors=True)
