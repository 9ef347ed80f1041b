"""Everything that we need of Dask and for which it has no public hook.

Each part says why. `tests/clusters/test_internals.py` fails when Dask changes one of them, and
`pyproject.toml` admits only the versions on which those tests have passed.
"""

import asyncio
import copy
import importlib
import logging
import signal
import warnings
from collections.abc import Callable, Generator, Mapping
from types import ModuleType
from typing import Any, Self

from dask.typing import Key
from distributed import NannyPlugin, Scheduler, Worker, WorkerPlugin
from distributed.core import Status, error_message, rpc
from distributed.deploy.cluster import Cluster
from distributed.protocol.pickle import dumps
from distributed.scheduler import TaskPrefix
from tornado import routing, web

# By each name in Dask's Progress chart, how many tasks are in each of Dask's states.
TaskCounts = Callable[[], Mapping[str, Mapping[str, int]]]


def import_jobqueue() -> ModuleType:
    """Its import replaces the SIGINT handler with one that exits at once. That would leave our
    jobs running after Ctrl-C, and it raises on any thread but the main one."""
    install, signal.signal = signal.signal, lambda *_: None
    try:
        return importlib.import_module("dask_jobqueue")
    finally:
        signal.signal = install


class JobQueue:
    """A dask-jobqueue cluster on a scheduler that it shares with others, with jobs of any size.

    Its own `scale` has one size of job, and chooses by itself which job to cancel.
    """

    def __init__(self, cluster_class: Any, scheduler: Scheduler, **options: Any) -> None:
        # Each cluster subscribes to the scheduler under one name. The fleet follows the workers.
        warnings.filterwarnings(
            "ignore", "Scheduler already contains a plugin with name worker-status"
        )
        self._job_class = options["job_cls"]
        self._cluster = cluster_class(
            scheduler_cls=lambda **_: scheduler,
            security=scheduler.security,
            silence_logs=False,
            asynchronous=True,
            **options,
        )
        self._cluster.shutdown_scheduler = False

    async def add(self, name: str, options: Mapping[str, Any]) -> str:
        """Submits a job, and returns its id."""
        self._cluster.worker_spec[name] = {"cls": self._job_class, "options": options}
        try:
            await self._cluster
        except Exception:
            del self._cluster.worker_spec[name]
            self._cluster.workers.pop(name, None)
            raise
        return str(self._cluster.workers[name].job_id)

    async def remove(self, name: str) -> None:
        await self._cluster.scale_down([name])

    async def close(self) -> None:
        await self._cluster.close()


class HostedCluster(Cluster):
    """A cluster with its scheduler on a thread of its own.

    Clients and the notebook's widget need a `Cluster`, whose hooks for subclasses are all private.
    """

    def __init__(self, name: str) -> None:
        super().__init__(name=name)
        self._loop_runner.start()
        self.sync(self._start)

    async def start_scheduler(self) -> Scheduler:
        raise NotImplementedError

    async def stop_scheduler(self) -> None:
        raise NotImplementedError

    def describe_scaling(self) -> str:
        """As HTML, for the widget."""
        raise NotImplementedError

    def __await__(self) -> Generator[Any, None, Self]:
        return asyncio.sleep(0, self).__await__()

    def close(self, timeout: float | None = None) -> Any:
        """On the cluster's own thread, as in `Client.shutdown`, the result must be awaited."""
        closing = super().close(timeout)
        if not self.asynchronous:
            self._loop_runner.stop()
        return closing

    def close_soon(self) -> None:
        """From the cluster's own thread."""
        self._closing = asyncio.create_task(self._close())

    async def _start(self) -> None:
        self.scheduler = await self.start_scheduler()
        self.security = self.scheduler.security
        arguments = self.security.get_connection_args("client")
        self.scheduler_comm = rpc(self.scheduler.address, connection_args=arguments)
        await super()._start()

    async def _close(self) -> None:
        if self.status == Status.running:
            await super()._close()
            await self.stop_scheduler()

    def _scaling_status(self) -> str:
        return self.describe_scaling()


def route_requests_through(scheduler: Scheduler, router: routing.Router) -> None:
    """Dask lets us add routes, but not stand before its own, as a check of the token must."""
    scheduler.http_server.request_callback = router


def add_dask_pages(
    scheduler: Scheduler, page: str | None, counts: TaskCounts | None
) -> list[web.Application]:
    """Adds them to a running scheduler, with `page` first in their menu. Returns what serves HTTP.

    Dask can add them only as it starts, which costs most of a second, and its menu is fixed.
    """
    from distributed.dashboard import scheduler as pages

    application = scheduler.http_application
    shown = _WithCounts(scheduler, counts) if counts else scheduler
    pages.connect(application, scheduler.http_server, shown)
    menu = pages.template_variables(shown)["pages"]
    # Dask offers its GPU page only if the login node itself has a GPU.
    menu[:] = filter(None, dict.fromkeys([page, *menu, "gpu"]))
    return [application, *application.applications]


class _WithCounts:
    """The scheduler as its pages see it. It holds only the tasks that workers have now, and
    forgets them as they end, so its own counts would say nothing of a campaign."""

    def __init__(self, scheduler: Scheduler, counts: TaskCounts) -> None:
        self._scheduler, self._counts = scheduler, counts

    def __getattr__(self, name: str) -> Any:
        return getattr(self._scheduler, name)

    @property
    def task_prefixes(self) -> dict[str, TaskPrefix]:
        prefixes = {}
        for name, counts in self._counts().items():
            known = self._scheduler.task_prefixes.get(name)
            prefix = prefixes[name] = TaskPrefix(name) if known is None else copy.copy(known)
            prefix.states = {state: counts.get(state, 0) for state in prefix.states}
        return prefixes


class _NoSpans:
    def __bool__(self) -> bool:
        return False

    def heartbeat(self, *_: object) -> None:
        """Workers report on spans whether or not the scheduler has any."""


def without_spans(scheduler: Scheduler) -> None:
    """Dask starts a span whenever it has been idle, which beside a solver is at every step, and
    keeps them all. No setting turns that off."""
    scheduler.extensions["spans"] = _NoSpans()


def hush_last_heartbeat(worker: Worker) -> None:
    """A worker that closes may cut off its own heartbeat, which Dask prints with a traceback.

    The worker must be the only one in its process.
    """
    closing = (Status.closing_gracefully, Status.closing, Status.closed)
    logging.getLogger("distributed.worker").addFilter(
        lambda record: record.funcName != "heartbeat" or worker.status not in closing
    )


def measure_instead(worker: Worker, process: Any) -> None:
    """Has a worker report the memory and CPU of `process`. A metric of ours cannot replace them."""
    worker.monitor.proc = process


def offer_resources(scheduler: Scheduler, worker: str, resources: Mapping[str, float]) -> None:
    """Sets what the scheduler takes a worker to carry, before it next places a task.

    `Worker.set_resources` does the same, but a task could land while its message is on the way.
    """
    if scheduler.workers[worker].resources != resources:
        scheduler.add_resources(worker, dict(resources))


def register_for_newcomers(
    scheduler: Scheduler, name: str, plugin: WorkerPlugin | NannyPlugin
) -> None:
    """For the workers or nannies that connect from now on.

    `Client.register_plugin` calls all that are there too, and fails or waits if one is being lost.
    """
    is_for_nannies = isinstance(plugin, NannyPlugin)
    (scheduler.nanny_plugins if is_for_nannies else scheduler.worker_plugins)[name] = dumps(plugin)


def fail_task(scheduler: Scheduler, key: Key, worker: str, error: Exception) -> None:
    """Reports an error for a worker that is about to be killed.

    Dask would take the death for bad luck, and try the task on three more workers.
    """
    if task := scheduler.tasks.get(key):
        message: dict[str, Any] = dict(error_message(error))
        del message["status"]
        scheduler.handle_task_erred(
            key, f"failed-{key}", worker=worker, run_id=task.run_id, **message
        )
