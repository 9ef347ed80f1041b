"""`vizdask doctor`: one short job with all of a node's workers, each of which looks around."""

import asyncio
import pickle
import secrets
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from vizdask._util.files import is_there, remove, tail
from vizdask._util.versions import installed_versions
from vizdask.clusters.backend import ConnectionInfo
from vizdask.clusters.dask.network import scheduler_host
from vizdask.clusters.dask.session import Session, open_session
from vizdask.clusters.hardware.barricade import divide
from vizdask.clusters.hardware.partition import Partition
from vizdask.clusters.hardware.pools import Pool, StageDemand, size_pool, stated_size
from vizdask.clusters.scaling.jobs import WorkerDemand
from vizdask.clusters.scaling.scaler import Demand
from vizdask.clusters.sites import check_runnable, find_partitions
from vizdask.clusters.worker.plugin import AttemptFailedError, WorkerConfig, run_task
from vizdask.clusters.worker.slot import TaskRequest, TaskResult
from vizdask.config.campaign.load import DEFAULT_NAME
from vizdask.config.campaign.schema import DEFAULT_OUTPUT
from vizdask.config.redaction import Redactor
from vizdask.config.units import counted, format_duration
from vizdask.errors import InputError
from vizdask.planning.plan import Options, campaign_of, folders_of, output_of
from vizdask.reporting.diagnosis import Finding, diagnose
from vizdask.store.event_log import Event, EventLog
from vizdask.store.paths import OutputFolder
from vizdask.store.run_lock import run_lock
from vizdask.tasks.checkup import Checkup

_WALLTIME_S = 600
_HANG_S = 90
_GATHERING_S = 120  # from the first worker to the last


def examine(options: Options, patience_s: float, say: Callable[[str], None]) -> list[Finding]:
    """`patience_s` is how long the job may pend."""
    folders, root = [Path.cwd()], (options.output or Path(DEFAULT_OUTPUT)).resolve()
    if options.campaign != Path() or Path(DEFAULT_NAME).exists():
        source = campaign_of(options)
        folders, root = folders_of(source), output_of(options, source).root
    partition, *others = find_partitions(options.partition, options.profiles)
    if others:
        raise InputError("The doctor sees one partition at a time. Name one.")
    check_runnable([partition])
    for note in partition.notes:
        say(f"Note: {note}")
    host, own = (
        scheduler_host(options.interface, [partition]),
        OutputFolder(root / ".vizdask/doctor"),
    )
    name = f"vizdask-{secrets.token_hex(4)}"
    connection = ConnectionInfo(name, "", own.private, options.interface, True, (*folders, root))
    with run_lock(own):
        remove(meeting := own.root / "meeting")
        meeting.mkdir()
        pool = _pool(partition)
        visit = _Visit(
            pool, Checkup(tuple(folders), meeting, pool.barricade.workers), connection, say
        )
        findings = asyncio.run(visit.make(host, patience_s))
    redactor = Redactor([partition.source.document.text])
    return [finding._replace(text=redactor.message(finding.text)) for finding in findings]


def _pool(partition: Partition) -> Pool:
    """The profile's base stage; or else two workers for each GPU, so that they share it."""
    partition = replace(partition, walltime_s=min(partition.walltime_s, _WALLTIME_S))
    demand, node = StageDemand("base"), partition.node
    if stated_size(partition, demand) and (pool := size_pool(partition, demand)):
        return pool
    barricade = divide(node, min(2 * max(node.gpus, 1), node.cores))
    return Pool(partition, "base", barricade, barricade.limit_bytes)


class _Visit:
    def __init__(
        self, pool: Pool, work: Checkup, connection: ConnectionInfo, say: Callable[[str], None]
    ):
        self._pool, self._work, self._connection, self._say = pool, work, connection, say
        self._job_id = self._pending = ""
        self._setback: Finding | None = None

    async def make(self, host: str, patience_s: float) -> list[Finding]:
        worker_config, count = WorkerConfig(["vizdask.tasks.checkup"]), self._work.workers
        async with open_session(
            host, self._connection, worker_config, EventLog(None, self._hear)
        ) as session:
            fleet, wanted = (
                session.fleet,
                [WorkerDemand(Demand((self._pool,), count, count, count))],
            )
            fleet.allow(self._pool.partition, 1)
            tending = asyncio.create_task(fleet.tend(lambda: [] if self._setback else wanted))
            try:
                workers = await self._gather(session, patience_s)
                if self._setback:
                    return [self._setback]
                results = await asyncio.gather(*(self._ask(session, w) for w in workers))
            finally:
                fleet.stop_tending()
                await tending
        return self._judge(results)

    def _hear(self, event: Event) -> None:
        match event["event"]:
            case "job_submitted" if event["id"]:
                self._job_id = event["id"]
                self._say(
                    f"Job {event['id']} submitted with {counted(event['workers'], 'worker')}."
                )
            case "job_pending" if event["reason"] not in ("None", ""):
                self._pending = event["reason"]
                self._say(f"It is pending: {event['reason']}")
            case "job_refused":
                remedy = "Set the profile's 'account', 'qos', 'memory_request' or 'directives'."
                self._fail(f"it was refused: {event['words']}", remedy)
            case "job_ended" if event["barred"]:
                why, _, remedy = event["how"].rpartition(". ")
                self._fail(why, remedy)
            case "job_ended" if event["how"] != "released":
                self._fail_with_log(f"it ended before its work was done ({event['how']})")

    def _fail(self, text: str, remedy: str) -> None:
        self._setback = self._setback or Finding("failed", "Job", text, remedy)

    def _fail_with_log(self, text: str) -> None:
        log = self._connection.job_log(self._job_id)
        if is_there(log):
            remedy = "Correct the profile's 'setup', 'container' or 'interface', as the log says."
            self._fail(f"{text}. Its log is {log}:\n{tail(log)}", remedy)
        else:
            self._fail(
                f"{text}, and left no log", f"Check that the nodes can write to {log.parent}."
            )

    async def _gather(self, session: Session, patience_s: float) -> list[str]:
        """The workers' addresses, by index."""
        began, first = time.monotonic(), None
        while not self._setback:
            jobs, now = list(session.fleet.jobs.values()), time.monotonic()
            workers = {index: address for job in jobs for address, index in job.workers.items()}
            if len(workers) == self._work.workers:
                return [workers[index] for index in sorted(workers)]
            first = first or (now if workers else None)
            if first and now - first > _GATHERING_S:
                self._fail_with_log(
                    f"only {len(workers)} of {self._work.workers} workers connected"
                )
            if now - began > patience_s and all(job.started_at is None for job in jobs):
                waited = f"it has not started in {format_duration(patience_s)} ({self._pending})"
                self._fail(waited, "It needs a whole node. Give it longer with --wait.")
            await asyncio.sleep(0.1)
        return []

    async def _ask(self, session: Session, worker: str) -> TaskResult:
        log = self._connection.folder / "logs" / f"checkup-{secrets.token_hex(4)}.log"
        request = TaskRequest(
            Checkup.ENTRY, pickle.dumps(self._work), log, _HANG_S, True, takes_slot=False
        )
        future = session.client.submit(run_task, request, workers=[worker], pure=False)
        while not future.done() and worker in session.scheduler_info.scheduler.workers:
            await asyncio.sleep(0.1)
        if future.status == "finished":
            result: TaskResult = await future
        elif future.done() and isinstance(error := await future.exception(), AttemptFailedError):
            result = error.result
        else:
            future.release()
            return TaskResult("stopped", "its worker was lost")
        return replace(result, message=f"{result.message}\n{tail(log)}".rstrip())

    def _judge(self, results: list[TaskResult]) -> list[Finding]:
        node = results[0].facts.get("node") or "this machine"
        started = Finding("ok", "Job", f"{counted(len(results), 'worker')} connected from {node}")
        remedy = "If it was drawing, set 'gpu_slots: 1' in the profile, and tell the administrator."
        failed = [
            Finding("failed", f"Worker {index}", result.message, remedy)
            for index, result in enumerate(results)
            if result.ending != "done"
        ]
        facts = [result.facts for result in results]
        return [started, *(failed or diagnose(self._pool, facts, installed_versions()))]
