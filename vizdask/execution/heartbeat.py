"""A run's vital signs, for the event log: its workers' figures, and why tasks wait."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

from vizdask.clusters.dask.session import Session
from vizdask.clusters.hardware.partition import Partition
from vizdask.clusters.scaling.fleet import Fleet
from vizdask.clusters.scaling.health import Health
from vizdask.clusters.scaling.jobs import Job, WorkerDemand
from vizdask.clusters.scaling.scaler import node_part
from vizdask.clusters.worker.meters import readings_of
from vizdask.config.units import counted
from vizdask.store.event_log import EventLog

_SHOWN_EVERY_S = 1.0
_LOGGED_EVERY_S = 5.0
_MORE_FOR_EACH_WORKER = 0.02  # of those times, so that a large fleet's log stays small
_MOST_JOBS_NAMED = 3


class Heartbeat:
    def __init__(self, session: Session, events: EventLog) -> None:
        self._session, self._events = session, events
        self._next_shown = self._next_logged = 0.0
        self._waiting: list[dict[str, Any]] = []

    def take(self, wants: Sequence[WorkerDemand], held_back: int) -> None:
        now, fleet, known = (
            time.monotonic(),
            self._session.fleet,
            self._session.scheduler_info.scheduler.workers,
        )
        if now < self._next_shown:
            return
        workers = [
            {"job": job.name, "index": index, **readings_of(known[address].metrics)}
            for job in fleet.jobs.values()
            for address, index in job.workers.items()
            if address in known
        ]
        waiting = [line for want in wants for line in _waiting(want, fleet, now)]
        if held_back:
            why = "as many tasks read the case as 'readers' in the profile allows"
            waiting.append({"stage": None, "tasks": held_back, "why": why})
        slower = 1 + _MORE_FOR_EACH_WORKER * len(workers)
        self._next_shown = now + _SHOWN_EVERY_S * slower
        is_news = [line["why"] for line in waiting] != [line["why"] for line in self._waiting]
        self._waiting = waiting
        if is_news or now >= self._next_logged:
            self._next_logged = now + _LOGGED_EVERY_S * slower
            self._events.emit("pulse", workers=workers, waiting=waiting)
        else:
            self._events.show("pulse", workers=workers, waiting=waiting)


def _waiting(want: WorkerDemand, fleet: Fleet, now: float) -> list[dict[str, Any]]:
    demand = want.demand
    if not demand.ready or not demand.options:
        return []
    why = why_no_worker(want, list(fleet.jobs.values()), fleet.ceilings, fleet.health, now)
    return [{"stage": demand.options[0].stage, "tasks": demand.ready, "why": why}]


def why_no_worker(
    want: WorkerDemand,
    jobs: Sequence[Job],
    ceilings: Mapping[str, int],
    health: Mapping[str, Health],
    now: float,
) -> str:
    ours = [job for job in jobs if job.is_open and job.serves(want, now)]
    unready = (job for job in ours if job.starting or not job.workers)
    causes = list(dict.fromkeys(map(_why_not_ready, unready)))
    if len(causes) > _MOST_JOBS_NAMED:
        causes[_MOST_JOBS_NAMED:] = [
            f"{len(causes) - _MOST_JOBS_NAMED} more are pending or starting"
        ]
    if busy := sum(len(job.busy) for job in ours):
        causes.insert(0, f"{counted(busy, 'worker')} for them {'is' if busy == 1 else 'are'} busy")
    for partition in dict.fromkeys(pool.partition for pool in want.demand.options):
        name, ceiling = partition.name, ceilings[partition.name]
        held = [job for job in jobs if job.pool.partition is partition]
        if health[name].given_up:
            causes.append(f"{name} has been given up")
        elif health[name].paused_until > now:
            causes.append(f"{name} took no job, and will be asked again")
        elif partition.is_local and ceiling:
            causes = causes or [_why_not_here(want, partition, held, bool(ours))]
        elif len(held) >= ceiling:
            causes.append(f"{name} is at its ceiling of {counted(ceiling, 'node')}")
    return "; ".join(causes) or "a job is about to be submitted"


def _why_not_here(
    want: WorkerDemand, machine: Partition, held: Sequence[Job], has_workers: bool
) -> str:
    if has_workers:
        return "they are being handed out"
    pool = next(pool for pool in want.demand.options if pool.partition is machine)
    has_room = sum(node_part(job.pool) for job in held) + node_part(pool) <= 1
    return "workers are starting" if has_room else "this machine is full"


def _why_not_ready(job: Job) -> str:
    if job.pool.partition.is_local:
        return "workers are starting"
    if job.started_at is None:
        return f"job {job.id} is pending ({job.status.words or 'just submitted'})"
    return f"job {job.id} is starting"
