"""Moving a Dask program's results off a job that is to go."""

import asyncio
from collections.abc import Collection

from distributed import Scheduler
from distributed.scheduler import TaskState, WorkerState

_PATIENCE_S = 10


async def retire(scheduler: Scheduler, addresses: Collection[str]) -> None:
    """Gives up once nothing moves. Dask would try for ever with a result that cannot be pickled."""
    workers = _retirable(scheduler, addresses)
    retiring = asyncio.create_task(scheduler.retire_workers([each.address for each in workers]))
    left = _unmoved(workers)
    while not (await asyncio.wait([retiring], timeout=_PATIENCE_S))[0]:
        before, left = left, _unmoved(workers)
        is_fetching = any(w.metrics["transfer"]["incoming_count"] for w in scheduler.running)
        is_scattered = any(task.run_spec is None for task in left)  # so it cannot be made again
        if len(left) >= len(before) and not (is_fetching or is_scattered):
            retiring.cancel()
            return
    retiring.result()


def _retirable(scheduler: Scheduler, addresses: Collection[str]) -> list[WorkerState]:
    """Dask would tell the rest to carry on, which upsets one that has begun to close."""
    has_heirs = any(worker.address not in addresses for worker in scheduler.running)
    workers = (scheduler.workers[address] for address in addresses)
    return [worker for worker in workers if not (worker.actors if has_heirs else worker.has_what)]


def _unmoved(workers: list[WorkerState]) -> list[TaskState]:
    return [task for each in workers for task in each.has_what if len(task.who_has or ()) == 1]
