"""The run's one scheduler, its keys and its dashboard."""

import os
import shlex
import shutil
import subprocess
import warnings
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import replace

from distributed import Scheduler, Security

from vizdask.clusters.backend import Wiring
from vizdask.clusters.network import LOOPBACK
from vizdask.clusters.slurm.commands import clean_environment
from vizdask.clusters.slurm.queue import cancel_command

_DASHBOARD_PORT = 8787


@asynccontextmanager
async def open_hub(host: str, wiring: Wiring) -> AsyncIterator[tuple[Scheduler, Wiring]]:
    """The running scheduler, and the wiring with its address filled in."""
    with _keys(wiring) as security:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Port .* is already in use")  # it takes another
            scheduler = Scheduler(
                host=host,
                port=0,
                protocol="tls",
                security=security,
                dashboard=True,
                dashboard_address=f"{LOOPBACK}:{_DASHBOARD_PORT}",
            )
        async with scheduler:
            yield scheduler, replace(wiring, address=scheduler.address)


def dashboard_url(scheduler: Scheduler) -> str:
    return f"http://{LOOPBACK}:{scheduler.service_ports['dashboard']}/status"


@contextmanager
def undertaker(wiring: Wiring) -> Iterator[None]:
    """A process that cancels our jobs and removes their files, should we be killed outright."""
    folders = shlex.join([str(wiring.key_file.parent), str(wiring.routers)])
    script = f"read _ || {{ rm -rf {folders}; {shlex.join(cancel_command(wiring.run_name))}; }}"
    with subprocess.Popen(
        ["/bin/sh", "-c", script],
        env=clean_environment(os.environ),
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as process:
        try:
            yield
        finally:
            process.communicate(b"\n")


@contextmanager
def _keys(wiring: Wiring) -> Iterator[Security]:
    """Whoever reaches a scheduler can run code as its owner, so each run has keys of its own."""
    made, folder = Security.temporary(), wiring.key_file.parent
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(mode=0o700, parents=True)
    try:
        for path, text in (
            (wiring.key_file, "tls_worker_key"),
            (wiring.certificate_file, "tls_ca_file"),
        ):
            path.touch(mode=0o600)
            path.write_text(getattr(made, text))
        paths = {"tls_ca_file": str(wiring.certificate_file)}
        for role in ("scheduler", "worker", "client"):
            paths[f"tls_{role}_key"] = str(wiring.key_file)
            paths[f"tls_{role}_cert"] = str(wiring.certificate_file)
        yield Security(require_encryption=True, **paths)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
