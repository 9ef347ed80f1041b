"""Running the driver to its end, also where an event loop is running already, as in Jupyter."""

import asyncio
import contextvars
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")


def run_in_a_loop(driving: Coroutine[Any, Any, T], interrupted: asyncio.Event) -> T:
    """Signals reach only the main thread, so one that waits for another passes them on."""
    if not _loop_is_running():
        return asyncio.run(driving)
    loop = asyncio.new_event_loop()

    def run() -> T:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            asyncio.set_event_loop(loop)
            return runner.run(driving)

    with ThreadPoolExecutor(1) as thread:
        # The context tells a kernel to which cell the output belongs.
        future = thread.submit(contextvars.copy_context().run, run)
        while not future.done():
            try:
                wait([future])
            except KeyboardInterrupt:
                with suppress(RuntimeError):  # it has just ended
                    loop.call_soon_threadsafe(interrupted.set)
        return future.result()


def _loop_is_running() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
