"""Writing the gallery again and again while a run follows its solver."""

import asyncio
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from subprocess import DEVNULL

from vizdask.clusters.cleanup_watchdog import cleanup_watchdog
from vizdask.store.paths import OutputFolder

_LEAST_REST_S, _REST = 10.0, 20  # the latter in times its own duration


async def keep_gallery_fresh(output: OutputFolder, progress: Callable[[], object]) -> None:
    """In a process of its own, since the record that it needs grows with the run."""
    shown, command = progress(), [sys.executable, "-P", "-m", "vizdask", "report", "."]
    await asyncio.sleep(_LEAST_REST_S)
    while True:
        while progress() == shown:
            await asyncio.sleep(1)
        shown, started = progress(), time.monotonic()
        process = await asyncio.create_subprocess_exec(
            *command, cwd=output.root, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL
        )
        try:
            # If it outlived us, it would take the folder's lock, and the next run be refused.
            with cleanup_watchdog(["kill", "-9", str(process.pid)], os.environ):
                await process.wait()
        finally:  # it must not replace the run's last report
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()
        await asyncio.sleep(max(_LEAST_REST_S, _REST * (time.monotonic() - started)))
